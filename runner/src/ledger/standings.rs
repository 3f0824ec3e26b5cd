//! Ranks, positions and scores. None is stored: all follow from the ledger.

use std::collections::{BTreeMap, HashMap};

use super::{Hardware, Histories, Ledger, Record};
use crate::course::{Course, Entrant};
use crate::error::Result;
use crate::outcome::Verdict;
use crate::spec::Task;

#[derive(Debug)]
pub struct Row {
    pub entrant: Entrant,
    pub verdict: Verdict,
    pub seconds: Option<f64>,
    /// The order of first passing, within the group.
    pub rank: Option<u32>,
    /// The order by time, within the group.
    pub position: Option<u32>,
    pub score: f64,
    /// This result waits to be replaced: by a later attempt, or because the task or the hardware has changed.
    pub pending: bool,
}

/// One task's leaderboard: the timed rows, fastest first, then the rest.
#[derive(Debug)]
pub struct Board<'a> {
    pub task: &'a Task,
    pub hardware: Option<Hardware>,
    pub maximum: f64,
    pub rows: Vec<Row>,
}

#[derive(Debug, Default, serde::Serialize)]
pub struct Total {
    pub passed: usize,
    pub score: f64,
}

pub struct Standings<'a> {
    pub boards: Vec<Board<'a>>,
    /// By group, then by student.
    pub totals: BTreeMap<String, BTreeMap<String, Total>>,
}

/// The record whose hardware and spec a task's times must share to be compared.
pub fn latest_passed(histories: &Histories) -> Option<&Record> {
    histories
        .values()
        .flatten()
        .filter(|record| record.outcome.verdict == Verdict::Passed)
        .max_by_key(|record| record.graded)
}

impl<'a> Standings<'a> {
    pub fn read(course: &Course, tasks: &'a [Task]) -> Result<Self> {
        let ledger = Ledger::in_results(&course.results());
        let boards = tasks.iter().map(|task| Ok(Board::new(course, task, ledger.read(&task.name)?)));
        Ok(Self::new(boards.collect::<Result<_>>()?))
    }

    pub fn new(boards: Vec<Board<'a>>) -> Self {
        let mut totals: BTreeMap<_, BTreeMap<_, Total>> = BTreeMap::new();
        for row in boards.iter().flat_map(|board| &board.rows) {
            if let Entrant::Student { group, name } = &row.entrant {
                let total = totals.entry(group.clone()).or_default().entry(name.clone()).or_default();
                total.passed += usize::from(row.rank.is_some());
                total.score += row.score;
            }
        }
        Self { boards, totals }
    }
}

impl<'a> Board<'a> {
    pub fn new(course: &Course, task: &'a Task, mut histories: Histories) -> Self {
        histories.retain(|entrant, _| course.counts(entrant));
        let (points, spec_hash, standard) = (course.points(task), course.spec_hash(task), latest_passed(&histories));
        let comparable = |record: &Record| {
            standard.is_some_and(|other| (&other.hardware, &other.spec_hash) == (&record.hardware, &record.spec_hash))
        };
        let first_passes = histories.iter().filter_map(|(entrant, history)| {
            let passes = history.iter().filter(|record| record.outcome.verdict == Verdict::Passed);
            Some((passes.map(|record| record.arrival).min()?, entrant))
        });
        let mut first_passes: Vec<_> = first_passes.collect();
        first_passes.sort();
        let ranks = places(first_passes.into_iter().map(|(_, entrant)| entrant));

        let rows = histories.iter().filter_map(|(entrant, history)| {
            let latest = history.last()?;
            // An attempt that the machine could not check takes nothing away.
            let standing = history.iter().rfind(|record| record.is_checked()).unwrap_or(latest);
            let (verdict, seconds) = match standing.outcome.seconds {
                Some(_) if !comparable(standing) => (Verdict::NotChecked, None),
                seconds => (standing.outcome.verdict, seconds),
            };
            let outdated = standing.spec_hash != spec_hash || verdict == Verdict::NotChecked;
            let (rank, pending) =
                (ranks.get(entrant).copied(), standing.is_checked() && (outdated || !latest.is_checked()));
            Some(Row { entrant: entrant.clone(), verdict, seconds, rank, position: None, score: 0.0, pending })
        });
        let mut rows: Vec<_> = rows.collect();
        let time = |row: &Row| row.seconds.unwrap_or(f64::INFINITY);
        rows.sort_by(|a, b| {
            time(a).total_cmp(&time(b)).then(a.rank.unwrap_or(u32::MAX).cmp(&b.rank.unwrap_or(u32::MAX)))
        });

        let positions = places(rows.iter().filter(|row| row.seconds.is_some()).map(|row| &row.entrant));
        for row in &mut rows {
            row.position = positions.get(&row.entrant).copied();
            row.score = points.weight * (earned(points.rank, row.rank) + earned(points.position, row.position));
        }
        let maximum = points.weight * (f64::from(points.rank) + f64::from(points.position));
        Self { task, hardware: standard.map(|record| record.hardware.clone()), maximum, rows }
    }

    pub fn pending(&self) -> usize {
        self.rows.iter().filter(|row| row.pending).count()
    }
}

/// Numbers the students from 1 within each group. REF and FAST take no place.
fn places<'e>(order: impl Iterator<Item = &'e Entrant>) -> BTreeMap<Entrant, u32> {
    let mut taken: HashMap<&str, u32> = HashMap::new();
    order
        .filter_map(|entrant| {
            Some((entrant.clone(), *taken.entry(entrant.group()?).and_modify(|count| *count += 1).or_insert(1)))
        })
        .collect()
}

/// Any place earns at least 1, unless the course has turned this half off.
fn earned(first_place: u32, place: Option<u32>) -> f64 {
    place.map_or(0, |place| first_place.saturating_sub(place - 1).max(first_place.min(1))).into()
}
