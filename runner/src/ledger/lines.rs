//! Reads a file of the ledger: a JSON document on each line. Nothing that is damaged is passed over.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};
use crate::machine::folders::shown;

pub struct File<'p> {
    path: &'p Path,
    text: String,
}

pub struct Line<'f> {
    path: &'f Path,
    number: usize,
    text: &'f str,
}

impl<'p> File<'p> {
    pub fn read(path: &'p Path) -> Result<Self> {
        let bytes = fs::read(path).or_cannot_read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        if text.trim().is_empty() {
            return Err(damaged(&shown(path), "the file is empty"));
        }
        Ok(Self { path, text })
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let numbered = self
            .text
            .lines()
            .zip(1..)
            .filter(|(text, _)| !text.trim().is_empty());
        numbered.map(|(text, number)| Line {
            path: self.path,
            number,
            text,
        })
    }
}

impl Line<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.text).map_err(|error| damaged(&self.place(), &error.to_string()))
    }

    /// A line of a later format is not damaged, though it may not parse.
    pub fn parse_versioned<T: DeserializeOwned>(
        &self,
        known: u32,
        format_of: fn(&T) -> u32,
    ) -> Result<T> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let parsed = self.parse();
        let format = match &parsed {
            Ok(line) => format_of(line),
            Err(_) => self.parse::<Versioned>()?.format,
        };
        if format != known {
            let message = format!(
                "{} is in format {format}, and this runner reads format {known}",
                self.place()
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
        "restore that file from git, or mend it; the runner has not changed it",
    )
}
