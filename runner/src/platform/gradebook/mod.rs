//! Fills the marks into a gradebook that a platform has exported, and changes no other cell.
//!
//! `columns` finds each task's column, `numbers` reads and writes marks in the file's own style,
//! and `fill` decides for each student what is written, and says what is not.

mod columns;
mod fill;
mod numbers;

pub use columns::ColumnChoice;
pub use fill::{FilledGradebook, GradebookRequest, fill};
