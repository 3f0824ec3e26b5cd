//! Gives the numbers of cuRAND's host calls, in the order in which cuRAND gives them.
//!
//! Both generators have subsequences that take turns. One of XORWOW's gives a value in its turn, or
//! a pair of normal ones. One of Philox's gives four values.

use std::f32::consts::TAU;
use std::f64::consts::PI;
use std::ops::Range;

use super::abi::{
    Distribution, NumberType, PHILOX_SUBSEQUENCES, RandomGenerator, RandomRequest,
    VALUES_IN_PHILOX_TURN, XORWOW_SUBSEQUENCES,
};
use super::operands::{ELEMENTS_PER_STEP, Elements};
use super::sample::Sample;
use crate::emulator::generators::{Philox, Xorwow};
use crate::emulator::memory::{INITIALISED, StoredValue};
use crate::emulator::races::AccessKind;
use crate::emulator::runtime::abi::CudaResult;
use crate::emulator::runtime::state::EmulatedRuntime;
use crate::emulator::runtime::work::ApiCaller;
use crate::emulator::settings::Withheld;

/// The most values that are made at once.
const LARGEST_PIECE: u64 = 1 << 19;

/// The distance between two neighbours among the uniform floats, and among the doubles.
const FLOAT_UNIT: f32 = 1.0 / (1u64 << 32) as f32;
const DOUBLE_UNIT: f64 = 1.0 / (1u64 << 53) as f64;

/// How a request's values are dealt out to its generator's subsequences.
struct Turns {
    subsequences: u64,
    values_in_each: u64,
    draws_in_each: u64,
    /// The subsequence that has the request's first turn.
    first: u64,
    /// The values of that turn which came before the request.
    given_before: u64,
}

impl Turns {
    /// The subsequence that has this turn of the request.
    fn subsequence(&self, turn: u64) -> u64 {
        (self.first + turn) % self.subsequences
    }
}

impl RandomRequest {
    fn turns(&self) -> Turns {
        let (subsequences, values_in_each, positions_in_each) = match self.generator {
            RandomGenerator::Xorwow => (XORWOW_SUBSEQUENCES, self.group_size(), 1),
            RandomGenerator::Philox => (
                PHILOX_SUBSEQUENCES,
                VALUES_IN_PHILOX_TURN,
                VALUES_IN_PHILOX_TURN,
            ),
        };
        let draws_per_value = if self.is_double() { 2 } else { 1 };
        Turns {
            subsequences,
            values_in_each,
            draws_in_each: values_in_each * draws_per_value,
            first: self.position / positions_in_each % subsequences,
            given_before: self.position % positions_in_each,
        }
    }

    fn is_double(&self) -> bool {
        self.result.element == NumberType::Double
    }

    /// The values that are made together.
    fn group_size(&self) -> u64 {
        match self.distribution {
            Distribution::Bits | Distribution::Uniform => 1,
            Distribution::Normal | Distribution::LogNormal => 2,
        }
    }

    /// The bytes that the result's address must be a multiple of. XORWOW stores a group at once.
    fn alignment(&self) -> u64 {
        let element = self.result.element.bytes();
        match self.generator {
            RandomGenerator::Xorwow => self.group_size() * element,
            RandomGenerator::Philox => element,
        }
    }

    /// Adds one group of values, from the numbers that `draw` gives.
    fn add_group(&self, values: &mut Vec<f64>, mut draw: impl FnMut() -> u32) {
        if self.distribution == Distribution::Bits {
            values.push(draw().into());
            return;
        }
        let mut uniform = || {
            if self.is_double() {
                let bits = u64::from(draw()) ^ (u64::from(draw()) << 21);
                bits as f64 * DOUBLE_UNIT + DOUBLE_UNIT / 2.0
            } else {
                f64::from(draw() as f32 * FLOAT_UNIT + FLOAT_UNIT / 2.0)
            }
        };
        if self.distribution == Distribution::Uniform {
            values.push(uniform());
            return;
        }

        // This is the Box-Muller transform.
        let radius = (-2.0 * uniform().ln()).sqrt();
        let full_turn = if self.is_double() {
            2.0 * PI
        } else {
            TAU.into()
        };
        let (sine, cosine) = (uniform() * full_turn).sin_cos();
        for standard in [radius * sine, radius * cosine] {
            let normal = self.mean + self.deviation * standard;
            let is_logarithm = self.distribution == Distribution::LogNormal;
            values.push(if is_logarithm { normal.exp() } else { normal });
        }
    }

