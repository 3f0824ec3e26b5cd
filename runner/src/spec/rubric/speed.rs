//! The points that a time earns. This is pure.

use super::points::{MAX_POINTS, rounded_points};
use crate::document::SpannedError;
use crate::formula::{Expr, ScalarFormula, Sizes};

/// The time of an instant answer. It is not 0, so that `best / seconds` has a value.
const INSTANT: f64 = 1e-30;
/// Two pairs of times of REF and FAST that are far apart. A maximum must be the same for both.
const SAMPLE_BASELINES: [(f64, f64); 2] = [(10.0, 1.0), (3e-3, 2e-3)];

/// A time that a formula may compare a submission's with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComparedTime {
    /// That of the instructor's plain solution.
    Reference,
    /// That of the instructor's fast solution.
    Fast,
    /// The shortest in the student's group.
    Best,
}

impl ComparedTime {
    /// Every such time.
    pub const ALL: [Self; 3] = [Self::Reference, Self::Fast, Self::Best];
    /// The times of the instructor's implementations.
    pub const BASELINES: [Self; 2] = [Self::Reference, Self::Fast];

    /// Its name in a formula. That of a baseline is also its folder's in `kernels/`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Reference => "ref",
            Self::Fast => "fast",
            Self::Best => "best",
        }
    }
}

/// The seconds that others took at one benchmark, as far as they are known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ComparedTimes {
    pub reference: Option<f64>,
    pub fast: Option<f64>,
    pub best: Option<f64>,
}

impl ComparedTimes {
    /// The seconds of `time`, if they are known.
    pub fn get(&self, time: ComparedTime) -> Option<f64> {
        match time {
            ComparedTime::Reference => self.reference,
            ComparedTime::Fast => self.fast,
            ComparedTime::Best => self.best,
        }
    }

    /// Takes `seconds` as `time`, unless a shorter time is known for it.
    pub fn add(&mut self, time: ComparedTime, seconds: f64) {
        let known = match time {
            ComparedTime::Reference => &mut self.reference,
            ComparedTime::Fast => &mut self.fast,
            ComparedTime::Best => &mut self.best,
        };
        *known = Some(known.map_or(seconds, |known| known.min(seconds)));
    }
}

/// What one time earns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpeedPoints {
    /// The points that it surely earns.
    pub earned: f64,
    /// The further points that depend on a time that is not known.
    pub unchecked: f64,
}

/// A formula of `seconds`, `ref`, `fast`, `best` and a benchmark's sizes.
#[derive(Clone, Debug)]
pub struct SpeedFormula {
    pub(super) formula: ScalarFormula<4>,
    maximum: f64,
}

impl SpeedFormula {
    /// Checks `expr`, which is written as `text`, for a benchmark with these `sizes`.
    pub(super) fn new(expr: Expr, text: &str, sizes: &Sizes) -> Result<Self, SpannedError> {
        let variables = [
            "seconds",
            ComparedTime::Reference.name(),
            ComparedTime::Fast.name(),
            ComparedTime::Best.name(),
        ];
        let formula = ScalarFormula::new(expr, text, sizes, variables)?;
        let [maximum, other_maximum] = SAMPLE_BASELINES.map(|(reference, fast)| {
            rounded_points(formula.value([INSTANT, reference, fast, INSTANT]))
        });

        let error = |message| SpannedError::new(formula.span(), message);
        let limit = "limit it, as in `min(10, 10 * fast / seconds)`";
        if maximum.is_nan() {
            let message = "this has no value for an instant answer, so there is no maximum";
            return Err(error(message.into()).help(limit));
        }
        if maximum > MAX_POINTS {
            let message = format!("an instant answer would earn over {MAX_POINTS} points");
            return Err(error(message).help(limit));
        }
        if maximum != other_maximum {
            let message = "what an instant answer earns depends on the time of `ref` or `fast`, \
                           so there is no maximum";
            return Err(error(message.into()).help(limit));
        }
        Ok(Self {
            formula,
            maximum: maximum.max(0.0),
        })
    }

    /// The formula as the spec wrote it, on one line.
    pub fn text(&self) -> &str {
        self.formula.text()
    }

    /// What an instant answer earns. No time earns more.
    pub fn maximum(&self) -> f64 {
        self.maximum
    }

    /// Whether the formula names `time`.
    pub fn compares_with(&self, time: ComparedTime) -> bool {
        self.formula.names(time.name())
    }

    /// Those of the times of `others` that are known, and with which `seconds` are compared.
    pub fn known_comparisons(
        &self,
        seconds: f64,
        others: ComparedTimes,
    ) -> Vec<(ComparedTime, f64)> {
        let others = ComparedTimes {
            best: others.best.map(|best| best.min(seconds)),
            ..others
        };
        let named = ComparedTime::ALL
            .into_iter()
            .filter(|&it| self.compares_with(it));
        named
            .filter_map(|time| Some((time, others.get(time)?)))
            .collect()
    }

    /// What `seconds` earn. A time that is not known is taken to be as hard to match as any can be,
    /// and what that costs is unchecked.
    pub fn points(&self, seconds: f64, others: ComparedTimes) -> SpeedPoints {
        let fast = others.fast.unwrap_or(INSTANT);
        let reference = others.reference.unwrap_or(fast + INSTANT);
        let best = others.best.unwrap_or(INSTANT);
        let value = self.value(seconds, reference, fast, best);
        let earned = rounded_points(value.min(self.maximum));

        let is_unknown = |time| self.compares_with(time) && others.get(time).is_none();
        let mut baselines = ComparedTime::BASELINES.into_iter();
        let most = if baselines.any(is_unknown) {
            self.maximum
        } else if is_unknown(ComparedTime::Best) {
            let as_the_best = self.value(seconds, reference, fast, seconds);
            as_the_best.clamp(earned, self.maximum)
        } else {
            earned
        };
        SpeedPoints {
            earned,
            unchecked: rounded_points(most - earned),
        }
    }

    /// The formula's value, or 0 where that is negative or no number.
    pub(super) fn value(&self, seconds: f64, reference: f64, fast: f64, best: f64) -> f64 {
        // A time that counts is itself among those of which `best` is the shortest.
        let values = [seconds, reference, fast, best.min(seconds)];
        self.formula.value(values).max(0.0)
    }
}
