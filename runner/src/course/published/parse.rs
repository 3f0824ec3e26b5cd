//! Collects a page's tables under their headings, and refuses one whose task is in doubt.

use super::columns::{ColumnIndices, PublishedTable, RESULT_COLUMNS, TableKind, count_columns};
use super::markdown::{self, BlockContent, MarkdownRow, MarkdownTable};
use super::results::{Published, PublishedBoard, PublishedRow};
use super::rows;
use super::sections::{PageSection, sections};
use super::strays::{Surroundings, require_no_stray_results};
use crate::document::SpannedError;
use crate::spec::Task;

/// A line above a table is its caption if it has no more words than this.
const MAX_CAPTION_WORDS: usize = 5;

impl Published {
    /// Reads the results on the Markdown `page` of a course with these `tasks`.
    pub fn parse(page: &str, tasks: &[Task]) -> Result<Self, SpannedError> {
        let mut published = Self::default();
        for section in sections(&markdown::blocks(page)) {
            published.read_section(page, &section, tasks)?;
        }
        Ok(published)
    }

    fn read_section(
        &mut self,
        page: &str,
        section: &PageSection,
        tasks: &[Task],
    ) -> Result<(), SpannedError> {
        let surroundings = Surroundings {
            is_task: tasks.iter().any(|task| is_called(task, section.title)),
            has_table: section.tables().next().is_some(),
        };
        let mut results = SectionResults {
            title: section.title,
            rows: None,
            text_above: Vec::new(),
        };

        for block in section.blocks {
            let Some(PublishedTable { table, kind }) = PublishedTable::of(block) else {
                require_no_stray_results(block, page, surroundings)?;
                if let BlockContent::Line(text) | BlockContent::Html(text) = &block.content {
                    results.text_above.extend(text.lines());
                }
                continue;
            };
            match kind {
                TableKind::Results(columns) => results.add_table(table, columns, tasks)?,
                TableKind::Totals(columns) => {
                    for row in rows::filled_rows(table) {
                        self.totals.push(rows::parse_total(row, columns)?);
                    }
                }
            }
        }

        if let Some(rows) = results.rows {
            self.add_to_board(section, rows);
        }
        Ok(())
    }

    fn add_to_board(&mut self, section: &PageSection, rows: Vec<PublishedRow>) {
        let mut boards = self.boards.iter_mut();
        match boards.find(|board| board.heading == section.title) {
            Some(board) => board.rows.extend(rows),
            None => self.boards.push(PublishedBoard {
                heading: section.title.into(),
                span: section.blocks[0].span.clone(),
                rows,
            }),
        }
    }
}

/// The results of one section, while it is read.
struct SectionResults<'p> {
    title: &'p str,
    /// The rows so far, or `None` before the first table of results.
    rows: Option<Vec<PublishedRow>>,
    /// The lines that the page shows since the last table of results, or since the heading.
    text_above: Vec<&'p str>,
}

impl SectionResults<'_> {
    fn add_table(
        &mut self,
        table: &MarkdownTable,
        columns: ColumnIndices,
        tasks: &[Task],
    ) -> Result<(), SpannedError> {
        self.require_clear_header(&table.header)?;
        let mut rows = Vec::new();
        for row in rows::filled_rows(table) {
            rows.push(rows::parse_result(row, columns)?);
        }

        if self.caption_names_another_task(tasks) || self.is_set_apart(&rows) {
            let message = format!(
                "this table is under the heading `{}`, but the text above it may give it to \
                 another task",
                self.title
            );
            let help = "put a heading that names its task just above it";
            return Err(table.header.error(message, help));
        }

        self.rows.get_or_insert_default().extend(rows);
        self.text_above.clear();
        Ok(())
    }

    /// Refuses a table of results whose task or whose columns would have to be guessed.
    fn require_clear_header(&self, header: &MarkdownRow) -> Result<(), SpannedError> {
        if self.title.is_empty() {
            let help = "put one above it that starts with its task's folder";
            return Err(header.error("this table has no heading", help));
        }
        for name in RESULT_COLUMNS {
            if count_columns(&header.cells, name) > 1 {
                let message = format!("this table has two columns named {name}");
                return Err(header.error(message, "rename the one that does not count"));
            }
        }
        Ok(())
    }

    /// Whether a caption, such as a line in bold, names a task other than the heading's.
    fn caption_names_another_task(&self, tasks: &[Task]) -> bool {
        let is_separator =
            |character: char| !character.is_alphanumeric() && !"_-".contains(character);
        let names_another_task = |word: &str| {
            let mut tasks = tasks.iter();
            tasks.any(|task| is_called(task, word) && !is_called(task, self.title))
        };
        self.text_above.iter().any(|line| {
            let is_caption = line.split_whitespace().count() <= MAX_CAPTION_WORDS;
            is_caption && line.split(is_separator).any(names_another_task)
        })
    }

    /// Each group may have a table of its own. But a second table for one group, under text of its
    /// own, is about something else.
    fn is_set_apart(&self, new_rows: &[PublishedRow]) -> bool {
        let has_earlier_group = |row: &PublishedRow| {
            let mut earlier_rows = self.rows.iter().flatten();
            earlier_rows.any(|earlier| earlier.entrant.group() == row.entrant.group())
        };
        !self.text_above.is_empty() && new_rows.iter().any(has_earlier_group)
    }
}

fn is_called(task: &Task, title: &str) -> bool {
    task.folder == title || task.name == title
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "| Rank | Group | Name | Result |\n|--|--|--|--|\n";

    #[test]
    fn the_tables_under_one_title_make_one_board() {
        let page = format!(
            "## gelu (n=8)\n{HEADER}| 1 | a | **example_naive** | 0.5 |\n\n\
             <h2>gelu</h2>\n\n{HEADER}| - | REF | REF | test failed |\n"
        );
        let published = Published::parse(&page, &[]).unwrap();
        let mut lines = Vec::new();
        for board in &published.boards {
            lines.push(board.heading.clone());
            for row in &board.rows {
                lines.push(format!(
                    "{} {:?} {:?} {:?}",
                    row.entrant.name(),
                    row.verdict,
                    row.seconds,
                    row.rank
                ));
            }
        }
        insta::assert_snapshot!(lines.join("\n"), @r"
        gelu
        example_naive Passed Some(0.5) Some(1)
        REF TestFailed None None
        ");
    }

    #[test]
    fn what_cannot_be_read_is_refused() {
        let rows = [
            "| 0 | a | b | 0.5 |",
            "| 1 | a | b | 1<sup>2</sup> |",
            "| 1 | a | ~~b~~ | 0.5 |",
            "| 1 | a | b |",
            "\n| a | b | 0.5 | 1 |",
        ];
        let messages = rows.map(|row| {
            let page = format!("# gelu\n{HEADER}{row}\n");
            Published::parse(&page, &[]).err().unwrap().message
        });
        insta::assert_snapshot!(messages.join("\n"), @r"
        `0` is not a Rank
        `1<sup>2</sup>` is not a result
        this row has text that is struck out
        this row lacks a cell
        this looks like a row of results, but GitHub shows it as plain text
        ");
    }
}
