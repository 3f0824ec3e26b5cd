//! cuBLAS's multiplication and addition of matrices, computed natively in f64 and rounded once.

use super::abi::{BlasMatrix, BlasRequest, BlasType, CudaResult, PitchedSpan};
use super::state::EmulatedRuntime;
use super::work::{ApiCaller, QueuedCall};
use crate::array::multiply_matrices;
use crate::emulator::arithmetic::FloatFormat;
use crate::emulator::memory::{
    ByteState, INITIALISED, NEVER_WRITTEN, OriginKey, StoredValue, UninitialisedRead,
};
use crate::emulator::ptx::PtxType;
use crate::emulator::races::AccessKind;
use crate::emulator::sites::SiteId;

/// So many multiplications cost one step.
const MULTIPLICATIONS_PER_STEP: u64 = 1024;
/// Reading, converting and writing so many elements of the result costs one step.
const ELEMENTS_PER_STEP: u64 = 4;

impl BlasType {
    fn format(self) -> FloatFormat {
        FloatFormat::plain(match self {
            Self::Half => PtxType::F16,
            Self::BrainFloat => PtxType::BF16,
            Self::TensorFloat => PtxType::TF32,
            Self::Single => PtxType::F32,
            Self::Double => PtxType::F64,
        })
    }
}

impl BlasMatrix {
    fn element_bytes(&self) -> u64 {
        self.element.format().ty.bytes() as u64
    }

    /// Its bytes in memory, in which each stored column is a row of the span.
    fn span(&self) -> PitchedSpan {
        let mut stored_rows = self.rows;
        let mut stored_columns = self.columns;
        if self.is_transposed {
            std::mem::swap(&mut stored_rows, &mut stored_columns);
        }
        PitchedSpan {
            address: self.address,
            width: stored_rows * self.element_bytes(),
            rows: stored_columns,
            pitch: self.leading_dimension * self.element_bytes(),
        }
    }

    /// The offset in bytes of each element, column by column.
    fn offsets(self) -> impl Iterator<Item = usize> {
        let mut row_step = self.element_bytes();
        let mut column_step = self.leading_dimension * self.element_bytes();
        if self.is_transposed {
            std::mem::swap(&mut row_step, &mut column_step);
        }
        (0..self.columns).flat_map(move |column| {
            (0..self.rows).map(move |row| (row * row_step + column * column_step) as usize)
        })
    }
}

impl BlasRequest {
    /// The left factor, the right factor and the addend, each if it is read. cuBLAS does not read
    /// what it would multiply by zero.
    fn inputs(&self) -> [Option<BlasMatrix>; 3] {
        let read_if = |is_needed: bool, matrix: BlasMatrix| {
            if is_needed && !matrix.span().is_empty() {
                Some(matrix)
            } else {
                None
            }
        };
        [
            read_if(self.alpha != 0.0, self.left),
            read_if(self.alpha != 0.0 && self.multiplies, self.right),
            read_if(self.beta != 0.0, self.addend),
        ]
    }

    fn steps(&self) -> u64 {
        let elements = self.result.rows * self.result.columns;
        let depth = if self.multiplies {
            self.left.columns
        } else {
            0
        };
        elements.saturating_mul(depth) / MULTIPLICATIONS_PER_STEP + elements / ELEMENTS_PER_STEP
    }
}

/// The elements of a matrix, column by column. A matrix that is not read has none.
#[derive(Default)]
struct MatrixValues {
    values: Vec<f64>,
    /// The state of each element. Where several meet, the least counts, so any uninitialised wins.
    states: Vec<ByteState>,
}

impl MatrixValues {
    /// An element times `factor`. It is 0 in a matrix that is not read.
    fn scaled(&self, index: usize, factor: f64) -> f64 {
        self.values.get(index).map_or(0.0, |value| factor * value)
    }

    fn state(&self, index: usize) -> ByteState {
        self.states.get(index).copied().unwrap_or(INITIALISED)
    }
}

