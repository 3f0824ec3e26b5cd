//! The workers on either side of a round. Opening a GPU and closing it take longer than many calls, so the last
//! worker ends and the next starts during a warm-up, which is not ranked.

use super::{PrespawnedWorker, Worker, WorkerConfig};

/// A GPU that has this many copies of a call's arrays free has room even for a warm-up that wastes it.
const COPIES_TO_SPARE: usize = 8;
const BYTES_FOR_LIBRARIES: usize = 2 << 30;
/// A worker that holds more of the host's memory would raise the peak if it lingered.
const LINGERING_BYTES: u64 = 3 << 29;

#[derive(Default)]
pub struct WorkerPool {
    leaving: Option<Worker>,
    standby: Option<PrespawnedWorker>,
}

/// The free memory with which no submission can notice its neighbours on the GPU.
pub fn room_to_share(launch: &WorkerConfig) -> Option<u64> {
    launch
        .gpu_bytes
        .map(|bytes| (COPIES_TO_SPARE * bytes + BYTES_FOR_LIBRARIES) as u64)
}

impl WorkerPool {
    /// Without one, the way is cleared for a worker that starts now.
    pub fn take_prespawned(&mut self) -> Option<PrespawnedWorker> {
        self.leaving.take_if(|_| self.standby.is_none());
        self.standby.take()
    }

    pub fn prespawn(&mut self, next: Option<&WorkerConfig>) {
        self.standby = next.and_then(|launch| PrespawnedWorker::start(launch).ok());
    }

    /// Waits until nothing is starting or ending. A worker that failed to start is started again in its own round.
    pub fn wait_until_idle(&mut self) {
        self.leaving = None;
        self.standby.take_if(|standby| standby.wait().is_err());
    }

    /// One that holds much memory, or any that the `next` may need, is waited for.
    pub fn retire(&mut self, worker: Option<Worker>, next: Option<&WorkerConfig>) {
        let needed = next.and_then(room_to_share);
        let has_room = self
            .standby
            .as_mut()
            .is_some_and(|it| needed.is_none_or(|bytes| it.finds_free(bytes)));
        self.leaving = worker
            .filter(|it| has_room && it.link.memory_bytes() < LINGERING_BYTES)
            .inspect(|worker| worker.link.kill());
    }
}
