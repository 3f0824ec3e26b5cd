//! Reads the commits and the files of one repository.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::graph::Commit;
use crate::course::git::{Git, HEAD, unreadable_output};
use crate::error::{Error, Result};

/// The committer of the commits that GitHub's web pages make.
const GITHUB_EMAIL: &str = "noreply@github.com";
/// The committer's date, the author's and the committer's addresses, and the subject.
const COMMIT_FORMAT: &str = "--format=%ct%x00%ae%x00%ce%x00%s%x00";

/// A repository that holds submissions.
#[derive(Debug)]
pub struct Repository {
    /// The real path of the working tree.
    pub top: PathBuf,
    /// The hash of the commit that is checked out.
    pub head: String,
}

impl Repository {
    /// The repository whose working tree is `top`, or `None` before its first commit.
    pub(super) fn open(top: PathBuf) -> Result<Option<Self>> {
        let git = Git(&top);
        if let Some(head) = git.resolve_commit(HEAD)? {
            return Ok(Some(Self { top, head }));
        }

        // HEAD names nothing in a damaged repository either. Listing the commits makes git say so.
        let any_commit = git.text(&["rev-list", "--max-count=1", "--all"])?;
        if !any_commit.is_empty() {
            return Err(Error::caller(
                "the branch that is checked out has no commit",
                "switch to the course's branch",
            ));
        }
        tracing::debug!("the repository {} has no commit yet", top.display());
        Ok(None)
    }

    /// Git, run at the top of this repository.
    pub(super) fn git(&self) -> Git<'_> {
        Git(&self.top)
    }

    /// The paths, from the top, that are not on disk as the head has them.
    pub fn edited_paths(&self) -> Result<Vec<PathBuf>> {
        self.git().differing_from(&self.head)
    }

    /// All commits that the head descends from, in topological order: each before its parents.
    pub(super) fn commits(&self) -> Result<Vec<Commit>> {
        let listing = self.git().text(&[
            "rev-list",
            "--topo-order",
            "--parents",
            COMMIT_FORMAT,
            &self.head,
            "--",
        ])?;
        parse_commits(&listing).ok_or_else(|| unreadable_output("rev-list"))
    }

    /// The hashes of the commits that the head has and none of `references` has.
    pub(super) fn commits_beyond(&self, references: &[String]) -> Result<HashSet<String>> {
        let mut arguments = vec!["rev-list", &self.head, "--not"];
        arguments.extend(references.iter().map(String::as_str));
        arguments.push("--");
        let listing = self.git().text(&arguments)?;
        Ok(listing.lines().map(String::from).collect())
    }

    /// The hashes of the commits that any of `tips` has and `other` lacks.
    pub(super) fn commits_not_in(&self, tips: &[&str], other: &str) -> Result<HashSet<String>> {
        if tips.is_empty() {
            return Ok(HashSet::new());
        }
        let revisions = format!("{}\n^{other}\n", tips.join("\n"));
        let listing = self
            .git()
            .output_for_input(&["rev-list", "--stdin"], &revisions)?;
        let listing = String::from_utf8_lossy(&listing);
        Ok(listing.lines().map(String::from).collect())
    }

    /// The blob's id for each of `files` that the head has. Files are given by their real paths.
    pub(super) fn blobs_at_head(&self, files: &[&Path]) -> Result<BTreeMap<PathBuf, String>> {
        let mut relative_paths = Vec::new();
        for file in files {
            // A file outside this repository has no history in it.
            if let Ok(relative) = file.strip_prefix(&self.top) {
                relative_paths.extend(relative.to_str());
            }
        }
        if relative_paths.is_empty() {
            return Ok(BTreeMap::new());
        }

        let mut arguments = vec!["ls-tree", "-z", &self.head, "--"];
        arguments.extend(relative_paths);
        let listing = self.git().text(&arguments)?;

        // Each entry is `<mode> <type> <id>`, a tab and the path.
        let mut blobs = BTreeMap::new();
        for entry in listing.split('\0') {
            if let Some((description, path)) = entry.split_once('\t')
                && let Some(id) = description.rsplit(' ').next()
            {
                blobs.insert(self.top.join(path), id.to_owned());
            }
        }
        Ok(blobs)
    }

    /// The text of each of these blobs, by its id.
    pub(super) fn blob_texts(&self, ids: &[String]) -> Result<HashMap<String, String>> {
        let listing = self
            .git()
            .output_for_input(&["cat-file", "--batch=%(objectsize)"], &ids.join("\n"))?;

        let mut rest = listing.as_slice();
        let mut texts = HashMap::new();
        for id in ids {
            let bytes = take_blob(&mut rest).ok_or_else(|| unreadable_output("cat-file"))?;
            let (text, ..) = encoding_rs::UTF_8.decode(bytes);
            texts.insert(id.clone(), text.into_owned());
        }
        Ok(texts)
    }
}

