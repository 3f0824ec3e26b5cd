//! `wmma`: 16 by 16 matrices, spread over a warp's registers as a GPU spreads them.

use super::registers::Taint;
use super::turn::Turn;
use crate::emulator::arithmetic::rounding::{Format, Rounding};
use crate::emulator::program::{Address, Fragment, Matrix, Role, Slot};
use crate::emulator::ptx::Type;
use crate::emulator::{Row, WARP};
use crate::outcome::{Finding, Kind};

const SIDE: usize = 16;
/// Of a matrix's start and of its stride.
const ALIGNMENT: usize = 16;
/// An H100 cuts each term of a sum to this many bits below the greatest.
const KEPT_BITS: i32 = 25;

/// A value, the exponent that its encoding gives it, and its taint.
type Entry = (f64, i32, Taint);
type Entries = [[Entry; SIDE]; SIDE];

fn sum_of_products(factors: &[[Entry; 2]], (mut total, mut exponent, _): Entry, of: Type) -> u64 {
    if !of.is_real() {
        return factors.iter().fold(total, |sum, [a, b]| sum + a.0 * b.0) as i64 as u64;
    }
    let format = Format {
        rounding: if of == Type::F32 {
            Rounding::Zero
        } else {
            Rounding::Nearest
        },
        ..Format::plain(of)
    };
    // TF32's eight products are rounded four at a time.
    for factors in factors.chunks(if factors.len() == SIDE { SIDE } else { 4 }) {
        let greatest = factors
            .iter()
            .map(|[a, b]| a.1 + b.1)
            .fold(exponent, i32::max)
            .max(-133);
        let unit = libm::ldexp(1.0, greatest - KEPT_BITS);
        let terms = factors.iter().map(|[a, b]| a.0 * b.0).chain([total]);
        let sum = terms.fold(0.0, |sum, term| sum + (term / unit).trunc()) * unit;
        // It overflows, although it rounds toward zero.
        total = format.read(format.write(if sum.abs() < 2f64.powi(128) {
            sum
        } else {
            sum * f64::INFINITY
        }));
        exponent = libm::ilogb(total).clamp(-500, 200);
    }
    format.write(total)
}

impl Fragment {
    fn values_in_a_register(&self) -> usize {
        32 / self.element.bits as usize
    }

    /// The row and the column of a lane's value number `index`.
    fn position(&self, lane: usize, index: usize) -> (usize, usize) {
        let (group, member) = (lane / 4, lane % 4);
        let (along, pair) = match (self.role, self.element.bits) {
            (Role::Accumulator, _) | (_, 16) => (
                2 * member
                    + (index & 1)
                    + 8 * (index >> (1 + usize::from(self.role != Role::Right)) & 1),
                index / 2,
            ),
            (_, 8) => (4 * member + index % 4, index / 4 * 3),
            _ => (
                member + 4 * (index >> usize::from(self.role == Role::Left) & 1),
                index,
            ),
        };
        match self.role {
            Role::Right => (along, group + 8 * (pair >> 1 & 1)),
            _ => (group + 8 * (pair & 1), along),
        }
    }

    /// Each value's register, its shift there, and its number.
    fn values(&self) -> impl Iterator<Item = (Slot, u32, usize)> {
        let each = self.values_in_a_register();
        (0..self.registers.len() * each).map(move |index| {
            (
                self.registers[index / each],
                self.element.bits * (index % each) as u32,
                index,
            )
        })
    }
}

impl Turn<'_, '_> {
    pub fn matrix(&mut self, matrix: &Matrix, active: u32) {
        if active != u32::MAX {
            let finding = Finding::new(
                Kind::Race,
                format!(
                    "part of a warp of `{}` never reaches this wmma call",
                    self.launch.name
                ),
            );
            self.fail(
                active,
                finding.help("all 32 threads of a warp must make it together"),
            );
        }
        match matrix {
            Matrix::Move {
                fragment,
                at,
                stride,
                by_rows,
            } => self.move_fragment(fragment, at, *stride, *by_rows),
            Matrix::MultiplyAdd([result, operands @ ..]) => self.multiply_add(result, operands),
        }
    }

