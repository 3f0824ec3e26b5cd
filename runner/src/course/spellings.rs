//! Finds names that may be one student's, in time that grows with the class and not with its square.

use std::collections::{BTreeSet, HashMap};

/// Each name is compared with this many others that resemble it, at most.
const MAX_RIVALS: usize = 8;

/// A name without its case, its punctuation or the order of its words. Digits must match: they tell namesakes apart.
struct Plain {
    /// In the order written, and with the words sorted.
    letters: [Vec<char>; 2],
    digits: String,
}

impl Plain {
    fn of(name: &str) -> Self {
        let name = name.to_lowercase();
        let mut words: Vec<_> = name.split(|c: char| !c.is_alphabetic()).collect();
        let written = words.concat();
        words.sort_unstable();
        let letters = [written, words.concat()].map(|letters| letters.chars().take(40).collect());
        Self {
            letters,
            digits: name.chars().filter(char::is_ascii_digit).collect(),
        }
    }

    fn slips_allowed(&self) -> usize {
        match self.letters[0].len() {
            0..6 => 0,
            6..12 => 1,
            _ => 2,
        }
    }

    /// Two names within a few slips of each other leave the same when as many letters are dropped.
    fn remains(&self) -> BTreeSet<Vec<char>> {
        let mut remains = BTreeSet::from(self.letters.clone());
        for _ in 0..self.slips_allowed() {
            for longer in remains.clone() {
                remains.extend(
                    (0..longer.len()).map(|at| [&longer[..at], &longer[at + 1..]].concat()),
                );
            }
        }
        remains
    }

    fn resembles(&self, other: &Self) -> bool {
        let slips = |(own, other): (&Vec<char>, &Vec<char>)| {
            strsim::generic_damerau_levenshtein(own, other)
        };
        self.letters.iter().zip(&other.letters).map(slips).min()
            <= Some(self.slips_allowed().min(other.slips_allowed()))
    }
}

pub fn near_duplicates<'a>(names: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let plain: Vec<_> = names.iter().map(|name| Plain::of(name)).collect();
    let (mut last_to_leave, mut pairs) = (HashMap::new(), Vec::new());
    for (at, own) in plain.iter().enumerate() {
        let rivals: BTreeSet<usize> = own
            .remains()
            .into_iter()
            .filter_map(|remain| last_to_leave.insert((&own.digits, remain), at))
            .collect();
        let alike = rivals
            .into_iter()
            .take(MAX_RIVALS)
            .filter(|&rival| own.resembles(&plain[rival]));
        pairs.extend(alike.map(|rival| (names[rival], names[at])));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::near_duplicates;

    #[test]
    fn slips_case_and_word_order_are_near_and_numbers_are_not() {
        let near = |a, b| !near_duplicates(&[a, b]).is_empty();
        for other in [
            "Example-Naive",
            "naive_example",
            "example_niave",
            "eksample_naive",
            "examplenaive",
        ] {
            assert!(near("example_naive", other), "{other}");
        }
        for (a, b) in [
            ("example_01", "example_02"),
            ("example_naive", "example_tiled"),
            ("ab", "ac"),
        ] {
            assert!(!near(a, b), "{a} {b}");
        }
    }
}
