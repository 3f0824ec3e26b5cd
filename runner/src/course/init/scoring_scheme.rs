//! The two ways in which `init` sets a course up to be scored, and how its files explain them.

use crate::spec::Task;

/// How a new course's tasks are scored.
// A doc comment on a variant would show in `--help`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ScoringScheme {
    // By the order of arrival, and the order of times.
    Race,
    // By the `points` of each spec.
    Points,
}

impl ScoringScheme {
    /// The scheme of a course with these `tasks`, which a further task should follow.
    pub fn of(tasks: &[Task]) -> Self {
        if tasks.iter().any(|task| task.rubric.gives_points()) {
            Self::Points
        } else {
            Self::Race
        }
    }

    /// The comment in `course.toml` that explains it to the instructor.
    pub(super) fn settings_comment(self) -> &'static str {
        match self {
            Self::Race => include_str!("../../../glue/scoring/race.toml.in"),
            Self::Points => include_str!("../../../glue/scoring/points.toml.in"),
        }
    }

    /// The paragraph in the course's README that explains it to students.
    pub(super) fn readme_paragraph(self) -> &'static str {
        match self {
            Self::Race => include_str!("../../../glue/scoring/race.md.in"),
            Self::Points => include_str!("../../../glue/scoring/points.md.in"),
        }
    }
}
