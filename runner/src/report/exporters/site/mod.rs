//! The results as a web site of plain files, which needs no server and no network.

mod chart;
mod files;
mod listing;
mod overview_page;
mod paths;
mod task_page;

pub use files::render;
pub use paths::{INDEX, TASKS_FOLDER};
