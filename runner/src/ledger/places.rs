//! Numbers the students of each group: Ranks by first passing, and positions by time.
//!
//! The instructor's implementations have no group, and take no place. All of this is pure.

use std::collections::{BTreeMap, HashMap};

use super::assessment::Assessment;
use super::row::{MeasuredTime, Row};
use crate::course::{Entrant, Ties};

/// Each student's place in their group, from 1.
pub(super) type Places = BTreeMap<Entrant, u32>;

/// Every entrant's assessment in one task.
pub(super) type Assessments<'a> = BTreeMap<&'a Entrant, Assessment<'a>>;

/// Hands out the places of one group in turn. Neighbours with equal keys share one, as in 1, 1, 3.
struct PlaceCounter<K> {
    taken: u32,
    last_key: Option<K>,
    last_place: u32,
}

impl<K> Default for PlaceCounter<K> {
    fn default() -> Self {
        Self {
            taken: 0,
            last_key: None,
            last_place: 0,
        }
    }
}

impl<K: PartialEq> PlaceCounter<K> {
    fn next_place(&mut self, key: K) -> u32 {
        self.taken = self.taken.saturating_add(1);
        if self.last_key.as_ref() != Some(&key) {
            self.last_key = Some(key);
            self.last_place = self.taken;
        }
        self.last_place
    }
}

/// The imported Ranks as they were published, and after them the rest in order of first passing.
pub(super) fn ranks(assessments: &Assessments) -> Places {
    let mut ranks = Places::new();
    let mut counters = HashMap::<&str, PlaceCounter<_>>::new();
    let mut first_passes = Vec::new();
    for (&entrant, assessment) in assessments {
        let Some(group) = entrant.group() else {
            continue;
        };
        if let Some(rank) = assessment.imported_rank() {
            ranks.insert(entrant.clone(), rank);
            let counter = counters.entry(group).or_default();
            counter.taken = counter.taken.max(rank);
        } else if let Some(order) = assessment.first_pass() {
            first_passes.push((order, group, entrant));
        }
    }
    first_passes.sort_by_key(|&(order, ..)| order);
    for (order, group, entrant) in first_passes {
        let rank = counters.entry(group).or_default().next_place(order);
        ranks.insert(entrant.clone(), rank);
    }
    ranks
}

/// The positions of the `rows` that have a time. The rows are in order, the fastest first.
pub(super) fn positions(rows: &[Row], ties: Ties) -> Places {
    match ties {
        Ties::Strict => strict_positions(rows),
        Ties::Shared => shared_positions(rows),
    }
}

fn strict_positions(rows: &[Row]) -> Places {
    let mut positions = Places::new();
    let mut taken = HashMap::<&str, u32>::new();
    for row in rows.iter().filter(|row| row.seconds.is_some()) {
        if let Some(group) = row.entrant.group() {
            let position = taken.entry(group).or_default();
            *position += 1;
            positions.insert(row.entrant.clone(), *position);
        }
    }
    positions
}

/// A student's measured time.
struct TimedStudent<'a> {
    student: &'a Entrant,
    time: &'a MeasuredTime,
}

/// A position is one plus the number of students in the group who are measurably faster.
fn shared_positions(rows: &[Row]) -> Places {
    let mut groups = HashMap::<&str, Vec<_>>::new();
    for row in rows {
        if let Some(group) = row.entrant.group()
            && let Some(time) = &row.measured
        {
            let student = &row.entrant;
            let members = groups.entry(group).or_default();
            members.push(TimedStudent { student, time });
        }
    }
    groups
        .into_values()
        .flat_map(shared_positions_in_group)
        .collect()
}

/// Copies of one source all take the best position that any of them has.
fn shared_positions_in_group(mut members: Vec<TimedStudent>) -> Places {
    members.sort_by(|a, b| a.time.interval.high.total_cmp(&b.time.interval.high));
    let mut best_by_source = HashMap::new();
    for TimedStudent { time, .. } in &members {
        let faster =
            members.partition_point(|other| other.time.interval.is_faster_than(time.interval));
        let position = faster as u32 + 1;
        let best = best_by_source.entry(&time.source_hash).or_insert(position);
        *best = position.min(*best);
    }
    members
        .iter()
        .map(|timed| {
            (
                timed.student.clone(),
                best_by_source[&timed.time.source_hash],
            )
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::course::EarlierSpecs;
    use crate::ledger::record::Imported;
    use crate::ledger::testing::{history, rules, student};

    #[test]
    fn ranks_go_by_first_pass_within_a_group_and_follow_the_imported_ones() {
        // The student, their history, their published Rank, and the Rank that they get.
        let table = [
            ("a/ann", "P", None, Some(1)),
            ("a/bob", "P", None, Some(1)),
            ("a/cat", "FP", None, Some(3)),
            ("a/dan", "F", None, None),
            ("b/eve", "FFP", Some(4), Some(4)),
            ("b/fay", "P", None, Some(5)),
        ];
        let histories = table.map(|(name, story, published, _)| {
            let mut history = history(story);
            if published.is_some() {
                history.records[0].imported = Some(Imported {
                    rank: published,
                    row: 0,
                });
            }
            (student(name), history)
        });
        let earlier_specs = EarlierSpecs::default();
        let assessments = histories
            .iter()
            .map(|(student, history)| (student, Assessment::new(history, rules(&earlier_specs))))
            .collect();

        let ranks = ranks(&assessments);

        for (name, _, _, expected) in table {
            assert_eq!(ranks.get(&student(name)).copied(), expected, "{name}");
        }
    }
}
