//! Answers that are nearly right.

use rayon::prelude::*;

use super::describe::roughly;
use super::{Cause, Evidence};
use crate::array::{Array, Element};
use crate::outcome::Kind;

/// Of the size of the right values. A larger error is a wrong formula, not a rough one.
const NEAR: f64 = 0.05;
/// Fewer values could look rounded by chance.
const ENOUGH: usize = 16;

/// Each name with the bits of its fraction, coarsest first.
const FORMATS: [(&str, u32); 3] = [("bfloat16", 7), ("fp16 or TF32", 10), ("float32", 23)];

/// Tensor cores cut the last bits off where a conversion would round them.
fn shortened(value: f64, bits: u32, rounds: bool) -> f64 {
    let last = 1u64 << (52 - bits);
    let nudge = if rounds {
        last / 2 - 1 + value.to_bits() / last % 2
    } else {
        0
    };
    f64::from_bits(value.to_bits().wrapping_add(nudge) & !(last - 1))
}

fn is_finer(element: Element, bits: u32) -> bool {
    element.fraction_bits().is_some_and(|own| own > bits)
}

impl Evidence<'_> {
    fn size_of(&self, values: impl Fn(usize) -> f64 + Sync) -> f64 {
        (0..self.got.len())
            .into_par_iter()
            .map(|at| values(at).powi(2))
            .sum::<f64>()
            .sqrt()
    }

    fn error(&self) -> f64 {
        self.size_of(|at| self.got(at) - self.want(at))
    }

    fn is_near(&self) -> bool {
        !self.array.element.is_integer() && self.error() <= NEAR * self.size_of(|at| self.want(at))
    }

    fn holds_only(&self, bits: u32) -> bool {
        let fits = |value: f64| shortened(value, bits, false) == value;
        let each = || (0..self.got.len()).into_par_iter();
        each().all(|at| fits(self.got(at)))
            && each().filter(|&at| !fits(self.want(at))).count() >= ENOUGH / 2
    }

    /// Whether shortening the inputs accounts for most of the error.
    fn follows_inputs_in(&self, bits: u32, rounds: bool) -> bool {
        let shorten = |input: &Array| {
            let (element, mut lanes) = (input.element(), vec![0.0; input.len()]);
            input.read(0, &mut lanes);
            lanes
                .iter_mut()
                .filter(|_| is_finer(element, bits))
                .for_each(|lane| *lane = shortened(*lane, bits, rounds));
            let mut result = Array::zeroed(element, lanes.len());
            element.encode(&lanes, result.bytes_mut());
            result
        };
        let inputs = Vec::from_iter(self.asked.data.inputs().iter().map(shorten));
        let rough = self.reference(self.asked.case, &inputs);
        rough.is_some_and(|rough| {
            self.size_of(|at| self.got(at) - rough.values.get(at)) < self.error() / 2.0
        })
    }
}

pub(super) fn lost(evidence: &Evidence) -> Option<Cause> {
    let (element, name) = (evidence.array.element, &evidence.array.name);
    if evidence.got.len() < ENOUGH || !evidence.is_near() {
        return None;
    }
    FORMATS
        .into_iter()
        .filter(|&(_, bits)| is_finer(element, bits))
        .find_map(|(format, bits)| {
            let by_inputs = || {
                [true, false]
                    .into_iter()
                    .any(|rounds| evidence.follows_inputs_in(bits, rounds))
            };
            let what = match () {
                () if evidence.holds_only(bits) => "its values",
                () if evidence.can_repeat_reference() && by_inputs() => "the inputs",
                () => return None,
            };
            Some(Cause::new(
                Kind::LowPrecision,
                format!(
                    "`{name}` is right only to the precision of {format}: {what} were rounded to it"
                ),
                format!(
                    "compute in {} throughout: no shorter types, and no tensor cores or TF32 mode",
                    element.c_name()
                ),
            ))
        })
}

/// Many values are a little off, and none is far off.
pub(super) fn nearly_right(evidence: &Evidence) -> Option<Cause> {
    let largest = |values: &(dyn Fn(usize) -> f64 + Sync)| {
        (0..evidence.got.len())
            .into_par_iter()
            .map(|at| values(at).abs())
            .reduce(|| 0.0, f64::max)
    };
    let share =
        largest(&|at| evidence.got(at) - evidence.want(at)) / largest(&|at| evidence.want(at));
    (evidence.wrong().count() >= ENOUGH / 4 && evidence.is_near() && share <= NEAR).then(|| {
        let name = &evidence.array.name;
        Cause::new(
            Kind::WrongValues,
            format!(
                "`{name}` is near the right answer, but not near enough: it is off by up to {}% of its largest value",
                roughly(100.0 * share)
            ),
            "look for an approximation that is too coarse, a constant that is slightly off, or a small term left out",
        )
    })
}
