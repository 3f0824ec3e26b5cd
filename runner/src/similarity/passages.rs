//! Finds the stretches of code that two submissions share, as evidence for a person to read.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::fingerprints::{Fingerprint, Fingerprinted, K, KGram};
use crate::machine::folders::shown;

/// How many passages are given for two submissions.
const MAX_PASSAGES: usize = 3;
/// A k-gram that stands in more places than this is compared only at the first few.
const MAX_PLACES_TRIED: usize = 8;

/// A stretch of code that two submissions share.
#[derive(Serialize)]
pub struct Passage {
    /// How many tokens long it is.
    pub tokens: usize,
    /// The stretch as each of the two has it.
    pub excerpts: [Excerpt; 2],
}

/// Whole lines of one file.
#[derive(Serialize)]
pub struct Excerpt {
    /// The file's path, as it is shown to the user.
    pub file: String,
    /// The number of the first line, counted from 1.
    pub first_line: u32,
    /// The number of the last line.
    pub last_line: u32,
    /// The lines as they are written.
    pub text: String,
}

/// Consecutive k-grams that two submissions have in common.
struct SharedRun {
    /// The index of the first k-gram in the one submission.
    start_in_one: usize,
    /// The index of the first k-gram in the other submission.
    start_in_other: usize,
    /// How many k-grams there are.
    length: usize,
    /// How many of them are not boilerplate.
    weight: usize,
}

/// The few passages of `one` and `other` that have the most k-grams outside the `boilerplate`.
pub fn best_passages(
    one: &Fingerprinted,
    other: &Fingerprinted,
    boilerplate: &HashSet<Fingerprint>,
) -> Vec<Passage> {
    let mut runs = shared_runs(&one.k_grams, &other.k_grams, boilerplate);
    runs.retain(|run| run.weight > 0);
    runs.sort_by_key(|run| Reverse(run.weight));

    let passage = |run: &SharedRun| Passage {
        tokens: run.length + K - 1,
        excerpts: [
            excerpt(one, run.start_in_one, run.length),
            excerpt(other, run.start_in_other, run.length),
        ],
    };
    runs.iter().take(MAX_PASSAGES).map(passage).collect()
}

/// Goes through `one` greedily: it takes the longest run that starts at a k-gram and that `other`
/// has anywhere, and goes on after the end of that run.
fn shared_runs(
    one: &[KGram],
    other: &[KGram],
    boilerplate: &HashSet<Fingerprint>,
) -> Vec<SharedRun> {
    let mut places_in_other: HashMap<_, Vec<_>> = HashMap::new();
    for (index, k_gram) in other.iter().enumerate() {
        let places = places_in_other.entry(k_gram.fingerprint).or_default();
        places.push(index);
    }

    let mut runs = Vec::new();
    let mut start = 0;
    while let Some(first) = one.get(start) {
        let length_from = |place: &usize| common_length(&one[start..], &other[*place..]);
        let places = places_in_other.get(&first.fingerprint);
        let tried = places.into_iter().flatten().take(MAX_PLACES_TRIED);
        let Some(start_in_other) = tried.copied().max_by_key(length_from) else {
            start += 1;
            continue;
        };

        let length = length_from(&start_in_other);
        let is_evidence = |k_gram: &&KGram| !boilerplate.contains(&k_gram.fingerprint);
        runs.push(SharedRun {
            start_in_one: start,
            start_in_other,
            length,
            weight: one[start..start + length]
                .iter()
                .filter(is_evidence)
                .count(),
        });
        start += length;
    }
    runs
}

/// How many k-grams both start with, before either goes on into its next file.
fn common_length(one: &[KGram], other: &[KGram]) -> usize {
    let agree = |(in_one, in_other): &(&KGram, &KGram)| {
        in_one.fingerprint == in_other.fingerprint
            && in_one.file == one[0].file
            && in_other.file == other[0].file
    };
    one.iter().zip(other).take_while(agree).count()
}

/// The lines of the `length` k-grams from the one with the index `start`.
fn excerpt(submission: &Fingerprinted, start: usize, length: usize) -> Excerpt {
    let first = &submission.k_grams[start];
    let last = &submission.k_grams[start + length - 1];
    let file = &submission.files[first.file];

    let up_to_last = file.text.lines().take(last.last_line as usize);
    let lines: Vec<_> = up_to_last.skip(first.first_line as usize - 1).collect();
    Excerpt {
        file: shown(&file.path),
        first_line: first.first_line,
        last_line: last.last_line,
        text: lines.join("\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::fingerprints::ComparedFile;
    use super::*;

    fn source(text: &str) -> Fingerprinted {
        Fingerprinted::new(vec![ComparedFile {
            path: "gelu.cpp".into(),
            text: text.into(),
        }])
    }

    #[test]
    fn a_renamed_loop_is_found_at_its_own_lines() {
        let one = source("for (int i = 0; i < n; ++i)\n  y[i] = x[i];\nreturn;");
        let other = source("break;\n\nfor (int k = 1; k < m; ++k) out[k] = from[k];");

        let passages = best_passages(&one, &other, &HashSet::new());
        assert_eq!(passages.len(), 1);
        assert_eq!(passages[0].tokens, 22);
        let excerpts = passages[0].excerpts.each_ref();
        let lines = excerpts.map(|excerpt| excerpt.first_line..=excerpt.last_line);
        assert_eq!(lines, [1..=2, 3..=3]);

        let boilerplate = HashSet::from_iter(one.distinct_fingerprints());
        assert!(best_passages(&one, &other, &boilerplate).is_empty());
    }
}
