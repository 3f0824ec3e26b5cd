//! What the user's cache holds, part by part, and the pruning of it.
//!
//! Only names that the runner gives are counted or removed, since RUNNER_CACHE may name a folder
//! that holds other files too.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::python::environment::layout::Environment;
use super::toolkit::pinned::{self, PARTIAL_FOLDER, PINNED_TOOLKIT_VERSION};
use crate::error::{IoContext, Result};
use crate::events::Observer;
use crate::machine::cache_folder::{
    BUILDS, GIT_DIFFS, OPENCL_HEADERS_PREFIX, PROVISIONAL_PREFIX, PYTHONS, SoleUse, TOOLKITS,
};
use crate::machine::folders::{self, SCRATCH_PREFIX};

/// How many hexadecimal digits the hash has that starts the name of a cached file.
const HASH_DIGITS: usize = 32;

/// A sort of thing that the cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartKind {
    /// The pinned toolkit, with the libraries that it has got.
    Toolkit,
    /// The toolkits that other releases of the runner have pinned.
    OtherToolkits,
    /// The runner's own Python, with the packages that it has got.
    Python,
    /// The Pythons that other releases of the runner have pinned.
    OtherPythons,
    /// Built objects and libraries.
    Builds,
    /// What git has said of courses' commits.
    GitHistory,
    /// What `grade` has found where it records nothing in the course.
    ProvisionalResults,
    /// The files of commands that are running, or were killed.
    Temporary,
}

impl PartKind {
    /// Whether it takes a download or a whole grading to get the part back.
    pub fn is_costly(self) -> bool {
        matches!(
            self,
            Self::Toolkit | Self::Python | Self::ProvisionalResults
        )
    }
}

/// All that the cache holds of one kind.
pub struct CachePart {
    pub kind: PartKind,
    /// The size of its files.
    pub bytes: u64,
    /// The toolkit's version and libraries, the other toolkits' versions, or Python's packages.
    /// Other parts have none.
    pub contents: Vec<String>,
    paths: Vec<PathBuf>,
}

/// What a pruning did.
pub struct Pruned {
    pub removed: Vec<CachePart>,
    pub kept: Vec<CachePart>,
}

/// The parts that `cache` holds, in the order of their kinds.
pub fn list(cache: &Path) -> Result<Vec<CachePart>> {
    let mut paths_by_kind = BTreeMap::<PartKind, Vec<PathBuf>>::new();
    for subfolder in ["", BUILDS, GIT_DIFFS, TOOLKITS, PYTHONS] {
        for path in all_entries(&cache.join(subfolder))? {
            if let Some(kind) = kind_of(subfolder, &folders::name_of(&path)) {
                paths_by_kind.entry(kind).or_default().push(path);
            }
        }
    }

    let mut parts = Vec::new();
    for (kind, paths) in paths_by_kind {
        let mut bytes = 0;
        for path in &paths {
            bytes += size_of_tree(path).or_cannot_read(path)?;
        }
        // Each install leaves an empty folder for its temporary files.
        if kind == PartKind::Temporary && bytes == 0 {
            continue;
        }
        parts.push(CachePart {
            kind,
            bytes,
            contents: contents(kind, &paths)?,
            paths,
        });
    }
    Ok(parts)
}

/// Removes the parts of `cache` that are `unwanted`, once no other runner uses it.
///
/// If this is interrupted, what is left counts as damaged or absent, and is made again.
pub fn prune(
    cache: &Path,
    unwanted: impl Fn(PartKind) -> bool,
    observer: Observer,
) -> Result<Pruned> {
    // Taking the lock would make the folder.
    if !cache.exists() {
        return Ok(Pruned {
            removed: Vec::new(),
            kept: Vec::new(),
        });
    }
    let _sole_use = SoleUse::of(cache, observer)?;
    let parts = list(cache)?.into_iter();
    let (removed, kept): (Vec<_>, Vec<_>) = parts.partition(|part| unwanted(part.kind));
    for path in removed.iter().flat_map(|part| &part.paths) {
        if let Some(environment) = Environment::in_folder(path) {
            environment.mark_absent()?;
        }
        remove_tree(path).or_cannot(format_args!("remove {}", path.display()))?;
    }
    Ok(Pruned { removed, kept })
}

