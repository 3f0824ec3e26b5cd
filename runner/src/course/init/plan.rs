//! What `init` has decided to write.

use crate::build::TextFile;

/// The files that a course should have, before any is written.
#[derive(Default)]
pub struct InitPlan {
    /// The files, in the order in which they are written.
    pub files: Vec<TextFile>,
    /// Whether the README has results tables.
    pub has_tables: bool,
    /// Sentences on what the instructor should look at.
    pub warnings: Vec<String>,
}
