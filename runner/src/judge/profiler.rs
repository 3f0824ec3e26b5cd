//! Runs one call under Nsight Compute, and keeps its report.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use super::observations::Observations;
use super::program::Program;
use super::repetition::Repetition;
use super::test_data::TestData;
use crate::build::Sources;
use crate::error::IoContext;
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::outcome::faults::judge::JudgeFault;
use crate::outcome::{Finding, Halt};
use crate::spec::Case;
use crate::worker::{Instrumentation, Worker, WorkerConfig};

/// A call's time limit is multiplied by this, since each kernel is replayed some forty times.
const SLOWDOWN: u32 = 20;
/// This is added to a call's time limit, for the profiler to start.
const SET_UP: Duration = Duration::from_secs(60);
/// The number of a call's launches that are profiled.
const MOST_LAUNCHES: &str = "32";
/// The name of the report in the scratch folder.
const REPORT: &str = "report.ncu-rep";
/// What Nsight Compute prints if only root may read the GPU's counters.
const PERMISSION_ERROR: &str = "ERR_NVGPUCTRPERM";

/// Profiles one program with Nsight Compute.
pub struct Profiler<'a> {
    program: &'a Program<'a>,
    test_data: &'a TestData<'a>,
    ncu: &'a Path,
}

impl<'a> Profiler<'a> {
    /// `ncu` is Nsight Compute's command.
    pub fn new(program: &'a Program<'a>, test_data: &'a TestData<'a>, ncu: &'a Path) -> Self {
        Self {
            program,
            test_data,
            ncu,
        }
    }

    /// Profiles the second call of `case` in a new process, and writes the report to `report`.
    /// The report includes `sources`.
    pub fn profile(&self, sources: &Sources, case: &Case, report: &Path) -> Result<(), Halt> {
        self.test_data.announce(self.program.name(), "profiling");
        let folder = folders::scratch_in(&env::temp_dir())?;
        let config = self.config(folder.path());
        let repetition = Repetition::prepare(self.program, config, self.test_data, case)?;
        sources.write_into(folder.path())?;

        let _alone = Lock::own_machine(self.test_data.observer())?;
        let mut observations = Observations::default();
        let mut worker = match repetition.between_checks(&mut observations, Worker::begin_profiling)
        {
            Ok(repeated) => repeated.worker,
            Err(halt) => return Err(profiler_failed(halt.into_finding()?).into()),
        };
        if let Some(worker) = &mut worker {
            worker.dismiss();
        }

        let written = folder.path().join(REPORT);
        if !written.is_file() {
            let mut finding = Finding::of(JudgeFault::NothingProfiled);
            if let Some(worker) = worker {
                finding = worker.end_with(finding);
            }
            return Err(profiler_failed(finding).into());
        }
        let bytes = fs::read(&written).or_cannot_read(&written)?;
        Ok(folders::write_atomically(report, &bytes)?)
    }

    /// `folder` holds the sources, and takes the report.
    fn config(&self, folder: &Path) -> WorkerConfig {
        let mut readable = installation_folders(self.ncu);
        readable.push(folder.to_owned());
        let ncu = self.ncu.to_owned();
        let folder = folder.to_owned();
        let tool = Arc::new(move || command(&ncu, &folder));

        let config = self.program.config().clone();
        let call_limit = config.call_limit * SLOWDOWN + SET_UP;
        config
            .with_instrumentation(Instrumentation::NsightCompute { tool, readable })
            .with_call_limit(call_limit)
    }
}

fn command(ncu: &Path, folder: &Path) -> Command {
    let mut command = Command::new(ncu);
    // Locking the clocks would slow whatever else the GPU runs, and would outlast a profiler that
    // is killed.
    command.arg("--clock-control=none");
    command.args(["--profile-from-start=off", "--set=full"]);
    command.args(["--launch-count", MOST_LAUNCHES]);
    command.args(["--import-source=yes", "--source-folders"]);
    command.arg(folder);
    command.arg("--export").arg(folder.join(REPORT));
    command
}

/// Where Nsight Compute's own files may be. `ncu` is often a script, which looks for the newest
/// release in these places.
fn installation_folders(ncu: &Path) -> Vec<PathBuf> {
    let ncu = ncu.canonicalize().unwrap_or_else(|error| {
        let shown = ncu.display();
        tracing::debug!("cannot resolve {shown}, so it is taken as it stands: {error}");
        ncu.to_owned()
    });
    let mut found = Vec::new();
    // The script is PREFIX/bin/ncu.
    if let Some(prefix) = ncu.ancestors().nth(2) {
        found.extend(folders::matching(prefix, "nsight-compute*"));
    }
    if let Some(own) = ncu.parent()
        && own.join("target").is_dir()
    {
        found.push(own.to_owned());
    }
    found.push("/opt/nvidia/nsight-compute".into());
    found
}

/// The call was right without the profiler, so whatever goes wrong under it is the profiler's.
fn profiler_failed(failure: Finding) -> Finding {
    let log = failure.log.clone().unwrap_or_default();
    let fault = JudgeFault::ProfilerFailed {
        lacks_permission: log.contains(PERMISSION_ERROR),
        failure: Box::new(failure),
    };
    Finding::of(fault).log(&log)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profiler_leaves_the_clocks_alone_and_writes_beside_the_sources() {
        let command = command(Path::new("ncu"), Path::new("scratch"));
        let arguments: Vec<_> = command.get_args().collect();
        let expected = [
            "--clock-control=none",
            "--profile-from-start=off",
            "--set=full",
            "--launch-count",
            "32",
            "--import-source=yes",
            "--source-folders",
            "scratch",
            "--export",
            "scratch/report.ncu-rep",
        ];
        assert_eq!(arguments, expected);
    }
}
