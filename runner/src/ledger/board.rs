//! One task's Ranks, positions and scores. None is stored, but for an imported Rank: all follow from the ledger.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::{Hardware, Histories, Record, ties};
use crate::course::{Course, Entrant, Override, Points, Ties};
use crate::error::Result;
use crate::outcome::Verdict;
use crate::spec::Task;
use crate::timing::Interval;

#[derive(Debug)]
pub struct Row {
    pub entrant: Entrant,
    pub verdict: Verdict,
    pub seconds: Option<f64>,
    /// An imported time has none.
    pub measured: Option<Measured>,
    /// The order of first passing, within the group.
    pub rank: Option<u32>,
    /// The order by time, within the group.
    pub position: Option<u32>,
    /// It counts among the tasks that the student has passed.
    pub passed: bool,
    pub score: f64,
    /// This result waits to be replaced: by a later attempt, or because the task or the hardware has changed.
    pub pending: bool,
    /// Every attempt came after the deadline.
    pub late: bool,
    /// Its place in the published table, if the result is from there.
    pub imported: Option<usize>,
    pub deadline: Option<Timestamp>,
    pub overridden: Option<Override>,
    pub history: Vec<Record>,
}

/// What stands behind a time.
#[derive(Debug)]
pub struct Measured {
    pub interval: Interval,
    pub rounds: usize,
    pub source_hash: String,
}

/// One task's leaderboard: the timed rows, fastest first, then the rest.
#[derive(Debug)]
pub struct Board<'a> {
    pub task: &'a Task,
    pub hardware: Option<Hardware>,
    pub deadline: Option<Timestamp>,
    pub points: Points,
    pub ties: Ties,
    pub maximum: f64,
    pub rows: Vec<Row>,
}

/// The record whose hardware and spec a task's times must share to be compared.
pub fn latest_passed(histories: &Histories) -> Option<&Record> {
    let passes = histories.values().flatten().filter(|record| record.outcome.verdict == Verdict::Passed);
    passes.max_by_key(|record| (record.imported.is_none(), record.graded))
}

impl<'a> Board<'a> {
    pub fn new(course: &Course, task: &'a Task, mut histories: Histories) -> Result<Self> {
        let roster = &course.roster;
        for entrant in course.overridden(task)? {
            histories.entry(entrant).or_default();
        }
        histories.retain(|entrant, _| course.counts(entrant));
        let (points, spec_hash, standard) =
            (course.points(task), course.spec_hash(task), latest_passed(&histories).cloned());
        let ranks = ranks(&histories, |entrant| roster.deadline_for(&task.name, entrant));

        // A Rank is never handed on, so those who leave do so after the Ranks are given.
        let present = histories.into_iter().filter(|(entrant, _)| !roster.has_withdrawn(entrant));
        let rows = present.map(|(entrant, history)| {
            let (rank, deadline) = (ranks.get(&entrant).copied(), roster.deadline_for(&task.name, &entrant));
            let overridden = roster.override_for(&task.name, &entrant);
            let deadline = deadline.map(|deadline| since_import(deadline, &history));
            Row::new(entrant, history, rank, deadline).standing(standard.as_ref(), &spec_hash).overridden_by(overridden)
        });
        // Another machine's FAST is no measure here, and the course may have none to replace it.
        let is_foreign = |row: &Row| row.entrant.group().is_none() && row.imported.is_some() && row.pending;
        let mut rows: Vec<_> = rows.filter(|row| !is_foreign(row)).collect();
        let time = |row: &Row| row.seconds.unwrap_or(f64::INFINITY);
        let among_equals = |row: &Row| (row.seconds.and(row.imported), row.rank.unwrap_or(u32::MAX), row.imported);
        rows.sort_by(|a, b| time(a).total_cmp(&time(b)).then(among_equals(a).cmp(&among_equals(b))));

        let timed = rows.iter().filter(|row| row.seconds.is_some()).map(|row| &row.entrant);
        // Published times have no intervals, and keep their published order.
        let ties =
            if rows.iter().any(|row| row.seconds.and(row.imported).is_some()) { Ties::Strict } else { course.ties() };
        let positions = match ties {
            Ties::Strict => places(timed, HashMap::new()),
            Ties::Shared => ties::positions(&rows),
        };
        for row in &mut rows {
            row.position = positions.get(&row.entrant).copied();
            let earned = points.weight * (points.for_rank(row.rank) + points.for_position(row.position));
            row.score = row.overridden.as_ref().and_then(|decision| decision.score).unwrap_or(earned);
        }
        let maximum = points.weight * (f64::from(points.rank) + f64::from(points.position));
        let (hardware, deadline) = (standard.map(|record| record.hardware), roster.deadline(&task.name));
        Ok(Self { task, hardware, deadline, points, ties, maximum, rows })
    }

