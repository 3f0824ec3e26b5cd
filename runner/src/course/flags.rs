//! The compiler's flags that a course gives, and the paths in them.

use std::path::{Path, PathBuf};

use super::Course;
use crate::build::Sources;
use crate::spec::Entry;

/// Of g++ and nvcc. Each takes a folder to search for headers, in the same word or in the next.
const FOLDER_OPTIONS: [&str; 6] = [
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "--include-path",
    "--system-include",
];
/// Each takes a header that every source gets.
const FILE_OPTIONS: [&str; 3] = ["-include", "-imacros", "--pre-include"];

/// What flags bring into a build.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct FlaggedPaths {
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    /// Objects and libraries. Some need not exist.
    pub linked: Vec<PathBuf>,
}

/// A flag, as the text before a path and that path.
enum Flag<'f> {
    Folder(&'f str, &'f str),
    File(&'f str, &'f str),
    Other(&'f str),
}

fn parse(flags: &[String]) -> impl Iterator<Item = Flag<'_>> {
    let previous = [""].into_iter().chain(flags.iter().map(String::as_str));
    previous.zip(flags).map(|(previous, flag)| {
        let split = |options: &[&str]| {
            if options.contains(&previous) {
                return Some(("", flag.as_str()));
            }
            let path = options
                .iter()
                .find_map(|option| flag.strip_prefix(option))?
                .trim_start_matches('=');
            (!path.is_empty()).then(|| flag.split_at(flag.len() - path.len()))
        };
        match (split(&FOLDER_OPTIONS), split(&FILE_OPTIONS)) {
            (Some((option, path)), _) => Flag::Folder(option, path),
            (_, Some((option, path))) => Flag::File(option, path),
            _ => Flag::Other(flag),
        }
    })
}

impl Course {
    pub fn flags(&self, sources: &Sources) -> Vec<String> {
        self.anchored(&[self.written_flags(sources.entry), sources.flags.clone()].concat())
    }

    pub(super) fn written_flags(&self, entry: &Entry) -> Vec<String> {
        [self.settings.flags.of(entry.language), &entry.flags].concat()
    }

    /// `more` are an implementation's own.
    pub fn flagged_paths(&self, entries: &[Entry], more: &[String]) -> FlaggedPaths {
        let written = Vec::from_iter(entries.iter().flat_map(|entry| self.written_flags(entry)));
        let mut paths = FlaggedPaths::default();
        let flags = self.anchored(&[&written, more].concat());
        for folder in flags.iter().filter_map(|flag| flag.strip_prefix("-L")) {
            for name in flags.iter().filter_map(|flag| flag.strip_prefix("-l")) {
                paths.linked.extend(
                    ["so", "a"].map(|ending| Path::new(folder).join(format!("lib{name}.{ending}"))),
                );
            }
        }
        for flag in parse(&flags) {
            match flag {
                Flag::Folder(_, path) => paths.folders.push(path.into()),
                Flag::File(_, path) => paths.files.push(path.into()),
                Flag::Other(path) if path.starts_with('/') => paths.linked.push(path.into()),
                Flag::Other(_) => {}
            }
        }
        paths
    }

    /// A build runs elsewhere, so the paths are made relative to the course.
    fn anchored(&self, flags: &[String]) -> Vec<String> {
        let anchored = |flag| match flag {
            // The compiler looks for any other on its search path.
            Flag::File(option, path) if !self.path(path).is_file() => format!("{option}{path}"),
            Flag::Folder(option, path) | Flag::File(option, path) => {
                format!("{option}{}", self.path(Path::new(path)).display())
            }
            Flag::Other(flag) => flag.into(),
        };
        parse(flags).map(anchored).collect()
    }
}
