//! Logic, shifts and bit fields.

use super::{Computation, Flow, Modifiers, all_lanes, each_lane};
use crate::emulator::ptx::{Class, Type};

/// Takes no modifier unless it knows `name`.
pub fn logic(name: &str, of: Type, modifiers: &mut Modifiers) -> Option<Computation> {
    let (is_predicate, is_signed, width) = (
        of == Type::PREDICATE,
        of.class == Class::Signed,
        u64::from(of.bits),
    );
    // Of a bit field's start and length.
    let position =
        move |value: u64| (value as u32 & if width == 64 { u32::MAX } else { 0xff }).min(64);
    let (count, apply) = match name {
        "and" => (2, all_lanes(|a, b, _| a & b)),
        "or" => (2, all_lanes(|a, b, _| a | b)),
        "xor" => (2, all_lanes(|a, b, _| a ^ b)),
        "not" => (1, all_lanes(|a, _, _| !a)),
        "cnot" => (1, each_lane(move |[a, ..]| (of.extend(a) == 0).into())),
        "shl" => (2, all_lanes(|a, b, _| a.checked_shl(b as u32).unwrap_or(0))),
        "shr" if is_signed => (
            2,
            all_lanes(move |a, b, _| (of.extend(a) as i64 >> (b as u32).min(63)) as u64),
        ),
        "shr" => (
            2,
            all_lanes(move |a, b, _| of.extend(a).checked_shr(b as u32).unwrap_or(0)),
        ),
        "shf" => {
            let (is_left, limit) = (
                modifiers.one_of(&["l", "r"])? == "l",
                count_limit(modifiers)?,
            );
            let shifted = move |both: u64, by| {
                if is_left {
                    both << by >> 32
                } else {
                    both >> by
                }
            };
            (
                3,
                each_lane(move |[a, b, c, _]| shifted(b << 32 | of.extend(a), limit(c))),
            )
        }
        "lop3" => {
            let pick = |value: u64, wanted: u64| if wanted == 0 { !value } else { value };
            let lane = move |[a, b, c, table]: [u64; 4]| {
                let rows = (0..8).filter(|row| table >> row & 1 == 1);
                rows.fold(0, |result, row| {
                    result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1)
                })
            };
            (4, each_lane(lane))
        }
        "popc" => (
            1,
            each_lane(move |[a, ..]| of.extend(a).count_ones().into()),
        ),
        "clz" => (
            1,
            each_lane(move |[a, ..]| u64::from(of.extend(a).leading_zeros()) + width - 64),
        ),
        "brev" => (
            1,
            each_lane(move |[a, ..]| a.reverse_bits() >> (64 - width)),
        ),
        "bfind" => {
            let as_shift = modifiers.has("shiftamt");
            let lane =
                move |[a, ..]: [u64; 4]| match (of.whole(a).max(!of.whole(a))).checked_ilog2() {
                    Some(highest) if as_shift => width - 1 - u64::from(highest),
                    highest => highest.map_or(u64::MAX, u64::from),
                };
            (1, each_lane(lane))
        }
        "bfe" => {
            let lane = move |[a, start, length, _]: [u64; 4]| match position(length).min(of.bits) {
                0 => 0,
                bits => Type { bits, ..of }.extend((of.whole(a) >> position(start)) as u64),
            };
            (3, each_lane(lane))
        }
        "bfi" => {
            let lane = move |[field, into, start, length]: [u64; 4]| {
                let placed = |bits: u64| bits.checked_shl(position(start)).unwrap_or(0);
                let mask = placed(ones(position(length).into()));
                into & !mask | placed(field) & mask
            };
            (4, each_lane(lane))
        }
        "bmsk" => {
            let limit = count_limit(modifiers)?;
            (
                2,
                each_lane(move |[start, length, ..]| ones(limit(length)) << limit(start)),
            )
        }
        "szext" => {
            let limit = count_limit(modifiers)?;
            let extended = move |a, bits| {
                if bits == 0 {
                    0
                } else {
                    Type { bits, ..of }.extend(a)
                }
            };
            (2, each_lane(move |[a, b, ..]| extended(a, limit(b) as u32)))
        }
        "prmt" => {
            let lane = move |[a, b, selectors, _]: [u64; 4]| {
                let byte = |selector: u64| match ((b << 32 | of.extend(a)) >> (8 * (selector & 7)))
                    as i8
                {
                    chosen if selector & 8 == 0 => chosen as u8,
                    chosen => (chosen >> 7) as u8,
                };
                u32::from_le_bytes([0, 4, 8, 12].map(|at| byte(selectors >> at))).into()
            };
            (3, each_lane(lane))
        }
        _ => return None,
    };
    let flow = match name {
        "and" | "or" if is_predicate => Flow::Unless(name == "or"),
        "or" | "shf" | "lop3" | "bfi" | "prmt" => Flow::All,
        _ => Flow::Any,
    };
    Some(Computation::new(&vec![of; count], apply).flowing(flow))
}

fn ones(count: u64) -> u64 {
    ((1u128 << count.min(64)) - 1) as u64
}

/// How a count of bits is brought within a word.
fn count_limit(modifiers: &mut Modifiers) -> Option<fn(u64) -> u64> {
    Some(match modifiers.one_of(&["clamp", "wrap"])? {
        "clamp" => |count| (count & 0xffff_ffff).min(32),
        _ => |count| count & 31,
    })
}
