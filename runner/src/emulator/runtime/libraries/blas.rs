//! Carries out the requests of cuBLAS and cuBLASLt, one tile of the result at a time.

use std::ops::Range;

use super::abi::{Activation, BlasOperation, BlasRequest, BlasScalar, NumberType, StridedMatrix};
use super::operands::{ELEMENTS_PER_STEP, Elements};
use super::products::{self, Factor};
use super::sample::{SAMPLE_STEPS, Sample};
use crate::emulator::memory::UNKNOWN;
use crate::emulator::races::AccessKind;
use crate::emulator::runtime::abi::CudaResult;
use crate::emulator::runtime::state::EmulatedRuntime;
use crate::emulator::runtime::work::{ApiCaller, QueuedCall};
use crate::emulator::settings::Withheld;

/// So many multiplications cost one step.
const MULTIPLICATIONS_PER_STEP: u64 = 1024;
/// The most elements in a tile, which bounds the memory that a request takes.
const LARGEST_TILE: u64 = 1 << 20;
/// A sample's tiles shrink until it can have this many, or until they are the smallest.
const TILES_IN_A_SAMPLE: u64 = 8;
const SMALLEST_TILE: u64 = 256;

/// The matrices in a request.
const OPERANDS: usize = 6;

/// A part of an output, and what is to be written there.
type TileResult = (StridedMatrix, Elements);

/// The extents of the tiles into which a result is cut.
#[derive(Clone, Copy, Debug, PartialEq)]
struct TileShape {
    rows: u64,
    columns: u64,
}

impl BlasRequest {
    /// Each matrix, and what is done to it.
    fn matrices(&mut self) -> [(&mut StridedMatrix, AccessKind); OPERANDS] {
        let left_kind = match self.operation {
            BlasOperation::Swap => AccessKind::Write,
            _ => AccessKind::Read,
        };
        let auxiliary_kind = match self.activation {
            Activation::GeluGradient => AccessKind::Read,
            _ => AccessKind::Write,
        };
        [
            (&mut self.left, left_kind),
            (&mut self.right, AccessKind::Read),
            (&mut self.addend, AccessKind::Read),
            (&mut self.bias, AccessKind::Read),
            (&mut self.auxiliary, auxiliary_kind),
            (&mut self.result, AccessKind::Write),
        ]
    }

    /// Whether each element of the result takes one of `left`, and not a whole row.
    fn is_elementwise(&self) -> bool {
        matches!(self.operation, BlasOperation::Add | BlasOperation::Swap)
    }

    /// What one tile costs.
    fn steps(&self, tile: TileShape) -> u64 {
        let elements = tile.rows * tile.columns;
        if self.is_elementwise() || self.left.is_empty() {
            return 3 * elements / ELEMENTS_PER_STEP;
        }
        let depth = self.left.columns;
        let accessed = (tile.rows + tile.columns).saturating_mul(depth) / ELEMENTS_PER_STEP;
        let multiplications = elements.saturating_mul(depth) / MULTIPLICATIONS_PER_STEP;
        multiplications + accessed + 2 * elements / ELEMENTS_PER_STEP
    }

    fn tile_count(&self, tile: TileShape) -> u64 {
        let down = self.result.rows.div_ceil(tile.rows);
        let across = self.result.columns.div_ceil(tile.columns);
        (down * across).saturating_mul(self.batches)
    }

    fn tile_shape(&self, allowance: u64) -> TileShape {
        let mut tile = TileShape {
            rows: self.result.rows,
            columns: self.result.columns,
        };
        loop {
            let elements = tile.rows.saturating_mul(tile.columns);
            if elements <= LARGEST_TILE {
                let steps = self.steps(tile);
                let is_whole = steps.saturating_mul(self.tile_count(tile)) <= allowance;
                let suits_a_sample = steps <= allowance.min(SAMPLE_STEPS) / TILES_IN_A_SAMPLE;
                if is_whole || suits_a_sample || elements <= SMALLEST_TILE {
                    return tile;
                }
            }
            if tile.rows > tile.columns {
                tile.rows = tile.rows.div_ceil(2);
            } else {
                tile.columns = tile.columns.div_ceil(2);
            }
        }
    }

