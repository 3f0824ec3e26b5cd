//! What stops a command. A submission's faults are not errors: they are findings.

use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// A wrong call, spec, course file or ledger.
    Caller,
    Machine,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub blame: Blame,
    pub message: String,
    pub help: Option<String>,
    pub place: Option<Box<Place>>,
}

/// A stretch of a file, with the file's text so that it can be quoted.
#[derive(Clone, Debug)]
pub struct Place {
    pub path: String,
    pub text: String,
    pub span: Range<usize>,
}

impl Place {
    pub fn line(&self) -> usize {
        self.text
            .bytes()
            .take(self.span.start)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1
    }
}

impl Error {
    pub fn caller(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            blame: Blame::Caller,
            message: message.into(),
            help: Some(help.into()),
            place: None,
        }
    }

    pub fn machine(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            blame: Blame::Machine,
            ..Self::caller(message, help)
        }
    }
}

pub trait IoContext<T> {
    /// Blames the machine: "cannot `action`: why".
    fn or_cannot(self, action: impl Display) -> Result<T>;

    fn or_cannot_read(self, path: &Path) -> Result<T>
    where
        Self: Sized,
    {
        self.or_cannot(format_args!("read {}", path.display()))
    }

    fn or_cannot_write(self, path: &Path) -> Result<T>
    where
        Self: Sized,
    {
        self.or_cannot(format_args!("write {}", path.display()))
    }
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn or_cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            let help = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "free some disk space, then try again"
                }
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    "check its owner and permissions"
                }
                _ => "run `runner doctor` to see what this machine lacks",
            };
            Error::machine(format!("cannot {action}: {error}"), help)
        })
    }
}
