//! Checks an access against those that shadow memory remembers.

use super::access_kind::{AccessKind, VolatilePolicy};
use super::history::{AccessHistory, CurrentAccess, Timestamp};
use super::shadow::ShadowMemory;
use super::streams::{Streams, Viewpoint, Work};
use crate::emulator::lanes::{LaneMask, LaneValues, has_lane, lanes};
use crate::outcome::faults::emulator::RaceScope;

/// A race between one lane of the current access and an earlier access.
pub struct Race {
    /// How far apart the two threads are. It is `None` if other work made the earlier access.
    pub scope: Option<RaceScope>,
    /// The lane stored the value that was already there.
    pub changes_nothing: bool,
    pub earlier: Timestamp,
    pub lane: usize,
}

impl Race {
    /// Whether the race fails the program. A race within a warp, or one that changes no value, is
    /// only a warning.
    #[inline(always)]
    pub fn is_error(&self) -> bool {
        self.scope != Some(RaceScope::Lanes) && !self.changes_nothing
    }
}

/// All that is known about the order of accesses.
#[derive(Clone, Copy)]
pub struct RaceDetector<'a> {
    pub history: &'a AccessHistory,
    pub streams: &'a Streams,
}

impl<'a> RaceDetector<'a> {
    /// Notes a warp's access of `BYTES` at each active lane's offset. Returns its first race that
    /// is an error, or else its last.
    ///
    /// `unchanged` holds the lanes that stored the value which was already there.
    #[inline(always)]
    pub fn check_warp<const BYTES: usize>(
        self,
        shadow: &mut ShadowMemory,
        access: &CurrentAccess,
        offsets: &LaneValues,
        active: LaneMask,
        unchanged: LaneMask,
    ) -> Option<Race> {
        let mut cells = shadow.prepare(BYTES, access);
        let mut worst: Option<Race> = None;
        for lane in lanes(cells.note_ordered_loads(offsets, BYTES, access, active)) {
            cells.note(
                offsets[lane] as usize,
                BYTES,
                access,
                lane,
                #[inline(always)]
                |earlier| {
                    if let Some(race) = self.race_of_lane(earlier, access, lane, unchanged)
                        && !worst.as_ref().is_some_and(Race::is_error)
                    {
                        worst = Some(race);
                    }
                },
            );
        }
        worst
    }

    #[inline(always)]
    fn race_of_lane(
        self,
        earlier: Timestamp,
        access: &CurrentAccess,
        lane: usize,
        unchanged: LaneMask,
    ) -> Option<Race> {
        let scope = if earlier >= self.history.work_started() {
            Some(self.history.race_in_launch(earlier, access, lane)?)
        } else {
            self.conflicting_work(earlier, access.event.kind, Viewpoint::CurrentWork)?;
            None
        };
        Some(Race {
            scope,
            changes_nothing: has_lane(unchanged, lane),
            earlier,
            lane,
        })
    }

    /// Notes a call's access of `width` bytes at each of `offsets`, and returns the first work that
    /// it races with. `alignment` has no more trailing zeros than any offset or the width.
    pub fn check_call(
        self,
        shadow: &mut ShadowMemory,
        access: &CurrentAccess,
        offsets: impl Iterator<Item = usize>,
        width: usize,
        alignment: usize,
    ) -> Option<&'a Work> {
        let mut cells = shadow.prepare(alignment, access);
        let mut found = None;
        // Neighbouring cells often remember the same access, which need not be checked again.
        let mut last_checked = 0;
        for offset in offsets {
            cells.note(offset, width, access, 0, |earlier| {
                if found.is_none() && earlier != last_checked {
                    last_checked = earlier;
                    let kind = access.event.kind;
                    found = self.conflicting_work(earlier, kind, Viewpoint::CurrentWork);
                }
            });
        }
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
        if !self.history.remembers(earlier) {
            return None;
        }
        let earlier_kind = self.history.event(earlier).kind;
        if !earlier_kind.conflicts_with(kind, VolatilePolicy::Signal) {
            return None;
        }
        self.streams.pending_work_at(earlier, viewpoint)
    }
}
