//! Tests of which accesses conflict, and of what orders them.

use super::access_kind::AccessKind::*;
use super::access_kind::VolatilePolicy;
use super::releases::Knowledge;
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

/// What a thread does between a write and a read.
#[derive(Clone, Copy, Debug)]
enum Step {
    /// The writer's warp meets at `__syncwarp()`.
    WarpSync,
    /// The writer's block meets at a barrier.
    Barrier,
    /// The writer makes a fence.
    Fence(Scope),
    /// The writer sets the flag at this word, with an atomic of this scope.
    Set(u64, Scope),
    /// The reader polls the flag at this word.
    Poll(u64),
    /// A third block polls the first word, makes a fence, and sets the second.
    Relay(u64, u64),
}

/// Has thread 0 of block 0 write, and then the given thread read.
fn write_then_read(block: u64, thread: usize, steps: &[Step]) -> Option<RaceScope> {
    let mut history = AccessHistory::default();
    let started = history.start_work();
    let write = history.now();
    history.record(AccessEvent::by_warp(0, 0, SiteId::default(), Write));

    let now = history.now();
    let mut read = CurrentAccess {
        event: AccessEvent::by_warp(block, thread / 32, SiteId::default(), Read),
        timestamp: now,
        active: 1,
        unchanged: 0,
        frontier: started,
        horizon: started,
        before_barrier: started..started,
        last_warp_sync: 0,
        acquired: Knowledge::default(),
        observes: false,
    };
    let [mut writer, mut reader, mut third] = [WarpOrder::default(); 3];
    for &step in steps {
        match step {
            Step::WarpSync => read.last_warp_sync = now,
            Step::Barrier => read.before_barrier.end = now,
            Step::Fence(scope) => history.fence(&mut writer, scope, 0, 0, started),
            Step::Set(word, scope) => history.releases.publish(&writer, word, 0, scope),
            Step::Poll(word) => {
                let releases = &mut history.releases;
                releases.acquire(&mut reader, word, block as u32, Scope::Device);
            }
            Step::Relay(from, to) => {
                history.releases.acquire(&mut third, from, 9, Scope::Device);
                history.fence(&mut third, Scope::Device, 9, 0, started);
                history.releases.publish(&third, to, 9, Scope::Device);
            }
        }
    }
    read.acquired = reader.acquired;
    history.race_in_launch(write, &read, thread % 32)
}

#[test]
fn each_synchronisation_orders_the_threads_that_it_reaches() {
    use RaceScope::{Blocks, Lanes, Warps};
    use Scope::{Block, Device};
    use Step::*;
    let table: &[(u64, usize, &[Step], _)] = &[
        (0, 0, &[], None),
        (0, 1, &[], Some(Lanes)),
        (0, 1, &[WarpSync], None),
        (0, 32, &[WarpSync], Some(Warps)),
        (0, 32, &[Barrier], None),
        (1, 0, &[Barrier], Some(Blocks)),
        (0, 32, &[Fence(Block), Set(4, Block), Poll(4)], None),
        (0, 32, &[Set(4, Block), Poll(4)], Some(Warps)),
        (1, 0, &[Fence(Device), Set(4, Device), Poll(4)], None),
        (
            1,
            0,
            &[Set(4, Device), Fence(Device), Poll(4)],
            Some(Blocks),
        ),
        (1, 0, &[Fence(Block), Set(4, Device), Poll(4)], Some(Blocks)),
        (1, 0, &[Fence(Device), Set(4, Block), Poll(4)], Some(Blocks)),
        (
            1,
            0,
            &[Fence(Device), Set(4, Device), Poll(8)],
            Some(Blocks),
        ),
        (
            1,
            0,
            &[Fence(Device), Poll(4), Set(4, Device)],
            Some(Blocks),
        ),
        (
            1,
            0,
            &[Fence(Device), Set(4, Device), Relay(4, 8), Poll(8)],
            None,
        ),
        (1, 0, &[Set(4, Device), Relay(4, 8), Poll(8)], Some(Blocks)),
    ];
    for &(block, thread, steps, expected) in table {
        let race = write_then_read(block, thread, steps);
        assert_eq!(race, expected, "{block} {thread} {steps:?}");
    }
}

#[test]
fn a_span_touches_its_rows_and_not_the_gaps_between_them() {
    let span = SpanAccess {
        start: 10,
        width: 4,
        rows: 3,
        pitch: 10,
        timestamp: 0,
    };
    for start in 0..50 {
        for end in start + 1..50 {
            let expected = span
                .each_row()
                .any(|row| row.start < end && start < row.end);
            assert_eq!(span.touches(&(start..end)), expected, "{start}..{end}");
        }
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
    let first = streams.create_stream(StreamOptions::default());
    let second = streams.create_stream(StreamOptions::default());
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
fn an_access_belongs_to_the_last_work_that_started_on_any_stream() {
    let mut streams = Streams::default();
    let [first, second] = [(); 2].map(|()| streams.create_stream(StreamOptions::default()));
    start_work(&mut streams, first, 32);
    streams.wait_for_stream(first);
    for (stream, started) in [(second, 96), (first, 160), (second, 224)] {
        start_work(&mut streams, stream, started);
    }

    // An access, and the start of its work if that is pending for the last work and for the host.
    for (access, expected) in [
        (1, [None, None]),
        (95, [None, None]),
        (96, [None, Some(96)]),
        (223, [Some(160), Some(160)]),
        (500, [None, Some(224)]),
    ] {
        let pending = [Viewpoint::CurrentWork, Viewpoint::Host]
            .map(|viewpoint| Some(streams.pending_work_at(access, viewpoint)?.started));
        assert_eq!(pending, expected, "{access}");
    }
    streams.wait_for_all();
    assert!(streams.pending_work_at(223, Viewpoint::Host).is_none());
}

#[test]
fn the_default_stream_waits_only_for_blocking_streams() {
    for (is_non_blocking, frontier) in [(false, None), (true, Some(32))] {
        let mut streams = Streams::default();
        let other = streams.create_stream(StreamOptions {
            priority: 0,
            is_non_blocking,
        });
        start_work(&mut streams, other, 32);
        start_work(&mut streams, DEFAULT_STREAM, 64);
        assert_eq!(streams.frontier(Viewpoint::CurrentWork), frontier);
    }
}

#[test]
fn a_hidden_stream_is_used_again_only_where_that_orders_nothing_more() {
    let mut streams = Streams::default();
    let first = streams.begin_branch(VectorClock::default());
    start_work(&mut streams, first, 32);
    let after_first = streams.end_branch(first);

    let beside = streams.begin_branch(VectorClock::default());
    start_work(&mut streams, beside, 64);
    assert_eq!(streams.frontier(Viewpoint::CurrentWork), Some(32));
    streams.end_branch(beside);
    assert_eq!(streams.begin_branch(after_first), first);
}
