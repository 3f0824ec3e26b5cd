//! From a TOML file to a validated `Task`.

mod cases;
mod entries;
mod raw;
mod signature;
#[cfg(test)]
mod tests;

use std::path::{Component, Path};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::Spanned;

pub use cases::{BENCHMARK, Case, CaseInput, CaseOutput, Role, Values};
pub use entries::{Argument, Entry, Form, Language};
pub use signature::Signature;

use crate::document::{Document, Mistake};
use crate::error::Result;

/// Keys that only people read. Editing them regrades nobody.
const PROSE_KEYS: [&str; 4] = ["title", "statement", "hints", "folder"];

#[derive(Debug)]
pub struct Task {
    pub name: String,
    pub title: String,
    pub folder: String,
    pub statement: String,
    pub hints: Vec<String>,
    pub entries: Vec<Entry>,
    pub formula: String,
    pub tolerance: Tolerance,
    pub cases: Vec<Case>,
    pub bench: Case,
    /// The course's limit applies where the spec has none.
    pub call_limit: Option<Duration>,
    pub rules: Rules,
    /// Changes when a verdict or a time could.
    pub hash: blake3::Hash,
    pub document: Document,
}

/// As the spec wrote it.
#[derive(Debug, Serialize)]
pub struct Tolerance {
    pub absolute: Option<String>,
    pub relative: Option<String>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub require: Vec<Rule>,
    pub forbid: Vec<Rule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    KernelLaunch,
    SharedMemory,
    Openmp,
    Cublas,
    Cufft,
    Curand,
    Cusolver,
    Cusparse,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    seconds: Option<Spanned<f64>>,
}

impl Limits {
    pub fn call_limit(&self) -> Result<Option<Duration>, Mistake> {
        let checked = |seconds: &Spanned<f64>| match *seconds.get_ref() {
            value @ 0.001..=86_400.0 => Ok(Duration::from_secs_f64(value)),
            _ => Err(Mistake::new(seconds.span(), "a time limit is from 0.001 to 86400 seconds")),
        };
        self.seconds.as_ref().map(checked).transpose()
    }
}

impl Task {
    pub fn load(name: &str, document: Document) -> Result<Self> {
        let spec: raw::Spec = document.parse()?;
        let mut judged: toml::Table = document.parse()?;
        judged.retain(|key, _| !PROSE_KEYS.contains(&key));
        Self::validate(name, spec, blake3::hash(judged.to_string().as_bytes()), &document)
            .map_err(|mistake| document.error(mistake))
    }

    fn validate(name: &str, spec: raw::Spec, hash: blake3::Hash, document: &Document) -> Result<Self, Mistake> {
        let entries = entries::validate(&spec, document)?;
        let (cases, bench) = cases::validate(&spec, &entries, document)?;
        let rules = match spec.rules {
            Some(rules) if rules.get_ref().require.iter().any(|rule| rules.get_ref().forbid.contains(rule)) => {
                return Err(Mistake::new(rules.span(), "a rule is both required and forbidden"));
            }
            rules => rules.map(Spanned::into_inner).unwrap_or_default(),
        };
        let written = |bound: Option<Spanned<raw::Quantity>>| bound.map(|bound| bound.get_ref().to_string());
        Ok(Self {
            name: name.into(),
            title: spec.title,
            folder: spec.folder.as_ref().map_or(Ok(name), plain_name)?.into(),
            statement: spec.statement.trim().into(),
            hints: spec.hints,
            entries,
            formula: spec.reference.formula.get_ref().trim().into(),
            tolerance: Tolerance {
                absolute: written(spec.tolerance.absolute),
                relative: written(spec.tolerance.relative),
            },
            cases,
            bench,
            call_limit: spec.limits.call_limit()?,
            rules,
            hash,
            document: document.clone(),
        })
    }

    pub fn all_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().chain([&self.bench])
    }

    pub fn needs_gpu(&self) -> bool {
        self.entries.iter().any(|entry| entry.language.needs_gpu())
    }
}

/// Whether `name` can be one visible file or folder, and no more of a path than that.
pub fn is_plain_name(name: &str) -> bool {
    matches!(Path::new(name).components().next(), Some(Component::Normal(first)) if first == name)
        && !name.starts_with(['.', '-'])
        && !name.contains(char::is_control)
}

pub fn plain_name(name: &Spanned<String>) -> Result<&str, Mistake> {
    if is_plain_name(name.get_ref()) {
        return Ok(name.get_ref());
    }
    Err(Mistake::new(name.span(), "expected a plain name").help("it holds no `/`, and starts with neither `.` nor `-`"))
}
