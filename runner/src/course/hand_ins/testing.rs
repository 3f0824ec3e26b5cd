//! Short ways to write histories in unit tests.

use std::sync::Arc;

use jiff::Timestamp;

use super::branch_names::{BranchNames, normalize_url};
use super::graph::Commit;
use super::hand_in::HandIn;
use super::order::ArrivalOrder;
use super::repository::Repository;

const SECONDS_IN_A_DAY: i64 = 86_400;

/// The start of the day with this number.
pub fn day(number: i64) -> Timestamp {
    Timestamp::from_second(number * SECONDS_IN_A_DAY).unwrap()
}

/// The number of the day that `time` is in.
pub fn day_of(time: Timestamp) -> i64 {
    time.as_second() / SECONDS_IN_A_DAY
}

/// A history in topological order. Each commit is given as its one-letter hash, its parents' hashes
/// and its day. One with a capital letter was made by the staff, so its date is trusted.
pub fn commits(oldest_first: &[(char, &str, i64)]) -> Vec<Commit> {
    let commit = |&(hash, parents, date): &(char, &str, i64)| Commit {
        hash: hash.into(),
        parents: parents.chars().map(String::from).collect(),
        date: day(date),
        has_trusted_date: hash.is_uppercase(),
        is_by_github: false,
        subject: String::new(),
    };
    oldest_first.iter().rev().map(commit).collect()
}

/// The names of a course on the branch `main` of `example.org:staff/course`.
pub fn branch_names() -> BranchNames {
    BranchNames {
        branches: vec!["main".into()],
        remotes: vec!["origin".into()],
        urls: [normalize_url("git@example.org:Staff/course.git")].into(),
    }
}

/// A repository that does not exist.
pub fn repository() -> Arc<Repository> {
    Arc::new(Repository {
        top: "/course".into(),
        head: "head".into(),
    })
}

/// The hand-in of `tree` by `commit` on the day `arrived`.
pub fn hand_in(commit: &str, tree: &str, arrived: i64) -> HandIn {
    HandIn {
        repository: repository(),
        commit: commit.into(),
        tree: tree.into(),
        is_submodule: false,
        folder: "/course/example_naive".into(),
        spelling: "example_naive".into(),
        other_spellings: Vec::new(),
        old_trees: Vec::new(),
        is_pull: false,
        is_draft: false,
        time: day(arrived),
        order: ArrivalOrder {
            date: day(arrived),
            depth: Some(1),
        },
        deleted: None,
    }
}

/// Hand-ins as in `x@1 y@2(draft) z@2(deleted 3)`: each one's tree and day, and what became of it.
pub fn summary(hand_ins: &[HandIn]) -> String {
    let mut words = Vec::new();
    for hand_in in hand_ins {
        let mut word = format!("{}@{}", hand_in.tree, day_of(hand_in.time));
        if hand_in.is_draft {
            word += "(draft)";
        }
        if let Some(deleted) = hand_in.deleted {
            word += &format!("(deleted {})", day_of(deleted));
        }
        words.push(word);
    }
    words.join(" ")
}
