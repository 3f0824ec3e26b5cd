//! Finds submissions that are nearly the same. It reads the course, and writes nothing.

mod evidence;
mod tokens;

use std::collections::{BTreeMap, HashMap, HashSet};

use evidence::Text;
pub use evidence::{Excerpt, Passage};
use rayon::prelude::*;

use crate::course::{Course, Entrant, Submission, starter};
use crate::error::Result;
use crate::spec::Task;

/// Fewer shared runs than this say nothing, however large a part they are.
const FEWEST_SHARED: u32 = 20;
/// In a small class, this many alike are not yet "most".
const SMALL_RING: usize = 3;
const PASSAGES: usize = 3;

pub struct SimilarPair<'t> {
    pub entrants: [Entrant; 2],
    /// The closest first.
    pub matches: Vec<TaskMatch<'t>>,
}

pub struct TaskMatch<'t> {
    pub task: &'t Task,
    /// The part of the shorter one's own runs that the other has too.
    pub similarity: f32,
    pub passages: Vec<Passage>,
}

pub struct Similarities<'t> {
    /// The first few, by the number of tasks that they match on.
    pub pairs: Vec<SimilarPair<'t>>,
    pub all_pairs: usize,
    pub submissions: usize,
}

/// One task's submissions, and the runs that are no evidence.
struct Compared {
    submissions: BTreeMap<Entrant, Submission>,
    left_out: HashSet<u64>,
}

/// Kept small, since a large class can have millions.
struct Hit {
    pair: [u32; 2],
    task: u32,
    similarity: f32,
}

pub fn find<'t>(
    course: &Course,
    tasks: &'t [Task],
    threshold: f32,
    top: usize,
) -> Result<Similarities<'t>> {
    let mut compared = Vec::new();
    for task in tasks {
        let all = course
            .students(task)?
            .into_iter()
            .chain(course.implementations(task)?);
        compared.push(Compared {
            submissions: all.map(|it| (it.entrant.clone(), it)).collect(),
            left_out: HashSet::new(),
        });
    }
    let mut entrants: Vec<_> = compared
        .iter()
        .flat_map(|it| it.submissions.keys().cloned())
        .collect();
    entrants.sort();
    entrants.dedup();

    let mut hits = Vec::new();
    for ((task, compared), at) in tasks.iter().zip(&mut compared).zip(0..) {
        let ids: Vec<_> = compared
            .submissions
            .keys()
            .map(|it| entrants.partition_point(|other| other < it) as u32)
            .collect();
        let found = compared.close_pairs(course, task, threshold).into_iter();
        hits.extend(found.map(|(pair, similarity)| Hit {
            pair: pair.map(|it| ids[it as usize]),
            task: at,
            similarity,
        }));
    }
    hits.par_sort_unstable_by(|a, b| {
        a.pair
            .cmp(&b.pair)
            .then(b.similarity.total_cmp(&a.similarity))
            .then(a.task.cmp(&b.task))
    });
    let sum = |hits: &[Hit]| hits.iter().map(|hit| hit.similarity).sum::<f32>();
    let mut ranked: Vec<_> = hits
        .chunk_by(|a, b| a.pair == b.pair)
        .map(|hits| (hits, sum(hits)))
        .collect();
    ranked.par_sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(b.1.total_cmp(&a.1)));

    let pair = |(hits, _): &(&[Hit], f32)| {
        let entrants = hits[0].pair.map(|id| entrants[id as usize].clone());
        let matches = hits.iter().map(|hit| {
            let (task, compared) = (&tasks[hit.task as usize], &compared[hit.task as usize]);
            let [one, other] = entrants
                .each_ref()
                .map(|entrant| text(course, task, &compared.submissions[entrant]));
            TaskMatch {
                task,
                similarity: hit.similarity,
                passages: one.passages(&other, &compared.left_out, PASSAGES),
            }
        });
        SimilarPair {
            matches: matches.collect(),
            entrants,
        }
    };
    let submissions = compared
        .iter()
        .flat_map(|it| it.submissions.keys())
        .filter(|it| it.group().is_some())
        .count();
    Ok(Similarities {
        pairs: ranked.par_iter().take(top).map(pair).collect(),
        all_pairs: ranked.len(),
        submissions,
    })
}

/// Only what would be compiled. A folder with no source has nothing to match.
fn text(course: &Course, task: &Task, submission: &Submission) -> Text {
    let files = course
        .sources(task, &submission.origin)
        .map(|sources| sources.files)
        .unwrap_or_default();
    let folder = submission.origin.folder();
    Text::new(
        files
            .iter()
            .map(|(path, bytes)| {
                (
                    folder.join(path),
                    String::from_utf8_lossy(&crate::build::decoded(bytes)).into(),
                )
            })
            .collect(),
    )
}

impl Compared {
    /// By their places among the submissions.
    fn close_pairs(
        &mut self,
        course: &Course,
        task: &Task,
        threshold: f32,
    ) -> Vec<([u32; 2], f32)> {
        let mut runs: Vec<_> = Vec::from_iter(self.submissions.values())
            .par_iter()
            .map(|it| text(course, task, it).distinct())
            .collect();
        let mut holders: HashMap<u64, Vec<u32>> = HashMap::new();
        for (runs, at) in runs.iter().zip(0..) {
            runs.iter()
                .for_each(|&run| holders.entry(run).or_default().push(at));
        }
        // The instructor's sort first.
        let kernels = self
            .submissions
            .keys()
            .filter(|entrant| entrant.group().is_none())
            .count() as u32;
        let most = ((runs.len() - kernels as usize) / 2).max(SMALL_RING);
        let is_common =
            |holders: &[u32]| holders.len() - holders.partition_point(|&at| at < kernels) > most;
        let starters = task
            .entries
            .iter()
            .flat_map(|entry| starter::files(task, entry));
        self.left_out.extend(
            Text::new(starters.map(|(name, text)| (name.into(), text)).collect()).distinct(),
        );
        self.left_out.extend(
            holders
                .iter()
                .filter(|(_, holders)| is_common(holders))
                .map(|(run, _)| run),
        );
        runs.par_iter_mut()
            .for_each(|runs| runs.retain(|run| !self.left_out.contains(run)));

        let with_earlier = |later: u32| {
            let (own, mut shared) = (&runs[later as usize], vec![0_u32; later as usize]);
            for holders in own.iter().map(|run| &holders[run]) {
                holders[..holders.partition_point(|&at| at < later)]
                    .iter()
                    .for_each(|&at| shared[at as usize] += 1);
            }
            let enough = shared
                .into_iter()
                .zip(0..)
                .filter(|&(count, _)| count >= FEWEST_SHARED);
            let shortest = |earlier: u32| own.len().min(runs[earlier as usize].len()) as f32;
            let scored =
                enough.map(|(count, earlier)| ([earlier, later], count as f32 / shortest(earlier)));
            Vec::from_iter(scored.filter(|&(_, similarity)| similarity >= threshold))
        };
        (kernels..runs.len() as u32)
            .into_par_iter()
            .flat_map_iter(with_earlier)
            .collect()
    }
}

// TRANSITIONAL: use the names on the left.
pub use {SimilarPair as Pair, TaskMatch as Match};
