//! Verdicts, findings and errors, as a person reads them in a terminal.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::AnsiColor;

use super::terminal::paint;
use super::{escape, numbers, scorecard};
use crate::error::{Error, FileSpan};
use crate::ledger::{Scorecard, StoredFinding, StoredOutcome};
use crate::verdict::{Kind, Verdict};

const SHOWN_LOG_LINES: usize = 24;
const SHOWN_LOG_LINE_LENGTH: usize = 240;
const SHOWN_CASES: usize = 6;
const LOG_CUT: &str = "[cut; --format json has more]";

/// One submission's outcome, with whose it is and how to check it again.
pub struct SubmissionResult<'a> {
    /// The task's name.
    pub task: &'a str,
    /// The name of the student, or of the instructor's implementation.
    pub student: String,
    /// The student's group, if it is known.
    pub group: Option<&'a str>,
    /// The `runner check` command for this submission, without `--case` and `--seed`.
    pub check_command: String,
    /// What judging the submission found.
    pub outcome: &'a StoredOutcome,
    /// What that earns.
    pub scorecard: Scorecard,
}

impl SubmissionResult<'_> {
    /// The command that shows `finding` again, if the finding belongs to a case.
    pub fn repeat_command(&self, finding: &StoredFinding) -> Option<String> {
        staff_repeat_command(&self.check_command, self.outcome.seed, finding)
    }
}

/// Adds to `check_command` the options that show `finding` again, if it belongs to a case that a
/// student can run.
pub fn repeat_command(check_command: &str, seed: u64, finding: &StoredFinding) -> Option<String> {
    if finding.is_in_hidden_case() {
        return None;
    }
    staff_repeat_command(check_command, seed, finding)
}

/// The same as [`repeat_command`], where the spec that has the hidden cases is at hand.
pub fn staff_repeat_command(
    check_command: &str,
    seed: u64,
    finding: &StoredFinding,
) -> Option<String> {
    let case = finding.case.as_ref()?;
    let cases = if finding.is_in_hidden_case() {
        format!("--case {} --hidden", escape::shell(case))
    } else if finding.after_other_cases {
        "--quick".into()
    } else {
        format!("--case {}", escape::shell(case))
    };
    Some(format!("{check_command} {cases} --seed {seed}"))
}

/// A submission's headline, and then each of its findings.
pub fn result(result: &SubmissionResult) -> String {
    let mut text = headline(result.task, &result.student, result.outcome);
    let card = &result.scorecard;
    if card.max_points > 0.0 {
        text.pop();
        text += &format!(
            "  {} points",
            scorecard::out_of(card.points, card.max_points)
        );
        if card.unchecked_points > 0.0 {
            text += &format!(", {} unchecked", numbers::score(card.unchecked_points));
        }
        text.push('\n');
    }
    for each in &result.outcome.findings {
        text.push('\n');
        text += &finding(each, result.repeat_command(each).as_deref());
    }
    text
}

