//! Streams and events, and the vector clocks that order their work.
//!
//! The emulator does each launch and copy as soon as it is asked for. A GPU need not, so work
//! counts as *pending* for whoever has not waited for it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, ThreadId};

use super::history::Timestamp;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{
    Accessor, EmulatorFault, MemoryName, MemoryOperation, WorkName,
};

/// The handle of the null stream.
pub const DEFAULT_STREAM: u64 = 0;
/// `cudaStreamLegacy`, which is another name for the null stream.
const LEGACY_HANDLE: u64 = 1;
/// `cudaStreamPerThread`, which stands for a blocking stream of the calling thread's own.
const PER_THREAD_HANDLE: u64 = 2;
/// Those streams are numbered from this on.
const FIRST_THREAD_STREAM: u64 = 1 << 48;
/// Other handles are this far apart, as pointers would be.
const HANDLE_STEP: u64 = 16;

static NEXT_THREAD_STREAM: AtomicU64 = AtomicU64::new(FIRST_THREAD_STREAM);

thread_local! {
    static THREAD_STREAM: u64 = NEXT_THREAD_STREAM.fetch_add(1, Ordering::Relaxed);
}

/// For each stream, the start of its latest work that is known to be over.
#[derive(Clone, Default)]
pub struct VectorClock(BTreeMap<u64, Timestamp>);

impl VectorClock {
    /// Learns all that `other` knows.
    pub fn join(&mut self, other: &Self) {
        for (&stream, &started) in &other.0 {
            let known = self.0.entry(stream).or_insert(started);
            *known = started.max(*known);
        }
    }

    fn has_waited_for(&self, stream: u64, work: &Work) -> bool {
        let latest = self.0.get(&stream);
        latest.is_some_and(|&latest| work.started <= latest)
    }
}

/// A launch, a copy, a fill or a call of cuBLAS that was queued on a stream.
pub struct Work {
    /// Its accesses have the timestamps from this to the start of the next work on any stream.
    pub started: Timestamp,
    pub name: WorkName,
    /// The host code that asked for it.
    pub trace: HostTrace,
}

impl Work {
    /// The fault of an access to `memory` that races with this work.
    pub fn race_fault(
        &self,
        accessor: Accessor,
        operation: MemoryOperation,
        memory: MemoryName,
    ) -> EmulatorFault {
        EmulatorFault::UnfinishedWork {
            accessor,
            operation,
            memory,
            work: self.name.clone(),
            work_place: self.trace.place(),
        }
    }
}

/// What a stream is created with. The C++ shim knows it as `RunnerStreamOptions`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct StreamOptions {
    /// It changes no result, and is kept for the program to read back.
    pub priority: i32,
    /// The stream neither waits for the default stream nor holds that up.
    pub is_non_blocking: bool,
}

#[derive(Default)]
struct CudaStream {
    clock: VectorClock,
    /// Its work since the device was last idle, in order.
    works: Vec<Work>,
    options: StreamOptions,
    /// It is kept until the device is idle, since its work may be pending.
    is_destroyed: bool,
}

#[derive(Default)]
struct CudaEvent {
    clock: VectorClock,
    /// The device's steps when the event was last recorded.
    recorded_at_step: Option<u64>,
    is_timed: bool,
}

/// A launch that may tell the host, by a flag in memory, that it has done its work.
struct Signal {
    started: Timestamp,
    /// What the host knows to be over once it has seen the flag.
    clock: VectorClock,
    launched_by: ThreadId,
}

/// When the pending work on one allocation of device memory started.
#[derive(Default)]
struct AllocationOrder {
    /// The work that allocated it in the order of a stream, if any did.
    allocated: Option<Timestamp>,
    /// The last work of each stream that accessed it.
    uses: BTreeMap<u64, Timestamp>,
}

/// Where one piece of work is kept.
struct WorkPlace {
    started: Timestamp,
    stream: u64,
    /// Its index among the stream's works.
    index: usize,
}

/// Whose knowledge decides which work is pending.
#[derive(Clone, Copy)]
pub enum Viewpoint {
    Host,
    /// The launch or copy that now runs.
    CurrentWork,
}

