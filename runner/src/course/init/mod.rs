//! `runner init`: the files of a new course, or those that an existing repository lacks.

mod existing_work;
mod initialize;
mod install_source;
mod new_course;
mod plan;
mod specs;

pub use initialize::{Initialized, initialize};
pub use install_source::install_source;
pub use new_course::README;
