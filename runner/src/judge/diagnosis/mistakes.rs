//! Mistakes whose result can be worked out, and so recognised.

use std::ops::Range;

use rayon::prelude::*;

use super::describe::roughly;
use super::{CHEAP_REFERENCE_BYTES, Cause, Evidence, pattern};
use crate::array::Array;
use crate::judge::compare::accepts;
use crate::judge::data::Expected;
use crate::outcome::Kind;
use crate::spec::CaseInput;

const ROW_MAJOR: &str = "arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is column-major, so it gives A B when handed B, A, with no transposes";
/// With fewer wrong values, a guess that has a free number in it would fit by chance.
const ENOUGH_TO_FIT: usize = 8;

pub(super) fn guesses(evidence: &Evidence) -> impl Iterator<Item = Cause> {
    let guesses = [
        all_zeros,
        stale,
        unchanged_input,
        transposed,
        other_operands,
        other_sizes,
        scaled,
    ];
    guesses.into_iter().filter_map(|guess| guess(evidence))
}

/// Where element `at` of a row-major array is, if its last two dimensions are stored column by column.
fn by_columns(shape: &[usize]) -> Option<impl Fn(usize) -> usize + Sync + use<>> {
    let &[.., rows @ 2..=usize::MAX, columns @ 2..=usize::MAX] = shape else {
        return None;
    };
    Some(move |at: usize| {
        let inside = at % (rows * columns);
        at - inside + inside % columns * rows + inside / columns
    })
}

/// Element `at` of the result is element `from(at)` of `array`.
fn taken(array: &Array, count: usize, from: impl Fn(usize) -> usize) -> Array {
    let (mut result, size) = (
        Array::zeroed(array.element(), count),
        array.element().size(),
    );
    for (at, bytes) in result.bytes_mut().chunks_mut(size).enumerate() {
        bytes.copy_from_slice(&array.bytes()[from(at) * size..][..size]);
    }
    result
}

impl Evidence<'_> {
    /// If the output starts with `other`'s values, each from its `place`, the chance of that. They may also be far
    /// nearer to those than to the right ones, since a second mistake may have cost some precision.
    fn equals(&self, other: &Expected, place: impl Fn(usize) -> usize + Sync) -> Option<f64> {
        const FAR_NEARER: f64 = 1e-4;
        let count = other.values.len();
        let (each, guess) = (
            || (0..count).into_par_iter(),
            |at: usize| other.values.number(place(at)).real(),
        );
        let squares = |want: &(dyn Fn(usize) -> f64 + Sync)| {
            each()
                .map(|at| (self.got(at) - want(at)).powi(2))
                .sum::<f64>()
        };
        let is_near = || {
            let may_be = !self.array.element.is_integer()
                && count >= ENOUGH_TO_FIT
                && self.can_repeat_reference();
            may_be && squares(&guess) < FAR_NEARER * squares(&|at| self.want(at))
        };
        (each().all(|at| accepts(other, place(at), self.got.get(at))) || is_near())
            .then(|| self.chance_of(count, guess))
    }

    fn equals_transposed(&self, other: &Expected) -> Option<f64> {
        let &[.., rows, columns] = &self.array.shape[..] else {
            return None;
        };
        self.equals(other, by_columns(&[columns, rows])?)
    }

    /// Whether `guess` gives each wrong value, to a few times the tolerance or a thousandth.
    fn wrong_ones_are(&self, guess: impl Fn(usize) -> f64 + Sync) -> bool {
        let is_exact = self.array.element.is_integer();
        self.wrong().all(|at| {
            let allowed = if is_exact {
                0.0
            } else {
                4.0 * self.expected.limit(at) + 1e-3 * guess(at).abs()
            };
            let (off, error) = (
                (self.got(at) - guess(at)).abs(),
                (self.got(at) - self.want(at)).abs(),
            );
            off <= allowed && (off <= error / 2.0 || error <= 8.0 * self.expected.limit(at))
        })
    }

    /// Zeros are what nobody wrote, whatever else they may equal.
    fn has_substance(&self) -> bool {
        self.wrong().any(|at| {
            self.got(at) != 0.0
                && (self.got(at) - self.want(at)).abs() > 8.0 * self.expected.limit(at)
        })
    }
}

