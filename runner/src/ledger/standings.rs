//! Every task's leaderboard, and each student's total.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::board::{Board, Detail};
use super::renamed::require_no_renamed_task;
use super::row::Row;
use super::store::Ledger;
use crate::course::{Course, Entrant, Pseudonyms};
use crate::error::Result;
use crate::spec::{Task, rounded_points};

/// One student's marks over all the tasks.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Total {
    /// The number of tasks that the student has passed.
    pub passed: usize,
    /// The sum of the student's scores.
    pub score: f64,
}

/// The marks of the whole course.
pub struct Standings<'a> {
    /// A leaderboard for each task, in the order given.
    pub boards: Vec<Board<'a>>,
    /// The totals by group, and then by student.
    pub totals: BTreeMap<String, BTreeMap<String, Total>>,
    /// False once the marks have been taken out. There are then no totals, and no row's score
    /// means anything.
    pub has_marks: bool,
}

impl<'a> Standings<'a> {
    /// Derives the marks for `tasks` from the course's ledger.
    pub fn read(course: &Course, tasks: &'a [Task]) -> Result<Self> {
        Self::read_in(Detail::Marks, course, tasks)
    }

    /// Derives the marks for `tasks` from the course's ledger, with rows in the given `detail`.
    pub fn read_in(detail: Detail, course: &Course, tasks: &'a [Task]) -> Result<Self> {
        require_no_renamed_task(course, tasks)?;
        let listed = course.listed_students()?;

        let ledger = Ledger::in_results(&course.results());
        // All are read before any error is returned, so that it is always the same one.
        let boards: Vec<Result<Board>> = tasks
            .par_iter()
            .map(|task| Board::new(course, task, ledger.open(course, task)?, detail))
            .collect();
        let boards = boards.into_iter().collect::<Result<Vec<_>>>()?;

        let names_with_rows: HashSet<String> = boards
            .iter()
            .flat_map(|board| &board.rows)
            .map(|row| row.entrant.name())
            .collect();
        // A student whose group is not known is in that of their results, if they have any.
        let enrolled = listed
            .into_iter()
            .filter(|listed| {
                listed.is_group_known || !names_with_rows.contains(&listed.entrant.name())
            })
            .map(|listed| listed.entrant)
            .filter(|entrant| !course.roster.has_withdrawn(entrant))
            .collect();
        Ok(Self::add_up(boards, enrolled))
    }

    /// Each of `enrolled` gets a total even if they have no row.
    fn add_up(boards: Vec<Board<'a>>, enrolled: Vec<Entrant>) -> Self {
        let mut totals: BTreeMap<_, BTreeMap<_, Total>> = BTreeMap::new();
        for entrant in enrolled {
            if let Entrant::Student { group, name } = entrant {
                let of_group = totals.entry(group).or_default();
                of_group.insert(name, Total::default());
            }
        }
        for row in boards.iter().flat_map(|board| &board.rows) {
            if let Entrant::Student { group, name } = &row.entrant {
                let of_group = totals.entry(group.clone()).or_default();
                let total = of_group.entry(name.clone()).or_default();
                total.passed += usize::from(row.passed);
                total.score = rounded_points(total.score + row.score);
            }
        }
        Self {
            boards,
            totals,
            has_marks: true,
        }
    }

    /// The same standings without the names, the commits, or any text that could hold a name.
    pub fn disguised(mut self, pseudonyms: &Pseudonyms) -> Self {
        for board in &mut self.boards {
            disguise_rows(&mut board.rows, pseudonyms);
        }
        if !self.has_marks {
            return self;
        }
        let students = self
            .students()
            .map(|entrant| pseudonyms.disguise(&entrant))
            .collect();
        Self::add_up(self.boards, students)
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

    /// Each student's row on each board, where they have one. The key is the group and the name.
    pub fn by_student(&self) -> BTreeMap<(&str, &str), Vec<Option<&Row>>> {
        let no_rows = || vec![None; self.boards.len()];
        let mut students = BTreeMap::new();
        for (group, names) in &self.totals {
            for name in names.keys() {
                students.insert((group.as_str(), name.as_str()), no_rows());
            }
        }
        for (index, board) in self.boards.iter().enumerate() {
            for row in &board.rows {
                if let Entrant::Student { group, name } = &row.entrant {
                    let key = (group.as_str(), name.as_str());
                    students.entry(key).or_insert_with(no_rows)[index] = Some(row);
                }
            }
        }
        students
    }

    /// The highest total score that the tasks can give.
    pub fn maximum(&self) -> f64 {
        rounded_points(self.boards.iter().map(|board| board.maximum).sum())
    }
}

fn disguise_rows(rows: &mut [Row], pseudonyms: &Pseudonyms) {
    for row in rows.iter_mut() {
        row.entrant = pseudonyms.disguise(&row.entrant);
        for attempt in &mut row.history {
            let record = &mut attempt.record;
            record.commit = None;
            record.outcome.findings.clear();
        }
    }
    // Those with neither a time nor a Rank stood in the order of their real names.
    let placed = rows.partition_point(|row| row.seconds.is_some() || row.rank.is_some());
    rows[placed..].sort_by(|a, b| a.entrant.cmp(&b.entrant));
}
