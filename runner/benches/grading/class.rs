//! The course that is graded, with a cache of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use runner::build::{Installer, Origin, Toolkit};
use runner::course::Course;
use runner::spec::Task;
use serde_json::Value;

use crate::support::{KERNELS, TimedRun, runner, write_file};

/// The tasks that are graded.
pub const TASKS: [&str; 6] = [
    "gelu_omp",
    "gelu_cuda",
    "naive_gemm_cuda",
    "block_gemm_cuda",
    "gemm_cublas",
    "softmax_cuda",
];

/// What each pair of made-up students adds to the time of `ref`. Some pairs are too close to tell
/// apart.
const DELAYS_IN_MS: [u32; 5] = [0, 2, 8, 20, 50];

/// A course in the target folder, which is kept after the benchmark.
pub struct Class {
    pub root: PathBuf,
    pub toolkit: Toolkit,
}

/// One run of `check` or `grade`.
pub struct Run {
    pub seconds: f64,
    /// The `results` of its JSON output.
    pub results: Vec<Value>,
}

impl Class {
    /// A copy of an existing course.
    pub fn copy_of(course: &Path) -> Self {
        let class = Self::empty();
        TimedRun::of_successful(Command::new("cp").arg("-rT").args([course, &class.root]));
        class
    }

    /// A course whose students hand in each task's `ref` with a delay.
    pub fn of_kernels() -> Self {
        let class = Self::empty();
        write_file(&class.root.join("course.toml"), "");
        for name in TASKS {
            let task = class.course().task(name).expect("the task is built in");
            class.add_students(&task);
        }
        class
    }

    /// The source file of each student who has one for `task`, in order of name.
    pub fn sources(&self, task: &str) -> Vec<PathBuf> {
        let course = self.course();
        let task = course.task(task).expect("the course has the task");
        let mut sources = Vec::new();
        for submission in course.submissions(&task).expect("its folders can be read") {
            if let Origin::Folder(folder) = submission.origin {
                sources.push(folder.join(&task.entries[0].file));
            }
        }
        sources.retain(|source| source.is_file());
        sources
    }

    /// At most `count` of the task's sources, spread evenly over the class.
    pub fn some_sources(&self, task: &str, count: usize) -> Vec<PathBuf> {
        let sources = self.sources(task);
        let step = sources.len().div_ceil(count);
        sources.into_iter().step_by(step).collect()
    }

    /// Runs the runner in the course, on the GPU. Submissions may fail, but the command may not.
    pub fn run(&self, arguments: &[&str]) -> Run {
        let mut command = runner(arguments);
        command.args(["--device", "gpu", "--format", "json"]);
        command.current_dir(&self.root).stderr(Stdio::null());
        command.env("RUNNER_CACHE", self.root.join(".cache"));
        command.env("CUDA_HOME", &self.toolkit.root);

        let run = TimedRun::of(&mut command);
        let printed = run.json();
        let status = run.output.status.code();
        assert!(matches!(status, Some(0 | 1)), "{printed:#}");
        let results = printed["results"].as_array().expect("there are results");
        Run {
            seconds: run.seconds,
            results: results.clone(),
        }
    }

    fn empty() -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("grading");
        if root.exists() {
            fs::remove_dir_all(&root).expect("the last run's course can be deleted");
        }
        fs::create_dir_all(&root).expect("the folder can be made");

        let installer = Installer {
            offline: false,
            observer: &|_| {},
        };
        let toolkit = Toolkit::ensure(installer).expect("there is a toolkit");
        Self { root, toolkit }
    }

    fn course(&self) -> Course {
        Course::open(Some(&self.root)).expect("the folder is a course")
    }

    /// Adds two students for each delay, whose sources differ only in a comment.
    fn add_students(&self, task: &Task) {
        let file = &task.entries[0].file;
        let reference = fs::read_to_string(format!("{KERNELS}/{}/ref/{file}", task.name));
        let reference = reference.expect("the task has a `ref`");
        let (before, after) = reference.rsplit_once("    return ").expect("it returns");

        let task_folder = self
            .root
            .join("student-submissions/default")
            .join(&task.folder);
        for delay in DELAYS_IN_MS {
            for copy in ['a', 'b'] {
                let source = format!(
                    "// {copy}\n#include <unistd.h>\n\
                     {before}    usleep({delay}000);\n    return {after}"
                );
                let student = format!("example_{delay}ms_{copy}");
                write_file(&task_folder.join(student).join(file), source);
            }
        }
    }
}
