//! What `init` has decided to write.

use std::path::PathBuf;

use crate::build::TextFile;
use crate::spec::StaffFile;

/// The files that a course should have, before any is written.
#[derive(Default)]
pub struct InitPlan {
    /// The files, in the order in which they are written.
    pub files: Vec<TextFile>,
    /// The folder of the specs, if any are added.
    pub specs: PathBuf,
    /// The programs and the data that the added specs name.
    pub staff_files: Vec<StaffFile>,
    /// Whether the README has results tables.
    pub has_tables: bool,
    /// Whether the course has no GPU.
    pub is_emulated: bool,
    /// Sentences on what the instructor should look at.
    pub warnings: Vec<String>,
}
