//! How an answer is compared with the expected values: element by element, a chunk at a time.
//!
//! An element is right if it is within `absolute + relative * |want|` of the expected value.

use super::expected::Expected;
use crate::array::{Array, ElementType, Number, vectorised};

/// The number of elements that are decoded at a time.
const BLOCK: usize = 512;

/// One wrong element.
#[derive(Clone, Copy, Debug)]
pub struct Mismatch {
    /// The element's index in the flat array.
    pub index: usize,
    /// The returned value, as a lane.
    pub got: f64,
    /// The expected value, as a lane.
    pub want: f64,
    /// The distance between the two values.
    pub error: f64,
    /// The largest distance that would have passed.
    pub limit: f64,
}

/// A summary of the wrong elements in a stretch of an array, of which there is at least one.
#[derive(Clone, Copy, Debug)]
pub struct Mismatches {
    /// The number of wrong elements.
    pub count: usize,
    /// The number of wrong elements that are zero.
    pub zeros: usize,
    /// The number of wrong elements that are NaN or infinite.
    pub not_finite: usize,
    /// The wrong elements that still hold their poison, if any do.
    pub poisoned: Option<Poisoned>,
    /// The wrong element with the lowest index.
    pub first: Mismatch,
    /// The index of the last wrong element.
    pub last_index: usize,
    /// The element that is furthest over its limit, among the finite ones if there are any.
    pub worst: Mismatch,
}

/// The wrong elements that still hold their poison.
#[derive(Clone, Copy, Debug)]
pub struct Poisoned {
    /// The number of such elements.
    pub count: usize,
    /// The index of the first of them.
    pub first: usize,
}

impl Mismatch {
    /// The error as a multiple of the limit.
    pub fn excess(&self) -> f64 {
        self.error / self.limit
    }

    /// An error that is not finite has no size, so any finite one counts as worse.
    fn is_worse_than(&self, other: &Self) -> bool {
        if !self.error.is_finite() {
            return false;
        }
        !other.error.is_finite() || (self.excess(), self.error) > (other.excess(), other.error)
    }
}

impl Mismatches {
    fn single(mismatch: Mismatch, element: ElementType) -> Self {
        let got = element.number(mismatch.got).to_f64();
        Self {
            count: 1,
            zeros: usize::from(got == 0.0),
            not_finite: usize::from(!got.is_finite()),
            poisoned: None,
            first: mismatch,
            last_index: mismatch.index,
            worst: mismatch,
        }
    }

    /// The summary of this stretch and a later one together.
    pub fn followed_by(self, later: Self) -> Self {
        let poisoned = match (self.poisoned, later.poisoned) {
            (Some(earlier), Some(later)) => Some(Poisoned {
                count: earlier.count + later.count,
                first: earlier.first,
            }),
            (earlier, later) => earlier.or(later),
        };
        let worst = if later.worst.is_worse_than(&self.worst) {
            later.worst
        } else {
            self.worst
        };
        Self {
            count: self.count + later.count,
            zeros: self.zeros + later.zeros,
            not_finite: self.not_finite + later.not_finite,
            poisoned,
            first: self.first,
            last_index: later.last_index,
            worst,
        }
    }
}

/// Compares `returned`, which holds an output's elements from the index `start` on, with the
/// expected ones. It returns `None` if all are right.
pub fn compare(
    expected: &Expected,
    start: usize,
    returned: &[u8],
    poison: Option<&[u8]>,
) -> Option<Mismatches> {
    if is_plainly_right(expected, start, returned) {
        return None;
    }
    let block_bytes = BLOCK * expected.values.element().size();
    let mut block = BlockLanes::new();
    returned
        .chunks(block_bytes)
        .zip((start..).step_by(BLOCK))
        .filter_map(|(bytes, start)| block.compare(expected, start, bytes, poison))
        .reduce(Mismatches::followed_by)
}

/// Whether [`compare`] would pass the lane `got` as the element with the index `at`.
pub fn accepts(expected: &Expected, at: usize, got: f64) -> bool {
    let error = distance(expected.values.element(), got, expected.values.get(at));
    within(error, 0.0, expected.limit(at))
}

