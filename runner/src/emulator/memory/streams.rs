//! Which launches and copies are known to be over before another begins.
//!
//! Work runs as soon as it is asked for. On a GPU it need not, so each stream carries a clock.

use std::collections::BTreeMap;

use super::races::Stamp;
use crate::emulator::trace::Trace;

/// The null stream.
pub const DEFAULT: u64 = 0;
/// Above `cudaStreamLegacy` and `cudaStreamPerThread`, which both count as the default stream.
const FIRST_HANDLE: u64 = 16;

/// For each stream, the start of the latest work that is known to be over.
type Clock = BTreeMap<u64, Stamp>;

pub struct Work {
    pub started: Stamp,
    /// Such as "the copy".
    pub what: String,
    pub trace: Trace,
}

#[derive(Default)]
struct Stream {
    clock: Clock,
    /// Since the device was last idle.
    works: Vec<Work>,
    /// It neither waits for the default stream nor holds it up.
    is_independent: bool,
    is_destroyed: bool,
}

#[derive(Default)]
pub struct Marker {
    clock: Clock,
    /// The device's steps when it was recorded.
    pub steps: Option<u64>,
    pub is_timed: bool,
}

pub struct Streams {
    streams: BTreeMap<u64, Stream>,
    pub events: BTreeMap<u64, Marker>,
    host: Clock,
    /// Whose work now runs.
    current: u64,
    next_handle: u64,
}

/// From whose side to look.
#[derive(Clone, Copy)]
pub enum Side {
    Host,
    CurrentWork,
}

fn learn(clock: &mut Clock, other: &Clock) {
    for (&stream, &started) in other {
        clock
            .entry(stream)
            .and_modify(|known| *known = started.max(*known))
            .or_insert(started);
    }
}

impl Default for Streams {
    fn default() -> Self {
        let streams = [(DEFAULT, Stream::default())].into();
        Self {
            streams,
            events: BTreeMap::new(),
            host: Clock::new(),
            current: DEFAULT,
            next_handle: FIRST_HANDLE,
        }
    }
}

impl Streams {
    /// `None` for a handle that is not a stream's.
    pub fn resolve(&self, handle: u64) -> Option<u64> {
        let handle = if handle <= 2 { DEFAULT } else { handle };
        self.streams
            .get(&handle)
            .filter(|stream| !stream.is_destroyed)
            .and(Some(handle))
    }

    fn handle(&mut self) -> u64 {
        self.next_handle += FIRST_HANDLE;
        self.next_handle
    }

    pub fn create(&mut self, is_independent: bool) -> u64 {
        let handle = self.handle();
        self.streams.insert(
            handle,
            Stream {
                is_independent,
                ..Stream::default()
            },
        );
        handle
    }

    pub fn create_event(&mut self, is_timed: bool) -> u64 {
        let handle = self.handle();
        self.events.insert(
            handle,
            Marker {
                is_timed,
                ..Marker::default()
            },
        );
        handle
    }

    pub fn destroy(&mut self, stream: u64) {
        self.streams.entry(stream).or_default().is_destroyed = true;
    }

    /// The stream, once it knows all that its next work will wait for.
    fn caught_up(&mut self, handle: u64) -> &mut Stream {
        let (mut clock, waits) = (self.host.clone(), !self.streams[&handle].is_independent);
        for (&other, stream) in &self.streams {
            if other == handle
                || (waits && !stream.is_independent && (handle == DEFAULT || other == DEFAULT))
            {
                learn(&mut clock, &stream.clock);
            }
        }
        let stream = self.streams.entry(handle).or_default();
        stream.clock = clock;
        stream
    }

    pub fn start(&mut self, handle: u64, work: Work) {
        self.current = handle;
        let stream = self.caught_up(handle);
        stream.clock.insert(handle, work.started);
        stream.works.push(work);
    }

    pub fn record(&mut self, event: u64, stream: u64, steps: u64) -> Option<()> {
        let clock = self.caught_up(stream).clock.clone();
        self.events
            .get_mut(&event)
            .map(|marker| (marker.clock, marker.steps) = (clock, Some(steps)))
    }

    /// With no stream, it is the host that waits.
    pub fn wait_for_event(&mut self, stream: Option<u64>, event: u64) -> Option<()> {
        let clock = stream.map_or(&mut self.host, |stream| {
            &mut self.streams.entry(stream).or_default().clock
        });
        learn(clock, &self.events.get(&event)?.clock);
        Some(())
    }

    pub fn wait_for(&mut self, stream: u64) {
        self.host = self.caught_up(stream).clock.clone();
    }

    /// Nothing is pending afterwards, so nothing needs remembering.
    pub fn wait_for_all(&mut self) {
        self.host.clear();
        self.events
            .values_mut()
            .for_each(|marker| marker.clock.clear());
        self.streams.retain(|_, stream| {
            (stream.clock, stream.works) = Default::default();
            !stream.is_destroyed
        });
    }

    fn pending(&self, side: Side) -> impl Iterator<Item = &[Work]> {
        let clock = match side {
            Side::Host => &self.host,
            Side::CurrentWork => self
                .streams
                .get(&self.current)
                .map_or(&self.host, |stream| &stream.clock),
        };
        self.streams.iter().map(|(handle, Stream { works, .. })| {
            &works[works.partition_point(|work| Some(&work.started) <= clock.get(handle))..]
        })
    }

    /// The start of the oldest work that may still be running.
    pub fn horizon(&self, side: Side) -> Option<Stamp> {
        self.pending(side)
            .filter_map(|works| Some(works.first()?.started))
            .min()
    }

    /// The work that made this access, if it may still be running.
    pub fn unfinished(&self, stamp: Stamp, side: Side) -> Option<&Work> {
        fn latest(works: &[Work], stamp: Stamp) -> Option<&Work> {
            works[..works.partition_point(|work| work.started <= stamp)].last()
        }
        let started = self
            .streams
            .values()
            .filter_map(|stream| Some(latest(&stream.works, stamp)?.started))
            .max()?;
        self.pending(side)
            .filter_map(|works| latest(works, stamp))
            .find(|work| work.started == started)
    }
}
