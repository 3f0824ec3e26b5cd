//! Compares a returned array with the expected one, a chunk at a time.

use super::data::Expected;
use crate::array::{Array, vectorised};

const BLOCK: usize = 512;

#[derive(Clone, Copy, Debug)]
pub struct Wrong {
    pub index: usize,
    pub got: f64,
    pub want: f64,
    pub limit: f64,
}

impl Wrong {
    pub fn error(&self) -> f64 {
        (self.got - self.want).abs()
    }

    /// The error as a multiple of the limit.
    pub fn excess(&self) -> f64 {
        self.error() / self.limit
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub count: usize,
    pub zeros: usize,
    pub not_finite: usize,
    pub first: Wrong,
    pub last_index: usize,
    /// Among the finite values, if there are any.
    pub worst: Wrong,
}

impl Tally {
    fn of(wrong: Wrong) -> Self {
        let (zeros, not_finite) = ((wrong.got == 0.0).into(), (!wrong.got.is_finite()).into());
        Self { count: 1, zeros, not_finite, first: wrong, last_index: wrong.index, worst: wrong }
    }

    pub fn followed_by(self, later: Self) -> Self {
        let worse =
            later.worst.got.is_finite() && (!self.worst.got.is_finite() || later.worst.excess() > self.worst.excess());
        Self {
            count: self.count + later.count,
            zeros: self.zeros + later.zeros,
            not_finite: self.not_finite + later.not_finite,
            first: self.first,
            last_index: later.last_index,
            worst: if worse { later.worst } else { self.worst },
        }
    }
}

/// NaN fails every comparison here, and an infinity passes only as itself.
#[inline(always)]
fn within(got: f64, want: f64, limit: f64) -> bool {
    let error = (got - want).abs();
    (got == want) | ((error <= limit) & (error < f64::INFINITY))
}

#[inline(always)]
fn read_bound(bound: &Array, start: usize, values: &mut [f64]) {
    if bound.len() == 1 { values.fill(bound.get(0)) } else { bound.read(start, values) }
}

/// `returned` holds the elements from `start` on. `None` if all are right.
pub fn compare(expected: &Expected, start: usize, returned: &[u8]) -> Option<Tally> {
    let element = expected.values.element();
    let mut buffers = [[0.0; BLOCK]; 4];
    let blocks = returned.chunks(BLOCK * element.size()).zip((start..).step_by(BLOCK));
    let tallies = blocks.filter_map(|(bytes, start)| {
        let len = bytes.len() / element.size();
        let [got, want, limit, relative] = buffers.each_mut().map(|buffer| &mut buffer[..len]);
        let all_right = vectorised(
            #[inline(always)]
            || {
                element.decode(bytes, got);
                expected.values.read(start, want);
                read_bound(&expected.absolute, start, limit);
                read_bound(&expected.relative, start, relative);
                let mut all_right = true;
                for (((limit, relative), &got), &want) in limit.iter_mut().zip(&*relative).zip(&*got).zip(&*want) {
                    *limit += relative * want.abs();
                    all_right &= within(got, want, *limit);
                }
                all_right
            },
        );
        let wrong = (0..if all_right { 0 } else { len }).filter(|&at| !within(got[at], want[at], limit[at]));
        wrong
            .map(|at| Tally::of(Wrong { index: start + at, got: got[at], want: want[at], limit: limit[at] }))
            .reduce(Tally::followed_by)
    });
    tallies.reduce(Tally::followed_by)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::Element::F64;

    fn tally(got: &[f64], want: &[f64], absolute: &[f64], relative: f64) -> Option<Tally> {
        let [got, values, absolute, relative] =
            [got, want, absolute, &[relative]].map(|values| Array::from_values(F64, values));
        compare(&Expected { values, absolute, relative }, 0, got.bytes())
    }

    #[test]
    fn the_limit_is_absolute_plus_relative_and_inclusive() {
        assert!(tally(&[-9.5], &[-8.0], &[0.5], 0.125).is_none());
        assert_eq!(tally(&[-11.0], &[-8.0], &[0.5], 0.125).unwrap().first.excess(), 2.0);
        assert_eq!(tally(&[1.0, 1.0], &[0.0, 0.0], &[1.0, 0.5], 0.0).unwrap().first.index, 1);
    }

    #[test]
    fn nan_never_passes_and_infinity_only_as_itself() {
        let (inf, nan) = (f64::INFINITY, f64::NAN);
        assert!(tally(&[inf], &[inf], &[0.0], 0.0).is_none());
        let found = tally(&[nan, inf, 1e300, -inf], &[0.0, 0.0, inf, inf], &[1e308], 1.0).unwrap();
        assert_eq!((found.count, found.not_finite), (4, 3));
    }

    #[test]
    fn the_first_last_and_worst_are_found_across_blocks() {
        let mut got = vec![1.0; 2000];
        (got[600], got[1100], got[1999]) = (2.0, 9.0, 0.0);
        let found = tally(&got, &[1.0; 2000], &[0.1], 0.0).unwrap();
        assert_eq!(
            (found.count, found.zeros, found.first.index, found.worst.index, found.last_index),
            (3, 1, 600, 1100, 1999)
        );
    }
}