    /// The request for some rows and columns of the result.
    fn part(&self, rows: &Range<u64>, columns: &Range<u64>) -> Self {
        let depth = 0..self.left.columns;
        let left_columns = if self.is_elementwise() {
            columns
        } else {
            &depth
        };
        Self {
            result: self.result.part(rows, columns),
            left: self.left.part(rows, left_columns),
            right: self.right.part(&depth, columns),
            addend: self.addend.part(rows, columns),
            bias: self.bias.part(rows, columns),
            auxiliary: self.auxiliary.part(rows, columns),
            ..*self
        }
    }
}

/// A request whose arrays of pointers have been read.
struct Batch {
    request: BlasRequest,
    /// For each of [`BlasRequest::matrices`] that is indirect, the address of each entry.
    addresses: [Vec<u64>; OPERANDS],
}

impl Batch {
    /// One of [`BlasRequest::matrices`], for one entry of the batch.
    fn matrix(&self, operand: usize, entry: u64) -> StridedMatrix {
        let mut request = self.request;
        let matrix = *request.matrices()[operand].0;
        match self.addresses[operand].get(entry as usize) {
            Some(&address) => StridedMatrix { address, ..matrix },
            None => matrix.moved_by(matrix.batch_step.wrapping_mul(entry as i64)),
        }
    }

    /// The request for one tile. Tiles are numbered down each column, and then along the batch.
    fn tile(&self, number: u64, shape: TileShape) -> BlasRequest {
        let result = self.request.result;
        let down = result.rows.div_ceil(shape.rows);
        let across = result.columns.div_ceil(shape.columns);
        let mut entry = self.request;
        for (operand, (matrix, _)) in entry.matrices().into_iter().enumerate() {
            *matrix = self.matrix(operand, number / (down * across));
        }
        let top = number % down * shape.rows;
        let left = number / down % across * shape.columns;
        let rows = top..result.rows.min(top + shape.rows);
        entry.part(&rows, &(left..result.columns.min(left + shape.columns)))
    }
}

impl EmulatedRuntime {
    /// Does what a call of cuBLAS or cuBLASLt asks for.
    pub fn blas(&mut self, request: &BlasRequest, stream: u64, caller: &ApiCaller) -> CudaResult {
        if request.result.is_empty() || request.batches == 0 {
            return Ok(());
        }
        let call = self.queue_call(stream, caller)?;
        self.used.blas = true;
        if self.device.settings.withholds(Withheld::Blas) {
            return Ok(());
        }

        let mut request = *request;
        let alpha = self.read_scalar(request.alpha, &call);
        let beta = self.read_scalar(request.beta, &call);
        if alpha.is_zero() {
            request.left.rows = 0;
            request.right.rows = 0;
        }
        if beta.is_zero() {
            request.addend.rows = 0;
        }
        let Some(batch) = self.read_batch(request, &call) else {
            self.device.mark_all_unknown();
            return Ok(());
        };
        let mut outputs = Vec::new();
        for (operand, (_, kind)) in request.matrices().into_iter().enumerate() {
            let matrices = (0..batch.request.batches).map(|entry| batch.matrix(operand, entry));
            let footprint = self.check_footprint(matrices, kind, &call);
            if kind == AccessKind::Write {
                outputs.push(footprint);
            }
        }

        let allowance = self.device.allowance();
        let shape = request.tile_shape(allowance);
        let sample = Sample::of(request.tile_count(shape), request.steps(shape), allowance);
        self.device.charge(sample.steps);

        // A sample is written last, since the result that becomes unknown may be an input too.
        let mut results = Vec::new();
        for number in sample.pieces() {
            results.extend(self.compute_tile(&batch.tile(number, shape), alpha, beta, &call));
            if sample.is_whole() {
                self.write_results(&mut results);
            }
        }
        if !sample.is_whole() {
            for footprint in &outputs {
                self.mark_unknown(footprint);
            }
            self.write_results(&mut results);
        }
        Ok(())
    }

