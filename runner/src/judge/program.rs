//! A submission that is built and ready to run, and the ways in which its worker can be set up.

use crate::backend::Backend;
use crate::build::{Toolchain, Watcher, toolchain};
use crate::error::{Error, Result};
use crate::outcome::Halt;
use crate::spec::EntryPoint;
use crate::worker::{Instrumentation, WorkerConfig};

/// A submission that is ready to run.
#[derive(Clone)]
pub struct Program<'a> {
    name: &'a str,
    entry: &'a EntryPoint,
    config: WorkerConfig,
    /// The watcher, or why it could not be built. Only a real GPU has one.
    watcher: Option<Result<Watcher>>,
    may_use_streams: bool,
    /// Whether what its calls print and return is kept, to be shown.
    pub is_transcribed: bool,
}

impl<'a> Program<'a> {
    /// A program whose progress is reported under `name`.
    ///
    /// `watcher` is `None` unless the program runs on a real GPU. It is an error if the watcher
    /// could not be built.
    pub fn new(
        name: &'a str,
        entry: &'a EntryPoint,
        config: WorkerConfig,
        watcher: Option<Result<Watcher>>,
        may_use_streams: bool,
    ) -> Self {
        Self {
            name,
            entry,
            config,
            watcher,
            may_use_streams,
            is_transcribed: false,
        }
    }

    /// The name under which this program's progress is reported.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The function that the runner calls.
    pub fn entry(&self) -> &'a EntryPoint {
        self.entry
    }

    /// What this program's workers are started with, where nothing observes them.
    pub fn config(&self) -> &WorkerConfig {
        &self.config
    }

    /// What runs this program's code.
    pub fn backend(&self) -> &Backend {
        self.config.backend()
    }

    /// Whether this program runs where calls are watched, even if its watcher could not be built.
    pub fn has_watcher(&self) -> bool {
        self.watcher.is_some()
    }

    /// Whether each of its workers takes seconds to start, as Python does with its packages.
    pub(super) fn is_slow_to_start(&self) -> bool {
        self.config.code.script().is_some()
    }

    /// The same program, with its workers started in another way.
    pub fn with_config(&self, config: WorkerConfig) -> Self {
        Self {
            config,
            watcher: self.watcher.clone(),
            ..*self
        }
    }

    /// What a worker for the cases is started with. It is watched, and cheap to run beside others.
    pub fn config_for_cases(&self) -> WorkerConfig {
        let mut variables = vec![("OMP_WAIT_POLICY", "passive")];
        // With one hardware queue the GPU opens and closes in a third of the time, but several
        // streams could then wait for each other for ever.
        if !self.may_use_streams {
            variables.push(("CUDA_DEVICE_MAX_CONNECTIONS", "1"));
        }
        self.watched_config().with_variables(variables)
    }

    /// Makes `calls`, whose workers must have ended when it returns. What a script writes in them is
    /// undone, so that it can keep no answer for a later process.
    pub(super) fn leaving_no_files<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        match self.config.code.script() {
            Some(script) => script.with_folder_restored(calls)?,
            None => calls(),
        }
    }

    /// The toolchain of this program's language.
    pub(super) fn toolchain(&self) -> &'static dyn Toolchain {
        toolchain::of(self.entry.language)
    }

    /// Whether this program has a watcher that was built.
    pub(super) fn can_be_watched(&self) -> bool {
        matches!(self.watcher, Some(Ok(_)))
    }

    /// Why this program's watcher could not be built, if it could not.
    pub(super) fn watcher_error(&self) -> Option<&Error> {
        self.watcher.as_ref()?.as_ref().err()
    }

    /// What a worker for untimed calls is started with: the watcher, if there is one.
    pub(super) fn watched_config(&self) -> WorkerConfig {
        let instrumentation = match &self.watcher {
            Some(Ok(watcher)) => Instrumentation::Watcher(watcher.clone()),
            Some(Err(error)) => {
                tracing::debug!("the calls of {} go unwatched: {error}", self.name);
                Instrumentation::None
            }
            None => Instrumentation::None,
        };
        self.config.clone().with_instrumentation(instrumentation)
    }
}
