//! Counts the memory transactions that each line's accesses would take on a GPU.
//!
//! Global memory is fetched in sectors, so a warp's request costs one transaction for each sector
//! that it touches. Shared memory has banks that each serve one word at a time, so a request costs
//! as many passes as it has words in its busiest bank.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::lanes::{ALL_LANES, LaneMask, LaneValues, lanes};
use super::sites::{SiteId, SiteTable};
use crate::card::WARP_SIZE;
use crate::outcome::{Accesses, MemorySpace};

const SECTOR_BYTES: u64 = 32;
const BANK_BYTES: u64 = 4;
const BANKS: usize = 32;
/// A summary has no more lines than this, so that it fits in one message.
const MAX_LINES: usize = 100;

/// The accesses that are counted together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TrafficKey {
    pub site: SiteId,
    pub space: MemorySpace,
    pub is_store: bool,
}

#[derive(Clone, Copy, Default)]
struct TrafficCounts {
    requests: u64,
    transactions: u64,
    /// The transactions that the same bytes would take if they lay side by side.
    fewest: u64,
}

/// The memory traffic of one call.
#[derive(Default)]
pub struct Traffic(HashMap<TrafficKey, TrafficCounts>);

impl Traffic {
    /// Counts one request of a warp, in which each active lane accesses `bytes` at its address.
    pub fn count(&mut self, key: TrafficKey, addresses: &LaneValues, active: LaneMask, bytes: u64) {
        let counts = self.0.entry(key).or_default();
        counts.requests += 1;
        match key.space {
            MemorySpace::Global => counts.add_sectors(addresses, active, bytes),
            MemorySpace::Shared => counts.add_bank_passes(addresses, active, bytes),
        }
    }

    /// The traffic of each line, in the order of the source. If there are too many lines, the
    /// least wasteful are left out.
    pub fn by_line(&self, sites: &SiteTable) -> Vec<Accesses> {
        let mut totals = BTreeMap::new();
        for (key, counts) in &self.0 {
            let Some(place) = &sites[key.site].place else {
                continue;
            };
            let entry = totals.entry((place, key.space, key.is_store));
            let total = entry.or_insert_with(|| Accesses {
                file: place.file.clone(),
                line: place.line,
                space: key.space,
                stores: key.is_store,
                requests: 0,
                transactions: 0,
                fewest: 0,
            });
            total.requests += counts.requests;
            total.transactions += counts.transactions;
            total.fewest += counts.fewest;
        }

        let mut lines = Vec::from_iter(totals);
        lines.sort_by_key(|(_, total)| Reverse(total.transactions.saturating_sub(total.fewest)));
        lines.truncate(MAX_LINES);
        lines.sort_by_key(|&(source_order, _)| source_order);
        lines.into_iter().map(|(_, total)| total).collect()
    }
}

impl TrafficCounts {
    fn add_sectors(&mut self, addresses: &LaneValues, active: LaneMask, bytes: u64) {
        let sectors = touched_units(addresses, active, bytes, SECTOR_BYTES).len() as u64;
        let elements = touched_units(addresses, active, bytes, bytes).len() as u64;
        self.transactions += sectors;
        self.fewest += (elements * bytes).div_ceil(SECTOR_BYTES);
    }

    fn add_bank_passes(&mut self, addresses: &LaneValues, active: LaneMask, bytes: u64) {
        // Accesses that are wider than a word are served half or a quarter of a warp at a time.
        let lanes_at_a_time = WARP_SIZE / bytes.div_ceil(BANK_BYTES) as usize;
        let lowest_part = ALL_LANES >> (WARP_SIZE - lanes_at_a_time);
        for first in (0..WARP_SIZE).step_by(lanes_at_a_time) {
            let part = active & (lowest_part << first);
            if part == 0 {
                continue;
            }
            let mut words_in_bank = [0; BANKS];
            for word in touched_units(addresses, part, bytes, BANK_BYTES) {
                words_in_bank[word as usize % BANKS] += 1;
            }
            self.transactions += words_in_bank.into_iter().max().unwrap_or(0);
            self.fewest += 1;
        }
    }
}

/// The numbers of the distinct units of memory that the active lanes touch.
fn touched_units(addresses: &LaneValues, active: LaneMask, bytes: u64, unit: u64) -> Vec<u64> {
    let mut units = Vec::new();
    for lane in lanes(active) {
        let address = addresses[lane];
        units.extend(address / unit..(address + bytes).div_ceil(unit));
    }
    units.sort_unstable();
    units.dedup();
    units
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strided(stride: u64) -> LaneValues {
        std::array::from_fn(|lane| lane as u64 * stride)
    }

    #[test]
    fn a_stride_costs_sectors_and_passes() {
        // The stride and the size in bytes, then the sectors, then the passes over the banks.
        let table = [
            (0, 4, 1, 1),
            (4, 4, 4, 1),
            (8, 4, 8, 2),
            (128, 4, 32, 32),
            (16, 16, 16, 4),
        ];
        for (stride, bytes, sectors, passes) in table {
            let mut global = TrafficCounts::default();
            global.add_sectors(&strided(stride), ALL_LANES, bytes);
            assert_eq!(global.transactions, sectors, "stride {stride}");

            let mut shared = TrafficCounts::default();
            shared.add_bank_passes(&strided(stride), ALL_LANES, bytes);
            assert_eq!(shared.transactions, passes, "stride {stride}");
        }
    }
}
