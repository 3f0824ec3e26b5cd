//! All that a client can ask of the server. What is not declared here is refused.

use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand};

use crate::backend::DeviceChoice;
use crate::cli::bench::local as bench;
use crate::cli::check::local as check;
use crate::cli::contenders;
use crate::cli::format::{ExportingCommand, Format};
use crate::cli::remote::view::ClientView;
use crate::error::{Error, Result};
use crate::remote::require_inside_upload;

/// The longest command that is read.
const MAX_COMMAND_BYTES: usize = 32 << 10;

const USAGE: &str = "this server runs only `check TASK` and `bench TASK`, on the source or the tar \
                     archive that is on standard input; `--help` lists their options";

/// Checks or times a source, or a tar archive of sources, that is on standard input.
#[derive(Parser)]
#[command(name = "ssh HOST", no_binary_name = true)]
pub struct Request {
    #[command(subcommand)]
    pub command: RequestedCommand,
    /// Where kernels run
    #[arg(long, global = true, value_enum, default_value_t)]
    pub device: DeviceChoice,
    /// `text` or `json`, or for `bench` also `csv` or `svg`
    #[arg(
        long,
        global = true,
        value_enum,
        default_value_t,
        hide_possible_values = true
    )]
    pub format: Format,
    #[arg(long, global = true, hide = true, value_parser = ClientView::parse)]
    pub client: Option<ClientView>,
}

#[derive(Subcommand)]
pub enum RequestedCommand {
    /// Build and check one submission
    Check {
        /// A name from `runner list`
        task: String,
        /// The name of the source that is sent, or a path in the archive
        path: Option<PathBuf>,
        #[command(flatten)]
        options: check::Options,
    },
    /// Compare a submission with the task's implementations
    Bench {
        /// A name from `runner list`
        task: String,
        /// The name of the source that is sent, or paths in the archive
        #[arg(value_name = "PATH")]
        paths: Vec<String>,
        #[command(flatten)]
        options: bench::Options,
    },
}

/// Why a command is no request.
pub enum Refusal {
    /// It asks for this help.
    Help(String),
    Error(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Request {
    /// Reads the command that was given to `ssh`. No shell ever sees it.
    pub fn parse(command: &str) -> Result<Self, Refusal> {
        if command.len() > MAX_COMMAND_BYTES {
            return Err(Error::caller("the command is too long", USAGE).into());
        }
        let Some(words) = shlex::split(command) else {
            return Err(Error::caller("the command has an open quotation", USAGE).into());
        };
        let words = words.strip_prefix(&["runner".to_owned()]).unwrap_or(&words);
        if words.is_empty() {
            return Err(Error::caller("this server gives no shell", USAGE).into());
        }
        let request = Self::try_parse_from(with_whole_cases(words)).map_err(refusal)?;
        request.require_allowed()?;
        Ok(request)
    }

    /// The name or the folder of the task.
    pub fn task(&self) -> &str {
        match &self.command {
            RequestedCommand::Check { task, .. } | RequestedCommand::Bench { task, .. } => task,
        }
    }

    /// Each path in the upload that is named.
    pub fn paths(&self) -> Vec<&Path> {
        let mut paths = match &self.command {
            RequestedCommand::Check { path, .. } => Vec::from_iter(path.as_deref()),
            RequestedCommand::Bench { paths, .. } => {
                Vec::from_iter(paths.iter().map(|it| contenders::path_in(it)))
            }
        };
        let submissions = self.client.iter().flat_map(|client| &client.submissions);
        paths.extend(submissions.map(|submission| submission.path.as_path()));
        paths
    }

    fn require_allowed(&self) -> Result<()> {
        let exporting = match self.command {
            RequestedCommand::Check { .. } => None,
            RequestedCommand::Bench { .. } => Some(ExportingCommand::Bench),
        };
        if self.format.is_gradescope() {
            let message = "the server writes nothing for Gradescope";
            return Err(Error::caller(message, "use `--format json`"));
        }
        self.format.require_made_by(exporting)?;

        let mut paths = self.paths();
        if let RequestedCommand::Bench { paths: typed, .. } = &self.command {
            // What follows a colon is read as part of the path if there is such a file.
            paths.extend(typed.iter().map(Path::new));
        }
        for path in paths {
            require_inside_upload(path)?;
        }
        Ok(())
    }
}

fn refusal(error: clap::Error) -> Refusal {
    let text = error.to_string();
    if !error.use_stderr() {
        return Refusal::Help(text);
    }
    let first_line = text.lines().next().unwrap_or_default();
    Error::caller(first_line.trim_start_matches("error: "), USAGE).into()
}

/// `ssh` takes the quotes off its arguments, so all words from `--case` up to the next option are
/// one label.
fn with_whole_cases(words: &[String]) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for word in words {
        match &mut joined[..] {
            [.., option, label] if option == "--case" && !word.starts_with("--") => {
                *label += &format!(" {word}");
            }
            _ => joined.push(word.clone()),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_but_a_check_or_a_bench_of_the_upload_can_be_asked() {
        let outside = r#"'--client={"submissions":[{"name":"a","long_name":"a","path":"/course"}],
            "has_paths":true,"repeat":{"start":"","end":""}}'"#;
        for command in [
            "",
            "sh -c id",
            "grade",
            "show scale",
            "__worker",
            "check scale; id",
            "check scale 'open",
            "check scale --hidden",
            "check scale --student REF",
            "check scale --course /",
            "check scale --no-sandbox",
            "check scale --verbose",
            "check scale --watch",
            "check scale --format gradescope",
            "check scale --format csv",
            "check scale /course/kernels",
            "check scale ../other",
            "bench scale --profile",
            "bench scale --output x.csv",
            "bench scale . ../other:naive",
            "bench scale a:/../../other",
            &format!("check scale {outside}"),
        ] {
            // `check scale; id` names the task `scale;`, which no course has.
            let is_refused = match Request::parse(command) {
                Ok(request) => request.task() != "scale",
                Err(refusal) => matches!(refusal, Refusal::Error(_)),
            };
            assert!(is_refused, "{command}");
        }
        let inside = outside.replace("/course", "0/a");
        for command in [
            "runner check scale --quick",
            &format!("bench scale {inside}"),
        ] {
            assert!(Request::parse(command).is_ok(), "{command}");
        }
    }

    #[test]
    fn a_case_needs_no_second_pair_of_quotes() {
        let words = ["check", "t", "--case", "wide:", "m=2", "n=3", "--seed", "1"];
        let joined = with_whole_cases(&words.map(String::from));
        assert_eq!(
            joined,
            ["check", "t", "--case", "wide: m=2 n=3", "--seed", "1"]
        );
    }
}
