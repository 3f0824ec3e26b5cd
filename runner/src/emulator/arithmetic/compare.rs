//! Comparisons and choices.

use super::real::each_half;
use super::rounding::Format;
use super::{Computation, Flow, Modifiers, all_lanes, each_lane};
use crate::emulator::ptx::{Class, Type};

/// Which outcomes make a comparison true.
#[derive(Clone, Copy)]
struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Relation {
    fn named(name: &str) -> Option<Self> {
        let (ordered, unordered) = name
            .strip_suffix('u')
            .map_or((name, name == "nan"), |ordered| (ordered, true));
        let (less, equal, greater) = match ordered {
            "eq" => (false, true, false),
            "ne" => (true, false, true),
            "lt" | "lo" => (true, false, false),
            "le" | "ls" => (true, true, false),
            "gt" | "hi" => (false, false, true),
            "ge" | "hs" => (false, true, true),
            "num" => (true, true, true),
            "nan" => (false, false, false),
            _ => return None,
        };
        Some(Self {
            less,
            equal,
            greater,
            unordered,
        })
    }

    #[inline(always)]
    fn between<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        (less & self.less)
            | (equal & self.equal)
            | (greater & self.greater)
            | (!(less | equal | greater) & self.unordered)
    }

    #[inline(always)]
    fn between_integers(self, of: Type, a: u64, b: u64) -> bool {
        let flip = u64::from(of.class == Class::Signed) << 63;
        self.between(of.extend(a) ^ flip, of.extend(b) ^ flip)
    }
}

pub fn comparison(name: &str, first: Type, modifiers: &mut Modifiers) -> Option<Computation> {
    let of = if matches!(name, "set" | "slct") {
        modifiers.next_type()?
    } else {
        first
    };
    let format = Format {
        flushes: modifiers.has("ftz"),
        ..Format::plain(of)
    };
    Some(match name {
        "selp" => Computation::new(
            &[of, of, Type::PREDICATE],
            all_lanes(|a, b, c| if c & 1 == 1 { a } else { b }),
        )
        .flowing(Flow::Chosen),
        "slct" => {
            let is_not_negative = move |c| {
                if of.is_real() {
                    format.read(c) >= 0.0
                } else {
                    of.whole(c) >= 0
                }
            };
            Computation::new(
                &[first, first, of],
                each_lane(move |[a, b, c, _]| if is_not_negative(c) { a } else { b }),
            )
        }
        "testp" => {
            let test = modifiers.take(class_test)?;
            let least = 2f64.powi(format.least_exponent());
            Computation::new(
                &[of],
                each_lane(move |[a, ..]| test(format.read(a).abs(), least).into()),
            )
        }
        _ => relation((name == "set").then_some(first), format, modifiers)?,
    })
}

/// The test takes a magnitude, and the least normal one.
fn class_test(name: &str) -> Option<fn(f64, f64) -> bool> {
    Some(match name {
        "finite" => |a, _| a.is_finite(),
        "infinite" => |a, _| a.is_infinite(),
        "number" => |a, _| !a.is_nan(),
        "notanumber" => |a, _| a.is_nan(),
        "normal" => |a, least| a == 0.0 || (a >= least && a.is_finite()),
        "subnormal" => |a, least| a > 0.0 && a < least,
        _ => return None,
    })
}

/// `set` has a `result` type, and `setp` none.
fn relation(
    result: Option<Type>,
    format: Format,
    modifiers: &mut Modifiers,
) -> Option<Computation> {
    let (of, relation) = (format.of, modifiers.take(Relation::named)?);
    let holds = move |a, b| match of.is_real() {
        true => relation.between(format.read(a), format.read(b)),
        false => relation.between_integers(of, a, b),
    };
    let joined = modifiers.one_of(&["and", "or", "xor"]);
    let join: fn(bool, u64) -> bool = match joined {
        Some("and") => |holds, other| holds & (other & 1 == 1),
        Some("or") => |holds, other| holds | (other & 1 == 1),
        Some(_) => |holds, other| holds ^ (other & 1 == 1),
        None => |holds, _| holds,
    };
    let operands = &[of, of, Type::PREDICATE][..2 + usize::from(joined.is_some())];
    let apply = match (result, joined) {
        (Some(_), Some(_)) if of.paired => return None,
        (Some(result), _) => {
            let truth = if result.is_real() {
                Format::plain(result).write(1.0)
            } else {
                u64::MAX
            };
            each_half(
                of,
                move |[a, b, c]| if join(holds(a, b), c) { truth } else { 0 },
            )
        }
        (None, None) if !of.is_real() => {
            all_lanes(move |a, b, _| relation.between_integers(of, a, b).into())
        }
        (None, None) if of == Type::F32 && !format.flushes => all_lanes(move |a, b, _| {
            relation
                .between(f32::from_bits(a as u32), f32::from_bits(b as u32))
                .into()
        }),
        (None, _) => each_lane(move |[a, b, c, _]| join(holds(a, b), c).into()),
    };
    let second = each_lane(move |[a, b, c, _]| {
        join(
            if of.paired {
                holds(a >> 16, b >> 16)
            } else {
                !holds(a, b)
            },
            c,
        )
        .into()
    });
    Some(Computation {
        second: Some(second),
        ..Computation::new(operands, apply)
    })
}
