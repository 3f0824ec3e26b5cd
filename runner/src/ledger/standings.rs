//! Every task's leaderboard, and the totals.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Board, Ledger, Row};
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
        let ledger = Ledger::in_results(&course.results());
        let board = |task: &'a Task| Board::new(course, task, ledger.histories(&task.name, &course.roster)?);
        // All are read before any fault is told, so that it is always the same one.
        let boards: Vec<_> = tasks.par_iter().map(board).collect();
        Ok(Self::new(boards.into_iter().collect::<Result<_>>()?))
    }

    fn new(boards: Vec<Board<'a>>) -> Self {
        let mut totals: BTreeMap<_, BTreeMap<_, Total>> = BTreeMap::new();
        for row in boards.iter().flat_map(|board| &board.rows) {
            if let Entrant::Student { group, name } = &row.entrant {
                let total = totals.entry(group.clone()).or_default().entry(name.clone()).or_default();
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
                row.overridden.iter_mut().for_each(|decision| decision.reason = "withheld".into());
                for record in &mut row.history {
                    (record.commit, record.outcome.findings) = (None, Vec::new());
                }
            }
            // Those with neither a time nor a Rank stood in the order of their real names.
            let placed = board.rows.partition_point(|row| row.seconds.is_some() || row.rank.is_some());
            board.rows[placed..].sort_by(|a, b| a.entrant.cmp(&b.entrant));
        }
        Self::new(self.boards)
    }

    /// Each student's row on each board, where they have one.
    pub fn by_student(&self) -> BTreeMap<(&str, &str), Vec<Option<&Row>>> {
        let mut students = BTreeMap::new();
        for (at, board) in self.boards.iter().enumerate() {
            for row in &board.rows {
                if let Entrant::Student { group, name } = &row.entrant {
                    students.entry((&**group, &**name)).or_insert_with(|| vec![None; self.boards.len()])[at] =
                        Some(row);
                }
            }
        }
        students
    }

    pub fn maximum(&self) -> f64 {
        self.boards.iter().fold(0.0, |sum, board| sum + board.maximum)
    }
}
