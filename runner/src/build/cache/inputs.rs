//! Works out which files and folders outside a submission decided what a build made.
//!
//! The headers that the compiler read are only a part of them. A new header can take the place of
//! one that comes later in the search, or change the answer of a `__has_include`. A folder's stamp
//! changes when it gains an entry, so each folder in which such a header could appear is an input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::search_path::CompilerSearchPath;
use super::stamp;
use crate::build::sources::included_files;
use crate::error::{IoContext, Result};
use crate::machine::folders;

/// The files and folders outside a submission that decided what a build made. Some matter by being
/// absent.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct BuildInputs {
    pub(super) paths: BTreeSet<PathBuf>,
    /// Whether the build had an input that cannot be listed, so that it must not be cached.
    #[serde(skip)]
    pub(super) is_incomplete: bool,
}

impl BuildInputs {
    /// The inputs of a build that ran in `folder`, and listed the headers that it read in the file
    /// `make_rule`. `named_paths` are the programs, files and folders that its command names.
    pub fn of_build(
        folder: &Path,
        make_rule: &Path,
        search: &CompilerSearchPath,
        named_paths: &[PathBuf],
    ) -> Result<Self> {
        let rule = fs::read(make_rule).or_cannot_read(make_rule)?;
        let headers = prerequisites(&String::from_utf8_lossy(&rule));

        let mut inputs = Self::default();
        inputs.add_headers(folder, headers, search);
        for path in search.libraries.iter().chain(named_paths) {
            inputs.paths.insert(path.clone());
            // A shared library is read again at each load, so only archives and objects are listed.
            inputs.paths.extend(folders::matching(path, "*.[ao]"));
        }

        // The list is stored as JSON, which holds only UTF-8.
        if let Some(path) = inputs.paths.iter().find(|path| path.to_str().is_none()) {
            tracing::debug!("a build's input has no name in UTF-8: {}", path.display());
            inputs.is_incomplete = true;
        }
        Ok(inputs)
    }

    /// Adds the inputs of an object that was linked into this build.
    pub fn merge(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.is_incomplete |= other.is_incomplete;
    }

    /// An input that was changed at `moment` or later. A file is preferred to its folder.
    pub(super) fn changed_since(&self, moment: SystemTime) -> Option<&Path> {
        let mut last_first = self.paths.iter().rev().map(PathBuf::as_path);
        last_first.find(|path| stamp::has_changed_since(path, moment))
    }

    fn add_headers(&mut self, folder: &Path, headers: Vec<PathBuf>, search: &CompilerSearchPath) {
        let mut subfolders = included_subfolders(&headers, search);
        for header in headers {
            match fs::read(folder.join(&header)) {
                Ok(text) => subfolders.extend(subfolders_in_has_include(&text)),
                Err(error) => {
                    tracing::debug!("cannot read {} after its build: {error}", header.display());
                    self.is_incomplete = true;
                }
            }
            // The submission's own files have relative names, and are part of the cache's key.
            if header.is_absolute() {
                self.paths.extend(header.parent().map(Path::to_owned));
                self.paths.insert(header);
            }
        }

        for searched in &search.headers {
            for subfolder in &subfolders {
                self.paths.insert(deepest_existing(searched, subfolder));
            }
        }
    }
}

/// The folders in the names by which `headers` were included, such as `sys` for `<sys/types.h>`.
/// The empty path, for a header such as `<vector>`, is always among them.
fn included_subfolders(headers: &[PathBuf], search: &CompilerSearchPath) -> BTreeSet<PathBuf> {
    let mut searched = BTreeSet::new();
    for folder in &search.headers {
        searched.insert(folder.clone());
        // GCC names a system header by its real path where that is shorter.
        match folder.canonicalize() {
            Ok(real) => {
                searched.insert(real);
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => tracing::debug!("no header came from {}: {error}", folder.display()),
        }
    }

    let parents: BTreeSet<_> = headers
        .iter()
        .filter_map(|header| header.parent())
        .collect();
    let mut subfolders = BTreeSet::from([PathBuf::new()]);
    for parent in parents {
        if parent.is_relative() {
            subfolders.insert(parent.to_owned());
        }
        for folder in &searched {
            if let Ok(subfolder) = parent.strip_prefix(folder) {
                subfolders.insert(subfolder.to_owned());
            }
        }
    }
    subfolders
}

/// The folders in the names that a header asks `__has_include` about. A header that is not found
/// that way leaves no trace in the Make rule.
fn subfolders_in_has_include(text: &[u8]) -> Vec<PathBuf> {
    let text = String::from_utf8_lossy(text);
    let mut subfolders = Vec::new();
    for after_keyword in text.split("__has_include").skip(1) {
        let rest_of_line = after_keyword.lines().next().unwrap_or_default();
        for name in included_files(format!("#{rest_of_line}").as_bytes()) {
            if let Some(subfolder) = Path::new(&name).parent()
                && subfolder.is_relative()
            {
                subfolders.push(subfolder.to_owned());
            }
        }
    }
    subfolders
}

/// The folder that changes when something appears in `searched/subfolder`, or on the way to it.
fn deepest_existing(searched: &Path, subfolder: &Path) -> PathBuf {
    subfolder
        .ancestors()
        .map(|ancestor| searched.join(ancestor))
        .find(|folder| folder.is_dir())
        .unwrap_or_else(|| searched.to_owned())
}

/// The files that a compiler's Make rule depends on.
pub fn prerequisites(rule: &str) -> Vec<PathBuf> {
    // No path holds a NUL, so it can stand for an escaped space while the words are split.
    let rule = rule
        .replace("\\\n", " ")
        .replace("\\ ", "\0")
        .replace("\\#", "#")
        .replace("$$", "$");
    let first_line = rule.lines().next().unwrap_or_default();
    let Some((_target, files)) = first_line.split_once(':') else {
        return Vec::new();
    };
    files
        .split_ascii_whitespace()
        .map(|file| file.replace('\0', " ").into())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_make_rule_gives_its_files_whatever_their_names() {
        let of_gxx =
            "../a.o: a.cpp /usr/include/stdio.h \\\n /o'b\\ \\#$$x/h.h\n/usr/include/stdio.h:\n";
        assert_eq!(
            prerequisites(of_gxx),
            ["a.cpp", "/usr/include/stdio.h", "/o'b #$x/h.h"].map(PathBuf::from)
        );

        let of_nvcc = "../a.o : a.cu \\\n    /my\\ course/a#b.h\n";
        assert_eq!(
            prerequisites(of_nvcc),
            ["a.cu", "/my course/a#b.h"].map(PathBuf::from)
        );
    }

    #[test]
    fn a_folder_in_which_a_header_could_appear_is_an_input() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for subfolder in [
            "first/staff",
            "first/unused",
            "second/staff",
            "second/extra",
        ] {
            fs::create_dir_all(root.join(subfolder)).unwrap();
        }
        let header = root.join("second/staff/factor.h");
        fs::write(&header, "#if __has_include(<extra/deep/more.h>)").unwrap();
        fs::write(root.join("rule"), format!("a.o: {}", header.display())).unwrap();
        let search = CompilerSearchPath {
            headers: vec![root.join("first"), root.join("second")],
            libraries: Vec::new(),
        };

        let inputs = BuildInputs::of_build(root, &root.join("rule"), &search, &[]).unwrap();
        let expected = [
            "first",
            "first/staff",
            "second",
            "second/extra",
            "second/staff",
            "second/staff/factor.h",
        ];
        assert_eq!(inputs.paths, expected.map(|path| root.join(path)).into());
    }
}
