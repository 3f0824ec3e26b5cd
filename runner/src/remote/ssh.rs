//! Runs one command on the server with the user's own `ssh`, and so with their keys and settings.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::Signal;

use crate::error::{Error, IoContext, Result};
use crate::machine::{folders, spawn};

/// The exit status with which `ssh` says that it has failed itself.
const SSH_FAILED: i32 = 255;
/// The pause before each further attempt, in seconds.
const PAUSES: [u64; 5] = [1, 1, 2, 4, 8];

/// What came of one command.
pub struct Session {
    /// The command's standard output. Its standard error has gone to the runner's.
    pub printed: Vec<u8>,
    /// What `ssh` itself has said.
    pub messages: String,
    /// Whether `ssh` could not connect or log in, or lost the connection.
    pub has_failed: bool,
}

/// Runs `command` on `host`, with `input` for its standard input. By default `sshd` turns some away
/// once ten are logging in, as a class does before a deadline, so those try again.
pub fn run(host: &str, command: &str, input: &[u8]) -> Result<Session> {
    let mut session = attempt(host, command, input)?;
    for seconds in PAUSES {
        if !session.has_failed || !was_turned_away(&session.messages) {
            break;
        }
        tracing::debug!("the server is busy: {}", session.messages.trim());
        thread::sleep(Duration::from_secs(seconds));
        session = attempt(host, command, input)?;
    }
    Ok(session)
}

fn attempt(host: &str, command: &str, input: &[u8]) -> Result<Session> {
    let scratch = folders::scratch_in(&env::temp_dir())?;
    let log = scratch.path().join("ssh.log");
    folders::create_new(&log, b"")?;

    let mut ssh = Command::new("ssh");
    ssh.args(["-T", "-o", "ServerAliveInterval=15", "-E"])
        .arg(&log);
    ssh.args(["--", host, command]);
    ssh.stdin(spawn::file_holding(input).or_cannot("pack the sources")?);
    ssh.stderr(Stdio::inherit());
    spawn::end_with_runner(&mut ssh, Signal::TERM);
    let ended = spawn::output(&mut ssh).map_err(|error| {
        Error::machine(
            format!("cannot run ssh: {error}"),
            "install OpenSSH's client",
        )
    })?;
    Ok(Session {
        printed: ended.stdout,
        messages: String::from_utf8_lossy(&fs::read(&log).or_cannot_read(&log)?).into(),
        has_failed: ended.status.code() == Some(SSH_FAILED),
    })
}

/// Whether the server closed the connection before the login, so that no job has started.
fn was_turned_away(messages: &str) -> bool {
    let starts = ["Connection closed by ", "Connection reset by "];
    let mut lines = messages.lines();
    lines.any(|line| starts.iter().any(|start| line.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::was_turned_away;

    #[test]
    fn only_a_connection_that_ended_before_the_login_is_tried_again() {
        let busy = "kex_exchange_identification: read: Connection reset by peer\r\n\
                    Connection reset by 127.0.0.1 port 22\r\n";
        assert!(was_turned_away(busy));
        assert!(was_turned_away(
            "Connection closed by 127.0.0.1 port 22\r\n"
        ));
        assert!(!was_turned_away(
            "Connection to gpu closed by remote host.\r\n"
        ));
        assert!(!was_turned_away(
            "example@gpu: Permission denied (publickey).\r\n"
        ));
    }
}