/// All streams and events of the device, by their handles.
pub struct Streams {
    streams: BTreeMap<u64, CudaStream>,
    /// The work of all streams in the order of its start. Each lane's access may look some up, so
    /// that must not take longer with more streams.
    all_work: Vec<WorkPlace>,
    events: BTreeMap<u64, CudaEvent>,
    host_clock: VectorClock,
    /// The hidden streams for the nodes of graphs that run no node now.
    idle_branches: Vec<u64>,
    /// The signals that the host has not received, oldest first.
    signals: Vec<Signal>,
    /// The order of the work on each allocation, by its address.
    allocations: BTreeMap<u64, AllocationOrder>,
    /// The stream whose work now runs.
    current: u64,
    last_handle: u64,
    has_made_stream: bool,
    /// The last handle that was made before the device was last reset.
    last_before_reset: u64,
}

impl Default for Streams {
    fn default() -> Self {
        Self {
            streams: BTreeMap::from([(DEFAULT_STREAM, CudaStream::default())]),
            all_work: Vec::new(),
            events: BTreeMap::new(),
            host_clock: VectorClock::default(),
            idle_branches: Vec::new(),
            signals: Vec::new(),
            allocations: BTreeMap::new(),
            current: DEFAULT_STREAM,
            last_handle: HANDLE_STEP,
            has_made_stream: false,
            last_before_reset: 0,
        }
    }
}

impl Streams {
    /// The stream that a program's handle stands for, if it exists. The other methods take this.
    pub fn resolve(&self, handle: u64) -> Option<u64> {
        match handle {
            DEFAULT_STREAM | LEGACY_HANDLE => Some(DEFAULT_STREAM),
            PER_THREAD_HANDLE => Some(THREAD_STREAM.with(|&stream| stream)),
            _ if self.streams.get(&handle)?.is_destroyed => None,
            _ => Some(handle),
        }
    }

    /// Whether the program has ever made a stream, so that two pieces of work could overlap.
    pub fn has_had_several(&self) -> bool {
        self.has_made_stream
    }

    /// Makes a stream, and returns its handle.
    pub fn create_stream(&mut self, options: StreamOptions) -> u64 {
        let handle = self.new_handle();
        self.stream_mut(handle).options = options;
        self.has_made_stream = true;
        handle
    }

    /// What a stream was created with.
    pub fn options(&self, stream: u64) -> StreamOptions {
        let found = self.streams.get(&stream);
        found.map(|stream| stream.options).unwrap_or_default()
    }

    /// Whether a stream and the default stream wait for each other.
    pub fn is_blocking(&self, stream: u64) -> bool {
        !self.options(stream).is_non_blocking
    }

    /// Destroys the stream with this handle, if the program created one. Its work stays pending.
    pub fn destroy_stream(&mut self, handle: u64) -> Option<()> {
        if handle <= PER_THREAD_HANDLE {
            return None;
        }
        let stream = self.resolve(handle)?;
        self.stream_mut(stream).is_destroyed = true;
        Some(())
    }

    /// Destroys all streams and events of an idle device. Their handles are not used again.
    pub fn destroy_all(&mut self) {
        *self = Self {
            last_handle: self.last_handle,
            last_before_reset: self.last_handle,
            ..Self::default()
        };
    }

    /// Whether a handle is that of a stream or an event from before the device was reset.
    pub fn predates_reset(&self, handle: u64) -> bool {
        (HANDLE_STEP..=self.last_before_reset).contains(&handle)
    }

    /// All that the next work of a stream would wait for.
    pub fn clock_of(&mut self, stream: u64) -> VectorClock {
        self.synchronise(stream).clock.clone()
    }

    /// Has a stream wait for all that a clock knows of.
    pub fn stream_waits_for(&mut self, stream: u64, clock: &VectorClock) {
        self.stream_mut(stream).clock.join(clock);
    }

    /// Gives a hidden stream for a node of a graph, which has waited for `clock` and nothing else.
    pub fn begin_branch(&mut self, mut clock: VectorClock) -> u64 {
        clock.join(&self.host_clock);
        // One whose work is all behind the clock orders nothing more. This keeps their number to
        // the graph's width.
        let adds_no_order = |handle: &u64| {
            let last = self.streams[handle].works.last();
            last.is_none_or(|work| clock.has_waited_for(*handle, work))
        };
        let branch = match self.idle_branches.iter().position(adds_no_order) {
            Some(index) => self.idle_branches.swap_remove(index),
            None => self.new_handle(),
        };
        self.has_made_stream = true;
        let stream = self.stream_mut(branch);
        stream.options.is_non_blocking = true;
        stream.clock = clock;
        branch
    }

