//! The keys of `course.toml`. Every one is optional.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::people::{Namesakes, WrittenOverride};
use crate::card::Card;
use crate::outcome::HazardPolicy;
use crate::spec::{Flags, WrittenLimits};
use crate::timing::Rounds;

/// The name of the file that makes a folder a course.
pub const SETTINGS_FILE: &str = "course.toml";
/// The folder of the specs, unless `specs` names another.
pub const DEFAULT_SPECS: &str = "specs";
/// The folder of the instructor's implementations, unless `kernels` names another.
pub const DEFAULT_KERNELS: &str = "kernels";
/// The folder of the groups, unless `submissions` names another.
pub const DEFAULT_SUBMISSIONS: &str = "student-submissions";
/// The folder of the ledger and the tables, unless `results` names another.
pub const DEFAULT_RESULTS: &str = "results";

const DEFAULT_ROUNDS: usize = 3;
const DEFAULT_MAX_ROUNDS: usize = 11;

/// The contents of `course.toml`. Its paths are relative to the file's own folder.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The file's version, which `Document::parse` checks.
    #[serde(rename = "format")]
    _format: IgnoredAny,
    /// The course's name for people.
    pub title: Option<String>,
    /// The folder of the specs.
    pub specs: Option<Spanned<PathBuf>>,
    /// The folder of the instructor's implementations.
    pub kernels: Option<PathBuf>,
    /// The folder that holds a folder for each group.
    pub submissions: Option<PathBuf>,
    /// The folder of the ledger and the tables.
    pub results: Option<PathBuf>,
    /// The page whose results section `grade` keeps current.
    pub readme: Option<PathBuf>,
    /// How much the site and the tables in Markdown show.
    pub publish: Publish,
    /// The git branch on which work is handed in.
    pub branch: Option<String>,
    /// What the instructor says that a merge commit was, by the start of its hash.
    pub merges: IndexMap<Spanned<String>, StatedMerge>,
    /// When this class began, in a repository that has had others.
    pub begins: Option<Spanned<toml::Value>>,
    /// What the instructor says of specs that have been replaced.
    pub earlier_specs: EarlierSpecs,
    /// Which of the tasks count towards the totals.
    pub scored: Option<Scored>,
    /// The course's tasks in order, if they are not simply all that have a spec.
    pub tasks: Option<Vec<Spanned<String>>>,
    /// The course's groups, if they are not simply all folders among the submissions.
    pub groups: Option<Vec<Spanned<String>>>,
    /// Patterns for the names of folders that are neither groups nor students.
    pub ignore: Option<Vec<Spanned<String>>>,
    /// How many threads a submission is given.
    pub threads: Option<NonZeroUsize>,
    /// How many timed rounds every passing submission gets.
    pub rounds: Option<NonZeroUsize>,
    /// How many timed rounds a submission gets at most.
    pub max_rounds: Option<Spanned<NonZeroUsize>>,
    /// How times that are close become positions.
    pub ties: Ties,
    /// The compiler flags for every task.
    pub flags: Flags,
    /// How Python submissions are run.
    pub python: WrittenPython,
    /// The limits for tasks whose specs set none.
    pub limits: WrittenLimits,
    /// What submissions may use beyond the sandbox's defaults.
    pub sandbox: WrittenSandbox,
    /// Which attempt counts, and what it earns.
    pub scoring: WrittenScoring,
    /// Where the verdicts come from that the course records.
    pub device: GradingDevice,
    /// What a fault costs that a GPU may forgive.
    pub hazards: HazardPolicy,
    /// The GPU that the emulator poses as.
    pub emulator: Option<Spanned<Card>>,
    /// The logins whose pull requests may change anything.
    pub maintainers: Vec<String>,
    /// Patterns for the paths outside the students' folders that any pull request may change.
    pub open_paths: Vec<Spanned<String>>,
    /// What is known of students, by their names.
    pub roster: IndexMap<Spanned<String>, Namesakes>,
    /// Each task's deadline, by the task's name.
    pub deadlines: IndexMap<Spanned<String>, Spanned<toml::Value>>,
    /// The instructor's decisions on single students' tasks.
    pub overrides: Vec<WrittenOverride>,
    /// How grading is submitted to Slurm.
    pub slurm: WrittenSlurm,
    /// The server that `--remote` uses, as `ssh` names it.
    pub remote: Option<String>,
    /// What that server allows.
    pub server: WrittenServer,
}

impl Settings {
    /// How many timed rounds a submission gets, at least and at most.
    pub fn rounds(&self) -> Rounds {
        let least = self.rounds.map_or(DEFAULT_ROUNDS, NonZeroUsize::get);
        let most = match &self.max_rounds {
            Some(most) => most.get_ref().get(),
            // One round gives no sign of how far rounds differ, so it never calls for more.
            None if least == 1 => 1,
            None => DEFAULT_MAX_ROUNDS.max(least),
        };
        Rounds { least, most }
    }

