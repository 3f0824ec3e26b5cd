//! The mistakes that can be recognised in a wrong output, and the order in which they are tried.
//!
//! To recognise another:
//!
//! 1. Add a variant to [`Cause`]. If its kind is not `WrongValues`, say so in [`Cause::kind`].
//! 2. Write a function that looks for it in the [`Evidence`].
//! 3. List that function in [`GUESSES`] or [`FALLBACKS`].
//! 4. Give it its words in `report/faults/answer/causes.rs`, and a test at the end of that file.

use std::mem::discriminant;
use std::ops::Range;

use rayon::prelude::*;

use super::chance::{Guess, Search, chance_of};
use super::evidence::{ENOUGH_TO_FIT, Evidence};
use super::location::{FaultyState, Location};
use super::operands::OperandMistake;
use super::pattern::Spread;
use super::precision::{self, LostPrecision};
use super::rearrange;
use super::sizes::SizeMistake;
use crate::answer::compare::accepts;
use crate::verdict::Kind;

/// A mistake that explains a wrong output.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// Every element is zero.
    AllZeros,
    /// The wrong elements hold the answer to an earlier call.
    EarlierAnswer,
    /// The wrong elements hold the right answer plus that of the call before.
    AddedToEarlierAnswer,
    /// The wrong elements hold the values of an input.
    UnchangedInput {
        /// The name of that input.
        input: String,
    },
    /// The output is the right answer, stored column by column.
    Transposed,
    /// The output is the answer for operands that were mixed up.
    Operands(OperandMistake),
    /// The output is the answer for sizes that were mixed up.
    Sizes(SizeMistake),
    /// Each wrong element of a vector holds the right value of its neighbour.
    OffByOne {
        /// Whether that is the neighbour before it, and not the one after.
        is_late: bool,
    },
    /// Each wrong element is the same multiple of the right one.
    Scaled {
        /// The returned value over the right one.
        factor: f64,
    },
    /// Each wrong element is the same distance from the right one.
    Shifted {
        /// The returned value less the right one.
        offset: f64,
    },
    /// Each wrong row is a multiple of the right one, by a factor of its own.
    RowsScaled {
        /// The factor of one of the rows.
        factor: f64,
    },
    /// The output has only the precision of a shorter floating-point format.
    LowPrecision(LostPrecision),
    /// Position alone says which elements are faulty.
    Location {
        /// What the faulty elements have in common.
        state: FaultyState,
        /// Where they lie.
        location: Location,
    },
    /// Many elements are a little off, and none is far off.
    NearlyRight {
        /// The largest error, as a share of the largest right value.
        share: f64,
    },
    /// The output holds the right values in another order.
    Misplaced,
    /// The values of each row rise and fall as the right ones do.
    WrongFormula,
}

/// Looks for one mistake in a wrong output.
type Detector<T> = fn(&Evidence) -> Option<T>;

/// Mistakes whose result can be worked out, in the order in which they are tried. With few values
/// such a result can fit by luck, so each comes with the chance of that.
const GUESSES: &[Detector<Guess<Cause>>] = &[
    all_zeros,
    stale,
    unchanged_input,
    transposed,
    mixed_operands,
    mixed_sizes,
    off_by_one,
    scaled_or_shifted,
];

/// Broader descriptions, in the order in which they are tried if no guess is convincing.
const FALLBACKS: &[Detector<Cause>] = &[
    low_precision,
    by_location,
    nearly_right,
    misplaced,
    wrong_formula,
];

impl Cause {
    /// The kind of finding that this cause makes of wrong values.
    pub fn kind(&self) -> Kind {
        match self {
            Self::EarlierAnswer | Self::AddedToEarlierAnswer => Kind::StaleOutput,
            Self::Transposed => Kind::Transposed,
            Self::Operands(mistake) if mistake.transposes() => Kind::Transposed,
            Self::Operands(_) => Kind::OperandsSwapped,
            Self::LowPrecision(_) => Kind::LowPrecision,
            _ => Kind::WrongValues,
        }
    }

    /// Whether both call for the same remedy. Unless this says otherwise, two causes of the same
    /// variant do.
    pub fn is_alike(&self, other: &Self) -> bool {
        if self.is_about_layout() || other.is_about_layout() {
            return self.is_about_layout() && other.is_about_layout();
        }
        match (self, other) {
            (Self::LowPrecision(one), Self::LowPrecision(other)) => one.element == other.element,
            (
                Self::Location { location: one, .. },
                Self::Location {
                    location: other, ..
                },
            ) => one.hint() == other.hint(),
            _ => discriminant(self) == discriminant(other),
        }
    }

