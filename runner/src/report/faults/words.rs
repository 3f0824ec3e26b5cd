//! The sentences of one finding.

use crate::outcome::Finding;

/// The function that gives any finding its words, for a fault that quotes another finding.
pub type Describe = fn(&Finding) -> Words;

/// What a finding says to its reader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words {
    /// What is wrong, in one line.
    pub message: String,
    /// The evidence, a line each.
    pub notes: Vec<String>,
    /// The rows of a picture of where a matrix is wrong.
    pub map: Vec<String>,
    /// What to do next.
    pub help: Option<String>,
}

impl Words {
    /// A message with no notes and no help.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// The same words with one more note.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// The same words with this help, in place of any other.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}
