//! Compares the submissions to every task, and ranks the pairs of entrants that match.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;

use super::fingerprints::{ComparedFile, Fingerprint, Fingerprinted};
use super::index::{ClosePair, FingerprintIndex};
use super::passages::{Passage, best_passages};
use crate::build::{Origin, decode_utf16, toolchain};
use crate::course::{Course, Entrant};
use crate::error::Result;
use crate::spec::Task;

/// What a search for similar submissions has found.
pub struct Similarities<'t> {
    /// The pairs that were asked for, starting with the one that matches on the most tasks.
    pub pairs: Vec<SimilarPair<'t>>,
    /// How many pairs match on any task.
    pub all_pairs: usize,
    /// How many students' submissions were compared.
    pub submissions: usize,
}

/// Two entrants whose submissions are similar in at least one task.
pub struct SimilarPair<'t> {
    /// The two entrants, of whom the first may be one of the instructor's implementations.
    pub entrants: [Entrant; 2],
    /// The tasks on which they match, starting with the closest match.
    pub matches: Vec<TaskMatch<'t>>,
}

/// How two entrants' submissions to one task match.
pub struct TaskMatch<'t> {
    /// The task.
    pub task: &'t Task,
    /// The part of the shorter submission's own code that the other has too, from 0 to 1.
    pub similarity: f32,
    /// The few shared passages that are the strongest evidence.
    pub passages: Vec<Passage>,
}

/// The submissions to one task. Their sources are read again where they are needed, since those of
/// a large class would take too much memory.
struct TaskSubmissions<'c, 't> {
    course: &'c Course,
    task: &'t Task,
    /// The instructor's implementations sort before the students.
    origins: BTreeMap<Entrant, Origin>,
    /// The fingerprints that are no evidence, once the submissions have been compared.
    boilerplate: HashSet<Fingerprint>,
}

/// Two entrants who match on one task, all given by their indices. A large class can have millions
/// of these, so they are kept small.
struct Hit {
    entrants: [u32; 2],
    task: u32,
    similarity: f32,
}

/// All the hits of one pair of entrants, starting with the closest.
struct PairHits<'h> {
    hits: &'h [Hit],
    similarity_sum: f32,
}

/// Finds the pairs whose similarity in one of `tasks` is at least `threshold`, from 0 to 1.
/// The `top` pairs are returned with their evidence.
pub fn find<'t>(
    course: &Course,
    tasks: &'t [Task],
    threshold: f32,
    top: usize,
) -> Result<Similarities<'t>> {
    let mut by_task = Vec::new();
    let mut entrants = BTreeSet::new();
    for task in tasks {
        let submissions = TaskSubmissions::list(course, task)?;
        entrants.extend(submissions.origins.keys().cloned());
        by_task.push(submissions);
    }
    let entrants = Vec::from_iter(entrants);

    let mut hits = Vec::new();
    for (submissions, task) in by_task.iter_mut().zip(0..) {
        let entrant_indices = submissions.indices_in(&entrants);
        let close_pairs = submissions.compare(threshold);
        hits.extend(close_pairs.into_iter().map(|pair| {
            Hit {
                entrants: pair
                    .submissions
                    .map(|index| entrant_indices[index as usize]),
                task,
                similarity: pair.similarity,
            }
        }));
    }

    let ranked = rank_pairs(&mut hits);
    let shown = ranked.par_iter().take(top);
    let pairs = shown.map(|pair| with_evidence(pair.hits, &entrants, &by_task));
    Ok(Similarities {
        pairs: pairs.collect(),
        all_pairs: ranked.len(),
        submissions: by_task.iter().map(TaskSubmissions::student_count).sum(),
    })
}

