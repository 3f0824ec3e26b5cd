//! Pairs of near-identical submissions, with the evidence, for a terminal.

use super::{escape, numbers, terminal};
use crate::course::Entrant;
use crate::similarity::{Excerpt, Passage, SimilarPair, Similarities, TaskMatch};

const SHOWN_LINES: usize = 10;
const SHOWN_WIDTH: usize = 54;
const CAUTION: &str = "Short kernels converge innocently. The evidence is one pair matching on \
                       many tasks, and it needs a person's eye.\n";

/// The evidence for each pair, and then a table of all the pairs.
pub fn render(similarities: &Similarities) -> String {
    let pairs = &similarities.pairs;
    let mut count = format!(
        "{} among {}",
        numbers::counted(similarities.all_pairs, "similar pair"),
        numbers::counted(similarities.submissions, "submission")
    );
    if pairs.is_empty() {
        return count + ".\n";
    }
    if similarities.all_pairs > pairs.len() {
        count += "; --top shows more";
    }

    let mut text = String::new();
    let mut rows = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        text += &evidence(pair, index + 1);
        rows.push(overview_row(pair, index + 1));
    }
    text += &terminal::table(["Pair", "One", "The other", "Similarity", "Tasks"], 4, rows);
    format!("{text}{count}.\n{CAUTION}")
}

fn overview_row(pair: &SimilarPair, number: usize) -> [String; 5] {
    let [one, other] = &pair.entrants;
    let similarities: Vec<String> = pair.matches.iter().map(percent).collect();
    [
        number.to_string(),
        name(one),
        name(other),
        similarities.join(" "),
        pair.matches.len().to_string(),
    ]
}

/// Where each task's longest shared passage is, and the longest of those side by side.
fn evidence(pair: &SimilarPair, number: usize) -> String {
    let [one, other] = &pair.entrants;
    let mut lines = vec![format!("Pair {number}: {} and {}", name(one), name(other))];
    let mut passages = Vec::new();
    for found in &pair.matches {
        lines.push(format!("  {}: {}", found.task.name, percent(found)));
        if let Some(passage) = found.passages.first() {
            lines.extend(passage.excerpts.iter().map(location));
            passages.push(passage);
        }
    }

    let mut text: String = lines
        .iter()
        .map(|line| escape::terminal_line(line))
        .collect();
    if let Some(longest) = passages.into_iter().max_by_key(|passage| passage.tokens) {
        text += &side_by_side(longest);
    }
    text + "\n"
}

fn location(excerpt: &Excerpt) -> String {
    format!(
        "    --> {}:{}-{}",
        excerpt.file, excerpt.first_line, excerpt.last_line
    )
}

fn side_by_side(passage: &Passage) -> String {
    let [left, right] = &passage.excerpts;
    let mut left_lines = numbered_lines(left);
    let mut right_lines = numbered_lines(right);
    let height = left_lines.len().max(right_lines.len());
    left_lines.resize(height, String::new());
    right_lines.resize(height, String::new());

    let rows = left_lines
        .into_iter()
        .zip(right_lines)
        .map(<[String; 2]>::from);
    terminal::table([&file_name(left), &file_name(right)], 2, rows)
}

fn file_name(excerpt: &Excerpt) -> String {
    match excerpt.file.rsplit_once('/') {
        Some((_, name)) => escape::terminal(name),
        None => escape::terminal(&excerpt.file),
    }
}

/// The first lines of an excerpt that are not blank, each with its number and cut to fit.
fn numbered_lines(excerpt: &Excerpt) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, line) in (excerpt.first_line..).zip(excerpt.text.lines()) {
        let code = line.trim();
        if !code.is_empty() {
            lines.push(
                format!("{number:3} {code}")
                    .chars()
                    .take(SHOWN_WIDTH)
                    .collect(),
            );
        }
    }
    lines.truncate(SHOWN_LINES);
    lines
}

fn name(entrant: &Entrant) -> String {
    match entrant {
        Entrant::Kernel(name) => format!("kernels/{name}"),
        Entrant::Student { group, name } => format!("{group}/{name}"),
    }
}

fn percent(found: &TaskMatch) -> String {
    format!("{:.0}%", (found.similarity * 100.0).floor())
}
