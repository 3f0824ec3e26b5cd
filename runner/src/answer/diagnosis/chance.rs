//! Whether a guess fits the wrong values because it is the mistake, or by luck.

use super::evidence::Evidence;

/// A guess that would fit by luck more often than this is not given as the cause.
const CONVINCING: f64 = 1e-4;
/// A guess that would fit by luck more often than this is not even noted.
const WORTH_A_NOTE: f64 = 0.1;
/// So many elements show how the values are spread.
const SAMPLED_VALUES: usize = 256;
/// So many wrong elements count towards a chance.
const SAMPLED_WRONG: usize = 64;

/// A mistake that fits the wrong values.
pub(super) struct Guess<T> {
    pub mistake: T,
    /// The chance that it would fit although the real mistake is another.
    pub chance: f64,
}

/// What came of trying guesses in order.
pub(super) struct Search<T> {
    /// The first guess that luck would not explain.
    pub convincing: Option<T>,
    /// The likeliest of the guesses that luck could explain, if none was convincing.
    pub doubtful: Option<T>,
}

impl<T> Guess<T> {
    /// A guess whose own test already rules luck out.
    pub fn certain(mistake: T) -> Self {
        Self {
            mistake,
            chance: 0.0,
        }
    }

    /// The same guess, with its mistake in another form.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Guess<U> {
        Guess {
            mistake: convert(self.mistake),
            chance: self.chance,
        }
    }
}

impl<T> Search<T> {
    /// Takes guesses until one is convincing, so later ones cost nothing then.
    pub fn among(guesses: impl IntoIterator<Item = Guess<T>>) -> Self {
        let mut doubtful = Vec::new();
        for guess in guesses {
            if guess.chance <= CONVINCING {
                return Self {
                    convincing: Some(guess.mistake),
                    doubtful: None,
                };
            }
            doubtful.push(guess);
        }
        let likeliest = doubtful
            .into_iter()
            .min_by(|one, other| one.chance.total_cmp(&other.chance))
            .filter(|guess| guess.chance <= WORTH_A_NOTE);
        Self {
            convincing: None,
            doubtful: likeliest.map(|guess| guess.mistake),
        }
    }
}

/// Roughly, the chance that unrelated wrong values would each come as near to `guess` as these do.
/// `guess` gives the first `count` values.
pub(super) fn chance_of(evidence: &Evidence, count: usize, guess: impl Fn(usize) -> f64) -> f64 {
    let stride = count.div_ceil(SAMPLED_VALUES).max(1);
    let sample: Vec<usize> = (0..count).step_by(stride).collect();
    (0..count)
        .filter(|&at| evidence.is_wrong[at])
        .take(SAMPLED_WRONG)
        .map(|at| chance_for_element(evidence, at, &sample, &guess))
        .product()
}

/// The chance that an unrelated value would come as near to the guess as the element `at` does.
fn chance_for_element(
    evidence: &Evidence,
    at: usize,
    sample: &[usize],
    guess: impl Fn(usize) -> f64,
) -> f64 {
    let got = evidence.got(at);
    let off = (got - guess(at)).abs();
    let others: Vec<usize> = sample.iter().copied().filter(|&it| it != at).collect();

    // Values crowd together, as half of a ReLU's do at zero.
    let as_near = others
        .iter()
        .filter(|&&other| (got - guess(other)).abs() <= off);
    let by_crowding = as_near.count() as f64 / others.len().max(1) as f64;

    let mut lowest = got;
    let mut highest = got;
    for &index in others.iter().chain([&at]) {
        for value in [guess(index), evidence.want(index)] {
            if value.is_finite() {
                lowest = lowest.min(value);
                highest = highest.max(value);
            }
        }
    }
    // The gap between neighbouring values of this type.
    let step = match evidence.array.element.fraction_bits() {
        Some(bits) => got.abs() / (1u64 << bits) as f64,
        None => 1.0,
    };
    let by_spread = (2.0 * off + step) / (highest - lowest + step);

    by_crowding.max(by_spread).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::{Guess, Search};

    #[test]
    fn the_first_convincing_guess_wins_and_otherwise_the_likeliest_is_noted() {
        for (chances, convincing, doubtful) in [
            (vec![], None, None),
            (vec![0.01, 1e-5, 0.0], Some(1), None),
            (vec![0.05, 0.01, 0.5], None, Some(1)),
            (vec![0.2, 0.5], None, None),
        ] {
            let guesses = chances.iter().enumerate();
            let search = Search::among(guesses.map(|(mistake, &chance)| Guess { mistake, chance }));
            assert_eq!(search.convincing, convincing, "{chances:?}");
            assert_eq!(search.doubtful, doubtful, "{chances:?}");
        }
    }
}
