//! Asks one repository for the facts, and has the pure modules turn them into hand-ins.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::branch::{self, Landing};
use super::differences::Pair;
use super::evidence::Evidence;
use super::folders::{self, Change, Changes};
use super::graph::Graph;
use super::layout::Layout;
use super::merges::Names;
use super::questions::{Ambiguity, UnprovenMove};
use super::repository::{Repository, Update};
use super::rewrites::Rewrites;
use super::{HandIns, submodules, transfers};
use crate::course::Course;
use crate::error::{Error, Result};

pub struct Reader<'a> {
    course: &'a Course,
    repository: Arc<Repository>,
    layout: Layout<'a>,
    /// The course's.
    branch: Option<String>,
    current_branch: Option<String>,
    names: Names,
}

impl<'a> Reader<'a> {
    pub fn new(
        course: &'a Course,
        repository: Arc<Repository>,
        layout: Layout<'a>,
    ) -> Result<Self> {
        let branch = match &course.settings.branch {
            Some(named) => Some(named.clone()),
            None => repository.default_branch()?,
        };
        let current_branch = repository.current_branch()?;
        let names = repository.names(branch.iter().chain(&current_branch).cloned().collect())?;
        Ok(Self {
            course,
            repository,
            layout,
            branch,
            current_branch,
            names,
        })
    }

    pub fn read_into(mut self, all: &mut HandIns) -> Result<()> {
        let mut graph = Graph::new(self.repository.commits()?);
        let updates = self.updates()?;
        let mut findings = self.evidence(&updates)?.weigh(&mut graph)?;
        let landings = branch::landings(
            &graph.commits,
            |merge| findings.kinds[&merge.hash],
            Timestamp::now(),
        );
        let mut changes = self.changes(&landings)?;
        transfers::join(
            &mut changes,
            &mut self.layout.moves,
            &landings,
            &self.course.roster,
        );
        self.add_hand_ins(changes, &landings, &updates, all)?;
        if self.repository.git().is_shallow()? {
            all.shallow = Some(Error::caller(
                "this clone is shallow, so it lacks the order in which work arrived",
                "run `git fetch --unshallow`, or set `fetch-depth: 0` in a workflow",
            ));
        }

        // The merges within a student's own branch decide nothing.
        for (task, question) in landings
            .iter()
            .filter_map(|it| findings.questions.remove(&it.commit.hash))
            .flatten()
        {
            all.ask(task, question);
        }
        for UnprovenMove { from, to, tree } in std::mem::take(&mut self.layout.unproven_moves) {
            all.ask(
                to.task.clone(),
                Ambiguity::Move {
                    from: from.as_spelt(),
                    to: self.layout.known_as(&to),
                    tree,
                },
            );
        }
        all.disowned.extend(findings.disowned);
        all.moves.extend(self.layout.moves);
        all.commits
            .extend(graph.commits.into_iter().map(|commit| commit.hash));
        Ok(())
    }

    fn add_hand_ins(
        &self,
        changes: Changes,
        landings: &[Landing],
        updates: &[Update],
        all: &mut HandIns,
    ) -> Result<()> {
        let beyond = self.commits_beyond_the_branch()?;
        let rewrites = Rewrites::read(&self.repository, &self.layout, &self.names, updates)?;
        for ((task, entrant), changes) in changes {
            let mut hand_ins =
                folders::hand_ins(&entrant.name(), &changes, landings, &self.repository);
            rewrites.restore_times(&task, &entrant, &mut hand_ins);
            if let Some(flaw) = submodules::keep_available(&mut hand_ins)? {
                all.stale_submodule = Some(flaw);
            }
            if hand_ins
                .iter()
                .any(|hand_in| beyond.contains(&hand_in.commit))
            {
                all.on_another_branch = Some(self.on_another_branch());
            }
            if !hand_ins.is_empty() {
                let theirs = all
                    .tasks
                    .entry(task)
                    .or_default()
                    .entry(entrant)
                    .or_default();
                theirs.extend(hand_ins);
                theirs.sort_by_key(|hand_in| hand_in.order);
            }
        }
        Ok(())
    }

