//! Which other files of a submission's folder a file may use.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Component, Path, PathBuf};

use super::{Origin, text};
use crate::machine::folders;

const PYTHONS_SOURCES: [&str; 8] = ["py", "cu", "cuh", "c", "cpp", "h", "hpp", "ptx"];
/// The nearest are taken, since a source may be checked where it lies among thousands of others.
const MAX_LISTED: usize = 200;

/// For C++ and CUDA. Paths are relative to the submission.
pub fn included(path: &Path, text: &[u8]) -> Vec<PathBuf> {
    let beside = path.parent().unwrap_or(Path::new(""));
    let named = included_files(text);
    let mut starts = vec![beside, Path::new("")];
    starts.dedup();
    named
        .iter()
        .flat_map(|name| {
            starts
                .iter()
                .filter_map(move |start| inside(&start.join(name)))
        })
        .collect()
}

/// Python builds paths and imports in too many ways to follow. So a source counts as used if its
/// name, without the ending, stands anywhere in the text or is the Python file's own.
pub fn named_in_python(origin: &Origin, path: &Path, text: &[u8]) -> Vec<PathBuf> {
    let stem = |path: &Path| {
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let text = format!("{} {}", stem(path), text::to_string(text));
    let known: BTreeSet<_> = words(&text).collect();
    let is_named = |source: &PathBuf| {
        let module = if source.ends_with("__init__.py") {
            source.parent().unwrap_or(source)
        } else {
            source
        };
        words(&stem(module)).all(|word| known.contains(word))
    };
    sources_in(origin).into_iter().filter(is_named).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

fn sources_in(origin: &Origin) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if let Origin::BuiltIn(dir) = origin {
        files.extend(dir.files().map(|file| file.path().to_owned()));
    } else {
        let mut waiting = VecDeque::from([origin.folder().to_owned()]);
        for _ in 0..MAX_LISTED {
            let Some(folder) = waiting.pop_front() else {
                break;
            };
            let is_environment = |folder: &PathBuf| folder.join("pyvenv.cfg").exists();
            waiting.extend(
                folders::subfolders(&folder)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|inner| !is_environment(inner)),
            );
            files.extend(folders::entries(&folder).unwrap_or_default());
        }
    }
    let is_source = |file: &&PathBuf| {
        file.extension()
            .is_some_and(|ending| PYTHONS_SOURCES.iter().any(|known| ending == *known))
    };
    let relative = |file: &PathBuf| Some(file.strip_prefix(origin.folder()).ok()?.to_owned());
    files
        .iter()
        .filter(is_source)
        .filter_map(relative)
        .take(MAX_LISTED)
        .collect()
}

/// Whatever a preprocessor line puts in quotes or angle brackets, which covers an `#include` of a
/// macro too. Taking too much is harmless: names that are no file are dropped.
pub fn included_files(text: &[u8]) -> BTreeSet<String> {
    let text = text::to_string(text);
    let continued = continued_includes(&text);
    let lines = text.lines().chain(continued.iter().map(String::as_str));
    let directives = lines
        .filter_map(|line| line.split_once('#'))
        .map(|(_, directive)| directive);
    directives
        .flat_map(|directive| directive.split(['"', '<', '>']).skip(1).step_by(2))
        .map(String::from)
        .collect()
}

/// Each `#include` that backslashes spread over several lines, joined; and each such `#define` of a header's name.
/// Other macros stay apart, since a stray file that one of them names would enter the hash that ledgers hold.
fn continued_includes(text: &str) -> Vec<String> {
    let mut includes = Vec::new();
    let mut joined = String::new();
    for line in text.lines() {
        if let Some(start) = line.trim_end().strip_suffix('\\') {
            joined += start;
        } else if !joined.is_empty() {
            joined += line;
            let directive = joined
                .trim()
                .strip_prefix('#')
                .unwrap_or_default()
                .trim_start();
            let ends_in_header = [".h\"", ".hpp\"", ".cuh\""]
                .iter()
                .any(|ending| directive.ends_with(ending));
            if directive.starts_with("include")
                || (directive.starts_with("define") && ends_in_header)
            {
                includes.push(joined.clone());
            }
            joined.clear();
        }
    }
    includes
}

/// `path` without `.` and `..`, unless it leaves the folder that it is relative to.
fn inside(path: &Path) -> Option<PathBuf> {
    path.components()
        .try_fold(PathBuf::new(), |mut plain, component| match component {
            Component::Normal(name) => Some(plain.join(name)),
            Component::CurDir => Some(plain),
            Component::ParentDir => plain.pop().then_some(plain),
            Component::RootDir | Component::Prefix(_) => None,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_continued_lines_only_those_that_include_a_header_name_a_file() {
        let text = "#include \\\n \"a.h\"\n#define LOG \\\n fopen(\"log.txt\", \"w\")\n// #include \\\n \"old.h\"\n";
        assert_eq!(
            included_files(text.as_bytes()),
            BTreeSet::from(["a.h".to_owned()])
        );
    }
}
