//! A throwaway course with one small task, `scale`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const SCALE: &str = include_str!("fixtures/scale.toml");

/// A change that fails the tests.
pub const WRONG: &str = "y.clear();";

pub fn scale_cpp(change: &str) -> String {
    include_str!("fixtures/scale.cpp").replace("// CHANGE", change)
}

pub fn scale_cu(change: &str) -> String {
    include_str!("fixtures/scale.cu").replace("// CHANGE", change)
}

pub struct Course {
    top: TempDir,
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Course {
    /// A folder with no `course.toml`.
    pub fn none() -> Self {
        let top = TempDir::new().unwrap();
        let root = top.path().canonicalize().unwrap().join("my course");
        fs::create_dir(&root).unwrap();
        Self { top, root }
    }

    pub fn new() -> Self {
        let course = Self::none();
        course.write("course.toml", "rounds = 1\n");
        course.write("specs/scale.toml", SCALE);
        course
    }

    pub fn for_cuda() -> Self {
        let course = Self::new();
        course.write("specs/scale.toml", SCALE.replace("scale.cpp", "scale.cu"));
        course
    }

    /// The task is named `task`.
    pub fn with_spec(spec: &str) -> Self {
        let course = Self::none();
        course.write("course.toml", "rounds = 1\n");
        course.write("specs/task.toml", spec);
        course
    }

    /// Builds a stand-in for a driver of this CUDA version, and returns its folder.
    pub fn driver(&self, version: u32) -> PathBuf {
        let folder = self.outside(&format!("driver-{version}"));
        if !folder.exists() {
            let source = self.write(
                folder.join("driver.c"),
                include_str!("fixtures/host_driver.c"),
            );
            let mut gcc = Command::new("gcc");
            // As with the real one, a cached build then needs it by this name and not by its path.
            gcc.arg("-Wl,-soname,libcuda.so.1");
            gcc.args(["-shared", "-fPIC", &format!("-DVERSION={version}"), "-o"])
                .arg(folder.join("libcuda.so"));
            assert!(gcc.arg(source).status().unwrap().success());
            std::os::unix::fs::symlink("libcuda.so", folder.join("libcuda.so.1")).unwrap();
        }
        folder
    }

    pub fn with_driver(&self, arguments: &[&str]) -> Command {
        let mut command = self.runner(arguments);
        command.env("LD_LIBRARY_PATH", self.driver(99_000));
        command
    }

    /// A place that is not in the course.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    pub fn write(&self, path: impl AsRef<Path>, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Returns a PATH on which `name` is this shell script.
    pub fn path_with(&self, name: &str, script: &str) -> String {
        let folder = self.outside("bin");
        let source = self.write(self.outside("script"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&source, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir_all(&folder).unwrap();
        // A file written here could still be open in another test's fork, and so refuse to run.
        assert!(
            Command::new("cp")
                .arg(source)
                .arg(folder.join(name))
                .status()
                .unwrap()
                .success()
        );
        format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
    }

    pub fn submit(&self, student: &str, change: &str) {
        self.write(
            format!("student-submissions/default/scale/{student}/scale.cpp"),
            scale_cpp(change),
        );
    }

    /// What a finding says depends on the values, so a test gets the same ones on every run.
    pub fn runner(&self, arguments: &[&str]) -> Command {
        let mut command = self.unseeded(arguments);
        if matches!(arguments, ["check" | "lint" | "pr", ..]) && !arguments.contains(&"--seed") {
            command.args(["--seed", &std::env::var("TEST_SEED").unwrap_or("1".into())]);
        }
        command
    }

    /// All tests share one cache, so that the toolkit is installed once at most.
    pub fn unseeded(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
        command
            .args(arguments)
            .current_dir(&self.root)
            .env("NO_COLOR", "1");
        command.env(
            "RUNNER_CACHE",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
        );
        command
            .env("RUNNER_LOCKS", self.top.path())
            .env("XDG_STATE_HOME", self.outside("state"));
        for of_ci in ["GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH"] {
            command.env_remove(of_ci);
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        run(&mut self.runner(arguments))
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        run(self.runner(arguments).args(["--format", "json"])).json()
    }

    /// One field of the first leaderboard, in the order of the students' names.
    pub fn board(&self, field: &str) -> String {
        let mut rows = self.json(&["report"])["tasks"][0]["rows"].take();
        rows.as_array_mut()
            .unwrap()
            .sort_by_key(|row| row["student"].to_string());
        column(&rows, field)
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.git_on(1, arguments)
    }

    /// At noon on this day of January 2020.
    pub fn git_on(&self, day: usize, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=example",
            "-c",
            "user.email=example@example.com",
            "-c",
            "commit.gpgsign=false",
        ]);
        git.args(arguments)
            .current_dir(&self.root)
            .env("GIT_COMMITTER_DATE", format!("2020-01-{day:02}T12:00:00Z"));
        let ran = run(&mut git);
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.out
    }

    pub fn commit_on(&self, day: usize) {
        self.git(&["add", "."]);
        self.git_on(day, &["commit", "--allow-empty", "-m", "A change"]);
    }

    /// A clone of this course's repository.
    pub fn cloned(&self) -> Self {
        let clone = Self::none();
        clone.git(&["clone", self.root.to_str().unwrap(), "."]);
        clone
    }

    /// The `check` command for one source, in JSON.
    pub fn checker(&self, file: &str, source: impl AsRef<[u8]>) -> Command {
        self.write(format!("work/{file}"), source);
        self.runner(&["check", "scale", "work", "--format", "json"])
    }

    pub fn check(&self, change: &str) -> Value {
        run(&mut self.checker("scale.cpp", scale_cpp(change))).result()
    }
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            status: output.status.code().unwrap(),
            out,
            err,
        }
    }
}

impl Ran {
    pub fn json(&self) -> Value {
        let document: Value =
            serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"));
        assert_eq!(document["format"], 1);
        document
    }

    /// The one result of a `check`, whose exit status must match its verdict.
    pub fn result(&self) -> Value {
        let result = self.json()["results"][0].clone();
        let status = match result["verdict"]
            .as_str()
            .unwrap_or_else(|| panic!("{self:?}"))
        {
            "passed" => 0,
            "not-checked" => 3,
            _ => 1,
        };
        assert_eq!(self.status, status, "{self:?}");
        result
    }

    #[track_caller]
    pub fn refused(&self, words: &str) {
        assert!(self.status == 2 && self.err.contains(words), "{self:?}");
    }
}

/// Asserts the verdict, and the kind and some words of the first finding, which it returns.
#[track_caller]
pub fn found<'a>(result: &'a Value, verdict: &str, kind: &str, words: &str) -> &'a Value {
    let finding = &result["findings"][0];
    assert!(
        result["verdict"] == verdict
            && finding["kind"] == kind
            && finding.to_string().contains(words),
        "wanted {verdict}, {kind} and `{words}` in {result:#}"
    );
    finding
}

#[track_caller]
pub fn passed(result: &Value) {
    assert!(
        result["verdict"] == "passed" && result["findings"][0].is_null(),
        "{result:#}"
    );
}

/// One field of each item, as JSON with bare strings, joined by spaces.
pub fn column(items: &Value, field: &str) -> String {
    let cells = items.as_array().unwrap().iter().map(|item| &item[field]);
    cells
        .map(|cell| cell.as_str().map_or_else(|| cell.to_string(), String::from))
        .collect::<Vec<_>>()
        .join(" ")
}
