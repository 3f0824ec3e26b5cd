//! Positions that entries share unless one is measurably faster.

use std::collections::{BTreeMap, HashMap};

use super::Row;
use super::board::Measured;
use crate::course::Entrant;

/// One plus the number in the group that are measurably faster. Copies of one source all take the best of theirs.
pub fn positions(rows: &[Row]) -> BTreeMap<Entrant, u32> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for row in rows {
        if let Some((group, measured)) = row.entrant.group().zip(row.measured.as_ref()) {
            groups
                .entry(group)
                .or_default()
                .push((&row.entrant, measured));
        }
    }
    groups.into_values().flat_map(in_group).collect()
}

fn in_group(mut entries: Vec<(&Entrant, &Measured)>) -> Vec<(Entrant, u32)> {
    entries.sort_by(|a, b| a.1.interval.high.total_cmp(&b.1.interval.high));
    let mut best = HashMap::new();
    for (_, own) in &entries {
        let position = 1 + entries
            .partition_point(|(_, other)| other.interval.is_faster_than(own.interval))
            as u32;
        best.entry(&own.source_hash)
            .and_modify(|best| *best = position.min(*best))
            .or_insert(position);
    }
    entries
        .iter()
        .map(|&(entrant, own)| (entrant.clone(), best[&own.source_hash]))
        .collect()
}
