//! Turns what Python's parser says of a source into a finding.

use serde::Deserialize;

use crate::build::diagnosis::{lookalikes, missing_entry};
use crate::build::sources::Sources;
use crate::document::nearest;
use crate::lines::Place;
use crate::outcome::Finding;
use crate::outcome::faults::build::{BuildFault, EntryMismatch, TextFlaw};

/// What `runner_survey.py` prints, having parsed a source without running it.
#[derive(Deserialize)]
pub enum SyntaxCheck {
    /// The source parses, and may define the entry point.
    Valid,
    /// The source does not parse.
    Invalid {
        /// Python's words.
        message: String,
        line: Option<u32>,
        /// The error as Python would print it.
        log: String,
    },
    /// The source defines these functions, and none of them is the entry point.
    Lacking(Vec<String>),
}

impl SyntaxCheck {
    /// What is wrong with `sources`, if the check found anything.
    pub fn into_finding(self, sources: &Sources) -> Option<Finding> {
        let mut finding = match self {
            Self::Valid => return None,
            Self::Invalid { message, line, log } => {
                let flaw = line.and_then(|line| refused_character(&message, line, sources));
                let mut finding = Finding::of(BuildFault::PythonSyntaxError { message, flaw });
                finding.line = line;
                finding.log(&log)
            }
            Self::Lacking(defined) => {
                let signature = &sources.entry.signature;
                let similar = nearest(&signature.function, defined.iter().map(String::as_str));
                let similar = similar.map(String::from);
                let mismatch = EntryMismatch::NoPythonFunction { defined, similar };
                Finding::of(missing_entry::fault(signature, mismatch))
            }
        };
        finding.file = Some(sources.name_on_disk.clone());
        Some(finding)
    }
}

/// Python names a character that it refuses only by its number, as in `U+00A0`.
fn refused_character(message: &str, line: u32, sources: &Sources) -> Option<TextFlaw> {
    if !message.contains("U+") {
        return None;
    }
    let file = sources.entry.file.clone();
    lookalikes::flaw_in(&sources.line(&Place { file, line })?)
}
