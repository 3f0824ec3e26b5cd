//! Carries out cuFFT's transforms, one of a batch at a time.
//!
//! A transform of several dimensions is one along each axis. A real signal is transformed as a
//! complex one, of whose spectrum only the first half of the last axis is stored.

use rustfft::num_complex::Complex64;
use rustfft::{FftDirection, FftPlannerScalar};

use super::abi::{FftArray, FftRequest, StridedMatrix};
use super::operands::{ELEMENTS_PER_STEP, Elements};
use super::sample::Sample;
use crate::emulator::memory::{ByteState, INITIALISED};
use crate::emulator::races::AccessKind;
use crate::emulator::runtime::abi::CudaResult;
use crate::emulator::runtime::state::EmulatedRuntime;
use crate::emulator::runtime::work::{ApiCaller, QueuedCall};
use crate::emulator::settings::Withheld;

/// So many elements, in one of a transform's log n passes, cost one step.
const BUTTERFLIES_PER_STEP: u64 = 64;

impl FftArray {
    /// The numbers in one element.
    fn parts(self) -> u64 {
        if self.is_complex { 2 } else { 1 }
    }
}

impl FftRequest {
    /// The elements that `array` holds along the last axis.
    fn row_length(&self, array: FftArray) -> u64 {
        let is_real_signal = !self.input.is_complex || !self.output.is_complex;
        if array.is_complex && is_real_signal {
            self.sizes[2] / 2 + 1
        } else {
            self.sizes[2]
        }
    }

    /// The rows along the last axis of one transform. Each has a column for each element, with its
    /// real part and perhaps an imaginary one.
    fn rows(&self, array: FftArray, batch: u64) -> impl Iterator<Item = StridedMatrix> {
        let first = StridedMatrix {
            columns: self.row_length(array),
            column_step: (array.steps[2] * array.parts()) as i64,
            ..StridedMatrix::vector(array.address, array.parts(), self.element)
        };
        let height = self.sizes[1];
        (0..self.sizes[0] * height).map(move |row| {
            let within = row / height * array.steps[0] + row % height * array.steps[1];
            first.moved_by(((batch * array.batch_step + within) * array.parts()) as i64)
        })
    }

    /// All from the first number of `array` to its last.
    fn extent(&self, array: FftArray) -> StridedMatrix {
        let counts = [
            self.batches,
            self.sizes[0],
            self.sizes[1],
            self.row_length(array),
        ];
        let steps = [
            array.batch_step,
            array.steps[0],
            array.steps[1],
            array.steps[2],
        ];
        let mut elements = 1u64;
        for (count, step) in counts.into_iter().zip(steps) {
            elements = elements.saturating_add((count - 1).saturating_mul(step));
        }
        StridedMatrix::vector(
            array.address,
            elements.saturating_mul(array.parts()),
            self.element,
        )
    }

    /// What one transform costs.
    fn steps(&self) -> u64 {
        let elements = self.sizes.into_iter().fold(1, u64::saturating_mul);
        let butterflies = elements.saturating_mul(elements.ilog2().into());
        butterflies / BUTTERFLIES_PER_STEP + elements.saturating_mul(4) / ELEMENTS_PER_STEP
    }
}

/// The whole of one transform's values, with the last axis varying fastest.
struct Signal {
    values: Vec<Complex64>,
    /// Every result depends on every value, so they share the least of their states.
    state: ByteState,
}

impl Signal {
    fn transform(&mut self, request: &FftRequest, planner: &mut FftPlannerScalar<f64>) {
        let [depth, height, width] = request.sizes.map(|size| size as usize);
        let direction = if request.is_inverse {
            FftDirection::Inverse
        } else {
            FftDirection::Forward
        };
        for (length, step) in [(depth, height * width), (height, width)] {
            if length == 1 {
                continue;
            }
            let plan = planner.plan_fft(length, direction);
            for block in self.values.chunks_mut(length * step) {
                let mut lines = transposed(block, step);
                plan.process(&mut lines);
                block.copy_from_slice(&transposed(&lines, length));
            }
        }
        if !request.output.is_complex {
            // By now each row is the spectrum of a real row, whose other half mirrors this one.
            for row in self.values.chunks_mut(width) {
                for index in width / 2 + 1..width {
                    row[index] = row[width - index].conj();
                }
            }
        }
        planner.plan_fft(width, direction).process(&mut self.values);
    }
}

/// The transpose of a row-major matrix with so many `columns`.
fn transposed(matrix: &[Complex64], columns: usize) -> Vec<Complex64> {
    let column = |index| matrix[index..].iter().step_by(columns).copied();
    (0..columns).flat_map(column).collect()
}

impl EmulatedRuntime {
    /// Does what `cufftExecC2C` or one of its relatives asks for.
    pub fn fft(&mut self, request: &FftRequest, stream: u64, caller: &ApiCaller) -> CudaResult {
        let sides = [
            (request.input, AccessKind::Read),
            (request.output, AccessKind::Write),
        ];
        // A fault should give the size of the whole batch.
        for (array, kind) in sides {
            self.require_allocated(request.extent(array).span(), kind, caller);
        }
        let call = self.queue_call(stream, caller)?;
        self.used.fft = true;
        if self.device.settings.withholds(Withheld::Fft) {
            return Ok(());
        }
        let [_, output] = sides.map(|(array, kind)| {
            let rows = (0..request.batches).flat_map(|batch| request.rows(array, batch));
            self.check_footprint(rows, kind, &call)
        });

        let sample = Sample::of(request.batches, request.steps(), self.device.allowance());
        self.device.charge(sample.steps);

        // In place, one transform's result may cover the input of a later one.
        let mut signals = Vec::new();
        for batch in sample.pieces() {
            signals.push((batch, self.read_signal(request, batch, &call)));
        }
        if !sample.is_whole() {
            self.mark_unknown(&output);
        }
        let mut planner = FftPlannerScalar::new();
        for (batch, mut signal) in signals {
            signal.transform(request, &mut planner);
            self.write_signal(&signal, request, batch);
        }
        Ok(())
    }

    fn read_signal(&mut self, request: &FftRequest, batch: u64, call: &QueuedCall) -> Signal {
        let mut values = Vec::new();
        let mut state = INITIALISED;
        for row in request.rows(request.input, batch) {
            let read = self.read_matrix(row, call);
            state = read.states.into_iter().fold(state, ByteState::min);
            let row_end = values.len() + request.sizes[2] as usize;
            let elements = read.values.chunks(request.input.parts() as usize);
            values.extend(elements.map(|parts| match *parts {
                [real, imaginary] => Complex64::new(real, imaginary),
                _ => Complex64::from(parts[0]),
            }));
            values.resize(row_end, Complex64::ZERO);
        }
        Signal { values, state }
    }

    fn write_signal(&mut self, signal: &Signal, request: &FftRequest, batch: u64) {
        let whole_rows = signal.values.chunks(request.sizes[2] as usize);
        for (row, whole) in request.rows(request.output, batch).zip(whole_rows) {
            let stored = whole[..row.columns as usize].iter();
            let numbers = if request.output.is_complex {
                stored.flat_map(|value| [value.re, value.im]).collect()
            } else {
                stored.map(|value| value.re).collect()
            };
            self.write_matrix(row, &Elements::with_state(numbers, signal.state));
        }
    }
}
