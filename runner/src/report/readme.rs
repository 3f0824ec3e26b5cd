//! The results section of a course's own page. Every byte outside it stays as it is.

use std::ops::Range;

use crate::course::published::{prose_lines, starts_table};

pub const BEGIN: &str = "<!-- `runner grade` rewrites from here. -->";
pub const END: &str = "<!-- `runner grade` rewrites up to here. -->";
const TITLES: [&str; 2] = ["Results", "Tasks Done"];
const COLUMNS: usize = 4;
const FOOTERS: [&str; 3] = ["Passed: ", "**Total Passed: ", "*Maximum Score: "];

pub enum Section {
    /// With its two marks.
    Marked(Range<usize>),
    /// Tables that the course kept by other means.
    Published(Range<usize>),
    Absent,
}

type Line = (Range<usize>, String);

impl Section {
    /// Says why not, where it would have to guess.
    pub fn of(page: &[u8]) -> Result<Self, &'static str> {
        let lines: Vec<_> = prose_lines(page).collect();
        match Vec::from_iter(lines.iter().filter(|(_, text)| text == BEGIN || text == END))[..] {
            [] => published(&lines),
            [(first, begin), (last, end)] if begin == BEGIN && end == END => Ok(Self::Marked(first.start..last.end)),
            _ => Err("its marks are not one pair"),
        }
    }

    pub fn replaced(&self, page: &[u8], tables: &str) -> Vec<u8> {
        let (place, gap) = match self {
            Self::Marked(place) | Self::Published(place) => (place.clone(), ""),
            Self::Absent if page.is_empty() => (0..0, ""),
            Self::Absent => (page.len()..page.len(), if page.ends_with(b"\n") { "\n" } else { "\n\n" }),
        };
        let start = if page.starts_with("\u{feff}".as_bytes()) { place.start.max(3) } else { place.start };
        let is_crlf = page.split_inclusive(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r\n"));
        let section = format!("{gap}{BEGIN}\n{tables}\n{END}\n").replace('\n', if is_crlf { "\r\n" } else { "\n" });
        [&page[..start], section.as_bytes(), &page[place.end..]].concat()
    }
}

fn published(lines: &[Line]) -> Result<Section, &'static str> {
    let Some(first_table) = lines.iter().position(|(_, text)| starts_table(text)) else { return Ok(Section::Absent) };
    let headings = (0..first_table).rev().filter(|&at| !lines[at].1.is_empty());
    let is_title =
        |at: &usize| TITLES.iter().any(|title| lines[*at].1.trim_matches(['#', ' ']).eq_ignore_ascii_case(title));
    let own = headings.take_while(|&at| lines[at].1.starts_with('#')).enumerate();
    let start = own.take_while(|(nth, at)| *nth == 0 || is_title(at)).last().map_or(first_table, |(_, at)| at);

    let (mut last, mut in_table) = (start, false);
    for (at, (place, text)) in lines.iter().enumerate().skip(start) {
        let follows_code = at > start && lines[at - 1].0.end != place.start;
        in_table = starts_table(text) || (in_table && text.contains('|'));
        let is_own = in_table || FOOTERS.iter().any(|footer| text.starts_with(footer));
        let heads_table =
            || lines[at + 1..].iter().find(|(_, it)| !it.is_empty()).is_some_and(|(_, it)| starts_table(it));
        let is_heading = text.starts_with('#') && (is_title(&at) || heads_table());
        if follows_code || !(is_own || is_heading || text.is_empty() || text == "---") {
            break;
        }
        if starts_table(text) && text.trim_matches('|').split('|').count() > COLUMNS {
            return Err("a results table has a column that would be lost");
        }
        last = if is_own { at } else { last };
    }
    if last < first_table || lines[last + 1..].iter().any(|(_, text)| starts_table(text)) {
        return Err("other text stands between its results tables");
    }
    Ok(Section::Published(lines[start].0.start..lines[last].0.end))
}
