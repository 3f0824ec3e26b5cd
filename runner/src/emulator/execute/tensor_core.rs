//! How a tensor core spreads a matrix over a warp, and how it rounds, bit for bit as an H100 does.

use crate::emulator::arithmetic::{FloatFormat, RoundingMode};
use crate::emulator::program::{Fragment, FragmentRole, RegisterId};
use crate::emulator::ptx::PtxType;

/// A matrix has this many rows and columns, but for TF32 factors, whose shared side has half.
pub const SIDE: usize = 16;

/// Each term of a sum is cut to this many bits below the greatest exponent among them.
const KEPT_BITS: i32 = 25;
/// The greatest exponent counts as at least this.
const LEAST_SUM_EXPONENT: i32 = -133;
/// The exponents that stand for zero and for infinity. They lie beyond all real ones.
const ZERO_EXPONENT: i32 = -500;
const INFINITE_EXPONENT: i32 = 200;
/// The eight terms of TF32 are rounded this many at a time.
const TF32_TERMS_AT_A_TIME: usize = 4;

/// One of the values that each lane holds of a fragment.
#[derive(Clone, Copy)]
pub struct FragmentValue {
    pub register: RegisterId,
    /// The position of its lowest bit in the register.
    pub shift: u32,
    /// Its number among the lane's values.
    pub index: usize,
}

/// A position in a matrix.
#[derive(Clone, Copy)]
pub struct MatrixCell {
    pub row: usize,
    pub column: usize,
}

impl Fragment {
    /// The values that each lane holds. Those in one register come from the lowest.
    pub(super) fn values(&self) -> impl Iterator<Item = FragmentValue> {
        let per_register = 32 / self.element.bits as usize;
        (0..self.registers.len() * per_register).map(move |index| FragmentValue {
            register: self.registers[index / per_register],
            shift: self.element.bits * (index % per_register) as u32,
            index,
        })
    }

    /// Where a lane's value number `index` is in the matrix.
    ///
    /// The lanes form eight quads of four. A quad holds two rows that are 8 apart, or two such
    /// columns of the right factor, and its members share out the positions along them.
    pub(super) fn cell(&self, lane: usize, index: usize) -> MatrixCell {
        let quad = lane / 4;
        let member = lane % 4;
        let bit = |position: usize| (index >> position) & 1;
        let is_right = self.role == FragmentRole::Right;

        // Which bits of the index pick the half along the line, and the second of the two lines.
        let along;
        let is_second_line;
        if self.role == FragmentRole::Accumulator || self.element.bits == 16 {
            along = 2 * member + bit(0) + 8 * bit(if is_right { 1 } else { 2 });
            is_second_line = bit(if is_right { 2 } else { 1 });
        } else if self.element.bits == 8 {
            along = 4 * member + index % 4;
            is_second_line = bit(2);
        } else {
            along = member + 4 * bit(if is_right { 0 } else { 1 });
            is_second_line = bit(if is_right { 1 } else { 0 });
        }

        let line = quad + 8 * is_second_line;
        if is_right {
            MatrixCell {
                row: along,
                column: line,
            }
        } else {
            MatrixCell {
                row: line,
                column: along,
            }
        }
    }
}

/// A number as the tensor core's adder sees it.
#[derive(Clone, Copy, Default)]
pub struct AdderInput {
    value: f64,
    /// The exponent that its encoding gives it, which for a subnormal is the least normal one.
    exponent: i32,
}

impl AdderInput {
    /// Reads an element of a matrix from the lowest of `bits`.
    pub fn read(ty: PtxType, bits: u64) -> Self {
        let format = FloatFormat::plain(ty);
        let value = if ty.is_float() {
            format.read(bits)
        } else {
            ty.integer(bits) as f64
        };
        let exponent = if value == 0.0 {
            ZERO_EXPONENT
        } else {
            libm::ilogb(value).clamp(format.least_exponent(), INFINITE_EXPONENT)
        };
        Self { value, exponent }
    }

    /// The exact result of a multiplication, which is not normalised.
    pub fn times(self, other: Self) -> Self {
        Self {
            value: self.value * other.value,
            exponent: self.exponent + other.exponent,
        }
    }
}

/// Adds `terms` to `addend`, and gives the bits of the result in type `ty`.
pub fn accumulate(terms: &[AdderInput], addend: AdderInput, ty: PtxType) -> u64 {
    if !ty.is_float() {
        let sum = terms
            .iter()
            .fold(addend.value, |sum, term| sum + term.value);
        return sum as i64 as u64;
    }
    let mut format = FloatFormat::plain(ty);
    if ty == PtxType::F32 {
        format.rounding = RoundingMode::Zero;
    }
    let at_a_time = match terms.len() {
        SIDE => SIDE,
        _ => TF32_TERMS_AT_A_TIME,
    };
    let mut total = addend;
    for terms in terms.chunks(at_a_time) {
        let value = format.read(format.write(truncated_sum(terms, total)));
        let exponent = libm::ilogb(value).clamp(ZERO_EXPONENT, INFINITE_EXPONENT);
        total = AdderInput { value, exponent };
    }
    format.write(total.value)
}

/// Aligns all terms to the greatest, cuts off their lowest bits, and adds what is left exactly.
fn truncated_sum(terms: &[AdderInput], total: AdderInput) -> f64 {
    let all = || terms.iter().chain([&total]);
    let greatest = all().fold(LEAST_SUM_EXPONENT, |most, term| most.max(term.exponent));
    let unit = libm::ldexp(1.0, greatest - KEPT_BITS);
    let sum = all().fold(0.0, |sum, term| sum + (term.value / unit).trunc()) * unit;
    // It overflows to infinity, although it rounds toward zero.
    if sum.abs() < 2f64.powi(128) {
        sum
    } else {
        sum * f64::INFINITY
    }
}
