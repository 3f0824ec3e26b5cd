//! A pull request's verdicts, as annotations on its lines and as a job's summary.

use std::path::Path;

use anstream::adapter::strip_str;

use super::escape::{markdown, terminal};
use super::findings::{self, Subject};
use crate::outcome::{Finding, Kind, Verdict};

/// GitHub drops a summary of over 1 MiB.
const SUMMARY_BYTES: usize = 900 << 10;
/// GitHub cuts an annotation's message here.
const ANNOTATION_LENGTH: usize = 4096;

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

/// What became of the pull request as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conclusion {
    Passes,
    /// It needs what is not meant to run here, such as Python without a GPU.
    Unsupported,
    MachineFailed,
    Fails,
}

impl Conclusion {
    /// As the JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passes => "passed",
            Self::Unsupported | Self::MachineFailed => "not-checked",
            Self::Fails => "failed",
        }
    }
}

pub fn is_machine_fault(finding: &Finding) -> bool {
    finding.kind == Kind::Machine && finding.is_error()
}

impl Review<'_> {
    pub fn conclusion(&self) -> Conclusion {
        if self.problems.iter().any(Finding::is_error) || self.verdicts().any(Verdict::is_failure) {
            Conclusion::Fails
        } else if self
            .checked
            .iter()
            .flat_map(|it| &it.subject.outcome.findings)
            .any(is_machine_fault)
        {
            Conclusion::MachineFailed
        } else if self
            .verdicts()
            .any(|verdict| verdict == Verdict::NotChecked)
        {
            Conclusion::Unsupported
        } else {
            Conclusion::Passes
        }
    }

    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.checked.iter().map(|it| it.subject.outcome.verdict)
    }

    pub fn headline(&self) -> String {
        let passed = self
            .verdicts()
            .filter(|&verdict| verdict == Verdict::Passed)
            .count();
        let failed = self
            .verdicts()
            .filter(|verdict| verdict.is_failure())
            .count();
        let checks = match self.checked.len() {
            0 => "no submission changed".into(),
            all => format!(
                "{passed} passed, {failed} failed, {} not checked",
                all - passed - failed
            ),
        };
        let conclusion = match self.conclusion() {
            Conclusion::Passes => "passes",
            Conclusion::Unsupported => "cannot be checked here",
            Conclusion::MachineFailed => "is not checked, through a fault of this machine",
            Conclusion::Fails => "fails",
        };
        let gate = if self.problems.iter().any(Finding::is_error) {
            "; it changes what it may not"
        } else {
            ""
        };
        format!("The pull request {conclusion}: {checks}{gate}.")
    }

    pub fn annotations(&self) -> String {
        let of_checks = self.checked.iter().flat_map(|Checked { subject, folder }| {
            let title = format!("{}: {}", subject.task, subject.outcome.verdict.label());
            subject
                .outcome
                .findings
                .iter()
                .map(move |it| annotation(it, &title, folder, subject.repeat(it)))
        });
        self.problems
            .iter()
            .map(|it| annotation(it, "Pull request", Path::new(""), None))
            .chain(of_checks)
            .collect()
    }

    pub fn summary(&self) -> String {
        let mut page = format!("## {}\n\n", self.headline());
        if !self.checked.is_empty() {
            page += "|Task|Student|Verdict|Device|\n|----|-------|-------|------|\n";
        }
        for Checked {
            subject:
                Subject {
                    task,
                    student,
                    outcome,
                    ..
                },
            ..
        } in &self.checked
        {
            let device = format!("{:?}", outcome.device).to_lowercase();
            page += &format!(
                "|{}|{}|{}|{device}|\n",
                markdown(task),
                markdown(student),
                outcome.verdict.label()
            );
        }
        let with_findings = self
            .checked
            .iter()
            .filter(|it| !it.subject.outcome.findings.is_empty());
        let problems = self.problems.iter().map(|it| findings::finding(it, None));
        for block in problems.chain(with_findings.map(|it| findings::outcome(&it.subject))) {
            if page.len() + 2 * block.len() > SUMMARY_BYTES {
                return page + "\nThe job's log has the rest.\n";
            }
            // No text can end a block that is made by indenting.
            page += "\n---\n\n";
            page.extend(
                strip_str(&block)
                    .to_string()
                    .lines()
                    .map(|line| format!("    {line}\n")),
            );
        }
        page
    }
}

fn annotation(finding: &Finding, title: &str, folder: &Path, repeat: Option<String>) -> String {
    let level = match finding.kind {
        Kind::Unsupported => "notice",
        _ if finding.is_error() => "error",
        _ => "warning",
    };
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| {
        data(&terminal(text))
            .replace(':', "%3A")
            .replace(',', "%2C")
    };
    let file = finding
        .file
        .as_ref()
        .map(|file| format!("file={},", property(&folder.join(file).to_string_lossy())));
    let line = finding.line.map(|line| format!("line={line},"));
    let message = data(&annotation_message(finding, repeat));
    format!(
        "::{level} {}{}title={}::{message}\n",
        file.unwrap_or_default(),
        line.unwrap_or_default(),
        property(title)
    )
}

/// What to do comes before the evidence, which is where a long message is cut.
fn annotation_message(finding: &Finding, repeat: Option<String>) -> String {
    let mut lines = vec![shortened(
        &terminal(&finding.message),
        ANNOTATION_LENGTH / 4,
    )];
    lines.extend(
        finding
            .help
            .iter()
            .map(|help| format!("   help: {}", terminal(help))),
    );
    lines.extend(repeat.map(|command| format!("   repeat: {}", terminal(&command))));
    let evidence = findings::finding(
        &Finding {
            file: None,
            help: None,
            ..finding.clone()
        },
        None,
    );
    lines.extend(evidence.lines().skip(1).map(String::from));
    shortened(&lines.join("\n"), ANNOTATION_LENGTH)
}

/// At most `limit` long, in the UTF-16 units that GitHub counts.
fn shortened(text: &str, limit: usize) -> String {
    const CUT: &str = " [cut; the job's log has the rest]";
    if text.encode_utf16().count() <= limit {
        return text.into();
    }
    let mut length = CUT.len();
    let fits = |character: &char| {
        length += character.len_utf16();
        length <= limit
    };
    text.chars().take_while(fits).collect::<String>() + CUT
}
