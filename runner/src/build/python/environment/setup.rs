//! One install into an environment: its temporary files, its progress, and the programs it runs.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::layout::{self, Environment};
use crate::build::toolkit::pinned::PARTIAL_FOLDER;
use crate::build::toolkit::pip::{self, TIME_BETWEEN_PROGRESS_EVENTS};
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::folders::{self, Scratch};
use crate::machine::process::ProcessGroup;

/// An install needs room for the downloads, for their unpacked files and for the bytecode.
const DISK_PER_DOWNLOADED_BYTE: u64 = 5;

/// The file in the scratch folder in which a program other than pip counts the bytes it has fetched.
const COUNTER_FILE: &str = "downloaded";

/// An install that is under way. Its temporary files are removed when this is dropped.
pub struct Setup<'a> {
    pub environment: &'a Environment,
    pub observer: Observer<'a>,
    /// What messages call all that is being installed.
    title: &'a str,
    /// The size of all that will be downloaded.
    total_bytes: u64,
    /// How much of that the programs that have ended were to download.
    finished_bytes: u64,
    scratch: Scratch,
}

impl<'a> Setup<'a> {
    /// Clears what a killed install left. The caller must hold the lock on installing.
    pub fn start(
        environment: &'a Environment,
        title: &'a str,
        total_bytes: u64,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let partial = layout::environments_folder()?.join(PARTIAL_FOLDER);
        pip::remove_folder(&partial)?;
        Ok(Self {
            environment,
            observer,
            title,
            total_bytes,
            finished_bytes: 0,
            scratch: folders::scratch_in(&partial)?,
        })
    }

    /// A folder for temporary files, on the environment's file system.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The file into which a program may write how many bytes it has downloaded, as a little-endian
    /// `u64`. While it is being written it is shorter, and counts as 0.
    pub fn counter_file(&self) -> PathBuf {
        self.scratch().join(COUNTER_FILE)
    }

    /// The command with which `python` runs a script of the runner's own, given as its `text`.
    pub fn script(&self, python: &Path, text: &str) -> Command {
        let mut command = Command::new(python);
        // With -I, neither the current folder nor PYTHONPATH can lead to a course's files.
        command.args(["-I", "-c", text]);
        command.env("TMPDIR", self.scratch());
        command
    }

    /// What a user can do about a program that failed, and that has these `needs`.
    pub fn help(&self, needs: &str) -> String {
        let megabytes = self.total_bytes * DISK_PER_DOWNLOADED_BYTE / 1_000_000;
        format!(
            "it needs {needs}, and {} MB of disk; or name a Python that has the packages with \
             `python.interpreter` in course.toml. `--verbose` shows all that was printed",
            megabytes.next_multiple_of(100)
        )
    }

    /// Runs a program that downloads about so many `bytes`. If it fails, the error calls it `name`
    /// and ends with `help`.
    pub fn run(&mut self, name: &str, mut command: Command, bytes: u64, help: &str) -> Result<()> {
        let failure = |reason: &str| {
            let message = format!("{name} could not install {}: {reason}", self.title);
            Error::machine(message, help)
        };
        folders::remove_if_there(&self.counter_file())?;
        command.stdin(Stdio::null());
        let program = command.get_program().display().to_string();
        let mut process = ProcessGroup::spawn(command)
            .map_err(|error| failure(&format!("{program}: {error}")))?;

        let mut downloaded = 0;
        while !process.ends_within(TIME_BETWEEN_PROGRESS_EVENTS) {
            // pip removes the wheels before it ends.
            downloaded = downloaded.max(self.downloaded_bytes());
            (self.observer)(Event::Downloading {
                downloaded: self.finished_bytes + downloaded.min(bytes),
                total: self.total_bytes,
                status: pip::last_message(&process.log()),
            });
        }
        let status = process
            .finish()
            .or_cannot(format_args!("wait for {name}"))?;
        if !status.success() {
            let log = process.log();
            tracing::debug!("{name} failed, and printed:\n{log}");
            return Err(match reason_in(&log) {
                "" => failure(&format!("it ended with {status}")),
                reason => failure(reason),
            });
        }
        self.finished_bytes += bytes;
        Ok(())
    }

    /// How much the program that is running has downloaded.
    fn downloaded_bytes(&self) -> u64 {
        match fs::read(self.counter_file()) {
            Ok(counter) => counter.try_into().map_or(0, u64::from_le_bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                pip::bytes_of_wheels(self.scratch())
            }
            Err(error) => {
                tracing::debug!("cannot tell how much has been downloaded: {error}");
                0
            }
        }
    }
}

impl Drop for Setup<'_> {
    fn drop(&mut self) {
        (self.observer)(Event::DownloadEnded);
    }
}

/// The line of a failed program's `log` that says why. After a failed build, pip's last lines only
/// say that there was one.
fn reason_in(log: &str) -> &str {
    let is_from_compiler =
        |line: &&str| line.contains(": error: ") || line.contains("fatal error: ");
    match log.lines().find(is_from_compiler) {
        Some(line) => line.trim(),
        None => pip::last_message(log),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_is_the_compilers_error_or_else_the_last_line() {
        let build = "  error: subprocess-exited-with-error\n\
                     \x20     cuda.hpp:14:10: fatal error: cuda.h: No such file or directory\n\
                     Failed to build pycuda\n";
        assert_eq!(
            reason_in(build),
            "cuda.hpp:14:10: fatal error: cuda.h: No such file or directory"
        );
        let download = "Collecting triton\nERROR: No matching distribution found for triton\n\n";
        assert_eq!(
            reason_in(download),
            "ERROR: No matching distribution found for triton"
        );
    }
}
