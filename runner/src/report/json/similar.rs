//! Pairs of near-identical submissions in the JSON output.

use serde::Serialize;

use crate::course::Entrant;
use crate::similarity::{Excerpt, Passage, SimilarPair, Similarities, TaskMatch};

/// What `similar` prints.
#[derive(Serialize)]
pub struct SimilaritiesJson<'a> {
    submissions: usize,
    all_pairs: usize,
    pairs: Vec<PairJson<'a>>,
}

impl<'a> From<&'a Similarities<'a>> for SimilaritiesJson<'a> {
    fn from(similarities: &'a Similarities) -> Self {
        Self {
            submissions: similarities.submissions,
            all_pairs: similarities.all_pairs,
            pairs: similarities.pairs.iter().map(PairJson::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct PairJson<'a> {
    students: [StudentJson<'a>; 2],
    tasks: Vec<MatchJson<'a>>,
}

impl<'a> From<&'a SimilarPair<'a>> for PairJson<'a> {
    fn from(pair: &'a SimilarPair) -> Self {
        Self {
            students: pair.entrants.each_ref().map(StudentJson::from),
            tasks: pair.matches.iter().map(MatchJson::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct StudentJson<'a> {
    student: String,
    group: Option<&'a str>,
}

impl<'a> From<&'a Entrant> for StudentJson<'a> {
    fn from(entrant: &'a Entrant) -> Self {
        Self {
            student: entrant.name(),
            group: entrant.group(),
        }
    }
}

#[derive(Serialize)]
struct MatchJson<'a> {
    task: &'a str,
    /// From 0 to 1, with three decimals.
    similarity: f64,
    passages: Vec<PassageJson<'a>>,
}

impl<'a> From<&'a TaskMatch<'a>> for MatchJson<'a> {
    fn from(found: &'a TaskMatch) -> Self {
        Self {
            task: &found.task.name,
            similarity: (f64::from(found.similarity) * 1e3).round() / 1e3,
            passages: found.passages.iter().map(PassageJson::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct PassageJson<'a> {
    tokens: usize,
    excerpts: [ExcerptJson<'a>; 2],
}

impl<'a> From<&'a Passage> for PassageJson<'a> {
    fn from(passage: &'a Passage) -> Self {
        Self {
            tokens: passage.tokens,
            excerpts: passage.excerpts.each_ref().map(ExcerptJson::from),
        }
    }
}

#[derive(Serialize)]
struct ExcerptJson<'a> {
    file: &'a str,
    first_line: u32,
    last_line: u32,
    text: &'a str,
}

impl<'a> From<&'a Excerpt> for ExcerptJson<'a> {
    fn from(excerpt: &'a Excerpt) -> Self {
        Self {
            file: &excerpt.file,
            first_line: excerpt.first_line,
            last_line: excerpt.last_line,
            text: &excerpt.text,
        }
    }
}
