//! Where a compiler looks for headers and libraries, and which of those places decided a build.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use super::cache::Inputs;
use super::mentions::included_files;
use crate::error::{IoContext, Result};
use crate::machine::folders;

/// Absolute folders, with those that do not exist yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SearchPath {
    pub headers: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
}

impl SearchPath {
    /// From what the host compiler prints with `-v`.
    pub fn parse(log: &str) -> Self {
        let mut search = Self::default();
        let mut is_in_list = false;
        for line in log.lines() {
            if let Some(quoted) = line.strip_prefix("ignoring nonexistent directory ") {
                search.headers.push(quoted.trim_matches('"').into());
            } else if let Some(folders) = line.strip_prefix("LIBRARY_PATH=") {
                search.libraries.extend(env::split_paths(folders));
            } else if line.ends_with("search starts here:") {
                is_in_list = true;
            } else if line == "End of search list." {
                is_in_list = false;
            } else if is_in_list {
                search.headers.push(line.trim_start().into());
            }
        }
        search.headers.retain(|folder| folder.is_absolute());
        search.libraries.retain(|folder| folder.is_absolute());
        search
    }

    /// Whether an `#include` finds this file by searching, and not by a path that leads elsewhere.
    pub fn holds_header(&self, header: &Path) -> bool {
        let mut names = self
            .headers
            .iter()
            .filter_map(|folder| header.strip_prefix(folder).ok());
        names.any(|name| {
            name.components()
                .all(|part| matches!(part, Component::Normal(_)))
        })
    }

    /// The inputs of a build that ran in `folder` and wrote this Make rule. `named` are the paths in its flags.
    pub fn inputs(&self, folder: &Path, rule: &Path, named: &[PathBuf]) -> Result<Inputs> {
        let rule = fs::read(rule).or_cannot_read(rule)?;
        let headers = prerequisites(&String::from_utf8_lossy(&rule));
        let mut inputs = Inputs::default();
        let mut subfolders = self.subfolders_of(&headers);
        for header in headers {
            match fs::read(folder.join(&header)) {
                Ok(text) => subfolders.extend(subfolders_asked_about(&text)),
                Err(_) => inputs.is_incomplete = true,
            }
            if header.is_absolute() {
                inputs.paths.extend(header.parent().map(Path::to_owned));
                inputs.paths.insert(header);
            }
        }
        // A header that appears in one of these could take the place of another.
        for searched in &self.headers {
            inputs.paths.extend(
                subfolders
                    .iter()
                    .map(|subfolder| deepest_existing(searched, subfolder)),
            );
        }
        // A shared library is read again at each load, so only archives and objects are watched one by one.
        for path in self.libraries.iter().chain(named) {
            inputs.paths.extend(folders::matching(path, "*.[ao]"));
            inputs.paths.insert(path.clone());
        }
        // The list is stored as JSON.
        inputs.is_incomplete |= inputs.paths.iter().any(|path| path.to_str().is_none());
        Ok(inputs)
    }

    /// Such as `sys` for `/usr/include/sys/types.h`.
    fn subfolders_of(&self, headers: &[PathBuf]) -> BTreeSet<PathBuf> {
        // GCC names a system header by its real path where that is shorter.
        let real = self.headers.iter().flat_map(|folder| folder.canonicalize());
        let searched: BTreeSet<_> = self.headers.iter().cloned().chain(real).collect();
        let parents: BTreeSet<_> = headers
            .iter()
            .filter_map(|header| header.parent())
            .collect();
        let mut subfolders = BTreeSet::from([PathBuf::new()]);
        for parent in parents {
            if parent.is_relative() {
                subfolders.insert(parent.to_owned());
            }
            subfolders.extend(
                searched
                    .iter()
                    .flat_map(|folder| parent.strip_prefix(folder))
                    .map(Path::to_owned),
            );
        }
        subfolders
    }
}

/// A header that `__has_include` does not find leaves no trace in the Make rule.
fn subfolders_asked_about(text: &[u8]) -> Vec<PathBuf> {
    let text = String::from_utf8_lossy(text);
    let mut subfolders = Vec::new();
    for question in text.split("__has_include").skip(1) {
        let directive = format!("#{}", question.lines().next().unwrap_or_default());
        let names = included_files(directive.as_bytes());
        subfolders.extend(
            names
                .iter()
                .filter_map(|name| Path::new(name).parent())
                .map(Path::to_owned),
        );
    }
    subfolders.retain(|subfolder| subfolder.is_relative());
    subfolders
}

/// The folder that changes when something appears on the way to `subfolder`, or in it.
fn deepest_existing(searched: &Path, subfolder: &Path) -> PathBuf {
    let mut candidates = subfolder.ancestors().map(|part| searched.join(part));
    candidates
        .find(|folder| folder.is_dir())
        .unwrap_or_else(|| searched.to_owned())
}

/// The files that a compiler's Make rule depends on.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    // No path holds a NUL, so it can stand for an escaped space while the words are split.
    let rule = rule
        .replace("\\\n", " ")
        .replace("\\ ", "\0")
        .replace("\\#", "#")
        .replace("$$", "$");
    let first_line = rule.lines().next().unwrap_or_default();
    let (_target, files) = first_line.split_once(':').unwrap_or_default();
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
    fn the_search_path_holds_folders_that_do_not_exist_yet() {
        let search = SearchPath::parse(
            " /usr/lib/gcc/cc1plus -quiet\nignoring nonexistent directory \"/my course/include\"\n\
             #include \"...\" search starts here:\n#include <...> search starts here:\n /usr/include\n .\n\
             End of search list.\n as -v\nLIBRARY_PATH=/lib/:/usr/lib/\n",
        );
        assert_eq!(
            search.headers,
            ["/my course/include", "/usr/include"].map(PathBuf::from)
        );
        assert_eq!(search.libraries, ["/lib", "/usr/lib"].map(PathBuf::from));
        assert!(search.holds_header(Path::new("/usr/include/sys/types.h")));
        assert!(!search.holds_header(Path::new("/usr/include/../../etc/shadow")));
    }
}
