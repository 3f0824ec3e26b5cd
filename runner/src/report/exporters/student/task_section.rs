//! The part of a student's page that is about one task: how the score adds up, the deadline, and
//! every attempt.

use super::audience::Audience;
use super::{attempts, marks};
use crate::course::Counts;
use crate::ledger::{Board, Row};
use crate::report::html::Html;
use crate::report::{leaderboard, numbers};

/// The name by which a link reaches the section.
pub fn anchor(board: &Board) -> String {
    format!("task-{}", board.task.name)
}

/// The section for `board`'s task. A student who has handed nothing in has no `row`.
pub fn render(board: &Board, row: Option<&Row>, audience: Audience) -> Html {
    let mut section = heading(board, audience);
    match row {
        Some(row) => section.push(results(board, row, audience)),
        None => {
            section.push(paragraph("Nothing has been graded."));
            if let Some(deadline) = board.deadline {
                let deadline = numbers::date_time(deadline);
                section.push(paragraph(&format!("Deadline: {deadline}.")));
                section.push(late_rule(board));
            }
        }
    }
    section.within("section", &[("class", "task"), ("id", &anchor(board))])
}

fn heading(board: &Board, audience: Audience) -> Html {
    let task = board.task;
    let name = match audience {
        Audience::Class { leaderboard_of } => Html::link(&task.name, &leaderboard_of(task)),
        Audience::Student => Html::name(&task.name),
    };
    Html::from_iter([name, Html::text(": "), Html::prose(&task.title)]).tag("h2")
}

fn results(board: &Board, row: &Row, audience: Audience) -> Html {
    let mut results = Html::default();
    if let Some(reason) = marks::why_not_final(row) {
        results.push(Html::notice(&format!("Not final: {reason}.")));
    }
    results.push(score_paragraph(board, row));
    if let Some(decision) = &row.overridden {
        let changes = leaderboard::override_changes(decision);
        results.push(paragraph(&format!("The instructor's override: {changes}.")));
    }
    if let Some(deadline) = deadline_sentences(row) {
        results.push(paragraph(&deadline));
        results.push(late_rule(board));
    }
    if row.history.len() > 1 {
        results.push(Html::note(attempt_rule(board)));
    }
    results.push(attempts::render(board, row, audience));
    results
}

fn score_paragraph(board: &Board, row: &Row) -> Html {
    let score = numbers::score(row.score);
    let maximum = numbers::score(board.maximum);
    let mut text = Html::text(&format!("Score: {score} of {maximum}")).tag("strong");
    if let Some(sum) = score_sum(board, row) {
        text.push(Html::text(&format!(" = {sum}")));
    }
    text.tag("p")
}

/// How the score comes about, as in `(32 for Rank 1 + 30 for position 3) × a weight of 2`.
fn score_sum(board: &Board, row: &Row) -> Option<String> {
    if marks::has_given_score(row) || row.score == 0.0 {
        return None;
    }
    let points = board.scoring.points;
    let mut terms = Vec::new();
    if let Some(scorecard) = &row.scorecard
        && scorecard.max_points > 0.0
    {
        let earned = numbers::score(scorecard.points);
        terms.push(format!("{earned} for the cases"));
    }
    if let Some(rank) = row.rank
        && points.rank > 0
    {
        terms.push(format!("{} for Rank {rank}", points.for_rank(row.rank)));
    }
    if let Some(position) = row.position
        && points.position > 0
    {
        let earned = points.for_position(row.position);
        terms.push(format!("{earned} for position {position}"));
    }

    let mut factors = Vec::new();
    if let Some(lateness) = row.lateness {
        factors.push(format!("{} for late work", marks::percent(lateness.share)));
    }
    if points.weight != 1.0 {
        factors.push(format!("a weight of {}", points.weight));
    }
    Some(product(&terms, &factors))
}

/// The sum of `terms` times each of `factors`, with brackets where they are needed.
fn product(terms: &[String], factors: &[String]) -> String {
    let mut text = terms.join(" + ");
    if terms.len() > 1 && !factors.is_empty() {
        text = format!("({text})");
    }
    for factor in factors {
        text += &format!(" × {factor}");
    }
    text
}

/// The student's own deadline, and what it has cost them.
fn deadline_sentences(row: &Row) -> Option<String> {
    let mut text = format!("Deadline: {}.", numbers::date_time(row.deadline?));
    if marks::has_given_score(row) {
        return Some(text);
    }
    if row.late {
        text += " Everything came after it, and earns nothing.";
    } else if let Some(lateness) = row.lateness {
        text += &format!(
            " The attempt that counts came {} of its points.",
            leaderboard::lateness(lateness)
        );
    }
    Some(text)
}

fn late_rule(board: &Board) -> Html {
    let Some(share) = &board.scoring.late_share else {
        return Html::default();
    };
    let rule = format!("Late work earns a share of `{}`.", share.text());
    Html::prose(&rule).classed("p", "note")
}

fn attempt_rule(board: &Board) -> &'static str {
    match board.scoring.counts {
        Counts::Latest => "The latest attempt that can earn anything counts.",
        Counts::Best => "The attempt that earns the most counts.",
    }
}

fn paragraph(text: &str) -> Html {
    Html::text(text).tag("p")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sum_that_is_multiplied_has_brackets() {
        let terms = ["1", "2"].map(String::from);
        let factors = ["3", "4"].map(String::from);
        assert_eq!(product(&terms, &[]), "1 + 2");
        assert_eq!(product(&terms[..1], &factors), "1 × 3 × 4");
        assert_eq!(product(&terms, &factors[..1]), "(1 + 2) × 3");
    }
}
