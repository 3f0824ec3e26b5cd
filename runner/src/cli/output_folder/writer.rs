//! Replaces the generated files of a folder.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;

use super::kind::{Author, FolderKind};
use super::manifest::Manifest;
use crate::cli::output::warn;
use crate::error::{Error, IoContext, Result};
use crate::machine::folders::{self, shown};
use crate::report::exporter::OutputFile;

/// The folder may be a clone, so that its files can be pushed. What git keeps is no content.
const GIT_FOLDER: &str = ".git";

/// Makes `files` the generated files of `folder`, and deletes those of an earlier run. It fails
/// before it changes anything if that would lose something of the instructor's.
pub fn write(folder: &Path, kind: &FolderKind, files: &[OutputFile]) -> Result<()> {
    let is_new = !folder.join(kind.manifest).exists();
    if is_new && (folder.is_file() || !folders::entries(folder)?.is_empty()) {
        return Err(Error::caller(
            format!(
                "{} holds something other than a {} of the runner's",
                shown(folder),
                kind.noun
            ),
            format!("give {} a new or empty folder", kind.argument),
        ));
    }
    write_beside_others(folder, kind, files)
}

/// Does as [`write`] does, in a folder that may hold other files from the start.
pub fn write_beside_others(folder: &Path, kind: &FolderKind, files: &[OutputFile]) -> Result<()> {
    let folder = OutputFolder::open(folder, kind)?;
    let changes: Vec<Result<bool>> = files
        .par_iter()
        .map(|file| folder.needs_writing(file))
        .collect();
    let mut changed = Vec::new();
    let mut manifest = Manifest::default();
    for (file, is_changed) in files.iter().zip(changes) {
        manifest.add(&file.path, &file.bytes);
        if is_changed? {
            changed.push(file);
        }
    }

    let leftovers = folder.leftovers(files)?;

    // If the run is killed, the old files and the new are then all known as the runner's.
    let mut old_and_new = folder.manifest.clone();
    old_and_new.add_all(&manifest);
    if old_and_new != folder.manifest {
        folder.store(&old_and_new)?;
    }

    // The files of an earlier run go, since they may hold what this one must not.
    for (name, author) in leftovers {
        match author {
            Author::Runner => folder.delete(name)?,
            Author::Both => {
                folder.warn_of_edited(name);
                manifest.add_from(&folder.manifest, name);
            }
            Author::Nobody | Author::Instructor => {}
        }
    }
    folder.write_files(&changed)?;
    folder.store(&manifest)
}

/// A generated folder, as it was before this run.
struct OutputFolder<'a> {
    root: &'a Path,
    kind: &'a FolderKind,
    manifest: Manifest,
    /// All that is no folder, by its path from `root`.
    existing: BTreeMap<String, fs::FileType>,
}

impl<'a> OutputFolder<'a> {
    fn open(root: &'a Path, kind: &'a FolderKind) -> Result<Self> {
        let manifest_path = root.join(kind.manifest);
        let manifest = if manifest_path.exists() {
            let bytes = fs::read(&manifest_path).or_cannot_read(&manifest_path)?;
            Manifest::parse(&String::from_utf8_lossy(&bytes))
        } else {
            Manifest::default()
        };

        let mut existing = BTreeMap::new();
        list_files(root, "", &mut existing)?;
        Ok(Self {
            root,
            kind,
            manifest,
            existing,
        })
    }

    /// Whether `file` differs from what is there. It fails if that is not the runner's to replace.
    fn needs_writing(&self, file: &OutputFile) -> Result<bool> {
        // A link in place of a folder would take the file elsewhere.
        for (end, _) in file.path.match_indices('/') {
            self.require_replaceable(&file.path[..end])?;
        }

        let path = self.root.join(&file.path);
        if path.is_file() && fs::read(&path).or_cannot_read(&path)? == file.bytes {
            return Ok(false);
        }
        self.require_replaceable(&file.path)?;
        Ok(true)
    }

    fn require_replaceable(&self, name: &str) -> Result<()> {
        let reason = match self.author_of(name)? {
            Author::Nobody | Author::Runner => return Ok(()),
            Author::Both => "was edited after the runner wrote it",
            Author::Instructor => "the runner did not write",
        };
        let path = shown(&self.root.join(name));
        let FolderKind { noun, argument, .. } = self.kind;
        Err(Error::caller(
            format!("the {noun} would replace {path}, which {reason}"),
            format!("move or delete it, or give {argument} another folder"),
        ))
    }

    /// What the folder holds besides `files`, with whose it is.
    fn leftovers(&self, files: &[OutputFile]) -> Result<Vec<(&str, Author)>> {
        let kept: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
        let names = self.existing.keys().map(String::as_str);
        names
            .filter(|name| !kept.contains(name))
            .map(|name| Ok((name, self.author_of(name)?)))
            .collect()
    }

    fn warn_of_edited(&self, name: &str) {
        let path = shown(&self.root.join(name));
        let noun = self.kind.noun;
        warn(&format!(
            "{path} is from an earlier {noun}, but was edited or copied, so it stays with all that \
             it shows"
        ));
    }

