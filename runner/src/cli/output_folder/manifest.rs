//! The list of the files that the runner wrote into a folder.

use std::collections::{BTreeMap, BTreeSet};

use crate::hash;

const HEADING: &str =
    "# The files that runner wrote here: a hash of each path, and of its content.";

/// The contents that the runner has written at each path. It holds only hashes, since it is
/// published with the folder, and a path can hold a student's name.
#[derive(Clone, Default, PartialEq)]
pub struct Manifest {
    /// A path has two contents while its file is being replaced.
    contents_by_path: BTreeMap<String, BTreeSet<String>>,
}

impl Manifest {
    /// Reads a manifest's file. A line that is no entry lists nothing.
    pub fn parse(text: &str) -> Self {
        let mut manifest = Self::default();
        for line in text.lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            if let [path, content] = words[..] {
                manifest.insert(path.into(), content.into());
            }
        }
        manifest
    }

    /// The text of the manifest's file.
    pub fn to_text(&self) -> String {
        let mut text = format!("{HEADING}\n");
        for (path, contents) in &self.contents_by_path {
            for content in contents {
                text += &format!("{path} {content}\n");
            }
        }
        text
    }

    /// Lists `content` at `path`.
    pub fn add(&mut self, path: &str, content: &[u8]) {
        self.insert(hash_of_path(path), hash::of(&[content]));
    }

    /// Lists whatever `other` has at `path`.
    pub fn add_from(&mut self, other: &Self, path: &str) {
        let path = hash_of_path(path);
        for content in other.contents_by_path.get(&path).into_iter().flatten() {
            self.insert(path.clone(), content.clone());
        }
    }

    /// Lists all that `other` has.
    pub fn add_all(&mut self, other: &Self) {
        for (path, contents) in &other.contents_by_path {
            let listed = self.contents_by_path.entry(path.clone()).or_default();
            listed.extend(contents.iter().cloned());
        }
    }

    /// Whether the runner has written anything at `path`.
    pub fn has_path(&self, path: &str) -> bool {
        self.contents_by_path.contains_key(&hash_of_path(path))
    }

    /// Whether the runner has written `content` at `path`.
    pub fn has(&self, path: &str, content: &[u8]) -> bool {
        let listed = self.contents_by_path.get(&hash_of_path(path));
        listed.is_some_and(|contents| contents.contains(&hash::of(&[content])))
    }

    fn insert(&mut self, path_hash: String, content_hash: String) {
        let contents = self.contents_by_path.entry(path_hash).or_default();
        contents.insert(content_hash);
    }
}

fn hash_of_path(path: &str) -> String {
    hash::of(&[path.as_bytes()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_names_nobody_and_reads_the_same_however_it_was_saved() {
        let mut manifest = Manifest::default();
        manifest.add("students/example_naive.html", b"page");
        let text = manifest.to_text();
        assert!(!text.contains("example_naive"));

        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for saved in [text, from_windows] {
            let read = Manifest::parse(&saved);
            assert!(read.has("students/example_naive.html", b"page"));
            assert!(!read.has("students/example_naive.html", b"edited"));
            assert!(!read.has_path("students/example_other.html"));
        }
    }
}
