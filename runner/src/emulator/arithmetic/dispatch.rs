//! Hands each computing instruction to the file that knows it.

use super::computation::{Computation, all_lanes};
use super::modifiers::Modifiers;
use super::{bits, compare, convert, float, integer};

/// Decodes the instruction `name`, and takes the modifiers that it understands.
///
/// It gives `None` for an instruction that is not known here.
pub fn decode_computation(name: &str, modifiers: &mut Modifiers) -> Option<Computation> {
    let ty = modifiers.take_type()?;
    match name {
        "mov" => Some(Computation::unary(ty, all_lanes(|a, _, _| a))),
        "cvt" => convert::decode(ty, modifiers),
        "setp" | "set" | "selp" | "slct" | "testp" => compare::decode(name, ty, modifiers),
        _ if ty.is_float() => float::decode(name, ty, modifiers),
        _ => bits::decode(name, ty, modifiers).or_else(|| integer::decode(name, ty, modifiers)),
    }
}
