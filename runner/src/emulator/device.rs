//! The emulated card's state, which kernels and the runtime share.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, RandomState};

use super::memory::Memory;
use super::memory::origins::{OriginId, Origins};
use super::memory::races::{History, Stamp};
use super::memory::streams::{Side, Streams, Work};
use super::sites::Sites;
use super::trace::Trace;
use super::traffic::Traffic;
use super::{Notice, Settings, findings};
use crate::outcome::{Finding, Kind};

/// Of the notices that let a call go on.
const MAX_NOTICES: usize = 64;

pub type Listener = &'static (dyn Fn(Notice) + Sync);

pub struct Device {
    pub settings: Settings,
    pub memory: Memory,
    pub history: History,
    pub streams: Streams,
    pub origins: Origins,
    pub sites: Sites,
    pub traffic: Traffic,
    /// Since the process began.
    pub steps: u64,
    /// The step at which this call's budget is spent.
    pub last_step: u64,
    /// When the latest launch began, or a block of it ended.
    pub progressed: u64,
    /// A dry run has handed the host a result that was never computed, so what it does next proves little.
    pub is_misled: bool,
    listener: Listener,
    told: (RandomState, HashSet<u64>),
}

/// Tells why, and ends the process.
pub fn end(listener: Listener, notice: Notice) -> ! {
    listener(notice);
    // SAFETY: no destructor of the submission's runs, as it could call the emulator again.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(1)
    }
}

impl Device {
    pub fn new(settings: Settings, listener: Listener) -> Self {
        Self {
            settings,
            memory: Memory::new(settings.card.memory_bytes),
            history: History::default(),
            streams: Streams::default(),
            origins: Origins::default(),
            sites: Sites::default(),
            traffic: Traffic::default(),
            steps: 0,
            last_step: settings.card.steps,
            progressed: 0,
            is_misled: false,
            listener,
            told: Default::default(),
        }
    }

    /// Stamps start again, which keeps them within 32 bits.
    pub fn begin_call(&mut self) {
        self.wait_for_all();
        self.memory.allocations.values_mut().flat_map(|each| &mut each.region.shadow).for_each(|shadow| shadow.clear());
        (self.history, self.traffic, self.told) = Default::default();
        self.origins.forget_readers();
        self.last_step = self.steps + self.settings.card.steps;
    }

    pub fn tell(&self, notice: Notice) {
        (self.listener)(notice);
    }

    /// Whether nothing has been told about `subject` in this call, and there is room to.
    pub fn is_news(&mut self, subject: impl Hash) -> bool {
        let (hasher, told) = &mut self.told;
        told.len() < MAX_NOTICES && told.insert(hasher.hash_one(subject))
    }

    pub fn fault(&self, finding: Finding) -> ! {
        end(self.listener, if self.is_misled { Notice::OverBudget(None) } else { Notice::Fault(finding) })
    }

    pub fn give_up(&self, stuck: Option<Finding>) -> ! {
        end(self.listener, Notice::OverBudget(stuck))
    }

    /// For work that is done natively. A dry run has its time limit instead.
    pub fn charge(&mut self, steps: u64) {
        self.steps += if self.settings.is_dry { 0 } else { steps };
        if self.steps > self.last_step {
            self.give_up(None);
        }
    }

    /// Returns the stamp below which all accesses come before this work's.
    pub fn start_work(&mut self, stream: u64, what: String, trace: Trace) -> Stamp {
        self.charge(100);
        self.history.start_work();
        self.streams.start(stream, Work { started: self.history.started, what, trace });
        self.streams.horizon(Side::CurrentWork).unwrap_or(self.history.started)
    }

    pub fn wait_for_all(&mut self) {
        self.streams.wait_for_all();
        self.history.forget();
    }

    /// `what` says how the value came to matter.
    pub fn uninitialised(&self, what: &str, origin: OriginId) -> Finding {
        let (place, note, help) = self.origins.explain(origin);
        findings::at(place, Finding::new(Kind::Uninitialised, what).note(note).help(help))
    }

    pub fn escaped(&mut self, origin: OriginId) {
        if self.is_news(("escaped", origin)) {
            self.tell(Notice::Escaped(self.uninitialised("the result depends on an uninitialised value", origin)));
        }
    }
}
