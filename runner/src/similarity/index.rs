//! Finds the similar pairs among one task's submissions.
//!
//! An inverted index leads from each fingerprint to the submissions that have it, so a submission
//! meets only those that it shares something with.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::fingerprints::Fingerprint;

/// Fewer shared fingerprints than this say nothing, however large a part of a source they are.
const MIN_SHARED: u32 = 20;
/// In a small class, this many students with the same code are not yet "most of them".
const MAX_SMALL_RING: usize = 3;

/// Two submissions to one task that are similar, by their indices. A large class can have millions
/// of these, so they are kept small.
#[derive(Debug, PartialEq)]
pub struct ClosePair {
    /// The lower index, and then the higher one.
    pub submissions: [u32; 2],
    /// The part of the shorter submission's fingerprints that the other has too, from 0 to 1.
    pub similarity: f32,
}

/// The fingerprints of all submissions to one task.
pub struct FingerprintIndex {
    /// The fingerprints that are no evidence: the starter's, and those that most students have.
    pub boilerplate: HashSet<Fingerprint>,
    /// Each submission's distinct fingerprints, without the boilerplate.
    by_submission: Vec<Vec<Fingerprint>>,
    /// For each fingerprint, the submissions that have it, in ascending order.
    holders: HashMap<Fingerprint, Vec<u32>>,
    /// The index of the first student's submission. The instructor's implementations come before.
    first_student: u32,
}

impl FingerprintIndex {
    /// Indexes each submission's distinct fingerprints. The first `implementations` of them are the
    /// instructor's, and `starter` are the fingerprints of the code that every student was given.
    pub fn new(
        mut by_submission: Vec<Vec<Fingerprint>>,
        implementations: usize,
        starter: Vec<Fingerprint>,
    ) -> Self {
        let mut holders: HashMap<_, Vec<u32>> = HashMap::new();
        for (fingerprints, submission) in by_submission.iter().zip(0..) {
            for &fingerprint in fingerprints {
                holders.entry(fingerprint).or_default().push(submission);
            }
        }

        let first_student = implementations as u32;
        let students = by_submission.len() - implementations;
        let max_students_sharing = (students / 2).max(MAX_SMALL_RING);
        let mut boilerplate = HashSet::from_iter(starter);
        for (&fingerprint, holders) in &holders {
            let students_sharing = holders.len() - below(holders, first_student).len();
            if students_sharing > max_students_sharing {
                boilerplate.insert(fingerprint);
            }
        }

        by_submission.par_iter_mut().for_each(|fingerprints| {
            fingerprints.retain(|fingerprint| !boilerplate.contains(fingerprint));
        });
        Self {
            boilerplate,
            by_submission,
            holders,
            first_student,
        }
    }

    /// The pairs whose similarity is at least `threshold`. Each has at least one student in it.
    pub fn close_pairs(&self, threshold: f32) -> Vec<ClosePair> {
        let students = self.first_student..self.by_submission.len() as u32;
        students
            .into_par_iter()
            .flat_map_iter(|student| self.close_to_earlier(student, threshold))
            .collect()
    }

    /// The close pairs of the submission `later` with those that have lower indices.
    fn close_to_earlier(&self, later: u32, threshold: f32) -> Vec<ClosePair> {
        let own = &self.by_submission[later as usize];
        let mut shared_counts = vec![0_u32; later as usize];
        for fingerprint in own {
            for &earlier in below(&self.holders[fingerprint], later) {
                shared_counts[earlier as usize] += 1;
            }
        }

        let mut pairs = Vec::new();
        for (shared, earlier) in shared_counts.into_iter().zip(0..) {
            if shared < MIN_SHARED {
                continue;
            }
            let shorter = own.len().min(self.by_submission[earlier as usize].len());
            let similarity = shared as f32 / shorter as f32;
            if similarity >= threshold {
                pairs.push(ClosePair {
                    submissions: [earlier, later],
                    similarity,
                });
            }
        }
        pairs
    }
}

/// Those of the `ascending` indices that are below `limit`.
fn below(ascending: &[u32], limit: u32) -> &[u32] {
    &ascending[..ascending.partition_point(|&index| index < limit)]
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// Each submission has the fingerprints in its range. The starter has those below 10.
    fn close_pairs(submissions: &[Range<u64>], implementations: usize) -> Vec<ClosePair> {
        let by_submission = submissions.iter().cloned().map(Vec::from_iter).collect();
        let starter = Vec::from_iter(0..10);
        FingerprintIndex::new(by_submission, implementations, starter).close_pairs(0.5)
    }

    #[test]
    fn similarity_is_the_shared_part_of_the_shorter_submission() {
        let expected = ClosePair {
            submissions: [0, 1],
            similarity: 0.75,
        };
        assert_eq!(close_pairs(&[100..140, 110..300], 0), [expected]);
    }

    #[test]
    fn the_starter_and_short_matches_are_no_evidence() {
        assert_eq!(close_pairs(&[0..29, 0..29], 0), []);
        assert_eq!(close_pairs(&[0..30, 0..30], 0).len(), 1);
    }

    #[test]
    fn what_most_students_have_is_no_evidence() {
        assert_eq!(close_pairs(&vec![100..200; 3], 0).len(), 3);
        assert_eq!(close_pairs(&vec![100..200; 4], 0), []);
    }

    #[test]
    fn implementations_are_compared_only_with_students() {
        let pairs = close_pairs(&vec![100..200; 3], 2);
        let indices = Vec::from_iter(pairs.iter().map(|pair| pair.submissions));
        assert_eq!(indices, [[0, 2], [1, 2]]);
    }
}
