//! Runs one student's job under a supervisor, which may be on another node.
//!
//! The server sends the supervisor the upload, and then holds its standard input open. That is the
//! lifeline: when it closes, even through Slurm, the supervisor ends the job and removes its files.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::connection;
use super::upload::Upload;
use crate::build;
use crate::error::{Error, IoContext, Result};
use crate::machine::{folders, spawn};

/// How long a supervisor gets to clean up. One that still waits for Slurm is then told to stop.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(5);

/// Starts `supervisor` on `upload`, and returns what it prints. The job ends if the connection drops.
pub fn run(mut supervisor: Command, upload: &Upload) -> Result<Vec<u8>> {
    let archive = upload.to_tar()?;
    let program = supervisor.get_program().display().to_string();
    let mut running = Running::start(supervisor.stdin(Stdio::piped()))
        .or_cannot(format_args!("start {program}"))?;

    let mut input = running.child.stdin.take().expect("it is piped");
    let (lifeline, until_cut) = mpsc::channel::<()>();
    // Slurm reads nothing while the job waits, so sending may take as long as that.
    thread::spawn(move || {
        let length = (archive.len() as u64).to_le_bytes();
        match input.write_all(&[&length[..], &archive].concat()) {
            Ok(()) => until_cut.iter().for_each(drop),
            Err(error) => tracing::debug!("the job has ended without its upload: {error}"),
        }
    });

    while !running.has_ended()? {
        if let Err(dropped) = connection::require_open() {
            drop(lifeline);
            running.wind_down()?;
            return Err(dropped);
        }
    }
    running.printed().or_cannot("read a job's result")
}

/// The supervisor's part: runs `job` in a folder that holds the upload, and returns what it prints.
/// Nothing of the job is left afterwards.
pub fn supervise(mut job: Command, limit: Duration) -> Result<Vec<u8>> {
    let upload = Upload::from_tar(&receive().or_cannot("receive the upload")?)?;
    let scratch = folders::scratch_in(&env::temp_dir())?;
    let sources = scratch.path().join("upload");
    let temporary = scratch.path().join("tmp");
    for folder in [&sources, &temporary] {
        fs::create_dir(folder).or_cannot_write(folder)?;
    }
    upload.write_into(&sources)?;

    job.current_dir(&sources).env("TMPDIR", &temporary);
    spawn::end_with_runner(&mut job, Signal::KILL);
    let mut running = Running::start(job.stdin(Stdio::null())).or_cannot("start the job")?;
    let lifeline = thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
    let start = Instant::now();
    while !running.has_ended()? {
        if lifeline.is_finished() || start.elapsed() > limit {
            running.kill()?;
            return Err(Error::machine(
                format!("this server ends a job after {} s", limit.as_secs()),
                "ask for less, as with `--quick` or one `--case`; if it was grading, try again later",
            ));
        }
        thread::sleep(POLL);
    }
    running.printed().or_cannot("read a job's result")
}

fn receive() -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut archive = vec![0; u64::from_le_bytes(length) as usize];
    io::stdin().read_exact(&mut archive)?;
    Ok(archive)
}

/// A child whose standard output goes to a nameless file, so that it never waits for a reader.
struct Running {
    child: Child,
    output: File,
}

impl Running {
    fn start(command: &mut Command) -> io::Result<Self> {
        let output = tempfile::tempfile()?;
        let child = spawn::start(command.stdout(output.try_clone()?))?;
        Ok(Self { child, output })
    }

    fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait().or_cannot("wait for a job")?.is_some())
    }

    fn printed(mut self) -> io::Result<Vec<u8>> {
        let mut printed = Vec::new();
        self.output.rewind()?;
        self.output.read_to_end(&mut printed)?;
        Ok(printed)
    }

    /// Kills a runner, whose compilers and workers end with it, and removes what it was building.
    fn kill(mut self) -> Result<()> {
        self.child.kill().or_cannot("end a job")?;
        self.child.wait().or_cannot("wait for a job")?;
        build::remove_abandoned_work()
    }

    /// Waits for a supervisor whose lifeline is cut.
    fn wind_down(mut self) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < TIME_TO_CLEAN_UP {
            if self.has_ended()? {
                return Ok(());
            }
            thread::sleep(POLL);
        }
        kill_process(Pid::from_child(&self.child), Signal::TERM).or_cannot("end a job")?;
        self.child.wait().or_cannot("wait for a job")?;
        Ok(())
    }
}
