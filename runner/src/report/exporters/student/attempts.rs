//! A student's attempts at one task, latest first.

use super::audience::Audience;
use super::{cases, findings, marks};
use crate::ledger::{Attempt, Board, Row, StoredOutcome};
use crate::outcome::Device;
use crate::report::history::AttemptText;
use crate::report::html::Html;
use crate::report::{emulation, escape, leaderboard, numbers, scorecard};
use crate::timing::Interval;

/// The list of the attempts in `row`.
pub fn render(board: &Board, row: &Row, audience: Audience) -> Html {
    let latest_first = row.history.iter().rev();
    let items: Html = latest_first
        .map(|attempt| item(board, attempt, audience))
        .collect();
    items.classed("ol", "attempts")
}

fn item(board: &Board, attempt: &Attempt, audience: Audience) -> Html {
    let outcome = &attempt.record.outcome;
    let text = AttemptText::new(attempt);
    let mut facts = vec![text.arrived, text.commit, text.hardware];
    if audience.is_private() && !attempt.record.is_imported() {
        facts.extend(outcome.toolchain.clone());
        facts.push(format!("seed {}", outcome.seed));
    }
    facts.retain(|fact| !fact.is_empty());

    let mut item = headline(attempt);
    item.push(Html::note(&facts.join(" · ")));
    if attempt.scorecard.max_points > 0.0 {
        item.push(case_table(attempt));
    }
    let check_command = escape::command_line("runner check", [&board.task.name]);
    for finding in &outcome.findings {
        item.push(findings::render(
            finding,
            &check_command,
            outcome.seed,
            audience,
        ));
    }
    item.push(coverage(outcome));

    let mut classes = Vec::new();
    if attempt.counts {
        classes.push("counts");
    }
    if outcome.verdict.is_failure() {
        classes.push("failed");
    }
    item.classed("li", &classes.join(" "))
}

/// The verdict, the time and the points, and then the badges.
fn headline(attempt: &Attempt) -> Html {
    let outcome = &attempt.record.outcome;
    let mut headline = Html::text(outcome.verdict.label()).tag("strong");
    if let Some(seconds) = outcome.seconds {
        headline.push(Html::text(&format!(" in {} s", numbers::seconds(seconds))));
        if let Some(interval) = Interval::of(&outcome.samples) {
            headline.push(Html::text(&format!(" ({})", numbers::interval(interval))));
        }
    }
    if attempt.scorecard.max_points > 0.0 {
        headline.push(Html::text(&format!(
            ", {}",
            scorecard::sum(&attempt.scorecard)
        )));
    }

    if attempt.counts {
        headline.push(Html::badge("this attempt counts", "counts"));
    }
    if let Some(lateness) = attempt.lateness {
        headline.push(Html::badge(&leaderboard::lateness(lateness), "caution"));
    }
    if outcome.device == Device::Emulator {
        headline.push(marks::emulated_badge());
    }
    headline.classed("p", "headline")
}

/// The cases are folded away unless the attempt counts.
fn case_table(attempt: &Attempt) -> Html {
    let table = cases::table(&attempt.scorecard);
    if attempt.counts {
        return table;
    }
    let summary = Html::text("Points case by case").tag("summary");
    Html::from_iter([summary, table]).tag("details")
}

/// What the emulator ran and skipped, if it ran the attempt.
fn coverage(outcome: &StoredOutcome) -> Html {
    let Some(emulation) = &outcome.emulation else {
        return Html::default();
    };
    let coverage = emulation::coverage(emulation, outcome.seed);
    let lines = coverage.lines();
    lines
        .map(|line| Html::prose(line).classed("p", "note"))
        .collect()
}
