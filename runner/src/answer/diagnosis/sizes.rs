//! Whether a wrong output is the right answer for the same values, taken to have another shape.

use super::chance::Guess;
use super::evidence::{ENOUGH_TO_FIT, Evidence, has_cheap_reference};
use super::rearrange;

/// With more sizes than this, there are too many pairs to evaluate the reference for.
const MOST_SIZES: usize = 4;

/// How two of a case's sizes were mixed up.
#[derive(Clone, Debug, PartialEq)]
pub enum SizeMistake {
    /// Each size was used in place of the other.
    Swapped {
        /// The name of the smaller size.
        smaller: String,
        /// The name of the larger size.
        larger: String,
    },
    /// The smaller size was used for both, so only the start of the output was computed.
    SmallerForBoth {
        /// The name of the smaller size.
        smaller: String,
        /// The name of the larger size.
        larger: String,
    },
}

impl SizeMistake {
    /// Tries both mistakes with each pair of sizes that differ.
    pub(super) fn find(evidence: &Evidence) -> Option<Guess<Self>> {
        let sizes = &evidence.problem.case.sizes;
        if !evidence.can_repeat_reference() || sizes.len() > MOST_SIZES {
            return None;
        }
        for (smaller, &less) in sizes {
            for (larger, &more) in sizes {
                if less >= more {
                    continue;
                }
                if let Some(chance) = try_sizes(evidence, &[(smaller, more), (larger, less)]) {
                    let mistake = Self::Swapped {
                        smaller: smaller.clone(),
                        larger: larger.clone(),
                    };
                    return Some(Guess { mistake, chance });
                }
                if let Some(chance) = try_sizes(evidence, &[(larger, less)]) {
                    let mistake = Self::SmallerForBoth {
                        smaller: smaller.clone(),
                        larger: larger.clone(),
                    };
                    return Some(Guess { mistake, chance });
                }
            }
        }
        None
    }
}

/// If the wrong output starts with the answer for these sizes, the chance that it does so by luck.
fn try_sizes(evidence: &Evidence, changes: &[(&str, u64)]) -> Option<f64> {
    let problem = evidence.problem;
    let resized = problem.task.case_resized(problem.case, changes)?;
    if !has_cheap_reference(&resized) {
        return None;
    }

    let count = resized.outputs[evidence.output].array.count();
    let covered = evidence.is_wrong.get(..count)?;
    if covered.iter().filter(|&&is_wrong| is_wrong).count() < ENOUGH_TO_FIT {
        return None;
    }

    let mut inputs = Vec::new();
    for (input, given) in resized.inputs.iter().zip(problem.data.inputs()) {
        if input.array.count() > given.len() {
            return None;
        }
        inputs.push(given.prefix(input.array.count()).into());
    }
    rearrange::matches(evidence, &evidence.expected_for(&resized, &inputs)?)
}
