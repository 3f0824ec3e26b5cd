//! `runner init`: the files of a new course, or those that an existing repository lacks.

mod existing_work;
mod initialize;
mod install_source;
mod new_course;
mod options;
mod plan;
mod points;
mod scoring_scheme;
mod specs;
mod workflows;

pub use initialize::{Initialized, initialize};
pub use install_source::install_source;
pub use new_course::{README, readme_text};
pub use options::InitOptions;
pub use scoring_scheme::ScoringScheme;
