//! Submits a Slurm job array and follows it, or runs one program on a node. Not every cluster has
//! `sacct`, so only `squeue` is asked.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;

use super::spawn;
use crate::error::{Error, IoContext, Result};

/// The options that ask for memory. A job may use only one of these and of [`MEMORY_VARIABLES`].
const MEMORY_OPTIONS: [&str; 3] = ["--mem", "--mem-per-cpu", "--mem-per-gpu"];

/// The environment variables that stand for [`MEMORY_OPTIONS`].
const MEMORY_VARIABLES: [&str; 3] = [
    "SBATCH_MEM_PER_NODE",
    "SBATCH_MEM_PER_CPU",
    "SBATCH_MEM_PER_GPU",
];

/// A job array that Slurm has accepted.
#[derive(Debug, PartialEq, Eq)]
pub struct JobArray {
    /// Slurm's number for the job.
    pub id: String,
    /// Where `--clusters` sent the job. Another cluster may have a job of the same number.
    cluster: Option<String>,
}

/// An element of a job array that has not ended.
#[derive(Debug, PartialEq, Eq)]
pub struct ArrayElement {
    /// The element's place in its array, counted from 0.
    pub index: usize,
    /// What `squeue` says of the element, as in `PENDING (Resources)` or `RUNNING node3`.
    pub state: String,
}

impl JobArray {
    /// Submits an array with the course's `options` for `sbatch`. Each of its `elements` runs
    /// `script` in `folder`, and leaves its output there as `INDEX.log`.
    pub fn submit(
        script: &[u8],
        elements: usize,
        folder: &Path,
        options: &[String],
    ) -> Result<Self> {
        let mut sbatch = Command::new("sbatch");
        sbatch.arg("--job-name=runner").args(options);

        let variable_asks_for_memory = MEMORY_VARIABLES
            .iter()
            .any(|variable| env::var_os(variable).is_some());
        if needs_all_memory(options) && !variable_asks_for_memory {
            sbatch.arg("--mem=0");
        }

        sbatch.args(["--parsable", "--output=%a.log"]);
        sbatch.arg(format!("--array=0-{}", elements - 1));
        sbatch.arg("--chdir").arg(folder);
        sbatch.stdin(spawn::file_holding(script).or_cannot("write the job's script")?);

        let printed = run(&mut sbatch, "check `slurm.options` in course.toml")?;
        Self::parse(&printed)
    }

    /// The elements that are waiting or running.
    pub fn unfinished(&self) -> Result<Vec<ArrayElement>> {
        let mut squeue = Command::new("squeue");
        // Such variables would hide some of the jobs.
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"SQUEUE_") {
                squeue.env_remove(name);
            }
        }
        if let Some(cluster) = &self.cluster {
            squeue.arg(format!("--clusters={cluster}"));
        }
        // Asking for the job by its number would fail once Slurm has forgotten it.
        squeue.args(["--me", "--all", "--array", "--noheader"]);
        squeue.arg("--format=%F %K %T %R");

        let help = format!(
            "job {} goes on, and records its results; `runner report` shows them",
            self.id
        );
        let printed = run(&mut squeue, &help)?;
        let elements = printed.lines().filter_map(|line| self.parse_element(line));
        Ok(elements.collect())
    }

    /// Reads the answer of `sbatch --parsable`, which is `ID` or `ID;CLUSTER`.
    fn parse(printed: &str) -> Result<Self> {
        let answer = printed.lines().last().unwrap_or_default().trim();
        let job = match answer.split_once(';') {
            Some((id, cluster)) => Self {
                id: id.into(),
                cluster: Some(cluster.into()),
            },
            None => Self {
                id: answer.into(),
                cluster: None,
            },
        };
        if job.id.parse::<u64>().is_err() {
            return Err(Error::machine(
                format!("sbatch gave no job's number, but `{answer}`"),
                "leave `--test-only` and `--quiet` out of `slurm.options`",
            ));
        }
        Ok(job)
    }

    /// Reads a line `ID INDEX STATE` of `squeue`, if it is about this array.
    fn parse_element(&self, line: &str) -> Option<ArrayElement> {
        let rest = line.strip_prefix(&self.id)?.strip_prefix(' ')?;
        let (index, state) = rest.split_once(' ')?;
        Some(ArrayElement {
            index: index.parse().ok()?,
            state: state.into(),
        })
    }
}

/// The command that waits for one node, runs `program` there for a little over `limit` at most, and
/// passes its input and output through. The course's `options` yield to that.
pub fn srun(options: &[String], limit: Duration, program: &Path) -> Command {
    let mut srun = Command::new("srun");
    srun.arg("--job-name=runner-remote").args(options);
    if needs_all_memory(options) {
        srun.arg("--mem=0");
    }
    let minutes = limit.as_secs().div_ceil(60) + 1;
    srun.args(["--nodes=1", "--ntasks=1", &format!("--time={minutes}")]);
    srun.arg(program);
    // Otherwise it would keep its place in the queue.
    spawn::end_with_runner(&mut srun, Signal::TERM);
    srun
}

/// `--exclusive` gives a job all of a node's cores, but only the default share of its memory.
fn needs_all_memory(options: &[String]) -> bool {
    let is_exclusive = options.iter().any(|option| option == "--exclusive");
    let asks_for_memory = options.iter().any(|option| {
        let name = option.split('=').next().unwrap_or(option);
        MEMORY_OPTIONS.contains(&name)
    });
    is_exclusive && !asks_for_memory
}

/// Runs one of Slurm's commands and returns what it printed. `help` goes with its refusal.
fn run(command: &mut Command, help: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = spawn::output(command).map_err(|error| {
        Error::machine(
            format!("cannot run {program}: {error}"),
            "run this on the cluster, or leave out --slurm",
        )
    })?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let reasons: Vec<_> = stderr.lines().collect();
        let message = format!("{program} failed: {}", reasons.join("; "));
        return Err(Error::machine(message, help));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusive_job_gets_all_memory_unless_it_asks_for_some() {
        for (options, expected) in [
            ("--exclusive", true),
            ("--exclusive --mem-bind=local", true),
            ("--exclusive --mem=8G", false),
            ("--mem-per-gpu 8G --exclusive", false),
            ("--gpus=1", false),
        ] {
            let words: Vec<_> = options.split(' ').map(String::from).collect();
            assert_eq!(needs_all_memory(&words), expected, "{options}");
        }
    }

    #[test]
    fn only_the_arrays_own_elements_are_read_from_the_queue() {
        let job = JobArray::parse("a site's banner\n42;west\n").unwrap();
        assert_eq!(job.cluster.as_deref(), Some("west"));

        let running = ArrayElement {
            index: 3,
            state: "RUNNING node3".into(),
        };
        assert_eq!(job.parse_element("42 3 RUNNING node3"), Some(running));
        assert_eq!(job.parse_element("421 3 RUNNING node3"), None);
        assert_eq!(job.parse_element("CLUSTER: west"), None);
    }
}