    /// Deletes a file, and the folders that this leaves empty.
    fn delete(&self, name: &str) -> Result<()> {
        folders::remove_if_there(&self.root.join(name))?;
        for (end, _) in name.rmatch_indices('/') {
            let folder = self.root.join(&name[..end]);
            match fs::remove_dir(&folder) {
                Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => break,
                removed => removed.or_cannot_write(&folder)?,
            }
        }
        Ok(())
    }

    fn write_files(&self, files: &[&OutputFile]) -> Result<()> {
        let parents: BTreeSet<&Path> = files
            .iter()
            .filter_map(|file| Path::new(&file.path).parent())
            .collect();
        for parent in parents {
            let path = self.root.join(parent);
            fs::create_dir_all(&path).or_cannot_write(&path)?;
        }
        files.par_iter().try_for_each(|file| {
            let path = self.root.join(&file.path);
            fs::write(&path, &file.bytes).or_cannot_write(&path)
        })
    }

    fn store(&self, manifest: &Manifest) -> Result<()> {
        let path = self.root.join(self.kind.manifest);
        folders::write_atomically(&path, manifest.to_text().as_bytes())
    }

    fn author_of(&self, name: &str) -> Result<Author> {
        let Some(file_type) = self.existing.get(name) else {
            return Ok(Author::Nobody);
        };
        if !file_type.is_file() {
            return Ok(Author::Instructor);
        }
        let is_listed = self.manifest.has_path(name);
        if is_listed {
            let path = self.root.join(name);
            let content = fs::read(&path).or_cannot_read(&path)?;
            // A run that was killed, or that filled the disk, can leave an empty file.
            if content.is_empty() || self.manifest.has(name, &content) {
                return Ok(Author::Runner);
            }
        }

        let recognised = match self.kind.recognise {
            Some(recognise) => recognise(self.root, name)?,
            None => Author::Instructor,
        };
        if is_listed && recognised == Author::Instructor {
            return Ok(Author::Both);
        }
        Ok(recognised)
    }
}

/// Adds all that is under `folder` to `found`, with `prefix` before each name. No link is followed.
fn list_files(
    folder: &Path,
    prefix: &str,
    found: &mut BTreeMap<String, fs::FileType>,
) -> Result<()> {
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        listing => listing.or_cannot_read(folder)?,
    };
    for entry in listing {
        let entry = entry.or_cannot_read(folder)?;
        // The runner writes no name that is not text.
        let Ok(name) = entry.file_name().into_string() else {
            continue;
        };
        let file_type = entry.file_type().or_cannot_read(&entry.path())?;
        if !file_type.is_dir() {
            found.insert(format!("{prefix}{name}"), file_type);
        } else if name != GIT_FOLDER {
            list_files(&entry.path(), &format!("{prefix}{name}/"), found)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    const NOTES: FolderKind = FolderKind {
        manifest: ".runner-notes",
        noun: "notebook",
        argument: "--output",
        recognise: None,
    };

    fn write_texts(folder: &TempDir, files: &[(&str, &str)]) -> Result<()> {
        let files: Vec<OutputFile> = files
            .iter()
            .map(|&(path, text)| OutputFile::new(path, text))
            .collect();
        write(folder.path(), &NOTES, &files)
    }

    fn contents(folder: &TempDir) -> Vec<String> {
        let mut found = BTreeMap::new();
        list_files(folder.path(), "", &mut found).unwrap();
        found.remove(NOTES.manifest);
        let text_of = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
        let names = found.keys();
        names
            .map(|name| format!("{name}={}", text_of(name)))
            .collect()
    }

    #[test]
    fn an_earlier_runs_files_and_folders_go_and_the_instructors_stay() {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join(".git")).unwrap();
        write_texts(&folder, &[("a/b/old", "1"), ("c/old", "1"), ("d", "1")]).unwrap();
        fs::write(folder.path().join("c/ours"), "").unwrap();

        write_texts(&folder, &[("d/now_a_folder", "2")]).unwrap();
        assert_eq!(contents(&folder), ["c/ours=", "d/now_a_folder=2"]);
        assert!(!folder.path().join("a").exists());
    }

    #[test]
    fn an_edited_file_is_neither_replaced_nor_deleted_nor_forgotten() {
        let folder = TempDir::new().unwrap();
        write_texts(&folder, &[("a", "1"), ("b", "1")]).unwrap();
        fs::write(folder.path().join("b"), "edited").unwrap();
        write_texts(&folder, &[("a", "2")]).unwrap();

        let refusal = write_texts(&folder, &[("a", "3"), ("b", "3")]).unwrap_err();
        assert!(refusal.message.contains("b, which was edited"));
        assert_eq!(contents(&folder), ["a=2", "b=edited"]);
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        let folder = TempDir::new().unwrap();
        let elsewhere = TempDir::new().unwrap();
        write_texts(&folder, &[]).unwrap();
        symlink(elsewhere.path(), folder.path().join("a")).unwrap();

        let refusal = write_texts(&folder, &[("a/b", "1")]).unwrap_err();
        assert!(refusal.message.contains("which the runner did not write"));
        assert!(contents(&elsewhere).is_empty());
    }
}