/// The kind of the file or folder `name` in a `subfolder` of the cache, if the runner made it.
fn kind_of(subfolder: &str, name: &str) -> Option<PartKind> {
    let after = |prefix| name.strip_prefix(prefix);
    let kind = match subfolder {
        _ if name.starts_with(SCRATCH_PREFIX) => PartKind::Temporary,
        "" if after(PROVISIONAL_PREFIX).is_some_and(is_version) => PartKind::ProvisionalResults,
        "" if after(OPENCL_HEADERS_PREFIX).is_some_and(starts_with_hash) => PartKind::Builds,
        BUILDS if starts_with_hash(name) => PartKind::Builds,
        GIT_DIFFS if starts_with_hash(name) => PartKind::GitHistory,
        TOOLKITS if name == PINNED_TOOLKIT_VERSION => PartKind::Toolkit,
        TOOLKITS | PYTHONS if name == PARTIAL_FOLDER => PartKind::Temporary,
        TOOLKITS if is_version(name) => PartKind::OtherToolkits,
        PYTHONS if Environment::in_folder(Path::new(name)).is_some() => PartKind::Python,
        PYTHONS if starts_with_hash(name) => PartKind::OtherPythons,
        _ => return None,
    };
    Some(kind)
}

fn starts_with_hash(name: &str) -> bool {
    name.chars().take_while(char::is_ascii_hexdigit).count() == HASH_DIGITS
}

fn is_version(name: &str) -> bool {
    name.split('.').all(|number| number.parse::<u32>().is_ok())
}

fn contents(kind: PartKind, paths: &[PathBuf]) -> Result<Vec<String>> {
    match kind {
        PartKind::Toolkit | PartKind::OtherToolkits => toolkit_contents(kind, paths),
        PartKind::Python => python_packages(paths),
        _ => Ok(Vec::new()),
    }
}

fn python_packages(paths: &[PathBuf]) -> Result<Vec<String>> {
    let mut titles = Vec::new();
    for environment in paths.iter().filter_map(|path| Environment::in_folder(path)) {
        for title in environment.package_titles()? {
            if !titles.contains(&title) {
                titles.push(title);
            }
        }
    }
    Ok(titles.into_iter().map(str::to_owned).collect())
}

fn toolkit_contents(kind: PartKind, paths: &[PathBuf]) -> Result<Vec<String>> {
    let mut contents = Vec::new();
    for folder in paths {
        contents.push(format!("CUDA {}", folders::name_of(folder)));
        if kind == PartKind::Toolkit {
            let libraries = pinned::libraries_in(folder)?;
            contents.extend(libraries.iter().map(|library| library.title.to_owned()));
        }
    }
    Ok(contents)
}

/// The entries of `folder`, hidden ones too, sorted. An absent folder has none.
fn all_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.or_cannot_read(folder)?,
    };
    let mut paths = Vec::new();
    for entry in listing {
        paths.push(entry.or_cannot_read(folder)?.path());
    }
    paths.sort();
    Ok(paths)
}

/// The bytes of the files at or under `path`. Links are not followed.
fn size_of_tree(path: &Path) -> io::Result<u64> {
    let mut bytes = 0;
    for entry in WalkDir::new(path).follow_root_links(false) {
        let metadata = entry.and_then(|entry| entry.metadata());
        match metadata.map_err(io::Error::from) {
            Ok(metadata) if metadata.is_file() => bytes += metadata.len(),
            Ok(_) => {}
            // Another runner has just removed a file of its own.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(bytes)
}

/// Of a link, this removes only the link.
fn remove_tree(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash;

    #[test]
    fn only_names_that_the_runner_gives_have_a_kind() {
        let hash = hash::of(&[b"any"]);
        let entry = format!("{hash}-linked.json");
        let headers = format!("opencl-headers-{hash}");
        for (subfolder, name, kind) in [
            ("builds", &*hash, Some(PartKind::Builds)),
            ("builds", &entry, Some(PartKind::Builds)),
            ("builds", ".runner-Xy12ab", Some(PartKind::Temporary)),
            ("builds", "thesis.pdf", None),
            ("", &headers, Some(PartKind::Builds)),
            ("", "provisional-1", Some(PartKind::ProvisionalResults)),
            ("", "provisional-notes", None),
            ("", &hash, None),
            ("", "in-use.lock", None),
            ("toolkits", PINNED_TOOLKIT_VERSION, Some(PartKind::Toolkit)),
            ("toolkits", "13.0.2", Some(PartKind::OtherToolkits)),
            ("toolkits", "install.lock", None),
            ("toolkits", "mine", None),
            ("python", &hash, Some(PartKind::OtherPythons)),
            ("python", "partial", Some(PartKind::Temporary)),
            ("python", "install.lock", None),
            ("python", "venv", None),
        ] {
            assert_eq!(kind_of(subfolder, name), kind, "{subfolder}/{name}");
        }
    }
}
