//! Opening a GPU and closing it take longer than many calls. So a worker can be started ahead, and left to end by itself.

use tempfile::TempDir;

use super::link::Link;
use super::protocol::Request;
use super::{Launch, Worker};
use crate::error::Result;
use crate::machine::folders;

/// A worker that has loaded nothing.
pub struct Standby {
    link: Link,
    folder: TempDir,
    is_opening_gpu: bool,
}

impl Standby {
    /// Does not wait for the GPU.
    pub fn start(launch: &Launch) -> Result<Self> {
        let folder = folders::scratch_in(&std::env::temp_dir())?;
        let mut link = Link::spawn(launch.job(folder.path())?)?;
        let needed = launch.gpu_bytes.filter(|_| launch.is_on_gpu());
        needed.inspect(|&bytes| link.send(&Request::ClaimGpu { needed_bytes: bytes as u64 }));
        Ok(Self { link, folder, is_opening_gpu: needed.is_some() })
    }

    fn wait(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_opening_gpu) { self.link.finish_set_up().map(drop) } else { Ok(()) }
    }

    pub(super) fn ready(mut self) -> Result<(Link, TempDir)> {
        self.wait().map(|()| (self.link, self.folder))
    }
}

/// The workers on either side of a round. The last ends and the next starts during its warm-up, which is not ranked.
pub struct Relay {
    /// The GPU has memory for three workers.
    has_room: bool,
    leaving: Option<Worker>,
    standby: Option<Standby>,
}

impl Relay {
    pub fn new(has_room: bool) -> Self {
        Self { has_room, leaving: None, standby: None }
    }

    /// Without one, the way is cleared for a worker that starts now.
    pub fn take_standby(&mut self) -> Option<Standby> {
        self.leaving.take_if(|_| self.standby.is_none());
        self.standby.take()
    }

    /// Starts the next round's worker. Returns whether anything is now starting or ending.
    pub fn stir(&mut self, next: Option<&Launch>) -> bool {
        self.standby = next.filter(|_| self.has_room).and_then(|launch| Standby::start(launch).ok());
        self.standby.is_some() || self.leaving.is_some()
    }

    /// Waits until nothing is. A worker that failed to start is started again in its own round.
    pub fn settle(&mut self) {
        self.leaving = None;
        self.standby.take_if(|standby| standby.wait().is_err());
    }

    pub fn retire(&mut self, worker: Option<Worker>) {
        self.leaving = worker.filter(|_| self.has_room).inspect(|worker| worker.link.kill());
    }
}
