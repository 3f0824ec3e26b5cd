//! `course.toml` as it is written, and the checks that need nothing else.
//!
//! Errors quote the names of serde's types, as in "expected struct Python". Where a type's name
//! differs from the one that users see, `expecting` gives theirs.

mod checks;
mod keys;
mod people;

pub use checks::{parse_patterns, parse_timestamp};
pub use keys::{
    Counts, DEFAULT_KERNELS, DEFAULT_RESULTS, DEFAULT_SPECS, DEFAULT_SUBMISSIONS, EarlierSpecs,
    GradingDevice, Publish, SETTINGS_FILE, Scored, Settings, Soundness, StatedMerge, Ties,
    WrittenSandbox,
};
pub use people::{Namesakes, PlatformId, RosterMember, WrittenOverride};
