//! Hashes the headers that a submission takes from outside its folder: the course's own, and those
//! on the system's search path.
//!
//! They are found without a compiler, so that a `grade` with nothing to do stays quick. The
//! compiler's own headers belong to the toolchain, whose upgrade regrades nobody.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use crate::build::{Sources, included_files, toolchain};
use crate::course::FlaggedPaths;
use crate::error::{IoContext, Result};
use crate::hash;

/// The environment variables that add folders to a compiler's search path.
const PATH_VARIABLES: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/local/include", "/usr/include"];
/// A larger file is no header, and a larger library is the toolkit's.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The names that `sources` include, sorted, with a space between them.
///
/// A name that the folder holds is among them, since in angle brackets it is taken from outside.
pub(super) fn included_names(sources: &Sources) -> String {
    if !toolchain::of(sources.entry.language).includes_headers() {
        return String::new();
    }
    let names: BTreeSet<String> = sources
        .with_staff_files()
        .flat_map(included_files)
        .filter(|name| !name.is_empty() && !name.contains(char::is_whitespace))
        .collect();
    Vec::from_iter(names).join(" ")
}

/// A header that has been read.
struct HashedHeader {
    hash: String,
    /// The files that its own `#include` lines may lead to.
    includes: Vec<PathBuf>,
}

/// Hashes all that `#include` lines lead to on one search path. It reads each file once.
pub(super) struct HeaderHasher {
    search_path: Vec<PathBuf>,
    /// The headers that the flags add to every source.
    forced_headers: Vec<PathBuf>,
    /// The hashes of the objects and libraries that the flags name.
    linked_hashes: Vec<String>,
    headers: HashMap<PathBuf, HashedHeader>,
    hashes_by_names: HashMap<String, String>,
}

impl HeaderHasher {
    /// A hasher for the search path that a compiler has with `flags`.
    pub fn new(flags: FlaggedPaths) -> Result<Self> {
        let mut search_path = flags.folders;
        for value in PATH_VARIABLES.into_iter().filter_map(env::var_os) {
            search_path.extend(env::split_paths(&value).filter(|folder| folder.is_absolute()));
        }
        search_path.extend(SYSTEM_FOLDERS.map(PathBuf::from));

        let mut linked_hashes = Vec::new();
        for path in flags.linked.iter().filter(|path| is_small_file(path)) {
            let bytes = fs::read(path).or_cannot_read(path)?;
            linked_hashes.push(hash::of(&[&bytes]));
        }

        Ok(Self {
            search_path,
            forced_headers: flags.files,
            linked_hashes,
            headers: HashMap::new(),
            hashes_by_names: HashMap::new(),
        })
    }

    /// A hash of the text of all that `names` lead to, wherever it lies. The names have spaces
    /// between them.
    pub fn hash(&mut self, names: &str) -> Result<String> {
        if let Some(hash) = self.hashes_by_names.get(names) {
            return Ok(hash.clone());
        }

        // Timelines store the result, so the order of this walk must not change.
        let mut to_visit = self.directly_included(names);
        let mut visited = BTreeSet::new();
        let mut file_hashes = self.linked_hashes.clone();
        while let Some(path) = to_visit.pop() {
            if visited.insert(path.clone()) {
                let header = self.header(&path)?;
                file_hashes.push(header.hash.clone());
                to_visit.extend_from_slice(&header.includes);
            }
        }

        let parts: Vec<&[u8]> = file_hashes.iter().map(String::as_bytes).collect();
        let hash = hash::of(&parts);
        self.hashes_by_names.insert(names.into(), hash.clone());
        Ok(hash)
    }

    /// The files that `names` and the forced headers may stand for.
    fn directly_included(&self, names: &str) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for name in names.split_whitespace().map(Path::new) {
            // A submission must not have the grader read what lies beside the search path.
            if self.stays_on_search_path(name) {
                files.extend(self.possible_files(name, None));
            }
        }
        for name in &self.forced_headers {
            files.extend(self.possible_files(name, None));
        }
        files
    }

    fn stays_on_search_path(&self, name: &Path) -> bool {
        let is_plain = name
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if is_plain {
            return true;
        }
        let folders = self.search_path.iter();
        let real_folders: Vec<PathBuf> = folders.filter_map(|folder| real_path(folder)).collect();
        self.possible_files(name, None)
            .iter()
            .all(|file| real_folders.iter().any(|folder| file.starts_with(folder)))
    }

    /// All the files that the compiler could take for `name`, in a header in `own_folder`. Which it
    /// does take depends on the kind of each flag.
    fn possible_files(&self, name: &Path, own_folder: Option<&Path>) -> Vec<PathBuf> {
        own_folder
            .into_iter()
            .chain(self.search_path.iter().map(PathBuf::as_path))
            .filter_map(|folder| real_path(&folder.join(name)))
            .filter(|path| is_small_file(path))
            .collect()
    }

    fn header(&mut self, path: &Path) -> Result<&HashedHeader> {
        if !self.headers.contains_key(path) {
            let text = fs::read(path).or_cannot_read(path)?;
            let includes = included_files(&text)
                .iter()
                .flat_map(|name| self.possible_files(Path::new(name), path.parent()))
                .collect();
            let hash = hash::of(&[&text]);
            let header = HashedHeader { hash, includes };
            self.headers.insert(path.into(), header);
        }
        Ok(&self.headers[path])
    }
}

/// `path` with its links followed, unless nothing can be reached there.
fn real_path(path: &Path) -> Option<PathBuf> {
    match path.canonicalize() {
        Ok(real) => Some(real),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => {
            tracing::debug!("no header is taken from {}: {error}", path.display());
            None
        }
    }
}

fn is_small_file(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This hash is in timelines. A change to it would regrade every course.
    #[test]
    fn the_hash_of_a_courses_headers_never_changes() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("staff")).unwrap();
        for (name, text) in [
            ("course_a.h", "#include \"staff/inner.h\"\n"),
            ("course_b.h", "#define B 2\n"),
            ("staff/inner.h", "#define INNER 1\n"),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let task = toolchain::trial_task().unwrap();
        let source = "#include <course_b.h>\n#include <course_a.h>\n";
        let names = included_names(&Sources::of_text(&task.entries[0], source));
        assert_eq!(names, "course_a.h course_b.h");

        let flags = FlaggedPaths {
            folders: vec![folder.path().to_owned()],
            ..FlaggedPaths::default()
        };
        let hash = HeaderHasher::new(flags).unwrap().hash(&names).unwrap();
        assert_eq!(hash, "0bb3a7f7fd06e4f7178556cacf50da50");
    }
}
