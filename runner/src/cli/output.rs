//! Printing. Standard output gets a command's result, once, and standard error gets all else.

use std::io::{self, ErrorKind, Write};

use anstyle::AnsiColor;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::format::Format;
use crate::error::{Error, IoContext, Result};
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

/// A command's result in both of its forms, of which `--format` chooses one.
#[derive(Deserialize, Serialize)]
pub struct CommandOutput {
    /// What is printed in every format but JSON.
    pub text: String,
    /// The fields of the JSON document.
    pub json: Value,
    /// The exit status.
    pub status: Status,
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
        }
    }

    /// The same output with another exit status.
    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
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

/// Writes `error` to standard error, and to standard output too if the format is JSON.
pub fn print_error(error: &Error, format: Format) {
    print_to_stderr(&findings::error(error));
    if format == Format::Json {
        print_json_error(error);
    }
}

/// Writes `error` to standard output as a JSON document.
pub fn print_json_error(error: &Error) {
    let output = CommandOutput::new(String::new(), &ErrorDocument::from(error));
    if let Err(failure) = output.and_then(|output| output.print(Format::Json)) {
        tracing::debug!("the error is on standard error only: {failure}");
    }
}
