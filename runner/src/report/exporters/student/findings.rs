//! One finding, as a page shows it.

use super::audience::Audience;
use crate::ledger::StoredFinding;
use crate::report::findings::repeat_command;
use crate::report::html::Html;
use crate::verdict::{Kind, Verdict};

/// A finding of a run with this `seed`. `check_command` checks the submission as a whole.
pub fn render(finding: &StoredFinding, check_command: &str, seed: u64, audience: Audience) -> Html {
    let mut facts = Html::default();
    if let Some(place) = place(finding) {
        facts.push(fact("File", Html::name(&place).tag("code")));
    }
    if let Some(case) = &finding.case {
        facts.push(fact("Case", Html::text(case)));
    }
    if !finding.also.is_empty() {
        facts.push(fact("Also in", Html::text(&finding.also.join("; "))));
    }
    if audience.is_private() {
        facts.push(evidence(finding));
    }
    if let Some(help) = &finding.help {
        facts.push(fact("Help", Html::prose(help)));
    }
    if let Some(command) = command(finding, check_command, seed) {
        facts.push(fact("Run", Html::text(&command).classed("code", "command")));
    }

    let (label, class) = label_and_class(finding);
    let message = Html::from_iter([
        Html::text(&format!("{label}:")).tag("strong"),
        Html::text(" "),
        Html::prose(&finding.message),
    ]);
    Html::from_iter([message.tag("p"), facts.tag("dl")]).classed("div", class)
}

/// Only what is the student's fault, and costs them the verdict, looks like an error.
fn label_and_class(finding: &StoredFinding) -> (&'static str, &'static str) {
    if !finding.is_error() {
        (
            "Warning, which does not change the verdict",
            "finding warning",
        )
    } else if is_unchecked(finding) {
        ("Not checked", "finding warning")
    } else {
        ("Error", "finding error")
    }
}

fn is_unchecked(finding: &StoredFinding) -> bool {
    finding.kind.known().map(Kind::verdict) == Some(Verdict::NotChecked)
}

fn place(finding: &StoredFinding) -> Option<String> {
    let file = finding.file.as_ref()?;
    Some(match finding.line {
        Some(line) => format!("{file}:{line}"),
        None => file.clone(),
    })
}

/// The notes, the map and all that is kept of the log.
fn evidence(finding: &StoredFinding) -> Html {
    let mut facts = Html::default();
    for note in &finding.notes {
        facts.push(fact("Note", Html::prose(note)));
    }
    if !finding.map.is_empty() {
        let rows = finding.map.iter().map(String::as_str);
        facts.push(fact("Map", Html::preformatted(rows)));
    }
    if let Some(log) = &finding.log {
        facts.push(fact("Log", Html::preformatted(log.lines())));
    }
    facts
}

/// The command with which the student sees the finding again, if they can.
fn command(finding: &StoredFinding, check_command: &str, seed: u64) -> Option<String> {
    if finding.case.is_some() {
        return repeat_command(check_command, seed, finding);
    }
    // The grading machine's fault would not show on theirs.
    (!is_unchecked(finding)).then(|| check_command.into())
}

fn fact(term: &str, description: Html) -> Html {
    Html::from_iter([Html::text(term).tag("dt"), description.tag("dd")])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::StoredKind;
    use crate::verdict::Severity;

    const CLASS: Audience = Audience::Class {
        leaderboard_of: |task| task.name.clone(),
    };

    fn finding(kind: Kind, severity: Severity) -> StoredFinding {
        StoredFinding::new(StoredKind::Known(kind), severity, "`y` is wrong".into())
    }

    fn shown(finding: &StoredFinding, audience: Audience) -> String {
        render(finding, "runner check scale", 5, audience).to_string()
    }

    #[test]
    fn the_class_sees_where_and_what_to_do_and_only_the_student_sees_the_evidence() {
        let log: Vec<String> = (1..=100).map(|line| format!("line {line}")).collect();
        let wrong = StoredFinding {
            case: Some("n=16".into()),
            file: Some("scale.cu".into()),
            line: Some(7),
            notes: vec!["a note".into()],
            map: vec!["x.".into(), ".x".into()],
            log: Some(log.join("\n")),
            help: Some("look at `x`".into()),
            ..finding(Kind::WrongValues, Severity::Error)
        };
        let public = shown(&wrong, CLASS);
        let private = shown(&wrong, Audience::Student);
        for part in [
            "<strong>Error:</strong> <code>y</code> is wrong",
            "<code>scale.cu:7</code>",
            "<dd>n=16</dd>",
            "look at <code>x</code>",
            "runner check scale --case 'n=16' --seed 5",
        ] {
            assert!(public.contains(part) && private.contains(part), "{part}");
        }
        for part in ["a note", "\nx.\n.x", &log.join("\n")] {
            assert!(!public.contains(part) && private.contains(part), "{part}");
        }
    }

    #[test]
    fn neither_a_warning_nor_a_fault_of_the_machine_reads_as_an_error() {
        let warning = shown(&finding(Kind::Crash, Severity::Warning), CLASS);
        assert!(warning.contains("Warning") && !warning.contains("error"));

        let unchecked = shown(&finding(Kind::Machine, Severity::Error), CLASS);
        assert!(unchecked.contains("Not checked") && !unchecked.contains("error"));
        assert!(!unchecked.contains("runner check"));
    }
}
