//! The order of arrival, which decides Ranks.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A place in the order of arrival. Work with equal places shares a Rank.
///
/// The ledger stores this type, so its fields must keep their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(expecting = "struct Order")]
pub struct ArrivalOrder {
    /// The latest date on the branch so far, so that no date can put a commit before its parent.
    pub date: Timestamp,
    /// How many commits lead up to this one, which orders commits with the same date. Work that is
    /// not committed has none, and comes after them.
    pub depth: Option<u64>,
}

impl Ord for ArrivalOrder {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |order: &Self| (order.date, order.depth.unwrap_or(u64::MAX));
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for ArrivalOrder {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
