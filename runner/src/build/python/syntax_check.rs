//! Turns what Python's parser says of a source into a finding.

use std::path::Path;

use serde::Deserialize;

use crate::build::diagnosis::lookalikes;
use crate::build::sources::Sources;
use crate::document::nearest;
use crate::error::Result;
use crate::lines::Place;
use crate::outcome::Finding;
use crate::outcome::faults::build::{BuildFault, EntryMismatch, MissingEntry, TextFlaw};

/// What `runner_survey.py` prints, having parsed a source without running it.
#[derive(Deserialize)]
pub enum SyntaxCheck {
    /// The source parses, and may define the entry point.
    Valid,
    /// The source, or a file of the staff's, does not parse.
    Invalid {
        file: String,
        /// Python's words.
        message: String,
        line: Option<u32>,
        /// The error as Python would print it.
        log: String,
    },
    /// The adapter lacks the entry point, or gives it other parameters.
    AdapterLacksFunction,
    /// The source has `defined` other names than the one that the runner or the adapter needs.
    Lacking {
        name: String,
        /// How the adapter calls it, if it does.
        call: Option<String>,
        defined: Vec<String>,
    },
    /// The source has `found`, which does not take the arguments of the adapter's `call`.
    OtherParameters {
        name: String,
        call: String,
        found: String,
    },
}

impl SyntaxCheck {
    /// What is wrong with `sources`, if the check found anything. It is an error if the staff's
    /// code is at fault.
    pub fn into_finding(self, sources: &Sources) -> Result<Option<Finding>> {
        let entry = sources.entry;
        let missing = |function, declaration, mismatch| {
            Finding::of(BuildFault::MissingEntry(MissingEntry {
                function,
                declaration,
                mismatch,
            }))
        };
        let mut finding = match self {
            Self::Valid => return Ok(None),
            Self::Invalid {
                file,
                message,
                line,
                log,
            } => {
                if let Some(file) = entry.files.replacement_for(Path::new(&file)) {
                    let error =
                        file.error(format!("`{}` is not valid Python: {message}", file.path));
                    return Err(entry.files.fault(error.help("fix it").log(&log)));
                }
                let flaw = line.and_then(|line| refused_character(&message, line, sources));
                let mut finding = Finding::of(BuildFault::PythonSyntaxError { message, flaw });
                finding.line = line;
                finding.log(&log)
            }
            Self::AdapterLacksFunction => {
                let Some(adapter) = &entry.files.adapter else {
                    return Ok(None);
                };
                let error =
                    adapter.error(format!("`{}` does not define the signature", adapter.path));
                let help = format!("write `{}` there", entry.signature.declaration);
                return Err(entry.files.fault(error.help(help)));
            }
            Self::Lacking {
                name,
                call,
                defined,
            } => {
                let similar = nearest(&name, defined.iter().map(String::as_str)).map(String::from);
                let declaration = if entry.files.adapter.is_some() {
                    call.unwrap_or_else(|| name.clone())
                } else {
                    entry.signature.declaration.clone()
                };
                missing(
                    name,
                    declaration,
                    EntryMismatch::NoPythonFunction { defined, similar },
                )
            }
            Self::OtherParameters { name, call, found } => {
                missing(name, call, EntryMismatch::OtherParameters { found })
            }
        };
        finding.file = Some(sources.name_on_disk.clone());
        Ok(Some(finding))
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