impl EmulatedRuntime {
    /// Does what `gemm` or `geam` asks for.
    pub fn blas(&mut self, request: &BlasRequest, stream: u64, caller: &ApiCaller) -> CudaResult {
        if request.result.span().is_empty() {
            return Ok(());
        }
        let inputs = request.inputs();
        for input in inputs.iter().flatten() {
            self.require_allocated(input, AccessKind::Read, caller);
        }
        self.require_allocated(&request.result, AccessKind::Write, caller);
        let call = self.queue_call(stream, caller)?;
        self.used.blas = true;

        if self.device.settings.is_dry {
            let result_address = std::iter::once(request.result.address);
            if self.device.memory.host_sees_results(result_address) {
                self.device.reporter.mark_misled();
            }
            return Ok(());
        }
        self.device.charge(request.steps());

        let [left, right, addend] = inputs.map(|input| match input {
            Some(matrix) => self.read_matrix(matrix, &call),
            None => MatrixValues::default(),
        });
        let first_term = if right.values.is_empty() {
            left
        } else {
            multiply(left, right, request)
        };
        self.write_result(request, &first_term, &addend, &call);
        Ok(())
    }

    /// cuBLAS cannot reach the host's ordinary memory, so a matrix there is a fault.
    fn require_allocated(&self, matrix: &BlasMatrix, kind: AccessKind, caller: &ApiCaller) {
        if self.locate_span(matrix.span(), kind, caller).is_none() {
            self.fail_stray_span(matrix.span(), kind, caller);
        }
    }

    fn read_matrix(&mut self, matrix: BlasMatrix, call: &QueuedCall) -> MatrixValues {
        self.check_span_for_races(matrix.span(), AccessKind::Read, call);
        let mut read = MatrixValues::default();
        let Some(region) = self.device.memory.region_mut(matrix.address) else {
            return read;
        };
        let start = region.offset_of(matrix.address);
        let format = matrix.element.format();
        let size = matrix.element_bytes() as usize;

        // All elements that were never written share the origin of the first.
        let mut unwritten_origin = None;
        for offset in matrix.offsets() {
            let StoredValue { bits, mut state } = region.read(start + offset, size);
            if state == NEVER_WRITTEN {
                state = *unwritten_origin.get_or_insert_with(|| {
                    let key = OriginKey {
                        site: SiteId::default(),
                        region_start: region.start,
                    };
                    let origin = UninitialisedRead::UnwrittenMemory {
                        reader: call.caller.accessor(),
                        place: call.caller.trace.place(),
                        region: region.name.clone(),
                        offset: (start + offset) as u64,
                        is_global: true,
                    };
                    self.device.origins.add(key, origin)
                });
            }
            read.values.push(format.read(bits));
            read.states.push(state);
        }
        read
    }

    /// Writes `alpha * first_term + beta * addend`.
    fn write_result(
        &mut self,
        request: &BlasRequest,
        first_term: &MatrixValues,
        addend: &MatrixValues,
        call: &QueuedCall,
    ) {
        let result = request.result;
        self.check_span_for_races(result.span(), AccessKind::Write, call);
        let Some(region) = self.device.memory.region_mut(result.address) else {
            return;
        };
        let start = region.offset_of(result.address);
        let format = result.element.format();
        let size = result.element_bytes() as usize;
        for (index, offset) in result.offsets().enumerate() {
            let sum = first_term.scaled(index, request.alpha) + addend.scaled(index, request.beta);
            let value = StoredValue {
                bits: format.write(sum),
                state: first_term.state(index).min(addend.state(index)),
            };
            region.write(start + offset, size, value);
        }
    }
}

fn multiply(
    mut left: MatrixValues,
    mut right: MatrixValues,
    request: &BlasRequest,
) -> MatrixValues {
    let precision = request.precision.format();
    for value in left.values.iter_mut().chain(&mut right.values) {
        *value = precision.read(precision.write(*value));
    }
    let rows = request.result.rows as usize;
    let depth = request.left.columns as usize;
    let mut values = vec![0.0; rows * request.result.columns as usize];
    // A column-major matrix is the transpose of a row-major one, so the factors change places.
    multiply_matrices(&right.values, &left.values, &mut values, rows, depth);

    // An element is uninitialised if anything in its row of `left` or its column of `right` is.
    let mut row_states = vec![INITIALISED; rows];
    for column in left.states.chunks(rows) {
        for (row_state, &state) in row_states.iter_mut().zip(column) {
            *row_state = state.min(*row_state);
        }
    }
    let mut states = Vec::with_capacity(values.len());
    for column in right.states.chunks(depth) {
        let column_state = column.iter().copied().fold(INITIALISED, ByteState::min);
        states.extend(row_states.iter().map(|&state| state.min(column_state)));
    }
    MatrixValues { values, states }
}
