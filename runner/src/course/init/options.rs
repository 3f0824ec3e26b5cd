//! What the user asks of `init`.

use super::install_source::InstallSource;
use super::scoring_scheme::ScoringScheme;

/// The choices of `runner init`.
pub struct InitOptions<'a> {
    /// Where the workflows and the students get the runner, if that is known.
    pub install_source: Option<&'a InstallSource>,
    /// The names of the built-in tasks whose specs are to be added.
    pub tasks: &'a [String],
    /// How the added specs are scored, if not as the course's others are.
    pub scoring: Option<ScoringScheme>,
    /// Whether the course has no GPU.
    pub is_emulated: bool,
}

impl InitOptions<'_> {
    /// What pip is asked for, to install the runner. There is nothing if the source is unknown.
    pub(super) fn requirements(&self) -> Vec<String> {
        match self.install_source {
            Some(source) => source.requirements(),
            None => Vec::new(),
        }
    }
}
