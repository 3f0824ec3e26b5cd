//! One task's Ranks, positions and scores. None is stored, but for an imported Rank: all follow from the ledger.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use rayon::prelude::*;

use super::doubts::{self, Doubt};
use super::{Assessment, Hardware, Histories, History, Record, TaskLedger, Terms, ties};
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
    /// A version waits to be checked, the Rank is in doubt, or the task, a header or the hardware has changed.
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
    pub doubts: Vec<Doubt>,
}

/// What a board's rows hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Marks,
    /// Each row's `history` too, which a large class feels.
    Attempts,
}

/// What the course asks of everyone in one task.
pub struct TaskTerms<'a> {
    course: &'a Course,
    task: &'a Task,
    pub spec_hash: String,
    adopted: Option<Timestamp>,
}

impl<'a> TaskTerms<'a> {
    pub fn new(course: &'a Course, task: &'a Task, contents: &TaskLedger) -> Self {
        Self {
            course,
            task,
            spec_hash: course.spec_hash(task),
            adopted: contents.adopted(),
        }
    }

    pub fn assess<'h>(&'h self, entrant: &Entrant, history: &'h History) -> Assessment<'h> {
        let roster = &self.course.roster;
        let terms = Terms {
            spec_hash: &self.spec_hash,
            earlier_specs: self.course.earlier_specs(),
            deadline: roster.deadline_for(&self.task.name, entrant),
            begins: roster.begins,
            adopted: self.adopted,
        };
        Assessment::new(history, terms)
    }
}

/// The record whose hardware and spec a task's times must share to be compared.
pub fn latest_passed<'h>(histories: &'h Histories, spec_hash: &str) -> Option<&'h Record> {
    let passes = histories
        .values()
        .flat_map(|history| &history.records)
        .filter(|record| record.passed());
    passes.max_by_key(|record| {
        (
            record.imported.is_none(),
            record.spec_hash == spec_hash,
            record.graded,
        )
    })
}

impl<'a> Board<'a> {
    pub fn new(
        course: &Course,
        task: &'a Task,
        contents: TaskLedger,
        detail: Detail,
    ) -> Result<Self> {
        let roster = &course.roster;
        let terms = TaskTerms::new(course, task, &contents);
        let mut histories = contents.histories;
        histories.retain(|entrant, _| course.counts(entrant));
        roster.require_groups(histories.keys())?;
        let decided = course.decided_on(task)?;
        for entrant in &decided {
            histories.entry(entrant.clone()).or_default();
        }
        let points = course.points(task);
        let standard = latest_passed(&histories, &terms.spec_hash);
        let assessments = histories
            .par_iter()
            .map(|(entrant, history)| (entrant, terms.assess(entrant, history)));
        let assessments = Vec::from_par_iter(
            assessments.filter(|(entrant, it)| !it.is_empty() || decided.contains(entrant)),
        );
        let ranks = ranks(&assessments);
        let doubts = doubts::find(&assessments);

        // A Rank is never handed on, so those who leave do so after the Ranks are given.
        let present = assessments
            .par_iter()
            .filter(|(entrant, _)| !roster.has_withdrawn(entrant));
        let rows = present.map(|(entrant, assessment)| {
            let mut row = Row::new(entrant, assessment, ranks.get(entrant).copied());
            if detail == Detail::Attempts {
                row.history = assessment.attempts();
            }
            row.standing(assessment, standard)
                .overridden_by(roster.override_for(&task.name, entrant))
        });
        // Another machine's FAST is no measure here, and the course may have none to replace it.
        let is_foreign =
            |row: &Row| row.entrant.group().is_none() && row.imported.is_some() && row.pending;
        let mut rows: Vec<_> = rows.filter(|row| !is_foreign(row)).collect();
        let time = |row: &Row| row.seconds.unwrap_or(f64::INFINITY);
        let among_equals = |row: &Row| {
            (
                row.seconds.and(row.imported),
                row.rank.unwrap_or(u32::MAX),
                row.imported,
            )
        };
        rows.sort_by(|a, b| {
            time(a)
                .total_cmp(&time(b))
                .then(among_equals(a).cmp(&among_equals(b)))
        });

        let timed = rows
            .iter()
            .filter(|row| row.seconds.is_some())
            .map(|row| &row.entrant);
        // Published times have no intervals, and keep their published order.
        let ties = if rows
            .iter()
            .any(|row| row.seconds.and(row.imported).is_some())
        {
            Ties::Strict
        } else {
            course.ties()
        };
        let positions = match ties {
            Ties::Strict => places(timed.zip(0..), HashMap::new()),
            Ties::Shared => ties::positions(&rows),
        };
        for row in &mut rows {
            row.pending |= doubts.iter().any(|doubt| doubt.entrant == row.entrant);
            row.position = positions.get(&row.entrant).copied();
            let earned =
                points.weight * (points.for_rank(row.rank) + points.for_position(row.position));
            row.score = row
                .overridden
                .as_ref()
                .and_then(|decision| decision.score)
                .unwrap_or(earned);
        }
        let maximum = points.weight * (f64::from(points.rank) + f64::from(points.position));
        let (hardware, deadline) = (
            standard.map(|record| record.hardware.clone()),
            roster.deadline(&task.name),
        );
        Ok(Self {
            task,
            hardware,
            deadline,
            points,
            ties,
            maximum,
            rows,
            doubts,
        })
    }

