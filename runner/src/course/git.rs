//! What git knows about a course and its submissions.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use jiff::Timestamp;

use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

pub const HEAD: &str = "HEAD";

pub struct Commit {
    pub hash: String,
    pub time: Timestamp,
    /// Its place on the branch. Unlike the time, no author can choose it, and no two share one.
    pub depth: u64,
    /// A shallow clone ends here, so the change may be older.
    pub at_shallow_end: bool,
}

/// Git, run in this folder.
#[derive(Clone, Copy)]
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    fn command(self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // A student's folder must not be taken for a bare repository with settings of its own.
        command.args(["--literal-pathspecs", "--no-optional-locks", "-c", "safe.bareRepository=explicit", "-C"]);
        command.arg(self.0).args(arguments).stdin(Stdio::null());
        command
    }

    fn line(self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&output(&mut self.command(arguments))?).trim_end().into())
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

    pub fn top(self) -> Result<PathBuf> {
        self.path("--show-toplevel")
    }

    pub fn commit_named(self, name: &str) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
    }

    /// Where HEAD left `base`.
    pub fn fork_point(self, base: &str) -> Option<String> {
        self.line(&["merge-base", base, HEAD]).ok()
    }

    pub fn has(self, commit: &str, inner: &str) -> bool {
        self.line(&["cat-file", "-e", &format!("{commit}:./{inner}")]).is_ok()
    }

    /// Every file of a commit, from the repository's top.
    pub fn files(self, commit: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit])
    }

    pub fn folders(self, commit: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-r", "-d", "-z", "--full-tree", "--name-only", commit])
    }

    /// The files in which HEAD differs, from the repository's top. A moved file counts under both names.
    pub fn changed_since(self, commit: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", commit, HEAD])
    }

    /// To files that git holds.
    pub fn has_edits(self) -> bool {
        self.line(&["status", "--porcelain", "--untracked-files=no"]).is_ok_and(|edits| !edits.is_empty())
    }

    pub fn is_committed(self, files: &[&Path]) -> bool {
        let status = || output(self.command(&["status", "--porcelain", "--untracked-files=normal", "--"]).args(files));
        !self.0.join(".git").exists() && status().is_ok_and(|changes| changes.is_empty())
    }

    /// The commit that last brought a change to `files` into this branch: the merge, where there was one.
    pub fn last_change(self, files: &[&Path], until: Option<Timestamp>) -> Option<Commit> {
        let mut log = self.command(&["log", "-1", "--first-parent", "--no-show-signature", "--format=%H %ct %D"]);
        log.args(until.map(|until| format!("--min-age={}", until.as_second()))).arg("--").args(files);
        let line = String::from_utf8(output(&mut log).ok()?).ok()?;
        let mut words = line.split([' ', ',', '\n']);
        let (hash, time) = (words.next()?, Timestamp::from_second(words.next()?.parse().ok()?).ok()?);
        let depth = self.line(&["rev-list", "--count", "--first-parent", hash]).ok()?.parse().ok()?;
        Some(Commit { hash: hash.into(), time, depth, at_shallow_end: words.any(|word| word == "grafted") })
    }

    /// Writes the folder `inner` as it was at `commit`. Unlike in an archive, no attribute can leave a file out.
    pub fn export(self, commit: &str, inner: &Path, into: &Path) -> Result<()> {
        fs::create_dir_all(into).or_cannot_write(into)?;
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let (index, repository) = (scratch.path().join("index"), self.path("--absolute-git-dir")?);
        let mut tree = std::ffi::OsString::from(format!("{commit}:./"));
        tree.push(inner);
        output(self.command(&["read-tree"]).arg(tree).env("GIT_INDEX_FILE", &index))?;
        let places = [("GIT_INDEX_FILE", index.as_path()), ("GIT_DIR", &repository), ("GIT_WORK_TREE", into)];
        output(Git(into).command(&["checkout-index", "--all"]).envs(places)).map(drop)
    }
}

fn output(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output().map_err(|error| Error::machine(format!("cannot run git: {error}"), "install git"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let reason = said.lines().next().unwrap_or_default().trim_start_matches("fatal: ");
    Err(Error::caller(format!("git failed: {reason}"), "run this in a whole clone of the course's repository"))
}
