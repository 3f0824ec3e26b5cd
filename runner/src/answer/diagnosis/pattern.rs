//! Patterns that wrong values make along one dimension.

/// So many right values in a row are no chance.
pub(super) const TELLING: usize = 16;

/// A stretch counts as wrong if this share of it is. Some values are right by chance, as zeros are
/// for half of a ReLU.
const DENSE: f64 = 0.4;
/// A period is looked for in so many values at the start, and then held against the rest.
const SAMPLE_FOR_A_PERIOD: usize = 1 << 16;
/// A period shows only if it comes round so many times.
const FEWEST_TURNS: usize = 3;
/// A longer period must be this much denser to win: every eighth value is half of every fourth.
const CLEARLY_DENSER: f64 = 1.5;

/// Which positions along one dimension are wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Every position from some index on.
    Tail {
        /// The first wrong position.
        start: usize,
    },
    /// The first few positions.
    Head {
        /// The number of wrong positions.
        length: usize,
    },
    /// The first few positions and the last few.
    Ends {
        /// The number of wrong positions at the start.
        head: usize,
        /// The number of wrong positions at the end.
        tail: usize,
    },
    /// One stretch in the middle.
    Stretch {
        /// The first wrong position.
        first: usize,
        /// The last wrong position.
        last: usize,
    },
    /// The same positions in every period.
    Periodic {
        /// The number of positions after which the pattern repeats.
        period: usize,
        /// The wrong positions within a period, in rising order.
        remainders: Vec<usize>,
    },
}

/// How wrong values are spread along one dimension.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Spread {
    /// Position does not say which values are wrong, or none is.
    Irregular,
    /// Hardly any value is right.
    Everywhere,
    /// Position singles out the wrong values.
    Only(Pattern),
}

impl Pattern {
    /// Whether the wrong positions lie at either end, or at both.
    pub fn is_edge(&self) -> bool {
        matches!(
            self,
            Self::Tail { .. } | Self::Head { .. } | Self::Ends { .. }
        )
    }
}

impl Spread {
    pub fn of(is_wrong: &[bool]) -> Self {
        let first = is_wrong.iter().position(|&is_wrong| is_wrong);
        let last = is_wrong.iter().rposition(|&is_wrong| is_wrong);
        let (Some(first), Some(last)) = (first, last) else {
            return Self::Irregular;
        };
        let total = is_wrong.len();
        let wrong = count_wrong(is_wrong);
        let span = last + 1 - first;
        let right_in_span = span - wrong;

        if right_in_span > total / 100
            && spares_enough(is_wrong)
            && let Some(ends) = both_ends(is_wrong, wrong)
        {
            return Self::Only(ends);
        }
        let has_gaps = right_in_span > 0;
        if has_gaps && let Some(periodic) = periodic(is_wrong) {
            return Self::Only(periodic);
        }

        // Where some values are right by chance, so may a few be at either end.
        let slack = if has_gaps { TELLING } else { 0 };
        let reaches_start = first <= slack;
        let reaches_end = total - 1 - last <= slack;
        let is_sparse = (wrong as f64) < DENSE * span as f64;
        let is_a_few_strays = has_gaps && wrong < TELLING / 2 && !reaches_end;
        if is_sparse || is_a_few_strays {
            return Self::Irregular;
        }
        match (reaches_start, reaches_end) {
            (true, true) => Self::Everywhere,
            (false, true) => Self::Only(Pattern::Tail { start: first }),
            (true, false) => Self::Only(Pattern::Head { length: last + 1 }),
            (false, false) => Self::Only(Pattern::Stretch { first, last }),
        }
    }

    /// The pattern, if position singles out the wrong values.
    pub fn pattern(self) -> Option<Pattern> {
        match self {
            Self::Only(pattern) => Some(pattern),
            Self::Irregular | Self::Everywhere => None,
        }
    }
}

pub(super) fn count_wrong(is_wrong: &[bool]) -> usize {
    is_wrong.iter().filter(|&&is_wrong| is_wrong).count()
}

/// Whether the right values are too many to be luck, and so mark off the wrong ones.
pub(super) fn spares_enough(is_wrong: &[bool]) -> bool {
    let right = is_wrong.len() - count_wrong(is_wrong);
    right >= TELLING.min(is_wrong.len().div_ceil(4))
}

/// `wrong` is the number of wrong values in all.
fn both_ends(is_wrong: &[bool], wrong: usize) -> Option<Pattern> {
    let head = is_wrong.iter().take_while(|&&is_wrong| is_wrong).count();
    let tail = wrong - head;
    let is_rest_at_end = !is_wrong[is_wrong.len() - tail..].contains(&false);
    if head > 0 && is_rest_at_end {
        Some(Pattern::Ends { head, tail })
    } else {
        None
    }
}

fn periodic(is_wrong: &[bool]) -> Option<Pattern> {
    let sample = &is_wrong[..is_wrong.len().min(SAMPLE_FOR_A_PERIOD)];
    // The small strides, and the usual sizes of a block.
    let periods = (2..=64).chain([128, 256, 512, 1024]);
    let best = periods
        .filter_map(|period| PeriodFit::of(sample, period))
        .reduce(|best, next| {
            if next.density > CLEARLY_DENSER * best.density {
                next
            } else {
                best
            }
        })?;

    let period = best.hits.len();
    let breaks_pattern = |(at, &is_wrong): (usize, &bool)| is_wrong && best.hits[at % period] == 0;
    if is_wrong.iter().enumerate().any(breaks_pattern) {
        return None;
    }
    let remainders = (0..period).filter(|&at| best.hits[at] > 0).collect();
    Some(Pattern::Periodic { period, remainders })
}

/// How well one period fits the wrong values.
struct PeriodFit {
    /// The number of wrong values at each position within the period.
    hits: Vec<usize>,
    /// The lowest share of wrong values at any position that has some.
    density: f64,
}

impl PeriodFit {
    /// It returns `None` if the period fits no better than luck would have it.
    fn of(sample: &[bool], period: usize) -> Option<Self> {
        let turns = sample.len() / period;
        if turns < FEWEST_TURNS {
            return None;
        }
        let mut hits = vec![0; period];
        for (at, &is_wrong) in sample.iter().enumerate() {
            hits[at % period] += usize::from(is_wrong);
        }
        let fewest_hits = *hits.iter().filter(|&&hits| hits > 0).min()?;
        let density = fewest_hits as f64 / turns as f64;

        let spared_positions = hits.iter().filter(|&&hits| hits == 0).count();
        // A pattern with no exceptions needs only half as many right values to be believed.
        let weight = if density >= 1.0 { 2 } else { 1 };
        let is_telling = spared_positions * turns * weight >= TELLING;
        let is_repeated = density * turns as f64 >= FEWEST_TURNS as f64;
        if density >= DENSE && is_repeated && is_telling {
            Some(Self { hits, density })
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Spread;

    #[test]
    fn a_value_that_is_right_by_luck_makes_no_pattern() {
        for lucky in 1..31 {
            let is_wrong: Vec<bool> = (0..32).map(|at| at != lucky).collect();
            assert_eq!(Spread::of(&is_wrong), Spread::Everywhere);
        }
    }
}
