//! Finds which branch of a repository is the course's, and what this clone has seen of it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::branch_names::{BranchNames, normalize_url};
use super::reflog::Reflog;
use super::repository::Repository;
use crate::course::disk;
use crate::course::git::{Git, HEAD};
use crate::error::{Error, Result};

/// The names that the course's branch is looked for under, if nothing else gives it.
const USUAL_BRANCHES: [&str; 3] = ["main", "master", "trunk"];
/// The remotes that are taken for the course's repository, beside the branch's own remote.
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];
const LOCAL_BRANCH_PREFIX: &str = "refs/heads/";

/// The branch on which work is handed in, as one clone knows it.
pub struct CourseBranch {
    /// The names by which git's messages may refer to the branch.
    pub names: BranchNames,
    /// The reflog of the local branch.
    pub reflog: Reflog,
    /// The commits at which this clone has found the branch on the course's remotes. Whatever they
    /// descend from had arrived there already.
    pub fetched_tips: HashSet<String>,
    /// The branch's name. It has none if HEAD is detached and nothing else gives one.
    name: Option<String>,
    /// The branch that is checked out, unless HEAD is detached.
    checked_out: Option<String>,
    /// The full names of the local branch and its remote-tracking branches, as far as they exist.
    references: Vec<String>,
}

impl CourseBranch {
    /// Reads the branch that `course.toml` has `configured`, or else the repository's default one.
    pub fn read(repository: &Repository, configured: Option<&str>) -> Result<Self> {
        let git = repository.git();
        let checked_out = checked_out_branch(git)?;
        let name = match configured {
            Some(name) => Some(name.to_owned()),
            None => default_branch(git, checked_out.as_deref())?,
        };
        match &name {
            Some(name) => tracing::debug!("work is handed in on the branch `{name}`"),
            None => tracing::debug!("no branch is the course's, so HEAD is taken for it"),
        }

        let branches = name.iter().chain(&checked_out).cloned().collect();
        let names = read_names(repository, branches)?;
        let references = match &name {
            Some(name) => existing_references(git, name, &names.remotes)?,
            None => Vec::new(),
        };

        let mut reflog = Reflog::default();
        let mut fetched_tips = HashSet::new();
        for reference in &references {
            if reference.starts_with(LOCAL_BRANCH_PREFIX) {
                reflog = Reflog::read(repository, reference)?;
            } else {
                fetched_tips.extend(read_fetched_tips(repository, reference)?);
            }
        }
        if reflog.entries.is_empty() {
            tracing::debug!("the course's branch has no reflog here, so only commits date work");
        }

        Ok(Self {
            names,
            reflog,
            fetched_tips,
            name,
            checked_out,
            references,
        })
    }

    /// The hashes of the checked-out commits that have not reached the course's branch, such as
    /// those of a pull request.
    pub fn unmerged_commits(&self, repository: &Repository) -> Result<HashSet<String>> {
        if self.name == self.checked_out {
            return Ok(HashSet::new());
        }
        if self.references.is_empty() {
            tracing::debug!("this clone lacks the course's branch, so HEAD is taken for it");
            return Ok(HashSet::new());
        }
        repository.commits_beyond(&self.references)
    }

    /// The error for a checkout in which one of the unmerged commits hands work in.
    pub fn unmerged_work_error(&self) -> Error {
        let branch = self.name.as_deref().unwrap_or_default();
        let mut help = format!("run `git switch {branch}`");
        if let Some(current) = &self.checked_out {
            help += &format!(
                "; or, if work is handed in here, set `branch = \"{current}\"` in course.toml"
            );
        }
        Error::caller(
            format!("what is checked out has work that has not reached `{branch}`"),
            help,
        )
    }
}

fn checked_out_branch(git: Git) -> Result<Option<String>> {
    let reference = git.optional_text(&["symbolic-ref", "--quiet", HEAD])?;
    Ok(reference.map(|name| name.trim_start_matches(LOCAL_BRANCH_PREFIX).into()))
}

