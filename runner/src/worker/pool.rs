//! The worker pool: the workers on either side of a timed round.
//!
//! Opening a GPU and closing it take longer than many calls. So the last round's worker ends, and
//! the next round's starts, during a warm-up, which is not ranked.

use super::config::WorkerConfig;
use super::handle::Worker;
use super::prespawned::PrespawnedWorker;
use crate::machine::capacity;

/// At most one worker that is ending, and one that is starting.
#[derive(Default)]
pub struct WorkerPool {
    /// The last round's worker, which has been killed. Dropping it waits for its end.
    ending: Option<Worker>,
    /// The next round's worker.
    prespawned: Option<PrespawnedWorker>,
}

impl WorkerPool {
    /// The worker that was started for this round. If there is none, this waits for the last
    /// round's worker to end, which clears the way for one that starts now.
    pub fn take_prespawned(&mut self) -> Option<PrespawnedWorker> {
        if self.prespawned.is_none() {
            self.ending = None;
        }
        self.prespawned.take()
    }

    /// Starts the next round's worker, if there is one. A worker that fails to start is started
    /// again in its own round, which then reports the failure.
    pub fn prespawn(&mut self, next: Option<&WorkerConfig>) {
        self.prespawned = match next.map(PrespawnedWorker::start) {
            None => None,
            Some(Ok(worker)) => Some(worker),
            Some(Err(error)) => {
                tracing::debug!("the next worker will start in its own round: {error}");
                None
            }
        };
    }

    /// Waits until no worker is starting or ending, so that the machine is quiet for timed calls.
    pub fn wait_until_idle(&mut self) {
        self.ending = None;
        if let Some(worker) = &mut self.prespawned
            && let Err(halt) = worker.wait_until_ready()
        {
            tracing::debug!("the next worker will start again in its own round: {halt:?}");
            self.prespawned = None;
        }
    }

    /// Ends the worker of a finished round. It may end in the background, unless it holds much of
    /// the host's memory, or memory of the GPU that the `next` worker may need.
    pub fn retire(&mut self, worker: Option<Worker>, next: Option<&WorkerConfig>) {
        let has_room = self.has_room_for(next);
        match worker {
            Some(worker) if has_room && capacity::is_easily_spared(worker.memory_bytes()) => {
                worker.kill();
                self.ending = Some(worker);
            }
            _ => {
                drop(worker);
                self.ending = None;
            }
        }
    }

    /// Whether the next worker has started, and could not notice another one on the GPU.
    fn has_room_for(&mut self, next: Option<&WorkerConfig>) -> bool {
        let Some(prespawned) = &mut self.prespawned else {
            return false;
        };
        match next.and_then(WorkerConfig::gpu_memory_to_share) {
            Some(bytes) => prespawned.finds_gpu_memory_free(bytes),
            None => true,
        }
    }
}
