//! Pairs of near-identical submissions, with the evidence.

use serde_json::{Value, json};

use super::counted;
use super::escape::terminal as text;
use super::tables::table;
use crate::course::Entrant;
use crate::similarity::{Excerpt, Match, Pair, Similarities};

const SHOWN_LINES: usize = 10;
const SHOWN_WIDTH: usize = 54;

fn name(entrant: &Entrant) -> String {
    match entrant {
        Entrant::Kernel(name) => format!("kernels/{name}"),
        Entrant::Student { group, name } => format!("{group}/{name}"),
    }
}

fn percent(found: &Match) -> String {
    format!("{:.0}%", (found.similarity * 100.0).floor())
}

pub fn render(
    Similarities {
        pairs,
        all_pairs,
        submissions,
    }: &Similarities,
) -> String {
    let count = format!(
        "{} among {}",
        counted(*all_pairs, "similar pair"),
        counted(*submissions, "submission")
    );
    if pairs.is_empty() {
        return count + ".\n";
    }
    let rows = pairs.iter().zip(1..).map(
        |(
            Pair {
                entrants: [one, other],
                matches,
            },
            number,
        ): (_, usize)| {
            let each = Vec::from_iter(matches.iter().map(percent)).join(" ");
            [
                number.to_string(),
                name(one),
                name(other),
                each,
                matches.len().to_string(),
            ]
        },
    );
    let overview = table(["Pair", "One", "The other", "Similarity", "Tasks"], 4, rows);
    let evidence: String = pairs
        .iter()
        .zip(1..)
        .map(|(pair, number)| evidence(pair, number))
        .collect();
    let more = if *all_pairs > pairs.len() {
        "; --top shows more"
    } else {
        ""
    };
    format!(
        "{evidence}{overview}{count}{more}.\n\
         Short kernels converge innocently. The evidence is one pair matching on many tasks, and it needs a person's eye.\n"
    )
}

fn evidence(
    Pair {
        entrants: [one, other],
        matches,
    }: &Pair,
    number: usize,
) -> String {
    let mut lines = vec![format!("Pair {number}: {} and {}", name(one), name(other))];
    for found in matches {
        lines.push(format!("  {}: {}", found.task.name, percent(found)));
        lines.extend(
            found
                .passages
                .iter()
                .take(1)
                .flat_map(|passage| &passage.excerpts)
                .map(|excerpt| {
                    format!(
                        "    --> {}:{}-{}",
                        excerpt.file, excerpt.first_line, excerpt.last_line
                    )
                }),
        );
    }
    let longest = matches
        .iter()
        .flat_map(|found| found.passages.first())
        .max_by_key(|passage| passage.tokens);
    let side_by_side = longest.map(|passage| {
        let [left, right] = passage.excerpts.each_ref().map(numbered);
        let cell = |side: &[String], at: usize| side.get(at).cloned().unwrap_or_default();
        let files = passage
            .excerpts
            .each_ref()
            .map(|it| text(it.file.rsplit('/').next().unwrap_or_default()));
        let rows = (0..left.len().max(right.len())).map(|at| [cell(&left, at), cell(&right, at)]);
        table(files.each_ref().map(String::as_str), 2, rows)
    });
    String::from_iter(lines.iter().map(|line| text(line) + "\n"))
        + &side_by_side.unwrap_or_default()
        + "\n"
}

fn numbered(excerpt: &Excerpt) -> Vec<String> {
    let lines = excerpt
        .text
        .lines()
        .zip(excerpt.first_line..)
        .filter(|(line, _)| !line.trim().is_empty());
    let shown = |(line, number): (&str, u32)| {
        format!("{number:3} {}", line.trim())
            .chars()
            .take(SHOWN_WIDTH)
            .collect()
    };
    lines.take(SHOWN_LINES).map(shown).collect()
}

pub fn json(
    Similarities {
        pairs,
        all_pairs,
        submissions,
    }: &Similarities,
) -> Value {
    let pair = |Pair { entrants, matches }: &Pair| {
        let students = entrants
            .each_ref()
            .map(|it| json!({ "student": it.name(), "group": it.group() }));
        let tasks = matches.iter().map(
            |Match {
                 task,
                 similarity,
                 passages,
             }| {
                let similarity = (f64::from(*similarity) * 1e3).round() / 1e3;
                json!({ "task": task.name, "similarity": similarity, "passages": passages })
            },
        );
        json!({ "students": students, "tasks": tasks.collect::<Value>() })
    };
    json!({ "submissions": submissions, "all_pairs": all_pairs, "pairs": pairs.iter().map(pair).collect::<Value>() })
}