/// Parses what `git rev-list --parents` prints for [`COMMIT_FORMAT`].
fn parse_commits(listing: &str) -> Option<Vec<Commit>> {
    let fields: Vec<_> = listing.split('\0').collect();
    let (records, _after_last_nul) = fields.as_chunks();
    records.iter().map(parse_commit).collect()
}

fn parse_commit(&[start, author, committer, subject]: &[&str; 4]) -> Option<Commit> {
    // Git puts the line `commit <hash> <parents>` before the first field, which is the date.
    let start = start.trim_start().strip_prefix("commit ")?;
    let (hashes, date) = start.split_once('\n')?;
    let mut hashes = hashes.split(' ').map(String::from);
    let hash = hashes.next()?;
    let parents: Vec<_> = hashes.collect();
    Some(Commit {
        hash,
        has_trusted_date: parents.len() > 1 || author != committer,
        parents,
        date: parse_date(date),
        is_by_github: committer == GITHUB_EMAIL,
        subject: subject.into(),
    })
}

/// Parses a date that git gives in seconds. An author can write anything for a date, so one that is
/// not valid is taken to lie in the far future, where it gains the least.
pub(super) fn parse_date(seconds: &str) -> Timestamp {
    if let Ok(seconds) = seconds.parse()
        && let Ok(date) = Timestamp::from_second(seconds)
    {
        return date;
    }
    tracing::debug!("git gave the date `{seconds}`, which is taken to lie in the future");
    Timestamp::MAX
}

/// Takes one blob off the output of `git cat-file --batch`: its size on a line, and then its bytes
/// and a line break.
fn take_blob<'l>(listing: &mut &'l [u8]) -> Option<&'l [u8]> {
    let line_end = listing.iter().position(|&byte| byte == b'\n')?;
    let size = String::from_utf8_lossy(&listing[..line_end]).parse().ok()?;
    let (bytes, rest) = listing[line_end + 1..].split_at_checked(size)?;
    *listing = rest.get(1..)?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_trusted_unless_the_author_set_it_on_a_plain_commit() {
        let listing = [
            "commit d c b\n4\0staff@example.org\0staff@example.org\0Merge\0",
            "commit c a\n3\0naive@example.org\0noreply@github.com\0Squashed (#1)\0",
            "commit b a\n2\0naive@example.org\0naive@example.org\0Pushed\0",
        ];
        let commits = parse_commits(&listing.join("\n")).unwrap();
        let trusted = Vec::from_iter(commits.iter().map(|commit| commit.has_trusted_date));
        assert_eq!(trusted, [true, true, false]);
        assert_eq!(commits[0].parents, ["c", "b"]);
        assert!(commits[1].is_by_github);
    }

    #[test]
    fn a_date_that_is_not_valid_lies_in_the_future() {
        assert_eq!(parse_date("60").as_second(), 60);
        assert_eq!(parse_date(""), Timestamp::MAX);
        assert_eq!(parse_date("99999999999999"), Timestamp::MAX);
    }

    #[test]
    fn blobs_are_cut_by_their_sizes() {
        let mut listing = b"3\na\nb\n0\n\nabc missing\n".as_slice();
        assert_eq!(take_blob(&mut listing), Some(b"a\nb".as_slice()));
        assert_eq!(take_blob(&mut listing), Some(b"".as_slice()));
        assert_eq!(take_blob(&mut listing), None);
    }
}