    /// Gives back a stream from [`Self::begin_branch`], and returns the clock of its node's end.
    pub fn end_branch(&mut self, branch: u64) -> VectorClock {
        self.idle_branches.push(branch);
        self.stream_mut(branch).clock.clone()
    }

    /// Makes an event, and returns its handle.
    pub fn create_event(&mut self, is_timed: bool) -> u64 {
        let handle = self.new_handle();
        self.events.entry(handle).or_default().is_timed = is_timed;
        handle
    }

    /// Destroys an event. It gives `None` if there is no such event.
    pub fn destroy_event(&mut self, event: u64) -> Option<()> {
        self.events.remove(&event)?;
        Some(())
    }

    /// Has an event stand for all that a stream has queued. It gives `None` if there is no such
    /// event.
    pub fn record_event(&mut self, event: u64, stream: u64, step: u64) -> Option<()> {
        let clock = self.synchronise(stream).clock.clone();
        let event = self.events.get_mut(&event)?;
        event.clock = clock;
        event.recorded_at_step = Some(step);
        Some(())
    }

    /// Whether an event has ever been recorded. It gives `None` if there is no such event.
    pub fn is_recorded(&self, event: u64) -> Option<bool> {
        Some(self.events.get(&event)?.recorded_at_step.is_some())
    }

    /// The step at which an event was recorded, if it was and it keeps the time.
    pub fn step_of_event(&self, event: u64) -> Option<u64> {
        let event = self.events.get(&event)?;
        if !event.is_timed {
            return None;
        }
        event.recorded_at_step
    }

    /// Has a stream wait for an event. It gives `None` if there is no such event.
    pub fn stream_waits_for_event(&mut self, stream: u64, event: u64) -> Option<()> {
        let event = self.events.get(&event)?;
        let stream = self.streams.entry(stream).or_default();
        stream.clock.join(&event.clock);
        Some(())
    }

    /// Has the host wait for an event. It gives `None` if there is no such event.
    pub fn wait_for_event(&mut self, event: u64) -> Option<()> {
        self.host_clock.join(&self.events.get(&event)?.clock);
        Some(())
    }

    /// Has the host wait for all that a stream has queued.
    pub fn wait_for_stream(&mut self, stream: u64) {
        self.host_clock = self.synchronise(stream).clock.clone();
    }

    /// Has the host wait for all work. Nothing is pending afterwards, so all is forgotten.
    pub fn wait_for_all(&mut self) {
        self.host_clock = VectorClock::default();
        for event in self.events.values_mut() {
            event.clock = VectorClock::default();
        }
        self.signals.clear();
        self.allocations.clear();
        self.all_work.clear();
        self.streams.retain(|_, stream| !stream.is_destroyed);
        for stream in self.streams.values_mut() {
            stream.clock = VectorClock::default();
            stream.works.clear();
        }
    }

    /// Queues work on a stream, and makes it the current work.
    pub fn start(&mut self, handle: u64, work: Work) {
        self.current = handle;
        // A thread's own stream is made by its first use.
        self.has_made_stream |= handle != DEFAULT_STREAM;
        let stream = self.synchronise(handle);
        stream.clock.0.insert(handle, work.started);
        let place = WorkPlace {
            started: work.started,
            stream: handle,
            index: stream.works.len(),
        };
        stream.works.push(work);
        self.all_work.push(place);
    }

    /// The work that runs now or ran last, unless the device has been idle since.
    pub fn current_work(&self) -> Option<&Work> {
        self.streams.get(&self.current)?.works.last()
    }

    /// Notes that the current work may signal the host.
    pub fn note_signalling_work(&mut self) {
        if let Some(work) = self.current_work() {
            self.signals.push(Signal {
                started: work.started,
                clock: self.streams[&self.current].clock.clone(),
                launched_by: thread::current().id(),
            });
        }
    }

    /// Whether this work may signal the host, and the host has not waited for it in that way.
    pub fn may_signal(&self, work: &Work) -> bool {
        let mut signals = self.signals.iter();
        signals.any(|signal| signal.started == work.started)
    }