    /// Whether taking row-major matrices for column-major ones could be behind it.
    fn is_about_layout(&self) -> bool {
        match self {
            Self::Transposed => true,
            Self::Operands(mistake) => mistake.is_about_layout(),
            _ => false,
        }
    }
}

/// Looks for the cause of a wrong output, whose symptom is of the kind `symptom`.
pub(super) fn search(evidence: &Evidence, symptom: Kind) -> Search<Cause> {
    if symptom != Kind::WrongValues {
        return search_among_missing_values(evidence);
    }
    let mut search = Search::among(GUESSES.iter().filter_map(|guess| guess(evidence)));
    if search.convincing.is_none() {
        search.convincing = FALLBACKS.iter().find_map(|fallback| fallback(evidence));
    }
    search
}

/// Few causes can be told from values that are unwritten or not finite.
fn search_among_missing_values(evidence: &Evidence) -> Search<Cause> {
    // Too small a size also leaves the end of the output unwritten.
    let mut search = Search::among(mixed_sizes(evidence));
    if search.convincing.is_none() && evidence.state == FaultyState::Unwritten {
        search.convincing = by_location(evidence);
    }
    search
}

fn all_zeros(evidence: &Evidence) -> Option<Guess<Cause>> {
    if evidence.wrong_count < ENOUGH_TO_FIT || evidence.indices().any(|at| evidence.got(at) != 0.0)
    {
        return None;
    }
    Some(Guess::certain(Cause::AllZeros))
}

/// An earlier call's answer, by itself or added to this call's.
fn stale(evidence: &Evidence) -> Option<Guess<Cause>> {
    let calls = evidence.problem.earlier.iter();
    let mut earlier: Vec<_> = calls
        .flat_map(|call| call.expected(evidence.output))
        .collect();
    earlier.retain(|old| old.values.len() >= evidence.count());
    let previous = *earlier.last()?;
    if !evidence.has_substance() {
        return None;
    }

    for old in earlier {
        let is_old = |at| accepts(old, at, evidence.answer.get(at));
        if evidence.wrong_indices().all(is_old) {
            let old_value = |at| old.values.number(at).to_f64();
            return Some(Guess {
                mistake: Cause::EarlierAnswer,
                chance: chance_of(evidence, evidence.count(), old_value),
            });
        }
    }

    let sum = |at| evidence.want(at) + previous.values.number(at).to_f64();
    if !evidence.wrong_values_are(sum) {
        return None;
    }
    Some(Guess {
        mistake: Cause::AddedToEarlierAnswer,
        chance: chance_of(evidence, evidence.count(), sum),
    })
}

fn unchanged_input(evidence: &Evidence) -> Option<Guess<Cause>> {
    let input = evidence.inputs_of_same_shape().find(|input| {
        let is_unchanged = |at| evidence.got(at) == input.values.number(at).to_f64();
        evidence.wrong_indices().all(is_unchanged)
    })?;
    // Elements that were never reached are told by their position.
    if !evidence.has_substance() || Spread::of(&evidence.is_wrong) == Spread::Irregular {
        return None;
    }
    let input_value = |at| input.values.number(at).to_f64();
    Some(Guess {
        mistake: Cause::UnchangedInput {
            input: input.array.name.clone(),
        },
        chance: chance_of(evidence, evidence.count(), input_value),
    })
}

fn transposed(evidence: &Evidence) -> Option<Guess<Cause>> {
    Some(Guess {
        mistake: Cause::Transposed,
        chance: rearrange::matches_transposed(evidence, evidence.expected)?,
    })
}

fn mixed_operands(evidence: &Evidence) -> Option<Guess<Cause>> {
    Some(OperandMistake::find(evidence)?.map(Cause::Operands))
}

fn mixed_sizes(evidence: &Evidence) -> Option<Guess<Cause>> {
    Some(SizeMistake::find(evidence)?.map(Cause::Sizes))
}

/// The element at the end that has no such neighbour may hold anything.
fn off_by_one(evidence: &Evidence) -> Option<Guess<Cause>> {
    // A few values that are repeated look the same, and are told by their position.
    let is_mostly_wrong = 2 * evidence.wrong_count > evidence.count();
    if evidence.array.shape.len() != 1 || evidence.wrong_count < ENOUGH_TO_FIT || !is_mostly_wrong {
        return None;
    }
    for step in [-1, 1] {
        let neighbour = |at: usize| {
            at.checked_add_signed(step)
                .filter(|&it| it < evidence.count())
        };
        let is_neighbours = |at| {
            neighbour(at).is_none_or(|it| accepts(evidence.expected, it, evidence.answer.get(at)))
        };
        if evidence.indices().all(is_neighbours) {
            let guess = |at| neighbour(at).map_or(evidence.got(at), |it| evidence.want(it));
            return Some(Guess {
                mistake: Cause::OffByOne { is_late: step < 0 },
                chance: chance_of(evidence, evidence.count(), guess),
            });
        }
    }
    None
}