    pub fn pending(&self) -> usize {
        self.rows.iter().filter(|row| row.pending).count()
    }
}

impl Row {
    fn new(entrant: &Entrant, assessment: &Assessment, rank: Option<u32>) -> Self {
        Self {
            entrant: entrant.clone(),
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
            deadline: assessment.deadline,
            overridden: None,
            history: Vec::new(),
        }
    }

    /// With the result that stands.
    fn standing(self, assessment: &Assessment, standard: Option<&Record>) -> Self {
        let Some(standing) = assessment.standing_result() else {
            let late = assessment
                .latest_late()
                .filter(|_| assessment.standing().is_none());
            let result = late.and_then(|version| assessment.result(version));
            let verdict = result.map_or(self.verdict, |record| record.outcome.verdict);
            return Self {
                verdict,
                late: late.is_some(),
                pending: assessment.is_pending(),
                ..self
            };
        };
        let comparable = standard.is_some_and(|other| {
            (&other.hardware, &other.spec_hash) == (&standing.hardware, &standing.spec_hash)
        });
        let (verdict, seconds) = match standing.outcome.seconds {
            Some(_) if !comparable => (Verdict::NotChecked, None),
            seconds => (standing.outcome.verdict, seconds),
        };
        let is_superseded =
            standing.imported.is_some() && standard.is_some_and(|other| other.imported.is_none());
        let pending = standing.is_checked() && (is_superseded || verdict == Verdict::NotChecked)
            || assessment.is_pending();
        let (rounds, source_hash) = (standing.outcome.samples.len(), standing.source_hash.clone());
        let measured = seconds
            .and(Interval::of(&standing.outcome.samples))
            .map(|interval| Measured {
                interval,
                rounds,
                source_hash,
            });
        Self {
            verdict,
            seconds,
            measured,
            pending,
            imported: standing.imported.map(|it| it.row),
            ..self
        }
    }

    fn overridden_by(self, decision: Option<&Override>) -> Self {
        let row = Self {
            overridden: decision.cloned(),
            ..self
        };
        match decision.and_then(|decision| decision.verdict) {
            None => row,
            Some(verdict @ Verdict::Passed) => Self {
                verdict,
                passed: true,
                late: false,
                ..row
            },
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

/// The imported ones as they were published, and after them the rest in the order of first passing.
fn ranks(assessments: &[(&Entrant, Assessment)]) -> BTreeMap<Entrant, u32> {
    let mut pinned = BTreeMap::new();
    let mut highest = HashMap::new();
    let mut first_passes = Vec::new();
    for &(entrant, ref assessment) in assessments {
        let Some(group) = entrant.group() else {
            continue;
        };
        if let Some(rank) = assessment.pinned_rank() {
            pinned.insert(entrant.clone(), rank);
            highest
                .entry(group)
                .and_modify(|highest| *highest = rank.max(*highest))
                .or_insert(rank);
        } else if let Some(order) = assessment.first_pass() {
            first_passes.push((entrant, order));
        }
    }
    first_passes.sort_by_key(|&(_, order)| order);
    pinned.extend(places(first_passes.into_iter(), highest));
    pinned
}

/// Numbers the students within each group, after the places that are `taken`. Neighbours with equal keys share a place,
/// as in 1, 1, 3. REF and FAST take none.
fn places<'e, K: Copy + PartialEq>(
    order: impl Iterator<Item = (&'e Entrant, K)>,
    mut taken: HashMap<&'e str, u32>,
) -> BTreeMap<Entrant, u32> {
    let mut places = BTreeMap::new();
    let mut previous = HashMap::new();
    for (entrant, key) in order {
        let Some(group) = entrant.group() else {
            continue;
        };
        let count = taken.entry(group).or_default();
        *count = count.saturating_add(1);
        let place = match previous.get(group) {
            Some(&(their_key, their_place)) if their_key == key => their_place,
            _ => *count,
        };
        previous.insert(group, (key, place));
        places.insert(entrant.clone(), place);
    }
    places
}
