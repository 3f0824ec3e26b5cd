//! The patterns that stand for tainted bytes in memory that the host can read.
//!
//! Host code runs natively, so nothing can follow a byte's state through it. A tainted byte gets a
//! marker instead, which a copy keeps, and which the judge or a later kernel then recognises.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::byte_state::{ByteState, INITIALISED, NEVER_WRITTEN, TaintedRun, UNKNOWN};
use super::pieces::aligned_pieces;

/// The pattern that replaces uninitialised and raced bytes. Repeated, it is a NaN in every
/// floating-point type.
pub const UNINITIALISED_MARKER: [u8; 2] = [0xfa, 0xff];

/// Each marker repeats after this many bytes.
const PERIOD: usize = 8;
const UNINITIALISED_PATTERN: [u8; PERIOD] = [0xfa, 0xff, 0xfa, 0xff, 0xfa, 0xff, 0xfa, 0xff];
const WORD_BYTES: usize = 4;

/// The pattern that replaces bytes which a sample did not compute. What host code makes of them
/// differs between the two, which shows that it has used them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum UnknownMarker {
    #[default]
    NotANumber,
    /// Finite numbers of great size, and of both signs in turn.
    Huge,
    /// No byte is replaced, not even an uninitialised one. This is for a run with no samples.
    Absent,
}

impl UnknownMarker {
    fn pattern(self) -> [u8; PERIOD] {
        match self {
            Self::NotANumber | Self::Absent => [0xf9, 0xff, 0xf9, 0xff, 0xf9, 0xff, 0xf9, 0xff],
            Self::Huge => [0x5a, 0x7b, 0x5a, 0x7b, 0x5a, 0xfb, 0x5a, 0xfb],
        }
    }

    /// Whether `bytes`, which are whole elements of one type, hold nothing but this marker.
    #[inline]
    pub fn fills(self, bytes: &[u8]) -> bool {
        let pattern = self.pattern();
        if let [byte] = bytes {
            return pattern.contains(byte);
        }
        let first = u16::from_le_bytes([pattern[0], pattern[1]]);
        let second = u16::from_le_bytes([pattern[4], pattern[5]]);
        let (pairs, rest) = bytes.as_chunks();
        // Unlike a search that stops early, this is vectorised.
        let halves = pairs.iter().map(|&pair| u16::from_le_bytes(pair));
        let are_all_marked = halves.fold(true, |all, it| all & ((it == first) | (it == second)));
        are_all_marked && rest.is_empty()
    }

    /// Writes the marker for `run` into `data`.
    pub(super) fn write(self, data: &mut [u8], run: &TaintedRun) {
        let pattern = match run.state {
            UNKNOWN => self.pattern(),
            _ => UNINITIALISED_PATTERN,
        };
        let mut in_phase = pattern;
        in_phase.rotate_left(run.bytes.start % PERIOD);
        let bytes = &mut data[run.bytes.clone()];
        let rest = if run.bits == u8::MAX {
            let (periods, rest) = bytes.as_chunks_mut();
            periods.fill(in_phase);
            rest
        } else {
            bytes
        };
        for (byte, marker) in rest.iter_mut().zip(in_phase.iter().cycle()) {
            *byte = (*byte & !run.bits) | (marker & run.bits);
        }
    }

    /// The state of the byte at `offset`, by the marker that the word around it holds.
    pub(super) fn state_at(self, data: &[u8], offset: usize) -> ByteState {
        let around = |unit: usize| {
            let start = offset - offset % unit;
            &data[start..data.len().min(start + unit)]
        };
        let word = around(WORD_BYTES);
        if word.len() > 1 && self.fills(word) {
            return UNKNOWN;
        }
        // One word of the marker could well be a real integer, but hardly two.
        let pair = around(PERIOD);
        if pair.len() >= WORD_BYTES && UNINITIALISED_PATTERN.starts_with(pair) {
            return NEVER_WRITTEN;
        }
        INITIALISED
    }

    /// The parts of `bytes` in `data` that hold a marker.
    pub(super) fn runs(self, data: &[u8], bytes: Range<usize>) -> Vec<TaintedRun> {
        const CHUNK_BYTES: usize = 1024;
        let mut runs = Vec::new();
        for chunk in aligned_pieces(bytes, CHUNK_BYTES) {
            let is_whole = chunk.len() == CHUNK_BYTES;
            if is_whole && self.fills(&data[chunk.clone()]) {
                TaintedRun::whole(chunk, UNKNOWN).append_to(&mut runs);
            } else if !is_whole || self.may_be_in(&data[chunk.clone()]) {
                for word in aligned_pieces(chunk, WORD_BYTES) {
                    let state = self.state_at(data, word.start);
                    if state != INITIALISED {
                        TaintedRun::whole(word, state).append_to(&mut runs);
                    }
                }
            }
        }
        runs
    }

    /// Whether any word of `bytes` is that of a marker.
    fn may_be_in(self, bytes: &[u8]) -> bool {
        let unknown = u64::from_le_bytes(self.pattern());
        let uninitialised = u64::from_le_bytes(UNINITIALISED_PATTERN);
        let [a, b, c] = [unknown, unknown >> 32, uninitialised].map(|pattern| pattern as u32);
        let (words, _) = bytes.as_chunks();
        let words = words.iter().map(|&word| u32::from_le_bytes(word));
        words.fold(false, |any, it| any | (it == a) | (it == b) | (it == c))
    }
}

/// The bits that a hostile GPU gives a read of memory that was never written.
pub const GARBAGE: u64 = u64::from_le_bytes(UNINITIALISED_PATTERN);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_that_was_written_is_found_again() {
        for marker in [UnknownMarker::NotANumber, UnknownMarker::Huge] {
            let mut data = vec![1; 5000];
            let written = [
                TaintedRun::whole(4..3000, UNKNOWN),
                TaintedRun::whole(4000..4016, NEVER_WRITTEN),
            ];
            for run in &written {
                marker.write(&mut data, run);
            }
            assert_eq!(marker.runs(&data, 0..5000), written);
        }
    }

    #[test]
    fn one_integer_that_equals_the_marker_is_a_value() {
        let data = [0xfa, 0xff, 0xfa, 0xff, 7, 0, 0, 0];
        assert_eq!(UnknownMarker::Huge.runs(&data, 0..8), []);
    }
}
