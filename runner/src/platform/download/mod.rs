//! Recognises a platform's download, and says whose each of its entries is, and when it came.
//!
//! A student chooses the end of each path, and the platform its start. So every reader here goes by
//! the first part of a path that has the platform's form.

mod canvas;
mod contents;
mod gradescope;
mod moodle;
mod reader;

pub use contents::{Contents, Submission};
pub use reader::Download;