    pub fn pending(&self) -> usize {
        self.rows.iter().filter(|row| row.pending).count()
    }
}

impl Row {
    fn new(entrant: Entrant, history: Vec<Record>, rank: Option<u32>, deadline: Option<Timestamp>) -> Self {
        Self {
            entrant,
            verdict: Verdict::NotChecked,
            seconds: None,
            measured: None,
            rank,
            position: None,
            passed: rank.is_some(),
            score: 0.0,
            pending: false,
            late: false,
            imported: None,
            deadline,
            overridden: None,
            history,
        }
    }

    /// With the result that stands.
    fn standing(self, standard: Option<&Record>, spec_hash: &str) -> Self {
        let mut on_time = self.history.iter().filter(|record| !record.is_late(self.deadline));
        let Some(latest) = on_time.clone().next_back() else {
            let verdict = self.history.last().map_or(self.verdict, |record| record.outcome.verdict);
            return Self { verdict, late: !self.history.is_empty(), ..self };
        };
        // An attempt that the machine could not check takes nothing away.
        let standing = on_time.rfind(|record| record.is_checked()).unwrap_or(latest);
        let comparable = standard
            .is_some_and(|other| (&other.hardware, &other.spec_hash) == (&standing.hardware, &standing.spec_hash));
        let (verdict, seconds) = match standing.outcome.seconds {
            Some(_) if !comparable => (Verdict::NotChecked, None),
            seconds => (standing.outcome.verdict, seconds),
        };
        let outdated = match standing.imported {
            Some(_) => standard.is_some_and(|other| other.imported.is_none()),
            None => standing.spec_hash != spec_hash,
        };
        let pending = standing.is_checked() && (outdated || verdict == Verdict::NotChecked || !latest.is_checked());
        let (rounds, source_hash) = (standing.outcome.samples.len(), standing.source_hash.clone());
        let measured = seconds.and(Interval::of(&standing.outcome.samples)).map(|interval| Measured {
            interval,
            rounds,
            source_hash,
        });
        Self { verdict, seconds, measured, pending, imported: standing.imported.map(|it| it.row), ..self }
    }

    fn overridden_by(self, decision: Option<&Override>) -> Self {
        let row = Self { overridden: decision.cloned(), ..self };
        match decision.and_then(|decision| decision.verdict) {
            None => row,
            Some(verdict @ Verdict::Passed) => Self { verdict, passed: true, late: false, ..row },
            Some(verdict) => Self {
                verdict,
                passed: false,
                late: false,
                pending: false,
                seconds: None,
                measured: None,
                rank: None,
                ..row
            },
        }
    }
}

/// A published pass was accepted. If git has nothing from before the deadline, what it had at the import stands for it.
fn since_import(deadline: Timestamp, history: &[Record]) -> Timestamp {
    let has_own = history.iter().any(|record| record.imported.is_none() && !record.is_late(Some(deadline)));
    let accepted = history.iter().find(|record| !has_own && record.imported.is_some_and(|it| it.rank.is_some()));
    accepted.map_or(deadline, |record| record.graded.max(deadline))
}

/// The imported ones as they were published, and after them the rest in the order of first passing.
fn ranks(histories: &Histories, deadline: impl Fn(&Entrant) -> Option<Timestamp>) -> BTreeMap<Entrant, u32> {
    let (mut pinned, mut highest, mut first_passes) = (BTreeMap::new(), HashMap::new(), Vec::new());
    for (entrant, history) in histories {
        let Some(group) = entrant.group() else { continue };
        if let Some(rank) = history.iter().rev().find_map(|record| record.imported?.rank) {
            pinned.insert(entrant.clone(), rank);
            highest.entry(group).and_modify(|highest| *highest = rank.max(*highest)).or_insert(rank);
        } else {
            let passes =
                history.iter().filter(|it| it.outcome.verdict == Verdict::Passed && !it.is_late(deadline(entrant)));
            first_passes.extend(passes.map(|record| (record.arrival.order(), entrant)).min());
        }
    }
    first_passes.sort();
    pinned.extend(places(first_passes.into_iter().map(|(_, entrant)| entrant), highest));
    pinned
}

/// Numbers the students within each group, after the places that are `taken`. REF and FAST take none.
fn places<'e>(order: impl Iterator<Item = &'e Entrant>, mut taken: HashMap<&'e str, u32>) -> BTreeMap<Entrant, u32> {
    let place = |entrant: &'e Entrant| {
        let count = taken.entry(entrant.group()?).or_default();
        *count = count.saturating_add(1);
        Some((entrant.clone(), *count))
    };
    order.filter_map(place).collect()
}
