//! `runner init`: the files of a new course, or those that an existing repository lacks.

mod existing_work;
mod initialize;
mod install_source;
mod new_course;
mod options;
mod own_source;
mod plan;
mod points;
mod scoring_scheme;
mod specs;
mod workflows;

pub use initialize::{Initialized, initialize};
pub use install_source::{InstallSource, WHEEL_FOLDER};
pub use new_course::{README, readme_text};
pub use options::InitOptions;
pub use own_source::own_source;
pub use scoring_scheme::ScoringScheme;
pub use workflows::first_requirement;
