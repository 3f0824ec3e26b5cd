//! Compares a returned array with the expected one, a chunk at a time.

use super::data::Expected;
use crate::array::{Array, Element, Number, vectorised};

const BLOCK: usize = 512;

#[derive(Clone, Copy, Debug)]
pub struct Wrong {
    pub index: usize,
    /// Both are lanes.
    pub got: f64,
    pub want: f64,
    pub error: f64,
    pub limit: f64,
}

impl Wrong {
    /// The error as a multiple of the limit.
    pub fn excess(&self) -> f64 {
        self.error / self.limit
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub count: usize,
    pub zeros: usize,
    pub not_finite: usize,
    pub unwritten: Option<Unwritten>,
    pub first: Wrong,
    pub last_index: usize,
    /// Among the finite values, if there are any.
    pub worst: Wrong,
}

/// The wrong elements that still hold their poison.
#[derive(Clone, Copy, Debug)]
pub struct Unwritten {
    pub count: usize,
    pub first: usize,
}

impl Tally {
    fn of(wrong: Wrong, element: Element, is_poison: bool) -> Self {
        let got = element.number(wrong.got).real();
        let (zeros, not_finite) = ((got == 0.0).into(), (!got.is_finite()).into());
        let unwritten = is_poison.then_some(Unwritten {
            count: 1,
            first: wrong.index,
        });
        Self {
            count: 1,
            zeros,
            not_finite,
            unwritten,
            first: wrong,
            last_index: wrong.index,
            worst: wrong,
        }
    }

