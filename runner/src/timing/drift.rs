//! Takes the machine's drift out of rounds, by comparing each with its neighbours in time.
//!
//! A shared host is slower for some seconds and then faster. A round that falls in a slow spell has
//! neighbours that are slow too, each beside its own usual time. How well the neighbours predict a
//! round is fitted to the grading itself, so a machine that does not drift gets no correction.

use std::collections::BTreeMap;

use super::summary::SampleSummary;

/// A round is compared with so many before it, and as many after.
const NEIGHBOURS: usize = 4;
/// With fewer rounds, a submission's usual time is not known.
const LEAST_ROUNDS: usize = 3;
/// With fewer submissions, each would mostly correct its own rivals.
const LEAST_SUBMISSIONS: usize = 6;
/// No round counts as further from its usual time than so many times the class's spread.
const MOST_DEVIATION: f64 = 3.0;
/// The fit must lie so many standard errors above no drift at all.
const LEAST_SIGNIFICANCE: f64 = 3.0;
/// The usual times are better known once a first estimate of the drift has been taken out.
const FITS: usize = 2;

/// One round of one submission.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// A number for the submission.
    pub submission: usize,
    /// The time of the round's fastest call.
    pub seconds: f64,
}

/// Whether so many submissions, with at most so many rounds each, can show any drift.
pub fn can_show_drift(submissions: usize, most_rounds: usize) -> bool {
    submissions >= LEAST_SUBMISSIONS && most_rounds >= LEAST_ROUNDS
}

/// How many times slower than usual the machine was in each of `turns`, which are in the order in
/// which they were taken. No round that is divided by its factor leaves the range of its
/// submission's real rounds.
pub fn drift_factors(turns: &[Turn]) -> Vec<f64> {
    let mut rounds_of = BTreeMap::<usize, Vec<usize>>::new();
    for (index, turn) in turns.iter().enumerate() {
        rounds_of.entry(turn.submission).or_default().push(index);
    }
    rounds_of.retain(|_, rounds| rounds.len() >= LEAST_ROUNDS);

    let mut factors = vec![1.0; turns.len()];
    if rounds_of.len() < LEAST_SUBMISSIONS {
        return factors;
    }
    for _ in 0..FITS {
        factors = Deviations::of(turns, rounds_of.values(), &factors).fit();
    }

    for rounds in rounds_of.values() {
        let times = || rounds.iter().map(|&index| turns[index].seconds);
        let fastest = times().fold(f64::INFINITY, f64::min);
        let slowest = times().fold(0.0, f64::max);
        for &index in rounds {
            let seconds = turns[index].seconds;
            factors[index] = factors[index].clamp(seconds / slowest, seconds / fastest);
        }
    }
    factors
}

/// How far each round lies from its submission's usual time.
struct Deviations<'a> {
    turns: &'a [Turn],
    /// The deviation of each round whose submission has a usual time.
    rounds: Vec<Option<Deviation>>,
    /// The median of the submissions' spreads.
    class_spread: f64,
}

#[derive(Clone, Copy)]
struct Deviation {
    /// The logarithm of the round's time over the usual one.
    logarithm: f64,
    /// The mean size of that logarithm, over the submission's rounds.
    own_spread: f64,
}

