//! Decides who gets another round, and in which order. This is pure.
//!
//! Rounds are made in passes, in each of which a submission has at most one. First everybody is
//! brought up to the least number of rounds. Then those whose times are too close to a rival's to
//! call get more, up to the most.

use crate::hash;
use crate::timing::{Interval, Rounds};

/// All that decides whether one submission gets another round.
#[derive(Clone, Copy, Debug)]
pub(super) struct Participant<'a> {
    /// Whether it has failed nothing so far.
    pub is_passing: bool,
    /// The number of its rounds, with those of an interrupted run.
    pub rounds: usize,
    /// Whether it has had a round in this run.
    pub has_had_turn: bool,
    /// The group in which its time takes a position, if it takes one.
    pub group: Option<&'a str>,
    /// How well its rounds pin its time down.
    pub interval: Option<Interval>,
}

/// A recorded time that competes for a position.
pub struct RivalTime {
    /// The group in which it competes.
    pub group: String,
    /// How well the time is known.
    pub interval: Interval,
}

/// The most rounds that a submission can get. Only a position in a `group` is worth extra ones.
pub(super) fn most_rounds(group: Option<&str>, limits: Rounds) -> usize {
    match group {
        Some(_) => limits.most,
        None => limits.least,
    }
}

impl Participant<'_> {
    /// Whether it can still get a round. If not, its outcome can be made.
    pub fn may_go_on(&self, limits: Rounds) -> bool {
        self.is_passing && self.rounds < most_rounds(self.group, limits)
    }

    /// The rounds of an interrupted run count, but the rules are judged by one that is made here.
    fn is_owed_round(&self, limits: Rounds) -> bool {
        self.may_go_on(limits) && (self.rounds < limits.least || !self.has_had_turn)
    }

    /// Its time, if that competes in `group`.
    fn time_in(&self, group: &str) -> Option<Interval> {
        if self.is_passing && self.group == Some(group) {
            self.interval
        } else {
            None
        }
    }
}

/// The indices of the `participants` who have a round in the next pass, in ascending order.
pub(super) fn next_pass(
    participants: &[Participant],
    recorded: &[RivalTime],
    limits: Rounds,
) -> Vec<usize> {
    let owed = participants
        .iter()
        .filter(|participant| participant.is_owed_round(limits));
    let fewest_rounds = owed.map(|participant| participant.rounds).min();

    let has_turn = |&index: &usize| {
        let participant = &participants[index];
        match fewest_rounds {
            Some(fewest) => participant.is_owed_round(limits) && participant.rounds == fewest,
            None => participant.may_go_on(limits) && has_close_rival(index, participants, recorded),
        }
    };
    (0..participants.len()).filter(has_turn).collect()
}

fn has_close_rival(index: usize, participants: &[Participant], recorded: &[RivalTime]) -> bool {
    let Some(group) = participants[index].group else {
        return false;
    };
    let Some(own_time) = participants[index].interval else {
        return false;
    };
    let fresh_times = participants
        .iter()
        .enumerate()
        .filter(|&(other, _)| other != index)
        .filter_map(|(_, other)| other.time_in(group));
    let recorded_times = recorded
        .iter()
        .filter(|rival| rival.group == group)
        .map(|rival| rival.interval);
    fresh_times
        .chain(recorded_times)
        .any(|rival| own_time.is_too_close_to(rival))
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
            group: Some("a"),
            interval: Some(around(seconds)),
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
        let in_group = |group, it| Participant { group, ..it };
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
            assert_eq!(next_pass(&participants, &[], LIMITS), expected, "{name}");
        }
    }

    #[test]
    fn a_recorded_time_is_a_rival_in_its_own_group() {
        let table: [(&str, f64, &[usize]); 3] =
            [("a", 1.0, &[0]), ("a", 9.0, &[]), ("b", 1.0, &[])];
        for (group, seconds, expected) in table {
            let rival = RivalTime {
                group: group.into(),
                interval: around(seconds),
            };
            let turns = next_pass(&[student(2, 1.0)], &[rival], LIMITS);
            assert_eq!(turns, expected, "{group} {seconds}");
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
