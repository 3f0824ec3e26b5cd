//! Printing. Standard output gets a command's result, once, and standard error gets all else.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::format::Format;
use crate::course::BrokenTask;
use crate::error::{Blame, Error, IoContext, Result};
use crate::report::gradescope::Results;
use crate::report::json::{self, ErrorDocument};
use crate::report::{escape, findings, terminal};

/// The exit status of a command.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Status {
    /// The command did its job, and what it checked has passed.
    Passed = 0,
    /// A submission, or a spec under `lint`, is at fault.
    Failed = 1,
    /// The arguments, a spec or a course file are wrong.
    WrongCall = 2,
    /// This machine could not check something.
    NotChecked = 3,
}

impl From<Blame> for Status {
    fn from(blame: Blame) -> Self {
        match blame {
            Blame::Caller => Self::WrongCall,
            Blame::Machine => Self::NotChecked,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// A command's result in both of its forms, of which `--format` chooses one.
#[derive(Deserialize, Serialize)]
pub struct CommandOutput {
    /// What is printed in every format but JSON.
    pub text: String,
    /// The fields of the JSON document.
    pub json: Value,
    /// The exit status.
    pub status: Status,
    /// The errors that the command went on after. They go to standard error, after the result.
    #[serde(default)]
    pub errors: String,
    /// The result in each further format that can be written to a file, by that format's name.
    #[serde(default)]
    pub exports: BTreeMap<String, String>,
}

impl CommandOutput {
    /// The output of a command that has succeeded.
    pub fn new(text: String, document: &impl Serialize) -> Result<Self> {
        Ok(Self {
            json: json::to_value(document)?,
            ..Self::text_only(text)
        })
    }

    /// The output of a command that has succeeded, and was not asked for JSON.
    pub fn text_only(text: String) -> Self {
        Self {
            text,
            json: Value::Null,
            status: Status::Passed,
            errors: String::new(),
            exports: BTreeMap::new(),
        }
    }

    /// The output of a command that `error` has stopped, for another runner to print.
    pub fn of_error(error: &Error) -> Result<Self> {
        Ok(Self {
            status: error.blame.into(),
            errors: findings::error(error),
            ..Self::new(String::new(), &ErrorDocument::from(error))?
        })
    }

    /// The same output with another exit status.
    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// Adds the errors of the tasks that had to be left out. If there are any, the command fails.
    pub fn with_broken(mut self, broken: &[BrokenTask]) -> Result<Self> {
        let Some(first) = broken.first() else {
            return Ok(self);
        };
        let errors: Vec<String> = broken
            .iter()
            .map(|task| findings::error(&task.error))
            .collect();
        self.errors += &errors.join("\n");

        // The elements of a Slurm job may have met some already.
        let mut documents = match self.json["broken"].take() {
            Value::Array(earlier) => earlier,
            _ => Vec::new(),
        };
        for task in broken {
            let mut document = json::to_value(&ErrorDocument::from(&task.error))?;
            document["task"] = task.name.as_str().into();
            documents.push(document);
        }
        self.json["error"] = documents[0]["error"].clone();
        self.json["broken"] = documents.into();
        Ok(self.with_status(first.error.blame.into()))
    }

    /// Writes the result to standard output, and returns the exit status.
    pub fn print(self, format: Format) -> Result<Status> {
        let written = if format == Format::Json {
            io::stdout().write_all(json::versioned(self.json).as_bytes())
        } else {
            anstream::stdout().write_all(self.text.as_bytes())
        };
        match written {
            // A reader that has seen enough, such as `head`, is no failure.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            written => written.or_cannot("print the result")?,
        }
        print_to_stderr(&self.errors);
        Ok(self.status)
    }
}

/// Writes `text`, which the caller has escaped, to standard error.
pub fn print_to_stderr(text: &str) {
    // The log goes to standard error too, so this failure has nowhere to be reported.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Escapes `message`, and writes it to standard error as a warning.
pub fn warn(message: &str) {
    let label = terminal::paint(AnsiColor::Yellow, "warning");
    print_to_stderr(&format!("{label}: {}\n", escape::terminal(message)));
}

/// Writes `error` to standard error, and something for a program to read to standard output.
pub fn print_error(error: &Error, format: Format) {
    print_to_stderr(&findings::error(error));
    if format == Format::Json {
        print_json_error(error);
    } else if format.is_gradescope() {
        let output = CommandOutput::text_only(Results::not_graded().to_text());
        if let Err(failure) = output.print(format) {
            tracing::debug!("the error is on standard error only: {failure}");
        }
    }
}

/// Writes `error` to standard output as a JSON document.
pub fn print_json_error(error: &Error) {
    let output = CommandOutput::new(String::new(), &ErrorDocument::from(error));
    if let Err(failure) = output.and_then(|output| output.print(Format::Json)) {
        tracing::debug!("the error is on standard error only: {failure}");
    }
}
