//! A course on a server, with students who each have a key and a laptop.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::support::{Course, Run, Running, SCALE, in_package, scale_cpp, wait_until};

/// The change to `scale.cpp` with which a job leaves a file called `started`, and then never ends.
pub const HANGS: &str = "close(creat(\"started\", 0600)); pause();";

/// The server's course, and the `sshd` that serves it.
pub struct Class {
    pub course: Course,
    pub students: Vec<Student>,
    _sshd: Running,
}

/// A student's copy of the course, from which `ssh` logs in with their key.
pub struct Student {
    pub laptop: Course,
    path: String,
}

impl Class {
    /// Serves `course` to so many students, once `settings` have been added to it.
    pub fn new(course: Course, students: usize, settings: &str) -> Self {
        let folder = course.outside("sshd");
        fs::create_dir(&folder).unwrap();
        fs::create_dir(course.outside("tmp")).unwrap();
        course.add_settings(&format!("remote = 'gpu'\n{settings}"));
        let students = Vec::from_iter((0..students).map(|number| Student::enrol(&course, number)));

        let mut authorize = course.runner("authorize");
        authorize.arg(folder.join("authorized_keys"));
        authorize.env("TMPDIR", course.outside("tmp")).succeeds();

        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let mut sshd = Command::new(in_package(".ci/sshd"));
        let port = free.unwrap().port().to_string();
        let mut sshd = sshd.arg(&folder).arg(port).start();
        sshd.wait_until(|| folder.join("sshd.pid").exists());
        Self {
            course,
            students,
            _sshd: sshd,
        }
    }

    /// Every file and folder that jobs have in the server's temporary folder.
    pub fn files_of_jobs(&self) -> Vec<PathBuf> {
        let walk = walkdir::WalkDir::new(self.course.outside("tmp")).min_depth(1);
        walk.into_iter()
            .flatten()
            .map(|it| it.into_path())
            .collect()
    }

    /// How many jobs have got as far as [`HANGS`].
    pub fn hanging_jobs(&self) -> usize {
        let files = self.files_of_jobs();
        files.iter().filter(|it| it.ends_with("started")).count()
    }

    /// Waits until no job has a file or a process.
    pub fn wait_until_nothing_is_left(&self) {
        let top = self.course.outside("");
        let is_of_a_job = |process: procfs::process::Process| {
            let is_sshd = process.exe().is_ok_and(|it| it.ends_with("sshd"));
            !is_sshd && process.cwd().is_ok_and(|it| it.starts_with(&top))
        };
        wait_until(|| {
            let mut processes = procfs::process::all_processes().unwrap().flatten();
            self.files_of_jobs().is_empty() && !processes.any(is_of_a_job)
        });
    }
}

impl Student {
    fn enrol(course: &Course, number: usize) -> Self {
        let name = format!("example_{number}");
        let laptop = Course::new();
        laptop.add_settings("remote = 'gpu'");
        laptop.set_spec(SCALE);

        let key = laptop.outside("key");
        course.add_settings(&format!("roster.{name}.keys = ['{}']", new_key(&key)));
        let config = course.outside("sshd/ssh_config");
        let ssh = format!(
            "exec /usr/bin/ssh -F '{}' -i '{}' \"$@\"",
            config.display(),
            key.display()
        );
        Self {
            path: laptop.path_with("ssh", &ssh),
            laptop,
        }
    }

    /// The runner on their laptop.
    pub fn runner(&self, line: &str) -> Command {
        let mut command = self.laptop.runner(line);
        command.env("PATH", &self.path);
        command
    }

    /// Saves `scale.cpp` with `change` in the folder `work`, and gives the command that checks it on
    /// the server.
    pub fn checker(&self, change: &str) -> Command {
        self.laptop.write("work/scale.cpp", scale_cpp(change));
        self.runner("check scale work --remote")
    }

    /// `ssh` alone, with the arguments in `line`, and `input` on standard input.
    pub fn ssh(&self, line: &str, input: impl AsRef<[u8]>) -> Command {
        let input = self.laptop.write(self.laptop.outside("input"), input);
        let mut ssh = Command::new(self.laptop.outside("bin/ssh"));
        ssh.args(shlex::split(line).unwrap());
        ssh.stdin(Stdio::from(File::open(input).unwrap()));
        ssh
    }
}

/// Makes a private key at `path`, and returns the line of its public key.
pub fn new_key(path: &std::path::Path) -> String {
    let mut keygen = Command::new("ssh-keygen");
    keygen.args([
        "-q",
        "-t",
        "ed25519",
        "-N",
        "",
        "-C",
        "example@laptop",
        "-f",
    ]);
    keygen.arg(path).succeeds();
    let public = fs::read_to_string(path.with_extension("pub")).unwrap();
    public.trim().into()
}
