//! The files of the ledger, which have a JSON document on each line.
//!
//! Nothing that is damaged is passed over: it stops the command, with the file and the line.

use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};
use crate::machine::folders::{self, shown};

/// The text of one of the ledger's files.
pub(super) struct JsonLines<'p> {
    path: &'p Path,
    text: String,
}

impl<'p> JsonLines<'p> {
    /// Reads the file at `path`. An empty file is damaged, since the runner never writes one.
    pub fn read(path: &'p Path) -> Result<Self> {
        let bytes = fs::read(path).or_cannot_read(path)?;
        let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(&bytes);
        if text.trim().is_empty() {
            return Err(damaged(&shown(path), "the file is empty"));
        }
        Ok(Self {
            path,
            text: text.into_owned(),
        })
    }

    /// The lines of the file that are not blank.
    pub fn lines(&self) -> impl Iterator<Item = JsonLine<'_>> {
        self.text
            .lines()
            .zip(1..)
            .filter(|(text, _)| !text.trim().is_empty())
            .map(|(text, number)| JsonLine {
                path: self.path,
                number,
                text,
            })
    }
}

/// A line that says in which version of its format it is written.
pub(super) trait Versioned {
    /// The version of the format that this runner reads.
    const FORMAT: u32;

    /// The version of the format that the line is written in.
    fn format(&self) -> u32;
}

/// One line of a file of the ledger.
pub(super) struct JsonLine<'f> {
    path: &'f Path,
    number: usize,
    text: &'f str,
}

impl JsonLine<'_> {
    /// Parses the line, or reports that the ledger is damaged there.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.text).map_err(|error| damaged(&self.place(), &error.to_string()))
    }

    /// Parses a line that has a format's version. One of a later format is refused, but it is not
    /// called damaged, though it may not parse.
    pub fn parse_versioned<T: DeserializeOwned + Versioned>(&self) -> Result<T> {
        /// What a line has in every format.
        #[derive(Deserialize)]
        #[serde(expecting = "struct Versioned")]
        struct AnyFormat {
            format: u32,
        }

        let parsed = self.parse::<T>();
        let format = match &parsed {
            Ok(line) => line.format(),
            Err(_) => self.parse::<AnyFormat>()?.format,
        };
        if format != T::FORMAT {
            let message = format!(
                "{} is in format {format}, and this runner reads format {}",
                self.place(),
                T::FORMAT
            );
            return Err(Error::caller(message, "install a newer runner"));
        }
        parsed
    }

    fn place(&self) -> String {
        format!("{}:{}", shown(self.path), self.number)
    }
}

fn damaged(place: &str, how: &str) -> Error {
    Error::caller(
        format!("the ledger is damaged at {place}: {how}"),
        "restore that file from git, or fix it; the runner has not changed it",
    )
}

/// The bytes of the file at `path`, or no bytes if there is no such file.
pub(super) fn read_or_empty(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        bytes => bytes.or_cannot_read(path),
    }
}

/// Adds `lines` to the file at `path` in one atomic step, and keeps the earlier lines byte for
/// byte. The caller holds the task's lock.
pub(super) fn append(path: &Path, lines: &[u8]) -> Result<()> {
    let mut bytes = read_or_empty(path)?;
    if !bytes.is_empty() && !bytes.ends_with(b"\n") {
        bytes.push(b'\n');
    }
    bytes.extend(lines);
    bytes.push(b'\n');
    folders::write_under_lock(path, &bytes)
}
