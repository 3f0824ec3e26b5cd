//! The four sorts: `sort`, `topk`, `argsort` and `argtopk`.

use std::ops::Range;

use rayon::prelude::*;

use crate::array::{ElementType, lane_integer};

/// A row is searched, and not sorted, for ranks that lie within this fraction of it from one end.
const SEARCHED_FRACTION: usize = 16;
/// One thread searches at least this many values at a time.
const MIN_VALUES_PER_SEARCH: usize = 1 << 18;

/// A sort of one row.
#[derive(Clone, Copy, Debug)]
pub struct SortOp {
    pub direction: SortDirection,
    pub output: SortOutput,
}

#[derive(Clone, Copy, Debug)]
pub enum SortDirection {
    Ascending,
    Descending,
}

/// What a sort gives for each rank.
#[derive(Clone, Copy, Debug)]
pub enum SortOutput {
    Values,
    /// The position that the value had in its row. Equal values keep their order.
    Positions,
}

/// How the ranks that a formula asks for are found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SortMethod {
    /// One pass keeps this many of the first ranks.
    First(usize),
    /// One pass keeps this many of the last ranks.
    Last(usize),
    /// The whole row is rearranged so that these ranks are right.
    Rearrange(Range<usize>),
}

impl SortMethod {
    /// The quickest way to these `ranks` of a row of this length.
    pub fn choose(ranks: Range<usize>, row_len: usize) -> Self {
        let few = 1..=row_len / SEARCHED_FRACTION;
        if few.contains(&ranks.end) {
            Self::First(ranks.end)
        } else if few.contains(&(row_len - ranks.start)) {
            Self::Last(row_len - ranks.start)
        } else {
            Self::Rearrange(ranks)
        }
    }

    /// The ranks that the result has room for.
    pub fn stored_ranks(&self, row_len: usize) -> Range<usize> {
        match *self {
            Self::First(count) => 0..count,
            Self::Last(count) => row_len - count..row_len,
            Self::Rearrange(_) => 0..row_len,
        }
    }
}

impl SortOp {
    /// Sorts `row` into `result`, which has the method's [`SortMethod::stored_ranks`]. The row's
    /// lanes are of the 64-bit type `element`, and none is NaN.
    pub fn apply(self, method: &SortMethod, element: ElementType, row: &[f64], result: &mut [f64]) {
        let key = |lane| match self.direction {
            SortDirection::Ascending => ascending_key(element, lane),
            SortDirection::Descending => !ascending_key(element, lane),
        };
        let output_at = |position: usize| match self.output {
            SortOutput::Values => row[position],
            SortOutput::Positions => position as f64,
        };

        match method {
            SortMethod::First(count) => {
                let first = least_entries(row.len(), *count, |at| (key(row[at]), at));
                for (lane, (_, position)) in result.iter_mut().zip(first) {
                    *lane = output_at(position);
                }
            }
            // Flipping all bits reverses the order of the keys, and of the positions.
            SortMethod::Last(count) => {
                let last = least_entries(row.len(), *count, |at| (!key(row[at]), !at));
                for (lane, (_, flipped)) in result.iter_mut().rev().zip(last) {
                    *lane = output_at(!flipped);
                }
            }
            SortMethod::Rearrange(ranks) => {
                for (position, lane) in result.iter_mut().enumerate() {
                    *lane = output_at(position);
                }
                match self.output {
                    SortOutput::Values => sort_ranks(result, ranks, |&lane| key(lane)),
                    SortOutput::Positions => {
                        sort_ranks(result, ranks, |&at| (key(row[at as usize]), at as usize));
                    }
                }
            }
        }
    }
}

/// Puts in `lanes[ranks]` what a sort of all of `lanes` would put there.
fn sort_ranks<K: Ord>(mut lanes: &mut [f64], ranks: &Range<usize>, key: impl Fn(&f64) -> K + Sync) {
    if ranks.end < lanes.len() {
        (lanes, _, _) = lanes.select_nth_unstable_by_key(ranks.end, &key);
    }
    if ranks.start > 0 {
        (_, _, lanes) = lanes.select_nth_unstable_by_key(ranks.start - 1, &key);
    }
    lanes.par_sort_unstable_by_key(&key);
}

/// A value's key, and then its position, which breaks ties.
type Entry = (i64, usize);

/// The `count` least of the entries at the positions `0..len`, in order. `count` is not 0.
fn least_entries(len: usize, count: usize, entry_at: impl Fn(usize) -> Entry + Sync) -> Vec<Entry> {
    let piece_len = MIN_VALUES_PER_SEARCH.max(count * SEARCHED_FRACTION);
    let search = |start: usize| {
        let positions = start..len.min(start + piece_len);
        search_for_least(positions.map(&entry_at), count)
    };
    let mut least = if len <= piece_len {
        search(0)
    } else {
        let starts = (0..len).into_par_iter().step_by(piece_len);
        starts.flat_map_iter(search).collect()
    };
    keep_least(&mut least, count);
    least.par_sort_unstable();
    least
}

/// The `count` least of `entries`, in no order. Most entries cost only one comparison.
fn search_for_least(entries: impl Iterator<Item = Entry>, count: usize) -> Vec<Entry> {
    let room = 2 * count;
    let mut candidates = Vec::with_capacity(room);
    let mut limit = (i64::MAX, usize::MAX);
    for entry in entries {
        if entry > limit {
            continue;
        }
        candidates.push(entry);
        if candidates.len() == room {
            keep_least(&mut candidates, count);
            limit = candidates[count - 1];
        }
    }
    keep_least(&mut candidates, count);
    candidates
}

/// If there are more than `count` entries, keeps the least, with the greatest of those last.
fn keep_least(entries: &mut Vec<Entry>, count: usize) {
    if entries.len() > count {
        entries.select_nth_unstable(count - 1);
        entries.truncate(count);
    }
}

/// Maps lanes of type `element` to integers in the same order.
#[inline(always)]
fn ascending_key(element: ElementType, lane: f64) -> i64 {
    match element {
        ElementType::I64 => lane_integer(lane),
        ElementType::U64 => lane_integer(lane) ^ i64::MIN,
        _ => {
            // Adding 0 turns -0 into 0, so that the two tie.
            let bits = lane_integer(lane + 0.0);
            // A negative value is less when its magnitude is greater, so those bits are flipped.
            let magnitude_if_negative = (bits >> 63) & i64::MAX;
            bits ^ magnitude_if_negative
        }
    }
}
