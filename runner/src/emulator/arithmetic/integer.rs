//! Arithmetic on integers.

use super::{Carries, Computation, Modifiers, all_lanes, each_lane};
use crate::emulator::ptx::{Class, Type};

pub fn arithmetic(name: &str, of: Type, modifiers: &mut Modifiers) -> Option<Computation> {
    let carries = Carries {
        reads: matches!(name, "addc" | "subc" | "madc"),
        writes: modifiers.has("cc"),
    };
    if carries.reads || carries.writes {
        return with_carry(name, of, carries, modifiers);
    }
    let (count, apply) = match name {
        "add" if modifiers.has("sat") => (
            2,
            each_lane(move |[a, b, ..]| of.saturate(of.whole(a) + of.whole(b))),
        ),
        "sub" if modifiers.has("sat") => (
            2,
            each_lane(move |[a, b, ..]| of.saturate(of.whole(a) - of.whole(b))),
        ),
        "add" => (2, all_lanes(|a, b, _| a.wrapping_add(b))),
        "sub" => (2, all_lanes(|a, b, _| a.wrapping_sub(b))),
        "neg" => (1, all_lanes(|a, _, _| a.wrapping_neg())),
        "abs" => (
            1,
            all_lanes(move |a, _, _| (of.extend(a) as i64).unsigned_abs()),
        ),
        "min" => (
            2,
            all_lanes(move |a, b, _| if of.whole(a) < of.whole(b) { a } else { b }),
        ),
        "max" => (
            2,
            all_lanes(move |a, b, _| if of.whole(a) > of.whole(b) { a } else { b }),
        ),
        // A missing third operand reads as 0.
        "mul" | "mad" => {
            let apply = match modifiers.one_of(&["lo", "wide", "hi"])? {
                "hi" => each_lane(move |[a, b, c, _]| high_half(of, a, b).wrapping_add(c)),
                _ => all_lanes(move |a, b, c| {
                    of.extend(a).wrapping_mul(of.extend(b)).wrapping_add(c)
                }),
            };
            (2 + usize::from(name == "mad"), apply)
        }
        "mul24" | "mad24" => {
            let (short, shift) = (
                Type { bits: 24, ..of },
                if modifiers.one_of(&["lo", "hi"])? == "hi" {
                    16
                } else {
                    0
                },
            );
            let apply = each_lane(move |[a, b, c, _]| {
                (((short.whole(a) * short.whole(b)) >> shift) as u64).wrapping_add(c)
            });
            (2 + usize::from(name == "mad24"), apply)
        }
        "div" => (2, each_lane(move |[a, b, ..]| divide(of, a, b).0)),
        "rem" => (2, each_lane(move |[a, b, ..]| divide(of, a, b).1)),
        "sad" => (
            3,
            each_lane(move |[a, b, c, _]| {
                (of.whole(a).abs_diff(of.whole(b)) as u64).wrapping_add(c)
            }),
        ),
        "dp4a" | "dp2a" => {
            let (count, right) = (
                if name == "dp4a" { 4 } else { 2 },
                Type {
                    bits: 8,
                    ..modifiers.next_type()?
                },
            );
            let left = Type {
                bits: 32 / count,
                ..of
            };
            let skipped = if count == 2 && modifiers.one_of(&["lo", "hi"])? == "hi" {
                16
            } else {
                0
            };
            let product = move |a: u64, b: u64, at| {
                left.whole(a >> (at * left.bits)) * right.whole(b >> (at * 8 + skipped))
            };
            (
                3,
                each_lane(move |[a, b, c, _]| {
                    (0..count).fold(c, |sum, at| sum.wrapping_add(product(a, b, at) as u64))
                }),
            )
        }
        _ => return None,
    };
    Some(Computation::new(&vec![of; count], apply))
}

fn high_half(of: Type, a: u64, b: u64) -> u64 {
    (of.whole(a).wrapping_mul(of.whole(b)) >> of.bits) as u64
}

/// The quotient and the remainder. Division by zero raises nothing on a GPU, and sets every bit.
fn divide(of: Type, a: u64, b: u64) -> (u64, u64) {
    match (of.extend(a), of.extend(b)) {
        (_, 0) => (u64::MAX, u64::MAX),
        (a, b) if of.class == Class::Signed => (
            (a as i64).wrapping_div(b as i64) as u64,
            (a as i64).wrapping_rem(b as i64) as u64,
        ),
        (a, b) => (a / b, a % b),
    }
}

fn with_carry(
    name: &str,
    of: Type,
    carries: Carries,
    modifiers: &mut Modifiers,
) -> Option<Computation> {
    let count = if name.starts_with("mad") { 3 } else { 2 };
    let (subtracts, is_high) = (
        name.starts_with("sub"),
        count == 3 && modifiers.one_of(&["lo", "hi"])? == "hi",
    );
    let total = move |operands: [u64; 4]| {
        let [a, b, c, _] = operands;
        let (left, right) = match count {
            2 => (a, b),
            _ => (
                if is_high {
                    high_half(of, a, b)
                } else {
                    a.wrapping_mul(b)
                },
                c,
            ),
        };
        let [left, right, carry] =
            [left & of.mask(), right & of.mask(), operands[count] & 1].map(u128::from);
        if subtracts {
            left.wrapping_sub(right + carry)
        } else {
            left + right + carry
        }
    };
    let second = Some(each_lane(move |operands| {
        (total(operands) >> of.bits) as u64 & 1
    }));
    let sum = Computation::new(
        &vec![of; count],
        each_lane(move |operands| total(operands) as u64),
    );
    matches!(name.trim_end_matches('c'), "add" | "sub" | "mad").then_some(Computation {
        second,
        carries,
        ..sum
    })
}
