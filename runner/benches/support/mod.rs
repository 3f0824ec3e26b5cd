//! What the benchmarks share. A benchmark that cannot go on panics, and says why.

// Each benchmark is a program of its own, and uses only some of this.
#![allow(dead_code)]

use std::path::Path;
use std::process::{Command, Output};
use std::time::Instant;
use std::{fs, io};

use serde_json::Value;
use tempfile::TempDir;

/// The folder of the built-in tasks' implementations.
pub const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");

/// A program that has run to its end.
pub struct TimedRun {
    /// How long it took by the wall clock.
    pub seconds: f64,
    pub output: Output,
}

impl TimedRun {
    /// Runs `command`, whatever its exit status turns out to be.
    pub fn of(command: &mut Command) -> Self {
        let start = Instant::now();
        let output = command.output();
        let seconds = start.elapsed().as_secs_f64();
        let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { seconds, output }
    }

    /// Runs `command`, which must succeed.
    pub fn of_successful(command: &mut Command) -> Self {
        let run = Self::of(command);
        assert!(run.succeeded(), "{command:?}: {:?}", run.output);
        run
    }

    pub fn succeeded(&self) -> bool {
        self.output.status.success()
    }

    /// What the program printed, which must be JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.output.stdout).expect("the program prints JSON")
    }
}

/// The command for the `runner` that was built with this benchmark.
pub fn runner(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
    command.args(arguments);
    command
}

/// The benchmark's own arguments, without the options that `cargo bench` adds.
pub fn arguments() -> Vec<String> {
    let words = std::env::args().skip(1);
    words.filter(|word| !word.starts_with('-')).collect()
}

/// A folder that is deleted when it is dropped.
pub fn scratch_folder() -> TempDir {
    tempfile::tempdir().expect("a scratch folder can be made")
}

/// Writes a file, and makes its folder if need be.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) {
    let folder = path.parent().expect("a file is in a folder");
    fs::create_dir_all(folder).expect("the folder can be made");
    fs::write(path, contents).expect("the file can be written");
}

/// Adds a line to a C++ or CUDA source that holds only this comment.
pub fn append_comment(source: &Path, comment: &str) {
    let mut contents = fs::read(source).expect("the source can be read");
    contents.extend(format!("\n// {comment}\n").into_bytes());
    write_file(source, contents);
}

/// The middle value, or the upper of the two in the middle.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The task of TASK/NAME/FILE. Its folder may start with a number, as `3_naive_gemm_cuda` does.
pub fn task_of(source: &Path) -> Option<&str> {
    let folder = source.parent()?.parent()?.file_name()?.to_str()?;
    Some(folder.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '_'))
}

/// Copies a folder that holds only files into another.
pub fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    for file in fs::read_dir(from)? {
        let file = file?;
        fs::copy(file.path(), to.join(file.file_name()))?;
    }
    Ok(())
}
