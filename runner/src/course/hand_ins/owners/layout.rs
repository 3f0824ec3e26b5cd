//! Which paths are students' folders, by every name that the course's folders have had.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::owner::FolderOwner;
use crate::course::disk::real_path;
use crate::course::hand_ins::course_facts::CourseFacts;
use crate::course::settings::{DEFAULT_SUBMISSIONS, SETTINGS_FILE};
use crate::error::Result;

/// Reads a path as `<submissions>/<group>/<task folder>/<student>`. All paths are real ones.
#[derive(Clone)]
pub struct FolderLayout {
    /// The submissions' folder, and then the folders that it was before.
    submissions_folders: Vec<PathBuf>,
    /// For each task folder that is reached through a symbolic link, the path that leads there.
    links: HashMap<PathBuf, PathBuf>,
    /// Each task's name, by every name that its folder has had.
    tasks_by_folder: HashMap<String, String>,
    /// The files that name these folders.
    settings_files: HashMap<PathBuf, SettingsFile>,
}

/// A file whose earlier versions may give a folder's earlier names.
#[derive(Clone)]
enum SettingsFile {
    /// `course.toml`, which names the submissions' folder.
    Course,
    /// The spec of the task with this name, which names the task's folder.
    Spec(String),
}

/// A path, split as if it were that of a student's folder.
pub struct StudentPath<'p> {
    /// All that is above the group's folder.
    pub submissions_folder: &'p Path,
    /// The third name from the end.
    pub group: &'p str,
    /// The second name from the end.
    pub task_folder: &'p str,
    /// The last name.
    pub student: &'p str,
}

impl<'p> StudentPath<'p> {
    /// Splits `path`, unless it is too short or one of its last three names is not UTF-8.
    pub fn split(path: &'p Path) -> Option<Self> {
        let mut names = path.iter();
        let student = names.next_back()?.to_str()?;
        let task_folder = names.next_back()?.to_str()?;
        let group = names.next_back()?.to_str()?;
        Some(Self {
            submissions_folder: names.as_path(),
            group,
            task_folder,
            student,
        })
    }

    /// The path of the group's folder.
    pub fn group_path(&self) -> PathBuf {
        self.submissions_folder.join(self.group)
    }
}

impl FolderLayout {
    /// The layout that the course has on the disk today.
    pub fn of(course: &CourseFacts) -> Result<Self> {
        let submissions_folder = real_path(&course.submissions_folder)?;

        let mut links = HashMap::new();
        for group in &course.groups {
            for task in &course.tasks {
                let folder = submissions_folder.join(group).join(&task.folder);
                let target = real_path(&folder)?;
                if target != folder {
                    links.insert(target, folder);
                }
            }
        }

        let course_file = real_path(course.root)?.join(SETTINGS_FILE);
        let mut settings_files = HashMap::from([(course_file, SettingsFile::Course)]);
        let mut tasks_by_folder = HashMap::new();
        for task in &course.tasks {
            tasks_by_folder.insert(task.folder.clone(), task.name.clone());
            if let Some(file) = &task.spec_file {
                settings_files.insert(real_path(file)?, SettingsFile::Spec(task.name.clone()));
            }
        }

        Ok(Self {
            submissions_folders: vec![submissions_folder],
            links,
            tasks_by_folder,
            settings_files,
        })
    }

    /// The real path of today's submissions' folder.
    pub fn submissions_folder(&self) -> &Path {
        &self.submissions_folders[0]
    }

    /// The real paths of the task folders that are reached through symbolic links.
    pub fn link_targets(&self) -> impl Iterator<Item = &PathBuf> {
        self.links.keys()
    }

    /// The owner that `path` spells, if it is the path of a student's folder.
    pub(super) fn owner_as_spelt(&self, path: &Path) -> Option<FolderOwner> {
        match self.links.get(path.parent()?) {
            Some(link) => self.parse(&link.join(path.file_name()?)),
            None => self.parse(path),
        }
    }

    /// The group's name, if `path` is the path of a group's folder.
    pub(super) fn group_at<'p>(&self, path: &'p Path) -> Option<&'p str> {
        if !self.is_submissions_folder(path.parent()?) {
            return None;
        }
        path.file_name()?.to_str()
    }

    /// The paths of `course.toml` and of the specs.
    pub(super) fn settings_files(&self) -> Vec<&Path> {
        self.settings_files.keys().map(PathBuf::as_path).collect()
    }

    /// Whether `path` is that of `course.toml` or of a spec.
    pub(super) fn is_settings_file(&self, path: &Path) -> bool {
        self.settings_files.contains_key(path)
    }

    /// Learns the folder's name that an earlier version of `course.toml` or of a spec gives.
    pub(super) fn learn_from_settings(&mut self, path: &Path, settings: &toml::Table) {
        let stated = |key: &str| settings.get(key).and_then(toml::Value::as_str);
        match self.settings_files.get(path).cloned() {
            Some(SettingsFile::Spec(task)) => {
                self.add_task_folder(stated("folder").unwrap_or(&task), &task);
            }
            Some(SettingsFile::Course) => {
                let written = stated("submissions").unwrap_or(DEFAULT_SUBMISSIONS);
                let folder: PathBuf = path.with_file_name(written).components().collect();
                self.add_submissions_folder(&folder);
            }
            None => {}
        }
    }

    /// Learns an earlier name of a task's folder, unless it is known as another task's.
    pub(super) fn add_task_folder(&mut self, folder: &str, task: &str) {
        self.tasks_by_folder
            .entry(folder.into())
            .or_insert_with(|| task.into());
    }

    /// Learns an earlier path of the submissions' folder.
    pub(super) fn add_submissions_folder(&mut self, path: &Path) {
        if !self.is_submissions_folder(path) {
            self.submissions_folders.push(path.into());
        }
    }

    fn is_submissions_folder(&self, path: &Path) -> bool {
        self.submissions_folders.iter().any(|known| known == path)
    }

    fn parse(&self, path: &Path) -> Option<FolderOwner> {
        let parts = StudentPath::split(path)?;
        let task = self.tasks_by_folder.get(parts.task_folder)?;
        if !self.is_submissions_folder(parts.submissions_folder) {
            return None;
        }
        Some(FolderOwner {
            task: task.clone(),
            group: parts.group.into(),
            spelling: parts.student.into(),
        })
    }
}
