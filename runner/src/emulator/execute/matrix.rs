//! Runs `wmma` instructions, which load, multiply and store matrices that a warp holds together.

use super::access::WarpAccess;
use super::executor::WarpExecutor;
use super::taint::Taint;
use super::tensor_core::{AdderInput, FragmentValue, MatrixCell, SIDE, accumulate};
use crate::card::WARP_SIZE;
use crate::emulator::lanes::{ALL_LANES, LaneMask, LaneValues};
use crate::emulator::program::{Fragment, FragmentTransfer, MatrixMultiplyAdd, MatrixOperation};
use crate::emulator::ptx::PtxType;
use crate::outcome::faults::emulator::{EmulatorFault, SyncPoint};

/// A matrix's address and its stride must be multiples of this many bytes.
const ALIGNMENT: usize = 16;
const STEPS_PER_MULTIPLICATION: u64 = 200;

/// An element of a matrix.
#[derive(Clone, Copy, Default)]
struct MatrixEntry {
    number: AdderInput,
    /// This has all lanes if the element is uninitialised.
    taint: Taint,
}

type WholeMatrix = [[MatrixEntry; SIDE]; SIDE];

impl WarpExecutor<'_, '_> {
    /// Runs a `wmma` instruction, which all lanes must be at.
    pub fn matrix(&mut self, operation: &MatrixOperation, active: LaneMask) {
        if active != ALL_LANES {
            self.fail(EmulatorFault::DivergentSync {
                thread: self.first_thread(active),
                point: SyncPoint::Wmma,
                elsewhere: None,
            });
        }
        match operation {
            MatrixOperation::Transfer(transfer) => self.transfer_fragment(transfer),
            MatrixOperation::MultiplyAdd(operands) => self.multiply_add(operands),
        }
    }

    fn transfer_fragment(&mut self, transfer: &FragmentTransfer) {
        let operand = &transfer.address;
        let starts = self.addresses(operand, ALIGNMENT, ALL_LANES);
        let element_bytes = operand.element.bytes() as u64;
        let stride = PtxType::U32.extend(self.warp.registers.values(transfer.stride)[0]);
        let stride_bytes = stride * element_bytes;
        if !stride_bytes.is_multiple_of(ALIGNMENT as u64) {
            let second_line = starts[0].wrapping_add(stride_bytes);
            self.fail_misaligned(operand.kind, ALIGNMENT, second_line, 0);
        }
        let offset_of = |MatrixCell { row, column }| {
            if transfer.is_row_major {
                row as u64 * stride_bytes + column as u64 * element_bytes
            } else {
                column as u64 * stride_bytes + row as u64 * element_bytes
            }
        };

        // The warp moves the matrix as one, so its lanes race neither before nor after.
        self.warp.last_sync = self.device.history.now();
        for value in transfer.fragment.values() {
            let addresses = std::array::from_fn(|lane| {
                starts[lane].wrapping_add(offset_of(transfer.fragment.cell(lane, value.index)))
            });
            self.device.steps += 1;
            let access = WarpAccess::of(operand, &addresses, ALL_LANES);
            self.transfer_value(value, operand.element, access);
        }
        self.warp.last_sync = self.device.history.now();
    }

    fn transfer_value(&mut self, value: FragmentValue, element: PtxType, access: WarpAccess) {
        if access.kind.is_store() {
            let registers = &self.warp.registers;
            let bits = registers
                .values(value.register)
                .map(|bits| bits >> value.shift);
            let taint = registers.taint(value.register);
            self.store(element, access, &bits, taint);
        } else {
            let loaded = self.load(element, access);
            let bits = loaded.values.map(|bits| bits & element.mask());
            self.set_fragment_value(value, &bits, loaded.taint);
        }
    }

    /// Sets one value of a fragment. Those lower in its register must have been set just before.
    fn set_fragment_value(&mut self, value: FragmentValue, bits: &LaneValues, taint: Taint) {
        let registers = &mut self.warp.registers;
        if value.shift == 0 {
            return registers.set(value.register, ALL_LANES, bits, taint);
        }
        let lower = registers.values(value.register);
        let packed = std::array::from_fn(|lane| lower[lane] | (bits[lane] << value.shift));
        // As in any packing, the register is uninitialised only if all its parts are.
        let taint = taint.within(registers.taint(value.register).lanes);
        registers.set(value.register, ALL_LANES, &packed, taint);
    }

    /// Collects a matrix from the registers of all lanes.
    fn whole_matrix(&self, fragment: &Fragment) -> WholeMatrix {
        let registers = &self.warp.registers;
        let mut matrix = WholeMatrix::default();
        // Where a fragment holds each value twice, the first counts.
        for value in fragment.values().take(SIDE * SIDE / WARP_SIZE) {
            for (lane, bits) in registers.values(value.register).iter().enumerate() {
                let MatrixCell { row, column } = fragment.cell(lane, value.index);
                matrix[row][column] = MatrixEntry {
                    number: AdderInput::read(fragment.element, bits >> value.shift),
                    taint: registers.taint(value.register).spread(1 << lane, ALL_LANES),
                };
            }
        }
        matrix
    }

    fn multiply_add(&mut self, operands: &MatrixMultiplyAdd) {
        let left = self.whole_matrix(&operands.left);
        let right = self.whole_matrix(&operands.right);
        let addend = self.whole_matrix(&operands.addend);
        let depth = match operands.left.element.bits {
            32 => SIDE / 2,
            _ => SIDE,
        };
        self.device.steps += STEPS_PER_MULTIPLICATION;

        let result = &operands.result;
        for value in result.values() {
            let mut taint = Taint::default();
            let bits = std::array::from_fn(|lane| {
                let MatrixCell { row, column } = result.cell(lane, value.index);
                let addend = addend[row][column];
                let mut terms = [AdderInput::default(); SIDE];
                let mut cell_taint = addend.taint;
                for k in 0..depth {
                    terms[k] = left[row][k].number.times(right[k][column].number);
                    cell_taint = cell_taint.or(left[row][k].taint).or(right[k][column].taint);
                }
                taint = taint.or(cell_taint.within(1 << lane));
                accumulate(&terms[..depth], addend.number, result.element)
            });
            self.set_fragment_value(value, &bits, taint);
        }
    }
}