/// Groups the hits by their pair, and orders the pairs by how many tasks they match on, and then by
/// how closely. One close match may be chance, but many are not.
fn rank_pairs(hits: &mut [Hit]) -> Vec<PairHits<'_>> {
    hits.par_sort_unstable_by(|a, b| {
        a.entrants
            .cmp(&b.entrants)
            .then(b.similarity.total_cmp(&a.similarity))
            .then(a.task.cmp(&b.task))
    });

    let mut pairs = Vec::new();
    for hits in hits.chunk_by(|a, b| a.entrants == b.entrants) {
        pairs.push(PairHits {
            hits,
            similarity_sum: hits.iter().map(|hit| hit.similarity).sum(),
        });
    }
    pairs.par_sort_by(|a, b| {
        let by_tasks = b.hits.len().cmp(&a.hits.len());
        by_tasks.then(b.similarity_sum.total_cmp(&a.similarity_sum))
    });
    pairs
}

/// The pair that these `hits` are of, with the shared passages for each.
fn with_evidence<'t>(
    hits: &[Hit],
    all_entrants: &[Entrant],
    by_task: &[TaskSubmissions<'_, 't>],
) -> SimilarPair<'t> {
    let indices = hits[0].entrants;
    let entrants = indices.map(|index| all_entrants[index as usize].clone());

    let mut matches = Vec::new();
    for hit in hits {
        let submissions = &by_task[hit.task as usize];
        matches.push(TaskMatch {
            task: submissions.task,
            similarity: hit.similarity,
            passages: submissions.passages(&entrants),
        });
    }
    SimilarPair { entrants, matches }
}

impl<'c, 't> TaskSubmissions<'c, 't> {
    fn list(course: &'c Course, task: &'t Task) -> Result<Self> {
        let mut submissions = course.student_submissions(task)?;
        submissions.extend(course.implementations(task)?);

        let mut origins = BTreeMap::new();
        for submission in submissions {
            origins.insert(submission.entrant, submission.origin);
        }
        Ok(Self {
            course,
            task,
            origins,
            boilerplate: HashSet::new(),
        })
    }

    fn student_count(&self) -> usize {
        let entrants = self.origins.keys();
        entrants.filter(|entrant| entrant.group().is_some()).count()
    }

    /// For each submission, the index of its entrant in the `sorted` list of all entrants.
    fn indices_in(&self, sorted: &[Entrant]) -> Vec<u32> {
        let index_of = |entrant| sorted.partition_point(|other| other < entrant) as u32;
        self.origins.keys().map(index_of).collect()
    }

    /// Finds the close pairs, and with them the boilerplate.
    fn compare(&mut self, threshold: f32) -> Vec<ClosePair> {
        let origins = Vec::from_iter(self.origins.values());
        let by_submission = origins
            .par_iter()
            .map(|origin| self.read(origin).distinct_fingerprints())
            .collect();
        let implementations = origins.len() - self.student_count();
        let starter = starter_files(self.task).distinct_fingerprints();

        let index = FingerprintIndex::new(by_submission, implementations, starter);
        let close_pairs = index.close_pairs(threshold);
        self.boilerplate = index.boilerplate;
        close_pairs
    }

    fn passages(&self, [one, other]: &[Entrant; 2]) -> Vec<Passage> {
        let one = self.read(&self.origins[one]);
        let other = self.read(&self.origins[other]);
        best_passages(&one, &other, &self.boilerplate)
    }

    /// Reads the files that would be compiled. A folder with no source has nothing to match.
    fn read(&self, origin: &Origin) -> Fingerprinted {
        let folder = origin.folder();
        let sources = match self.course.sources(self.task, origin) {
            Ok(sources) => sources,
            Err(reason) => {
                tracing::debug!("{} has no source to compare: {reason:?}", folder.display());
                return Fingerprinted::new(Vec::new());
            }
        };

        let mut files = Vec::new();
        for (path, bytes) in &sources.files {
            files.push(ComparedFile {
                path: folder.join(path),
                text: String::from_utf8_lossy(&decode_utf16(bytes)).into_owned(),
            });
        }
        Fingerprinted::new(files)
    }
}

/// The files that students are given to start from, in every language of the task.
fn starter_files(task: &Task) -> Fingerprinted {
    let mut files = Vec::new();
    for entry in &task.entries {
        for file in toolchain::of(entry.language).starter_files(task, entry) {
            files.push(ComparedFile {
                path: file.name.into(),
                text: file.text,
            });
        }
    }
    Fingerprinted::new(files)
}