    /// Those of the course's branch in this clone, the latest first.
    fn updates(&self) -> Result<Vec<Update>> {
        match self
            .references()?
            .iter()
            .find(|reference| is_local(reference))
        {
            Some(reference) => self.repository.updates(reference),
            None => Ok(Vec::new()),
        }
    }

    fn evidence<'e>(&'e self, updates: &'e [Update]) -> Result<Evidence<'e>> {
        let mut fetched = HashSet::new();
        for reference in self
            .references()?
            .iter()
            .filter(|reference| !is_local(reference))
        {
            let log = self.repository.updates(reference)?;
            if log.is_empty() {
                // A clone starts no reflog for what it has fetched.
                fetched.extend(self.repository.git().commit_named(reference)?);
            } else {
                fetched.extend(
                    log.into_iter()
                        .filter(|it| it.subject != "update by push")
                        .map(|it| it.commit),
                );
            }
        }
        let Self {
            course,
            repository,
            layout,
            names,
            ..
        } = self;
        Ok(Evidence {
            course,
            repository,
            layout,
            names,
            updates,
            fetched,
        })
    }

    /// The course's branch, here and on its remotes.
    fn references(&self) -> Result<Vec<String>> {
        self.branch.as_ref().map_or(Ok(Vec::new()), |branch| {
            self.repository.references(branch, &self.names)
        })
    }

    fn changes(&mut self, landings: &[Landing]) -> Result<Changes> {
        let differences = self
            .repository
            .differences(&Vec::from_iter(landings.iter().flat_map(pairs)))?;
        self.layout.survey(differences.values(), &self.repository)?;
        let mut changes = Changes::new();
        // A folder's owner is known today, and is traced back from there.
        for (at, landing) in landings.iter().enumerate().rev() {
            for difference in pairs(landing).iter().map(|pair| &differences[pair]) {
                self.layout.learn_from(difference);
                for folder in &difference.folders {
                    let Some(owner) = self.layout.owner_of(&folder.path) else {
                        continue;
                    };
                    let entrant = self.layout.known_as(&owner);
                    changes
                        .entry((owner.task, entrant))
                        .or_default()
                        .push(Change {
                            landing: at,
                            path: folder.path.clone(),
                            spelling: owner.spelling,
                            old_tree: folder.old_tree.clone(),
                            tree: folder.tree.clone(),
                            is_submodule: folder.is_submodule,
                        });
                }
            }
        }
        changes.values_mut().for_each(|theirs| theirs.reverse());
        Ok(changes)
    }

    /// Such as those of a pull request that is checked out.
    fn commits_beyond_the_branch(&self) -> Result<HashSet<String>> {
        let references = if self.branch == self.current_branch {
            Vec::new()
        } else {
            self.references()?
        };
        if references.is_empty() {
            Ok(HashSet::new())
        } else {
            self.repository.commits_beyond(&references)
        }
    }

    fn on_another_branch(&self) -> Error {
        let branch = self.branch.as_deref().unwrap_or_default();
        let switch = format!("run `git switch {branch}`");
        let help = match &self.current_branch {
            Some(current) => {
                format!(
                    "{switch}; or, if work is handed in here, set `branch = \"{current}\"` in course.toml"
                )
            }
            None => switch,
        };
        Error::caller(
            format!("what is checked out has work that has not reached `{branch}`"),
            help,
        )
    }
}

fn is_local(reference: &str) -> bool {
    reference.starts_with("refs/heads/")
}

fn pairs<'c>(landing: &Landing<'c>) -> Vec<Pair<'c>> {
    let commit = landing.commit.hash.as_str();
    match landing.parents {
        [] => vec![(commit, None)],
        parents => parents
            .iter()
            .map(|parent| (commit, Some(parent.as_str())))
            .collect(),
    }
}
