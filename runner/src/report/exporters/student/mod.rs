//! What one student has earned and why, as the site and their private feedback both show it.

mod attempts;
mod audience;
mod cases;
mod findings;
pub mod marks;
mod page;
mod task_section;

pub use audience::Audience;
pub use page::{STYLE, Student, render};
