//! Examples of each family of instructions, which need no compiler.
//!
//! `runner/tests/fixtures/recorded/` holds every form to the bits that a real GPU gives.

use super::{Modifiers, decode_computation};
use crate::card::WARP_SIZE;
use crate::emulator::lanes::ALL_LANES;

/// Runs one instruction, and gives the lowest 32 bits of its result.
fn evaluate(opcode: &str, operands: &[u64]) -> u32 {
    let (name, mut modifiers) = Modifiers::split(opcode);
    let computation = decode_computation(name, &mut modifiers).expect(opcode);
    assert!(modifiers.are_all_taken(), "{opcode}");
    assert_eq!(computation.operand_types.len(), operands.len(), "{opcode}");

    let mut registers = [[0; WARP_SIZE]; 4];
    for (register, &operand) in registers.iter_mut().zip(operands) {
        register.fill(operand);
    }
    let mut result = [0; WARP_SIZE];
    (computation.function)(registers.each_ref(), ALL_LANES, &mut result);
    result[0] as u32
}

fn check(table: &[(&str, &[u64], u32)]) {
    for &(opcode, operands, expected) in table {
        assert_eq!(
            evaluate(opcode, operands),
            expected,
            "{opcode} {operands:x?}"
        );
    }
}

fn float(value: f32) -> u64 {
    value.to_bits().into()
}

#[test]
fn integer_instructions_wrap_saturate_and_divide_by_zero() {
    check(&[
        ("add.s32", &[0x7fff_ffff, 1], 0x8000_0000),
        ("add.sat.s32", &[0x7fff_ffff, 1], 0x7fff_ffff),
        ("min.s32", &[0xffff_ffff, 1], 0xffff_ffff),
        ("min.u32", &[0xffff_ffff, 1], 1),
        ("mul.hi.u32", &[0x8000_0000, 6], 3),
        ("div.u32", &[7, 0], 0xffff_ffff),
        ("dp4a.u32.u32", &[0x0102_0304, 0x0101_0101, 5], 15),
    ]);
}

#[test]
fn bit_instructions_shift_and_pick_fields() {
    check(&[
        ("shr.s32", &[0x8000_0000, 40], 0xffff_ffff),
        ("clz.b32", &[1], 31),
        ("bfe.u32", &[0xabcd, 4, 8], 0xbc),
        ("bfi.b32", &[0xf, 0xa00a, 4, 4], 0xa0fa),
        ("prmt.b32", &[0x4433_2211, 0x8877_6655, 0xf740], 0xff88_5511),
        ("lop3.b32", &[0xf0, 0xcc, 0xaa, 0x96], 0x96),
    ]);
}

#[test]
fn floating_point_instructions_round_flush_and_compare() {
    let tiny = float(1e-10);
    let nan = float(f32::NAN);
    check(&[
        ("add.rn.f32", &[float(1.0), tiny], 0x3f80_0000),
        ("add.rp.f32", &[float(1.0), tiny], 0x3f80_0001),
        ("add.ftz.f32", &[1, 1], 0),
        ("min.f32", &[nan, float(1.0)], 0x3f80_0000),
        ("min.NaN.f32", &[nan, float(1.0)], 0x7fff_ffff),
        ("setp.lt.f32", &[nan, float(1.0)], 0),
        ("setp.ltu.f32", &[nan, float(1.0)], 1),
        ("cvt.rni.s32.f32", &[float(2.5)], 2),
        ("cvt.rn.f16.f32", &[float(1.0)], 0x3c00),
    ]);
}