/// The branch that the repository was cloned with, or else one with a usual name, or else the one
/// that is checked out.
fn default_branch(git: Git, checked_out: Option<&str>) -> Result<Option<String>> {
    let format = "--format=%(symref:lstrip=3)";
    let cloned = git.text(&["for-each-ref", format, "refs/remotes/origin/HEAD"])?;
    if !cloned.is_empty() {
        return Ok(Some(cloned));
    }

    if let Some(name) = checked_out
        && USUAL_BRANCHES.contains(&name)
    {
        return Ok(Some(name.into()));
    }
    for name in USUAL_BRANCHES {
        let reference = format!("{LOCAL_BRANCH_PREFIX}{name}");
        if git.resolve_commit(&reference)?.is_some() {
            return Ok(Some(name.into()));
        }
    }
    Ok(checked_out.map(String::from))
}

/// Finds the remotes and the URLs that go with `branches`, which are known to be the course's.
fn read_names(repository: &Repository, branches: Vec<String>) -> Result<BranchNames> {
    let mut remotes = Vec::from(USUAL_REMOTES.map(String::from));
    for branch in &branches {
        let key = format!("branch.{branch}.remote");
        remotes.extend(repository.git().optional_text(&["config", "--get", &key])?);
    }
    let urls = course_urls(&repository.top, &remotes)?;
    Ok(BranchNames {
        branches,
        remotes,
        urls,
    })
}

/// The clone's own path, and the URLs of its `remotes`. Where a remote is another clone on this
/// machine, the URLs of that clone's remotes are the course's too.
fn course_urls(top: &Path, remotes: &[String]) -> Result<HashSet<String>> {
    let mut urls = HashSet::from([normalize_url(&top.to_string_lossy())]);
    let mut clones: Vec<PathBuf> = vec![top.into()];
    while let Some(clone) = clones.pop() {
        for url in remote_urls(Git(&clone), remotes)? {
            let is_new = urls.insert(normalize_url(&url));
            let folder = clone.join(url.trim_start_matches("file://"));
            if is_new && disk::is_folder(&folder) {
                clones.push(folder);
            }
        }
    }
    Ok(urls)
}

fn remote_urls(git: Git, remotes: &[String]) -> Result<Vec<String>> {
    let Some(listing) = git.optional_text(&["config", "--get-regexp", r"^remote\..*\.url$"])?
    else {
        return Ok(Vec::new());
    };
    let wanted_keys = Vec::from_iter(remotes.iter().map(|name| format!("remote.{name}.url")));

    let mut urls = Vec::new();
    for line in listing.lines() {
        if let Some((key, url)) = line.split_once(' ')
            && wanted_keys.iter().any(|wanted| wanted == key)
        {
            urls.push(url.to_owned());
        }
    }
    Ok(urls)
}

/// The full names that `branch` has here and on `remotes`, as far as they exist in this clone.
fn existing_references(git: Git, branch: &str, remotes: &[String]) -> Result<Vec<String>> {
    let mut wanted = vec![format!("{LOCAL_BRANCH_PREFIX}{branch}")];
    for remote in remotes {
        wanted.push(format!("refs/remotes/{remote}/{branch}"));
    }

    let format = "--format=%(refname)";
    let listing = git.text(&["for-each-ref", format, "refs/heads", "refs/remotes"])?;
    let mut references: Vec<_> = listing.lines().map(String::from).collect();
    references.retain(|reference| wanted.contains(reference));
    Ok(references)
}

/// Every commit that a fetch has set the remote-tracking branch `reference` to.
fn read_fetched_tips(repository: &Repository, reference: &str) -> Result<Vec<String>> {
    let reflog = Reflog::read(repository, reference)?;
    if reflog.entries.is_empty() {
        // `git clone` starts no reflog for the branches that it fetches.
        tracing::debug!("{reference} has no reflog, so only its present commit is known");
        return Ok(Vec::from_iter(repository.git().resolve_commit(reference)?));
    }

    let mut entries = reflog.entries;
    // What this clone pushed says nothing of what the remote had before.
    entries.retain(|entry| entry.message != "update by push");
    Ok(entries.into_iter().map(|entry| entry.commit).collect())
}
