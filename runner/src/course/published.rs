//! Reads the Markdown tables that a course has published.

use std::ops::Range;

use crate::course::Entrant;
use crate::document::{Mistake, Span};
use crate::outcome::Verdict;
use crate::spec::is_plain_name;

/// What stands in place of a result that came after the deadline.
pub const LATE: &str = "LATE";

#[derive(Default)]
pub struct Published {
    pub boards: Vec<PublishedBoard>,
    pub totals: Vec<PublishedTotal>,
}

pub struct PublishedBoard {
    /// The task's folder or name.
    pub heading: String,
    pub span: Span,
    pub rows: Vec<PublishedRow>,
}

pub struct PublishedRow {
    pub entrant: Entrant,
    pub span: Span,
    pub verdict: Verdict,
    pub seconds: Option<f64>,
    pub rank: Option<u32>,
}

pub struct PublishedTotal {
    pub group: String,
    pub student: String,
    pub passed: usize,
    pub score: f64,
}

/// The columns of a row's four values.
#[derive(Clone, Copy)]
enum Table {
    Results([usize; 4]),
    Totals([usize; 4]),
    Other,
}

/// Each line outside fenced code, with its place. A page need not be UTF-8, so this takes bytes.
pub fn prose_lines(page: &[u8]) -> impl Iterator<Item = (Range<usize>, String)> {
    let (mut end, mut fence) = (0, None);
    page.split_inclusive(|&byte| byte == b'\n').filter_map(move |line| {
        end += line.len();
        let text = String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim().to_owned();
        let mark =
            ["```", "~~~"].into_iter().find(|mark| text.starts_with(mark) && !text.trim_matches('`').contains('`'));
        match (fence, mark) {
            (None, None) => return Some((end - line.len()..end, text)),
            (None, opening) => fence = opening,
            (open, closing) if open == closing => fence = None,
            _ => {}
        }
        None
    })
}

impl Published {
    pub fn parse(page: &[u8]) -> Result<Self, Mistake> {
        let (mut published, mut heading, mut table) = (Self::default(), (0..0, String::new()), None);
        for (place, line) in prose_lines(page) {
            let span = place.start..place.start + page[place].trim_ascii_end().len();
            if line.starts_with('#') {
                let title = line.trim_matches('#');
                (heading, table) = ((span, plain(title.split_once(" (").map_or(title, |(name, _)| name))), None);
                continue;
            }
            let cells = cells(&line);
            if cells.len() < 2 || cells.iter().all(|cell| cell.trim_matches(['-', ':']).is_empty()) {
                table = table.filter(|_| line.is_empty() || cells.len() >= 2);
                continue;
            }
            let pick = |columns: [usize; 4]| {
                let missing =
                    || Mistake::new(span.clone(), "this row lacks a cell").help("give it one for each column");
                let [a, b, c, d] = columns.map(|at| cells.get(at).map(String::as_str).ok_or_else(missing));
                Ok([a?, b?, c?, d?])
            };
            match (Table::headed(&cells), table, published.boards.last_mut()) {
                (found @ Table::Results(_), ..) => {
                    let (span, heading) = heading.clone();
                    published.boards.push(PublishedBoard { heading, span, rows: Vec::new() });
                    table = Some(found);
                }
                (found @ Table::Totals(_), ..) | (found, None, _) => table = Some(found),
                (_, Some(Table::Results(columns)), Some(board)) => board.rows.push(row(pick(columns)?, span)?),
                (_, Some(Table::Totals(columns)), _) => published.totals.push(total(pick(columns)?, span)?),
                _ => {}
            }
        }
        Ok(published)
    }
}

/// Whether this line starts a table of results or of totals.
pub fn starts_table(line: &str) -> bool {
    !matches!(Table::headed(&cells(line)), Table::Other)
}

impl Table {
    fn headed(cells: &[String]) -> Self {
        let columns = |names: [&str; 4]| {
            let [a, b, c, d] = names.map(|name| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name)));
            Some([a?, b?, c?, d?])
        };
        let results = columns(["Group", "Name", "Result", "Rank"]).map(Self::Results);
        results.or(columns(["Group", "Name", "Passed", "Score"]).map(Self::Totals)).unwrap_or(Self::Other)
    }
}

fn cells(line: &str) -> Vec<String> {
    let mut escaped = false;
    let is_border = |c: char| {
        let was_escaped = escaped;
        escaped = c == '\\' && !was_escaped;
        c == '|' && !was_escaped
    };
    line.strip_prefix('|').unwrap_or(line).split_terminator(is_border).map(plain).collect()
}

/// Without bold, and without the backslashes that kept it text. Other markup is taken to be part of a name.
fn plain(cell: &str) -> String {
    let cell = cell.trim();
    let mut characters =
        cell.strip_prefix("**").and_then(|it| it.strip_suffix("**")).unwrap_or(cell).chars().peekable();
    let mut text = String::new();
    while let Some(c) = characters.next() {
        text.push(characters.next_if(|next| c == '\\' && next.is_ascii_punctuation()).unwrap_or(c));
    }
    text
}

fn row([group, name, result, rank]: [&str; 4], span: Span) -> Result<PublishedRow, Mistake> {
    let wrong = |message: String, help: &str| Mistake::new(span.clone(), message).help(help);
    let entrant = match name {
        "REF" | "FAST" if [name, "", "-"].contains(&group) => Entrant::Kernel(name.to_lowercase()),
        _ if [group, name].into_iter().all(is_plain_name) => {
            Entrant::Student { group: group.into(), name: name.into() }
        }
        _ => return Err(wrong(format!("`{group}/{name}` cannot be a student's folder"), "spell it as the folder is")),
    };
    let seconds = result.parse().ok().filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0);
    let named = Verdict::ALL.into_iter().find(|verdict| verdict.label().eq_ignore_ascii_case(result));
    let verdict = seconds.map(|_| Verdict::Passed).or(named).or((result == LATE).then_some(Verdict::NotChecked));
    let verdict = verdict.ok_or_else(|| {
        wrong(format!("`{result}` is not a result"), "write seconds, as in 0.0806, or a verdict such as TEST FAILED")
    })?;
    let rank = match (rank, rank.parse()) {
        ("-" | "", _) => None,
        (_, Ok(rank @ 1..)) => Some(rank),
        _ => return Err(wrong(format!("`{rank}` is not a Rank"), "write a whole number from 1, or `-`")),
    };
    Ok(PublishedRow { entrant, span, verdict, seconds, rank })
}

fn total([group, student, passed, score]: [&str; 4], span: Span) -> Result<PublishedTotal, Mistake> {
    match (passed.split('/').next().unwrap_or(passed).trim().parse(), score.parse()) {
        (Ok(passed), Ok(score)) => Ok(PublishedTotal { group: group.into(), student: student.into(), passed, score }),
        _ => Err(Mistake::new(span, "this is not a total").help("write Passed as in 2/7, and Score as a number")),
    }
}