/// One line with the task, whose submission it is, the verdict and the time.
pub fn headline(task: &str, name: &str, outcome: &StoredOutcome) -> String {
    let colour = match outcome.verdict {
        Verdict::Passed => AnsiColor::Green,
        Verdict::NotChecked => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    let verdict = paint(colour, outcome.verdict.label());
    let mut line = escape::terminal(task);
    // The folder of someone who learns alone has the task's name.
    if name != task {
        line += &format!("  {}", escape::terminal(name));
    }
    line += &format!("  {verdict}");
    if outcome.emulation.is_some() {
        line += "  (emulated)";
    } else if let Some(seconds) = outcome.seconds {
        line += &format!("  {} s", numbers::seconds(seconds));
    }
    line + "\n"
}

/// A finding in full: what is wrong, where, the evidence and what to do next.
pub fn finding(finding: &StoredFinding, repeat_command: Option<&str>) -> String {
    let mut lines = Vec::new();
    if let Some(file) = &finding.file {
        lines.push(match finding.line {
            Some(line) => format!("  --> {file}:{line}"),
            None => format!("  --> {file}"),
        });
    }
    lines.extend(evidence_lines(finding));
    lines.extend(advice_lines(finding, repeat_command));

    let mut text = format!(
        "{}: {}\n",
        label(finding),
        escape::terminal(&finding.message)
    );
    for line in &lines {
        text += &escape::terminal_line(line);
    }
    text
}

fn label(finding: &StoredFinding) -> String {
    let verdict = finding.kind.known().map(Kind::verdict);
    if !finding.is_error() {
        paint(AnsiColor::Yellow, "warning")
    } else if verdict == Some(Verdict::NotChecked) {
        paint(AnsiColor::Yellow, "not checked")
    } else {
        paint(AnsiColor::Red, "error")
    }
}

/// The indented lines that show a finding's case, notes, map and log. They are not escaped yet.
pub(super) fn evidence_lines(finding: &StoredFinding) -> Vec<String> {
    let mut lines = Vec::new();
    match &finding.case {
        Some(hidden) if finding.is_in_hidden_case() => lines.push(format!("   {hidden}")),
        Some(case) => lines.push(format!("   case {case}")),
        None => {}
    }
    for note in &finding.notes {
        lines.push(format!("   note: {note}"));
    }
    for row in &finding.map {
        lines.push(format!("         {row}"));
    }
    if !finding.also.is_empty() {
        lines.push(format!("   also in: {}", first_cases(&finding.also)));
    }
    if let Some(log) = &finding.log {
        for line in log_excerpt(log, finding.kind.known()) {
            lines.push(format!("   | {line}"));
        }
    }
    lines
}

/// Whether `finding` is about the case with this label, and its log shows every line of `printed`.
pub(super) fn shows_all_of(finding: &StoredFinding, case: &str, printed: &str) -> bool {
    let Some(log) = &finding.log else {
        return false;
    };
    let shown = log_excerpt(log, finding.kind.known()).join("\n");
    finding.case.as_deref() == Some(case) && shown.contains(printed.trim_end())
}

/// The indented lines that say what to do about a finding. They are not escaped yet.
pub(super) fn advice_lines(finding: &StoredFinding, repeat_command: Option<&str>) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(help) = &finding.help {
        lines.push(format!("   help: {help}"));
    }
    if let Some(command) = repeat_command {
        lines.push(format!("   repeat: {command}"));
    }
    lines
}

fn first_cases(cases: &[String]) -> String {
    if cases.len() <= SHOWN_CASES {
        return cases.join("; ");
    }
    format!(
        "{}; and {} more",
        cases[..SHOWN_CASES].join("; "),
        cases.len() - SHOWN_CASES
    )
}

/// The part of a log that matters most: a compiler's first lines, or a program's last.
fn log_excerpt(log: &str, kind: Option<Kind>) -> Vec<String> {
    let mut lines = shortened_lines(log);
    if lines.len() <= SHOWN_LOG_LINES {
        return lines;
    }
    if kind == Some(Kind::CompileError) {
        lines.truncate(SHOWN_LOG_LINES);
        lines.push(LOG_CUT.into());
    } else {
        lines.drain(..lines.len() - SHOWN_LOG_LINES);
        lines.insert(0, LOG_CUT.into());
    }
    lines
}

fn shortened_lines(log: &str) -> Vec<String> {
    log.lines()
        .map(|line| line.chars().take(SHOWN_LOG_LINE_LENGTH).collect())
        .collect()
}

/// An error that stopped a command, with the lines of the file that is at fault if there is one.
pub fn error(error: &Error) -> String {
    let mut text = match &error.place {
        Some(place) if !place.text.is_empty() => error_with_snippet(error, place),
        _ => error_without_snippet(error),
    };
    if let Some(log) = &error.log {
        text.push('\n');
        for line in both_ends(log) {
            text += &escape::terminal_line(&format!("   | {line}"));
        }
    }
    text
}

