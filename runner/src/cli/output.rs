//! Standard output gets a command's result, once. Everything else goes to standard error.

use std::io::{ErrorKind, Write};

use anstyle::AnsiColor;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Status;
use crate::error::{Error, IoContext, Result};
use crate::report::{escape, findings, json};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Csv,
    #[value(alias = "html")]
    Site,
    Svg,
}

/// A command's result, in both of its forms.
#[derive(Deserialize, Serialize)]
pub struct Printed {
    pub text: String,
    pub json: Value,
    pub status: Status,
}

impl Printed {
    pub fn new(text: String, json: Value) -> Self {
        Self {
            text,
            json,
            status: Status::Passed,
        }
    }

    pub fn text(text: String) -> Self {
        Self::new(text, Value::Null)
    }

    pub fn print(self, format: Format) -> Result<Status> {
        let written = match format {
            Format::Json => std::io::stdout().write_all(json::document(self.json).as_bytes()),
            _ => anstream::stdout().write_all(self.text.as_bytes()),
        };
        match written {
            // A reader that has seen enough, such as `head`, is no failure.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(self.status),
            written => written.or_cannot("print the result").map(|()| self.status),
        }
    }
}

pub fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(message: &str) {
    tell(&format!(
        "{}: {}\n",
        findings::paint(AnsiColor::Yellow, "warning"),
        escape::terminal(message)
    ));
}

pub fn print_error(error: &Error, format: Format) {
    tell(&findings::error(error));
    if format == Format::Json {
        print_json_error(error);
    }
}

pub fn print_json_error(error: &Error) {
    let _ = Printed::new(String::new(), json::error(error)).print(Format::Json);
}
