//! A Slurm job array. Not every cluster has `sacct`, so `squeue` is all that is asked.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use crate::error::{Error, IoContext, Result};

pub struct JobArray {
    pub id: String,
}

/// An element that has not ended.
pub struct Element {
    pub index: usize,
    /// As in `PENDING (Resources)` or `RUNNING node3`.
    pub state: String,
}

impl JobArray {
    /// Each element runs `script` in `folder`, and leaves `INDEX.log` there.
    pub fn submit(script: &[u8], elements: usize, folder: &Path, options: &[String]) -> Result<Self> {
        let input = tempfile::tempfile().and_then(|mut file| file.write_all(script).and(file.rewind()).map(|()| file));
        let mut sbatch = Command::new("sbatch");
        sbatch.arg("--job-name=runner").args(options);
        sbatch.args(["--parsable", "--output=%a.log", &format!("--array=0-{}", elements - 1), "--chdir"]).arg(folder);
        let printed =
            ask(sbatch.stdin(input.or_cannot("write the job's script")?), "check `slurm.options` in course.toml")?;
        let id = printed.lines().last().and_then(|line| line.split(';').next()).unwrap_or_default();
        Ok(Self { id: id.trim().into() })
    }

    /// Asking for the job by its number would fail once Slurm has forgotten it.
    pub fn unfinished(&self) -> Result<Vec<Element>> {
        let mut squeue = Command::new("squeue");
        // Such variables would hide some of the jobs.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
            squeue.env_remove(name);
        }
        let help = format!("job {} goes on, and records its results; `runner report` shows them", self.id);
        let printed = ask(squeue.args(["--me", "--all", "--array", "--noheader", "--format=%F %K %T %R"]), &help)?;
        let element = |line: &str| {
            let (index, state) = line.strip_prefix(&self.id)?.strip_prefix(' ')?.split_once(' ')?;
            Some(Element { index: index.parse().ok()?, state: state.into() })
        };
        Ok(printed.lines().filter_map(element).collect())
    }
}

fn ask(command: &mut Command, help: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| {
        Error::machine(format!("cannot run {program}: {error}"), "run this on the cluster, or leave out --slurm")
    })?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        let said = String::from_utf8_lossy(&output.stderr);
        Err(Error::machine(format!("{program} failed: {}", Vec::from_iter(said.lines()).join("; ")), help))
    }
}
