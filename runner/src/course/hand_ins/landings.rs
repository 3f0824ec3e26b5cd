//! Which commits make up the course's branch, and when each of them reached it.
//!
//! The branch is like git's first-parent history, except that each merge's kind says which of its
//! parents to follow. A commit's time is its committer's date, within these bounds:
//!
//! - A date that the author set cannot lie before any earlier date on the branch, so backdating a
//!   commit gains nothing over those that it was pushed on top of.
//! - A trusted date cannot lie before an earlier trusted date. It ignores the authors' dates, so
//!   that a student's wrong clock makes no later merge late.
//! - No time lies in the future, and a date in the future is no bound for later commits.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::diffs::CommitPair;
use super::graph::Commit;
use super::merge_kind::MergeKind;
use super::order::ArrivalOrder;

/// How far apart the dates of commits from one rebase can be, since each is dated as it is made.
const REBASE_DURATION: SignedDuration = SignedDuration::from_secs(2);

/// A commit of the course's branch, and when it landed there.
pub struct Landing<'c> {
    /// The commit.
    pub commit: &'c Commit,
    /// Its parents that are on the branch too. What the commit has and they lack arrived with it.
    pub parents: &'c [String],
    /// When the commit landed. A deadline is compared with this.
    pub time: Timestamp,
    /// The commit's place in the order of arrival.
    pub order: ArrivalOrder,
}

impl<'c> Landing<'c> {
    /// Whether one rebase or fast-forward brought both this commit and `later`, so that the branch
    /// never stood at this one.
    pub fn came_with(&self, later: &Self) -> bool {
        let apart = later.commit.date.duration_since(self.commit.date).abs();
        self.commit.parents.len() == 1
            && self.commit.has_trusted_date
            && later.commit.has_trusted_date
            && apart <= REBASE_DURATION
    }

    /// The comparisons that show what arrived with this commit: one with each parent on the branch.
    pub fn commit_pairs(&self) -> Vec<CommitPair<'c>> {
        let new = self.commit.hash.as_str();
        if self.parents.is_empty() {
            return vec![CommitPair { old: None, new }];
        }
        let with_parent = |parent: &'c String| CommitPair::between(parent, new);
        self.parents.iter().map(with_parent).collect()
    }
}

/// A commit of the course's branch, before it is dated.
struct BranchCommit<'c> {
    commit: &'c Commit,
    parents: &'c [String],
}

/// How far the branch had got at some commit: the bounds that it sets for the commits after it.
#[derive(Clone, Copy)]
struct Watermark {
    latest_time: Timestamp,
    latest_trusted_time: Timestamp,
    /// The length of the longest chain of the branch's commits that ends here.
    depth: u64,
}

impl Watermark {
    const BEFORE_FIRST_COMMIT: Self = Self {
        latest_time: Timestamp::MIN,
        latest_trusted_time: Timestamp::MIN,
        depth: 0,
    };

    /// The watermark where two copies of the branch are joined.
    fn join(self, other: Self) -> Self {
        Self {
            latest_time: self.latest_time.max(other.latest_time),
            latest_trusted_time: self.latest_trusted_time.max(other.latest_trusted_time),
            depth: self.depth.max(other.depth),
        }
    }

    /// When `commit` landed, given that this is the watermark of its parents.
    fn time_of(self, commit: &Commit, now: Timestamp) -> Timestamp {
        let earliest = if commit.has_trusted_date {
            self.latest_trusted_time
        } else {
            self.latest_time
        };
        commit.date.max(earliest).min(now)
    }

    /// The watermark once `commit` has landed.
    fn after(self, commit: &Commit, now: Timestamp) -> Self {
        let mut next = self;
        next.depth += 1;
        // A date in the future is surely wrong, and must not make everyone after it late.
        if commit.date > now {
            return next;
        }

        let time = self.time_of(commit, now);
        next.latest_time = self.latest_time.max(time);
        if commit.has_trusted_date {
            next.latest_trusted_time = time;
        }
        next
    }

    fn order(self) -> ArrivalOrder {
        ArrivalOrder {
            date: self.latest_time.max(Timestamp::UNIX_EPOCH),
            depth: Some(self.depth),
        }
    }
}