    /// Has the host wait for each work that may signal it, and that had started at `time`.
    pub fn receive_signals(&mut self, time: Timestamp) {
        let count = self.signals.partition_point(|each| each.started <= time);
        for signal in self.signals.drain(..count) {
            self.host_clock.join(&signal.clock);
        }
    }

    /// Has the host wait for each work that may signal it, and that another thread launched.
    pub fn receive_signals_of_other_threads(&mut self) {
        let own_thread = thread::current().id();
        for signal in &self.signals {
            if signal.launched_by != own_thread {
                self.host_clock.join(&signal.clock);
            }
        }
    }

    /// Notes that the current work allocates the memory at `address`.
    pub fn note_allocation(&mut self, address: u64) {
        let order = AllocationOrder {
            allocated: self.current_work().map(|work| work.started),
            uses: BTreeMap::new(),
        };
        self.allocations.insert(address, order);
    }

    /// Notes that the current work accesses the allocation at `address`.
    pub fn note_use(&mut self, address: u64) {
        if let Some(started) = self.current_work().map(|work| work.started) {
            let order = self.allocations.entry(address).or_default();
            order.uses.insert(self.current, started);
        }
    }

    /// Whether the current work may run before the allocation at `address` is made.
    pub fn is_allocation_pending(&self, address: u64) -> bool {
        let order = self.allocations.get(&address);
        let allocated = order.and_then(|order| order.allocated);
        allocated.is_some_and(|time| self.pending_work_at(time, Viewpoint::CurrentWork).is_some())
    }

    /// Some work that accesses the allocation at `address`, and may outlast the current work.
    pub fn pending_use(&self, address: u64) -> Option<&Work> {
        let mut uses = self.allocations.get(&address)?.uses.values();
        uses.find_map(|&time| self.pending_work_at(time, Viewpoint::CurrentWork))
    }

    /// The happens-before frontier: the start of the oldest pending work, if there is any.
    pub fn frontier(&self, viewpoint: Viewpoint) -> Option<Timestamp> {
        let oldest_of_each_stream = self.pending(viewpoint).filter_map(<[Work]>::first);
        oldest_of_each_stream.map(|work| work.started).min()
    }

    /// The work that made the access with this timestamp, if it is pending.
    pub fn pending_work_at(&self, access: Timestamp, viewpoint: Viewpoint) -> Option<&Work> {
        let started = self.all_work.partition_point(|it| it.started <= access);
        let place = self.all_work[..started].last()?;
        let work = &self.streams[&place.stream].works[place.index];
        let is_over = self.clock(viewpoint).has_waited_for(place.stream, work);
        (!is_over).then_some(work)
    }

    fn clock(&self, viewpoint: Viewpoint) -> &VectorClock {
        match (viewpoint, self.streams.get(&self.current)) {
            (Viewpoint::CurrentWork, Some(stream)) => &stream.clock,
            _ => &self.host_clock,
        }
    }

    /// The pending work of each stream.
    fn pending(&self, viewpoint: Viewpoint) -> impl Iterator<Item = &[Work]> {
        let clock = self.clock(viewpoint);
        self.streams.iter().map(|(&handle, stream)| {
            let is_over = |work: &Work| clock.has_waited_for(handle, work);
            &stream.works[stream.works.partition_point(is_over)..]
        })
    }

    /// Has a stream learn all that its next work waits for, and returns it.
    ///
    /// That is what the host has waited for. The default stream and the blocking streams also wait
    /// for each other.
    fn synchronise(&mut self, handle: u64) -> &mut CudaStream {
        let is_blocking = self.is_blocking(handle);
        let mut clock = self.host_clock.clone();
        for (&other_handle, other) in &self.streams {
            let one_is_default = handle == DEFAULT_STREAM || other_handle == DEFAULT_STREAM;
            let both_block = is_blocking && !other.options.is_non_blocking;
            if other_handle == handle || (one_is_default && both_block) {
                clock.join(&other.clock);
            }
        }
        let stream = self.stream_mut(handle);
        stream.clock = clock;
        stream
    }

    fn stream_mut(&mut self, handle: u64) -> &mut CudaStream {
        self.streams.entry(handle).or_default()
    }

    fn new_handle(&mut self) -> u64 {
        self.last_handle += HANDLE_STEP;
        self.last_handle
    }
}
