//! The worked example of `runner show`.

use super::context::Context;
use crate::answer::{MOST_SHOWN_ELEMENTS, SmallCase};
use crate::error::{Error, Result};
use crate::judge::TestDataCache;
use crate::spec::Task;

/// What every size is in turn, where a spec states no example. Tasks often promise powers of two.
const DEFAULT_SIZES: [u64; 2] = [4, 2];

/// A small case of `task` with the reference's answer, unless it has none. Only an example that the
/// spec states can fail, since the task need not allow any other.
pub fn example(context: &Context, task: &Task) -> Result<Option<SmallCase>> {
    match task.example.as_deref() {
        Some("") => return Ok(None),
        Some(sizes) => return example_at(context, task, sizes).map(Some),
        None => {}
    }
    for size in DEFAULT_SIZES {
        let sizes = task.bench.sizes.keys().map(|name| format!("{name}={size}"));
        let sizes = Vec::from_iter(sizes).join(" ");
        match example_at(context, task, &sizes) {
            Ok(example) => return Ok(Some(example)),
            Err(error) => tracing::debug!("`{}` has no example at {sizes}: {error}", task.name),
        }
    }
    Ok(None)
}

fn example_at(context: &Context, task: &Task, sizes: &str) -> Result<SmallCase> {
    let case = task.case_at(sizes)?;
    if !SmallCase::fits(&case) {
        return Err(Error::caller(
            format!("an array has over {MOST_SHOWN_ELEMENTS} elements at `{sizes}`"),
            "give `example` smaller sizes, or make it empty for no example",
        ));
    }
    let cache = TestDataCache::default();
    context.test_data(task, &cache).worked_example(case)
}
