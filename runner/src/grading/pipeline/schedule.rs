//! Decides who gets another round, and in which order. This is pure.
//!
//! Rounds are made in passes, in each of which a submission has at most one. First everybody is
//! brought up to the least number of rounds. Then more go, up to the most, to those whose times are
//! too close to call against a rival's or against a threshold of the rubric, and to those whose
//! times decide the points of others.

use crate::hash;
use crate::spec::{ComparedTime, ComparedTimes, SpeedFormula};
use crate::timing::{Interval, Rounds};

/// A time is too close to call if the ends of its interval earn points that differ by more than
/// this share of the formula's maximum.
const NEGLIGIBLE_SHARE_OF_POINTS: f64 = 0.02;

/// Somebody whose time can change marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeOwner<'a> {
    /// A student of the group with this name.
    Student(&'a str),
    /// REF or FAST.
    Baseline(ComparedTime),
}

/// All that decides whether one submission gets another round.
#[derive(Clone, Copy, Debug)]
pub(super) struct Participant<'a> {
    /// Whether it has failed nothing so far.
    pub is_passing: bool,
    /// The number of its rounds, with those of an interrupted run.
    pub rounds: usize,
    /// Whether it has had a round in this run.
    pub has_had_turn: bool,
    /// Whose time it is, if that time can change anybody's marks.
    pub owner: Option<TimeOwner<'a>>,
    /// The time that its rounds give so far.
    pub seconds: Option<f64>,
    /// How well its rounds pin its time down.
    pub interval: Option<Interval>,
}

/// A time that stands from an earlier grading.
pub struct RecordedTime<'a> {
    /// The label of the benchmark at which it was taken.
    pub benchmark: &'a str,
    /// Whose time it is.
    pub owner: TimeOwner<'a>,
    /// The time.
    pub seconds: f64,
    /// How well the time is known.
    pub interval: Interval,
}

/// The rules for the rounds at one benchmark.
pub(super) struct Schedule<'s> {
    /// The least and the most rounds.
    pub limits: Rounds,
    /// Whether times at this benchmark take positions.
    pub has_positions: bool,
    /// What a time at this benchmark earns.
    pub formula: Option<&'s SpeedFormula>,
    /// The times at this benchmark that stand from earlier.
    pub recorded: Vec<&'s RecordedTime<'s>>,
}

impl Schedule<'_> {
    /// Whether `participant` can still get a round. If not, its outcome can be made.
    pub fn may_go_on(&self, participant: &Participant) -> bool {
        let most = match participant.owner {
            Some(TimeOwner::Student(_)) => self.limits.most,
            Some(TimeOwner::Baseline(time)) if self.compares_with(time) => self.limits.most,
            _ => self.limits.least,
        };
        // The rounds of an interrupted run count, but the rules are judged by one made here.
        participant.is_passing && (participant.rounds < most || !participant.has_had_turn)
    }

    /// The indices of the `participants` who have a round in the next pass, in ascending order.
    pub fn next_pass(&self, participants: &[Participant]) -> Vec<usize> {
        let owed = participants.iter().filter(|it| self.is_owed_round(it));
        let fewest_rounds = owed.map(|participant| participant.rounds).min();

        let has_turn = |&index: &usize| {
            let participant = &participants[index];
            match fewest_rounds {
                Some(fewest) => self.is_owed_round(participant) && participant.rounds == fewest,
                None => self.may_go_on(participant) && self.needs_more(index, participants),
            }
        };
        (0..participants.len()).filter(has_turn).collect()
    }

    fn is_owed_round(&self, participant: &Participant) -> bool {
        let has_too_few = participant.rounds < self.limits.least || !participant.has_had_turn;
        participant.is_passing && has_too_few
    }

    fn compares_with(&self, time: ComparedTime) -> bool {
        self.formula.is_some_and(|it| it.compares_with(time))
    }

    fn needs_more(&self, index: usize, participants: &[Participant]) -> bool {
        let own = &participants[index];
        let (Some(seconds), Some(interval)) = (own.seconds, own.interval) else {
            return false;
        };
        let Some(TimeOwner::Student(group)) = own.owner else {
            // A baseline gets this far only if everybody's points hang on its time.
            return true;
        };

        let mut others = ComparedTimes::default();
        for (owner, their_seconds, their_interval) in self.times_beside(index, participants) {
            match owner {
                TimeOwner::Baseline(time) => others.add(time, their_seconds),
                TimeOwner::Student(their_group) if their_group != group => {}
                TimeOwner::Student(_) => {
                    if self.has_positions && interval.is_too_close_to(their_interval) {
                        return true;
                    }
                    others.add(ComparedTime::Best, their_seconds);
                }
            }
        }
        let is_fastest = others.best.is_none_or(|best| seconds <= best);
        if is_fastest && self.compares_with(ComparedTime::Best) {
            return true;
        }
        self.formula
            .is_some_and(|formula| is_near_threshold(formula, interval, others))
    }

    /// Every time that can change marks, but for that of the participant at `index`.
    fn times_beside<'p>(
        &'p self,
        index: usize,
        participants: &'p [Participant],
    ) -> impl Iterator<Item = (TimeOwner<'p>, f64, Interval)> {
        let fresh = participants
            .iter()
            .enumerate()
            .filter(move |&(other, it)| other != index && it.is_passing)
            .filter_map(|(_, it)| Some((it.owner?, it.seconds?, it.interval?)));
        let recorded = self.recorded.iter();
        fresh.chain(recorded.map(|it| (it.owner, it.seconds, it.interval)))
    }
}

