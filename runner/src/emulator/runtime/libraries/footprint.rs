//! Checks the bounds, alignment and races of all that a library's call accesses, sampled or not.

use super::abi::StridedMatrix;
use crate::emulator::memory::UNKNOWN;
use crate::emulator::races::AccessKind;
use crate::emulator::runtime::abi::PitchedSpan;
use crate::emulator::runtime::state::EmulatedRuntime;
use crate::emulator::runtime::work::{ApiCaller, QueuedCall};
use crate::outcome::faults::emulator::EmulatorFault;

/// The bytes of some matrices, in few spans. Each lies in one allocation.
pub struct Footprint(Vec<PitchedSpan>);

impl EmulatedRuntime {
    /// A library cannot reach the host's ordinary memory, so a span there is a fault too.
    pub(super) fn require_allocated(
        &self,
        span: PitchedSpan,
        kind: AccessKind,
        caller: &ApiCaller,
    ) {
        if self.locate_span(span, kind, caller).is_none() {
            self.fail_stray_span(span, kind, caller);
        }
    }

    /// On a GPU, a library either refuses an array that is not aligned or faults in its kernel.
    pub(super) fn require_aligned(
        &self,
        address: u64,
        alignment: u64,
        kind: AccessKind,
        caller: &ApiCaller,
    ) {
        if !address.is_multiple_of(alignment)
            && let Some(allocation) = self.device.memory.find(address)
        {
            let fault = EmulatorFault::Misaligned {
                accessor: caller.accessor(),
                operation: kind.operation(),
                memory: allocation.region.name.resolve(),
                offset: allocation.region.offset_of(address) as i64,
                alignment,
            };
            self.device.reporter.fail(fault, caller.trace.place());
        }
    }

    /// Notes that a call accesses `matrices`. It is a fault if they are not aligned or not
    /// allocated, or if that races with other work.
    pub(super) fn check_footprint(
        &mut self,
        matrices: impl IntoIterator<Item = StridedMatrix>,
        kind: AccessKind,
        call: &QueuedCall,
    ) -> Footprint {
        let mut spans = Vec::new();
        // The allocation that holds the last of `spans`.
        let mut allocated = 0..0;
        for matrix in matrices.into_iter().filter(|matrix| !matrix.is_empty()) {
            self.require_aligned(matrix.address, matrix.element.bytes(), kind, call.caller);
            let span = matrix.span();
            if !allocated.contains(&span.address) || span.extent() > allocated.end - span.address {
                self.require_allocated(span, kind, call.caller);
                if let Some(allocation) = self.device.memory.find(span.address) {
                    allocated = allocation.region.start..allocation.region.end();
                }
            } else if let Some(last) = spans.last_mut()
                && let Some(both) = joined(*last, span)
            {
                *last = both;
                continue;
            }
            spans.push(span);
        }
        for &span in &spans {
            self.check_span_for_races(span, kind, call);
        }
        Footprint(spans)
    }

    /// Marks a result of which only a sample will be written.
    pub(super) fn mark_unknown(&mut self, footprint: &Footprint) {
        for span in &footprint.0 {
            let Some(region) = self.device.memory.region_mut(span.address) else {
                continue;
            };
            for row in span.row_addresses() {
                region.mark(region.offset_of(row), span.width as usize, UNKNOWN);
            }
        }
    }
}

/// The span with the bytes of both, if `next` continues `first` as the entries of a batch do.
fn joined(first: PitchedSpan, next: PitchedSpan) -> Option<PitchedSpan> {
    let distance = next.address.checked_sub(first.address)?;
    let has_same_rows = first.rows == next.rows && (first.rows == 1 || first.pitch == next.pitch);
    if has_same_rows && distance <= first.width {
        let width = first.width.max(distance + next.width);
        if first.rows == 1 || width >= first.pitch {
            let width = (first.rows - 1) * first.pitch + width;
            return Some(PitchedSpan {
                width,
                rows: 1,
                pitch: width,
                ..first
            });
        }
        return Some(PitchedSpan { width, ..first });
    }
    let pitch = if first.rows == 1 {
        distance
    } else {
        first.pitch
    };
    let is_next_row = distance == first.rows * pitch && (next.rows == 1 || next.pitch == pitch);
    if first.width != next.width || !is_next_row || pitch < first.width {
        return None;
    }
    Some(PitchedSpan {
        rows: first.rows + next.rows,
        pitch,
        ..first
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn bytes_of(span: PitchedSpan) -> BTreeSet<u64> {
        span.row_addresses()
            .flat_map(|row| row..row + span.width)
            .collect()
    }

    fn span((address, width, rows, gap): (u64, u64, u64, u64)) -> PitchedSpan {
        let pitch = width + gap;
        PitchedSpan {
            address,
            width,
            rows,
            pitch,
        }
    }

    #[test]
    fn the_entries_of_a_batch_make_one_span() {
        // These follow each other, have gaps, are interleaved, have padded rows, and are the same.
        for (distance, width, rows, gap) in [
            (8, 8, 1, 0),
            (9, 8, 1, 0),
            (2, 2, 4, 8),
            (12, 2, 4, 1),
            (0, 2, 4, 1),
        ] {
            let entry = |index: u64| span((index * distance, width, rows, gap));
            assert!((1..5).map(entry).try_fold(entry(0), joined).is_some());
        }
    }

    proptest! {
        #[test]
        fn joining_neither_adds_nor_loses_a_byte(
            first in (0..2u64, 1..3u64, 1..3u64, 0..3u64),
            next in (0..7u64, 1..3u64, 1..3u64, 0..3u64),
        ) {
            if let Some(both) = joined(span(first), span(next)) {
                prop_assert_eq!(bytes_of(both), &bytes_of(span(first)) | &bytes_of(span(next)));
            }
        }
    }
}
