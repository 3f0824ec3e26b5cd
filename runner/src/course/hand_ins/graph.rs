//! The commits that the head descends from.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

pub struct Commit {
    pub hash: String,
    pub parents: Vec<String>,
    /// The committer's.
    pub date: Timestamp,
    /// Whoever merged it set the date, and not its author.
    pub is_vouched_for: bool,
    /// GitHub made it, for a button that somebody pressed.
    pub is_by_github: bool,
    pub subject: String,
}

pub struct Graph {
    /// From the head back, each before its parents.
    pub commits: Vec<Commit>,
    places: HashMap<String, usize>,
}

/// How one commit's history differs from another's.
pub struct Divergence {
    /// The places of the commits that only the first has.
    pub ahead: Vec<usize>,
    /// The place of the latest that both have.
    pub fork: Option<usize>,
}

impl Graph {
    pub fn new(commits: Vec<Commit>) -> Self {
        let places = commits
            .iter()
            .zip(0..)
            .map(|(commit, at)| (commit.hash.clone(), at))
            .collect();
        Self { commits, places }
    }

    pub fn place_of(&self, hash: &str) -> Option<usize> {
        self.places.get(hash).copied()
    }

    pub fn divergence(&self, tip: &str, other: &str) -> Divergence {
        const OF_TIP: u8 = 1;
        const OF_OTHER: u8 = 2;
        // A commit comes before its parents, so its marks are complete when its turn comes.
        let mut waiting = BTreeMap::<usize, u8>::new();
        for (hash, mark) in [(tip, OF_TIP), (other, OF_OTHER)] {
            if let Some(at) = self.place_of(hash) {
                *waiting.entry(at).or_default() |= mark;
            }
        }
        let mut divergence = Divergence {
            ahead: Vec::new(),
            fork: None,
        };
        while let Some((at, marks)) = waiting.pop_first() {
            if marks == OF_TIP {
                divergence.ahead.push(at);
            } else if marks == OF_TIP | OF_OTHER {
                divergence.fork.get_or_insert(at);
                if waiting.values().all(|&marks| marks != OF_TIP) {
                    break;
                }
            }
            for parent in self.commits[at]
                .parents
                .iter()
                .filter_map(|parent| self.place_of(parent))
            {
                *waiting.entry(parent).or_default() |= marks;
            }
        }
        divergence
    }
}
