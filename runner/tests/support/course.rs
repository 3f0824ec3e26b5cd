//! A throwaway course, and its files.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::process::Run;
use super::programs::{RIGHT, SCALE, scale_cpp, scale_for_cuda};

/// Where the students of the default group hand in `scale`.
pub const SCALE_FOLDER: &str = "student-submissions/default/scale";

/// The absolute path of a file of this package.
pub fn in_package(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The text of a file of this package.
#[track_caller]
pub fn read_in_package(path: &str) -> String {
    fs::read_to_string(in_package(path)).unwrap()
}

/// The text of each spec in this package, by the name of its file.
pub fn built_in_specs() -> BTreeMap<String, String> {
    let mut specs = BTreeMap::new();
    for entry in fs::read_dir(in_package("specs")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".toml") {
            let text = read_in_package(&format!("specs/{name}"));
            specs.insert(name, text);
        }
    }
    specs
}

/// A course's folder, which is deleted when the test ends.
///
/// Paths are relative to its root. Command lines are split into words as a shell splits them.
pub struct Course {
    /// Holds the course, and what a test needs outside it.
    top: TempDir,
    pub root: PathBuf,
    /// The name of the task that [`Course::checker`] checks.
    pub(super) task: &'static str,
}

impl Course {
    /// An empty folder, with no `course.toml`.
    pub fn none() -> Self {
        let top = TempDir::new().unwrap();
        let root = top.path().canonicalize().unwrap().join("my course");
        fs::create_dir(&root).unwrap();
        Self {
            top,
            root,
            task: "scale",
        }
    }

    /// A course whose one task is `scale`, in C++.
    pub fn new() -> Self {
        let course = Self::none();
        course.configure("");
        course.set_spec(SCALE);
        course
    }

    /// A course whose one task is `scale`, in CUDA.
    pub fn for_cuda() -> Self {
        let course = Self::new();
        course.set_spec(&scale_for_cuda());
        course
    }

    /// A course whose one task has this spec, and the name `task`.
    pub fn with_spec(spec: &str) -> Self {
        let mut course = Self::none();
        course.task = "task";
        course.configure("");
        course.set_spec(spec);
        course
    }

    /// The absolute path of a file in the course.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    /// The absolute path of a file beside the course.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    /// Writes a file, with any folders that it needs, and returns its absolute path.
    pub fn write(&self, path: impl AsRef<Path>, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// The text of a file.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Deletes a file, or a folder with all that it holds.
    #[track_caller]
    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.path(path);
        if path.is_dir() {
            fs::remove_dir_all(path).unwrap();
        } else {
            fs::remove_file(path).unwrap();
        }
    }

    /// Moves a file or a folder, and makes the folders above its new place.
    #[track_caller]
    pub fn rename(&self, old: impl AsRef<Path>, new: impl AsRef<Path>) {
        let new = self.path(new);
        fs::create_dir_all(new.parent().unwrap()).unwrap();
        fs::rename(self.path(old), new).unwrap();
    }

    /// Makes `link` a symbolic link to `target`, with any folders that it needs.
    #[track_caller]
    pub fn link(&self, link: impl AsRef<Path>, target: impl AsRef<Path>) {
        let link = self.path(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(target, link).unwrap();
    }

    /// Copies in the sample submissions of this package.
    pub fn copy_samples(&self) {
        let samples = in_package("student-submissions");
        Command::new("cp")
            .arg("-r")
            .arg(samples)
            .arg(&self.root)
            .succeeds();
    }

    /// Asserts that there is no such file or folder.
    #[track_caller]
    pub fn assert_absent(&self, path: impl AsRef<Path>) {
        let path = self.path(path);
        assert!(!path.exists(), "{} exists", path.display());
    }

    /// Replaces `course.toml` by `settings`, after a line that asks for just one round of timing.
    pub fn configure(&self, settings: &str) {
        self.write("course.toml", format!("rounds = 1\n{settings}\n"));
    }

    /// Adds lines to the end of `course.toml`.
    pub fn add_settings(&self, settings: &str) {
        let earlier = self.read("course.toml");
        self.write("course.toml", format!("{earlier}\n{settings}\n"));
    }

    /// Replaces the spec of the course's task.
    pub fn set_spec(&self, spec: &str) {
        self.write(format!("specs/{}.toml", self.task), spec);
    }

    /// Hands in [`scale_cpp`] with `change`, for a student of the default group.
    pub fn submit(&self, student: &str, change: &str) {
        self.submit_in("default", student, change);
    }

    /// Hands in [`scale_cpp`] with `change`, for a student of `group`.
    pub fn submit_in(&self, group: &str, student: &str, change: &str) {
        let file = format!("student-submissions/{group}/scale/{student}/scale.cpp");
        self.write(file, scale_cpp(change));
    }

    /// Hands in the right answer for each of these students.
    pub fn submit_right(&self, students: &[&str]) {
        for student in students {
            self.submit(student, RIGHT);
        }
    }

    /// Returns a `PATH` on which the program `name` is this shell script, as are any earlier ones.
    pub fn path_with(&self, name: &str, script: &str) -> String {
        let source = self.write(self.outside("script"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&source, fs::Permissions::from_mode(0o755)).unwrap();
        let folder = self.outside("bin");
        fs::create_dir_all(&folder).unwrap();
        // A file written here could still be open in another test's fork, and so refuse to run.
        let program = folder.join(name);
        Command::new("cp").arg(source).arg(program).succeeds();
        format!("{}:{}", folder.display(), env::var("PATH").unwrap())
    }

    /// [`scale_cpp`] with a comment that no other source has, so that no cache holds its build.
    pub fn uncached_source(&self, change: &str) -> String {
        format!("{}// {}\n", scale_cpp(change), self.root.display())
    }
}
