//! TOML files that people write, and their mistakes, shown at the line.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::error::{Blame, Error, Place, Result};

const NEWEST_FORMAT: u32 = 1;

pub type Span = Range<usize>;

// TRANSITIONAL: use SpannedError
pub type Mistake = SpannedError;

/// Something wrong at a place in a document.
#[derive(Clone, Debug)]
pub struct SpannedError {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl SpannedError {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            help: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn unknown<'a>(
        span: Span,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::new(span, format!("unknown {what} `{name}`")).help(suggest(name, known))
    }
}

/// The nearest of `known`, if it is near enough to be what was meant.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |other: &str| {
        let other = other.to_lowercase();
        let shortened = name.len().min(other.len()) >= 3
            && (other.starts_with(&name) || name.starts_with(&other));
        strsim::normalized_damerau_levenshtein(&name, &other).max(if shortened { 0.6 } else { 0.0 })
    };
    let scored = known
        .into_iter()
        .map(|other| (likeness(other), other))
        .filter(|(likeness, _)| *likeness >= 0.55);
    scored
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, other)| other)
}

/// Names the nearest of `known`, or lists them all.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "none is defined".into(),
        None => format!("choose from `{}`", known.join("`, `")),
    }
}

#[derive(Clone, Debug)]
pub struct Document {
    pub path: String,
    pub text: String,
}

impl Document {
    pub fn new(path: impl Into<String>, text: &str) -> Self {
        Self {
            path: path.into(),
            text: text
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n")
                .replace('\r', "\n"),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::read_within(path, 1)
    }

    pub fn read_within(path: &Path, mebibytes: u64) -> Result<Self> {
        let limit = mebibytes << 20;
        let shown = crate::machine::folders::shown(path);
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                Error::caller(
                    format!("cannot read {shown}: {error}"),
                    "it must be a readable text file",
                )
            })?;
        if bytes.len() as u64 > limit {
            return Err(Error::caller(
                format!("{shown} is over the limit of {mebibytes} MiB"),
                "shorten it",
            ));
        }
        Self::decode(shown, &bytes)
    }

    /// Takes UTF-8, or UTF-16 with a BOM.
    pub fn decode(path: impl Into<String>, bytes: &[u8]) -> Result<Self> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let document = Self::new(path, &text);
        // UTF-16 with no BOM can be valid UTF-8, with a NUL beside each letter.
        let undecoded = if is_malformed {
            char::REPLACEMENT_CHARACTER
        } else {
            '\0'
        };
        match document.text.find(undecoded) {
            None => Ok(document),
            Some(at) => {
                let mistake = SpannedError::new(
                    at..at + undecoded.len_utf8(),
                    "this file is not saved as UTF-8",
                );
                Err(document.error(
                    mistake.help("choose the encoding UTF-8 in your editor, and save it again"),
                ))
            }
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: Option<Spanned<u32>>,
        }
        // The version comes first: a newer file's keys would otherwise be reported as typos.
        let Versioned { format } =
            toml::from_str(&self.text).map_err(|error| self.explain(&error))?;
        if let Some(format) =
            format.filter(|format| !(1..=NEWEST_FORMAT).contains(format.get_ref()))
        {
            let message = format!(
                "this runner reads format {NEWEST_FORMAT}, not {}",
                format.get_ref()
            );
            return Err(self
                .error(SpannedError::new(format.span(), message).help("install a newer runner")));
        }
        toml::from_str(&self.text).map_err(|error| self.explain(&error))
    }

    pub fn error(&self, mistake: SpannedError) -> Error {
        let place = Place {
            path: self.path.clone(),
            text: self.text.clone(),
            span: mistake.span,
        };
        Error {
            blame: Blame::Caller,
            message: mistake.message,
            help: mistake.help,
            place: Some(Box::new(place)),
        }
    }

    /// Turns offsets in a string's value into offsets in the file. Escapes shift them, so a
    /// string that has any is marked whole.
    pub fn locator(&self, value: &str, span: Span) -> impl Fn(Span) -> Span + use<> {
        let start = self
            .text
            .get(span.clone())
            .and_then(|written| written.find(value))
            .map(|at| span.start + at);
        move |inner| start.map_or(span.clone(), |start| start + inner.start..start + inner.end)
    }

    /// A space from a web page looks like any other, but TOML takes it for the start of a key or a value.
    fn pasted_space(&self, span: &Span) -> Option<SpannedError> {
        let marked = self
            .text
            .get(span.start..)?
            .char_indices()
            .take_while(|(at, _)| *at <= span.len());
        let mut unquoted = marked.take_while(|(_, c)| !"\"'#\n".contains(*c));
        let (at, space) =
            unquoted.find(|(_, c)| (c.is_whitespace() && !c.is_ascii()) || *c == '\u{200b}')?;
        let message = format!(
            "this is a no-break or other special space, U+{:04X}",
            u32::from(space)
        );
        let start = span.start + at;
        Some(
            SpannedError::new(start..start + space.len_utf8(), message)
                .help("delete it, and type an ordinary space"),
        )
    }

    /// Serde lists the valid names in its message, and nowhere else.
    fn explain(&self, error: &toml::de::Error) -> Error {
        let (span, message) = (error.span().unwrap_or(0..0), error.message());
        if let Some(mistake) = self.pasted_space(&span) {
            return self.error(mistake);
        }
        let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
        self.error(match (message.split(" `").next(), quoted.as_slice()) {
            (Some("unknown field"), [name, known @ ..]) => {
                SpannedError::unknown(span, "key", name, known.iter().copied())
            }
            (Some("unknown variant"), [name, known @ ..]) => {
                SpannedError::unknown(span, "value", name, known.iter().copied())
            }
            (Some("missing field"), [name]) => {
                SpannedError::new(span, format!("the key `{name}` is missing"))
                    .help(format!("add `{name}` to this table"))
            }
            _ => SpannedError::new(span, message),
        })
    }
}
