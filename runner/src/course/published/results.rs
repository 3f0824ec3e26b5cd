//! The results that a page holds, once it has been read.

use crate::course::entrant::Entrant;
use crate::document::Span;
use crate::verdict::Verdict;

/// What a table shows in place of a result that came after the deadline.
pub const LATE: &str = "LATE";

/// All the results on one page.
#[derive(Default)]
pub struct Published {
    /// The results of each task, in the order of the page.
    pub boards: Vec<PublishedBoard>,
    /// The rows of all tables of totals.
    pub totals: Vec<PublishedTotal>,
}

/// The results of one task: the rows of all tables under headings with the same title.
pub struct PublishedBoard {
    /// The title, which should be the task's folder or its name.
    pub heading: String,
    /// Where the first of those headings is on the page.
    pub span: Span,
    /// The results, in the order of the page.
    pub rows: Vec<PublishedRow>,
}

/// One entrant's result in one task.
pub struct PublishedRow {
    /// The entrant, as the row spells them.
    pub entrant: Entrant,
    /// Where the row is on the page.
    pub span: Span,
    /// The verdict. A row with a time has passed, and a late one is not checked.
    pub verdict: Verdict,
    /// The time, if the row gives one.
    pub seconds: Option<f64>,
    /// The Rank, if the row gives one.
    pub rank: Option<u32>,
}

/// One student's total over all tasks.
pub struct PublishedTotal {
    /// The student's group.
    pub group: String,
    /// The student's name, as the row spells it.
    pub student: String,
    /// How many tasks they have passed.
    pub passed: usize,
    /// The sum of their scores.
    pub score: f64,
}
