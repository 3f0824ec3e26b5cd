//! Which values of an input go with the wrong elements of the output.

use rayon::prelude::*;

use super::evidence::{Evidence, NamedInput};
use crate::answer::element::{ElementName, ElementValue};
use crate::verdict::Kind;

/// Fewer suspect elements than this could lie in a narrow range by chance.
const ENOUGH_SUSPECTS: usize = 4;
/// A range singles values out if it covers less than this share of the input's whole range.
const NARROW: f64 = 0.75;

/// What an input of the output's shape tells about the wrong elements.
#[derive(Clone, Debug, PartialEq)]
pub enum InputClue {
    /// In a matrix, the first element that is not finite, and the input's values in its row.
    Row {
        /// The first element of the output that is not finite.
        element: ElementName,
        /// The value of that element.
        got: f64,
        /// The input's name.
        input: String,
        /// The range of the input's values in that row.
        row: ValueRange,
    },
    /// The wrong elements come only from a part of the input's range.
    Range {
        /// Whether this is said only of the elements that are not finite.
        is_about_not_finite: bool,
        /// The input's name.
        input: String,
        /// The range of the input's values at those elements.
        suspect: ValueRange,
        /// The range of all the input's values.
        whole: ValueRange,
    },
    /// The first element that is not finite, where another wrong element comes before it.
    Source {
        /// The first element of the output that is not finite.
        element: ElementName,
        /// The value of that element.
        got: f64,
        /// The input's element at the same index.
        source: ElementValue,
    },
}

/// The lowest and the highest of some values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueRange {
    /// The lowest value.
    pub low: f64,
    /// The highest value.
    pub high: f64,
}

impl InputClue {
    /// Looks at the first input that has the output's shape. `symptom` is the symptom's kind.
    pub(super) fn find(evidence: &Evidence, symptom: Kind) -> Option<Self> {
        let suspects = Suspects {
            evidence,
            input: evidence.inputs_of_same_shape().next()?,
            are_not_finite: symptom == Kind::NotFinite,
        };
        let first = (0..evidence.count()).find(|&at| suspects.include(at))?;
        match evidence.array.shape[..] {
            [.., _, columns] => suspects.row(first, columns),
            _ => suspects.range().or_else(|| suspects.source(first)),
        }
    }
}

/// The elements of the output that are to be explained, and the input that may explain them.
struct Suspects<'a> {
    evidence: &'a Evidence<'a>,
    input: NamedInput<'a>,
    /// Whether they are only the wrong elements that are not finite.
    are_not_finite: bool,
}

impl Suspects<'_> {
    fn include(&self, at: usize) -> bool {
        if !self.evidence.is_wrong[at] {
            return false;
        }
        !self.are_not_finite || !self.evidence.got(at).is_finite()
    }

    fn input_value(&self, at: usize) -> f64 {
        self.input.values.number(at).to_f64()
    }

    fn input_range(&self, indices: impl ParallelIterator<Item = usize>) -> Option<ValueRange> {
        indices
            .map(|at| {
                let value = self.input_value(at);
                ValueRange {
                    low: value,
                    high: value,
                }
            })
            .reduce_with(|one, other| ValueRange {
                low: one.low.min(other.low),
                high: one.high.max(other.high),
            })
    }

    fn row(&self, first: usize, columns: usize) -> Option<InputClue> {
        if !self.are_not_finite {
            return None;
        }
        let start = first / columns * columns;
        Some(InputClue::Row {
            element: ElementName::of(self.evidence.array, first),
            got: self.evidence.got(first),
            input: self.input.array.name.clone(),
            row: self.input_range((start..start + columns).into_par_iter())?,
        })
    }

    fn range(&self) -> Option<InputClue> {
        let indices = || self.evidence.indices();
        let suspects = || indices().filter(|&at| self.include(at));
        let suspect = self.input_range(suspects())?;
        let whole = self.input_range(indices())?;
        let count = suspects().count();
        let in_range = indices()
            .filter(|&at| (suspect.low..=suspect.high).contains(&self.input_value(at)))
            .count();

        let is_narrow = suspect.high - suspect.low < NARROW * (whole.high - whole.low);
        let is_mostly_wrong = 2 * count >= in_range;
        if count < ENOUGH_SUSPECTS || !is_mostly_wrong || !is_narrow {
            return None;
        }
        Some(InputClue::Range {
            is_about_not_finite: self.are_not_finite,
            input: self.input.array.name.clone(),
            suspect,
            whole,
        })
    }

    /// The symptom already quotes the source of the first wrong element.
    fn source(&self, first: usize) -> Option<InputClue> {
        if !self.are_not_finite || !self.evidence.is_wrong[..first].contains(&true) {
            return None;
        }
        Some(InputClue::Source {
            element: ElementName::of(self.evidence.array, first),
            got: self.evidence.got(first),
            source: ElementValue::of(self.input.array, self.input.values, first),
        })
    }
}
