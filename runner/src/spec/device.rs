//! The properties of a GPU that a spec's sizes and launches may name.

use serde::{Deserialize, Serialize};

use crate::card::{Card, WARP_SIZE};
use crate::formula::Sizes;

/// What a spec can know of the GPU, real or emulated, that its cases will run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct DeviceProperties {
    /// The number of multiprocessors.
    pub sm_count: u64,
    pub max_threads_per_sm: u64,
    pub max_threads_per_block: u64,
    /// The shared memory that a block may have without asking for more.
    pub max_shared_bytes: u64,
    pub warp_size: u64,
    pub l2_bytes: u64,
}

impl DeviceProperties {
    /// The properties of the emulated GPU `card`.
    pub fn of(card: &Card) -> Self {
        Self {
            sm_count: card.sm_count,
            max_threads_per_sm: card.max_threads_per_sm,
            max_threads_per_block: card.max_threads_per_block,
            max_shared_bytes: card.max_shared_bytes,
            warp_size: WARP_SIZE as u64,
            l2_bytes: card.l2_bytes,
        }
    }

    /// Each property under the name that a spec has for it.
    pub(super) fn by_name(&self) -> Sizes {
        let properties = [
            ("sm_count", self.sm_count),
            ("max_threads_per_sm", self.max_threads_per_sm),
            ("resident_threads", self.sm_count * self.max_threads_per_sm),
            ("max_threads_per_block", self.max_threads_per_block),
            ("max_shared_bytes", self.max_shared_bytes),
            ("warp_size", self.warp_size),
            ("l2_bytes", self.l2_bytes),
        ];
        Sizes::from(properties.map(|(name, value)| (name.to_owned(), value)))
    }
}
