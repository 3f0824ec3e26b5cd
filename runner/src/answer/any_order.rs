//! Compares an answer whose rows may come in any order.
//!
//! Both sides are sorted, and then their rows are paired.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::compare::accepts;
use super::expected::Expected;
use crate::array::{Array, ElementType};

const SIGN: u64 = 1 << 63;

/// The rows that an answer in any order has in place of expected ones.
#[derive(Clone, Debug, PartialEq)]
pub struct WrongMembers {
    /// The output's name in the spec.
    pub name: String,
    pub element: ElementType,
    /// The number of rows that count.
    pub total: usize,
    /// The number of expected rows that the answer lacks, which is that of its wrong rows.
    pub count: usize,
    /// The number of rows that may miss.
    pub allowed: usize,
    /// The least row that the answer lacks, as lanes.
    pub missing: Vec<f64>,
    /// The least row that the answer should not have, as lanes.
    pub extra: Vec<f64>,
    /// Whether that row is a right one, which the answer has too often.
    pub is_extra_repeated: bool,
}

/// Sorts the rows of `expected`. A tolerance for each element moves with it.
pub(super) fn sort_expected(expected: &mut Expected) {
    for tolerance in [&mut expected.absolute, &mut expected.relative] {
        if tolerance.len() > 1 {
            let keys = keys_of(&expected.values);
            let mut order = Vec::from_iter(0..keys.len());
            order.par_sort_by_key(|&at| keys[at]);
            let moved: Vec<f64> = order.iter().map(|&at| tolerance.get(at)).collect();
            *tolerance = Array::from_values(ElementType::F64, &moved);
        }
    }
    expected.values = Arc::new(sorted(&expected.values, expected.row_length()));
}

/// What is wrong with `answer`, which has as many elements as the sorted `expected`.
pub(super) fn compare_members(expected: &Expected, answer: &Array) -> Option<WrongMembers> {
    let width = expected.row_length();
    let answer = sorted(answer, width);
    if answer.bytes() == expected.values.bytes() {
        return None;
    }
    let element = answer.element();
    let total = answer.len() / width;
    let has_own_bounds = expected.absolute.len() > 1 || expected.relative.len() > 1;
    let unpaired = if has_own_bounds {
        pair_by_bounds(expected, &answer)
    } else {
        pair_in_order(expected, &answer)
    };
    let has_nan = !element.is_integer() && answer.first_nan().is_some();
    if unpaired.count <= expected.comparison.mismatches && !has_nan {
        return None;
    }

    let extra = unpaired.first_extra;
    let keys = |at| row_keys(&answer, width, at);
    Some(WrongMembers {
        name: expected.array.name.clone(),
        element,
        total,
        count: unpaired.count,
        allowed: expected.comparison.mismatches,
        missing: row(&expected.values, width, unpaired.first_missing).collect(),
        extra: row(&answer, width, extra).collect(),
        is_extra_repeated: extra > 0 && keys(extra).eq(keys(extra - 1)),
    })
}

/// The rows that found no partner, of which each side has as many.
struct Unpaired {
    count: usize,
    first_missing: usize,
    first_extra: usize,
}

/// Walks both sorted sides together. A row that passes for the other side's is a pair, and otherwise
/// the lesser of the two has no partner.
fn pair_in_order(expected: &Expected, answer: &Array) -> Unpaired {
    let width = expected.row_length();
    let total = answer.len() / width;
    let is_pair = |got: usize, want: usize| {
        (0..width).all(|at| accepts(expected, want * width + at, answer.get(got * width + at)))
    };

    let mut got = 0;
    let mut want = 0;
    let mut pairs = 0;
    let mut first_extra = None;
    let mut first_missing = None;
    while got < total && want < total {
        if is_pair(got, want) {
            pairs += 1;
            got += 1;
            want += 1;
        } else if row_keys(answer, width, got).lt(row_keys(&expected.values, width, want)) {
            first_extra.get_or_insert(got);
            got += 1;
        } else {
            first_missing.get_or_insert(want);
            want += 1;
        }
    }
    Unpaired {
        count: total - pairs,
        first_missing: first_missing.unwrap_or(want),
        first_extra: first_extra.unwrap_or(got),
    }
}