fn all_zeros(evidence: &Evidence) -> Option<Cause> {
    let count = evidence.got.len();
    (evidence.wrong().count() >= ENOUGH_TO_FIT && (0..count).into_par_iter().all(|at| evidence.got(at) == 0.0)).then(|| {
        let help = "see that the computed value is what is stored, that it passes through no integer type, and that it is copied back";
        Cause::new(Kind::WrongValues, format!("`{}` is all zeros: no computed value reached it", evidence.array.name), help)
    })
}

fn stale(evidence: &Evidence) -> Option<Cause> {
    let (name, count, earlier) = (
        &evidence.array.name,
        evidence.got.len(),
        evidence.asked.earlier,
    );
    if earlier.is_empty() || !evidence.has_substance() {
        return None;
    }
    let mut answers = earlier.iter().map(|call| &call.outputs[evidence.output]);
    let is_old = |old: &&Expected| {
        evidence
            .wrong()
            .all(|at| accepts(old, at, evidence.got.get(at)))
    };
    if let Some(old) = answers.clone().find(is_old) {
        let help = "every call has new values: copy the inputs and compute again each time, and wait for the result";
        let cause = Cause::new(
            Kind::StaleOutput,
            format!("`{name}` holds an earlier call's answer"),
            help,
        );
        return Some(cause.by_chance(evidence.chance_of(count, |at| old.values.number(at).real())));
    }
    let last = answers.next_back()?;
    let sum = |at: usize| evidence.want(at) + last.values.number(at).real();
    evidence.wrong_ones_are(sum).then(|| {
        let help = "a buffer keeps its contents between calls: store with `=`, or clear it before adding to it";
        Cause::new(Kind::StaleOutput, format!("`{name}` holds this call's answer added to the previous call's"), help)
            .by_chance(evidence.chance_of(count, sum))
    })
}

fn unchanged_input(evidence: &Evidence) -> Option<Cause> {
    let mut inputs = evidence
        .asked
        .case
        .inputs
        .iter()
        .zip(evidence.asked.data.inputs());
    let (input, values) = inputs.find(|(input, values)| {
        input.array.shape == evidence.array.shape
            && evidence
                .wrong()
                .all(|at| evidence.got(at) == values.number(at).real())
    })?;
    (evidence.has_substance() && pattern::is_by_position(&evidence.is_wrong)).then(|| {
        let message =
            format!("the wrong values of `{}` are those of `{}`, unchanged", evidence.array.name, input.array.name);
        let help = "see that the loop or the grid reaches every element, and that the result is what is copied back";
        Cause::new(Kind::WrongValues, message, help)
            .by_chance(evidence.chance_of(values.len(), |at| values.number(at).real()))
    })
}

fn transposed(evidence: &Evidence) -> Option<Cause> {
    let chance = evidence.equals_transposed(evidence.expected)?;
    let message = format!("`{}` is the right answer, transposed", evidence.array.name);
    Some(Cause::new(Kind::Transposed, message, ROW_MAJOR).by_chance(chance))
}

