//! The commits that the head descends from, and how the histories of two of them differ.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

/// What the arrival rules need to know of a commit.
pub struct Commit {
    /// The commit's full hash.
    pub hash: String,
    /// The hashes of its parents. In a merge, the first is the side that was checked out.
    pub parents: Vec<String>,
    /// The committer's date.
    pub date: Timestamp,
    /// Whether the date was set by whoever merged the work, and not by its author. That holds for a
    /// merge commit, and for a squash or a rebase by somebody else.
    pub has_trusted_date: bool,
    /// Whether GitHub made the commit, for a button that somebody pressed.
    pub is_by_github: bool,
    /// The first line of the commit's message.
    pub subject: String,
}

impl Commit {
    /// Whether the commit has several parents.
    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }
}

/// A history, in which commits can be found by their hashes.
pub struct CommitGraph {
    /// The commits in topological order: from the head back, each before its parents.
    pub commits: Vec<Commit>,
    indices: HashMap<String, usize>,
}

/// How the history of one commit differs from that of another. Commits are given by their indices.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Divergence {
    /// The commits that only the first has, as `git rev-list other..tip` lists them.
    pub ahead: Vec<usize>,
    /// The latest commit that both have, if they share any.
    pub merge_base: Option<usize>,
}

/// From which of two commits a third can be reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReachedFrom {
    Tip,
    Other,
    Both,
}

impl CommitGraph {
    /// The graph of `commits`, which must be in topological order.
    pub fn new(commits: Vec<Commit>) -> Self {
        let hashes = commits.iter().map(|commit| commit.hash.clone());
        let indices = hashes.zip(0..).collect();
        Self { commits, indices }
    }

    /// The commit with this hash, if the head descends from it.
    pub fn get(&self, hash: &str) -> Option<&Commit> {
        self.indices.get(hash).map(|&index| &self.commits[index])
    }

    /// The commits that a merge's second parent has and its first parent lacks.
    pub fn brought_by(&self, merge: &Commit) -> impl Iterator<Item = &Commit> {
        let divergence = self.divergence(&merge.parents[1], &merge.parents[0]);
        let indices = divergence.ahead.into_iter();
        indices.map(|index| &self.commits[index])
    }

    /// How the history of `tip` differs from that of `other`.
    ///
    /// As in git's own search for a merge base, both histories are walked at once, and each commit
    /// passes on to its parents from where it was reached. Commits are visited in topological
    /// order, so all of a commit's children have done that before its turn.
    pub fn divergence(&self, tip: &str, other: &str) -> Divergence {
        let mut frontier = BTreeMap::new();
        self.reach(&mut frontier, tip, ReachedFrom::Tip);
        self.reach(&mut frontier, other, ReachedFrom::Other);

        let mut divergence = Divergence::default();
        while let Some((index, reached_from)) = frontier.pop_first() {
            match reached_from {
                ReachedFrom::Tip => divergence.ahead.push(index),
                ReachedFrom::Other => {}
                ReachedFrom::Both => {
                    divergence.merge_base.get_or_insert(index);
                    // All that lies further back is then in the history of `other`.
                    if !frontier.values().any(|&from| from == ReachedFrom::Tip) {
                        break;
                    }
                }
            }
            for parent in &self.commits[index].parents {
                self.reach(&mut frontier, parent, reached_from);
            }
        }
        divergence
    }

    fn reach(&self, frontier: &mut BTreeMap<usize, ReachedFrom>, hash: &str, from: ReachedFrom) {
        let Some(&index) = self.indices.get(hash) else {
            return;
        };
        let known = frontier.entry(index).or_insert(from);
        if *known != from {
            *known = ReachedFrom::Both;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::commits;
    use super::*;

    #[test]
    fn a_side_that_merged_the_other_forks_at_what_it_merged() {
        // `c` left `a`, `D` merged `b` into it, and `F` merges all that into `e`.
        let graph = CommitGraph::new(commits(&[
            ('a', "", 1),
            ('b', "a", 2),
            ('c', "a", 3),
            ('D', "cb", 4),
            ('e', "b", 5),
            ('F', "eD", 6),
        ]));
        let brought = graph.brought_by(&graph.commits[0]);
        assert_eq!(String::from_iter(brought.map(|commit| &*commit.hash)), "Dc");

        let merge_base = graph.divergence("D", "e").merge_base.unwrap();
        assert_eq!(graph.commits[merge_base].hash, "b");
    }

    #[test]
    fn unrelated_histories_have_no_merge_base() {
        let graph = CommitGraph::new(commits(&[('a', "", 1), ('b', "", 2), ('M', "ab", 3)]));
        let expected = Divergence {
            ahead: vec![1],
            merge_base: None,
        };
        assert_eq!(graph.divergence("b", "a"), expected);
    }
}
