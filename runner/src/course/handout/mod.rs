//! `runner handout`: copies of a course for other places.
//!
//! `public` makes the copy that students may have, with `public_spec` for each spec, and
//! `destination` checks the folder that it goes to. `autograder` makes the private copy of one task
//! that Gradescope runs. Both are a `copy` with the `settings` that may leave the course.

mod autograder;
mod copy;
mod destination;
mod headers;
mod portability;
mod public;
mod public_spec;
mod settings;

pub use autograder::Autograder;
pub use copy::CourseCopy;
pub use public::{HandedOutTask, Handout};
