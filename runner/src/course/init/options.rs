//! What the user asks of `init`.

use super::scoring_scheme::ScoringScheme;

/// The choices of `runner init`.
pub struct InitOptions<'a> {
    /// What the workflows pass to `cargo install`.
    pub install_source: &'a str,
    /// The names of the built-in tasks whose specs are to be added.
    pub tasks: &'a [String],
    /// How the added specs are scored, if not as the course's others are.
    pub scoring: Option<ScoringScheme>,
    /// Whether the course has no GPU.
    pub is_emulated: bool,
}
