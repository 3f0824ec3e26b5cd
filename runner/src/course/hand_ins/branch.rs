//! Which commits make up the course's branch, and when each reached it.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::graph::Commit;
use super::merges::Merge;

/// A place in the order of arrival. Work with equal places shares a Rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct ArrivalOrder {
    /// The latest date on the branch so far, so that no date can put a commit before its parent.
    pub date: Timestamp,
    /// How many commits lead up to it. Work that is not committed has none.
    pub depth: Option<u64>,
}

impl Ord for ArrivalOrder {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |order: &Self| (order.date, order.depth.unwrap_or(u64::MAX));
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for ArrivalOrder {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A commit of the course's branch.
pub struct Landing<'c> {
    pub commit: &'c Commit,
    /// Those that are on the branch too. Whatever the commit has and they lack arrived with it.
    pub parents: &'c [String],
    /// What a deadline is compared with.
    pub time: Timestamp,
    pub order: ArrivalOrder,
}

impl Landing<'_> {
    /// Whether one rebase or one fast-forward brought both, so that the branch never stood at this one.
    pub fn came_with(&self, later: &Self) -> bool {
        /// A rebase dates each commit as it makes it.
        const A_REBASE_TAKES: SignedDuration = SignedDuration::from_secs(2);
        self.commit.parents.len() == 1
            && self.commit.is_vouched_for
            && later.commit.is_vouched_for
            && later.commit.date.duration_since(self.commit.date).abs() <= A_REBASE_TAKES
    }
}

/// The latest dates among a commit and its ancestors on the branch.
#[derive(Clone, Copy)]
struct Floor {
    any: Timestamp,
    vouched_for: Timestamp,
    depth: u64,
}

impl Floor {
    const NONE: Self = Self {
        any: Timestamp::MIN,
        vouched_for: Timestamp::MIN,
        depth: 0,
    };

    fn highest(self, other: Self) -> Self {
        Self {
            any: self.any.max(other.any),
            vouched_for: self.vouched_for.max(other.vouched_for),
            depth: self.depth.max(other.depth),
        }
    }
}

/// In order of arrival. `commits` starts at the branch's tip, and has each commit before its parents.
pub fn landings<'c>(
    commits: &'c [Commit],
    kind_of: impl Fn(&Commit) -> Merge,
    now: Timestamp,
) -> Vec<Landing<'c>> {
    let mut on_branch: HashSet<_> = commits.iter().take(1).map(|tip| &tip.hash).collect();
    let mut newest_first = Vec::new();
    for commit in commits {
        if !on_branch.contains(&commit.hash) {
            continue;
        }
        let parents = match &commit.parents[..] {
            parents @ ([] | [_]) => parents,
            parents => match kind_of(commit) {
                Merge::HandIn => &parents[..1],
                Merge::Pull => parents,
                Merge::IntoTopic => &parents[1..],
            },
        };
        on_branch.extend(parents);
        newest_first.push((commit, parents));
    }

    let mut floors = HashMap::<_, Floor>::new();
    let mut landings = Vec::new();
    for (commit, parents) in newest_first.into_iter().rev() {
        let below = parents
            .iter()
            .filter_map(|parent| floors.get(parent))
            .copied()
            .fold(Floor::NONE, Floor::highest);
        // An author's date can neither lie before the branch's, nor push back a later merge.
        let earliest = if commit.is_vouched_for {
            below.vouched_for
        } else {
            below.any
        };
        let time = commit.date.max(earliest).min(now);
        let mut floor = Floor {
            depth: below.depth + 1,
            ..below
        };
        // A date in the future is surely wrong, and must not make everyone after it late.
        if commit.date <= now {
            floor.any = floor.any.max(time);
            if commit.is_vouched_for {
                floor.vouched_for = time;
            }
        }
        floors.insert(&commit.hash, floor);
        let order = ArrivalOrder {
            date: floor.any.max(Timestamp::UNIX_EPOCH),
            depth: Some(floor.depth),
        };
        landings.push(Landing {
            commit,
            parents,
            time,
            order,
        });
    }
    landings.sort_by_key(|landing| landing.order);
    landings
}

#[cfg(test)]
mod tests {
    use super::*;

    const TODAY: i64 = 50;

    fn day(number: i64) -> Timestamp {
        Timestamp::from_second(number * 86_400).unwrap()
    }

    /// A commit is its name, its parents' names and its day. A capital letter is one that the staff made.
    fn commits(oldest_first: &[(char, &str, i64)]) -> Vec<Commit> {
        let commit = |&(name, parents, date): &(char, &str, i64)| Commit {
            hash: name.into(),
            parents: parents.chars().map(String::from).collect(),
            date: day(date),
            is_vouched_for: name.is_uppercase(),
            is_by_github: false,
            subject: String::new(),
        };
        oldest_first.iter().rev().map(commit).collect()
    }

    /// Returns the branch as in `a1 B2`.
    fn branch(oldest_first: &[(char, &str, i64)], kind: Merge) -> String {
        let commits = commits(oldest_first);
        let shown = |landing: Landing| {
            format!(
                "{}{}",
                landing.commit.hash,
                landing.time.as_second() / 86_400
            )
        };
        Vec::from_iter(
            landings(&commits, |_| kind, day(TODAY))
                .into_iter()
                .map(shown),
        )
        .join(" ")
    }

    #[test]
    fn a_merge_decides_which_of_its_sides_are_the_branch() {
        let commits = [('a', "", 1), ('b', "a", 5), ('c', "a", 3), ('M', "bc", 9)];
        assert_eq!(branch(&commits, Merge::HandIn), "a1 b5 M9");
        assert_eq!(branch(&commits, Merge::Pull), "a1 c3 b5 M9");
        assert_eq!(branch(&commits, Merge::IntoTopic), "a1 c3 M9");
    }

    #[test]
    fn only_commits_that_were_dated_together_came_together() {
        let commits = commits(&[
            ('A', "", 1),
            ('B', "A", 5),
            ('C', "B", 5),
            ('D', "C", 2),
            ('e', "D", 2),
        ]);
        let landings = landings(&commits, |_| Merge::HandIn, day(TODAY));
        let together = landings[1..]
            .windows(2)
            .map(|pair| pair[0].came_with(&pair[1]));
        assert_eq!(Vec::from_iter(together), [true, false, false]);
    }

    #[test]
    fn no_commit_arrives_before_its_parent() {
        assert_eq!(
            branch(&[('A', "", 9), ('b', "A", 2), ('C', "b", 3)], Merge::HandIn),
            "A9 b9 C9"
        );
    }

    #[test]
    fn a_wrong_date_of_an_author_delays_no_merge() {
        assert_eq!(
            branch(&[('a', "", 40), ('B', "a", 2)], Merge::HandIn),
            "a40 B2"
        );
        assert_eq!(
            branch(&[('a', "", 900), ('b', "a", 2)], Merge::HandIn),
            "a50 b2"
        );
    }
}
