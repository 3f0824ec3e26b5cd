//! Counts the memory transactions that each line's accesses would take on a GPU.

use std::collections::{BTreeMap, HashMap};

use super::sites::{SiteId, Sites};
use super::{Row, WARP, lanes};
use crate::outcome::{Accesses, MemorySpace};

const SECTOR_BYTES: u64 = 32;
const BANK_BYTES: u64 = 4;
const BANKS: usize = 32;
/// So that a report fits in one message.
const MAX_LINES: usize = 100;

/// By site, space, and whether it stores: the requests, their transactions, and the fewest that would do.
#[derive(Default)]
pub struct Traffic(HashMap<(SiteId, MemorySpace, bool), [u64; 3]>);

/// The distinct units of `size` bytes that the lanes touch, each with `bytes` at its address.
fn units(addresses: &Row, active: u32, bytes: u64, size: u64) -> Vec<u64> {
    let mut units: Vec<_> = lanes(active)
        .flat_map(|lane| addresses[lane] / size..(addresses[lane] + bytes).div_ceil(size))
        .collect();
    units.sort_unstable();
    units.dedup();
    units
}

impl Traffic {
    pub fn count(
        &mut self,
        key: (SiteId, MemorySpace, bool),
        addresses: &Row,
        active: u32,
        bytes: u64,
    ) {
        let [requests, transactions, fewest] = self.0.entry(key).or_default();
        *requests += 1;
        if key.1 == MemorySpace::Global {
            *transactions += units(addresses, active, bytes, SECTOR_BYTES).len() as u64;
            *fewest += (units(addresses, active, bytes, bytes).len() as u64 * bytes)
                .div_ceil(SECTOR_BYTES);
            return;
        }
        // Wider accesses are served a half or a quarter of a warp at a time.
        let together = WARP / bytes.div_ceil(BANK_BYTES) as usize;
        let parts = (0..WARP)
            .step_by(together)
            .map(|first| active & (u32::MAX >> (WARP - together) << first));
        for part in parts.filter(|&part| part != 0) {
            let mut words_in_bank = [0; BANKS];
            units(addresses, part, bytes, BANK_BYTES)
                .iter()
                .for_each(|&word| words_in_bank[word as usize % BANKS] += 1);
            *transactions += words_in_bank.into_iter().max().unwrap_or(0);
            *fewest += 1;
        }
    }

    /// In the order of the source. Where there are too many, the least wasteful are left out.
    pub fn by_line(&self, sites: &Sites) -> Vec<Accesses> {
        let mut lines = BTreeMap::<_, [u64; 3]>::new();
        for (&(site, space, stores), counts) in &self.0 {
            if let Some(place) = &sites[site].place {
                lines
                    .entry((place, space, stores))
                    .or_default()
                    .iter_mut()
                    .zip(counts)
                    .for_each(|(sum, more)| *sum += more);
            }
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(_, [_, transactions, fewest])| {
            std::cmp::Reverse(transactions.saturating_sub(*fewest))
        });
        lines.truncate(MAX_LINES);
        lines.sort();
        let accesses = lines.into_iter().map(
            |((place, space, stores), [requests, transactions, fewest])| Accesses {
                file: place.file.clone(),
                line: place.line,
                space,
                stores,
                requests,
                transactions,
                fewest,
            },
        );
        accesses.collect()
    }
}
