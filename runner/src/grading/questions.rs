//! Stops a grading at a question that git leaves open, unless the ledger has the answer.

use crate::course::{Entrant, HandIns, Question};
use crate::error::Result;
use crate::ledger::Histories;

pub(super) fn require_answers(git: &HandIns, task: &str, histories: &Histories) -> Result<()> {
    match git
        .questions(task)
        .iter()
        .find(|question| is_open(question, histories))
    {
        Some(question) => Err(question.error(task)),
        None => Ok(()),
    }
}

fn is_open(question: &Question, histories: &Histories) -> bool {
    // Work keeps the arrival that it was given, perhaps in a clone that knew more.
    let has_arrived = |student: &Entrant, tree: &String| {
        let mut versions = histories
            .get(student)
            .into_iter()
            .flat_map(|history| &history.versions);
        versions.any(|version| version.tree.as_ref() == Some(tree))
    };
    match question {
        Question::Merge { student, tree, .. }
        | Question::Move {
            to: student, tree, ..
        } => !has_arrived(student, tree),
        // A class that the ledger has never met loses nothing by being left out.
        Question::EarlierClass { commits, .. } => {
            let mut versions = histories.values().flat_map(|history| &history.versions);
            versions.any(|version| {
                version
                    .commit
                    .as_ref()
                    .is_some_and(|commit| commits.contains(commit))
            })
        }
    }
}
