//! Checks an access against those that shadow memory remembers, and says what each race does.

use std::ops::Range;

use super::access_kind::{AccessKind, VolatilePolicy};
use super::history::{AccessHistory, CurrentAccess, Timestamp};
use super::shadow::{ShadowCell, ShadowMemory};
use super::spans::{SpanAccess, overlap};
use super::streams::{Streams, Viewpoint, Work};
use crate::emulator::lanes::{LaneMask, LaneValues, has_lane, lanes};
use crate::outcome::faults::emulator::RaceScope;

/// A race between one lane of the current access and an earlier access.
#[derive(Clone, Copy)]
pub struct Race {
    /// How far apart the two threads are. It is `None` if other work made the earlier access.
    pub scope: Option<RaceScope>,
    /// The lane stored the value that was already there.
    pub changes_nothing: bool,
    pub effect: RaceEffect,
    pub earlier: Timestamp,
    pub lane: usize,
}

/// What a race does to the program, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RaceEffect {
    /// It is within a warp, or it changes no value, so every GPU gives one answer.
    Harmless,
    /// It overwrites what another thread of the launch has read, and may or may not have used.
    OverwritesRead,
    /// It leaves to chance the value that the lane reads, or that the memory holds afterwards.
    Spoils,
    /// It overwrites what other work may not have read yet.
    OverwritesInput,
}

/// The races of one access by a warp.
#[derive(Default)]
pub struct WarpRaces {
    /// The first of those with the gravest effect.
    pub gravest: Option<Race>,
    /// The lanes whose race [spoils](RaceEffect::Spoils) a value.
    pub spoiled: LaneMask,
    /// The last two events of other work that were found not to race. Most lanes meet the same
    /// ones: a store, and a load.
    cleared: [u32; 2],
}

/// All that is known about the order of accesses.
#[derive(Clone, Copy)]
pub struct RaceDetector<'a> {
    pub history: &'a AccessHistory,
    pub streams: &'a Streams,
}

impl<'a> RaceDetector<'a> {
    /// Notes a warp's access of `bytes` at each active lane's offset, all of which `hull` holds.
    #[inline(always)]
    pub fn check_warp(
        self,
        shadow: &mut ShadowMemory,
        access: &CurrentAccess,
        offsets: &LaneValues,
        bytes: usize,
        hull: &Range<usize>,
    ) -> WarpRaces {
        let mut races = WarpRaces::default();
        for span in shadow.spans_since(access.frontier) {
            if overlap(&span.hull(), hull) {
                self.check_span(span, access, offsets, bytes, &mut races);
            }
        }

        let mut view = shadow.prepare(bytes, hull, access);
        let checks_readers = view.has_atomic_updates || !access.event.kind.is_load();
        for lane in lanes(access.active) {
            let timestamp = access.timestamp + lane as Timestamp;
            for cell in view.touch(offsets[lane] as usize, bytes, timestamp) {
                if cell.last_store >= access.frontier {
                    self.check_lane(cell.last_store, access, lane, &mut races);
                }
                if checks_readers && cell.last_reader >= access.frontier {
                    if cell.first_reader != cell.last_reader {
                        self.check_lane(cell.first_reader, access, lane, &mut races);
                    }
                    self.check_lane(cell.last_reader, access, lane, &mut races);
                }
                self.note(cell, access, lane);
            }
        }
        races
    }

    #[inline(always)]
    fn note(self, cell: &mut ShadowCell, access: &CurrentAccess, lane: usize) {
        let timestamp = access.timestamp + lane as Timestamp;
        // Whoever reads beside a store that changes nothing gets one value, as beside a load.
        let is_like_load = has_lane(access.unchanged, lane) && cell.last_store < access.frontier;
        if access.event.kind.is_store() && !is_like_load {
            *cell = ShadowCell {
                last_store: timestamp,
                ..ShadowCell::default()
            };
            return;
        }
        cell.add_reader(timestamp, access);

        // A thread that has looked at a flag comes after all that set it, even with no fence.
        if access.observes {
            cell.first_reader = timestamp;
            let store = cell.last_store;
            if store >= self.history.work_started() && !self.history.event(store).kind.is_plain() {
                cell.last_store = 0;
            }
        }
    }

