//! Has a worker repeat one call by itself. The times are its own word, so they are never ranked.

use std::time::Duration;

use super::link::SETUP_LIMIT;
use super::protocol::{Reply, Request};
use super::{Call, Worker, WorkerResult};
use crate::timing::Stretch;

/// A batch is one call, or as many as take far less than this.
const BATCH_LIMIT: Duration = Duration::from_secs(1);
/// A clock may read no time at all, and nothing can be divided by that.
const SHORTEST: f64 = 1e-9;

impl Worker {
    pub fn begin_sampling(&mut self, call: &Call) -> WorkerResult<()> {
        let (arrays, spans) = self.prepare(call)?;
        self.transfer(&Request::Upload { spans })?;
        let read_and_written = call
            .slots
            .iter()
            .zip(arrays)
            .filter(|(slot, _)| slot.is_output && slot.is_read);
        let restored = read_and_written.map(|(slot, at)| {
            let start = self.arena.as_ref().map_or(at.address as u64, |arena| {
                arena.address + (at.address - arena.staging) as u64
            });
            start..start.saturating_add(slot.parameter.bytes() as u64)
        });
        self.arrange(&Request::BeginSampling {
            restored: restored.filter(|array| !array.is_empty()).collect(),
        })
    }

    pub fn sample(&mut self, count: usize) -> WorkerResult<Vec<f64>> {
        match self.link.ask(
            &Request::Sample { count },
            self.call_limit + BATCH_LIMIT,
            "in a repeated call",
        )? {
            Reply::Sampled(seconds) if seconds.len() == count => {
                Ok(seconds.iter().map(|it| it.max(SHORTEST)).collect())
            }
            other => Err(self.failure(other)),
        }
    }

    pub fn begin_profiling(&mut self) -> WorkerResult<()> {
        self.arrange(&Request::Profile {})
    }

    /// What the tracer has told since this was last asked.
    pub fn take_trace(&mut self) -> Vec<Stretch> {
        std::mem::take(&mut self.link.traced)
    }

    fn arrange(&mut self, request: &Request) -> WorkerResult<()> {
        match self.link.ask(request, SETUP_LIMIT, "between calls")? {
            Reply::Done => Ok(()),
            other => Err(self.failure(other)),
        }
    }
}