    fn write_results(&mut self, results: &mut Vec<TileResult>) {
        for (matrix, elements) in results.drain(..) {
            self.write_matrix(matrix, &elements);
        }
    }

    fn check_and_read(&mut self, matrix: StridedMatrix, call: &QueuedCall) -> Elements {
        self.check_footprint([matrix], AccessKind::Read, call);
        self.read_matrix(matrix, call)
    }

    fn read_scalar(&mut self, scalar: BlasScalar, call: &QueuedCall) -> Factor {
        if !scalar.is_on_device {
            return Factor::of(scalar.value);
        }
        let place = StridedMatrix::vector(scalar.address, 1, scalar.element);
        let read = self.check_and_read(place, call);
        Factor {
            value: read.values[0],
            state: read.states[0],
        }
    }

    /// Reads a request's arrays of pointers. There is no batch if a sample left one unknown.
    fn read_batch(&mut self, mut request: BlasRequest, call: &QueuedCall) -> Option<Batch> {
        let count = request.batches;
        let mut addresses: [Vec<u64>; OPERANDS] = Default::default();
        for ((matrix, _), addresses) in request.matrices().into_iter().zip(&mut addresses) {
            if !matrix.is_indirect || matrix.is_empty() {
                continue;
            }
            let halves = StridedMatrix::vector(matrix.address, 2 * count, NumberType::Integer);
            let read = self.check_and_read(halves, call);
            if self.device.settings.is_dry || read.states.contains(&UNKNOWN) {
                return None;
            }
            for pointer in read.values.chunks(2) {
                addresses.push((pointer[1] as u64) << u32::BITS | pointer[0] as u64);
            }
        }
        Some(Batch { request, addresses })
    }

    fn compute_tile(
        &mut self,
        tile: &BlasRequest,
        alpha: Factor,
        beta: Factor,
        call: &QueuedCall,
    ) -> Vec<TileResult> {
        let rows = tile.result.rows as usize;
        let left = self.read_matrix(tile.left, call);
        let first_term = match tile.operation {
            BlasOperation::Multiply => {
                let right = self.read_matrix(tile.right, call);
                products::multiply(left, right, rows, tile.precision)
            }
            BlasOperation::Add => left,
            BlasOperation::Swap => {
                let other = self.read_matrix(tile.result, call);
                return vec![(tile.left, other), (tile.result, left)];
            }
            reduction => products::reduce_rows(&left, rows, reduction),
        };
        let terms = [
            (alpha, first_term),
            (beta, self.read_matrix(tile.addend, call)),
            (Factor::of(1.0), self.read_matrix(tile.bias, call)),
        ];
        let mut result = products::scaled_sum(rows * tile.result.columns as usize, &terms);
        let mut results = Vec::new();
        if tile.activation == Activation::Gelu {
            results.push((tile.auxiliary, result.clone()));
        }
        self.activate(&mut result, tile, call);
        results.push((tile.result, result));
        results
    }

    fn activate(&mut self, result: &mut Elements, tile: &BlasRequest, call: &QueuedCall) {
        match tile.activation {
            Activation::None => {}
            Activation::Relu => {
                for value in &mut result.values {
                    *value = value.max(0.0);
                }
            }
            Activation::Gelu => {
                for value in &mut result.values {
                    *value = products::gelu(*value);
                }
            }
            Activation::GeluGradient => {
                let arguments = self.read_matrix(tile.auxiliary, call);
                for (value, &argument) in result.values.iter_mut().zip(&arguments.values) {
                    *value *= products::gelu_slope(argument);
                }
                for (state, &other) in result.states.iter_mut().zip(&arguments.states) {
                    *state = other.min(*state);
                }
            }
        }
    }
}
