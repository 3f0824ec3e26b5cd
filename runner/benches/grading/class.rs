//! The course that is graded, with a cache of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use runner::build::{Origin, Toolkit};
use runner::course::Course;
use serde_json::Value;

pub const TASKS: [&str; 6] = [
    "gelu_omp",
    "gelu_cuda",
    "naive_gemm_cuda",
    "block_gemm_cuda",
    "gemm_cublas",
    "softmax_cuda",
];
const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");
/// What pairs of students add to `ref`. Some are too close to tell apart.
const DELAYS_IN_MS: [u32; 5] = [0, 2, 8, 20, 50];

pub struct Class {
    pub root: PathBuf,
    pub toolkit: Toolkit,
}

pub fn timed(command: &mut Command) -> (f64, Output) {
    let start = Instant::now();
    let output = command
        .stderr(Stdio::null())
        .output()
        .expect("the command starts");
    (start.elapsed().as_secs_f64(), output)
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    let written = fs::create_dir_all(path.parent().expect("it has a folder"))
        .and_then(|()| fs::write(path, bytes));
    written.expect("the file is written");
}

impl Class {
    fn empty() -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("grading");
        let _ = fs::remove_dir_all(&root);
        // The instructor's kernels are no submissions.
        fs::create_dir_all(root.join("kernels")).expect("the folder is made");
        Self {
            root,
            toolkit: Toolkit::find_or_install(false, &|_| {}).expect("there is a toolkit"),
        }
    }

    pub fn copy_of(course: &Path) -> Self {
        let class = Self::empty();
        let copied = Command::new("cp")
            .arg("-rT")
            .args([course, &class.root])
            .status();
        assert!(
            copied.is_ok_and(|status| status.success()),
            "cannot copy {}",
            course.display()
        );
        class
    }

    pub fn of_kernels() -> Self {
        let class = Self::empty();
        write(&class.root.join("course.toml"), "");
        for task in TASKS.map(|name| class.course().task(name).expect("it is built in")) {
            let file = &task.entries[0].file;
            let source = fs::read_to_string(format!("{KERNELS}/{}/ref/{file}", task.name))
                .expect("it has a `ref`");
            let (start, end) = source.rsplit_once("    return ").expect("it returns");
            for (delay, copy) in DELAYS_IN_MS
                .into_iter()
                .flat_map(|delay| [(delay, 'a'), (delay, 'b')])
            {
                let folder = format!(
                    "student-submissions/default/{}/example_{delay}ms_{copy}",
                    task.folder
                );
                let text = format!(
                    "// {copy}\n#include <unistd.h>\n{start}    usleep({delay}000);\n    return {end}"
                );
                write(&class.root.join(folder).join(file), text);
            }
        }
        class
    }

    fn course(&self) -> Course {
        Course::open(Some(&self.root)).expect("it is a course")
    }

    /// The source file of each student who has one, by name.
    pub fn sources(&self, task: &str) -> Vec<PathBuf> {
        let course = self.course();
        let task = course.task(task).expect("the course has the task");
        let submissions = course.submissions(&task).expect("its folders are read");
        let files = submissions
            .into_iter()
            .filter_map(|submission| match submission.origin {
                Origin::Folder(folder) => Some(folder.join(&task.entries[0].file)),
                _ => None,
            });
        files.filter(|file| file.is_file()).collect()
    }

    /// Its seconds, and its results.
    pub fn run(&self, arguments: &[&str]) -> (f64, Vec<Value>) {
        let mut runner = Command::new(env!("CARGO_BIN_EXE_runner"));
        runner
            .args(arguments)
            .args(["--device", "gpu", "--format", "json"])
            .current_dir(&self.root);
        runner
            .env("RUNNER_CACHE", self.root.join(".cache"))
            .env("CUDA_HOME", &self.toolkit.root);
        let (seconds, output) = timed(&mut runner);
        let printed: Value = serde_json::from_slice(&output.stdout).expect("it prints JSON");
        assert!(matches!(output.status.code(), Some(0 | 1)), "{printed:#}");
        (
            seconds,
            printed["results"]
                .as_array()
                .expect("it has results")
                .clone(),
        )
    }
}
