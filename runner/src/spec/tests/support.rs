//! The specs that the tests start from.

use std::fs;
use std::path::Path;

use crate::document::Document;
use crate::error::Result;
use crate::spec::{SpecFolder, Task};

pub const ARRAY_SUM: &str = include_str!("../../../tests/fixtures/array_sum.toml");
pub const CS149: &str = include_str!("../../../tests/fixtures/rubrics/cs149.toml");
pub const SCALE: &str = include_str!("../../../tests/fixtures/scale.toml");
pub const SOFTMAX: &str = include_str!("../../../tests/fixtures/softmax.toml");
pub const SPLIT: &str = include_str!("../../../tests/fixtures/split.toml");
pub const GRID_STRIDE: &str = include_str!("../../../../specs/grid_stride.toml");
pub const TUPLE_SCAN: &str = include_str!("../../../../specs/tuple_scan.toml");

pub fn load(text: &str) -> Result<Task> {
    Task::load("task", Document::new("task.toml", text))
}

/// `spec` with `new` in place of every `old`, of which there must be one.
#[track_caller]
pub fn edited(spec: &str, old: &str, new: &str) -> String {
    assert!(spec.contains(old), "{old}");
    spec.replace(old, new)
}

/// The task of each file in `specs/`, in the order of their names.
pub fn built_in_tasks() -> Vec<Task> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("specs");
    let mut tasks = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            continue;
        }
        let name = path.file_stem().unwrap().to_str().unwrap();
        tasks.push(
            Task::load_in(
                name,
                &Document::read(&path).unwrap(),
                &SpecFolder::on_disk(path.parent().unwrap()),
            )
            .unwrap(),
        );
    }
    tasks.sort_by(|a, b| a.name.cmp(&b.name));
    tasks
}
