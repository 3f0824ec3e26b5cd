//! The words for a [`PullRequestFault`].

use crate::report::numbers;
use std::path::{Path, PathBuf};

use super::words::Words;
use crate::document::suggest;
use crate::outcome::faults::pull_request::{ProtectedPart, PullRequestFault, StudentInGroup};

const ASK_MAINTAINER: &str =
    "take this out of the pull request; only the `maintainers` in course.toml may change it";
/// How many further files a finding names before it only counts them.
const MAX_FILES_NAMED: usize = 6;

pub(super) fn words(fault: &PullRequestFault) -> Words {
    match fault {
        PullRequestFault::ChangesProtectedPart { part, other_files } => {
            changes(name_of_part(*part), other_files).help(ASK_MAINTAINER)
        }
        PullRequestFault::OutsideStudentFolders {
            submissions_folder,
            other_files,
        } => outside_student_folders(submissions_folder, other_files),
        PullRequestFault::NotOwner { student, login } => not_owner(student, login),
        PullRequestFault::TwoStudents { first, second } => two_students(first, second),
        PullRequestFault::NameInOtherGroup(StudentInGroup { group, name }) => {
            Words::new(format!("`{name}` is already in the group `{group}`"))
                .help("if that is you, hand in there; if not, choose another name")
        }
        PullRequestFault::UnknownGroup { group, known } => unknown_group(group, known),
        PullRequestFault::CourseWouldNotOpen { message, help } => Words {
            help: help.clone(),
            ..Words::new(format!("the course would not open: {message}"))
        },
        PullRequestFault::RemovesSubmission { student, task } => {
            Words::new(format!("this removes `{student}`'s submission to `{task}`"))
                .help("a result that is recorded will stand")
        }
        PullRequestFault::Withdrawn { student } => {
            let message = format!("`{student}` has withdrawn, so this will not be graded");
            Words::new(message).help("if that is wrong, tell the instructor")
        }
        PullRequestFault::PastDeadline {
            task,
            deadline,
            share,
        } => {
            let effect = if *share > 0.0 {
                format!(
                    "earns at most {}% of its score",
                    numbers::score(100.0 * share)
                )
            } else {
                "will not count".into()
            };
            Words::new(format!(
                "the deadline for `{task}` was {deadline}, so this {effect}"
            ))
            .help("ask the instructor for more time")
        }
        PullRequestFault::SimilarName { student, similar } => {
            Words::new(format!("`{student}` is new, and looks like `{similar}`"))
                .help("if that is you, use the same spelling for every task")
        }
        PullRequestFault::BaseLacksSettings => {
            Words::new("the base has no course.toml, so the one here was used")
                .help("commit it to the base")
        }
        PullRequestFault::UncommittedEdits => {
            Words::new("some edits are not committed, so they were not checked")
                .help("commit them, or use `runner check`")
        }
    }
}

fn name_of_part(part: ProtectedPart) -> &'static str {
    match part {
        ProtectedPart::Settings => "the course's settings",
        ProtectedPart::Implementations => "the instructor's implementations",
        ProtectedPart::Results => "the results",
        ProtectedPart::Specs => "the specs",
    }
}

fn changes(what: &str, other_files: &[PathBuf]) -> Words {
    let mut words = Words::new(format!("this pull request changes {what}"));
    for file in other_files.iter().take(MAX_FILES_NAMED) {
        words = words.note(format!("also {}", file.display()));
    }
    if other_files.len() > MAX_FILES_NAMED {
        words = words.note(format!("and {} more", other_files.len() - MAX_FILES_NAMED));
    }
    words
}

fn outside_student_folders(submissions_folder: &Path, other_files: &[PathBuf]) -> Words {
    let layout = submissions_folder.join("GROUP/TASK_FOLDER/YOUR_NAME/");
    let help = format!("move it into {}, or {ASK_MAINTAINER}", layout.display());
    changes("what is in no student's folder", other_files).help(help)
}

fn not_owner(student: &str, login: &str) -> Words {
    let message = format!("the folder of `{student}` does not belong to the login `{login}`");
    Words::new(message).help(
        "change only your own folder; if this is yours, ask for `logins` in the roster to say so",
    )
}

fn two_students(first: &StudentInGroup, second: &StudentInGroup) -> Words {
    let message = format!(
        "this pull request changes two students' folders: `{}/{}` and `{}/{}`",
        first.group, first.name, second.group, second.name
    );
    Words::new(message)
        .help("change only your own; if both are yours, ask for an alias in the roster")
}

fn unknown_group(group: &str, known: &[String]) -> Words {
    let suggestion = suggest(group, known.iter().map(String::as_str));
    let help = format!("{suggestion}; a new one needs `groups` in course.toml");
    Words::new(format!("the course has no group `{group}`")).help(help)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(fault: &PullRequestFault) -> String {
        let words = words(fault);
        let mut lines = vec![words.message];
        lines.extend(words.notes);
        lines.extend(words.help);
        lines.join("\n")
    }

    #[test]
    fn many_files_are_counted_and_not_all_named() {
        let fault = PullRequestFault::ChangesProtectedPart {
            part: ProtectedPart::Specs,
            other_files: (1..=8).map(|n| format!("specs/{n}.toml").into()).collect(),
        };
        insta::assert_snapshot!(text(&fault), @r"
        this pull request changes the specs
        also specs/1.toml
        also specs/2.toml
        also specs/3.toml
        also specs/4.toml
        also specs/5.toml
        also specs/6.toml
        and 2 more
        take this out of the pull request; only the `maintainers` in course.toml may change it
        ");
    }

    #[test]
    fn a_misspelt_group_gets_a_suggestion() {
        let fault = PullRequestFault::UnknownGroup {
            group: "mornign".into(),
            known: vec!["evening".into(), "morning".into()],
        };
        insta::assert_snapshot!(text(&fault), @r"
        the course has no group `mornign`
        did you mean `morning`?; a new one needs `groups` in course.toml
        ");
    }
}
