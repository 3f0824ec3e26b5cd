//! How a task is marked, as `runner show` tells a student.

use super::{numbers, terminal};
use crate::course::{Counts, Scoring};
use crate::spec::{ComparedTime, Rubric};

/// The points for each case and each time, and the course's rules for attempts. It is empty for a
/// race under the default rules.
pub(super) fn render(scoring: &Scoring) -> String {
    let mut text = String::new();
    if scoring.rubric.gives_points() {
        text += &table(scoring);
        for note in notes(scoring) {
            text += &format!("{note}\n");
        }
    }
    if scoring.counts == Counts::Best {
        text += "Your best attempt counts.\n";
    } else if scoring.rubric.gives_points() {
        text += "Your latest attempt counts.\n";
    }
    if let Some(share) = &scoring.late_share {
        text += &format!(
            "Late work earns this share of its score: {}\n",
            share.text()
        );
    }
    text
}

fn table(scoring: &Scoring) -> String {
    let rubric = &scoring.rubric;
    let mut rows = Vec::new();
    let mut add = |label: &str, rule: &str, points: f64| {
        if points > 0.0 {
            rows.push([label.into(), rule.into(), numbers::score(points)]);
        }
    };
    for table in &rubric.tables {
        let has_several = table.cases.len() > 1 && !table.is_hidden;
        let rule = if has_several {
            "pass at every size"
        } else {
            "pass"
        };
        add(&table.label, rule, table.points);
    }
    add("hidden cases", "pass", rubric.withheld);
    for benchmark in &rubric.benchmarks {
        if let Some(formula) = &benchmark.formula {
            add(&benchmark.label, formula.text(), formula.maximum());
        }
    }
    let race = scoring.points;
    add("Rank", "be the first to pass", race.rank.into());
    add("position", "be the fastest", race.position.into());

    let total = rubric.maximum() + f64::from(race.rank) + f64::from(race.position);
    rows.push(["in all".into(), String::new(), numbers::score(total)]);
    terminal::table(["For", "Rule", "Points"], 2, rows)
}

fn notes(scoring: &Scoring) -> Vec<String> {
    let mut notes = Vec::new();
    if scoring.rubric.formulas().next().is_some() {
        notes.push(names_in_formulas(&scoring.rubric));
        notes.push("Speed earns points only if the verdict is PASSED.".into());
    }
    if scoring.is_emulated {
        notes.push("This course grades on the emulator, so nothing is timed.".into());
    }
    if scoring.points.weight != 1.0 {
        notes.push(format!(
            "The score is {} times the points.",
            scoring.points.weight
        ));
    }
    notes
}

fn names_in_formulas(rubric: &Rubric) -> String {
    let mut text = String::from("`seconds` is your time");
    for (time, meaning) in [
        (ComparedTime::Reference, "that of REF"),
        (ComparedTime::Fast, "that of FAST"),
        (ComparedTime::Best, "the shortest in your group"),
    ] {
        if rubric.compares_with(time) {
            text += &format!(", `{}` is {meaning}", time.name());
        }
    }
    text + "."
}