/// Two inputs in each other's place, or one read by columns.
fn other_operands(evidence: &Evidence) -> Option<Cause> {
    let (case, given) = (evidence.asked.case, evidence.asked.data.inputs());
    let (count, name) = (given.len(), &evidence.array.name);
    if !evidence.can_repeat_reference() || count > 8 {
        return None;
    }
    let input = |at: usize| &case.inputs[at].array;
    let copies = || Vec::from_iter(given.iter().map(|array| taken(array, array.len(), |at| at)));
    let pairs = (0..count).flat_map(|first| (first + 1..count).map(move |second| (first, second)));
    let pairs = pairs.filter(|&(a, b)| {
        (input(a).count(), input(a).element) == (input(b).count(), input(b).element)
    });
    // An integer may be an index or the end of a loop, which only its own range keeps in bounds.
    let mut pairs = pairs.filter(|&(a, b)| {
        !input(a).element.is_integer() || case.inputs[a].values == case.inputs[b].values
    });
    let swapped = pairs.find_map(|(a, b)| {
        let mut inputs = copies();
        inputs.swap(a, b);
        let (other, names) = (
            evidence.reference(case, &inputs)?,
            format!("`{}` and `{}`", input(a).name, input(b).name),
        );
        let help = if input(a).shape.len() > 1 {
            ROW_MAJOR
        } else {
            "see which argument is which"
        };
        let message = format!("`{name}` is the answer for {names} swapped");
        if let Some(chance) = evidence.equals(&other, |at| at) {
            return Some(Cause::new(Kind::OperandsSwapped, message, help).by_chance(chance));
        }
        let chance = evidence.equals_transposed(&other)?;
        Some(
            Cause::new(Kind::Transposed, message + ", and it is transposed", help)
                .by_chance(chance),
        )
    });
    swapped.or_else(|| {
        (0..count).find_map(|at| {
            let (place, mut inputs) = (by_columns(&input(at).shape)?, copies());
            inputs[at] = taken(&given[at], given[at].len(), place);
            let other = evidence.reference(case, &inputs)?;
            let message = format!("`{name}` is the answer for `{}` transposed", input(at).name);
            let (message, chance) = match evidence.equals(&other, |at| at) {
                Some(chance) => (message, chance),
                None => (
                    message + ", and is itself transposed",
                    evidence.equals_transposed(&other)?,
                ),
            };
            Some(Cause::new(Kind::Transposed, message, ROW_MAJOR).by_chance(chance))
        })
    })
}

/// The same values, or the first of them, taken to have another shape.
pub(super) fn other_sizes(evidence: &Evidence) -> Option<Cause> {
    let (task, case, given) = (
        evidence.asked.task,
        evidence.asked.case,
        evidence.asked.data.inputs(),
    );
    if !evidence.can_repeat_reference() || case.sizes.len() > 4 {
        return None;
    }
    let fits = |changes: &[(&str, u64)]| {
        let other = task
            .case_resized(case, changes)
            .filter(|other| other.plan.bytes() <= CHEAP_REFERENCE_BYTES)?;
        let start = |(new, old): (&CaseInput, &Array)| {
            (new.array.count() <= old.len()).then(|| taken(old, new.array.count(), |at| at))
        };
        let inputs = other
            .inputs
            .iter()
            .zip(given)
            .map(start)
            .collect::<Option<Vec<_>>>()?;
        let count = other.outputs[evidence.output].array.count();
        let is_telling = count <= evidence.got.len()
            && evidence.is_wrong[..count]
                .iter()
                .filter(|&&wrong| wrong)
                .count()
                >= ENOUGH_TO_FIT;
        evidence.equals(
            &is_telling.then(|| evidence.reference(&other, &inputs))??,
            |at| at,
        )
    };
    let sizes = || case.sizes.iter().map(|(name, &size)| (name.as_str(), size));
    let mut pairs = sizes().flat_map(|small| {
        sizes()
            .filter(move |large| small.1 < large.1)
            .map(move |large| (small, large))
    });
    let name = &evidence.array.name;
    let (message, chance) = pairs.find_map(|((small, less), (large, more))| {
        (fits(&[(small, more), (large, less)]).map(|chance| {
            (
                format!("`{name}` is the answer for `{small}` and `{large}` swapped"),
                chance,
            )
        }))
        .or_else(|| {
            fits(&[(large, less)]).map(|chance| {
                (
                    format!(
                        "`{name}` starts with the answer for `{small}` used in place of `{large}`"
                    ),
                    chance,
                )
            })
        })
    })?;
    let help =
        "see in `runner show` which size each parameter is, and how the others follow from it";
    Some(Cause::new(Kind::WrongValues, message, help).by_chance(chance))
}

fn as_multiple(factor: f64) -> String {
    match factor - 1.0 {
        excess if excess.abs() >= 0.1 => format!("{} times the right one", roughly(factor)),
        excess => format!(
            "{}% too {}",
            roughly(100.0 * excess.abs()),
            if excess > 0.0 { "large" } else { "small" }
        ),
    }
}

