//! Verdicts, findings and errors, as a person reads them.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::escape::{shell, terminal as text};
use crate::error::Error;
use crate::outcome::{Finding, Kind, Outcome, Verdict};

const SHOWN_LOG_LINES: usize = 24;
const SHOWN_LINE_LENGTH: usize = 240;
const SHOWN_CASES: usize = 6;

/// One submission's outcome, and what is needed to talk about it.
pub struct Subject<'a> {
    pub task: &'a str,
    pub student: String,
    pub group: Option<&'a str>,
    /// The `check` command for this submission, without `--case` and `--seed`.
    pub command: String,
    pub outcome: &'a Outcome,
}

impl Subject<'_> {
    pub fn repeat(&self, finding: &Finding) -> Option<String> {
        let case = finding.case.as_ref()?;
        let scope = if finding.after_other_cases {
            "--quick".into()
        } else {
            format!("--case {}", shell(case))
        };
        Some(format!(
            "{} {scope} --seed {}",
            self.command, self.outcome.seed
        ))
    }
}

pub fn paint(colour: AnsiColor, text: &str) -> String {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{text}{style:#}")
}

pub fn outcome(subject: &Subject) -> String {
    let Subject {
        task,
        student,
        outcome,
        ..
    } = subject;
    let add = |all: String, each| all + "\n" + &finding(each, subject.repeat(each));
    outcome
        .findings
        .iter()
        .fold(headline(task, student, outcome), add)
}

pub fn headline(
    task: &str,
    who: &str,
    Outcome {
        verdict,
        seconds,
        emulation,
        ..
    }: &Outcome,
) -> String {
    let colour = match verdict {
        Verdict::Passed => AnsiColor::Green,
        Verdict::NotChecked => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    let time = seconds
        .map(|seconds| format!("  {} s", super::seconds(seconds)))
        .unwrap_or_default();
    let time = if emulation.is_some() {
        "  (emulated)".into()
    } else {
        time
    };
    format!(
        "{}  {}  {}{time}\n",
        text(task),
        text(who),
        paint(colour, verdict.label())
    )
}

pub fn finding(finding: &Finding, repeat: Option<String>) -> String {
    let label = match finding.kind.verdict() {
        _ if !finding.is_error() => paint(AnsiColor::Yellow, "warning"),
        Verdict::NotChecked => paint(AnsiColor::Yellow, "not checked"),
        _ => paint(AnsiColor::Red, "error"),
    };
    let mut lines = Vec::new();
    if let Some(file) = &finding.file {
        lines.push(format!(
            "  --> {file}{}",
            finding
                .line
                .map(|line| format!(":{line}"))
                .unwrap_or_default()
        ));
    }
    lines.extend(finding.case.iter().map(|case| format!("   case {case}")));
    lines.extend(finding.notes.iter().map(|note| format!("   note: {note}")));
    lines.extend(finding.map.iter().map(|row| format!("         {row}")));
    if !finding.also.is_empty() {
        let more = finding
            .also
            .len()
            .checked_sub(SHOWN_CASES + 1)
            .map(|more| format!("; and {} more", more + 1))
            .unwrap_or_default();
        lines.push(format!(
            "   also in: {}{more}",
            finding.also[..finding.also.len().min(SHOWN_CASES)].join("; ")
        ));
    }
    if let Some(log) = &finding.log {
        lines.extend(
            excerpt(log, finding.kind)
                .iter()
                .map(|line| format!("   | {line}")),
        );
    }
    lines.extend(finding.help.iter().map(|help| format!("   help: {help}")));
    lines.extend(repeat.map(|command| format!("   repeat: {command}")));
    lines.iter().fold(
        format!("{label}: {}\n", text(&finding.message)),
        |all, line| all + &text(line) + "\n",
    )
}

/// A compiler's first lines matter most, and a program's last.
fn excerpt(log: &str, kind: Kind) -> Vec<String> {
    let mut lines: Vec<String> = log
        .lines()
        .map(|line| line.chars().take(SHOWN_LINE_LENGTH).collect())
        .collect();
    if let Some(hidden @ 1..) = lines.len().checked_sub(SHOWN_LOG_LINES) {
        let cut = if kind == Kind::CompileError {
            SHOWN_LOG_LINES..lines.len()
        } else {
            0..hidden
        };
        lines.splice(cut, ["[cut; --format json has more]".into()]);
    }
    lines
}

pub fn error(error: &Error) -> String {
    let Some(place) = &error.place else {
        let help = error
            .help
            .as_ref()
            .map(|help| format!("   help: {}\n", text(help)))
            .unwrap_or_default();
        return format!(
            "{}: {}\n{help}",
            paint(AnsiColor::Red, "error"),
            text(&error.message)
        );
    };
    let span = Some(place.span.clone())
        .filter(|span| place.text.get(span.clone()).is_some())
        .unwrap_or(0..0);
    let snippet = Snippet::source(&place.text)
        .path(&place.path)
        .annotation(AnnotationKind::Primary.span(span));
    let help = error
        .help
        .iter()
        .map(|help| Level::HELP.message(text(help)));
    Renderer::styled().render(&[Level::ERROR
        .primary_title(&error.message)
        .element(snippet)
        .elements(help)])
        + "\n"
}
