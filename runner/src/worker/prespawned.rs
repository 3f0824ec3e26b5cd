//! A worker that has loaded nothing, and opens the GPU while the runner does other work.

use std::fs;
use std::path::PathBuf;

use super::link::Link;
use super::protocol::Request;
use super::{Code, WorkerConfig};
use crate::build::Built;
use crate::error::{IoContext, Result};
use crate::machine::folders::{self, Scratch};

pub struct PrespawnedWorker {
    pub(super) link: Link,
    pub(super) scratch: Scratch,
    /// For a library that was not yet built when the sandbox was closed. The worker can only read there.
    pub(super) inbox: Option<Scratch>,
    is_starting: bool,
    opens_gpu: bool,
}

impl PrespawnedWorker {
    /// Waits for neither the process nor the GPU.
    pub fn start(launch: &WorkerConfig) -> Result<Self> {
        let scratch = folders::scratch_in(&std::env::temp_dir())?;
        let is_unbuilt = matches!(launch.code, Code::Library { built: None, .. });
        let inbox = is_unbuilt
            .then(|| folders::scratch_in(&folders::cache()?))
            .transpose()?;
        let mut link = Link::begin(launch.job(scratch.path(), inbox.as_ref().map(Scratch::path))?)?;
        let needed = launch.gpu_bytes.filter(|_| launch.is_on_gpu());
        needed.inspect(|&bytes| {
            link.send(&Request::ClaimGpu {
                needed_bytes: bytes as u64,
            })
        });
        Ok(Self {
            link,
            scratch,
            inbox,
            is_starting: true,
            opens_gpu: needed.is_some(),
        })
    }

    pub(super) fn wait(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_starting) {
            self.link.await_start()?;
            self.opens_gpu
                .then(|| self.link.finish_set_up())
                .transpose()?;
        }
        Ok(())
    }

    /// Of the GPU's memory.
    pub(super) fn finds_free(&mut self, needed_bytes: u64) -> bool {
        self.link
            .set_up(&Request::ClaimGpu { needed_bytes })
            .is_ok()
    }

    /// Where the worker can read the library.
    pub(super) fn deliver(&self, built: &Built) -> Result<PathBuf> {
        let Some(inbox) = &self.inbox else {
            return Ok(built.path.clone());
        };
        let path = inbox.path().join(folders::name_of(&built.path));
        fs::copy(&built.path, &path)
            .or_cannot_write(&path)
            .map(|_| path)
    }
}
