//! A Slurm job array. Not every cluster has `sacct`, so `squeue` is all that is asked.

use std::env;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use crate::error::{Error, IoContext, Result};

/// The ways to ask for memory, of which a job may use only one: each option, and its variable.
const MEMORY_REQUESTS: [(&str, &str); 3] = [
    ("--mem", "SBATCH_MEM_PER_NODE"),
    ("--mem-per-cpu", "SBATCH_MEM_PER_CPU"),
    ("--mem-per-gpu", "SBATCH_MEM_PER_GPU"),
];

pub struct JobArray {
    pub id: String,
    /// Where `--clusters` sent it. Another cluster may have a job of the same number.
    cluster: Option<String>,
}

/// An element that has not ended.
pub struct ArrayElement {
    pub index: usize,
    /// As in `PENDING (Resources)` or `RUNNING node3`.
    pub state: String,
}

impl JobArray {
    /// Each element runs `script` in `folder`, and leaves `INDEX.log` there.
    pub fn submit(
        script: &[u8],
        elements: usize,
        folder: &Path,
        options: &[String],
    ) -> Result<Self> {
        let input = tempfile::tempfile()
            .and_then(|mut file| file.write_all(script).and(file.rewind()).map(|()| file));
        let mut sbatch = Command::new("sbatch");
        sbatch.arg("--job-name=runner").args(options);
        let variable_asks_for_memory = MEMORY_REQUESTS
            .iter()
            .any(|(_, variable)| env::var_os(variable).is_some());
        if lacks_memory_request(options) && !variable_asks_for_memory {
            sbatch.arg("--mem=0");
        }
        sbatch
            .args([
                "--parsable",
                "--output=%a.log",
                &format!("--array=0-{}", elements - 1),
                "--chdir",
            ])
            .arg(folder);
        let printed = ask(
            sbatch.stdin(input.or_cannot("write the job's script")?),
            "check `slurm.options` in course.toml",
        )?;
        let answer = printed.lines().last().unwrap_or_default().trim();
        let (id, cluster) = match answer.split_once(';') {
            Some((id, cluster)) => (id, Some(cluster.to_owned())),
            None => (answer, None),
        };
        if id.parse::<u64>().is_err() {
            let message = format!("sbatch gave no job's number, but `{answer}`");
            return Err(Error::machine(
                message,
                "leave `--test-only` and `--quiet` out of `slurm.options`",
            ));
        }
        Ok(Self {
            id: id.into(),
            cluster,
        })
    }

    /// Asking for the job by its number would fail once Slurm has forgotten it.
    pub fn unfinished(&self) -> Result<Vec<ArrayElement>> {
        let mut squeue = Command::new("squeue");
        // Such variables would hide some of the jobs.
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_"))
        {
            squeue.env_remove(name);
        }
        if let Some(cluster) = &self.cluster {
            squeue.arg(format!("--clusters={cluster}"));
        }
        let help = format!(
            "job {} goes on, and records its results; `runner report` shows them",
            self.id
        );
        let printed = ask(
            squeue.args([
                "--me",
                "--all",
                "--array",
                "--noheader",
                "--format=%F %K %T %R",
            ]),
            &help,
        )?;
        let element = |line: &str| {
            let (index, state) = line
                .strip_prefix(&self.id)?
                .strip_prefix(' ')?
                .split_once(' ')?;
            Some(ArrayElement {
                index: index.parse().ok()?,
                state: state.into(),
            })
        };
        Ok(printed.lines().filter_map(element).collect())
    }
}

/// `--exclusive` gives a job all of a node's cores, but only the default share of its memory. `--mem=0` asks for all.
fn lacks_memory_request(options: &[String]) -> bool {
    let asks_for_memory = |option: &String| {
        let name = option
            .split_once('=')
            .map_or(option.as_str(), |(name, _)| name);
        MEMORY_REQUESTS.iter().any(|(request, _)| name == *request)
    };
    options.iter().any(|option| option == "--exclusive") && !options.iter().any(asks_for_memory)
}

fn ask(command: &mut Command, help: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = super::spawn::output(command).map_err(|error| {
        Error::machine(
            format!("cannot run {program}: {error}"),
            "run this on the cluster, or leave out --slurm",
        )
    })?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        let said = String::from_utf8_lossy(&output.stderr);
        Err(Error::machine(
            format!(
                "{program} failed: {}",
                Vec::from_iter(said.lines()).join("; ")
            ),
            help,
        ))
    }
}
