//! Applies all the rules to a pull request.

use std::path::PathBuf;

use jiff::Timestamp;

use super::cautions::cautions;
use super::checkout::{PullRequest, SettingsSource};
use super::ownership::OwnershipRules;
use super::paths::{ChangedSubmission, SortedChanges, finding_in};
use crate::course::class_list::ClassList;
use crate::course::settings::SETTINGS_FILE;
use crate::course::task_list::TaskList;
use crate::error::{Error, Result};
use crate::outcome::Finding;
use crate::outcome::faults::pull_request::PullRequestFault;

/// What a pull request hands in, and what is wrong with it before anything is built.
pub struct Inspection<'t> {
    /// The students' folders that it changes, and that still exist afterwards.
    pub submissions: Vec<ChangedSubmission<'t>>,
    /// The errors that stop it, and the warnings that do not.
    pub problems: Vec<Finding>,
}

impl PullRequest {
    /// Checks that the login `author` may make this change. `tasks` are those of the base.
    ///
    /// A broken task's error stops only a pull request that hands something in for that task.
    pub fn inspect<'t>(&self, tasks: &'t TaskList, author: Option<&str>) -> Result<Inspection<'t>> {
        let changes = self.sort_changes(&tasks.sound);
        let mut class = self.base.class_list(&tasks.sound)?;
        for broken in &tasks.broken {
            let mut unplaced = changes.elsewhere.iter();
            if unplaced.any(|file| self.is_in_task_folder(file, &broken.folder)) {
                return Err(broken.error.clone());
            }
            for student in self.base.student_folders_in(&broken.folder)?.into_keys() {
                class.entry(student).or_default();
            }
        }

        let mut problems = if self.is_by_maintainer(author) {
            self.check_for_maintainer(&changes)?
        } else {
            self.check_for_student(&changes, author, &class)?
        };

        let (submissions, removed): (Vec<_>, Vec<_>) = changes
            .submissions
            .into_iter()
            .partition(|submission| self.exists_at_head(submission));
        problems.extend(cautions(&submissions, &self.base, &class, Timestamp::now()));
        problems.extend(self.warn_of_checkout());
        problems.extend(removed.iter().map(warn_of_removal));

        Ok(Inspection {
            submissions,
            problems,
        })
    }

    fn is_by_maintainer(&self, author: Option<&str>) -> bool {
        // A pull request that brings its own settings cannot make its author a maintainer.
        let is_settings = |file: &PathBuf| file.ends_with(SETTINGS_FILE);
        let brings_settings = self.settings_source == SettingsSource::Disk
            && self.changed_files.iter().any(is_settings);
        !brings_settings && author.is_some_and(|login| self.base.roster.is_maintainer(login))
    }

    /// A maintainer may change anything. But once merged, an error in the settings or in a spec
    /// would stop later pull requests.
    fn check_for_maintainer(&self, changes: &SortedChanges) -> Result<Vec<Finding>> {
        if changes.protected.is_empty() {
            return Ok(Vec::new());
        }
        let error = self.error_after_merge()?;
        Ok(Vec::from_iter(error.map(course_would_not_open)))
    }

    fn check_for_student(
        &self,
        changes: &SortedChanges,
        author: Option<&str>,
        class: &ClassList,
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (&part, files) in &changes.protected {
            if let [first, others @ ..] = files.as_slice() {
                let other_files = others.to_vec();
                let fault = PullRequestFault::ChangesProtectedPart { part, other_files };
                findings.push(finding_in(first, fault));
            }
        }
        if let [first, others @ ..] = changes.elsewhere.as_slice() {
            let fault = PullRequestFault::OutsideStudentFolders {
                submissions_folder: self.submissions_folder(),
                other_files: others.to_vec(),
            };
            findings.push(finding_in(first, fault));
        }

        let rules = OwnershipRules {
            author,
            roster: &self.base.roster,
            class,
            groups: &self.base.groups_in_use()?,
        };
        findings.extend(rules.check(&changes.submissions));
        Ok(findings)
    }

    /// Whether HEAD has any file inside the submission's folder.
    fn exists_at_head(&self, submission: &ChangedSubmission) -> bool {
        let mut parents = self.files_at_head.iter().filter_map(|file| file.parent());
        parents.any(|parent| parent.starts_with(&submission.folder))
    }

    fn warn_of_checkout(&self) -> Vec<Finding> {
        let mut warnings = Vec::new();
        if self.settings_source == SettingsSource::Disk {
            warnings.push(Finding::of(PullRequestFault::BaseLacksSettings).warning());
        }
        if self.has_uncommitted_edits {
            warnings.push(Finding::of(PullRequestFault::UncommittedEdits).warning());
        }
        warnings
    }
}

fn warn_of_removal(submission: &ChangedSubmission) -> Finding {
    let fault = PullRequestFault::RemovesSubmission {
        student: submission.entrant.name(),
        task: submission.task.name.clone(),
    };
    submission.finding(fault).warning()
}

fn course_would_not_open(error: Error) -> Finding {
    let mut finding = Finding::of(PullRequestFault::CourseWouldNotOpen {
        message: error.message,
        help: error.help,
    });
    if let Some(place) = error.place {
        finding.line = Some(place.line() as u32);
        finding.file = Some(place.path);
    }
    finding
}
