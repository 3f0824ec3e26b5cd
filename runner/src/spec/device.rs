//! The properties of a GPU that sizes and launches may name.

use serde::{Deserialize, Serialize};

use crate::card::Card;
use crate::formula::Sizes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct DeviceProperties {
    pub sm_count: u64,
    pub max_threads_per_sm: u64,
    pub max_threads_per_block: u64,
    pub max_shared_bytes: u64,
    pub warp_size: u64,
    pub l2_bytes: u64,
}

impl DeviceProperties {
    pub fn of(card: &Card) -> Self {
        let Card {
            sm_count,
            max_threads_per_sm,
            max_threads_per_block,
            max_shared_bytes,
            l2_bytes,
            ..
        } = *card;
        Self {
            sm_count,
            max_threads_per_sm,
            max_threads_per_block,
            max_shared_bytes,
            warp_size: 32,
            l2_bytes,
        }
    }

    pub(super) fn by_name(&self) -> Sizes {
        let named = [
            ("sm_count", self.sm_count),
            ("max_threads_per_sm", self.max_threads_per_sm),
            ("resident_threads", self.sm_count * self.max_threads_per_sm),
            ("max_threads_per_block", self.max_threads_per_block),
            ("max_shared_bytes", self.max_shared_bytes),
            ("warp_size", self.warp_size),
            ("l2_bytes", self.l2_bytes),
        ];
        named
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .collect()
    }
}
