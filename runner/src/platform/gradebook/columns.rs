//! Finds the column of an export that takes each task's marks.

use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use crate::document::suggest;
use crate::error::{Error, Result};
use crate::platform::export::{Export, ExportKind, canvas_title, is_among};
use crate::platform::names::folded;
use crate::platform::sheet::Sheet;
use crate::spec::Task;

/// What Moodle puts after the title of a column that holds something other than points.
const NOT_POINTS: &str = "percentage letter feedback prozentsatz prozent note pourcentage lettre \
                          porcentaje letra percentuale lettera";

/// The instructor's word on which column takes a task's marks, written as `TASK=HEADER`.
#[derive(Clone, Debug)]
pub struct ColumnChoice {
    /// The task's name.
    pub task: String,
    /// The column's header, or its title without Canvas's id.
    pub header: String,
}

impl FromStr for ColumnChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (task, header) = text.split_once('=').ok_or("write it as TASK=HEADER")?;
        Ok(Self {
            task: task.trim().into(),
            header: header.trim().nfkc().collect(),
        })
    }
}

/// The columns of one export.
pub struct Columns<'a> {
    pub sheet: &'a Sheet,
    pub export: &'a Export,
    /// What the instructor has said.
    pub choices: &'a [ColumnChoice],
}

impl<'a> Columns<'a> {
    /// The header of the column with this index.
    pub fn header(&self, column: usize) -> &'a str {
        self.sheet.rows[self.export.header].get(column)
    }

    /// The headers of the columns that could take a task's marks.
    pub fn candidates(&self) -> Vec<&'a str> {
        let is_candidate = |header: &&str| match self.export.kind {
            ExportKind::CanvasGradebook => canvas_title(header).is_some(),
            ExportKind::MoodleGradebook => header.contains(':') && holds_points(header),
            ExportKind::MoodleWorksheet => true,
        };
        self.headers().filter(is_candidate).collect()
    }

    /// The column for `task`, if there is one. It fails if there could be two.
    pub fn find(&self, task: &Task) -> Result<Option<usize>> {
        let choice = self.choices.iter().rfind(|choice| choice.task == task.name);
        let found = match choice {
            Some(choice) => self.chosen(choice)?,
            None if self.export.kind == ExportKind::MoodleWorksheet => {
                return Ok(self.export.grade_column);
            }
            None => self.named_after(task),
        };
        if let [one, other, ..] = found[..] {
            return Err(Error::caller(
                format!(
                    "in {}, the column for `{}` could be `{}` or `{}`",
                    self.sheet.name,
                    task.name,
                    self.header(one),
                    self.header(other)
                ),
                format!("choose with --column '{}={}'", task.name, self.header(one)),
            ));
        }
        Ok(found.first().copied())
    }

    fn headers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.sheet.rows[self.export.header].values()
    }

    fn matching(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
        let wanted = self.headers().enumerate().filter(|(_, it)| is_wanted(it));
        wanted.map(|(column, _)| column).collect()
    }

    fn chosen(&self, choice: &ColumnChoice) -> Result<Vec<usize>> {
        let wanted = choice.header.as_str();
        let found = self.matching(|it| it == wanted || canvas_title(it) == Some(wanted));
        if found.is_empty() {
            return Err(Error::caller(
                format!("{} has no column `{wanted}`", self.sheet.name),
                suggest(wanted, self.headers()),
            ));
        }
        Ok(found)
    }

    /// The columns whose title is a name of the task's, or else those in whose title one stands
    /// beside a label, as in `Lab 2: Reduction` or `HW2 Reduction`.
    fn named_after(&self, task: &Task) -> Vec<usize> {
        let names = [&task.name, &task.title, &task.folder].map(|name| folded(name));
        let is_name = |text: &str| !text.is_empty() && names.contains(&folded(text));

        let exact = self.matching(|header| self.title(header).is_some_and(is_name));
        if !exact.is_empty() {
            return exact;
        }
        self.matching(|header| {
            let title = self.title(header).unwrap_or_default().replace(" - ", ":");
            let mut after_numbers = title.match_indices(|it: char| it.is_ascii_digit());
            title.split([':', '–', '—']).any(is_name)
                || after_numbers.any(|(at, _)| is_name(&title[at + 1..]))
        })
    }

    /// The title of the assignment whose points are under `header`.
    fn title<'h>(&self, header: &'h str) -> Option<&'h str> {
        if self.export.kind == ExportKind::CanvasGradebook {
            return canvas_title(header);
        }
        if !holds_points(header) {
            return None;
        }
        // Moodle writes `Assignment: Title (Real)`.
        let (title, _) = split_display_type(header);
        Some(title.split_once(':').map_or(title, |(_, title)| title))
    }
}

fn split_display_type(header: &str) -> (&str, &str) {
    let split = header.strip_suffix(')').and_then(|it| it.rsplit_once('('));
    split.unwrap_or((header, ""))
}

fn holds_points(header: &str) -> bool {
    let (_, display_type) = split_display_type(header);
    !is_among(display_type, NOT_POINTS)
}
