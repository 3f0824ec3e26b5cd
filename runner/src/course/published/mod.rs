//! Reads the results that a course has published as Markdown tables, for `runner import`.
//!
//! Published Ranks may exist nowhere else, so nothing is guessed or skipped: whatever looks like a
//! result and cannot be read is an error at its line.

mod columns;
mod html;
pub mod markdown;
mod parse;
mod results;
mod rows;
mod sections;
mod strays;

pub use columns::table_in;
pub use results::{LATE, Published, PublishedBoard, PublishedRow, PublishedTotal};
pub use sections::result_titles;
