//! Takes stock of what has been handed in for a task: on disk, in git, and in the timeline. It brings the timeline
//! up to date, and knows where each version's sources can be had.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use jiff::Timestamp;
use rayon::prelude::*;

use super::headers::{SearchPath, included_names};
use crate::build::{Origin, Sources};
use crate::course::{Course, Entrant, HandIn, HandIns, Submission};
use crate::error::{IoContext, Result};
use crate::hash;
use crate::ledger::{Histories, IncludedHeaders, Ledger, TaskLedger, Version, reconcile};
use crate::machine::folders;
use crate::outcome::Halt;
use crate::spec::Task;

/// Sources, or why a folder has none.
#[derive(Clone)]
pub struct Collected<'t> {
    pub sources: Result<Sources<'t>, Halt>,
    hash: String,
}

/// An entrant's folder as it is now.
struct OnDisk<'t> {
    origin: Origin,
    collected: Collected<'t>,
}

pub struct Inventory<'a, 't> {
    course: &'a Course,
    task: &'t Task,
    git: &'a HandIns,
    on_disk: BTreeMap<Entrant, OnDisk<'t>>,
    /// The folder of each student who is still in git under another group, since their move is not committed.
    former: BTreeMap<Entrant, Entrant>,
    /// For each repository, the paths that differ from its head, and the folders above them. It is asked for after the
    /// folders were read, so a pull meanwhile cannot make new sources pass for committed ones.
    edited: HashMap<&'a Path, OnceLock<Result<HashSet<PathBuf>>>>,
}

impl<'t> Collected<'t> {
    fn from(course: &Course, task: &'t Task, origin: &Origin) -> Self {
        let sources = course.sources(task, origin);
        let hash = sources
            .as_ref()
            .map_or_else(|halt| hash::of(&[halt.summary().as_bytes()]), Sources::hash);
        Self { sources, hash }
    }

    fn header_names(&self) -> String {
        self.sources.as_ref().map_or(String::new(), included_names)
    }
}

impl<'a, 't> Inventory<'a, 't> {
    pub fn take(course: &'a Course, task: &'t Task) -> Result<Self> {
        let git = course.hand_ins()?;
        let read = |Submission { entrant, origin }| {
            let collected = Collected::from(course, task, &origin);
            (entrant, OnDisk { origin, collected })
        };
        let all = [course.listed_kernels(task)?, course.students(task)?].concat();
        let on_disk: BTreeMap<_, _> = all.into_par_iter().map(read).collect();
        let in_git = || {
            git.of_task(&task.name)
                .filter_map(|(entrant, theirs)| Some((entrant, theirs.last()?)))
        };
        let vanished = in_git()
            .filter(|(entrant, last)| last.deleted.is_none() && !on_disk.contains_key(entrant));
        let appeared = on_disk
            .keys()
            .filter(|entrant| git.of(&task.name, entrant).is_empty());
        let former = moves(course, vanished.map(|(entrant, _)| entrant), appeared);
        let edited = in_git()
            .map(|(_, last)| (last.repository.top.as_path(), OnceLock::new()))
            .collect();
        Ok(Self {
            course,
            task,
            git,
            on_disk,
            former,
            edited,
        })
    }

