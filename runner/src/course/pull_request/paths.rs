//! Sorts the files that a pull request changes by the part of the course that they are in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::checkout::PullRequest;
use crate::course::entrant::Entrant;
use crate::course::settings::{DEFAULT_KERNELS, DEFAULT_SPECS, SETTINGS_FILE};
use crate::outcome::Finding;
use crate::outcome::faults::pull_request::{ProtectedPart, PullRequestFault};
use crate::spec::Task;

/// A student's folder in which a pull request changes a file.
pub struct ChangedSubmission<'t> {
    /// The task that the folder is for.
    pub task: &'t Task,
    /// The student, as the roster knows them.
    pub entrant: Entrant,
    /// The folder, from the repository's top.
    pub folder: PathBuf,
    /// The first of its changed files, at which any finding is shown.
    pub(super) first_file: PathBuf,
}

impl ChangedSubmission<'_> {
    /// A finding about this submission.
    pub(super) fn finding(&self, fault: PullRequestFault) -> Finding {
        finding_in(&self.first_file, fault)
    }
}

/// A finding about the whole of `file`.
pub(super) fn finding_in(file: &Path, fault: PullRequestFault) -> Finding {
    let mut finding = Finding::of(fault);
    finding.file = Some(file.to_string_lossy().into_owned());
    finding
}

/// The files that a pull request changes, except for those that anyone may change.
pub(super) struct SortedChanges<'t> {
    /// The students' folders, in the order of their paths.
    pub submissions: Vec<ChangedSubmission<'t>>,
    /// The files in each part of the course that only maintainers may change.
    pub protected: BTreeMap<ProtectedPart, Vec<PathBuf>>,
    /// The files that are in no such part and in no student's folder.
    pub elsewhere: Vec<PathBuf>,
}

impl PullRequest {
    pub(super) fn sort_changes<'t>(&self, tasks: &'t [Task]) -> SortedChanges<'t> {
        let mut by_folder = BTreeMap::new();
        let mut protected: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut elsewhere = Vec::new();
        for file in &self.changed_files {
            if let Some(part) = self.protected_part_of(file) {
                protected.entry(part).or_default().push(file.clone());
            } else if let Some(submission) = self.submission_of(file, tasks) {
                let folder = submission.folder.clone();
                by_folder.entry(folder).or_insert(submission);
            } else if !self.is_open_path(file) && !self.deletes_stray(file, tasks) {
                elsewhere.push(file.clone());
            }
        }
        SortedChanges {
            submissions: by_folder.into_values().collect(),
            protected,
            elsewhere,
        }
    }

    /// The folder of the groups, from the repository's top.
    pub(super) fn submissions_folder(&self) -> PathBuf {
        self.in_repository(&self.base.submissions_folder()).into()
    }

    /// Whether `file` lies, in any group, in the task's folder that has this name.
    pub(super) fn is_in_task_folder(&self, file: &Path, folder: &str) -> bool {
        matches!(self.names_below_submissions(file)[..], [_group, name, _, ..] if name == folder)
    }

    /// A course that has no specs or implementations of its own must not be given any either.
    fn protected_part_of(&self, file: &Path) -> Option<ProtectedPart> {
        let course = &self.base;
        let is_in = |part: &Path| file.starts_with(self.in_repository(part));
        let default_specs = course.path(DEFAULT_SPECS);
        let default_kernels = course.path(DEFAULT_KERNELS);

        if is_in(&course.path(SETTINGS_FILE)) {
            Some(ProtectedPart::Settings)
        } else if is_in(course.specs.as_ref().unwrap_or(&default_specs)) {
            Some(ProtectedPart::Specs)
        } else if is_in(course.kernels.as_ref().unwrap_or(&default_kernels)) {
            Some(ProtectedPart::Implementations)
        } else if is_in(&course.results()) {
            Some(ProtectedPart::Results)
        } else {
            None
        }
    }

    fn submission_of<'t>(&self, file: &Path, tasks: &'t [Task]) -> Option<ChangedSubmission<'t>> {
        let [group, task_folder, name, _inside, ..] = self.names_below_submissions(file)[..] else {
            return None;
        };
        let task = tasks.iter().find(|task| task.folder == task_folder)?;
        if self.base.names.is_reserved(name) || self.base.names.is_reserved(group) {
            return None;
        }

        let mut folder = self.submissions_folder();
        folder.extend([group, task_folder, name]);
        Some(ChangedSubmission {
            task,
            entrant: self.base.roster.known_as(Entrant::student(group, name)),
            folder,
            first_file: file.into(),
        })
    }

    /// Whether `open_paths` lets anyone change `file`.
    fn is_open_path(&self, file: &Path) -> bool {
        let course_folder = self.in_repository(&self.base.root);
        let in_course = file.strip_prefix(course_folder).unwrap_or(file);
        let mut patterns = self.base.open_paths.iter();
        patterns.any(|pattern| pattern.matches_path(in_course))
    }

    /// Anyone may delete a file that has landed beside the students' folders.
    fn deletes_stray(&self, file: &Path, tasks: &[Task]) -> bool {
        let [_group, task_folder, name] = self.names_below_submissions(file)[..] else {
            return false;
        };
        tasks.iter().any(|task| task.folder == task_folder)
            && !self.base.names.is_expected_beside_students(name)
            && !self.files_at_head.contains(file)
    }

    /// The names that lead from the folder of the groups to `file`, or none if it lies elsewhere.
    fn names_below_submissions<'f>(&self, file: &'f Path) -> Vec<&'f str> {
        /// This takes the place of a name that is not UTF-8. No student or group can have it.
        const RESERVED_NAME: &str = ".";

        let Ok(below) = file.strip_prefix(self.submissions_folder()) else {
            return Vec::new();
        };
        let names = below.iter();
        names
            .map(|name| name.to_str().unwrap_or(RESERVED_NAME))
            .collect()
    }
}