impl<'a> Deviations<'a> {
    /// `submissions` has the indices of each one's turns, and `factors` is the drift as it is known.
    fn of<'r>(
        turns: &'a [Turn],
        submissions: impl Iterator<Item = &'r Vec<usize>>,
        factors: &[f64],
    ) -> Self {
        let mut rounds = vec![None; turns.len()];
        let mut spreads = Vec::new();
        for indices in submissions {
            let usual = median(indices.iter().map(|&it| turns[it].seconds / factors[it]));
            let logarithm_of = |index: usize| (turns[index].seconds / usual).ln();
            let sizes = indices.iter().map(|&index| logarithm_of(index).abs());
            let own_spread = sizes.sum::<f64>() / indices.len() as f64;
            spreads.push(own_spread);
            for &index in indices {
                rounds[index] = Some(Deviation {
                    logarithm: logarithm_of(index),
                    own_spread,
                });
            }
        }
        Self {
            turns,
            rounds,
            class_spread: median(spreads.into_iter()),
        }
    }

    /// The factor of each round, from a regression of the rounds on their neighbours.
    fn fit(&self) -> Vec<f64> {
        let predictors = Vec::from_iter((0..self.turns.len()).map(|index| self.around(index)));
        let slope = self.slope(&predictors);
        let factor = |(round, predictor): (&Option<Deviation>, &f64)| {
            // Code that hardly touches the host is steady, and hardly feels the drift.
            let own_spread = round.map_or(0.0, |round| round.own_spread);
            let sensitivity = (2.0 * own_spread / self.class_spread).min(1.0);
            (slope * sensitivity * predictor).exp()
        };
        if slope == 0.0 {
            return vec![1.0; self.turns.len()];
        }
        self.rounds.iter().zip(&predictors).map(factor).collect()
    }

    /// The share of its neighbours' deviation that a round has too, or 0 if that could be chance.
    fn slope(&self, predictors: &[f64]) -> f64 {
        let mut products = 0.0;
        let mut own_squares = 0.0;
        let mut predictor_squares = 0.0;
        let mut count = 0.0;
        for (index, predictor) in predictors.iter().enumerate() {
            if let Some(deviation) = self.bounded(index) {
                products += deviation * predictor;
                own_squares += deviation * deviation;
                predictor_squares += predictor * predictor;
                count += 1.0;
            }
        }
        // Each pair of neighbours is in the sum twice, which doubles its variance.
        let standard_error = (2.0 * own_squares * predictor_squares / count).sqrt();
        if products > LEAST_SIGNIFICANCE * standard_error {
            (products / predictor_squares).min(1.0)
        } else {
            0.0
        }
    }

    /// The mean deviation of other submissions' rounds around the one at `index`.
    fn around(&self, index: usize) -> f64 {
        let near = index.saturating_sub(NEIGHBOURS)..self.turns.len().min(index + NEIGHBOURS + 1);
        let others = near.filter(|&it| self.turns[it].submission != self.turns[index].submission);
        let deviations = Vec::from_iter(others.filter_map(|other| self.bounded(other)));
        deviations.iter().sum::<f64>() / deviations.len().max(1) as f64
    }

    /// A round's deviation, bounded so that code which is slow at random cannot move its neighbours.
    fn bounded(&self, index: usize) -> Option<f64> {
        let most = MOST_DEVIATION * self.class_spread;
        Some(self.rounds[index]?.logarithm.clamp(-most, most))
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    SampleSummary::of(&Vec::from_iter(values)).map_or(0.0, |summary| summary.median)
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{Rng, SeedableRng};

    use super::*;

    const CLASS: usize = 30;

    /// Eleven shuffled passes, in which submission `s` usually takes `60 + s`. `slowness` gives the
    /// factor of a submission in the turn with a number, and each turn has 1% of noise too.
    fn grading(seed: u64, class: usize, slowness: impl Fn(usize, usize) -> f64) -> Vec<Turn> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut turns = Vec::new();
        for _pass in 0..11 {
            let mut order = Vec::from_iter(0..class);
            order.sort_by_cached_key(|_| random.next_u64());
            for submission in order {
                let noise = 1.0 + 0.02 * (random.next_u32() as f64 / u32::MAX as f64 - 0.5);
                let seconds = (60 + submission) as f64 * slowness(submission, turns.len()) * noise;
                turns.push(Turn {
                    submission,
                    seconds,
                });
            }
        }
        turns
    }

    /// The machine is up to a tenth slower and faster, in spells of some twenty rounds.
    fn spells(_submission: usize, turn: usize) -> f64 {
        1.0 + 0.1 * (turn as f64 / 7.0).sin()
    }

    /// The times of one submission's rounds, each divided by its factor, in ascending order.
    fn times_of(submission: usize, turns: &[Turn], factors: &[f64]) -> Vec<f64> {
        let own = turns.iter().zip(factors);
        let own = own.filter(|(turn, _)| turn.submission == submission);
        let mut times = Vec::from_iter(own.map(|(turn, factor)| turn.seconds / factor));
        times.sort_by(f64::total_cmp);
        times
    }

    #[test]
    fn slow_spells_are_taken_out() {
        for seed in 0..10 {
            let turns = grading(seed, CLASS, spells);
            let factors = drift_factors(&turns);
            for submission in 0..CLASS {
                let times = times_of(submission, &turns, &factors);
                let usual = (60 + submission) as f64;
                assert!((times[5] / usual - 1.0).abs() < 0.025, "{seed}: {times:?}");
                assert!(times[8] / times[2] < 1.05, "{seed}: {times:?}");
            }
        }
    }

    #[test]
    fn nothing_is_corrected_on_a_steady_machine_or_in_a_small_class() {
        for seed in 0..10 {
            for turns in [grading(seed, CLASS, |_, _| 1.0), grading(seed, 5, spells)] {
                assert!(drift_factors(&turns).iter().all(|&factor| factor == 1.0));
            }
        }
        assert!(drift_factors(&[]).is_empty());
    }

    #[test]
    fn no_round_is_corrected_to_a_time_that_its_code_has_never_had() {
        let slowness = |submission, turn: usize| match submission {
            0 => 1.0,
            1 => 1.0 + (turn % 2) as f64,
            _ => spells(submission, turn),
        };
        let turns = grading(1, CLASS, slowness);
        let factors = drift_factors(&turns);
        for submission in 0..CLASS {
            let real = times_of(submission, &turns, &vec![1.0; turns.len()]);
            let corrected = times_of(submission, &turns, &factors);
            assert!(corrected[0] > real[0] - 1e-9 && corrected[10] < real[10] + 1e-9);
        }
    }
}
