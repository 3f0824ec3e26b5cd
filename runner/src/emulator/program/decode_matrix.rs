//! Decodes `wmma`, the matrix instructions of the tensor cores.

use super::collectives::{
    Fragment, FragmentRole, FragmentTransfer, MatrixMultiplyAdd, MatrixOperation,
};
use super::linker::Linker;
use super::operands::RegisterId;
use super::operation::Operation;
use crate::emulator::arithmetic::Modifiers;
use crate::emulator::lanes::ALL_LANES;
use crate::emulator::ptx::{PtxOperand, PtxType, StateSpace};
use crate::emulator::races::AccessKind;

impl<'a> Linker<'a> {
    /// Emits a `wmma` instruction, after a wait for the whole warp.
    pub fn decode_matrix(
        &mut self,
        modifiers: &mut Modifiers,
        operands: &[PtxOperand<'a>],
    ) -> Option<()> {
        modifiers.take_one_of(&["m16n16k16", "m16n16k8"])?;
        let is_row_major = modifiers.take_one_of(&["row", "col"])? == "row";
        if !modifiers.take("sync") || !modifiers.take("aligned") {
            return None;
        }
        let operation = match modifiers.take_one_of(&["load", "store", "mma"])? {
            "mma" => MatrixOperation::MultiplyAdd(self.decode_multiply_add(modifiers, operands)?),
            action => {
                let transfer = self.decode_transfer(action, is_row_major, modifiers, operands)?;
                MatrixOperation::Transfer(transfer)
            }
        };
        let whole_warp = self.constant(ALL_LANES.into());
        self.emit_warp_sync(whole_warp);
        self.emit(Operation::Matrix(Box::new(operation)));
        Some(())
    }

    fn decode_multiply_add(
        &mut self,
        modifiers: &mut Modifiers,
        operands: &[PtxOperand<'a>],
    ) -> Option<MatrixMultiplyAdd> {
        let [result, left, right, addend] = operands else {
            return None;
        };
        // The layouts of the factors matter only when they are loaded.
        modifiers.take_one_of(&["row", "col"]);
        let types = Vec::from_iter(std::iter::from_fn(|| modifiers.take_type()));
        let factor_type = match types[..] {
            [_, _] => PtxType::F16,
            [_, left, right, _] if left == right => left,
            _ => return None,
        };
        let result_type = types[0];
        let addend_type = types[types.len() - 1];
        Some(MatrixMultiplyAdd {
            result: self.destination_fragment(result, FragmentRole::Accumulator, result_type)?,
            left: self.source_fragment(left, FragmentRole::Left, factor_type)?,
            right: self.source_fragment(right, FragmentRole::Right, factor_type)?,
            addend: self.source_fragment(addend, FragmentRole::Accumulator, addend_type)?,
        })
    }

    /// Decodes `wmma.load` or `wmma.store`, as `action` says.
    fn decode_transfer(
        &mut self,
        action: &str,
        is_row_major: bool,
        modifiers: &mut Modifiers,
        operands: &[PtxOperand<'a>],
    ) -> Option<FragmentTransfer> {
        let [to, from, stride] = operands else {
            return None;
        };
        let role = match modifiers.take_one_of(&["a", "b", "c", "d"])? {
            "a" => FragmentRole::Left,
            "b" => FragmentRole::Right,
            _ => FragmentRole::Accumulator,
        };
        let element = modifiers.take_type()?;
        let space = modifiers.take_with(StateSpace::named);
        let fragment;
        let address;
        if action == "load" {
            fragment = self.destination_fragment(to, role, element)?;
            address = self.address(from, space, element, AccessKind::Read)?;
        } else {
            fragment = self.source_fragment(from, role, element)?;
            address = self.address(to, space, element, AccessKind::Write)?;
        }
        Some(FragmentTransfer {
            fragment,
            address,
            stride: self.source(stride, PtxType::U32)?,
            is_row_major,
        })
    }

    fn source_fragment(
        &mut self,
        list: &PtxOperand<'a>,
        role: FragmentRole,
        element: PtxType,
    ) -> Option<Fragment> {
        checked_fragment(self.sources(list.items(), element)?, role, element)
    }

    fn destination_fragment(
        &mut self,
        list: &PtxOperand<'a>,
        role: FragmentRole,
        element: PtxType,
    ) -> Option<Fragment> {
        checked_fragment(self.destinations(list.items())?, role, element)
    }
}

/// Makes a fragment, if its type is supported and it has the right number of registers.
fn checked_fragment(
    registers: Vec<RegisterId>,
    role: FragmentRole,
    element: PtxType,
) -> Option<Fragment> {
    let is_factor = role != FragmentRole::Accumulator;
    let expected = match element.bits {
        8 if is_factor && !element.is_float() => 2,
        32 if !is_factor => 8,
        // A factor in f16 holds each of its values twice.
        16 if is_factor && element == PtxType::F16 => 8,
        16 | 32 if element.is_float() => 4,
        _ => return None,
    };
    if element.is_packed || registers.len() != expected {
        return None;
    }
    Some(Fragment {
        role,
        element,
        registers,
    })
}
