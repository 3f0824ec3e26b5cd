//! Which lanes of a register hold an uninitialised value.

use crate::emulator::lanes::{LaneMask, has_lane};
use crate::emulator::memory::{ByteState, INITIALISED, OriginId};

/// The lanes whose value is uninitialised, and where one of those values came from.
#[derive(Clone, Copy, Default)]
pub struct Taint {
    pub lanes: LaneMask,
    pub origin: OriginId,
}

impl Taint {
    /// The taint of a single lane.
    #[inline(always)]
    pub fn of_lane(lane: usize, origin: OriginId) -> Self {
        Self {
            lanes: 1 << lane,
            origin,
        }
    }

    /// Whether every lane is initialised.
    #[inline(always)]
    pub fn is_clean(self) -> bool {
        self.lanes == 0
    }

    /// The part of this taint that is in `lanes`.
    #[inline(always)]
    pub fn within(self, lanes: LaneMask) -> Self {
        Self {
            lanes: self.lanes & lanes,
            ..self
        }
    }

    /// The lanes of both. Where both have an origin, that of `self` is kept.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self {
            lanes: self.lanes | other.lanes,
            origin: if self.is_clean() {
                other.origin
            } else {
                self.origin
            },
        }
    }

    /// The taint of a value that the lanes `to` get, and that depends on all of the lanes `from`.
    #[inline]
    pub fn spread(self, from: LaneMask, to: LaneMask) -> Self {
        Self {
            lanes: if self.lanes & from == 0 { 0 } else { to },
            ..self
        }
    }

    /// The state of the bytes that this lane stores.
    #[inline(always)]
    pub fn byte_state(self, lane: usize) -> ByteState {
        if has_lane(self.lanes, lane) {
            self.origin
        } else {
            INITIALISED
        }
    }
}
