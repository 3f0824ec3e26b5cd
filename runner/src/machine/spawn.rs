//! The one place where the runner starts programs, so that the log shows them all.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output};

use rustix::process::{Signal, set_parent_process_death_signal};

/// Logs `command`, runs it to its end and collects what it prints, as [`Command::output`] does.
///
/// This is for the user's own tools, such as git, which need no limits. Standard input is what the
/// caller set, or else empty.
pub fn output(command: &mut Command) -> io::Result<Output> {
    tracing::debug!("starting {}", command_line(command));
    command.output()
}

/// Logs `command` and starts it, as [`Command::spawn`] does. This is for a tool that the runner
/// talks to through pipes.
pub fn start(command: &mut Command) -> io::Result<Child> {
    tracing::debug!("starting {}", command_line(command));
    command.spawn()
}

/// Has Linux send `signal` to what `command` starts, when the thread that started it ends.
pub fn end_with_runner(command: &mut Command, signal: Signal) {
    let arrange = move || Ok(set_parent_process_death_signal(Some(signal))?);
    // SAFETY: between fork and exec this makes one system call and allocates nothing.
    unsafe { command.pre_exec(arrange) };
}

/// A nameless file from which `bytes` can be read, for a program's standard input.
pub fn file_holding(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// Starts a wrapper, whose own arguments would hide the program that matters. The log shows
/// `description` in place of its command line.
pub(super) fn start_wrapper(command: &mut Command, description: &str) -> io::Result<Child> {
    tracing::debug!("starting {description}");
    command.spawn()
}

/// A command as one would type it into a shell, with its folder. Its variables are left out, since
/// they may hold secrets.
pub fn command_line(command: &Command) -> String {
    let mut line = quoted(command.get_program());
    for argument in command.get_args() {
        line.push(' ');
        line += &quoted(argument);
    }
    match command.get_current_dir() {
        Some(folder) => format!("{line} (in {})", folder.display()),
        None => line,
    }
}

/// Quotes only where a shell would need it. A word of many lines, such as a script, is cut short.
fn quoted(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    let is_plain =
        |character: char| character.is_alphanumeric() || "-_./=+,:@%".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into_owned();
    }
    let shown = match word.split_once('\n') {
        Some((first_line, _)) => format!("{first_line}..."),
        None => word.into_owned(),
    };
    format!("'{}'", shown.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_shown_as_a_shell_would_take_it() {
        let mut command = Command::new("g++");
        command.args([
            "-std=c++17",
            "my file.cpp",
            "",
            "it's",
            "import os\nprint(1)",
        ]);
        command.env("TOKEN", "secret").current_dir("/build");
        assert_eq!(
            command_line(&command),
            r"g++ -std=c++17 'my file.cpp' '' 'it'\''s' 'import os...' (in /build)"
        );
    }
}