/// NaN fails every comparison here, and an infinity passes only as itself. There is no branch, so
/// that loops over this are vectorised.
#[inline(always)]
fn within(got: f64, want: f64, limit: f64) -> bool {
    let error = (got - want).abs();
    (got == want) | ((error <= limit) & (error < f64::INFINITY))
}

/// The distance between two lanes. Integers are subtracted before anything is rounded.
fn distance(element: ElementType, got: f64, want: f64) -> f64 {
    match (element.number(got), element.number(want)) {
        (Number::Integer(got), Number::Integer(want)) => got.abs_diff(want) as f64,
        _ if got == want => 0.0,
        _ => (got - want).abs(),
    }
}

/// The fast path, for equal integers and for `f32` with one tolerance. It makes a single pass, and
/// may miss an answer that is right.
fn is_plainly_right(expected: &Expected, start: usize, returned: &[u8]) -> bool {
    let element = expected.values.element();
    let wanted = &expected.values.bytes()[start * element.size()..][..returned.len()];
    if element.is_integer() {
        return wanted == returned;
    }
    let has_one_tolerance = expected.absolute.len() == 1 && expected.relative.len() == 1;
    if element != ElementType::F32 || !has_one_tolerance {
        return false;
    }
    let absolute = expected.absolute.get(0);
    let relative = expected.relative.get(0);
    let returned: &[f32] = bytemuck::cast_slice(returned);
    let wanted: &[f32] = bytemuck::cast_slice(wanted);
    vectorised(
        #[inline(always)]
        || {
            let mut all_right = true;
            for (&got, &want) in returned.iter().zip(wanted) {
                let want = f64::from(want);
                all_right &= within(got.into(), want, absolute + relative * want.abs());
            }
            all_right
        },
    )
}

/// Room for the lanes of one block of elements.
struct BlockLanes {
    got: [f64; BLOCK],
    want: [f64; BLOCK],
    limit: [f64; BLOCK],
    relative: [f64; BLOCK],
}

impl BlockLanes {
    fn new() -> Self {
        Self {
            got: [0.0; BLOCK],
            want: [0.0; BLOCK],
            limit: [0.0; BLOCK],
            relative: [0.0; BLOCK],
        }
    }

    /// Compares at most [`BLOCK`] elements, from the index `start` on.
    fn compare(
        &mut self,
        expected: &Expected,
        start: usize,
        bytes: &[u8],
        poison: Option<&[u8]>,
    ) -> Option<Mismatches> {
        let all_right = vectorised(
            #[inline(always)]
            || self.load(expected, start, bytes),
        );
        if all_right {
            return None;
        }
        let element = expected.values.element();
        let mismatch_at = |(at, stored): (usize, &[u8])| {
            let mismatch = Mismatch {
                index: start + at,
                got: self.got[at],
                want: self.want[at],
                error: distance(element, self.got[at], self.want[at]),
                limit: self.limit[at],
            };
            if within(mismatch.error, 0.0, mismatch.limit) {
                return None;
            }
            let mut summary = Mismatches::single(mismatch, element);
            if poison == Some(stored) {
                summary.poisoned = Some(Poisoned {
                    count: 1,
                    first: mismatch.index,
                });
            }
            Some(summary)
        };
        bytes
            .chunks_exact(element.size())
            .enumerate()
            .filter_map(mismatch_at)
            .reduce(Mismatches::followed_by)
    }

    /// Fills the lanes and works out each limit. It returns whether every element is already known
    /// to be right, which integers never are: their lanes cannot be subtracted as they stand.
    #[inline(always)]
    fn load(&mut self, expected: &Expected, start: usize, bytes: &[u8]) -> bool {
        let element = expected.values.element();
        let len = bytes.len() / element.size();
        let got = &mut self.got[..len];
        let want = &mut self.want[..len];
        let limit = &mut self.limit[..len];
        let relative = &mut self.relative[..len];
        element.decode(bytes, got);
        expected.values.read(start, want);
        read_tolerance(&expected.absolute, start, limit);
        read_tolerance(&expected.relative, start, relative);
        if element.is_integer() {
            for at in 0..len {
                limit[at] += relative[at] * element.number(want[at]).to_f64().abs();
            }
            return false;
        }
        let mut all_right = true;
        for at in 0..len {
            limit[at] += relative[at] * want[at].abs();
            all_right &= within(got[at], want[at], limit[at]);
        }
        all_right
    }
}