    pub fn followed_by(self, later: Self) -> Self {
        let finite = |wrong: &Wrong| wrong.error.is_finite();
        let size = |wrong: &Wrong| (wrong.excess(), wrong.error);
        let worse = finite(&later.worst)
            && (!finite(&self.worst) || size(&later.worst) > size(&self.worst));
        let unwritten = self.unwritten.into_iter().chain(later.unwritten);
        Self {
            count: self.count + later.count,
            zeros: self.zeros + later.zeros,
            not_finite: self.not_finite + later.not_finite,
            unwritten: unwritten.reduce(|all, more| Unwritten {
                count: all.count + more.count,
                ..all
            }),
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

/// Integers are subtracted before anything is rounded.
fn distance(element: Element, got: f64, want: f64) -> f64 {
    match [got, want].map(|lane| element.number(lane)) {
        [Number::Integer(got), Number::Integer(want)] => got.abs_diff(want) as f64,
        _ if got == want => 0.0,
        _ => (got - want).abs(),
    }
}

/// What `compare` decides of one element. `got` is a lane.
pub fn accepts(expected: &Expected, at: usize, got: f64) -> bool {
    within(
        distance(expected.values.element(), got, expected.values.get(at)),
        0.0,
        expected.limit(at),
    )
}

#[inline(always)]
fn read_bound(bound: &Array, start: usize, values: &mut [f64]) {
    if bound.len() == 1 {
        values.fill(bound.get(0))
    } else {
        bound.read(start, values)
    }
}

/// The usual cases, in one pass. It may miss an answer that is right.
fn is_plainly_right(expected: &Expected, start: usize, returned: &[u8]) -> bool {
    let Expected {
        values,
        absolute,
        relative,
    } = expected;
    let wanted = &values.bytes()[start * values.element().size()..][..returned.len()];
    if values.element() != Element::F32 || absolute.len() != 1 || relative.len() != 1 {
        return values.element().is_integer() && wanted == returned;
    }
    let (absolute, relative) = (absolute.get(0), relative.get(0));
    let [returned, wanted] = [returned, wanted].map(bytemuck::cast_slice::<_, f32>);
    vectorised(
        #[inline(always)]
        || {
            let mut all_right = true;
            for (&got, &want) in returned.iter().zip(wanted) {
                all_right &= within(
                    got.into(),
                    want.into(),
                    absolute + relative * f64::from(want).abs(),
                );
            }
            all_right
        },
    )
}

/// `returned` holds the elements from `start` on. `None` if all are right.
pub fn compare(
    expected: &Expected,
    start: usize,
    returned: &[u8],
    poison: Option<&[u8]>,
) -> Option<Tally> {
    let (element, size) = (expected.values.element(), expected.values.element().size());
    if is_plainly_right(expected, start, returned) {
        return None;
    }
    let mut buffers = [[0.0; BLOCK]; 4];
    let blocks = returned.chunks(BLOCK * size).zip((start..).step_by(BLOCK));
    let tallies = blocks.filter_map(|(bytes, start)| {
        let len = bytes.len() / size;
        let [got, want, limit, relative] = buffers.each_mut().map(|buffer| &mut buffer[..len]);
        let all_right = vectorised(
            #[inline(always)]
            || {
                element.decode(bytes, got);
                expected.values.read(start, want);
                read_bound(&expected.absolute, start, limit);
                read_bound(&expected.relative, start, relative);
                if element.is_integer() {
                    let magnitudes = want.iter().map(|&want| element.number(want).real().abs());
                    limit
                        .iter_mut()
                        .zip(&*relative)
                        .zip(magnitudes)
                        .for_each(|((limit, by), of)| *limit += by * of);
                    return false;
                }
                let mut all_right = true;
                for (((limit, relative), &got), &want) in
                    limit.iter_mut().zip(&*relative).zip(&*got).zip(&*want)
                {
                    *limit += relative * want.abs();
                    all_right &= within(got, want, *limit);
                }
                all_right
            },
        );
        let each = |at: usize| {
            let (got, want) = (got[at], want[at]);
            Wrong {
                index: start + at,
                got,
                want,
                error: distance(element, got, want),
                limit: limit[at],
            }
        };
        let is_poison = |wrong: &Wrong| {
            poison.is_some_and(|poison| bytes[(wrong.index - start) * size..].starts_with(poison))
        };
        (0..if all_right { 0 } else { len })
            .map(each)
            .filter(|wrong| !within(wrong.error, 0.0, wrong.limit))
            .map(|wrong| Tally::of(wrong, element, is_poison(&wrong)))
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
        compare(
            &Expected {
                values,
                absolute,
                relative,
            },
            0,
            got.bytes(),
            None,
        )
    }

    #[test]
    fn the_limit_is_absolute_plus_relative_and_inclusive() {
        assert!(tally(&[-9.5], &[-8.0], &[0.5], 0.125).is_none());
        assert_eq!(
            tally(&[-11.0], &[-8.0], &[0.5], 0.125)
                .unwrap()
                .first
                .excess(),
            2.0
        );
        assert_eq!(
            tally(&[1.0, 1.0], &[0.0, 0.0], &[1.0, 0.5], 0.0)
                .unwrap()
                .first
                .index,
            1
        );
    }

    #[test]
    fn the_short_way_decides_as_the_long_one() {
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
        for (got, want) in values
            .into_iter()
            .flat_map(|got| values.map(|want| (got, want)))
        {
            let [got, values] = [got, want].map(|value| Array::from_values(Element::F32, &[value]));
            let [absolute, relative] = [0.5, 0.125].map(|bound| Array::from_values(F64, &[bound]));
            let expected = Expected {
                values,
                absolute,
                relative,
            };
            assert_eq!(
                is_plainly_right(&expected, 0, got.bytes()),
                accepts(&expected, 0, got.get(0))
            );
        }
    }

    #[test]
    fn large_integers_that_differ_by_one_differ() {
        let array =
            |value| Array::from_values(Element::U64, &[Element::U64.lane(Number::Integer(value))]);
        let off = |by: i128, absolute: f64| {
            let [absolute, relative] =
                [absolute, 0.0].map(|bound| Array::from_values(F64, &[bound]));
            let expected = Expected {
                values: array((1 << 63) - 1),
                absolute,
                relative,
            };
            compare(&expected, 0, array((1 << 63) - 1 + by).bytes(), None)
                .map(|tally| tally.first.error)
        };
        assert_eq!(
            [off(0, 0.0), off(1, 0.0), off(1, 1.0), off(-2, 1.0)],
            [None, Some(1.0), None, Some(2.0)]
        );
    }

    #[test]
    fn nan_never_passes_and_infinity_only_as_itself() {
        let (inf, nan) = (f64::INFINITY, f64::NAN);
        assert!(tally(&[inf], &[inf], &[0.0], 0.0).is_none());
        let found = tally(
            &[nan, inf, 1e300, -inf],
            &[0.0, 0.0, inf, inf],
            &[1e308],
            1.0,
        )
        .unwrap();
        assert_eq!((found.count, found.not_finite), (4, 3));
    }

    #[test]
    fn the_first_last_and_worst_are_found_across_blocks() {
        let mut got = vec![1.0; 2000];
        (got[600], got[1100], got[1999]) = (2.0, 9.0, 0.0);
        let found = tally(&got, &[1.0; 2000], &[0.1], 0.0).unwrap();
        assert_eq!(
            (
                found.count,
                found.zeros,
                found.first.index,
                found.worst.index,
                found.last_index
            ),
            (3, 1, 600, 1100, 1999)
        );
    }
}
