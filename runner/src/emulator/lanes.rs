//! Values and sets that have one entry for each lane, that is, for each thread of a warp.

use crate::card::WARP_SIZE;

/// One value for each lane of a warp, such as the contents of a register.
pub type LaneValues = [u64; WARP_SIZE];

/// A set of lanes, in which bit `n` stands for lane `n`.
pub type LaneMask = u32;

/// The mask of a whole warp.
pub const ALL_LANES: LaneMask = u32::MAX;

/// The lanes in a mask, from the lowest.
#[inline(always)]
pub fn lanes(mut mask: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if mask == 0 {
            return None;
        }
        // The remainder changes nothing, but spares each use of the lane a check of its bounds.
        let lane = first_lane(mask) % WARP_SIZE;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lowest lane of a mask that is not empty.
#[inline(always)]
pub fn first_lane(mask: LaneMask) -> usize {
    mask.trailing_zeros() as usize
}

/// Whether `lane` is in `mask`.
#[inline(always)]
pub fn has_lane(mask: LaneMask, lane: usize) -> bool {
    (mask >> lane) & 1 == 1
}

/// The lanes whose value passes `test`.
#[inline(always)]
pub fn lanes_where(values: &LaneValues, test: impl Fn(u64) -> bool) -> LaneMask {
    let mut mask = 0;
    for (lane, &value) in values.iter().enumerate() {
        mask |= u32::from(test(value)) << lane;
    }
    mask
}