#[inline(always)]
fn read_tolerance(tolerance: &Array, start: usize, lanes: &mut [f64]) {
    if tolerance.len() == 1 {
        lanes.fill(tolerance.get(0));
    } else {
        tolerance.read(start, lanes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::ElementType::{F32, F64, U64};
    use crate::formula::DeclaredArray;

    fn expecting(values: Array, absolute: &[f64], relative: f64) -> Expected {
        Expected {
            array: DeclaredArray {
                name: "y".into(),
                element: values.element(),
                shape: vec![values.len()],
            },
            comparison: Default::default(),
            values: values.into(),
            absolute: Array::from_values(F64, absolute),
            relative: Array::from_values(F64, &[relative]),
        }
    }

    fn compared(got: &[f64], want: &[f64], absolute: &[f64], relative: f64) -> Option<Mismatches> {
        let expected = expecting(Array::from_values(F64, want), absolute, relative);
        compare(&expected, 0, Array::from_values(F64, got).bytes(), None)
    }

    #[test]
    fn the_limit_is_absolute_plus_relative_and_inclusive() {
        assert!(compared(&[-9.5], &[-8.0], &[0.5], 0.125).is_none());
        let over = compared(&[-11.0], &[-8.0], &[0.5], 0.125).unwrap();
        assert_eq!(over.first.excess(), 2.0);
        let by_element = compared(&[1.0, 1.0], &[0.0, 0.0], &[1.0, 0.5], 0.0).unwrap();
        assert_eq!(by_element.first.index, 1);
    }

    #[test]
    fn the_fast_path_decides_as_the_general_one() {
        let values = [
            0.0,
            -8.0,
            -9.5,
            -9.500_001,
            0.5,
            1e38,
            f64::INFINITY,
            f64::NEG_INFINITY,
            f64::NAN,
        ];
        for want in values {
            let expected = expecting(Array::from_values(F32, &[want]), &[0.5], 0.125);
            for got in values {
                let got = Array::from_values(F32, &[got]);
                assert_eq!(
                    is_plainly_right(&expected, 0, got.bytes()),
                    accepts(&expected, 0, got.get(0))
                );
            }
        }
    }

    #[test]
    fn large_integers_that_differ_by_one_differ() {
        const LARGE: i128 = (1 << 63) - 1;
        let array = |value| Array::from_values(U64, &[U64.lane(Number::Integer(value))]);
        for (off_by, absolute, error) in [
            (0, 0.0, None),
            (1, 0.0, Some(1.0)),
            (1, 1.0, None),
            (-2, 1.0, Some(2.0)),
        ] {
            let expected = expecting(array(LARGE), &[absolute], 0.0);
            let found = compare(&expected, 0, array(LARGE + off_by).bytes(), None);
            assert_eq!(found.map(|found| found.first.error), error);
        }
    }

    #[test]
    fn nan_never_passes_and_infinity_only_as_itself() {
        const INF: f64 = f64::INFINITY;
        assert!(compared(&[INF], &[INF], &[0.0], 0.0).is_none());
        let got = [f64::NAN, INF, 1e300, -INF];
        let found = compared(&got, &[0.0, 0.0, INF, INF], &[1e308], 1.0).unwrap();
        assert_eq!(found.count, 4);
        assert_eq!(found.not_finite, 3);
    }

    #[test]
    fn the_first_last_and_worst_are_found_across_blocks() {
        let mut got = vec![1.0; 2000];
        got[600] = 2.0;
        got[1100] = 9.0;
        got[1999] = 0.0;
        let found = compared(&got, &[1.0; 2000], &[0.1], 0.0).unwrap();
        assert_eq!(found.count, 3);
        assert_eq!(found.zeros, 1);
        assert_eq!(found.first.index, 600);
        assert_eq!(found.worst.index, 1100);
        assert_eq!(found.last_index, 1999);
    }
}