/// One factor or one offset for all elements, or a factor for each row.
fn scaled_or_shifted(evidence: &Evidence) -> Option<Guess<Cause>> {
    if evidence.wrong_count < ENOUGH_TO_FIT || !evidence.has_substance() {
        return None;
    }
    // The largest value shows a factor most exactly.
    let by_magnitude = |&one: &usize, &other: &usize| {
        let magnitude = |at| evidence.want(at).abs();
        magnitude(one).total_cmp(&magnitude(other))
    };
    let factor_at = |at| evidence.got(at) / evidence.want(at);
    let largest = evidence.wrong_indices().max_by(by_magnitude)?;

    let factor = factor_at(largest);
    if factor != 0.0 && evidence.wrong_values_are(|at| factor * evidence.want(at)) {
        return Some(Guess::certain(Cause::Scaled { factor }));
    }

    let offset = evidence.error(largest);
    if evidence.wrong_values_are(|at| offset + evidence.want(at)) {
        return Some(Guess::certain(Cause::Shifted { offset }));
    }

    let columns = match evidence.array.shape[..] {
        [.., _, columns] if columns >= ENOUGH_TO_FIT => columns,
        _ => return None,
    };
    let factor_of_row = |row: usize| {
        let largest = (row * columns..(row + 1) * columns).max_by(by_magnitude);
        largest.map_or(1.0, factor_at)
    };
    let rows = (0..evidence.count() / columns).into_par_iter();
    let factors: Vec<f64> = rows.map(factor_of_row).collect();
    if !factors.contains(&0.0)
        && evidence.wrong_values_are(|at| factors[at / columns] * evidence.want(at))
    {
        return Some(Guess::certain(Cause::RowsScaled { factor }));
    }
    None
}

fn low_precision(evidence: &Evidence) -> Option<Cause> {
    LostPrecision::find(evidence).map(Cause::LowPrecision)
}

fn by_location(evidence: &Evidence) -> Option<Cause> {
    Some(Cause::Location {
        state: evidence.state,
        location: evidence.location.clone()?,
    })
}

fn nearly_right(evidence: &Evidence) -> Option<Cause> {
    let share = precision::small_error(evidence)?;
    Some(Cause::NearlyRight { share })
}

fn misplaced(evidence: &Evidence) -> Option<Cause> {
    if !is_worth_sorting(evidence) {
        return None;
    }
    let by_got = sorted_by(0..evidence.count(), |at| evidence.got(at));
    let by_want = sorted_by(0..evidence.count(), |at| evidence.want(at));
    for (found_at, belongs_at) in by_got.into_iter().zip(by_want) {
        if !accepts(evidence.expected, belongs_at, evidence.answer.get(found_at)) {
            return None;
        }
    }
    Some(Cause::Misplaced)
}

fn wrong_formula(evidence: &Evidence) -> Option<Cause> {
    let &columns = evidence.array.shape.last()?;
    if !is_worth_sorting(evidence) || columns < 2 * ENOUGH_TO_FIT {
        return None;
    }
    for start in (0..evidence.count()).step_by(columns) {
        if !keeps_order(evidence, start..start + columns) {
            return None;
        }
    }
    Some(Cause::WrongFormula)
}

/// Whether the returned values in `row` rise and fall as the right ones do.
fn keeps_order(evidence: &Evidence, row: Range<usize>) -> bool {
    /// A fall by this share of a value is only rounding.
    const ROUNDING: f64 = 1e-5;
    let mut rises = 0;
    for pair in sorted_by(row, |at| evidence.want(at)).windows(2) {
        let lower = evidence.got(pair[0]);
        let higher = evidence.got(pair[1]);
        let is_in_order = lower <= higher + ROUNDING * higher.abs();
        if !is_in_order {
            return false;
        }
        rises += usize::from(lower < higher);
    }
    rises >= ENOUGH_TO_FIT
}

/// Whether the output is small enough to sort, and has enough wrong values for their order to tell.
fn is_worth_sorting(evidence: &Evidence) -> bool {
    evidence.can_repeat_reference() && evidence.wrong_count >= 2 * ENOUGH_TO_FIT
}

/// The indices, in rising order of their values.
fn sorted_by(indices: Range<usize>, value: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut order: Vec<usize> = indices.collect();
    order.sort_by(|&one, &other| value(one).total_cmp(&value(other)));
    order
}