/// Pairs single numbers whose bounds differ, and so need not be in the numbers' order. The bounds
/// that end first take the least free number within them, which makes the most pairs.
fn pair_by_bounds(expected: &Expected, answer: &Array) -> Unpaired {
    let upper_end = |want| expected.values.number(want).to_f64() + expected.limit(want);
    let places = Vec::from_iter(0..answer.len());
    let mut wanted = places.clone();
    wanted.par_sort_by(|&one, &other| upper_end(one).total_cmp(&upper_end(other)));

    let mut free = BTreeSet::from_iter(0..answer.len());
    let mut first_missing = answer.len();
    for want in wanted {
        let passes = |got| accepts(expected, want, answer.get(got));
        let is_less = |got| row_keys(answer, 1, got).lt(row_keys(&expected.values, 1, want));
        let least = places.partition_point(|&got| is_less(got) && !passes(got));
        match free.range(least..).next().copied() {
            Some(got) if passes(got) => _ = free.remove(&got),
            _ => first_missing = first_missing.min(want),
        }
    }
    Unpaired {
        count: free.len(),
        first_missing,
        first_extra: free.first().copied().unwrap_or(answer.len()),
    }
}

fn row(array: &Array, width: usize, row: usize) -> impl Iterator<Item = f64> {
    (0..width).map(move |at| array.get(row * width + at))
}

fn row_keys(array: &Array, width: usize, at: usize) -> impl Iterator<Item = u64> {
    row(array, width, at).map(|lane| key(array.element(), lane))
}

/// A copy of `array`, with its rows of `width` elements in rising order.
fn sorted(array: &Array, width: usize) -> Array {
    let mut keys = keys_of(array);
    if width > 1 {
        let mut rows: Vec<&[u64]> = keys.chunks(width).collect();
        rows.par_sort_unstable();
        keys = rows.concat();
    } else {
        keys.par_sort_unstable();
    }
    let element = array.element();
    let lanes: Vec<f64> = keys.into_iter().map(|key| lane(element, key)).collect();
    Array::from_values(element, &lanes)
}

fn keys_of(array: &Array) -> Vec<u64> {
    let element = array.element();
    let mut lanes = vec![0.0; array.len()];
    array.read(0, &mut lanes);
    lanes.into_iter().map(|lane| key(element, lane)).collect()
}

/// An integer that is in the order of the value that `lane` holds. Both zeros have the same.
fn key(element: ElementType, lane: f64) -> u64 {
    let bits = lane.to_bits();
    match element {
        ElementType::U64 => bits,
        _ if element.is_integer() => bits ^ SIGN,
        _ if lane == 0.0 => SIGN,
        _ if bits & SIGN == 0 => bits ^ SIGN,
        _ => !bits,
    }
}

/// The inverse of [`key`].
fn lane(element: ElementType, key: u64) -> f64 {
    f64::from_bits(match element {
        ElementType::U64 => key,
        _ if element.is_integer() || key & SIGN != 0 => key ^ SIGN,
        _ => !key,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::Number;

    #[test]
    fn every_type_sorts_by_value() {
        for element in ElementType::ALL {
            let (low, high) = element.integer_range().into_inner();
            let array = |values: [i128; 4]| {
                let lanes = values.map(|value| element.lane(Number::Integer(value)));
                Array::from_values(element, &lanes)
            };
            let sorted = sorted(&array([high, 2, low, 1]), 1);
            assert_eq!(
                sorted.bytes(),
                array([low, 1, 2, high]).bytes(),
                "{element:?}"
            );
        }
    }
}
