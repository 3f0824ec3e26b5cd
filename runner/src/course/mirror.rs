//! A copy of a student's own repository, from which files are read and never checked out.
//!
//! So none of its hooks, filters, attributes, links or submodules has any effect.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;

use super::disk;
use super::git::{Git, nul_separated, unreadable_output};
use crate::error::{IoContext, Result};
use crate::hash;
use crate::machine::process;

/// The ways in which git may reach a repository. Others, such as `ext::`, name a command to run.
const PROTOCOLS: &str = "file:git:http:https:ssh";
/// A bare repository's `HEAD` may name `master` though the student pushes `main`, or the reverse.
const DEFAULT_BRANCHES: [&str; 3] = ["HEAD", "refs/heads/main", "refs/heads/master"];
const FETCH_TIME: Duration = Duration::from_secs(300);
/// How many of the latest commits are looked at.
const MAX_COMMITS: &str = "--max-count=2000";
/// How long the list of a commit's files may be. A few small trees can name billions of files.
const MAX_LISTING_BYTES: u64 = 16 << 20;

/// The runner's copy of a student's repository.
pub struct Mirror {
    folder: PathBuf,
    /// Where the copy keeps the student's default branch. No two copies share it, in case
    /// `GIT_DIR` makes them one repository.
    branch: String,
    /// Whether the student's repository has any commit.
    has_commits: bool,
}

/// One commit on the student's branch.
pub struct MirrorCommit {
    /// Its hash.
    pub hash: String,
    /// The date that its committer gave it.
    pub date: Timestamp,
}

/// One file of a commit.
pub struct MirrorFile {
    /// Its path from the repository's top.
    pub path: String,
    /// Its size.
    pub bytes: u64,
    /// Whether it is a symbolic link or a submodule.
    pub is_link: bool,
    object: String,
}

impl Mirror {
    /// Brings the copy of the repository at `address` up to date, in a folder under `all`. A
    /// relative path starts from `base`. The inner error says why the repository cannot be had.
    pub fn fetch(all: &Path, address: &str, base: &Path) -> Result<Result<Self, String>> {
        if address.starts_with('-') {
            return Ok(Err("an address cannot start with `-`".into()));
        }
        let key = hash::of(&[address.as_bytes()]);
        let folder = all.join(&key);
        let branch = format!("refs/collected/{key}");
        let git = Git(&folder);
        if !disk::try_exists(&folder.join(".git/HEAD"))? {
            std::fs::create_dir_all(&folder).or_cannot_write(&folder)?;
            git.text(&["init", "--quiet", "--template="])?;
        }

        let mut source = OsString::from(address);
        if is_path(address) {
            let path = std::path::absolute(base.join(address)).or_cannot_read(base)?;
            source = path.into();
        }

        let mut has_commits = false;
        for name in DEFAULT_BRANCHES {
            let command = fetch_command(git, &source, &format!("+{name}:{branch}"));
            let fetched = process::run(command, FETCH_TIME).or_cannot("run git")?;
            if fetched.succeeded() {
                has_commits = true;
                break;
            }
            if fetched.status.is_none() {
                return Ok(Err(format!("it took over {} s", FETCH_TIME.as_secs())));
            }
            if !fetched.log.contains("couldn't find remote ref") {
                let first_line = fetched.log.lines().next().unwrap_or("git failed");
                return Ok(Err(first_line.trim_start_matches("fatal: ").into()));
            }
        }
        Ok(Ok(Self {
            folder,
            branch,
            has_commits,
        }))
    }

    /// The commits that the branch has stood at since `known`, the earliest first. If the student
    /// has rewritten the history that led to `known`, that is only the latest.
    pub fn commits_since(&self, known: Option<&str>) -> Result<Vec<MirrorCommit>> {
        if !self.has_commits {
            return Ok(Vec::new());
        }
        let git = Git(&self.folder);
        let limit = match known {
            None => MAX_COMMITS.into(),
            Some(known) => match git.resolve_commit(known)? {
                Some(known) if git.merge_base(&known, &self.branch)?.as_ref() == Some(&known) => {
                    format!("^{known}")
                }
                _ => "--max-count=1".into(),
            },
        };
        let listed = git.text(&[
            "rev-list",
            "--first-parent",
            "--timestamp",
            MAX_COMMITS,
            &limit,
            &self.branch,
        ])?;
        let parse = |line: &str| {
            let (seconds, hash) = line.split_once(' ')?;
            // A date that no calendar has is as good as any other in the future.
            let date = seconds.parse().map(Timestamp::from_second);
            Some(MirrorCommit {
                hash: hash.into(),
                date: date.unwrap_or(Ok(Timestamp::MAX)).unwrap_or(Timestamp::MAX),
            })
        };
        let commits: Option<_> = listed.lines().rev().map(parse).collect();
        commits.ok_or_else(|| unreadable_output("rev-list"))
    }

    /// Every file of `commit`, unless there are too many to list.
    pub fn files(&self, commit: &str) -> Result<Option<Vec<MirrorFile>>> {
        let arguments = ["ls-tree", "-r", "-z", "--long", commit];
        let Some(listed) = Git(&self.folder).output_within(&arguments, MAX_LISTING_BYTES)? else {
            return Ok(None);
        };
        let files: Option<_> = nul_separated(&listed).map(parse_file).collect();
        files.map(Some).ok_or_else(|| unreadable_output("ls-tree"))
    }

    /// The bytes of each of `files`. A link has none.
    pub fn contents(&self, files: &[&MirrorFile]) -> Result<Vec<Vec<u8>>> {
        let regular = files.iter().filter(|file| !file.is_link);
        let objects: String = regular.map(|file| format!("{}\n", file.object)).collect();
        // With an empty format, each object stands between two line ends.
        let printed = Git(&self.folder).output_for_input(&["cat-file", "--batch="], &objects)?;

        let mut rest = printed.as_slice();
        let mut contents = Vec::new();
        for file in files {
            if file.is_link {
                contents.push(Vec::new());
                continue;
            }
            let Some((framed, after)) = rest.split_at_checked(file.bytes as usize + 2) else {
                return Err(unreadable_output("cat-file"));
            };
            contents.push(framed[1..framed.len() - 1].to_vec());
            rest = after;
        }
        Ok(contents)
    }
}

fn fetch_command(git: Git, source: &OsStr, refspec: &str) -> Command {
    let mut command = git.command(&["fetch", "--quiet"]);
    command.args(["--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--"]);
    command.arg(source).arg(refspec);
    command.env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
    // A partial clone on this machine would otherwise fetch from an address of its own.
    command.env("GIT_NO_LAZY_FETCH", "1");
    command.env("GIT_TERMINAL_PROMPT", "0");
    // Only git's words tell an empty repository from one that cannot be had.
    command.env("LC_ALL", "C");
    command
}

/// Whether git takes `address` for a path: it has no colon before its first slash.
fn is_path(address: &str) -> bool {
    !address.split('/').next().unwrap_or_default().contains(':')
}

/// Reads `MODE TYPE OBJECT SIZE\tPATH`.
fn parse_file(line: &[u8]) -> Option<MirrorFile> {
    let line = String::from_utf8_lossy(line);
    let (details, path) = line.split_once('\t')?;
    let [mode, _, object, size] = Vec::from_iter(details.split_whitespace())[..] else {
        return None;
    };
    let is_link = !mode.starts_with("100");
    Some(MirrorFile {
        path: path.into(),
        bytes: if is_link { 0 } else { size.parse().ok()? },
        is_link,
        object: object.into(),
    })
}