    fn hand_ins(&self, entrant: &Entrant) -> &'a [HandIn] {
        self.git
            .of(&self.task.name, self.former.get(entrant).unwrap_or(entrant))
    }

    pub fn is_on_disk(&self, entrant: &Entrant) -> bool {
        self.on_disk.contains_key(entrant)
    }

    /// For one whose folder is gone, where it was.
    pub fn submission(&self, entrant: &Entrant) -> Submission {
        let origin = match self.on_disk.get(entrant) {
            Some(on_disk) => on_disk.origin.clone(),
            None => Origin::Folder(self.course.folder_of(self.task, entrant)),
        };
        Submission {
            entrant: entrant.clone(),
            origin,
        }
    }

    /// The caller holds the task's lock.
    pub fn update(&self, ledger: &Ledger, contents: &mut TaskLedger, now: Timestamp) -> Result<()> {
        for (new, old) in self.moved(&contents.histories) {
            ledger.move_records(self.course, &self.task.name, &old, &new)?;
            let moved = contents.histories.remove(&old).unwrap_or_default();
            let history = contents.histories.entry(new).or_default();
            history.records.extend(moved.records);
            history.versions.extend(moved.versions);
            history.is_from_records |= moved.is_from_records;
        }
        let in_git = self
            .git
            .of_task(&self.task.name)
            .map(|(entrant, _)| entrant);
        let former = BTreeSet::from_iter(self.former.values());
        for entrant in in_git
            .filter(|entrant| !former.contains(entrant))
            .chain(self.on_disk.keys())
        {
            if !contents.histories.contains_key(entrant) {
                contents
                    .histories
                    .insert(entrant.clone(), Default::default());
            }
        }

        let snapshots = ledger.work().snapshots(&self.task.name)?;
        let has_hashes = contents.has_hashes_for(self.task);
        contents
            .histories
            .par_iter_mut()
            .try_for_each(|(entrant, history)| {
                let committed = self.committed_versions(
                    entrant,
                    if has_hashes { &history.versions } else { &[] },
                )?;
                let present = self
                    .on_disk
                    .get(entrant)
                    .map(|on_disk| self.present_version(entrant, on_disk, now));
                let observed = reconcile::Observed {
                    committed,
                    on_disk: present,
                };
                reconcile::update_versions(history, observed, self.git, now);
                self.keep_sources(entrant, &mut history.versions, &snapshots)
            })?;
        // Only now are all the snapshots there, and one student's may hold another's sources.
        for version in contents
            .histories
            .values_mut()
            .flat_map(|history| &mut history.versions)
        {
            version.lost = version.lost && !snapshots.join(&version.source_hash).is_dir();
        }
        self.note_headers(&mut contents.histories, now)?;
        ledger.write_timeline(self.task, contents)
    }

    /// Each student whose folder has moved, and who they were in the ledger.
    fn moved(&self, histories: &Histories) -> Vec<(Entrant, Entrant)> {
        let task = &self.task.name;
        let is_absent =
            |entrant: &&Entrant| !self.is_on_disk(entrant) && self.git.of(task, entrant).is_empty();
        let mut moved = Vec::new();
        let mut vanished = Vec::new();
        for old in histories.keys().filter(is_absent) {
            let spellings = self.course.roster.spellings(old);
            match spellings
                .iter()
                .find_map(|spelt| self.git.moved(task, spelt))
            {
                Some(new) => moved.push((self.course.roster.known_as(new), old.clone())),
                None if histories[old]
                    .versions
                    .last()
                    .is_some_and(|last| last.deleted.is_none()) =>
                {
                    vanished.push(old)
                }
                None => {}
            }
        }
        let is_new = |entrant: &&Entrant| !histories.contains_key(entrant);
        moved.extend(moves(
            self.course,
            vanished.into_iter(),
            self.on_disk.keys().filter(is_new),
        ));
        moved.extend(
            self.former
                .clone()
                .into_iter()
                .filter(|(_, old)| histories.contains_key(old)),
        );
        moved.retain(|(new, old)| new != old);
        moved
    }

    /// A folder is taken out of git only the first time that it is met.
    fn committed_versions(&self, entrant: &Entrant, known: &[Version]) -> Result<Vec<Version>> {
        let hand_ins = self.hand_ins(entrant);
        let mut versions = Vec::new();
        for (hand_in, count) in hand_ins.iter().zip(1..) {
            let known = known
                .iter()
                .find(|version| version.tree.as_ref() == Some(&hand_in.tree));
            let on_disk = self
                .on_disk
                .get(entrant)
                .filter(|_| count == hand_ins.len() && hand_in.deleted.is_none());
            let (source_hash, names) = match (known, on_disk) {
                (_, Some(OnDisk { origin, collected }))
                    if known.is_none_or(|known| known.source_hash != collected.hash)
                        && self.is_as_committed(origin.folder(), hand_in)? =>
                {
                    (collected.hash.clone(), collected.header_names())
                }
                (Some(known), _) => (known.source_hash.clone(), known.headers.names.clone()),
                (None, _) => {
                    let collected = self.export(hand_in)?;
                    (collected.hash.clone(), collected.header_names())
                }
            };
            versions.push(Version {
                spelling: (hand_in.spelling != entrant.name()).then(|| hand_in.spelling.clone()),
                time: hand_in.time,
                order: hand_in.order,
                commit: Some(hand_in.commit.clone()),
                tree: Some(hand_in.tree.clone()),
                source_hash,
                headers: IncludedHeaders {
                    names,
                    ..IncludedHeaders::default()
                },
                deleted: hand_in.deleted,
                lost: false,
                draft: hand_in.is_draft,
            });
        }
        reconcile::inherit_arrivals(&mut versions, hand_ins);
        Ok(versions)
    }

    fn is_as_committed(&self, folder: &Path, hand_in: &HandIn) -> Result<bool> {
        // Git's list of edits does not look into a submodule.
        if hand_in.is_submodule {
            return Ok(false);
        }
        let repository = &hand_in.repository;
        let Some(edited) = self.edited.get(repository.top.as_path()) else {
            return Ok(false);
        };
        let edited = edited.get_or_init(|| {
            let paths = repository.git().differing_from(&repository.head)?;
            Ok(paths
                .iter()
                .flat_map(|path| path.ancestors())
                .map(|path| repository.top.join(path))
                .collect())
        });
        let folder = folder.canonicalize().or_cannot_read(folder)?;
        Ok(folder == hand_in.folder && !edited.as_ref().map_err(Clone::clone)?.contains(&folder))
    }

    fn export(&self, hand_in: &HandIn) -> Result<Collected<'t>> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        // A link may name the folder that it is in.
        let folder = scratch.path().join(&hand_in.spelling);
        hand_in.export(&folder)?;
        Ok(Collected::from(
            self.course,
            self.task,
            &Origin::Folder(folder),
        ))
    }

    /// As it would be if git did not have it.
    fn present_version(&self, entrant: &Entrant, on_disk: &OnDisk, now: Timestamp) -> Version {
        let spelling = on_disk.origin.name();
        let is_alias = entrant.group().is_some() && spelling != entrant.name();
        Version {
            spelling: is_alias.then_some(spelling),
            ..Version::seen_at(now, &on_disk.collected.hash)
        }
    }

    /// Takes a snapshot of a student's sources that git lacks, and marks the versions that are nowhere.
    fn keep_sources(
        &self,
        entrant: &Entrant,
        versions: &mut [Version],
        snapshots: &Path,
    ) -> Result<()> {
        let present = self.on_disk.get(entrant).map(|on_disk| &on_disk.collected);
        for at in 0..versions.len() {
            let hash = &versions[at].source_hash;
            let is_kept = self.hand_in_with(entrant, versions, hash).is_some()
                || snapshots.join(hash).is_dir();
            let present = present.filter(|present| present.hash == *hash);
            let version = &mut versions[at];
            version.lost = !is_kept && present.is_none();
            // The instructor's sources stay out of the results altogether.
            let Some(present) = present.filter(|_| entrant.group().is_some()) else {
                continue;
            };
            if version.headers.names.is_empty() {
                version.headers.names = present.header_names();
            }
            if !is_kept && let Ok(sources) = &present.sources {
                take_snapshot(sources, &snapshots.join(&present.hash))?;
            }
        }
        Ok(())
    }

    fn hand_in_with(
        &self,
        entrant: &Entrant,
        versions: &[Version],
        source_hash: &str,
    ) -> Option<&'a HandIn> {
        let same = versions
            .iter()
            .filter(|version| version.source_hash == source_hash);
        let mut trees = same.filter_map(|version| version.tree.as_ref());
        trees.find_map(|tree| {
            self.hand_ins(entrant)
                .iter()
                .find(|hand_in| hand_in.tree == *tree)
        })
    }

    fn note_headers(&self, histories: &mut Histories, now: Timestamp) -> Result<()> {
        let search_path =
            |more: &[String]| SearchPath::new(self.course.flagged_paths(&self.task.entries, more));
        let mut of_students = search_path(&[])?;
        for (entrant, history) in histories {
            let own = self
                .on_disk
                .get(entrant)
                .filter(|_| entrant.group().is_none());
            for version in history.versions.iter_mut().filter(|version| !version.lost) {
                let hash = match own.map(|own| &own.collected.sources) {
                    Some(Ok(sources)) => {
                        search_path(&sources.flags)?.hash(&included_names(sources))?
                    }
                    _ => of_students.hash(&version.headers.names)?,
                };
                version.headers.update_hash(hash, now);
            }
        }
        Ok(())
    }

    /// Of a version that is not lost.
    pub fn sources(
        &self,
        entrant: &Entrant,
        versions: &[Version],
        hash: &str,
        ledger: &Ledger,
    ) -> Result<Collected<'t>> {
        if let Some(on_disk) = self
            .on_disk
            .get(entrant)
            .filter(|on_disk| on_disk.collected.hash == hash)
        {
            return Ok(on_disk.collected.clone());
        }
        match self.hand_in_with(entrant, versions, hash) {
            Some(hand_in) => self.export(hand_in),
            None => {
                let snapshot = Origin::Folder(ledger.work().snapshots(&self.task.name)?.join(hash));
                Ok(Collected::from(self.course, self.task, &snapshot))
            }
        }
    }
}

