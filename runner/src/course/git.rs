//! What git knows about a submission.

use std::path::Path;
use std::process::{Command, Stdio};

use jiff::Timestamp;

pub struct Commit {
    pub hash: String,
    pub time: Timestamp,
    /// A shallow clone ends here, so the change may be older.
    pub at_shallow_end: bool,
}

/// The commit that last brought a change to `files` into this branch: the merge, where there was
/// one. `None` outside git, and for files that differ from what is committed.
pub fn last_change<'a>(folder: &Path, files: impl Iterator<Item = &'a Path> + Clone) -> Option<Commit> {
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        // A student's folder must not be taken for a bare repository with settings of its own.
        command
            .args(["--literal-pathspecs", "--no-optional-locks", "-c", "safe.bareRepository=explicit", "-C"])
            .arg(folder);
        let output = command.args(arguments).arg("--").args(files.clone()).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    if folder.join(".git").exists() || !git(&["status", "--porcelain"])?.is_empty() {
        return None;
    }
    let line = git(&["log", "-1", "--first-parent", "--no-show-signature", "--format=%H %ct %D"])?;
    let mut words = line.split([' ', ',', '\n']);
    let (hash, time) = (words.next()?.into(), Timestamp::from_second(words.next()?.parse().ok()?).ok()?);
    Some(Commit { hash, time, at_shallow_end: words.any(|word| word == "grafted") })
}
