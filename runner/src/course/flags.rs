//! The compiler flags that a course gives, and the paths in them.

use std::path::{Path, PathBuf};

use super::definition::Course;
use super::disk;
use crate::build::Sources;
use crate::spec::EntryPoint;

/// The options of g++ and nvcc that take a folder to search for headers.
const FOLDER_OPTIONS: [&str; 6] = [
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "--include-path",
    "--system-include",
];
/// The options that take a header for every source to include.
const HEADER_OPTIONS: [&str; 3] = ["-include", "-imacros", "--pre-include"];

/// The paths that compiler flags bring into a build.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct FlaggedPaths {
    /// The folders that are searched for headers.
    pub folders: Vec<PathBuf>,
    /// The headers that every source includes.
    pub files: Vec<PathBuf>,
    /// The objects and libraries that may be linked. They need not all exist.
    pub linked: Vec<PathBuf>,
}

/// One word among a compiler's flags.
#[derive(Debug, PartialEq, Eq)]
enum FlagWord<'f> {
    /// A folder to search for headers.
    Folder(PathArgument<'f>),
    /// A header that every source includes.
    Header(PathArgument<'f>),
    /// Any other word.
    Other(&'f str),
}

/// A word that ends in a path.
#[derive(Debug, PartialEq, Eq)]
struct PathArgument<'f> {
    /// The text before the path, such as `-I`. It is empty if the option was the word before.
    prefix: &'f str,
    path: &'f str,
}

impl Course {
    /// The flags to build `sources` with: the course's, the spec's, and an implementation's own.
    pub fn flags(&self, sources: &Sources) -> Vec<String> {
        let mut flags = self.written_flags(sources.entry);
        flags.extend_from_slice(&sources.flags);
        self.with_absolute_paths(&flags)
    }

    /// The paths in the flags for any of `entries`, and in an implementation's `own_flags`.
    pub fn flagged_paths(&self, entries: &[EntryPoint], own_flags: &[String]) -> FlaggedPaths {
        let mut flags = Vec::new();
        for entry in entries {
            flags.extend(self.written_flags(entry));
        }
        flags.extend_from_slice(own_flags);
        paths_in(&self.with_absolute_paths(&flags))
    }

    /// The course's flags for `entry` and then the spec's, as they are written.
    pub(super) fn written_flags(&self, entry: &EntryPoint) -> Vec<String> {
        [self.settings.flags.of(entry.language), &entry.flags].concat()
    }

    /// Paths are written relative to the course, but a build runs in another folder.
    fn with_absolute_paths(&self, flags: &[String]) -> Vec<String> {
        let rewrite = |word| match word {
            // The compiler looks for a header that the course lacks on its own search path.
            FlagWord::Header(PathArgument { prefix, path }) if !disk::is_file(&self.path(path)) => {
                format!("{prefix}{path}")
            }
            FlagWord::Folder(argument) | FlagWord::Header(argument) => {
                format!("{}{}", argument.prefix, self.path(argument.path).display())
            }
            FlagWord::Other(word) => word.into(),
        };
        classify(flags).into_iter().map(rewrite).collect()
    }
}

fn paths_in(flags: &[String]) -> FlaggedPaths {
    let mut paths = FlaggedPaths {
        linked: possible_libraries(flags),
        ..FlaggedPaths::default()
    };
    for word in classify(flags) {
        match word {
            FlagWord::Folder(argument) => paths.folders.push(argument.path.into()),
            FlagWord::Header(argument) => paths.files.push(argument.path.into()),
            FlagWord::Other(path) if path.starts_with('/') => paths.linked.push(path.into()),
            FlagWord::Other(_) => {}
        }
    }
    paths
}

/// Each file that an `-l` could name in the folder of an `-L`.
fn possible_libraries(flags: &[String]) -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    for folder in flags.iter().filter_map(|flag| flag.strip_prefix("-L")) {
        for name in flags.iter().filter_map(|flag| flag.strip_prefix("-l")) {
            libraries.push(Path::new(folder).join(format!("lib{name}.so")));
            libraries.push(Path::new(folder).join(format!("lib{name}.a")));
        }
    }
    libraries
}

fn classify(flags: &[String]) -> Vec<FlagWord<'_>> {
    let mut words = Vec::new();
    let mut previous = "";
    for word in flags {
        if let Some(folder) = path_argument(&FOLDER_OPTIONS, previous, word) {
            words.push(FlagWord::Folder(folder));
        } else if let Some(header) = path_argument(&HEADER_OPTIONS, previous, word) {
            words.push(FlagWord::Header(header));
        } else {
            words.push(FlagWord::Other(word));
        }
        previous = word;
    }
    words
}

/// The path that `word` gives to one of `options`, as in `-Ipath`, `-I=path` or `-I path`.
fn path_argument<'f>(options: &[&str], previous: &str, word: &'f str) -> Option<PathArgument<'f>> {
    if options.contains(&previous) {
        return Some(PathArgument {
            prefix: "",
            path: word,
        });
    }

    let after_option = options
        .iter()
        .find_map(|option| word.strip_prefix(option))?;
    let path = after_option.trim_start_matches('=');
    if path.is_empty() {
        return None;
    }
    let prefix = &word[..word.len() - path.len()];
    Some(PathArgument { prefix, path })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_in_the_same_word_and_in_the_next() {
        let flags = "-O3 -I/a -isystem /b --include-path=/c -include /d.h /e.o -L/f -lg";
        let flags: Vec<_> = flags.split(' ').map(String::from).collect();
        assert_eq!(
            paths_in(&flags),
            FlaggedPaths {
                folders: vec!["/a".into(), "/b".into(), "/c".into()],
                files: vec!["/d.h".into()],
                linked: vec!["/f/libg.so".into(), "/f/libg.a".into(), "/e.o".into()],
            }
        );
    }
}
