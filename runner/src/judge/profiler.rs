//! Runs one call under Nsight Compute, and keeps its report.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use super::{CALLS_IN_A_CASE, Judge, Program};
use crate::build::Sources;
use crate::error::{Error, IoContext};
use crate::events::Event;
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind};
use crate::spec::Case;
use crate::worker::{Scrutiny, Worker};

/// Each kernel is replayed some forty times.
const SLOWDOWN: u32 = 20;
const SET_UP: Duration = Duration::from_secs(60);
const MOST_LAUNCHES: &str = "32";
const REPORT: &str = "report.ncu-rep";

fn command(ncu: &Path, folder: &Path) -> Command {
    let mut command = Command::new(ncu);
    // Locking the clocks would slow whatever else the GPU runs, and outlasts a profiler that is killed.
    command.args([
        "--clock-control=none",
        "--profile-from-start=off",
        "--set=full",
        "--launch-count",
        MOST_LAUNCHES,
    ]);
    command
        .args(["--import-source=yes", "--source-folders"])
        .arg(folder)
        .arg("--export")
        .arg(folder.join(REPORT));
    command
}

/// `ncu` is often a script, which looks for the newest release in these places.
fn installations(ncu: &Path) -> Vec<PathBuf> {
    let real = ncu.canonicalize().unwrap_or(ncu.into());
    let beside = real
        .ancestors()
        .nth(2)
        .into_iter()
        .flat_map(|prefix| folders::matching(prefix, "nsight-compute*"));
    let own = real
        .parent()
        .filter(|folder| folder.join("target").is_dir())
        .map(PathBuf::from);
    beside
        .chain(own)
        .chain(["/opt/nvidia/nsight-compute".into()])
        .collect()
}

/// The call was right without the profiler, so whatever goes wrong here is the profiler's.
fn unprofiled(finding: Finding) -> Halt {
    let log = finding.log.unwrap_or_default();
    let help = if log.contains("ERR_NVGPUCTRPERM") {
        "only root may read this GPU's counters: have its administrator load the `nvidia` module with NVreg_RestrictProfilingToAdminUsers=0"
    } else {
        "see that the call launches a kernel, that nothing else uses the GPU, and that `ncu` works here on another program"
    };
    Finding::of_machine(Error::machine(
        format!("Nsight Compute failed: {}", finding.message),
        help,
    ))
    .log(&log)
    .into()
}

impl Judge<'_> {
    /// The profiled call is the second in its process.
    pub fn profile(
        &mut self,
        (sources, program): (&Sources, &Program),
        case: &Case,
        ncu: &Path,
        report: &Path,
    ) -> Result<(), Halt> {
        (self.observer)(Event::Working(program.who, "profiling"));
        let (data, folder) = (
            self.values_of(case, CALLS_IN_A_CASE)?,
            folders::scratch_in(&env::temp_dir())?,
        );
        sources.write_into(folder.path())?;
        let (readable, paths) = (
            [installations(ncu), vec![folder.path().into()]].concat(),
            [ncu, folder.path()].map(PathBuf::from),
        );
        let mut program = program.for_case(
            case,
            Scrutiny::Profiler(Arc::new(move || command(&paths[0], &paths[1])), readable),
        );
        program.launch.call_limit = program.launch.call_limit * SLOWDOWN + SET_UP;

        let _alone = Lock::own_machine(self.observer)?;
        let mut worker = match self.between_checks(&program, case, &data, Worker::begin_profiling) {
            Ok((_, worker)) => worker,
            Err(halt) => return Err(unprofiled(halt.into_finding()?)),
        };
        worker.iter_mut().for_each(Worker::dismiss);
        let written = folder.path().join(REPORT);
        if !written.is_file() {
            let finding = Finding::new(Kind::Machine, "it profiled no kernel");
            return Err(unprofiled(
                worker
                    .into_iter()
                    .fold(finding, |finding, worker| worker.end_with(finding)),
            ));
        }
        Ok(folders::write_atomically(
            report,
            &fs::read(&written).or_cannot_read(&written)?,
        )?)
    }
}
