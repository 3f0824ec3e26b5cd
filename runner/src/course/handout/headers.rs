//! Copies the headers that a course's flags name, without which no submission would build.

use std::fs;
use std::path::{Path, PathBuf};

use super::copy::CourseCopy;
use crate::course::definition::Course;
use crate::course::disk;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

const HEADER_EXTENSIONS: [&str; 6] = ["h", "hh", "hpp", "hxx", "cuh", "inl"];

impl Course {
    /// Adds the headers that the flags of `tasks` name to `copy`, and returns their paths there.
    /// Those outside the course or within `private` get a warning instead.
    pub(super) fn copy_headers(
        &self,
        tasks: &[Task],
        private: &[PathBuf],
        copy: &mut CourseCopy,
    ) -> Result<Vec<String>> {
        let mut named = Vec::new();
        for task in tasks {
            let flagged = self.flagged_paths(&task.entries, &[]);
            named.extend(flagged.folders.into_iter().chain(flagged.files));
        }
        // The compiler finds a header with a relative path on its own search path.
        named.retain(|path| path.is_absolute() && disk::exists(path));
        named.sort();
        named.dedup();

        let mut places = Vec::new();
        for path in named {
            let files = match self.place_of(&path, private)? {
                Some(_) if disk::is_folder(&path) => self.headers_in(&path)?,
                _ => vec![path],
            };
            for file in files {
                let Some(place) = self.place_of(&file, private)? else {
                    copy.warnings.push(format!(
                        "the flags name {}, which is private or outside the course, and is not \
                         copied",
                        folders::shown(&file)
                    ));
                    continue;
                };
                let content = fs::read(&file).or_cannot_read(&file)?;
                copy.files.entry(place.clone()).or_insert(content);
                places.push(place);
            }
        }
        Ok(places)
    }

    /// The path from the course to `path`, unless that leaves the course or leads to what is
    /// `private`.
    fn place_of(&self, path: &Path, private: &[PathBuf]) -> Result<Option<String>> {
        let real = disk::real_path(path)?;
        if private.iter().any(|folder| real.starts_with(folder)) {
            return Ok(None);
        }
        let Ok(place) = path.strip_prefix(&self.root) else {
            return Ok(None);
        };
        let may_leave = place.iter().any(|part| part == "..");
        Ok((!may_leave).then(|| place.to_string_lossy().into_owned()))
    }

    /// All files under a folder that serves only for headers. Any other, such as that of `-I.`,
    /// gives only what lies at its top and is named like a header.
    fn headers_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut with_other_uses = self.staff_folders();
        for group in self.groups_in_use()? {
            with_other_uses.push(self.submissions_folder().join(group));
        }
        let overlaps = |other: &PathBuf| other.starts_with(folder) || folder.starts_with(other);
        if folder != self.root && !with_other_uses.iter().any(overlaps) {
            return files_under(folder);
        }

        let mut headers = folders::entries(folder)?;
        headers.retain(|path| {
            let extension = path.extension().unwrap_or_default();
            HEADER_EXTENSIONS.iter().any(|known| extension == *known) && disk::is_file(path)
        });
        Ok(headers)
    }
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = folders::entries(folder)?;
    files.retain(|path| disk::is_file(path));
    for subfolder in folders::subfolders(folder)? {
        files.extend(files_under(&subfolder)?);
    }
    Ok(files)
}
