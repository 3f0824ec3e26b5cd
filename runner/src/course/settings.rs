//! `course.toml`. Every key is optional.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::hand_ins::Merge;
use super::roster::{Namesakes, WrittenOverride};
use crate::card::Card;
use crate::spec::{Language, WrittenLimits};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Checked by `Document::parse`.
    #[serde(rename = "format")]
    _format: IgnoredAny,
    pub title: Option<String>,
    pub specs: Option<Spanned<PathBuf>>,
    pub kernels: Option<PathBuf>,
    pub submissions: Option<PathBuf>,
    pub results: Option<PathBuf>,
    pub readme: Option<PathBuf>,
    /// Where work is handed in.
    pub branch: Option<String>,
    /// What a merge was, by the start of its hash.
    pub merges: IndexMap<Spanned<String>, Merge>,
    pub begins: Option<Spanned<toml::Value>>,
    pub earlier_specs: EarlierSpecs,
    pub scored: Option<Scored>,
    pub tasks: Option<Vec<Spanned<String>>>,
    pub groups: Option<Vec<Spanned<String>>>,
    pub ignore: Option<Vec<Spanned<String>>>,
    pub threads: Option<NonZeroUsize>,
    pub rounds: Option<NonZeroUsize>,
    pub max_rounds: Option<Spanned<NonZeroUsize>>,
    pub ties: Ties,
    pub flags: Flags,
    pub python: Python,
    pub limits: WrittenLimits,
    pub sandbox: Sandbox,
    pub scoring: Scoring,
    pub emulator: Option<Spanned<Card>>,
    pub maintainers: Vec<String>,
    pub open_paths: Vec<Spanned<String>>,
    pub roster: IndexMap<Spanned<String>, Namesakes>,
    pub deadlines: IndexMap<Spanned<String>, Spanned<toml::Value>>,
    pub overrides: Vec<WrittenOverride>,
    pub slurm: Slurm,
}

/// What the instructor says of specs that have been replaced, by the start of their hashes.
#[derive(Debug, Default, Deserialize)]
pub struct EarlierSpecs(pub IndexMap<Spanned<String>, Soundness>);

/// Whether a spec's passes hold, where their sources cannot be checked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Soundness {
    Sound,
    Faulty,
}

impl EarlierSpecs {
    pub fn soundness(&self, spec_hash: &str) -> Option<Soundness> {
        self.0
            .iter()
            .find(|(start, _)| spec_hash.starts_with(start.get_ref()))
            .map(|(_, soundness)| *soundness)
    }
}

/// Which of the tasks count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scored {
    All,
    Started,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Slurm {
    pub options: Option<Vec<String>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    cpp: Vec<String>,
    cuda: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Python {
    pub interpreter: Option<PathBuf>,
    pub packages: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub read: Vec<PathBuf>,
    pub variables: Vec<String>,
}

impl Flags {
    pub fn of(&self, language: Language) -> &[String] {
        match language {
            Language::Cpp => &self.cpp,
            Language::Cuda => &self.cuda,
            Language::Python => &[],
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scoring {
    pub rank_points: Option<u32>,
    pub position_points: Option<u32>,
    pub weights: IndexMap<Spanned<String>, Spanned<f64>>,
}

/// How times that are close become positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ties {
    /// Each has a position of its own.
    #[default]
    Strict,
    /// A position is one plus the number of entries that are measurably faster.
    Shared,
}