/// The commits of the course's branch, in order of arrival. `commits` must start at the branch's
/// tip, and be in topological order.
pub fn find_landings<'c>(
    commits: &'c [Commit],
    kind_of_merge: impl Fn(&Commit) -> MergeKind,
    now: Timestamp,
) -> Vec<Landing<'c>> {
    let newest_first = follow_branch(commits, kind_of_merge);

    let mut watermarks: HashMap<&String, Watermark> = HashMap::new();
    let mut landings = Vec::new();
    for BranchCommit { commit, parents } in newest_first.into_iter().rev() {
        let before = parents
            .iter()
            .filter_map(|parent| watermarks.get(parent).copied())
            .fold(Watermark::BEFORE_FIRST_COMMIT, Watermark::join);
        let after = before.after(commit, now);
        watermarks.insert(&commit.hash, after);
        landings.push(Landing {
            commit,
            parents,
            time: before.time_of(commit, now),
            order: after.order(),
        });
    }
    landings.sort_by_key(|landing| landing.order);
    landings
}

/// Walks back from the tip, and leaves out the commits that were only ever on a student's branch.
fn follow_branch(
    commits: &[Commit],
    kind_of_merge: impl Fn(&Commit) -> MergeKind,
) -> Vec<BranchCommit<'_>> {
    let mut on_branch = HashSet::new();
    on_branch.extend(commits.first().map(|tip| &tip.hash));

    let mut branch = Vec::new();
    for commit in commits {
        if !on_branch.contains(&commit.hash) {
            continue;
        }
        let parents = if commit.is_merge() {
            kind_of_merge(commit).parents_on_branch(&commit.parents)
        } else {
            &commit.parents
        };
        on_branch.extend(parents);
        branch.push(BranchCommit { commit, parents });
    }
    branch
}

#[cfg(test)]
mod tests {
    use super::super::testing::{commits, day, day_of};
    use super::*;

    const TODAY: i64 = 50;

    /// The branch as in `a1 B2`: each commit with the day on which it landed.
    fn branch(oldest_first: &[(char, &str, i64)], kind: MergeKind) -> String {
        let commits = commits(oldest_first);
        let mut words = Vec::new();
        for landing in find_landings(&commits, |_| kind, day(TODAY)) {
            words.push(format!("{}{}", landing.commit.hash, day_of(landing.time)));
        }
        words.join(" ")
    }

    #[test]
    fn a_merge_decides_which_of_its_sides_are_the_branch() {
        let commits = [('a', "", 1), ('b', "a", 5), ('c', "a", 3), ('M', "bc", 9)];
        assert_eq!(branch(&commits, MergeKind::HandIn), "a1 b5 M9");
        assert_eq!(branch(&commits, MergeKind::Pull), "a1 c3 b5 M9");
        assert_eq!(branch(&commits, MergeKind::IntoTopic), "a1 c3 M9");
    }

    #[test]
    fn only_commits_with_the_same_trusted_date_came_together() {
        let commits = commits(&[
            ('A', "", 1),
            ('B', "A", 5),
            ('C', "B", 5),
            ('D', "C", 2),
            ('e', "D", 2),
        ]);
        let landings = find_landings(&commits, |_| MergeKind::HandIn, day(TODAY));
        let together = landings[1..]
            .windows(2)
            .map(|pair| pair[0].came_with(&pair[1]));
        assert_eq!(Vec::from_iter(together), [true, false, false]);
    }

    #[test]
    fn no_commit_arrives_before_its_parent() {
        let commits = [('A', "", 9), ('b', "A", 2), ('C', "b", 3)];
        assert_eq!(branch(&commits, MergeKind::HandIn), "A9 b9 C9");
    }

    #[test]
    fn the_wrong_date_of_an_author_delays_no_merge() {
        let commits = [('a', "", 40), ('B', "a", 2)];
        assert_eq!(branch(&commits, MergeKind::HandIn), "a40 B2");
    }

    #[test]
    fn a_date_in_the_future_counts_as_today_and_delays_nobody() {
        let commits = [('a', "", 900), ('b', "a", 2)];
        assert_eq!(branch(&commits, MergeKind::HandIn), "a50 b2");
    }
}
