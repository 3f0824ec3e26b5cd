//! Every task's leaderboard, and the totals.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::{Board, Detail, Ledger, Row};
use crate::course::{Course, Entrant, Pseudonyms};
use crate::error::Result;
use crate::spec::Task;

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Total {
    pub passed: usize,
    pub score: f64,
}

pub struct Standings<'a> {
    pub boards: Vec<Board<'a>>,
    /// By group, then by student.
    pub totals: BTreeMap<String, BTreeMap<String, Total>>,
}

impl<'a> Standings<'a> {
    pub fn read(course: &Course, tasks: &'a [Task]) -> Result<Self> {
        Self::read_in(Detail::Marks, course, tasks)
    }

    pub fn read_in(detail: Detail, course: &Course, tasks: &'a [Task]) -> Result<Self> {
        let ledger = Ledger::in_results(&course.results());
        ledger.require_none_left_behind(course, tasks)?;
        let listed = course.listed()?;
        let board = |task: &'a Task| Board::new(course, task, ledger.open(course, task)?, detail);
        // All are read before any fault is told, so that it is always the same one.
        let boards: Vec<_> = tasks.par_iter().map(board).collect();
        let boards: Vec<_> = boards.into_iter().collect::<Result<_>>()?;
        let with_rows: HashSet<_> = boards
            .iter()
            .flat_map(|board| &board.rows)
            .map(|row| row.entrant.name())
            .collect();
        // One whose group is not known is in that of their results, if they have any.
        let absent = listed
            .into_iter()
            .filter(|it| it.is_group_known || !with_rows.contains(&it.entrant.name()));
        let present = absent
            .map(|it| it.entrant)
            .filter(|entrant| !course.roster.has_withdrawn(entrant));
        Ok(Self::new(boards, present.collect()))
    }

    fn new(boards: Vec<Board<'a>>, listed: Vec<Entrant>) -> Self {
        let mut totals: BTreeMap<_, BTreeMap<_, Total>> = BTreeMap::new();
        for entrant in listed {
            if let Entrant::Student { group, name } = entrant {
                totals
                    .entry(group)
                    .or_default()
                    .insert(name, Total::default());
            }
        }
        for row in boards.iter().flat_map(|board| &board.rows) {
            if let Entrant::Student { group, name } = &row.entrant {
                let total = totals
                    .entry(group.clone())
                    .or_default()
                    .entry(name.clone())
                    .or_default();
                total.passed += usize::from(row.passed);
                total.score += row.score;
            }
        }
        Self { boards, totals }
    }

    /// Without the names, the commits, or any text that could hold a name.
    pub fn disguised(mut self, pseudonyms: &Pseudonyms) -> Self {
        for board in &mut self.boards {
            for row in &mut board.rows {
                row.entrant = pseudonyms.disguise(&row.entrant);
                for record in &mut row.history {
                    (record.commit, record.outcome.findings) = (None, Vec::new());
                }
            }
            // Those with neither a time nor a Rank stood in the order of their real names.
            let placed = board
                .rows
                .partition_point(|row| row.seconds.is_some() || row.rank.is_some());
            board.rows[placed..].sort_by(|a, b| a.entrant.cmp(&b.entrant));
        }
        let students = self
            .students()
            .map(|entrant| pseudonyms.disguise(&entrant))
            .collect();
        Self::new(self.boards, students)
    }

    /// Everyone who is listed or has a result, but for those who have withdrawn.
    pub fn students(&self) -> impl Iterator<Item = Entrant> {
        self.totals.iter().flat_map(|(group, students)| {
            students.keys().map(|name| Entrant::Student {
                group: group.clone(),
                name: name.clone(),
            })
        })
    }

    /// Each student's row on each board, where they have one.
    pub fn by_student(&self) -> BTreeMap<(&str, &str), Vec<Option<&Row>>> {
        let mut students = BTreeMap::new();
        for (group, names) in &self.totals {
            students.extend(
                names
                    .keys()
                    .map(|name| ((&**group, &**name), vec![None; self.boards.len()])),
            );
        }
        for (at, board) in self.boards.iter().enumerate() {
            for row in &board.rows {
                if let Entrant::Student { group, name } = &row.entrant {
                    students
                        .entry((&**group, &**name))
                        .or_insert_with(|| vec![None; self.boards.len()])[at] = Some(row);
                }
            }
        }
        students
    }

    pub fn maximum(&self) -> f64 {
        self.boards
            .iter()
            .fold(0.0, |sum, board| sum + board.maximum)
    }
}
