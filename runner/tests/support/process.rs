//! Runs programs. What one printed can be had only by asserting its exit status.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;

use super::json::Json;
use super::text::Text;

/// A command for `program`, without the folders that cargo adds to `LD_LIBRARY_PATH`. Every git,
/// compiler and worker would search them, which takes as long as the rest of its start.
pub fn command_for(program: &str) -> Command {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargos_folders = vec![target.to_owned()];
    cargos_folders.extend(env::var_os("RUSTUP_HOME").map(PathBuf::from));

    let mut command = Command::new(program);
    if let Some(inherited) = env::var_os("LD_LIBRARY_PATH") {
        let users_folders = env::split_paths(&inherited)
            .filter(|folder| !cargos_folders.iter().any(|top| folder.starts_with(top)));
        command.env("LD_LIBRARY_PATH", env::join_paths(users_folders).unwrap());
    }
    command
}

/// What the tests do with any command.
pub trait Run {
    /// Runs the command to its end.
    fn run(&mut self) -> Exit;

    /// Starts the command, and returns at once.
    fn start(&mut self) -> Running;

    /// Runs the command, and asserts that it exits with status 0.
    fn succeeds(&mut self) -> Printed;

    /// Runs the runner with `--format json`, asserts status 0, and returns the document.
    fn json(&mut self) -> Value;

    /// Runs a `check` with `--format json`, and returns its [outcome](Exit::outcome).
    fn outcome(&mut self) -> Value;

    /// The same command, started by the program and the arguments in `wrapper`.
    fn under(&self, wrapper: &[&str]) -> Command;

    /// The same command, started as `"$@"` by a shell `script` whose mounts no one else sees.
    /// The script gets `argument` as `$0`.
    fn with_own_mounts(&self, script: &str, argument: &str) -> Command {
        let unshare = ["unshare", "--map-root-user", "--mount"];
        self.under(&[&unshare[..], &["sh", "-c", script, argument]].concat())
    }
}

impl Run for Command {
    fn run(&mut self) -> Exit {
        self.output().unwrap().into()
    }

    fn start(&mut self) -> Running {
        self.stdout(Stdio::piped()).stderr(Stdio::piped());
        Running {
            child: Some(self.spawn().unwrap()),
        }
    }

    #[track_caller]
    fn succeeds(&mut self) -> Printed {
        self.run().exited(0)
    }

    #[track_caller]
    fn json(&mut self) -> Value {
        in_json(self).succeeds().json()
    }

    #[track_caller]
    fn outcome(&mut self) -> Value {
        in_json(self).run().outcome()
    }

    fn under(&self, wrapper: &[&str]) -> Command {
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]);
        command.arg(self.get_program()).args(self.get_args());
        command.current_dir(self.get_current_dir().unwrap());
        for (name, value) in self.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

fn in_json(command: &mut Command) -> &mut Command {
    if !command.get_args().any(|argument| argument == "--format") {
        command.args(["--format", "json"]);
    }
    command
}

/// A program that has ended.
#[derive(Debug)]
#[must_use = "assert the exit status"]
pub struct Exit {
    /// `None` if a signal ended the program.
    status: Option<i32>,
    printed: Printed,
}

/// What a program wrote to its standard output and its standard error.
#[derive(Debug)]
pub struct Printed {
    pub out: String,
    pub err: String,
}

impl From<Output> for Exit {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            printed: Printed {
                out: String::from_utf8(output.stdout).unwrap(),
                err: String::from_utf8(output.stderr).unwrap(),
            },
        }
    }
}

impl Exit {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exited(self, status: i32) -> Printed {
        let Printed { out, err } = &self.printed;
        assert_eq!(self.status, Some(status), "it printed:\n{out}\n{err}");
        self.printed
    }

    /// Asserts that the runner refused a call or a file, with a reason that has `words`.
    #[track_caller]
    pub fn refused(self, words: &str) -> Printed {
        let printed = self.exited(2);
        printed.err.assert_has(words);
        printed
    }

    /// Asserts that the runner stopped for the machine's fault, with a reason that has `words`.
    #[track_caller]
    pub fn blamed_machine(self, words: &str) -> Printed {
        let printed = self.exited(3);
        printed.err.assert_has(words);
        printed
    }

    /// The one result of a `check` in JSON. It asserts that the exit status fits the verdict.
    #[track_caller]
    pub fn outcome(self) -> Value {
        let results = self.printed.json()["results"].take();
        assert_eq!(results.as_array().map(Vec::len), Some(1), "{self:?}");
        match results[0]["verdict"].text() {
            "passed" => self.exited(0),
            "not-checked" => self.exited(3),
            _ => self.exited(1),
        };
        results[0].clone()
    }
}

impl Printed {
    /// The runner's JSON document, which must be all of its standard output.
    #[track_caller]
    pub fn json(&self) -> Value {
        let Ok(document) = self.out.parse::<Value>() else {
            panic!("this is no JSON: {self:?}");
        };
        assert_eq!(document["format"], 1);
        document
    }
}

/// A program that was started. It is killed if the test fails before it has ended.
#[must_use = "finish it or kill it"]
pub struct Running {
    child: Option<Child>,
}

impl Running {
    /// The program's process.
    pub fn child(&mut self) -> &mut Child {
        self.child.as_mut().unwrap()
    }

    /// Waits for the program to end.
    pub fn finish(mut self) -> Exit {
        let child = self.child.take().unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Waits until `condition` holds, and asserts that the program does not end before.
    #[track_caller]
    pub fn wait_until(&mut self, mut condition: impl FnMut() -> bool) {
        wait_until(|| condition() || self.child().try_wait().unwrap().is_some());
        if self.child().try_wait().unwrap().is_some() {
            let child = self.child.take().unwrap();
            panic!("it ended too soon: {:?}", child.wait_with_output());
        }
    }

    /// Kills the program, and waits until it is gone. It must not have failed before.
    #[track_caller]
    pub fn kill(mut self) -> Killed {
        self.child().kill().unwrap();
        let exit = self.finish();
        if exit.status.is_none() {
            return Killed::WhileRunning;
        }
        exit.exited(0);
        Killed::TooLate
    }
}

/// When a kill reached a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Killed {
    WhileRunning,
    /// It had already succeeded.
    TooLate,
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

/// Waits until `condition` holds, and panics if that takes minutes.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    const LONGEST_WAIT: Duration = Duration::from_secs(600);
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < LONGEST_WAIT, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}
