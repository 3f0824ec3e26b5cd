//! Whether a guess fits the wrong values because it is the mistake, or by luck.

use super::{Cause, Evidence};

/// A guess that would fit by luck more often than this is not given as the cause.
const CONVINCING: f64 = 1e-4;
/// Nor, above this, as a note.
const WORTH_A_NOTE: f64 = 0.1;
const SAMPLED_VALUES: usize = 256;
const SAMPLED_WRONG: usize = 64;

impl Evidence<'_> {
    /// Roughly, the chance that unrelated wrong values would each come as near to `guess` as these do.
    /// `guess` covers the first `count` values.
    pub(super) fn chance_of(&self, count: usize, guess: impl Fn(usize) -> f64) -> f64 {
        let places = Vec::from_iter((0..count).step_by(count.div_ceil(SAMPLED_VALUES).max(1)));
        let of_one = |at: usize| {
            let (got, places) = (
                self.got(at),
                places.iter().copied().filter(|&other| other != at),
            );
            let off = (got - guess(at)).abs();
            // Values crowd together, as half of a ReLU's do at zero.
            let as_near = places
                .clone()
                .filter(|&other| (got - guess(other)).abs() <= off)
                .count();
            let crowding = as_near as f64 / places.clone().count().max(1) as f64;
            let values = places
                .chain([at])
                .flat_map(|at| [guess(at), self.want(at)])
                .filter(|value| value.is_finite());
            let spread = values.clone().fold(got, f64::max) - values.fold(got, f64::min);
            let step = self
                .array
                .element
                .fraction_bits()
                .map_or(1.0, |bits| got.abs() / (1u64 << bits) as f64);
            crowding.max((2.0 * off + step) / (spread + step)).min(1.0)
        };
        (0..count)
            .filter(|&at| self.is_wrong[at])
            .take(SAMPLED_WRONG)
            .map(of_one)
            .product()
    }
}

/// The first guess that luck would not explain. If there is none, the likeliest of the others may be noted.
pub(super) fn convincing(
    guesses: impl Iterator<Item = Cause>,
    notes: &mut Vec<String>,
) -> Option<Cause> {
    let mut doubtful = Vec::new();
    for guess in guesses {
        if guess.chance <= CONVINCING {
            return Some(guess);
        }
        doubtful.push(guess);
    }
    let likeliest = doubtful
        .into_iter()
        .min_by(|a, b| a.chance.total_cmp(&b.chance));
    let worth_it = likeliest.filter(|guess| guess.chance <= WORTH_A_NOTE);
    notes.extend(
        worth_it.map(|guess| format!("perhaps by chance, with so few values: {}", guess.message)),
    );
    None
}