/// Whether the points of a time depend on where in `interval` it truly lies.
fn is_near_threshold(formula: &SpeedFormula, interval: Interval, others: ComparedTimes) -> bool {
    let most = formula.points(interval.low, others).earned;
    let least = formula.points(interval.high, others).earned;
    (most - least).abs() > NEGLIGIBLE_SHARE_OF_POINTS * formula.maximum()
}

/// Puts the `turns` of the pass with this `number`, from 1, in the order in which they are taken.
///
/// The order changes so that nobody always follows the same neighbour. The first pass keeps the
/// order in which outcomes are recorded.
pub(super) fn shuffle(turns: &mut [usize], seed: u64, number: usize) {
    if number > 1 {
        turns
            .sort_by_cached_key(|index| hash::of(&[format!("{seed} {number} {index}").as_bytes()]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::{SCALE, task};

    const LIMITS: Rounds = Rounds { least: 2, most: 4 };

    fn around(seconds: f64) -> Interval {
        Interval {
            low: seconds * 0.9,
            high: seconds * 1.1,
        }
    }

    /// A passing student of the group `a`, who has had so many `rounds` in this run.
    fn student(rounds: usize, seconds: f64) -> Participant<'static> {
        Participant {
            is_passing: true,
            rounds,
            has_had_turn: rounds > 0,
            owner: Some(TimeOwner::Student("a")),
            seconds: Some(seconds),
            interval: Some(around(seconds)),
        }
    }

    fn race<'s>(recorded: Vec<&'s RecordedTime<'s>>) -> Schedule<'s> {
        Schedule {
            limits: LIMITS,
            has_positions: true,
            formula: None,
            recorded,
        }
    }

    #[test]
    fn all_get_the_least_rounds_and_then_close_rivals_get_more() {
        let failed = |participant| Participant {
            is_passing: false,
            ..participant
        };
        let resumed = |participant| Participant {
            has_had_turn: false,
            ..participant
        };
        let in_group = |group: Option<&'static str>, it| Participant {
            owner: group.map(TimeOwner::Student),
            ..it
        };
        let settled = student(2, 1.0);

        let table: [(&str, [Participant; 2], &[usize]); 11] = [
            ("new", [student(0, 1.0), student(0, 9.0)], &[0, 1]),
            ("behind", [student(1, 1.0), student(0, 9.0)], &[1]),
            ("owed before close", [settled, student(1, 1.0)], &[1]),
            ("failed", [failed(student(0, 1.0)), student(1, 9.0)], &[1]),
            ("resumed", [resumed(student(3, 1.0)), student(2, 9.0)], &[0]),
            ("apart", [settled, student(2, 9.0)], &[]),
            ("close", [settled, student(3, 1.05)], &[0, 1]),
            ("at the most", [settled, student(4, 1.0)], &[0]),
            ("failed rival", [settled, failed(settled)], &[]),
            ("other group", [settled, in_group(Some("b"), settled)], &[]),
            ("no position", [settled, in_group(None, settled)], &[]),
        ];
        for (name, participants, expected) in table {
            assert_eq!(
                race(Vec::new()).next_pass(&participants),
                expected,
                "{name}"
            );
        }
    }

    #[test]
    fn a_recorded_time_is_a_rival_in_its_own_group() {
        let table: [(&str, f64, &[usize]); 3] =
            [("a", 1.0, &[0]), ("a", 9.0, &[]), ("b", 1.0, &[])];
        for (group, seconds, expected) in table {
            let rival = RecordedTime {
                benchmark: "",
                owner: TimeOwner::Student(group),
                seconds,
                interval: around(seconds),
            };
            let turns = race(vec![&rival]).next_pass(&[student(2, 1.0)]);
            assert_eq!(turns, expected, "{group} {seconds}");
        }
    }

    #[test]
    fn more_rounds_go_to_times_near_a_threshold_and_to_those_that_others_are_compared_with() {
        let fast = Participant {
            owner: Some(TimeOwner::Baseline(ComparedTime::Fast)),
            ..student(2, 1.0)
        };
        let participants = [fast, student(2, 2.0), student(2, 5.0)];
        let table: [(&str, &[usize]); 7] = [
            ("seconds <= 3 ? 4 : 0", &[]),
            ("seconds <= 2.1 ? 4 : 0", &[1]),
            ("seconds <= 5 * fast ? 4 : 0", &[0, 2]),
            ("seconds <= 2 * best ? 4 : 0", &[1]),
            ("seconds <= 2.5 * best ? 4 : 0", &[1, 2]),
            ("100 - seconds", &[]),
            ("10 - seconds", &[1, 2]),
        ];
        for (points, expected) in table {
            let task = task(&SCALE.replace("[bench]", &format!("[bench]\npoints = '{points}'")));
            let schedule = Schedule {
                formula: task.rubric.formula_of(&task.bench),
                ..race(Vec::new())
            };
            assert_eq!(schedule.next_pass(&participants), expected, "{points}");
        }
    }

    #[test]
    fn only_later_passes_are_shuffled_and_each_in_its_own_way() {
        let in_order: Vec<usize> = (0..20).collect();
        let pass = |number| {
            let mut turns = in_order.clone();
            shuffle(&mut turns, 1, number);
            turns
        };
        assert_eq!(pass(1), in_order);
        assert_ne!(pass(2), in_order);
        assert_ne!(pass(2), pass(3));
    }
}
