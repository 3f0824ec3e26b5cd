//! A task's page: the chart of its times, and its leaderboard.

use super::listing::{self, Controls};
use super::{chart, paths};
use crate::ledger::{Board, Row};
use crate::report::exporters::student::marks;
use crate::report::html::{self, Attribute, Column, Content, Html};
use crate::report::leaderboard;
use crate::report::numbers::{self, NO_VALUE};

/// The content of the page for `board`'s task. A site without marks has no students' pages.
pub fn render(board: &Board, controls: &Controls, has_marks: bool) -> Html {
    let layout = Layout {
        board,
        has_groups: controls.has_several_groups,
        has_marks,
    };
    let mut listing = chart::render(board);
    let table = html::table(&layout.columns(), &board.rows, row_attributes);
    listing.push(table.classed("div", "ranking"));
    listing.push(Html::note(&layout.key()));
    for footnote in leaderboard::footnotes(board) {
        listing.push(Html::note(&footnote));
    }
    listing.push(layout.points_by_case());

    let mut page = Html::note(&format!("{}.", leaderboard::heading(board)));
    page.push(listing::pending_notice(board.pending()));
    page.push(controls.above(listing));
    page
}

/// Decides which columns a leaderboard has.
struct Layout<'a> {
    board: &'a Board<'a>,
    has_groups: bool,
    has_marks: bool,
}

impl Layout<'_> {
    fn any_row(&self, test: impl Fn(&Row) -> bool) -> bool {
        self.board.rows.iter().any(test)
    }

    fn has_positions(&self) -> bool {
        self.any_row(|row| row.position.is_some())
    }

    fn columns(&self) -> Vec<Column<'_, Row>> {
        let mut columns = Vec::new();
        if self.has_positions() {
            let position = |row: &Row| numbers::place(row.position);
            columns.push(Column::plain("Position", Content::Number, position));
        }
        columns.extend(self.name_columns());
        columns.extend(self.result_columns());
        if self.board.scoring.has_ranks {
            let rank = |row: &Row| numbers::place(row.rank);
            columns.push(Column::plain("Rank", Content::Number, rank));
        }
        if self.has_marks {
            columns.push(Column::plain("Score", Content::Score, leaderboard::score));
        }
        columns
    }

    fn name_columns(&self) -> Vec<Column<'_, Row>> {
        let mut columns = vec![Column::new("Name", Content::Text, |row| {
            self.name_cell(row)
        })];
        if self.has_groups {
            let group = |row: &Row| Html::name(row.entrant.group().unwrap_or(""));
            columns.push(Column::new("Group", Content::Text, group).detail());
        }
        columns
    }

    fn result_columns(&self) -> Vec<Column<'_, Row>> {
        let has_times = self.any_row(|row| row.seconds.is_some());
        let title = if has_times { "Seconds" } else { "Result" };
        let mut columns = vec![Column::plain(title, Content::Result, leaderboard::result)];
        if self.any_row(|row| row.measured.is_some()) {
            let interval = Column::plain("Interval", Content::Number, leaderboard::interval);
            columns.push(interval.detail());
        }

        let reference = self
            .board
            .rows
            .iter()
            .find(|row| row.entrant.is_reference());
        if let Some(reference_seconds) = reference.and_then(|row| row.seconds) {
            let cell = move |row: &Row| speed_up(row, reference_seconds);
            columns.push(Column::plain("Against REF", Content::Score, cell).detail());
        }
        columns
    }

    /// A table with a column for each case that gives points, or nothing if no row has any.
    fn points_by_case(&self) -> Html {
        // Every scorecard has the same cases.
        let mut scorecards = self.board.rows.iter().flat_map(|row| &row.scorecard);
        let Some(scorecard) = scorecards.next() else {
            return Html::default();
        };
        let mut columns = self.name_columns();
        for (index, case) in scorecard.cases.iter().enumerate() {
            if case.max_points > 0.0 {
                let title = format!("{} (of {})", case.case, numbers::score(case.max_points));
                let cell = move |row: &Row| case_points(row, index);
                columns.push(Column::plain(&title, Content::Score, cell));
            }
        }
        Html::from_iter([
            Html::text("Points case by case").tag("h2"),
            html::table(&columns, &self.board.rows, row_attributes),
        ])
    }

    fn name_cell(&self, row: &Row) -> Html {
        let name = row.entrant.name();
        let mut cell = match row.entrant.group() {
            Some(group) if self.has_marks => {
                Html::link(&name, &format!("../{}", paths::of_student(group, &name)))
            }
            _ => Html::name(&name),
        };
        cell.push(marks::badges(row));
        match row.entrant.group() {
            Some(group) if self.has_groups => cell.within("div", &[("data-of-group", group)]),
            _ => cell,
        }
    }

    /// Says what the columns mean whose titles do not.
    fn key(&self) -> String {
        let mut sentences = Vec::new();
        if self.has_positions() {
            sentences.push(format!("{}.", leaderboard::position_rule(self.board)));
        }
        if self.board.scoring.has_ranks {
            sentences.push("Rank is the order of first passing.".into());
        }
        if self.has_groups && !sentences.is_empty() {
            sentences.push("Places count within a group.".into());
        }
        if self.board.scoring.late_share.is_some() && self.has_positions() {
            sentences.push("Late work takes no place from work that came on time.".into());
        }
        sentences.join(" ")
    }
}

fn row_attributes(row: &Row) -> Vec<Attribute<'_>> {
    let mut attributes = Vec::from_iter(marks::class_of(row));
    if let Some(group) = row.entrant.group() {
        attributes.push(("data-group", group));
    }
    attributes
}

fn speed_up(row: &Row, reference_seconds: f64) -> String {
    match row.seconds {
        Some(seconds) if seconds > 0.0 => format!("{:.2}×", reference_seconds / seconds),
        _ => NO_VALUE.into(),
    }
}

fn case_points(row: &Row, index: usize) -> String {
    match &row.scorecard {
        Some(scorecard) if scorecard.cases[index].unchecked_points > 0.0 => "not checked".into(),
        Some(scorecard) => numbers::score(scorecard.cases[index].points),
        None => NO_VALUE.into(),
    }
}
