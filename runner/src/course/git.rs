//! Runs git.
//!
//! "There is no repository" and "git failed" are different answers. A failure is always passed on,
//! since taking it for an empty history would give wrong Ranks in silence.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use super::disk;
use crate::error::{Error, IoContext, Result};
use crate::machine::{folders, spawn};

/// Git's name for the commit that is checked out.
pub const HEAD: &str = "HEAD";

/// Git, run in this folder.
#[derive(Clone, Copy)]
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    /// The top of the repository that holds this folder, which must be given by its real path.
    ///
    /// Git is asked only where there is a `.git`, so that its failure cannot pass for the lack of
    /// a repository.
    pub fn repository(self) -> Result<Option<PathBuf>> {
        let file_system = file_system_of(self.0)?;
        for folder in self.0.ancestors() {
            // Git does not look beyond a mount point either.
            if file_system_of(folder)? != file_system {
                break;
            }
            if disk::try_has_entry(&folder.join(".git"))? {
                return Git(folder).rev_parse_path("--show-toplevel").map(Some);
            }
        }
        if env::var_os("GIT_WORK_TREE").is_some() {
            return self.rev_parse_path("--show-toplevel").map(Some);
        }
        tracing::debug!("{} is in no git repository", self.0.display());
        Ok(None)
    }

    /// The top of the repository that holds this folder, for a command that needs a repository.
    pub fn top(self) -> Result<PathBuf> {
        self.repository()?.ok_or_else(|| {
            Error::caller(
                format!("{} is not a git repository", self.0.display()),
                "run this in a whole clone of the course's repository",
            )
        })
    }

    /// Whether the clone lacks the start of its history.
    pub(super) fn is_shallow(self) -> Result<bool> {
        Ok(self.text(&["rev-parse", "--is-shallow-repository"])? == "true")
    }

    /// The hash of the commit that a branch, a tag or a hash names, if the clone has it.
    pub(super) fn resolve_commit(self, name: &str) -> Result<Option<String>> {
        let commit = format!("{name}^{{commit}}");
        self.optional_text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])
    }

    /// The commit at which the histories of two commits part, if they share any.
    pub(super) fn merge_base(self, one: &str, other: &str) -> Result<Option<String>> {
        self.optional_text(&["merge-base", one, other])
    }

    /// Whether `commit` has a file or folder at `path`, which is relative to this folder.
    pub(super) fn has_path(self, commit: &str, path: &str) -> Result<bool> {
        let listed = self.paths(&["ls-tree", "-z", "--name-only", commit, "--", path])?;
        Ok(!listed.is_empty())
    }

    /// Every file of `commit`, from the repository's top.
    pub(super) fn files(self, commit: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit])
    }

    /// The files in which HEAD differs from `commit`, from the repository's top. A file that was
    /// moved is listed under both its names.
    pub(super) fn changed_since(self, commit: &str) -> Result<Vec<PathBuf>> {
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

    /// Whether any tracked file has changes that are not committed.
    pub(super) fn has_uncommitted_edits(self) -> Result<bool> {
        let status = self.text(&["status", "--porcelain", "--untracked-files=no"])?;
        Ok(!status.is_empty())
    }

    /// The paths that are not on disk as `commit` has them, including untracked and ignored ones.
    /// This folder must be the repository's top.
    pub(super) fn differing_from(self, commit: &str) -> Result<Vec<PathBuf>> {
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

    /// Writes `folder`, which is relative to this one, into `destination` as `commit` has it.
    pub(super) fn export(self, commit: &str, folder: &Path, destination: &Path) -> Result<()> {
        let mut tree = OsString::from(format!("{commit}:./"));
        tree.push(folder);
        self.export_tree(&tree, destination)
    }

    /// Writes the files of `tree` into `destination`.
    ///
    /// It checks them out through an index of its own. With `git archive`, the attribute
    /// `export-ignore` could leave a file out.
    pub(super) fn export_tree(self, tree: &OsStr, destination: &Path) -> Result<()> {
        fs::create_dir_all(destination).or_cannot_write(destination)?;
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let index = scratch.path().join("index");
        let git_folder = self.rev_parse_path("--absolute-git-dir")?;

        let mut read_tree = self.command(&["read-tree"]);
        read_tree.arg(tree).env("GIT_INDEX_FILE", &index);
        stdout_of(&mut read_tree)?;

        let mut check_out = Git(destination).command(&["checkout-index", "--all"]);
        check_out
            .env("GIT_INDEX_FILE", &index)
            .env("GIT_DIR", &git_folder)
            .env("GIT_WORK_TREE", destination);
        stdout_of(&mut check_out)?;
        Ok(())
    }

    /// What git prints, without the white space at its end.
    pub(super) fn text(self, arguments: &[&str]) -> Result<String> {
        let printed = stdout_of(&mut self.command(arguments))?;
        Ok(trimmed_text(&printed))
    }

    /// What git prints, or `None` if it answers "there is none" with a silent exit status of 1.
    pub(super) fn optional_text(self, arguments: &[&str]) -> Result<Option<String>> {
        let output = run(&mut self.command(arguments))?;
        if output.status.code() == Some(1) && output.stderr.is_empty() {
            return Ok(None);
        }
        let printed = require_success(output)?;
        Ok(Some(trimmed_text(&printed)))
    }

    /// What git prints when it reads `input`.
    pub(super) fn output_for_input(self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        // A pipe could fill up while git waits for its own output to be read.
        let temporary = env::temp_dir();
        let mut file = tempfile::tempfile().or_cannot_write(&temporary)?;
        file.write_all(input.as_bytes())
            .or_cannot_write(&temporary)?;
        file.rewind().or_cannot_write(&temporary)?;
        stdout_of(self.command(arguments).stdin(file))
    }

    fn rev_parse_path(self, option: &str) -> Result<PathBuf> {
        let printed = stdout_of(&mut self.command(&["rev-parse", option]))?;
        let path = printed.strip_suffix(b"\n").unwrap_or(&printed);
        Ok(OsStr::from_bytes(path).into())
    }

    /// The paths that git prints for a command with `-z`.
    fn paths(self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let printed = stdout_of(&mut self.command(arguments))?;
        let paths = nul_separated(&printed).map(|path| OsStr::from_bytes(path).into());
        Ok(paths.collect())
    }

    /// What git prints, or `None` if that is more than `most_bytes`.
    pub(super) fn output_within(
        self,
        arguments: &[&str],
        most_bytes: u64,
    ) -> Result<Option<Vec<u8>>> {
        let mut command = self.command(arguments);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut git = spawn::start(&mut command).or_cannot("run git")?;

        let mut printed = Vec::new();
        if let Some(stdout) = git.stdout.take() {
            // The pipe is closed afterwards, which stops a git that has more to print.
            let read = stdout.take(most_bytes + 1).read_to_end(&mut printed);
            read.or_cannot("read what git prints")?;
        }
        let output = git.wait_with_output().or_cannot("wait for git")?;
        if printed.len() as u64 > most_bytes {
            return Ok(None);
        }
        require_success(output)?;
        Ok(Some(printed))
    }

    /// The command that runs git with `arguments`.
    pub(super) fn command(self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(["--literal-pathspecs", "--no-optional-locks"]);
        // A student's folder must not be taken for a bare repository with settings of its own.
        command.args(["-c", "safe.bareRepository=explicit"]);
        command.arg("-C").arg(self.0).args(arguments);
        // Into a pipe, git would otherwise write each commit by itself.
        command.env("GIT_FLUSH", "0");
        command.stdin(Stdio::null());
        command
    }
}

/// The fields that git prints for a command with `-z`.
pub(super) fn nul_separated(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
}

/// The error for output of `git <command>` that does not have the expected form.
pub(super) fn unreadable_output(command: &str) -> Error {
    Error::machine(
        format!("cannot read what `git {command}` printed"),
        "run `git fsck` in the course",
    )
}

fn file_system_of(folder: &Path) -> Result<u64> {
    Ok(folder.metadata().or_cannot_read(folder)?.dev())
}

fn trimmed_text(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed).trim_end().into()
}

fn stdout_of(git: &mut Command) -> Result<Vec<u8>> {
    require_success(run(git)?)
}

fn run(git: &mut Command) -> Result<Output> {
    spawn::output(git).map_err(|error| {
        Error::machine(
            format!("cannot run git: {error}"),
            "install git, or put it on PATH",
        )
    })
}

/// Returns the standard output of a git that succeeded.
fn require_success(output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }

    // All of the message is kept, on one line: git's advice follows its reason, as for a repository
    // that another user owns.
    let stderr = String::from_utf8_lossy(&output.stderr);
    let message = stderr.trim_start_matches("fatal: ");
    let words: Vec<_> = message.split_whitespace().collect();
    let reason = if words.is_empty() {
        output.status.to_string()
    } else {
        words.join(" ")
    };
    Err(Error::machine(
        format!("git failed: {reason}"),
        "fix that until `git log` works in the course, then try again",
    ))
}