/// Where one student of a name has vanished and one has appeared, each who appeared and who they were.
fn moves<'e>(
    course: &Course,
    vanished: impl Iterator<Item = &'e Entrant>,
    appeared: impl Iterator<Item = &'e Entrant>,
) -> BTreeMap<Entrant, Entrant> {
    let mut by_name = HashMap::<_, (Vec<_>, Vec<_>)>::new();
    for old in vanished.filter(|old| old.group().is_some()) {
        by_name.entry(old.name()).or_default().0.push(old);
    }
    for new in appeared.filter(|new| new.group().is_some()) {
        by_name.entry(new.name()).or_default().1.push(new);
    }
    let pairs = by_name
        .values()
        .filter_map(|(old, new)| match (&old[..], &new[..]) {
            (&[old], &[new]) if !course.roster.are_namesakes(old, new) => {
                Some((new.clone(), old.clone()))
            }
            _ => None,
        });
    pairs.collect()
}

/// It is whole or absent, whenever the runner stops. Another student's copy of the sources may come first.
pub(super) fn take_snapshot(sources: &Sources, folder: &Path) -> Result<()> {
    let scratch = folders::scratch_in(folder.parent().unwrap_or(folder))?;
    let copy = scratch.path().join("sources");
    sources.write_into(&copy)?;
    match fs::rename(&copy, folder) {
        Err(_) if folder.is_dir() => Ok(()),
        renamed => renamed.or_cannot_write(folder),
    }
}
