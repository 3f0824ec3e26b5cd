//! Picks out the compiler's warnings that could explain a wrong answer.

use serde::{Deserialize, Serialize};

use super::log;
use crate::build::sources::Sources;

/// The most warnings that are kept of one build.
const MAX_WARNINGS: usize = 3;

/// What g++ and nvcc say of a value that was never set, or never returned.
const UNINITIALISED_PHRASES: [&str; 5] = [
    "used uninitialized",
    "before its value is set",
    "no return statement",
    "reaches end of non-void",
    "missing return",
];

/// What g++ and nvcc say of something that is never read.
const UNUSED_PHRASES: [&str; 4] = [
    "unused variable",
    "set but not used",
    "set but never used",
    "declared but never referenced",
];

/// A warning of the compiler's that could explain a wrong answer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct CompilerWarning {
    /// What the compiler warns of.
    pub kind: WarningKind,
    /// The compiler's words.
    pub message: String,
    /// The submission's file that the warning is about.
    pub file: String,
    /// The line in that file.
    pub line: u32,
}

/// What a [`CompilerWarning`] warns of, with the likelier cause of a wrong answer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum WarningKind {
    /// A variable is read before it is set, or a function ends without returning its value.
    Uninitialised,
    /// A variable is never read, so a step may be missing.
    Unused,
}

/// The few warnings in the `log` of a build of `sources` that are likeliest to matter.
pub fn find(log: &str, sources: &Sources) -> Vec<CompilerWarning> {
    let lines: Vec<_> = log.lines().collect();
    let mut warnings: Vec<_> = (0..lines.len())
        .filter_map(|index| warning_at(&lines, index, sources))
        .collect();
    warnings.sort_by_key(|warning| warning.kind);
    warnings.dedup_by(|one, other| one.message == other.message && one.line == other.line);
    warnings.truncate(MAX_WARNINGS);
    warnings
}

fn warning_at(lines: &[&str], index: usize, sources: &Sources) -> Option<CompilerWarning> {
    // nvcc puts a number between the two, as in `warning #549-D: message`.
    let (_, after_mark) = lines[index].split_once(": warning")?;
    let (_, message) = after_mark.split_once(": ")?;

    let kind = kind_of(message)?;
    let place = match kind {
        // Such a value may be first read in a library's function, to which the source passed it.
        WarningKind::Uninitialised => log::last_own_place(&lines[..=index], sources)?,
        WarningKind::Unused => log::last_own_place(&lines[index..=index], sources)?,
    };

    let without_option = message.split(" [-W").next()?;
    Some(CompilerWarning {
        kind,
        message: without_option.into(),
        file: place.file,
        line: place.line,
    })
}

fn kind_of(message: &str) -> Option<WarningKind> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    // A name that starts with two underscores is a library's own.
    if says(&UNINITIALISED_PHRASES) && !message.starts_with("'__") {
        return Some(WarningKind::Uninitialised);
    }
    if says(&UNUSED_PHRASES) && message.contains("variable") {
        return Some(WarningKind::Unused);
    }
    None
}