    fn move_fragment(&mut self, fragment: &Fragment, at: &Address, stride: Slot, by_rows: bool) {
        let (starts, size) = (
            self.addresses(at, ALIGNMENT, u32::MAX),
            at.element.bytes() as u64,
        );
        let stride = Type::U32.extend(self.warp.registers.row(stride)[0]) * size;
        if !stride.is_multiple_of(ALIGNMENT as u64) {
            self.misaligned(at.touch, ALIGNMENT, starts[0].wrapping_add(stride), 1);
        }
        // The warp moves the matrix as one, so its lanes do not race.
        self.warp.met = self.device.history.now();
        for (slot, shift, index) in fragment.values() {
            let addresses: Row = std::array::from_fn(|lane| {
                let (row, column) = fragment.position(lane, index);
                let (major, minor) = if by_rows {
                    (row, column)
                } else {
                    (column, row)
                };
                starts[lane].wrapping_add(major as u64 * stride + minor as u64 * size)
            });
            self.device.steps += 1;
            if at.touch.only_writes() {
                let values = self.warp.registers.row(slot).map(|value| value >> shift);
                self.store(
                    at.element,
                    at.touch,
                    &addresses,
                    u32::MAX,
                    &values,
                    self.warp.registers.taint(slot),
                );
            } else {
                let (values, taint) = self.load(at.element, at.touch, &addresses, u32::MAX);
                self.set_part(
                    slot,
                    shift,
                    &values.map(|value| value & at.element.mask()),
                    taint,
                );
            }
        }
        self.warp.met = self.device.history.now();
    }

    /// The lowest part of a register is set first.
    fn set_part(&mut self, slot: Slot, shift: u32, values: &Row, taint: Taint) {
        let registers = &mut self.warp.registers;
        let (lower, kept) = if shift == 0 {
            ([0; WARP], taint)
        } else {
            (
                *registers.row(slot),
                taint.within(registers.taint(slot).lanes),
            )
        };
        registers.set(
            slot,
            u32::MAX,
            &std::array::from_fn(|lane| lower[lane] | values[lane] << shift),
            kept,
        );
    }

    fn entries(&self, fragment: &Fragment) -> Entries {
        let (mut entries, format) = (Entries::default(), Format::plain(fragment.element));
        // Where a fragment holds each value twice, the first counts.
        for (slot, shift, index) in fragment.values().take(SIDE * SIDE / WARP) {
            for (lane, bits) in self.warp.registers.row(slot).iter().enumerate() {
                let ((row, column), bits) = (fragment.position(lane, index), bits >> shift);
                let value = if format.of.is_real() {
                    format.read(bits)
                } else {
                    format.of.whole(bits) as f64
                };
                let exponent = if value == 0.0 {
                    -500
                } else {
                    libm::ilogb(value).clamp(format.least_exponent(), 200)
                };
                entries[row][column] = (
                    value,
                    exponent,
                    self.warp.registers.taint(slot).spread(1 << lane, u32::MAX),
                );
            }
        }
        entries
    }

    fn multiply_add(&mut self, result: &Fragment, operands: &[Fragment; 3]) {
        let [left, right, addend] = operands.each_ref().map(|fragment| self.entries(fragment));
        self.device.steps += 200;
        for (slot, shift, index) in result.values() {
            let mut taint = Taint::default();
            let values = std::array::from_fn(|lane| {
                let (row, column) = result.position(lane, index);
                let depth = if operands[0].element.bits == 32 {
                    SIDE / 2
                } else {
                    SIDE
                };
                let (factors, addend) = (
                    std::array::from_fn::<_, SIDE, _>(|at| [left[row][at], right[at][column]]),
                    addend[row][column],
                );
                let tainted = factors[..depth]
                    .as_flattened()
                    .iter()
                    .fold(addend.2, |all, factor| all.or(factor.2));
                taint = taint.or(tainted.within(1 << lane));
                sum_of_products(&factors[..depth], addend, result.element)
            });
            self.set_part(slot, shift, &values, taint);
        }
    }
}
