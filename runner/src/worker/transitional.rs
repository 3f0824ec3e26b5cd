//! TRANSITIONAL: the old names.
#![allow(non_snake_case)]

use std::path::PathBuf;

use super::config::Tool;
use super::*;

pub type Launch = WorkerConfig;
pub type Scrutiny = Instrumentation;
pub type Relay = WorkerPool;
pub type Standby = PrespawnedWorker;
pub type Ended<T> = WorkerResult<T>;
pub type Called = FinishedCall;
pub type Extent = ArrayLocation;
pub type Memory = WorkerMemory;
pub type Seen = ApiCall;
pub type Imports = LibraryUse;
pub type Given<'a> = InputBytes<'a>;

impl<'a> InputBytes<'a> {
    pub fn Held(bytes: &'a [u8]) -> Self {
        Self::Stored(bytes)
    }
    #[allow(clippy::type_complexity)]
    pub fn Drawn(draw: Box<dyn Fn(usize, &mut [u8]) + Sync + 'a>) -> Self {
        Self::Generated(draw)
    }
}

impl Instrumentation {
    pub fn Sanitizer(tool: Tool) -> Self {
        Self::ComputeSanitizer(tool)
    }
    pub fn Profiler(tool: Tool, readable: Vec<PathBuf>) -> Self {
        Self::NsightCompute { tool, readable }
    }
    pub fn Addresses(runtime: PathBuf) -> Self {
        Self::AddressSanitizer(runtime)
    }
}

impl WorkerPool {
    pub fn take_standby(&mut self) -> Option<PrespawnedWorker> {
        self.take_prespawned()
    }
    pub fn start_next(&mut self, next: Option<&WorkerConfig>) {
        self.prespawn(next);
    }
    pub fn settle(&mut self) {
        self.wait_until_idle();
    }
}

impl Worker {
    pub fn unwatch(self) -> Result<Self, Halt> {
        self.stop_watching()
    }
    pub fn take_seen(&mut self) -> Vec<ApiCall> {
        self.take_api_calls()
    }
    pub fn imports(&self) -> LibraryUse {
        self.library_use()
    }
}
