//! Reads a text file however an editor saved it, and parses it as TOML.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::paths::display_path;
use super::spanned_error::{Span, SpannedError};
use super::toml_errors;
use crate::error::{Blame, Error, FileSpan, Result, line_at};

/// The greatest value of the key `format` that this runner understands.
pub const NEWEST_FORMAT: u32 = 1;

const DEFAULT_LIMIT_MEBIBYTES: u64 = 1;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file, kept so that errors can quote it.
#[derive(Clone, Debug)]
pub struct Document {
    /// The file's name as messages show it.
    pub path: String,
    /// The text, with `\n` for every line ending and no byte order mark.
    pub text: String,
}

impl Document {
    /// A document with this text, which messages will call `path`.
    pub fn new(path: impl Into<String>, text: &str) -> Self {
        let text = text
            .trim_start_matches(BYTE_ORDER_MARK)
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        Self {
            path: path.into(),
            text,
        }
    }

    /// Reads a file of at most 1 MiB.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_within(path, DEFAULT_LIMIT_MEBIBYTES)
    }

    /// Reads a file of at most this many mebibytes.
    pub fn read_within(path: &Path, mebibytes: u64) -> Result<Self> {
        let limit = mebibytes << 20;
        let shown = display_path(path);

        let bytes = read_start(path, limit + 1).map_err(|error| {
            let message = format!("cannot read {shown}: {error}");
            Error::caller(message, "it must be a readable text file")
        })?;
        if bytes.len() as u64 > limit {
            let message = format!("{shown} is over the limit of {mebibytes} MiB");
            return Err(Error::caller(message, "shorten it"));
        }
        Self::decode(shown, &bytes)
    }

    /// Decodes the bytes of a file, which must be UTF-8, or UTF-16 with a byte order mark.
    pub fn decode(path: impl Into<String>, bytes: &[u8]) -> Result<Self> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let document = Self::new(path, &text);

        let sign_of_other_encoding = if is_malformed {
            char::REPLACEMENT_CHARACTER
        } else {
            // UTF-16 with no byte order mark can be valid UTF-8, with a NUL beside each letter.
            '\0'
        };
        let Some(start) = document.text.find(sign_of_other_encoding) else {
            return Ok(document);
        };
        let span = start..start + sign_of_other_encoding.len_utf8();
        let error = SpannedError::new(span, "this file is not saved as UTF-8")
            .help("choose the encoding UTF-8 in your editor, and save it again");
        Err(document.error(error))
    }

    /// Parses the text as TOML, unless its `format` is one that this runner does not know.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        // The format comes first: a newer file's keys would otherwise be reported as typos.
        self.check_format()?;
        self.deserialize()
    }

    /// Makes `error`, whose span lies in this document, an error that stops the command.
    pub fn error(&self, error: SpannedError) -> Error {
        let place = FileSpan {
            path: self.path.clone(),
            text: self.text.clone(),
            span: error.span,
        };
        Error {
            blame: Blame::Caller,
            message: error.message,
            help: error.help,
            place: Some(Box::new(place)),
            log: error.log,
        }
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line_of(&self, span: &Span) -> usize {
        line_at(&self.text, span.start)
    }

    /// A function from spans within `value` to spans in the document, where `value` is the TOML
    /// string that is written at `span`.
    ///
    /// Escapes shift the offsets, so in a string that has any, every span is the whole string's.
    pub fn locator(&self, value: &str, span: Span) -> impl Fn(Span) -> Span + use<> {
        let written = self.text.get(span.clone());
        let offset = written.and_then(|written| written.find(value));
        move |inner| match offset {
            Some(offset) => {
                let start = span.start + offset;
                start + inner.start..start + inner.end
            }
            None => span.clone(),
        }
    }

    fn check_format(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct FormatKey {
            format: Option<Spanned<u32>>,
        }

        let Some(format) = self.deserialize::<FormatKey>()?.format else {
            return Ok(());
        };
        let version = *format.get_ref();
        if (1..=NEWEST_FORMAT).contains(&version) {
            return Ok(());
        }
        let message = format!("this runner reads format {NEWEST_FORMAT}, not {version}");
        let error = SpannedError::new(format.span(), message).help("install a newer runner");
        Err(self.error(error))
    }

    fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(toml_errors::explain(&error, &self.text)))
    }
}

/// Reads at most `limit` bytes, so that a huge or endless file does no harm.
fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