    /// What `merges` says of the merge commit with this hash.
    pub fn stated_merge(&self, commit: &str) -> Option<StatedMerge> {
        value_for_hash(&self.merges, commit)
    }
}

/// What the instructor says that a merge commit was, where git cannot tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StatedMerge {
    /// The merge took work in.
    HandIn,
    /// The merge only joined two copies of the course's branch.
    Pull,
}

/// What the instructor says of specs that have been replaced, by the start of their hashes.
#[derive(Debug, Default, Deserialize)]
pub struct EarlierSpecs(pub IndexMap<Spanned<String>, Soundness>);

impl EarlierSpecs {
    /// What the instructor says of the spec with this hash.
    pub fn soundness(&self, spec_hash: &str) -> Option<Soundness> {
        value_for_hash(&self.0, spec_hash)
    }
}

/// Whether an earlier spec's passes hold, where their sources cannot be checked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Soundness {
    /// The spec's passes hold.
    Sound,
    /// The spec's passes earn nothing.
    Faulty,
}

/// Which of a course's tasks count towards the totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scored {
    /// Every task counts.
    All,
    /// Only the tasks that have a folder or a result count.
    Started,
}

/// How times that are close become positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ties {
    /// Every entry has a position of its own.
    #[default]
    Strict,
    /// A position is one plus the number of entries that are measurably faster.
    Shared,
}

/// How much of the results the class gets to see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Publish {
    /// Every result and every score
    #[default]
    Marks,
    /// Only the passes, with their times and places
    Leaderboards,
}

/// Which of a student's attempts at a task counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Counts {
    /// The last one that can earn anything.
    #[default]
    Latest,
    /// The one that earns the most.
    Best,
}

/// Where the verdicts on tasks for a GPU come from, in order to be recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GradingDevice {
    /// They come from a real GPU, and the emulator's are provisional.
    #[default]
    Gpu,
    /// They come from the emulator.
    Emulator,
}

/// The `[python]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Python")]
pub struct WrittenPython {
    /// A program on PATH, or a path from the course.
    pub interpreter: Option<PathBuf>,
    /// The packages that submissions are promised.
    pub packages: Option<Vec<String>>,
}

/// The `[sandbox]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Sandbox")]
pub struct WrittenSandbox {
    /// The paths that submissions may read.
    pub read: Vec<PathBuf>,
    /// The environment variables that are passed on to submissions.
    pub variables: Vec<String>,
}

/// The `[scoring]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Scoring")]
pub struct WrittenScoring {
    /// Which of a student's attempts counts.
    pub counts: Counts,
    /// The share that a late attempt earns, as a number or a formula.
    pub late: Option<Spanned<toml::Value>>,
    /// The points for Rank 1.
    pub rank_points: Option<u32>,
    /// The points for position 1.
    pub position_points: Option<u32>,
    /// The factor for each task's points, by the task's name.
    pub weights: IndexMap<Spanned<String>, Spanned<f64>>,
}

/// The `[slurm]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Slurm")]
pub struct WrittenSlurm {
    /// The options that each job is submitted with.
    pub options: Option<Vec<String>>,
}

/// The `[server]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Server")]
pub struct WrittenServer {
    /// The size of one upload.
    pub upload_kib: Option<NonZeroU32>,
    /// The size of one call's arrays, at sizes that a student chooses.
    pub case_mib: Option<NonZeroU32>,
    /// How long a job may run.
    pub seconds: Option<NonZeroU32>,
    /// How many jobs a student may have in any 24 hours.
    pub jobs_a_day: Option<NonZeroU32>,
    /// How many students' jobs run at once.
    pub jobs_at_once: Option<NonZeroUsize>,
    /// Whether each job is handed to Slurm.
    pub slurm: bool,
}

/// The value of the first key that `hash` starts with.
fn value_for_hash<T: Copy>(table: &IndexMap<Spanned<String>, T>, hash: &str) -> Option<T> {
    let (_, value) = table
        .iter()
        .find(|(start, _)| hash.starts_with(start.get_ref()))?;
    Some(*value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_rounds_follow_the_least_unless_they_are_set() {
        for (text, least, most) in [
            ("", 3, 11),
            ("rounds = 1", 1, 1),
            ("rounds = 20", 20, 20),
            ("rounds = 1\nmax_rounds = 5", 1, 5),
        ] {
            let rounds = toml::from_str::<Settings>(text).unwrap().rounds();
            assert_eq!([rounds.least, rounds.most], [least, most], "{text}");
        }
    }
}
