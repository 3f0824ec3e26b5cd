//! A pull request's verdicts for GitHub Actions: annotations on its lines, and a job summary.

use std::path::Path;

use anstream::adapter::strip_str;

use super::review::Review;
use super::{escape, findings};
use crate::ledger::StoredFinding;
use crate::verdict::Kind;

/// GitHub drops a job summary of over 1 MiB.
const LONGEST_SUMMARY: usize = 900 << 10;
/// GitHub cuts an annotation's message at this many UTF-16 units.
const LONGEST_ANNOTATION: usize = 4096;
const ANNOTATION_CUT: &str = " [cut; the job's log has the rest]";

/// A workflow command for each finding, which GitHub shows at the finding's line.
pub fn annotations(review: &Review) -> String {
    let mut commands = String::new();
    for problem in review.problems {
        commands += &annotation(problem, "Pull request", Path::new(""), None);
    }
    for submission in &review.submissions {
        let result = &submission.result;
        let title = format!("{}: {}", result.task, result.outcome.verdict.label());
        for finding in &result.outcome.findings {
            let repeat_command = result.repeat_command(finding);
            commands += &annotation(
                finding,
                &title,
                submission.folder,
                repeat_command.as_deref(),
            );
        }
    }
    commands
}

fn annotation(
    finding: &StoredFinding,
    title: &str,
    folder: &Path,
    repeat_command: Option<&str>,
) -> String {
    let level = if finding.kind.known() == Some(Kind::Unsupported) {
        "notice"
    } else if finding.is_error() {
        "error"
    } else {
        "warning"
    };

    let mut properties = Vec::new();
    if let Some(file) = &finding.file {
        let path = folder.join(file);
        properties.push(format!("file={}", escape_property(&path.to_string_lossy())));
    }
    if let Some(line) = finding.line {
        properties.push(format!("line={line}"));
    }
    properties.push(format!("title={}", escape_property(title)));

    let message = escape_data(&annotation_message(finding, repeat_command));
    format!("::{level} {}::{message}\n", properties.join(","))
}

/// What to do comes before the evidence, which is where a long message is cut.
fn annotation_message(finding: &StoredFinding, repeat_command: Option<&str>) -> String {
    let advice = findings::advice_lines(finding, repeat_command);
    let evidence = findings::evidence_lines(finding);

    let mut message = shortened(&escape::terminal(&finding.message), LONGEST_ANNOTATION / 4);
    for line in advice.iter().chain(&evidence) {
        message.push('\n');
        message += &escape::terminal(line);
    }
    shortened(&message, LONGEST_ANNOTATION)
}

/// Cuts `text` to at most `limit` UTF-16 units, and says so where it does.
fn shortened(text: &str, limit: usize) -> String {
    if text.encode_utf16().count() <= limit {
        return text.into();
    }
    let mut kept = String::new();
    let mut length = ANNOTATION_CUT.len();
    for character in text.chars() {
        length += character.len_utf16();
        if length > limit {
            break;
        }
        kept.push(character);
    }
    kept + ANNOTATION_CUT
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(&escape::terminal(text))
        .replace(':', "%3A")
        .replace(',', "%2C")
}

/// The job summary, in Markdown: the conclusion, a table of verdicts, and every finding that fits.
pub fn summary(review: &Review) -> String {
    let mut page = format!("## {}\n\n{}", review.headline(), verdict_table(review));

    let mut blocks = Vec::new();
    for problem in review.problems {
        blocks.push(findings::finding(problem, None));
    }
    for submission in &review.submissions {
        if !submission.result.outcome.findings.is_empty() {
            blocks.push(findings::result(&submission.result));
        }
    }

    for block in blocks {
        // Indenting makes a block longer, but not twice as long.
        if page.len() + 2 * block.len() > LONGEST_SUMMARY {
            return page + "\nThe job's log has the rest.\n";
        }
        page += "\n---\n\n";
        // Unlike a fenced code block, an indented one cannot be ended by the text in it.
        for line in strip_str(&block).to_string().lines() {
            page += &format!("    {line}\n");
        }
    }
    page
}

fn verdict_table(review: &Review) -> String {
    if review.submissions.is_empty() {
        return String::new();
    }
    let mut table = String::from("|Task|Student|Verdict|Device|\n|----|-------|-------|------|\n");
    for submission in &review.submissions {
        let result = &submission.result;
        let task = escape::markdown(result.task);
        let student = escape::markdown(&result.student);
        let verdict = result.outcome.verdict.label();
        let device = format!("{:?}", result.outcome.device).to_lowercase();
        table += &format!("|{task}|{student}|{verdict}|{device}|\n");
    }
    table
}
