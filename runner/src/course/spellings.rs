//! Finds names that may be two spellings of one student's.
//!
//! Comparing every pair would take time that grows with the square of the class. This uses the
//! symmetric deletion method: two names within `n` typing errors of each other become equal when up
//! to `n` letters are deleted from each. So every name is filed under all its deletions, and only
//! names that meet under one are compared.

use std::collections::{BTreeSet, HashMap};

/// Each name is compared with at most this many others.
const MAX_CANDIDATES: usize = 8;
/// Only this many of a name's letters are compared.
const MAX_LETTERS: usize = 40;

/// A name without its letter case and its punctuation.
struct NormalizedName {
    /// The letters in the order written.
    letters: Vec<char>,
    /// The letters once the words are sorted, so that swapping first and last names is no change.
    sorted_words: Vec<char>,
    /// Digits tell namesakes apart, so they must match exactly.
    digits: String,
}

impl NormalizedName {
    fn of(name: &str) -> Self {
        let name = name.to_lowercase();
        let letters_of = |words: &[&str]| words.concat().chars().take(MAX_LETTERS).collect();

        let mut words: Vec<_> = name.split(|c: char| !c.is_alphabetic()).collect();
        let letters = letters_of(&words);
        words.sort_unstable();
        Self {
            letters,
            sorted_words: letters_of(&words),
            digits: name.chars().filter(char::is_ascii_digit).collect(),
        }
    }

    /// Short names differ by a letter or two and are still different people's.
    fn typos_allowed(&self) -> usize {
        match self.letters.len() {
            0..6 => 0,
            6..12 => 1,
            _ => 2,
        }
    }

    /// All that can be left of the name when up to `typos_allowed` letters are deleted.
    fn deletions(&self) -> BTreeSet<Vec<char>> {
        let mut deletions = BTreeSet::from([self.letters.clone(), self.sorted_words.clone()]);
        for _ in 0..self.typos_allowed() {
            for longer in deletions.clone() {
                for index in 0..longer.len() {
                    deletions.insert([&longer[..index], &longer[index + 1..]].concat());
                }
            }
        }
        deletions
    }

    fn resembles(&self, other: &Self) -> bool {
        let as_written = strsim::generic_damerau_levenshtein(&self.letters, &other.letters);
        let sorted = strsim::generic_damerau_levenshtein(&self.sorted_words, &other.sorted_words);
        as_written.min(sorted) <= self.typos_allowed().min(other.typos_allowed())
    }
}

/// The pairs of `names` that differ only by a few typing errors, by letter case, by punctuation or
/// by the order of their words. Each pair is in the order of `names`.
pub fn near_duplicates<'a>(names: &[&'a str]) -> Vec<[&'a str; 2]> {
    let normalized: Vec<_> = names.iter().map(|name| NormalizedName::of(name)).collect();
    // For each deletion, with a name's digits, the index of the last name that gave it.
    let mut last_filed = HashMap::new();

    let mut pairs = Vec::new();
    for (index, name) in normalized.iter().enumerate() {
        let mut candidates = BTreeSet::new();
        for deletion in name.deletions() {
            if let Some(earlier) = last_filed.insert((&name.digits, deletion), index) {
                candidates.insert(earlier);
            }
        }
        for earlier in candidates.into_iter().take(MAX_CANDIDATES) {
            if name.resembles(&normalized[earlier]) {
                pairs.push([names[earlier], names[index]]);
            }
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::near_duplicates;

    #[test]
    fn typos_letter_case_and_word_order_make_near_duplicates() {
        for other in [
            "Example-Naive",
            "naive_example",
            "example_niave",
            "eksample_naive",
            "examplenaive",
        ] {
            let pair = ["example_naive", other];
            assert_eq!(near_duplicates(&pair), [pair]);
        }
    }

    #[test]
    fn other_digits_other_words_and_short_names_do_not() {
        for pair in [
            ["example_01", "example_02"],
            ["example_naive", "example_tiled"],
            ["ab", "ac"],
        ] {
            assert!(near_duplicates(&pair).is_empty(), "{pair:?}");
        }
    }
}
