//! The standings of a course that publishes its leaderboards, but nobody's marks or failures.

use super::board::Board;
use super::row::Row;
use super::standings::Standings;
use crate::course::Publish;
use crate::verdict::Verdict;

impl Standings<'_> {
    /// As much of these standings as `publish` lets the class see.
    pub fn published(mut self, publish: Publish) -> Self {
        if publish == Publish::Marks {
            return self;
        }
        for board in &mut self.boards {
            keep_only_passes(board);
        }
        // These would name those who have passed nothing, too.
        self.totals.clear();
        self.has_marks = false;
        self
    }
}

fn keep_only_passes(board: &mut Board) {
    let has_times = board.rows.iter().any(|row| row.seconds.is_some());
    let rows = std::mem::take(&mut board.rows).into_iter();
    board.rows = rows
        .filter(|row| row.verdict == Verdict::Passed && !row.late)
        // Among timed rows, a pass with no time shows that an override has replaced a failure.
        .filter(|row| row.seconds.is_some() || !has_times)
        .map(without_marks)
        .collect();
    if !has_times {
        // The order must not tell who has more points.
        board
            .rows
            .sort_by_key(|row| (row.rank, row.entrant.clone()));
    }
    board.undecided_ranks.clear();
}

/// Every field is named, so that a new one is not published unless somebody has decided so.
fn without_marks(row: Row) -> Row {
    Row {
        entrant: row.entrant,
        verdict: row.verdict,
        seconds: row.seconds,
        measured: row.measured,
        rank: row.rank,
        position: row.position,
        passed: row.passed,
        pending: row.pending,
        imported: row.imported,
        is_emulated: row.is_emulated,
        score: 0.0,
        scorecard: None,
        late: false,
        lateness: None,
        deadline: None,
        overridden: None,
        history: Vec::new(),
        counted: None,
        unchecked_elsewhere: 0.0,
    }
}
