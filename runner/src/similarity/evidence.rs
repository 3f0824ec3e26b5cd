//! One submission's text, and the passages that it shares with another.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use super::tokens::{RUN, fingerprints, tokens};
use crate::machine::folders::shown;

/// A run that stands in more places than this is compared at the first few.
const PLACES_TRIED: usize = 8;

/// The fingerprints of a submission's files, one after another.
pub struct Text {
    files: Vec<(PathBuf, String)>,
    pub runs: Vec<Run>,
}

pub struct Run {
    pub fingerprint: u64,
    file: usize,
    lines: (u32, u32),
}

#[derive(Serialize)]
pub struct Excerpt {
    pub file: String,
    pub first_line: u32,
    pub last_line: u32,
    pub text: String,
}

#[derive(Serialize)]
pub struct Passage {
    pub tokens: usize,
    pub excerpts: [Excerpt; 2],
}

impl Text {
    pub fn new(files: Vec<(PathBuf, String)>) -> Self {
        let mut runs = Vec::new();
        for (file, (path, text)) in files.iter().enumerate() {
            let tokens = tokens(
                text,
                path.extension().is_some_and(|extension| extension == "py"),
            );
            let lines = tokens
                .windows(RUN)
                .map(|run| (run[0].line, run[RUN - 1].line));
            runs.extend(
                fingerprints(&tokens)
                    .zip(lines)
                    .map(|(fingerprint, lines)| Run {
                        fingerprint,
                        file,
                        lines,
                    }),
            );
        }
        Self { files, runs }
    }

    pub fn distinct(&self) -> Vec<u64> {
        let mut all: Vec<_> = self.runs.iter().map(|run| run.fingerprint).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Those with the most runs that are not `left_out` come first.
    pub fn passages(&self, other: &Self, left_out: &HashSet<u64>, count: usize) -> Vec<Passage> {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        other
            .runs
            .iter()
            .enumerate()
            .for_each(|(at, run)| places.entry(run.fingerprint).or_default().push(at));
        let (mut found, mut here) = (Vec::new(), 0);
        while let Some(run) = self.runs.get(here) {
            let extent = |&there: &usize| {
                let files = (run.file, other.runs[there].file);
                let agrees = |(a, b): &(&Run, &Run)| {
                    a.fingerprint == b.fingerprint && (a.file, b.file) == files
                };
                (
                    self.runs[here..]
                        .iter()
                        .zip(&other.runs[there..])
                        .take_while(agrees)
                        .count(),
                    there,
                )
            };
            let longest = places
                .get(&run.fingerprint)
                .into_iter()
                .flatten()
                .take(PLACES_TRIED)
                .map(extent)
                .max();
            let (length, there) = longest.unwrap_or_default();
            let weight = self.runs[here..here + length]
                .iter()
                .filter(|it| !left_out.contains(&it.fingerprint))
                .count();
            found.extend((weight > 0).then_some((weight, here, there, length)));
            here += length.max(1);
        }
        found.sort_by_key(|&(weight, ..)| std::cmp::Reverse(weight));
        let passage = |&(_, here, there, length): &(_, _, _, usize)| Passage {
            tokens: length + RUN - 1,
            excerpts: [self.excerpt(here, length), other.excerpt(there, length)],
        };
        found.iter().take(count).map(passage).collect()
    }

    fn excerpt(&self, start: usize, length: usize) -> Excerpt {
        let (first_line, last_line) = (
            self.runs[start].lines.0,
            self.runs[start + length - 1].lines.1,
        );
        let (path, text) = &self.files[self.runs[start].file];
        let lines = text
            .lines()
            .take(last_line as usize)
            .skip(first_line as usize - 1);
        Excerpt {
            file: shown(path),
            first_line,
            last_line,
            text: Vec::from_iter(lines).join("\n"),
        }
    }
}
