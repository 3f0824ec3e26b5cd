//! Makes a worker ready for its backend. This is the one file outside `backend` that matches on it.

use std::path::Path;
use std::time::Duration;

use super::arena::WorkerArena;
use super::config::{Instrumentation, WorkerConfig};
use super::connection::{Connection, SETUP_LIMIT};
use super::protocol::{Reply, Request};
use crate::backend::Backend;
use crate::emulator::{EmulatorSettings, STEPS_BETWEEN_HEARTBEATS};
use crate::outcome::faults::process::{ProcessFault, SetupCause, SetupStep, WorkerPhase};
use crate::outcome::{Finding, Halt};
use crate::spec::Form;

/// CUDA's libraries load their kernels on first use, which is no fault of the submission's.
const FIRST_USE_OF_GPU: Duration = Duration::from_secs(10);

/// The time that the emulator may take between two heartbeats. It is the budget of steps, and not
/// the time limit, that ends an endless kernel there.
const BETWEEN_HEARTBEATS: Duration = Duration::from_secs(10);

/// What Oclgrind may take beyond the time limit of a call, before the case is skipped.
const TIME_FOR_OCLGRIND: Duration = Duration::from_secs(10);

/// The heartbeats that are accepted beyond those that a call's budget of steps accounts for.
const SPARE_HEARTBEATS: u64 = 2;

/// What a backend adds to a worker.
#[derive(Default)]
pub struct BackendSetup {
    /// The device memory for the arrays, if the entry point takes them on the device.
    pub arena: Option<WorkerArena>,
    /// Added to every time limit.
    pub extra_time: Duration,
    /// Added to the time limits of loading and of the first call.
    pub first_use_time: Duration,
}

/// The request that a new worker can work on at once, while the runner does something else.
pub fn opening_request(config: &WorkerConfig) -> Option<Request> {
    match config.backend() {
        Backend::Gpu(_) => Some(Request::ClaimGpu {
            needed_bytes: config.array_bytes() as u64,
        }),
        Backend::Cpu | Backend::Emulator(_) | Backend::Oclgrind(_) => None,
    }
}

/// Finishes the set-up of a worker that has answered its opening request and has loaded nothing.
/// `form` is that of the entry point, and `scratch` is the worker's temporary folder.
pub fn prepare_backend(
    worker: &mut Connection,
    config: &WorkerConfig,
    form: Form,
    scratch: &Path,
) -> Result<BackendSetup, Halt> {
    let mut setup = BackendSetup::default();
    match config.backend() {
        Backend::Cpu => {}
        Backend::Gpu(_) => {
            setup.first_use_time = FIRST_USE_OF_GPU;
            if form.on_device() {
                setup.arena = Some(arena_on_gpu(worker, config, scratch)?);
            }
        }
        Backend::Emulator(settings) => {
            setup.extra_time = BETWEEN_HEARTBEATS;
            start_emulator(worker, *settings)?;
            if form.on_device() {
                setup.arena = Some(WorkerArena::in_worker(worker, config.array_bytes())?);
            }
        }
        Backend::Oclgrind(_) => setup.extra_time = TIME_FOR_OCLGRIND,
    }
    if let Some(opencl) = &config.opencl {
        open_opencl(worker, &opencl.loader, config.backend())?;
    }
    Ok(setup)
}

/// A driver that is missing or broken shows here, before any of the submission's code has run.
fn open_opencl(worker: &mut Connection, loader: &Path, backend: &Backend) -> Result<(), Halt> {
    let request = Request::OpenOpenCl {
        loader: loader.into(),
        driver: backend.opencl_driver()?,
    };
    let cause = match worker.ask(&request, SETUP_LIMIT, WorkerPhase::OpeningGpu) {
        Ok(Reply::Unable(reason)) => SetupCause::Reported(reason),
        Ok(_) => return Ok(()),
        Err(fault) => SetupCause::Fault(Box::new(fault)),
    };
    let step = if backend.is_real_gpu() {
        SetupStep::OpenOpenCl
    } else {
        SetupStep::StartOclgrind
    };
    Err(Finding::of(ProcessFault::SetupFailed { step, cause }).into())
}

/// A tool sees only the allocations of the process that it runs, so under one there is no keeper.
fn arena_on_gpu(
    worker: &mut Connection,
    config: &WorkerConfig,
    scratch: &Path,
) -> Result<WorkerArena, Halt> {
    let bytes = config.array_bytes();
    match config.instrumentation() {
        Instrumentation::ComputeSanitizer(_) => {
            let mut arena = WorkerArena::in_worker(worker, bytes)?;
            arena.separates_arrays = true;
            Ok(arena)
        }
        Instrumentation::NsightCompute { .. } => WorkerArena::in_worker(worker, bytes),
        Instrumentation::None
        | Instrumentation::Watcher(_)
        | Instrumentation::AddressSanitizer(_) => {
            WorkerArena::with_keeper_if_possible(worker, bytes, scratch)
        }
    }
}

fn start_emulator(worker: &mut Connection, settings: EmulatorSettings) -> Result<(), Halt> {
    worker.accept_notices(settings.card.steps / STEPS_BETWEEN_HEARTBEATS + SPARE_HEARTBEATS);
    worker
        .ask_for_gpu_work(&Request::Emulate(settings))
        .map_err(Finding::of)?;
    Ok(())
}
