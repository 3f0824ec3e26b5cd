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
use super::{Notice, STEPS_BETWEEN_SIGNS, Settings};
use crate::outcome::{Finding, Kind};

/// Of the notices that let a call go on.
const MAX_NOTICES: usize = 64;
/// What native work costs in steps.
pub const BYTES_IN_A_STEP: u64 = 1024;
const STEPS_FOR_A_LAUNCH: u64 = 1000;
/// So many launches and copies in a call that used up the budget point to a loop on the host.
const MANY_WORKS: u64 = 1000;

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
    /// The step at which to see whether it is.
    pub next_look: u64,
    /// The launches and copies of this call, and the latest.
    works: (u64, Trace),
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
            next_look: 0,
            works: Default::default(),
            progressed: 0,
            is_misled: false,
            listener,
            told: Default::default(),
        }
    }

    /// Stamps start again, which keeps them within 32 bits.
    pub fn begin_call(&mut self) {
        self.wait_for_all();
        self.memory
            .allocations
            .values_mut()
            .flat_map(|each| &mut each.region.shadow)
            .for_each(|shadow| shadow.clear());
        (
            self.history,
            self.traffic,
            self.told,
            self.works,
            self.next_look,
        ) = Default::default();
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

    pub fn suspect(&mut self, subject: impl Hash, finding: impl FnOnce() -> Finding) {
        if self.is_news(subject) {
            self.tell(Notice::Suspect(finding().into()));
        }
    }

    pub fn mislead(&mut self) {
        if !std::mem::replace(&mut self.is_misled, true) {
            self.tell(Notice::Misled);
        }
    }

    pub fn fault(&self, finding: Finding) -> ! {
        end(
            self.listener,
            if self.is_misled {
                Notice::OverBudget(None)
            } else {
                Notice::Fault(finding.into())
            },
        )
    }

    /// `stuck` is about a block that used up the budget alone.
    pub fn give_up(&self, stuck: Option<Finding>) -> ! {
        let (count, latest) = self.works;
        let looping = (count >= MANY_WORKS).then(|| {
            let finding = Finding::new(
                Kind::Timeout,
                format!("host code was still going after {count} launches and copies"),
            );
            finding
                .help("look for a loop around this line that never ends")
                .at(latest.place())
        });
        end(
            self.listener,
            Notice::OverBudget(stuck.or(looping).map(Into::into)),
        )
    }

    pub fn has_steps_left(&mut self) -> bool {
        if self.steps > self.next_look {
            self.tell(Notice::Busy);
            self.next_look = self.last_step.min(self.steps + STEPS_BETWEEN_SIGNS);
        }
        self.steps <= self.last_step
    }

    /// For work that is done natively. A dry run has its time limit instead.
    pub fn charge(&mut self, steps: u64) {
        self.steps += if self.settings.is_dry { 0 } else { steps };
        if !self.has_steps_left() {
            self.give_up(None);
        }
    }

    /// Returns the stamp below which all accesses come before this work's.
    pub fn start_work(&mut self, stream: u64, what: String, trace: Trace) -> Stamp {
        self.works = (self.works.0 + 1, trace);
        self.charge(STEPS_FOR_A_LAUNCH);
        self.history.start_work();
        self.streams.start(
            stream,
            Work {
                started: self.history.started,
                what,
                trace,
            },
        );
        self.streams
            .horizon(Side::CurrentWork)
            .unwrap_or(self.history.started)
    }

    pub fn wait_for_all(&mut self) {
        self.streams.wait_for_all();
        self.history.forget();
    }

    /// `what` says how the value came to matter.
    pub fn uninitialised(&self, what: &str, origin: OriginId) -> Finding {
        let (place, note, help) = self.origins.explain(origin);
        Finding::new(Kind::Uninitialised, what)
            .note(note)
            .help(help)
            .at(place)
    }

    pub fn escaped(&mut self, origin: OriginId) {
        if self.is_news(("escaped", origin)) {
            self.tell(Notice::Escaped(
                self.uninitialised("the result depends on an uninitialised value", origin)
                    .into(),
            ));
        }
    }
}