/// The first lines of a log, where a compiler has its error, and the last, where a program has.
fn both_ends(log: &str) -> Vec<String> {
    let mut lines = shortened_lines(log);
    if lines.len() > 2 * SHOWN_LOG_LINES {
        let middle = SHOWN_LOG_LINES..lines.len() - SHOWN_LOG_LINES;
        lines.splice(middle, [LOG_CUT.into()]);
    }
    lines
}

fn error_without_snippet(error: &Error) -> String {
    let label = paint(AnsiColor::Red, "error");
    let mut text = format!("{label}: {}\n", escape::terminal(&error.message));
    if let Some(help) = &error.help {
        text += &format!("   help: {}\n", escape::terminal(help));
    }
    text
}

fn error_with_snippet(error: &Error, place: &FileSpan) -> String {
    // The renderer panics at a span that is outside the text or inside a character.
    let is_valid_span = place.text.get(place.span.clone()).is_some();
    let span = if is_valid_span {
        place.span.clone()
    } else {
        0..0
    };
    let snippet = Snippet::source(&place.text)
        .path(&place.path)
        .annotation(AnnotationKind::Primary.span(span));

    let mut report = Level::ERROR.primary_title(&error.message).element(snippet);
    if let Some(help) = &error.help {
        report = report.element(Level::HELP.message(escape::terminal(help)));
    }
    Renderer::styled().render(&[report]) + "\n"
}

#[cfg(test)]
mod tests {
    use anstream::adapter::strip_str;

    use super::*;
    use crate::ledger::StoredKind;
    use crate::verdict::Severity;

    fn error_of(kind: StoredKind) -> StoredFinding {
        StoredFinding::new(kind, Severity::Error, "it is wrong".into())
    }

    fn plain(text: &str) -> String {
        strip_str(text).to_string()
    }

    #[test]
    fn a_finding_shows_its_place_its_evidence_and_then_what_to_do() {
        let wrong = StoredFinding {
            case: Some("n=2^4".into()),
            file: Some("scale.cu".into()),
            line: Some(7),
            notes: vec!["y[0] is 1".into()],
            map: vec!["x.".into()],
            also: (1..=8).map(|n| format!("n={n}")).collect(),
            log: Some("\u{1b}[2J##[error]".into()),
            help: Some("look again".into()),
            ..error_of(StoredKind::Known(Kind::WrongValues))
        };
        let repeat = repeat_command("runner check scale", 5, &wrong);
        insta::assert_snapshot!(plain(&finding(&wrong, repeat.as_deref())), @r"
        error: it is wrong
          --> scale.cu:7
           case n=2^4
           note: y[0] is 1
                 x.
           also in: n=1; n=2; n=3; n=4; n=5; n=6; and 2 more
           | \u{1b}[2J##\[error]
           help: look again
           repeat: runner check scale --case 'n=2^4' --seed 5
        ");
    }

    #[test]
    fn an_error_of_a_kind_that_this_runner_lacks_is_shown_as_an_error() {
        let unknown = error_of(StoredKind::Unknown("bank-conflict".into()));
        assert_eq!(plain(&finding(&unknown, None)), "error: it is wrong\n");
    }

    #[test]
    fn a_long_log_keeps_a_compilers_first_lines_and_a_programs_last() {
        let lines: Vec<String> = (1..=30).map(|number| number.to_string()).collect();
        let log = lines.join("\n");

        let of_compiler = log_excerpt(&log, Some(Kind::CompileError));
        assert_eq!(of_compiler[..24], lines[..24]);
        assert_eq!(of_compiler[24..], [LOG_CUT]);

        let of_program = log_excerpt(&log, Some(Kind::Crash));
        assert_eq!(of_program[0], LOG_CUT);
        assert_eq!(of_program[1..], lines[6..]);
    }
}