    #[cold]
    fn check_span(
        self,
        span: &SpanAccess,
        access: &CurrentAccess,
        offsets: &LaneValues,
        bytes: usize,
        races: &mut WarpRaces,
    ) {
        let kind = access.event.kind;
        let work = self.conflicting_work(span.timestamp, kind, Viewpoint::CurrentWork);
        if work.is_none() {
            return;
        }
        for lane in lanes(access.active) {
            let offset = offsets[lane] as usize;
            if span.touches(&(offset..offset + bytes)) {
                self.add_race(None, span.timestamp, access, lane, races);
            }
        }
    }

    #[inline(always)]
    fn check_lane(
        self,
        earlier: Timestamp,
        access: &CurrentAccess,
        lane: usize,
        races: &mut WarpRaces,
    ) {
        if earlier >= self.history.work_started() {
            if earlier >= access.frontier
                && let Some(scope) = self.history.race_in_launch(earlier, access, lane)
            {
                self.add_race(Some(scope), earlier, access, lane, races);
            }
        } else if earlier >= access.frontier {
            let event = AccessHistory::event_number(earlier);
            if races.cleared.contains(&event) {
                return;
            }
            match self.conflicting_work(earlier, access.event.kind, Viewpoint::CurrentWork) {
                Some(_) => self.add_race(None, earlier, access, lane, races),
                None => races.cleared = [event, races.cleared[0]],
            }
        }
    }

    #[inline(never)]
    fn add_race(
        self,
        scope: Option<RaceScope>,
        earlier: Timestamp,
        access: &CurrentAccess,
        lane: usize,
        races: &mut WarpRaces,
    ) {
        let changes_nothing = has_lane(access.unchanged, lane);
        let effect = match scope {
            _ if changes_nothing => RaceEffect::Harmless,
            Some(RaceScope::Lanes) => RaceEffect::Harmless,
            _ if !self.history.event(earlier).kind.is_load() => RaceEffect::Spoils,
            Some(_) => RaceEffect::OverwritesRead,
            None => RaceEffect::OverwritesInput,
        };
        if effect == RaceEffect::Spoils {
            races.spoiled |= 1 << lane;
        }
        if races.gravest.is_none_or(|known| known.effect < effect) {
            races.gravest = Some(Race {
                scope,
                changes_nothing,
                effect,
                earlier,
                lane,
            });
        }
    }

    /// Notes the access of a copy or a library call, whose event is in the history, and returns the
    /// first work that it races with.
    pub fn check_call(
        self,
        shadow: &mut ShadowMemory,
        access: SpanAccess,
        frontier: Timestamp,
    ) -> Option<&'a Work> {
        let kind = self.history.event(access.timestamp).kind;
        let conflict = |earlier| self.conflicting_work(earlier, kind, Viewpoint::CurrentWork);
        let spans = shadow.spans_since(frontier).iter();
        let mut found = spans
            .filter(|span| span.meets(&access))
            .find_map(|span| conflict(span.timestamp));

        // Neighbouring cells often remember the same event, which need not be checked again.
        let mut last_checked = None;
        for row in access.each_row() {
            shadow.visit_cells(row, frontier, |earlier| {
                let event = Some(AccessHistory::event_number(earlier));
                if found.is_none() && event != last_checked {
                    last_checked = event;
                    found = conflict(earlier);
                }
            });
        }
        shadow.add_span(access, self.history.horizon());
        found
    }

    /// Finds pending work that races with an access by host code to the byte at `offset`.
    pub fn check_host(
        self,
        shadow: &ShadowMemory,
        offset: usize,
        kind: AccessKind,
    ) -> Option<&'a Work> {
        let mut remembered = shadow.accesses_at(offset).into_iter();
        remembered.find_map(|earlier| self.conflicting_work(earlier, kind, Viewpoint::Host))
    }

    /// The launch or copy that made an `earlier` access, if it may still run and conflicts.
    #[inline(never)]
    fn conflicting_work(
        self,
        earlier: Timestamp,
        kind: AccessKind,
        viewpoint: Viewpoint,
    ) -> Option<&'a Work> {
        if earlier < self.history.horizon() {
            return None;
        }
        let earlier_kind = self.history.event(earlier).kind;
        if !earlier_kind.conflicts_with(kind, VolatilePolicy::Signal) {
            return None;
        }
        self.streams.pending_work_at(earlier, viewpoint)
    }
}
