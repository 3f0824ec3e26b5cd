//! A decoded computing instruction, and the ways to run one thread's function over a warp.

use crate::array::vectorised;
use crate::card::WARP_SIZE;
use crate::emulator::lanes::{LaneMask, LaneValues, lanes};
use crate::emulator::ptx::PtxType;

/// Computes a result from four operands, in the active lanes at least. An operand that the
/// instruction lacks is 0.
pub type WarpFunction = Box<dyn Fn([&LaneValues; 4], LaneMask, &mut LaneValues) + Send + Sync>;

/// When the result of an instruction counts as uninitialised.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaintRule {
    /// When any operand is uninitialised.
    Any,
    /// When all operands in registers are. Packing puts padding beside real values, and a register
    /// is not tracked bit by bit.
    All,
    /// When one of two operands is and the other is not, since CUB takes an item out of a sum again
    /// by subtracting it.
    Difference,
    /// When the third operand is, or the one of the first two that it selects.
    Selected,
    /// When either of two predicates is, unless the other has this value and so decides alone.
    UnlessDecidedBy(bool),
}

/// How an instruction uses the carry flag of extended-precision arithmetic.
#[derive(Clone, Copy, Default)]
pub struct CarryUse {
    /// The flag is passed as one more operand, after the last.
    pub reads: bool,
    /// The flag is the second result.
    pub writes: bool,
}

/// What a computing instruction does, apart from which registers it does it to.
pub struct Computation {
    /// The type of each operand, which decides how a literal is read.
    pub operand_types: Vec<PtxType>,
    pub function: WarpFunction,
    /// Computes the second destination of `setp`, or the carry flag.
    pub second_function: Option<WarpFunction>,
    pub carry: CarryUse,
    pub taint_rule: TaintRule,
}

impl Computation {
    /// An instruction with one result, which any uninitialised operand taints.
    pub fn new(operand_types: &[PtxType], function: WarpFunction) -> Self {
        Self {
            operand_types: operand_types.to_vec(),
            function,
            second_function: None,
            carry: CarryUse::default(),
            taint_rule: TaintRule::Any,
        }
    }

    /// An instruction with one operand, of type `ty`.
    pub fn unary(ty: PtxType, function: WarpFunction) -> Self {
        Self::new(&[ty], function)
    }

    /// An instruction with two operands of type `ty`.
    pub fn binary(ty: PtxType, function: WarpFunction) -> Self {
        Self::new(&[ty; 2], function)
    }

    /// An instruction with three operands of type `ty`.
    pub fn ternary(ty: PtxType, function: WarpFunction) -> Self {
        Self::new(&[ty; 3], function)
    }

    /// The same instruction, with another rule for uninitialised operands.
    pub fn with_taint_rule(self, taint_rule: TaintRule) -> Self {
        Self { taint_rule, ..self }
    }
}

/// Runs `function` in every lane, active or not, so it must accept any bits.
///
/// This is for work so cheap that vector instructions do all 32 lanes sooner than a loop finds the
/// active ones.
pub fn all_lanes(
    function: impl Fn(u64, u64, u64) -> u64 + Copy + Send + Sync + 'static,
) -> WarpFunction {
    Box::new(move |[a, b, c, _], _, result| {
        vectorised(
            #[inline(always)]
            || {
                // With these local, the compiler sees that no store changes what the loop reads.
                let local_function = function;
                let mut values = [0; WARP_SIZE];
                for lane in 0..WARP_SIZE {
                    values[lane] = local_function(a[lane], b[lane], c[lane]);
                }
                *result = values;
            },
        );
    })
}

/// Runs `function` in each active lane.
pub fn each_lane(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> WarpFunction {
    Box::new(move |[a, b, c, d], active, result| {
        for lane in lanes(active) {
            result[lane] = function([a[lane], b[lane], c[lane], d[lane]]);
        }
    })
}

/// Runs `function` in each active lane, and on both halves of a register if `ty` is packed.
pub fn each_half(
    ty: PtxType,
    function: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static,
) -> WarpFunction {
    each_lane(move |[a, b, c, _]| {
        let low = function([a, b, c]);
        if !ty.is_packed {
            return low;
        }
        let high = function([a >> 16, b >> 16, c >> 16]);
        (high << 16) | (low & 0xffff)
    })
}
