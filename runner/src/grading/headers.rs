//! The headers that a submission takes from outside its folder: the course's own, and those on the system's search path.
//! They are found without a compiler, so that a `grade` with nothing to do stays quick. The compiler's own headers
//! belong to the toolchain, whose upgrade regrades nobody.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use crate::build::{Sources, included_files};
use crate::course::FlaggedPaths;
use crate::error::{IoContext, Result};
use crate::hash;
use crate::spec::Language;

const VARIABLES: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/local/include", "/usr/include"];
/// A larger file is no header, and a larger library is the toolkit's.
const MAX_BYTES: u64 = 64 << 20;

/// The names that the sources include, with a space between them. One that the folder holds may still be taken from
/// outside, if it stands in angle brackets.
pub fn included_names(sources: &Sources) -> String {
    if sources.entry.language == Language::Python {
        return String::new();
    }
    let named = BTreeSet::from_iter(sources.files.values().flat_map(|text| included_files(text)));
    Vec::from_iter(
        named
            .into_iter()
            .filter(|name| !name.is_empty() && !name.contains(char::is_whitespace)),
    )
    .join(" ")
}

/// A header's hash, and the headers that it includes.
struct Header {
    hash: String,
    includes: Vec<PathBuf>,
}

pub struct SearchPath {
    folders: Vec<PathBuf>,
    /// Every source gets these.
    forced: Vec<PathBuf>,
    /// The hashes of the objects and libraries that the flags name.
    linked: Vec<String>,
    headers: HashMap<PathBuf, Header>,
    hashes: HashMap<String, String>,
}

impl SearchPath {
    pub fn new(flags: FlaggedPaths) -> Result<Self> {
        let mut folders = flags.folders;
        for value in VARIABLES.into_iter().filter_map(env::var_os) {
            folders.extend(env::split_paths(&value).filter(|folder| folder.is_absolute()));
        }
        folders.extend(SYSTEM_FOLDERS.map(PathBuf::from));
        let hash = |path: &PathBuf| Ok(hash::of(&[&fs::read(path).or_cannot_read(path)?]));
        let linked = flags
            .linked
            .iter()
            .filter(|path| is_small_file(path))
            .map(hash)
            .collect::<Result<_>>()?;
        Ok(Self {
            folders,
            forced: flags.files,
            linked,
            headers: HashMap::new(),
            hashes: HashMap::new(),
        })
    }

    /// Stands for the text of all that `names` lead to, wherever it lies.
    pub fn hash(&mut self, names: &str) -> Result<String> {
        if let Some(hash) = self.hashes.get(names) {
            return Ok(hash.clone());
        }
        // A submission must not have the grader read what lies beside the search path.
        let named = names
            .split_whitespace()
            .map(Path::new)
            .filter(|name| self.stays_inside(name));
        let wanted = named.chain(self.forced.iter().map(PathBuf::as_path));
        let mut waiting = Vec::from_iter(wanted.flat_map(|name| self.matches(None, name)));
        let mut visited = BTreeSet::new();
        let mut texts = self.linked.clone();
        while let Some(path) = waiting.pop() {
            if visited.insert(path.clone()) {
                let header = self.header(path)?;
                texts.push(header.hash.clone());
                waiting.extend(header.includes.iter().cloned());
            }
        }
        let hash = hash::of(&Vec::from_iter(texts.iter().map(String::as_bytes)));
        self.hashes.insert(names.into(), hash.clone());
        Ok(hash)
    }

    fn stays_inside(&self, name: &Path) -> bool {
        let is_plain = name
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let folders = || {
            self.folders
                .iter()
                .filter_map(|folder| folder.canonicalize().ok())
        };
        is_plain
            || self
                .matches(None, name)
                .all(|path| folders().any(|folder| path.starts_with(folder)))
    }

    /// All that the compiler could take for `name`. Which it does take depends on the kind of each flag.
    fn matches<'s>(
        &'s self,
        beside: Option<&'s Path>,
        name: &'s Path,
    ) -> impl Iterator<Item = PathBuf> + 's {
        let folders = beside
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path));
        folders
            .filter_map(move |folder| folder.join(name).canonicalize().ok())
            .filter(|path| is_small_file(path))
    }

    fn header(&mut self, path: PathBuf) -> Result<&Header> {
        if !self.headers.contains_key(&path) {
            let text = fs::read(&path).or_cannot_read(&path)?;
            let named = included_files(&text);
            let includes = named
                .iter()
                .flat_map(|name| self.matches(path.parent(), Path::new(name)))
                .collect();
            self.headers.insert(
                path.clone(),
                Header {
                    hash: hash::of(&[&text]),
                    includes,
                },
            );
        }
        Ok(&self.headers[&path])
    }
}

fn is_small_file(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES)
}
