//! Decides whether an answer is close enough to the expected values, by all that its tolerance
//! asks.

use std::io;

use super::any_order::{WrongMembers, compare_members};
use super::compare::{Mismatches, compare};
use super::expected::Expected;
use super::norm::Norms;
use super::program_call::TELLING_POISON_BYTES;
use super::returned::ReturnedArray;
use crate::array::Array;

/// How an answer differs from the expected values, beyond its tolerance.
pub(super) enum Difference {
    /// More elements are outside their bounds than may be.
    Elements(Mismatches),
    /// The norm of the error is too large.
    Norm {
        /// The norm of the error, over that of the expected values.
        share: f64,
        /// The expected values, each with the limit that an even spread of the bound would give it.
        evenly: Box<Expected>,
        /// The elements that are over that limit.
        mismatches: Mismatches,
    },
    /// An answer in any order has the wrong rows.
    Members(WrongMembers),
}

/// Whether `answer`, which has as many elements as `expected`, passes.
pub(super) fn is_right(expected: &Expected, answer: &Array) -> bool {
    // An array of this process can always be read.
    matches!(find_difference(expected, answer, None), Ok(None))
}

/// How `answer`, which has as many elements as `expected`, differs from that. Only an answer in any
/// order is copied whole.
pub(super) fn find_difference(
    expected: &Expected,
    answer: &impl ReturnedArray,
    poison: Option<&[u8]>,
) -> io::Result<Option<Difference>> {
    let comparison = expected.comparison;
    if comparison.has_any_order {
        let answer = answer.copy(expected.array.element)?;
        return Ok(compare_members(expected, &answer).map(Difference::Members));
    }
    if !comparison.is_by_norm_alone
        && let Some(mismatches) = find_mismatches(expected, answer, poison)?
        && !are_allowed(&mismatches, expected)
    {
        return Ok(Some(Difference::Elements(mismatches)));
    }

    let Some(bound) = comparison.norm else {
        return Ok(None);
    };
    let norms = Norms::of(&expected.values, answer)?;
    if norms.is_within(bound) {
        return Ok(None);
    }
    // Were every element within this limit, the norm would be within its bound.
    let limit = bound * norms.expected / (expected.values.len() as f64).sqrt();
    let evenly = expected.with_limit(limit);
    let mismatches = find_mismatches(&evenly, answer, poison)?;
    Ok(mismatches.map(|mismatches| Difference::Norm {
        share: norms.error / norms.expected,
        evenly: Box::new(evenly),
        mismatches,
    }))
}

/// An element may miss its bounds, but it must have been written, and with a finite number.
fn are_allowed(mismatches: &Mismatches, expected: &Expected) -> bool {
    let is_poison_telling = expected.array.element.size() >= TELLING_POISON_BYTES;
    let has_unwritten = is_poison_telling && mismatches.poisoned.is_some();
    mismatches.count <= expected.comparison.mismatches
        && mismatches.not_finite == 0
        && !has_unwritten
}

fn find_mismatches(
    expected: &Expected,
    answer: &impl ReturnedArray,
    poison: Option<&[u8]>,
) -> io::Result<Option<Mismatches>> {
    let size = expected.array.element.size();
    let in_each_chunk =
        answer.scan(|offset, bytes| compare(expected, offset / size, bytes, poison))?;
    let in_wrong_chunks = in_each_chunk.into_iter().flatten();
    Ok(in_wrong_chunks.reduce(Mismatches::followed_by))
}