/// By one factor or one offset, or by a factor for each row.
fn scaled(evidence: &Evidence) -> Option<Cause> {
    let (name, count) = (&evidence.array.name, evidence.got.len());
    if evidence.wrong().count() < ENOUGH_TO_FIT || !evidence.has_substance() {
        return None;
    }
    let larger = |a: &usize, b: &usize| evidence.want(*a).abs().total_cmp(&evidence.want(*b).abs());
    let factor = |at: usize| evidence.got(at) / evidence.want(at);
    let largest = evidence.wrong().max_by(larger)?;
    let (by, offset) = (
        factor(largest),
        evidence.got(largest) - evidence.want(largest),
    );
    let cause = |message: String, help| Some(Cause::new(Kind::WrongValues, message, help));
    if by != 0.0 && evidence.wrong_ones_are(|at| by * evidence.want(at)) {
        let help = "look for a constant that is missing or wrong, or for work that is done twice";
        return cause(
            format!("each wrong value of `{name}` is {}", as_multiple(by)),
            help,
        );
    }
    if evidence.wrong_ones_are(|at| offset + evidence.want(at)) {
        let help = "look at the value that a sum starts from, and for a term that is missing";
        return cause(
            format!(
                "each wrong value of `{name}` is off by the same {}",
                roughly(offset)
            ),
            help,
        );
    }
    let &[.., _, columns @ ENOUGH_TO_FIT..=usize::MAX] = &evidence.array.shape[..] else {
        return None;
    };
    let of_row = |row: usize| {
        (row * columns..(row + 1) * columns)
            .max_by(larger)
            .map_or(1.0, factor)
    };
    let factors: Vec<_> = (0..count / columns).into_par_iter().map(of_row).collect();
    let help = "the value that a whole row is scaled by is wrong: see that its sum takes in every element once, and is finished before it is used";
    let fits = !factors.contains(&0.0)
        && evidence.wrong_ones_are(|at| factors[at / columns] * evidence.want(at));
    let message = format!(
        "each wrong row of `{name}` is off by a factor of its own: one is {}",
        as_multiple(by)
    );
    fits.then(|| cause(message, help))?
}

/// Whether it is the places that are wrong, or the arithmetic.
pub(super) fn in_broad_terms(evidence: &Evidence) -> Option<Cause> {
    let (name, count) = (&evidence.array.name, evidence.got.len());
    if !evidence.can_repeat_reference() || evidence.wrong().count() < 2 * ENOUGH_TO_FIT {
        return None;
    }
    let sorted = |indices: Range<usize>, by: &dyn Fn(usize) -> f64| {
        let mut order = Vec::from_iter(indices);
        order.sort_by(|&a, &b| by(a).total_cmp(&by(b)));
        order
    };
    let (got, want) = (|at| evidence.got(at), |at| evidence.want(at));
    let mut pairs = sorted(0..count, &got)
        .into_iter()
        .zip(sorted(0..count, &want));
    if pairs.all(|(place, right)| accepts(evidence.expected, right, evidence.got.get(place))) {
        let help = "the arithmetic is right: compare the index that is written with the ones that are read";
        return Some(Cause::new(
            Kind::WrongValues,
            format!("`{name}` holds the right values, in the wrong places"),
            help,
        ));
    }
    let columns = evidence
        .array
        .shape
        .last()
        .copied()
        .filter(|&columns| columns >= 2 * ENOUGH_TO_FIT)?;
    let keeps_order = |start: usize| {
        let order = sorted(start..start + columns, &want);
        let rises = order
            .windows(2)
            .filter(|pair| got(pair[0]) < got(pair[1]))
            .count();
        rises >= ENOUGH_TO_FIT
            && order
                .windows(2)
                .all(|pair| got(pair[0]) <= got(pair[1]) + 1e-5 * got(pair[1]).abs())
    };
    (0..count).step_by(columns).all(keeps_order).then(|| {
        let message = format!(
            "the values of `{name}` rise and fall as the right ones do, so the indices are right and the formula is not"
        );
        Cause::new(
            Kind::WrongValues,
            message,
            "compare each step with the formula in `runner show`: look for one that is left out, or done twice",
        )
    })
}
