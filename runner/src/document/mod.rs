//! Files that people write, such as specs and course.toml, and errors that point into them.

mod paths;
mod spanned_error;
mod suggestions;
mod text;
mod toml_errors;

pub use paths::display_path;
pub use spanned_error::{Span, SpannedError};
pub use suggestions::{nearest, suggest};
pub use text::{Document, NEWEST_FORMAT};
