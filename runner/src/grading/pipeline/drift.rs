//! Keeps the order in which rounds were taken, so that the machine's drift can be taken out of them.

use super::examination::Examination;
use crate::spec::Case;
use crate::timing::{self, Turn};

/// The rounds that this run has taken at one benchmark.
#[derive(Default)]
pub(super) struct TurnLog {
    turns: Vec<Turn>,
    /// For each turn, the index of its round among those of its submission.
    rounds: Vec<usize>,
}

impl TurnLog {
    /// Takes in the round that the submission at `index` has just had.
    pub fn add(&mut self, index: usize, benchmark: &Case, examination: &Examination) {
        // A round that failed has no times.
        if !examination.is_passing() {
            return;
        }
        let rounds = &examination.timing(benchmark).rounds;
        let timed_calls = rounds.last().into_iter().flatten().skip(1);
        let fastest_call = timed_calls.copied().reduce(f64::min);
        let Some(seconds) = fastest_call else {
            return;
        };
        self.rounds.push(rounds.len() - 1);
        self.turns.push(Turn {
            submission: index,
            seconds,
        });
    }

    /// Corrects all rounds by what is now known.
    pub fn correct(&self, benchmark: &Case, examinations: &mut [Examination]) {
        let factors = timing::drift_factors(&self.turns);
        for ((turn, &round), factor) in self.turns.iter().zip(&self.rounds).zip(factors) {
            let timing = examinations[turn.submission].timing_mut(benchmark);
            // The rounds of an interrupted run stay as they are.
            timing.drift.resize(timing.rounds.len(), 1.0);
            timing.drift[round] = factor;
        }
    }
}
