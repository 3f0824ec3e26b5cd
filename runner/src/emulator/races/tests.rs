//! Tests of which accesses conflict, and of what orders them.

use super::access_kind::AccessKind::*;
use super::access_kind::VolatilePolicy;
use super::*;
use crate::emulator::sites::SiteId;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{RaceScope, WorkName};

#[test]
fn a_conflict_needs_a_write_and_a_plain_or_volatile_access() {
    let table = [
        (Read, Read, false),
        (Read, Write, true),
        (Write, Write, true),
        (Read, Accumulate, true),
        (Read, Swap, false),
        (Write, Swap, true),
        (Accumulate, Accumulate, false),
        (AtomicRead, AtomicWrite, false),
        (VolatileRead, Accumulate, false),
        (VolatileRead, VolatileWrite, false),
        (VolatileWrite, VolatileWrite, true),
    ];
    for (one, other, expected) in table {
        let both_ways = [
            one.conflicts_with(other, VolatilePolicy::Signal),
            other.conflicts_with(one, VolatilePolicy::Signal),
        ];
        assert_eq!(both_ways, [expected; 2], "{one:?} {other:?}");
    }
    assert!(VolatileRead.conflicts_with(VolatileWrite, VolatilePolicy::Race));
}

/// What comes between a write and a read.
#[derive(Clone, Copy, Debug)]
enum Between {
    Nothing,
    WarpSync,
    Barrier,
    Acquire,
    BlockFenceAndAcquire,
    DeviceFenceAndAcquire,
}

/// Has thread 0 of block 0 write, and then the given thread read.
fn write_then_read(block: u64, thread: usize, between: Between) -> Option<RaceScope> {
    let mut history = AccessHistory::default();
    let started = history.start_work();
    let write = history.now();
    history.record(AccessEvent::by_warp(0, 0, SiteId::default(), Write));

    let now = history.now();
    let mut read = CurrentAccess {
        event: AccessEvent::by_warp(block, thread / 32, SiteId::default(), Read),
        timestamp: now,
        frontier: started,
        before_barrier: started..started,
        last_warp_sync: 0,
        last_acquire: 0,
        trusts_volatile: true,
    };
    match between {
        Between::Nothing => {}
        Between::WarpSync => read.last_warp_sync = now,
        Between::Barrier => read.before_barrier.end = now,
        Between::Acquire => read.last_acquire = now,
        Between::BlockFenceAndAcquire => {
            history.release(0, ReleaseScope::Block);
            read.last_acquire = now;
        }
        Between::DeviceFenceAndAcquire => {
            history.release(0, ReleaseScope::Device);
            read.last_acquire = now;
        }
    }
    history.race_in_launch(write, &read, thread % 32)
}

#[test]
fn each_synchronisation_orders_the_threads_that_it_reaches() {
    let table = [
        (0, 0, Between::Nothing, None),
        (0, 1, Between::Nothing, Some(RaceScope::Lanes)),
        (0, 1, Between::WarpSync, None),
        (0, 32, Between::WarpSync, Some(RaceScope::Warps)),
        (0, 32, Between::Barrier, None),
        (0, 32, Between::BlockFenceAndAcquire, None),
        (1, 0, Between::Barrier, Some(RaceScope::Blocks)),
        (1, 0, Between::Acquire, Some(RaceScope::Blocks)),
        (1, 0, Between::BlockFenceAndAcquire, Some(RaceScope::Blocks)),
        (1, 0, Between::DeviceFenceAndAcquire, None),
    ];
    for (block, thread, between, expected) in table {
        let race = write_then_read(block, thread, between);
        assert_eq!(race, expected, "{block} {thread} {between:?}");
    }
}

fn start_work(streams: &mut Streams, stream: u64, started: Timestamp) {
    let work = Work {
        started,
        name: WorkName::Launch { kernel: "k".into() },
        trace: HostTrace::default(),
    };
    streams.start(stream, work);
}

#[test]
fn work_is_pending_until_it_is_waited_for() {
    let mut streams = Streams::default();
    let first = streams.create_stream(false);
    let second = streams.create_stream(false);
    let event = streams.create_event(false);

    start_work(&mut streams, first, 32);
    start_work(&mut streams, second, 64);
    assert_eq!(streams.frontier(Viewpoint::CurrentWork), Some(32));

    streams.record_event(event, first, 0).unwrap();
    streams.stream_waits_for_event(second, event).unwrap();
    start_work(&mut streams, second, 96);
    assert_eq!(streams.frontier(Viewpoint::CurrentWork), None);
    assert_eq!(streams.frontier(Viewpoint::Host), Some(32));

    streams.wait_for_stream(first);
    assert_eq!(streams.frontier(Viewpoint::Host), Some(64));
}

#[test]
fn the_default_stream_waits_only_for_blocking_streams() {
    for (is_non_blocking, frontier) in [(false, None), (true, Some(32))] {
        let mut streams = Streams::default();
        let other = streams.create_stream(is_non_blocking);
        start_work(&mut streams, other, 32);
        start_work(&mut streams, DEFAULT_STREAM, 64);
        assert_eq!(streams.frontier(Viewpoint::CurrentWork), frontier);
    }
}
