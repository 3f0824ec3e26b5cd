//! The state of the emulated GPU, which kernels and the runtime share, and its budget of steps.

use std::collections::HashMap;

use super::children::ChildQueue;
use super::memory::{Allocations, OriginId, Origins, UNKNOWN};
use super::notice::{
    BlockCoverage, LaunchProgress, LocatedFault, Notice, STEPS_BETWEEN_HEARTBEATS,
};
use super::races::{AccessHistory, Streams, Timestamp, Viewpoint, Work};
use super::reporter::{NoticeListener, Reporter, Topic};
use super::settings::EmulatorSettings;
use super::sites::{SiteId, SiteTable};
use super::textures::TextureTable;
use super::trace::HostTrace;
use super::traffic::Traffic;
use crate::outcome::faults::emulator::{EmulatorFault, WorkName};

/// Copying or filling this many bytes natively costs one step.
pub const BYTES_PER_STEP: u64 = 1024;
/// The steps that starting any launch or copy costs.
const STEPS_PER_WORK: u64 = 1000;
/// So many launches and copies, in a call that used up its steps, point to a loop on the host.
const WORKS_IN_A_HOST_LOOP: u64 = 1000;
/// What a launch or a copy costs once the host has had unknown results. It may well be waiting for
/// one of them to change, which the budget should end soon.
const STEPS_PER_MISLED_WORK: u64 = 10 * STEPS_PER_WORK;
/// In a sample, one part in this many of the budget is kept for starting work and for copies.
const RESERVE_DIVISOR: u64 = 4;
/// A sample of one launch or call takes one part in this many of the steps that can be spent.
const SAMPLE_DIVISOR: u64 = 16;
/// The addresses of blocks that do not run may take this many times the budget. Such a step checks
/// nothing, and runs on any core.
const ADDRESS_STEPS_PER_STEP: u64 = 8;

/// In a whole program, work that would start after this timestamp starts a new history.
const LAST_START_OF_WORK: Timestamp = 1 << 29;

/// A launch that passes this timestamp forgets its accesses so far. The history then holds 32
/// million events, in 400 MB.
const LAST_TIMESTAMP: Timestamp = 1 << 30;

/// The emulated GPU.
pub struct EmulatedDevice {
    pub settings: EmulatorSettings,
    pub memory: Allocations,
    pub history: AccessHistory,
    pub streams: Streams,
    pub textures: TextureTable,
    pub children: ChildQueue,
    pub origins: Origins,
    pub sites: SiteTable,
    pub traffic: Traffic,
    pub reporter: Reporter,
    /// The steps since the process began. A step is one instruction of one warp.
    pub steps: u64,
    /// The last step that the current call may take.
    pub last_step: u64,
    /// Once `steps` is past this, [`Self::has_steps_left`] must be asked.
    pub next_budget_check: u64,
    next_heartbeat: u64,
    /// The step at which the latest launch began, or a block of it ended.
    pub last_progress: u64,
    /// Once `steps` is past this, a sample gives up the blocks that run.
    pub last_step_of_launch: u64,
    /// The steps that this call has left for the addresses of blocks that do not run.
    pub address_steps_left: u64,
    pub coverage: BlockCoverage,
    /// How often a thread has changed memory or read the clock, either of which could end a wait.
    pub changes: u64,
    /// The call runs its blocks and warps backwards, and has garbage in unwritten memory.
    pub is_contrary: bool,
    /// The first race between each two sites in the calls of this case, the lesser site first.
    pub races: HashMap<[SiteId; 2], LocatedFault>,
    /// The number of launches and copies that the host has made in the current call.
    pub work_count: u64,
    latest_work: HostTrace,
    /// The number of grids that have started, in all calls.
    pub launch_count: u64,
    /// The launch that now runs.
    pub progress: Option<LaunchProgress>,
    /// What `changes` was at a whole program's last heartbeat.
    changes_at_heartbeat: Option<u64>,
    /// What it was at the heartbeat before that.
    earlier_changes: Option<u64>,
}

