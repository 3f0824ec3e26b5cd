//! What git says was handed in, and when: each version of each student's folder that has reached the course's branch.
//! Only `repository`, `differences` and `submodules` run git.

mod branch;
mod classes;
mod differences;
mod evidence;
mod folders;
mod graph;
mod layout;
mod merges;
mod questions;
mod reader;
mod repository;
mod rewrites;
mod shape;
mod submodules;
mod transfers;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use branch::ArrivalOrder;
use jiff::Timestamp;
use layout::{Layout, Moves, Owner};
pub(super) use merges::Merge;
pub use questions::{Ambiguity, ambiguous_move};
use reader::Reader;
pub use repository::Repository;
pub use transfers::MOVE_WITHIN;

use super::git::{Git, HEAD};
use super::{Course, Entrant};
use crate::error::{Error, IoContext, Result};

/// A student's whole folder, as a commit of the course's branch has it.
#[derive(Clone, Debug)]
pub struct HandIn {
    pub repository: Arc<Repository>,
    pub commit: String,
    /// Git's id for all that the folder holds. For a submodule, that is a commit of its own repository.
    pub tree: String,
    pub is_submodule: bool,
    /// Where the folder was last, by its real path.
    pub folder: PathBuf,
    /// The folder's own name.
    pub spelling: String,
    /// The names of the student's other folders, which it takes the place of.
    pub beside: Vec<String>,
    /// What the commit's parents had in its place.
    pub old_trees: Vec<String>,
    /// The commit joins two copies of the branch.
    pub is_pull: bool,
    /// It came in one batch of commits with the next change, so the branch never stood at it.
    pub is_draft: bool,
    pub time: Timestamp,
    pub order: ArrivalOrder,
    /// When the folder was deleted, if that came next.
    pub deleted: Option<Timestamp>,
}

impl HandIn {
    /// Writes the folder as it was then.
    pub fn export(&self, into: &Path) -> Result<()> {
        let git = if self.is_submodule {
            Git(&self.folder)
        } else {
            self.repository.git()
        };
        git.export_tree(OsStr::new(&self.tree), into)
    }
}

#[derive(Default)]
pub struct HandIns {
    /// By task, and each student's in order of arrival.
    tasks: HashMap<String, BTreeMap<Entrant, Vec<HandIn>>>,
    moves: Moves,
    /// All that the branch descends from.
    commits: HashSet<String>,
    /// Says so, if the clone lacks the start of the history.
    pub shallow: Option<Error>,
    /// Says so, if the checkout has work that has not reached the course's branch.
    on_another_branch: Option<Error>,
    /// Says so, if a student's folder is a submodule that is not checked out as the branch has it.
    pub stale_submodule: Option<Error>,
    /// Commits that `course.toml` says were never on the branch.
    disowned: HashSet<String>,
    /// By task.
    questions: HashMap<String, Vec<Ambiguity>>,
}

impl Course {
    /// Git is asked once. A course that is in no repository has none.
    pub fn hand_ins(&self) -> Result<&HandIns> {
        self.hand_ins
            .get_or_init(|| HandIns::read(self))
            .as_ref()
            .map_err(Clone::clone)
    }
}

impl HandIns {
    fn read(course: &Course) -> Result<Self> {
        let layout = Layout::new(course, &Vec::from_iter(course.loadable_tasks()))?;
        // A group may be a repository of its own, or a link into one.
        let root = real(&course.submissions_folder())?;
        let groups = course
            .groups_in_use()?
            .into_iter()
            .map(|group| root.join(group));
        let mut places = Vec::from_iter(groups.filter(|group| group.join(".git").exists()));
        places.extend(layout.links.keys().cloned().chain([root]));
        let mut tops = BTreeSet::new();
        for place in places
            .iter()
            .filter_map(|place| place.ancestors().find(|folder| folder.is_dir()))
        {
            tops.extend(Git(place).repository()?);
        }

        let mut all = Self::default();
        for top in tops {
            let Some(head) = head_of(Git(&top))? else {
                continue;
            };
            let repository = Arc::new(Repository { top, head });
            Reader::new(course, repository, layout.clone())?.read_into(&mut all)?;
        }
        if course.roster.begins.is_none() {
            for (task, students) in &mut all.tasks {
                let question = classes::remove_earlier(students, |student| {
                    course.roster.deadline_for(task, student)
                });
                all.questions
                    .entry(task.clone())
                    .or_default()
                    .extend(question);
            }
        }
        Ok(all)
    }

    /// Why this checkout cannot give the order of arrival.
    pub fn checkout_problem(&self) -> Option<&Error> {
        self.shallow
            .as_ref()
            .or(self.on_another_branch.as_ref())
            .or(self.stale_submodule.as_ref())
    }

    /// Why part of the history cannot be read: a shallow clone, or a stale submodule.
    pub fn missing_history(&self) -> Option<&Error> {
        self.shallow.as_ref().or(self.stale_submodule.as_ref())
    }

    pub fn ambiguities(&self, task: &str) -> &[Ambiguity] {
        self.questions.get(task).map_or(&[], Vec::as_slice)
    }

    fn ask(&mut self, task: String, question: Ambiguity) {
        self.questions.entry(task).or_default().push(question);
    }

    pub fn of_task(&self, task: &str) -> impl Iterator<Item = (&Entrant, &[HandIn])> {
        self.tasks
            .get(task)
            .into_iter()
            .flatten()
            .map(|(entrant, theirs)| (entrant, theirs.as_slice()))
    }

    pub fn of(&self, task: &str, entrant: &Entrant) -> &[HandIn] {
        self.tasks
            .get(task)
            .and_then(|students| students.get(entrant))
            .map_or(&[], Vec::as_slice)
    }

    /// Who a student is now, if a commit moved or renamed their folder or their group.
    pub fn moved_to(&self, task: &str, then: &Entrant) -> Option<Entrant> {
        let owner = Owner {
            task: task.into(),
            group: then.group()?.into(),
            spelling: then.name(),
        };
        Some(self.moves.present(owner).as_spelt()).filter(|present| present != then)
    }

    pub fn has_commit(&self, commit: &str) -> bool {
        self.commits.contains(commit)
    }

    pub fn was_never_on_branch(&self, commit: &str) -> bool {
        self.disowned.contains(commit)
    }

    pub fn commit_count(&self) -> usize {
        self.commits.len()
    }
}

/// `None` only before the first commit. Git gives the same answer for a branch that is damaged, until it has to read it.
fn head_of(git: Git) -> Result<Option<String>> {
    let head = git.commit_named(HEAD)?;
    if head.is_none()
        && !git
            .text(&["rev-list", "--max-count=1", "--all"])?
            .is_empty()
    {
        return Err(Error::caller(
            "the branch that is checked out has no commit",
            "switch to the course's branch",
        ));
    }
    Ok(head)
}

/// The path with no links in it, as git gives it. Its last parts need not exist.
fn real(path: &Path) -> Result<PathBuf> {
    match path.parent().zip(path.file_name()) {
        Some((parent, name)) if !path.exists() => Ok(real(parent)?.join(name)),
        _ => path.canonicalize().or_cannot_read(path),
    }
}
