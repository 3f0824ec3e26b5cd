//! An error at a place in a document.

use std::ops::Range;

use super::suggestions::suggest;

/// A range of bytes in a document's text.
pub type Span = Range<usize>;

/// Something wrong at a place in a document. It does not know which document:
/// [`Document::error`](super::Document::error) adds that.
#[derive(Clone, Debug)]
pub struct SpannedError {
    pub span: Span,
    pub message: String,
    /// What the document's author can do about it.
    pub help: Option<String>,
    /// What a compiler or a program printed about the file that the document names there.
    pub log: Option<String>,
}

impl SpannedError {
    /// An error at `span`, with no help yet.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            help: None,
            log: None,
        }
    }

    /// The same error with this help, which replaces any that it had.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// The same error with what a compiler or a program printed, unless that is blank.
    pub fn log(mut self, log: &str) -> Self {
        let log = log.trim_end();
        if !log.is_empty() {
            self.log = Some(log.into());
        }
        self
    }

    /// The error "unknown `what` `name`", whose help offers the nearest of the `known` names.
    pub fn unknown<'a>(
        span: Span,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::new(span, format!("unknown {what} `{name}`")).help(suggest(name, known))
    }
}