impl EmulatedDevice {
    /// An idle device with nothing allocated.
    pub fn new(settings: EmulatorSettings, listener: NoticeListener) -> Self {
        Self {
            settings,
            memory: Allocations::new(
                settings.card.memory_bytes,
                settings.unknown_marker,
                !settings.is_strict(),
            ),
            history: AccessHistory::default(),
            streams: Streams::default(),
            textures: TextureTable::default(),
            children: ChildQueue::default(),
            origins: Origins::default(),
            sites: SiteTable::default(),
            traffic: Traffic::default(),
            reporter: Reporter::new(listener, settings.is_strict()),
            steps: 0,
            last_step: settings.card.steps,
            next_budget_check: 0,
            next_heartbeat: 0,
            last_progress: 0,
            last_step_of_launch: u64::MAX,
            address_steps_left: 0,
            coverage: BlockCoverage::default(),
            changes: 0,
            is_contrary: false,
            races: HashMap::new(),
            work_count: 0,
            latest_work: HostTrace::default(),
            launch_count: 0,
            progress: None,
            changes_at_heartbeat: None,
            earlier_changes: None,
        }
    }

    /// Gives the next call of the submission a fresh budget. Memory keeps its contents. `number`
    /// counts the calls before it in its case.
    pub fn begin_call(&mut self, number: usize) {
        self.is_contrary = self.settings.is_contrary_in(number);
        if number == 0 {
            self.races.clear();
        }
        self.coverage = BlockCoverage::default();
        self.address_steps_left = ADDRESS_STEPS_PER_STEP * self.settings.card.steps;

        self.restart_history();

        self.traffic = Traffic::default();
        self.reporter.begin_call();
        self.origins.forget_readers();
        self.work_count = 0;
        self.latest_work = HostTrace::default();
        self.next_budget_check = 0;
        self.last_step = self.steps + self.settings.card.steps;
    }

    /// Has timestamps start again, which keeps them within 32 bits. All work counts as over.
    fn restart_history(&mut self) {
        self.wait_for_all();
        self.print_awaited_output();
        self.memory.forget_accesses();
        self.history = AccessHistory::default();
    }

    /// Whether the running blocks must pause, so that the history can be emptied. The budget of a
    /// call ends it before its timestamps run out.
    pub fn is_history_full(&self) -> bool {
        self.settings.is_whole_program && self.history.now() > LAST_TIMESTAMP
    }

    /// Whether a whole program has changed no memory for two heartbeats, and so may be stuck.
    pub fn is_stalled(&self) -> bool {
        self.earlier_changes == Some(self.changes)
    }

    fn send_heartbeat(&mut self) {
        self.next_heartbeat = self.steps + STEPS_BETWEEN_HEARTBEATS;
        if !self.settings.is_whole_program {
            return self.reporter.send(Notice::Busy);
        }

        self.earlier_changes = self.changes_at_heartbeat.replace(self.changes);
        self.reporter.send(match &self.progress {
            Some(progress) => Notice::Progress(progress.clone()),
            None => Notice::Busy,
        });
    }

    /// Whether the call is within its budget. It also sends a heartbeat when one is due.
    pub fn has_steps_left(&mut self) -> bool {
        if self.steps > self.next_heartbeat {
            self.send_heartbeat();
        }
        let last_step = self.last_step.min(self.last_step_of_launch);
        self.next_budget_check = last_step.min(self.next_heartbeat);
        self.steps <= self.last_step
    }

    /// The steps that launches and library calls can still spend in a sample.
    pub fn spendable_steps(&self) -> u64 {
        if self.settings.is_dry {
            return 0;
        }
        let reserve = self.settings.card.steps / RESERVE_DIVISOR;
        self.last_step.saturating_sub(self.steps + reserve)
    }

