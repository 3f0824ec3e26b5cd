//! Compares an answer whose rows may come in any order.
//!
//! Both sides are sorted, and then walked together. A row that passes for the other side's is a
//! pair, and otherwise the lesser of the two has no partner.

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
    let row = |array: &Array, row: usize| {
        Vec::from_iter((0..width).map(|at| array.get(row * width + at)))
    };
    let is_pair = |got: usize, want: usize| {
        (0..width).all(|at| accepts(expected, want * width + at, answer.get(got * width + at)))
    };
    let keys = |lanes: Vec<f64>| lanes.into_iter().map(move |lane| key(element, lane));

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
        } else if keys(row(&answer, got)).lt(keys(row(&expected.values, want))) {
            first_extra.get_or_insert(got);
            got += 1;
        } else {
            first_missing.get_or_insert(want);
            want += 1;
        }
    }
    if total - pairs <= expected.comparison.mismatches {
        return None;
    }

    let extra = first_extra.unwrap_or(got);
    Some(WrongMembers {
        name: expected.array.name.clone(),
        element,
        total,
        count: total - pairs,
        allowed: expected.comparison.mismatches,
        missing: row(&expected.values, first_missing.unwrap_or(want)),
        extra: row(&answer, extra),
        is_extra_repeated: extra > 0 && keys(row(&answer, extra)).eq(keys(row(&answer, extra - 1))),
    })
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
