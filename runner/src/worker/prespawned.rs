//! A worker that has loaded nothing yet, and opens the GPU while the runner does other work.

use std::path::PathBuf;
use std::{env, fs, mem};

use super::config::{Code, WorkerConfig};
use super::connection::Connection;
use super::protocol::Request;
use super::setup;
use crate::build::BuiltLibrary;
use crate::error::{IoContext, Result};
use crate::machine::folders::{self, Scratch};
use crate::outcome::{Finding, Halt};

/// A worker's process, started ahead of the moment at which `Worker::load` needs it.
pub struct PrespawnedWorker {
    pub(super) connection: Connection,
    pub(super) folders: WorkerFolders,
    state: StartState,
}

/// The temporary folders of a worker, which are deleted when this is dropped.
pub(super) struct WorkerFolders {
    /// The folder that the worker can write.
    pub scratch: Scratch,
    /// A folder that the worker can only read, for a library that was not yet built when the
    /// sandbox was closed.
    inbox: Option<Scratch>,
}

/// What the runner has yet to read from a new worker.
enum StartState {
    /// Its first message.
    Starting,
    /// Its first message, and its answer to the opening request.
    StartingAndOpening,
    /// Nothing.
    Ready,
}

impl PrespawnedWorker {
    /// Starts a worker, and waits for neither the process nor the GPU.
    pub fn start(config: &WorkerConfig) -> Result<Self> {
        let folders = WorkerFolders::create(&config.code)?;
        let inbox = folders.inbox.as_ref().map(Scratch::path);
        let mut connection = Connection::spawn(config.job(folders.scratch.path(), inbox)?)?;

        let state = match setup::opening_request(config) {
            Some(request) => {
                connection.send(&request);
                StartState::StartingAndOpening
            }
            None => StartState::Starting,
        };
        Ok(Self {
            connection,
            folders,
            state,
        })
    }

    /// Waits until the process has started, and has opened the GPU if it uses one.
    pub(super) fn wait_until_ready(&mut self) -> Result<(), Halt> {
        match mem::replace(&mut self.state, StartState::Ready) {
            StartState::Ready => {}
            StartState::Starting => self.connection.await_start()?,
            StartState::StartingAndOpening => {
                self.connection.await_start()?;
                self.connection.await_gpu_work().map_err(Finding::of)?;
            }
        }
        Ok(())
    }

    /// Whether the worker finds so much of the GPU's memory free.
    pub(super) fn finds_gpu_memory_free(&mut self, needed_bytes: u64) -> bool {
        let request = Request::ClaimGpu { needed_bytes };
        match self.connection.ask_for_gpu_work(&request) {
            Ok(_) => true,
            Err(fault) => {
                tracing::debug!("the GPU has no room for two workers at once: {fault:?}");
                false
            }
        }
    }

    /// Puts the library where the worker can read it, and returns that path.
    pub(super) fn deliver(&self, library: &BuiltLibrary) -> Result<PathBuf> {
        let Some(inbox) = &self.folders.inbox else {
            return Ok(library.path.clone());
        };
        let path = inbox.path().join(folders::name_of(&library.path));
        fs::copy(&library.path, &path).or_cannot_write(&path)?;
        Ok(path)
    }
}

impl WorkerFolders {
    fn create(code: &Code) -> Result<Self> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let inbox = match code {
            Code::Library { built: None, .. } => Some(folders::scratch_in(&folders::cache()?)?),
            Code::Library { .. } | Code::Script(_) => None,
        };
        Ok(Self { scratch, inbox })
    }
}