    /// The steps that a sample of the next launch or call should take. There is no limit unless
    /// the settings ask for samples.
    pub fn allowance(&self) -> u64 {
        if !self.settings.samples {
            return u64::MAX;
        }
        self.spendable_steps() / SAMPLE_DIVISOR
    }

    /// Has a sample give up the blocks that run once they have taken `steps` more.
    pub fn limit_launch(&mut self, steps: u64) {
        self.last_step_of_launch = self.steps.saturating_add(steps);
        self.next_budget_check = 0;
    }

    /// Counts steps for work that is done natively, and gives up if they exceed the budget.
    pub fn charge(&mut self, steps: u64) {
        self.steps += steps;
        if !self.has_steps_left() {
            self.give_up(None);
        }
    }

    /// Ends a call that is over its budget. `endless_block` is for a block that used it up alone.
    pub fn give_up(&self, endless_block: Option<LocatedFault>) -> ! {
        let cause = endless_block.or_else(|| self.endless_host_loop());
        self.reporter.exit_with(Notice::OverBudget(cause))
    }

    fn endless_host_loop(&self) -> Option<LocatedFault> {
        if self.work_count < WORKS_IN_A_HOST_LOOP || self.settings.samples {
            return None;
        }
        Some(LocatedFault {
            fault: EmulatorFault::EndlessHostLoop {
                launches_and_copies: self.work_count,
            },
            place: self.latest_work.place(),
        })
    }

    /// Begins a launch or a copy on a stream, and returns its happens-before frontier.
    pub fn start_work(&mut self, stream: u64, name: WorkName, trace: HostTrace) -> Timestamp {
        self.work_count += 1;
        self.latest_work = trace;
        self.charge(if self.reporter.is_misled() {
            STEPS_PER_MISLED_WORK
        } else {
            STEPS_PER_WORK
        });

        if self.settings.is_whole_program && self.history.now() > LAST_START_OF_WORK {
            self.restart_history();
        }

        let started = self.history.start_work();
        let work = Work {
            started,
            name,
            trace,
        };
        self.streams.start(stream, work);
        let oldest_pending = self.streams.frontier(Viewpoint::CurrentWork);
        oldest_pending.unwrap_or(started)
    }

    /// Has the host wait for all work, as `cudaDeviceSynchronize` does.
    pub fn wait_for_all(&mut self) {
        self.streams.wait_for_all();
        self.history.forget();
    }

    /// Tells that a value of this origin has reached the host.
    pub fn report_tainted_result(&mut self, origin: OriginId) {
        if origin == UNKNOWN {
            return self.reporter.mark_misled();
        }
        if self.reporter.is_new(Topic::UninitialisedResult(origin)) {
            let fault = self.origins.blame_result(origin);
            self.reporter.send(Notice::Escaped(fault));
        }
    }

    /// Tells that a whole program shows a value of this origin. A submission has its answer judged.
    pub fn report_shown_value(&mut self, origin: OriginId) {
        if self.settings.is_whole_program && self.reporter.is_new(Topic::ShownValue(origin)) {
            let fault = self.origins.blame_result(origin);
            self.reporter.send(Notice::Shown(fault));
        }
    }

    /// Prints the text of the launches that the host has waited for.
    pub fn print_awaited_output(&mut self) {
        self.reporter.kernel_output.print_all_but(|launch| {
            let pending = self
                .streams
                .pending_work_at(launch.started, Viewpoint::Host);
            pending.is_some()
        });
    }

    /// Stands for work that a sample leaves out, and that could write anywhere.
    pub fn mark_all_unknown(&mut self) {
        for region in self.memory.regions_mut() {
            region.mark(0, region.size(), UNKNOWN);
        }
    }

    /// Tells if some work has left unknown bytes in memory that the host reads directly.
    pub fn report_unknown_on_host(&mut self) {
        if self.settings.samples && self.memory.regions().any(|it| it.has_shown_unknown) {
            self.reporter.mark_misled();
        }
    }
}
