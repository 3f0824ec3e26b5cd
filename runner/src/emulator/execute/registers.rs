//! The registers of one warp, each with its taint.

use super::taint::Taint;
use crate::card::WARP_SIZE;
use crate::emulator::arithmetic::TaintRule;
use crate::emulator::lanes::{ALL_LANES, LaneMask, LaneValues, has_lane, lanes_where};
use crate::emulator::memory::UNSET_VARIABLE;
use crate::emulator::program::{
    Compute, FIRST_CONSTANT, KernelProgram, LaunchConstants, RegisterId, SPECIAL_REGISTERS,
    SpecialScope,
};

/// Values on the boundary of a cache line, which vector instructions are much faster with.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct AlignedValues(LaneValues);

/// The registers of one warp. The program's constants can be read as registers too.
pub struct RegisterFile<'a> {
    values: Vec<AlignedValues>,
    taints: Vec<Taint>,
    constants: &'a [LaneValues],
}

impl<'a> RegisterFile<'a> {
    /// The registers of a warp whose lane 0 is thread number `first_thread` of its block.
    pub fn new(program: &'a KernelProgram, launch: &LaunchConstants, first_thread: usize) -> Self {
        let mut file = Self {
            values: vec![AlignedValues([0; WARP_SIZE]); program.register_count()],
            taints: vec![Taint::default(); program.register_count()],
            constants: &program.constants,
        };
        for (register, special) in SPECIAL_REGISTERS.iter().enumerate() {
            if special.scope == SpecialScope::Thread && program.is_read[register] {
                let value_in = |lane| (special.value)(launch, (first_thread + lane) as u64);
                file.values[register].0 = std::array::from_fn(value_in);
            }
        }
        file
    }

    /// Makes the registers ready for block number `block`. All ordinary ones become unset.
    pub fn start_block(&mut self, program: &KernelProgram, launch: &LaunchConstants, block: u64) {
        self.taints[SPECIAL_REGISTERS.len()..].fill(Taint {
            lanes: ALL_LANES,
            origin: UNSET_VARIABLE,
        });
        self.fill(program.kernel().frame_pointer(), ALL_LANES, 0);
        for (register, special) in SPECIAL_REGISTERS.iter().enumerate() {
            if special.scope == SpecialScope::Block && program.is_read[register] {
                self.fill(register, ALL_LANES, (special.value)(launch, block));
            }
        }
    }

    /// The value of a register or a constant in each lane.
    #[inline(always)]
    pub fn values(&self, register: RegisterId) -> &LaneValues {
        match self.values.get(register) {
            Some(values) => &values.0,
            None => &self.constants[register - FIRST_CONSTANT],
        }
    }

    /// The taint of a register. A constant has none.
    #[inline(always)]
    pub fn taint(&self, register: RegisterId) -> Taint {
        self.taints.get(register).copied().unwrap_or_default()
    }

    /// The lanes in which a predicate has the value `wanted`.
    #[inline(always)]
    pub fn lanes_with(&self, predicate: RegisterId, wanted: bool) -> LaneMask {
        let true_lanes = lanes_where(self.values(predicate), |value| value & 1 == 1);
        if wanted { true_lanes } else { !true_lanes }
    }

    /// Sets the value and the taint of a register, in the active lanes only.
    #[inline(always)]
    pub fn set(&mut self, register: RegisterId, active: LaneMask, new: &LaneValues, taint: Taint) {
        let values = &mut self.values[register].0;
        if active == ALL_LANES {
            *values = *new;
        } else {
            // Every lane is stored to, so that this becomes a blend and not a branch.
            for lane in 0..WARP_SIZE {
                values[lane] = if has_lane(active, lane) {
                    new[lane]
                } else {
                    values[lane]
                };
            }
        }
        let kept = self.taints[register].within(!active);
        self.taints[register] = taint.within(active).or(kept);
    }

    /// Sets a register to one proper value in the active lanes.
    pub fn fill(&mut self, register: RegisterId, active: LaneMask, value: u64) {
        self.set(register, active, &[value; WARP_SIZE], Taint::default());
    }

    /// Runs a computing instruction. `scratch` is room for its result.
    #[inline(always)]
    pub fn compute(
        &mut self,
        compute: &Compute,
        active: LaneMask,
        guard_taint: Taint,
        scratch: &mut LaneValues,
    ) {
        let [a, b, c, d] = compute.sources;
        let operands = [
            self.values(a),
            self.values(b),
            self.values(c),
            self.values(d),
        ];
        (compute.function)(operands, active, scratch);
        let taint = self.result_taint(compute.taint_rule, compute.sources, active);
        self.set(compute.destination, active, scratch, taint.or(guard_taint));
    }

    #[inline(always)]
    fn result_taint(&self, rule: TaintRule, sources: [RegisterId; 4], active: LaneMask) -> Taint {
        let [a, b, c, d] = sources;
        let any = (self.taint(a).within(active))
            .or(self.taint(b).within(active))
            .or(self.taint(c).within(active))
            .or(self.taint(d).within(active));
        if any.is_clean() {
            return any;
        }
        match rule {
            TaintRule::Any => any,
            TaintRule::All => {
                let mut all = any;
                for source in sources {
                    if source < FIRST_CONSTANT {
                        all = all.within(self.taint(source).lanes);
                    }
                }
                all
            }
            TaintRule::Difference => any.within(self.taint(a).lanes ^ self.taint(b).lanes),
            TaintRule::Selected => {
                let selects_first = self.lanes_with(c, true);
                let first = self.taint(a).within(selects_first);
                let second = self.taint(b).within(!selects_first);
                self.taint(c).or(first).or(second)
            }
            TaintRule::UnlessDecidedBy(value) => {
                let decided_by =
                    |source| self.lanes_with(source, value) & !self.taint(source).lanes;
                any.within(!(decided_by(a) | decided_by(b)))
            }
        }
    }
}