    /// The values with these indices in the result. `start` makes the state of a subsequence from
    /// the seed, its number and its count of draws.
    fn values<State>(
        &self,
        indices: &Range<u64>,
        draw_counts: &[u64],
        start: impl Fn(u64, u64, u64) -> State,
        draw: impl Fn(&mut State) -> u32,
    ) -> Vec<f64> {
        let turns = self.turns();
        let first = turns.given_before + indices.start;
        let end = turns.given_before + indices.end;
        let needed = first / turns.values_in_each..end.div_ceil(turns.values_in_each);

        let mut states = Vec::new();
        for turn in needed.clone().take(turns.subsequences as usize) {
            let subsequence = turns.subsequence(turn);
            let in_this_call = turn / turns.subsequences * turns.draws_in_each;
            let drawn = draw_counts[subsequence as usize].wrapping_add(in_this_call);
            states.push(start(self.seed, subsequence, drawn));
        }
        let mut values = Vec::new();
        for (_, index) in needed.zip((0..states.len()).cycle()) {
            for _ in 0..turns.values_in_each / self.group_size() {
                self.add_group(&mut values, || draw(&mut states[index]));
            }
        }
        values.drain(..(first % turns.values_in_each) as usize);
        values.truncate((end - first) as usize);
        values
    }
}

impl EmulatedRuntime {
    /// Does what `curandGenerate` or one of its relatives asks for.
    pub fn random(
        &mut self,
        request: &RandomRequest,
        stream: u64,
        caller: &ApiCaller,
    ) -> CudaResult {
        let count = request.result.rows;
        if count == 0 {
            return Ok(());
        }
        let call = self.queue_call(stream, caller)?;
        self.used.random = true;
        if self.device.settings.withholds(Withheld::Random) {
            return Ok(());
        }
        let result = request.result;
        self.require_aligned(
            result.address,
            request.alignment(),
            AccessKind::Write,
            caller,
        );
        let footprint = self.check_footprint([result], AccessKind::Write, &call);

        let pieces = count.div_ceil(LARGEST_PIECE);
        // Making a value costs about three times as much as writing it.
        let steps_each = 4 * count.min(LARGEST_PIECE) / ELEMENTS_PER_STEP;
        let sample = Sample::of(pieces, steps_each, self.device.allowance());
        self.device.charge(sample.steps);

        let draw_counts = self.advance_draw_counts(request);
        if !sample.is_whole() {
            self.mark_unknown(&footprint);
        }
        for piece in sample.pieces() {
            let indices = piece * LARGEST_PIECE..count.min((piece + 1) * LARGEST_PIECE);
            let part = request.result.part(&indices, &(0..1));
            let values = match request.generator {
                RandomGenerator::Xorwow => {
                    request.values(&indices, &draw_counts, Xorwow::new, Xorwow::draw)
                }
                RandomGenerator::Philox => {
                    request.values(&indices, &draw_counts, Philox::new, Philox::draw)
                }
            };
            self.write_matrix(part, &Elements::with_state(values, INITIALISED));
        }
        Ok(())
    }

    /// Adds the turns that a request completes to the count of each subsequence, and returns the
    /// counts as they were.
    fn advance_draw_counts(&mut self, request: &RandomRequest) -> Vec<u64> {
        let turns = request.turns();
        let mut counts = vec![0; turns.subsequences as usize];
        let Some(region) = self.device.memory.region_mut(request.draw_counts) else {
            return counts;
        };
        let completed = (turns.given_before + request.result.rows) / turns.values_in_each;
        for turn in 0..turns.subsequences.min(completed + 1) {
            let subsequence = turns.subsequence(turn) as usize;
            let offset = subsequence * size_of::<u64>();
            counts[subsequence] = region.read(offset, size_of::<u64>()).bits;

            let drawn = (completed - turn).div_ceil(turns.subsequences) * turns.draws_in_each;
            let count = StoredValue::initialised(counts[subsequence].wrapping_add(drawn));
            region.write(offset, size_of::<u64>(), count);
        }
        counts
    }
}
