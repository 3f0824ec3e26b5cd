//! Reads a repository's commits, its names and its reflog.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;

use super::graph::Commit;
use super::merges::{Names, address};
use crate::course::git::Git;
use crate::error::{Error, Result};

const USUAL_BRANCHES: [&str; 3] = ["main", "master", "trunk"];
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];
const GITHUB: &str = "noreply@github.com";

#[derive(Debug)]
pub struct Repository {
    pub top: PathBuf,
    /// The commit that is checked out.
    pub head: String,
}

/// A line of a branch's reflog.
pub struct Update {
    pub commit: String,
    pub time: Timestamp,
    pub subject: String,
}

impl Update {
    /// A rebase ends with `refs/heads/main onto HASH`, whichever command began it.
    pub fn base_of_rebase(&self) -> Option<&str> {
        let (_, rest) = self.subject.split_once(": refs/heads/")?;
        let (_, base) = rest.split_once(" onto ")?;
        base.bytes()
            .all(|byte| byte.is_ascii_hexdigit())
            .then_some(base)
    }
}

impl Repository {
    pub fn git(&self) -> Git<'_> {
        Git(&self.top)
    }

    /// The paths, from the top, that are not on disk as the head has them.
    pub fn edited_paths(&self) -> Result<Vec<PathBuf>> {
        self.git().differing_from(&self.head)
    }

    /// From the head back, each before its parents.
    pub fn commits(&self) -> Result<Vec<Commit>> {
        let format = "--format=%ct%x00%ae%x00%ce%x00%s%x00";
        let listing = self.git().text(&[
            "rev-list",
            "--topo-order",
            "--parents",
            format,
            &self.head,
            "--",
        ])?;
        let fields = Vec::from_iter(listing.split('\0'));
        let commit = |fields: &[&str]| {
            let (hashes, date) = fields[0]
                .trim_start()
                .strip_prefix("commit ")?
                .split_once('\n')?;
            let mut hashes = hashes.split(' ').map(String::from);
            let hash = hashes.next()?;
            let parents = Vec::from_iter(hashes);
            Some(Commit {
                hash,
                is_vouched_for: parents.len() > 1 || fields[1] != fields[2],
                parents,
                date: moment(date),
                is_by_github: fields[2] == GITHUB,
                subject: fields[3].into(),
            })
        };
        fields
            .chunks_exact(4)
            .map(|fields| commit(fields).ok_or_else(|| unreadable("rev-list")))
            .collect()
    }

    /// The branch that is checked out.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self
            .git()
            .text_if_any(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(name.map(|name| name.trim_start_matches("refs/heads/").into()))
    }

    /// The one that the repository was cloned with, or else one with a usual name.
    pub fn default_branch(&self) -> Result<Option<String>> {
        let format = "--format=%(symref:lstrip=3)";
        let cloned = self
            .git()
            .text(&["for-each-ref", format, "refs/remotes/origin/HEAD"])?;
        if !cloned.is_empty() {
            return Ok(Some(cloned));
        }
        let current = self.current_branch()?;
        if current
            .as_deref()
            .is_some_and(|name| USUAL_BRANCHES.contains(&name))
        {
            return Ok(current);
        }
        for name in USUAL_BRANCHES {
            if self
                .git()
                .commit_named(&format!("refs/heads/{name}"))?
                .is_some()
            {
                return Ok(Some(name.into()));
            }
        }
        Ok(current)
    }

    /// `branches` are known to be the course's.
    pub fn names(&self, branches: Vec<String>) -> Result<Names> {
        let mut names = Names {
            branches,
            ..Names::default()
        };
        names.remotes.extend(USUAL_REMOTES.map(String::from));
        for branch in &names.branches {
            names.remotes.extend(self.git().text_if_any(&[
                "config",
                "--get",
                &format!("branch.{branch}.remote"),
            ])?);
        }
        // A clone of a clone on this machine has the first one's origin too.
        let mut clones = vec![self.top.clone()];
        names.addresses.insert(address(&self.top.to_string_lossy()));
        while let Some(clone) = clones.pop() {
            let settings =
                Git(&clone).text_if_any(&["config", "--get-regexp", r"^remote\..*\.url$"])?;
            for (key, url) in settings
                .iter()
                .flat_map(|all| all.lines())
                .filter_map(|line| line.split_once(' '))
            {
                let is_ours = names
                    .remotes
                    .iter()
                    .any(|remote| key == format!("remote.{remote}.url"));
                let folder = clone.join(url.trim_start_matches("file://"));
                if is_ours && names.addresses.insert(address(url)) && folder.is_dir() {
                    clones.push(folder);
                }
            }
        }
        Ok(names)
    }

    /// Those of the branch's names that exist here, its remotes' included.
    pub fn references(&self, branch: &str, names: &Names) -> Result<Vec<String>> {
        let mut wanted = Vec::from_iter(
            names
                .remotes
                .iter()
                .map(|remote| format!("refs/remotes/{remote}/{branch}")),
        );
        wanted.push(format!("refs/heads/{branch}"));
        let all = self.git().text(&[
            "for-each-ref",
            "--format=%(refname)",
            "refs/heads",
            "refs/remotes",
        ])?;
        Ok(all
            .lines()
            .map(String::from)
            .filter(|name| wanted.contains(name))
            .collect())
    }

    /// Each commit that `reference` has pointed at in this clone, the latest first.
    pub fn updates(&self, reference: &str) -> Result<Vec<Update>> {
        let format = "--format=%H%x00%gd%x00%gs";
        let listing = self.git().text(&[
            "log",
            "-g",
            "--no-show-signature",
            "--date=unix",
            format,
            reference,
            "--",
        ])?;
        let update = |line: &str| {
            let [commit, selector, subject] = Vec::from_iter(line.split('\0'))[..] else {
                return None;
            };
            let seconds = selector.strip_suffix('}')?.rsplit('{').next()?;
            Some(Update {
                commit: commit.into(),
                time: moment(seconds),
                subject: subject.into(),
            })
        };
        listing
            .lines()
            .map(|line| update(line).ok_or_else(|| unreadable("log -g")))
            .collect()
    }

    /// The head's commits that none of `references` has.
    pub fn commits_beyond(&self, references: &[String]) -> Result<HashSet<String>> {
        let mut arguments = vec!["rev-list", &self.head, "--not"];
        arguments.extend(references.iter().map(String::as_str).chain(["--"]));
        Ok(self
            .git()
            .text(&arguments)?
            .lines()
            .map(String::from)
            .collect())
    }

    /// The commits that `tips` have, and `other` lacks.
    pub fn commits_not_in(&self, tips: &[&str], other: &str) -> Result<HashSet<String>> {
        if tips.is_empty() {
            return Ok(HashSet::new());
        }
        let listing = self.git().answer(
            &["rev-list", "--stdin"],
            &format!("{}\n^{other}\n", tips.join("\n")),
        )?;
        Ok(String::from_utf8_lossy(&listing)
            .lines()
            .map(String::from)
            .collect())
    }

    /// Git's id for each of `files` that the head has.
    pub fn blobs_at_head<'f>(
        &self,
        files: impl Iterator<Item = &'f PathBuf>,
    ) -> Result<BTreeMap<PathBuf, String>> {
        let names =
            Vec::from_iter(files.filter_map(|file| file.strip_prefix(&self.top).ok()?.to_str()));
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let listing = self
            .git()
            .text(&[&["ls-tree", "-z", &self.head, "--"], &names[..]].concat())?;
        let blob = |entry: &str| {
            let (facts, path) = entry.split_once('\t')?;
            Some((self.top.join(path), facts.rsplit(' ').next()?.into()))
        };
        Ok(listing.split('\0').filter_map(blob).collect())
    }

    /// What each of the blobs holds.
    pub fn texts(&self, ids: &[String]) -> Result<HashMap<String, String>> {
        let listing = self
            .git()
            .answer(&["cat-file", "--batch=%(objectsize)"], &ids.join("\n"))?;
        let mut rest = &listing[..];
        let mut next = || {
            let (size, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')?);
            let (bytes, after) =
                after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
            rest = after.get(1..)?;
            Some(encoding_rs::UTF_8.decode(bytes).0.into_owned())
        };
        ids.iter()
            .map(|id| Ok((id.clone(), next().ok_or_else(|| unreadable("cat-file"))?)))
            .collect()
    }
}

/// An author can write anything for a date. One that is no date is taken to lie in the future, where it counts least.
fn moment(seconds: &str) -> Timestamp {
    seconds
        .parse()
        .ok()
        .and_then(|seconds| Timestamp::from_second(seconds).ok())
        .unwrap_or(Timestamp::MAX)
}

pub fn unreadable(command: &str) -> Error {
    Error::machine(
        format!("cannot read what `git {command}` printed"),
        "run `git fsck` in the course",
    )
}
