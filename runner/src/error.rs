//! What stops a command. A submission's faults are not errors: they are findings.

use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::Path;

/// The result of anything that can stop a command.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is, which decides the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// A wrong call, spec, course file or ledger.
    Caller,
    /// A missing tool, a full disk, a failing GPU or the like.
    Machine,
}

/// Why a command cannot go on, and what its user should do next.
#[derive(Clone, Debug)]
pub struct Error {
    pub blame: Blame,
    pub message: String,
    pub help: Option<String>,
    /// The part of a file that is at fault, if there is one.
    pub place: Option<Box<FileSpan>>,
    /// What a compiler or a program of the staff's printed.
    pub log: Option<String>,
}

/// A stretch of a file, with the file's text so that it can be quoted.
#[derive(Clone, Debug)]
pub struct FileSpan {
    pub path: String,
    pub text: String,
    pub span: Range<usize>,
}

impl FileSpan {
    /// The line on which the stretch starts, counted from 1.
    pub fn line(&self) -> usize {
        line_at(&self.text, self.span.start)
    }
}

/// The line of `text` that has the byte at `offset`, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    let before = text.bytes().take(offset);
    before.filter(|&byte| byte == b'\n').count() + 1
}

impl Error {
    /// An error in what the user asked for or wrote, which gives exit status 2.
    pub fn caller(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            blame: Blame::Caller,
            message: message.into(),
            help: Some(help.into()),
            place: None,
            log: None,
        }
    }

    /// Whether it is a mistake at a place in the file that messages call `path`.
    pub fn lies_in(&self, path: &str) -> bool {
        self.blame == Blame::Caller && self.place.as_ref().is_some_and(|place| place.path == path)
    }

    /// The same error in other words, which names its file and quotes nothing.
    pub fn concealed(self, message: impl Into<String>, help: impl Into<String>) -> Self {
        let place = self.place.map(|place| FileSpan {
            path: place.path,
            text: String::new(),
            span: 0..0,
        });
        Self {
            blame: self.blame,
            place: place.map(Box::new),
            ..Self::caller(message, help)
        }
    }

    /// A fault of this machine, which gives exit status 3 and is never a student's.
    pub fn machine(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            blame: Blame::Machine,
            ..Self::caller(message, help)
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// Turns a failure of input or output into an [`Error`] that says what was being done.
pub trait IoContext<T> {
    /// Makes a failure the machine's, with the message "cannot `action`: why".
    fn or_cannot(self, action: impl Display) -> Result<T>;

    /// Makes a failure the machine's, with the message "cannot read `path`: why".
    fn or_cannot_read(self, path: &Path) -> Result<T>
    where
        Self: Sized,
    {
        self.or_cannot(format_args!("read {}", path.display()))
    }

    /// Makes a failure the machine's, with the message "cannot write `path`: why".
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
