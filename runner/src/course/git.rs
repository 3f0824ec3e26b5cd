//! Runs git. "There is no repository" and "git failed" are different answers, and a failure is always passed on.

use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

pub const HEAD: &str = "HEAD";

/// Git, run in this folder.
#[derive(Clone, Copy)]
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    fn command(self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // A student's folder must not be taken for a bare repository with settings of its own.
        command.args([
            "--literal-pathspecs",
            "--no-optional-locks",
            "-c",
            "safe.bareRepository=explicit",
            "-C",
        ]);
        // Into a pipe, git would write each commit by itself.
        command
            .arg(self.0)
            .args(arguments)
            .env("GIT_FLUSH", "0")
            .stdin(Stdio::null());
        command
    }

    pub(super) fn text(self, arguments: &[&str]) -> Result<String> {
        Ok(trimmed(&output(&mut self.command(arguments))?))
    }

    /// For a question that git answers "no" with the exit status 1.
    pub(super) fn text_if_any(self, arguments: &[&str]) -> Result<Option<String>> {
        let ran = run(&mut self.command(arguments))?;
        if ran.status.code() == Some(1) && ran.stderr.is_empty() {
            return Ok(None);
        }
        Ok(Some(trimmed(&printed(ran)?)))
    }

    /// What git prints when it reads `input`.
    pub(super) fn answer(self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let mut file = tempfile::tempfile().or_cannot_write(&env::temp_dir())?;
        file.write_all(input.as_bytes())
            .and_then(|()| file.rewind())
            .or_cannot_write(&env::temp_dir())?;
        output(self.command(arguments).stdin(file))
    }

    fn path(self, option: &str) -> Result<PathBuf> {
        let printed = output(&mut self.command(&["rev-parse", option]))?;
        Ok(OsStr::from_bytes(printed.strip_suffix(b"\n").unwrap_or(&printed)).into())
    }

    fn paths(self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let printed = output(&mut self.command(arguments))?;
        Ok(printed
            .split(|&byte| byte == 0)
            .filter(|it| !it.is_empty())
            .map(|it| OsStr::from_bytes(it).into())
            .collect())
    }

    /// The top of the repository that holds this folder, which must be given by its real path.
    /// Git is asked only where there is a `.git`, so that its failure cannot pass for the lack of one.
    pub fn repository(self) -> Result<Option<PathBuf>> {
        let file_system = self.0.metadata().or_cannot_read(self.0)?.dev();
        for folder in self.0.ancestors() {
            // Git does not look beyond a mount point either.
            if folder.metadata().or_cannot_read(folder)?.dev() != file_system {
                break;
            }
            if folder.join(".git").symlink_metadata().is_ok() {
                return Git(folder).path("--show-toplevel").map(Some);
            }
        }
        if env::var_os("GIT_WORK_TREE").is_some() {
            return self.path("--show-toplevel").map(Some);
        }
        Ok(None)
    }

    /// The same, for a command that needs a repository.
    pub fn top(self) -> Result<PathBuf> {
        self.repository()?.ok_or_else(|| {
            let message = format!("{} is not a git repository", self.0.display());
            Error::caller(
                message,
                "run this in a whole clone of the course's repository",
            )
        })
    }

    pub fn is_shallow(self) -> Result<bool> {
        Ok(self.text(&["rev-parse", "--is-shallow-repository"])? == "true")
    }

    pub fn commit_named(self, name: &str) -> Result<Option<String>> {
        self.text_if_any(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    /// Where two commits' histories part.
    pub fn fork_point(self, one: &str, other: &str) -> Result<Option<String>> {
        self.text_if_any(&["merge-base", one, other])
    }

    pub fn has(self, commit: &str, inner: &str) -> Result<bool> {
        Ok(!self
            .paths(&["ls-tree", "-z", "--name-only", commit, "--", inner])?
            .is_empty())
    }

    /// Every file of a commit, from the repository's top.
    pub fn files(self, commit: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit])
    }

    /// The files in which HEAD differs, from the repository's top. A moved file counts under both names.
    pub fn changed_since(self, commit: &str) -> Result<Vec<PathBuf>> {
        self.paths(&[
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            "--ignore-submodules=none",
            commit,
            HEAD,
        ])
    }

    /// To files that git holds.
    pub fn has_edits(self) -> Result<bool> {
        Ok(!self
            .text(&["status", "--porcelain", "--untracked-files=no"])?
            .is_empty())
    }

    /// What is not on disk as `commit` has it, ignored files included. It is run at the repository's top.
    pub fn differing_from(self, commit: &str) -> Result<Vec<PathBuf>> {
        let edited = self.paths(&[
            "diff",
            "-z",
            "--name-only",
            "--no-renames",
            "--no-ext-diff",
            commit,
            "--",
        ])?;
        let untracked = self.paths(&["ls-files", "-z", "--others", "--directory"])?;
        Ok([edited, untracked].concat())
    }

    /// Writes the folder `inner` as it was at `commit`. Unlike in an archive, no attribute can leave a file out.
    pub fn export(self, commit: &str, inner: &Path, into: &Path) -> Result<()> {
        let mut tree = OsString::from(format!("{commit}:./"));
        tree.push(inner);
        self.export_tree(&tree, into)
    }

    pub fn export_tree(self, tree: &OsStr, into: &Path) -> Result<()> {
        fs::create_dir_all(into).or_cannot_write(into)?;
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let (index, repository) = (
            scratch.path().join("index"),
            self.path("--absolute-git-dir")?,
        );
        output(
            self.command(&["read-tree"])
                .arg(tree)
                .env("GIT_INDEX_FILE", &index),
        )?;
        let places = [
            ("GIT_INDEX_FILE", index.as_path()),
            ("GIT_DIR", &repository),
            ("GIT_WORK_TREE", into),
        ];
        output(Git(into).command(&["checkout-index", "--all"]).envs(places)).map(drop)
    }
}

fn trimmed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().into()
}

fn output(git: &mut Command) -> Result<Vec<u8>> {
    printed(run(git)?)
}

fn run(git: &mut Command) -> Result<Output> {
    git.output().map_err(|error| {
        Error::machine(
            format!("cannot run git: {error}"),
            "install git, or put it on PATH",
        )
    })
}

fn printed(ran: Output) -> Result<Vec<u8>> {
    if ran.status.success() {
        return Ok(ran.stdout);
    }
    // Git's advice follows its reason, as for a repository that another user owns.
    let said = String::from_utf8_lossy(&ran.stderr);
    let words = Vec::from_iter(said.trim_start_matches("fatal: ").split_whitespace()).join(" ");
    let reason = if words.is_empty() {
        ran.status.to_string()
    } else {
        words
    };
    Err(Error::machine(
        format!("git failed: {reason}"),
        "fix that until `git log` works in the course, then try again",
    ))
}
