//! A pull request's verdicts, as annotations on its lines and as a job's summary.

use std::path::Path;

use anstream::adapter::strip_str;

use super::escape::{markdown, terminal};
use super::findings::{self, Subject};
use crate::outcome::{Finding, Verdict};

/// GitHub drops a summary of over 1 MiB.
const SUMMARY_BYTES: usize = 900 << 10;

pub struct Review<'a> {
    pub checked: Vec<Checked<'a>>,
    /// With the change itself.
    pub problems: &'a [Finding],
}

pub struct Checked<'a> {
    pub subject: Subject<'a>,
    /// From the repository's top.
    pub folder: &'a Path,
}

impl Review<'_> {
    pub fn fails(&self) -> bool {
        self.problems.iter().any(Finding::is_error) || self.verdicts().any(Verdict::is_failure)
    }

    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.checked.iter().map(|it| it.subject.outcome.verdict)
    }

    pub fn conclusion(&self) -> String {
        let count = |is_meant: fn(Verdict) -> bool| self.verdicts().filter(|&verdict| is_meant(verdict)).count();
        let (passed, failed) = (count(|it| it == Verdict::Passed), count(Verdict::is_failure));
        let checks = match self.checked.len() {
            0 => "no submission changed".into(),
            all => format!("{passed} passed, {failed} failed, {} not checked", all - passed - failed),
        };
        let gate = if self.problems.iter().any(Finding::is_error) { "; it changes what it may not" } else { "" };
        format!("The pull request {}: {checks}{gate}.", if self.fails() { "fails" } else { "passes" })
    }

    pub fn annotations(&self) -> String {
        let of_checks = self.checked.iter().flat_map(|Checked { subject, folder }| {
            let title = format!("{}: {}", subject.task, subject.outcome.verdict.label());
            subject.outcome.findings.iter().map(move |it| annotation(it, &title, folder, subject.repeat(it)))
        });
        self.problems.iter().map(|it| annotation(it, "Pull request", Path::new(""), None)).chain(of_checks).collect()
    }

    pub fn summary(&self) -> String {
        let mut page = format!("## {}\n\n", self.conclusion());
        if !self.checked.is_empty() {
            page += "|Task|Student|Verdict|Device|\n|----|-------|-------|------|\n";
        }
        for Checked { subject: Subject { task, student, outcome, .. }, .. } in &self.checked {
            let device = format!("{:?}", outcome.device).to_lowercase();
            page += &format!("|{}|{}|{}|{device}|\n", markdown(task), markdown(student), outcome.verdict.label());
        }
        let with_findings = self.checked.iter().filter(|it| !it.subject.outcome.findings.is_empty());
        let problems = self.problems.iter().map(|it| findings::finding(it, None));
        for block in problems.chain(with_findings.map(|it| findings::outcome(&it.subject))) {
            if page.len() + 2 * block.len() > SUMMARY_BYTES {
                return page + "\nThe job's log has the rest.\n";
            }
            // No text can end a block that is made by indenting.
            page += "\n---\n\n";
            page.extend(strip_str(&block).to_string().lines().map(|line| format!("    {line}\n")));
        }
        page
    }
}

fn annotation(finding: &Finding, title: &str, folder: &Path, repeat: Option<String>) -> String {
    let level = match finding.kind.verdict() {
        Verdict::NotChecked => "notice",
        _ if finding.is_error() => "error",
        _ => "warning",
    };
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(&terminal(text)).replace(':', "%3A").replace(',', "%2C");
    let file = finding.file.as_ref().map(|file| format!("file={},", property(&folder.join(file).to_string_lossy())));
    let line = finding.line.map(|line| format!("line={line},"));
    let whole = findings::finding(&Finding { file: None, ..finding.clone() }, repeat);
    let whole = strip_str(&whole).to_string();
    let message = data(whole.split_once(": ").map_or(&*whole, |(_, rest)| rest).trim_end());
    format!("::{level} {}{}title={}::{message}\n", file.unwrap_or_default(), line.unwrap_or_default(), property(title))
}
