//! The functions that a formula can call, by name.

use super::typed::{Domain, Typed};
use crate::array::ElementType;
use crate::document::SpannedError;
use crate::formula::ops::{BinaryOp, IntegerOp, UnaryOp};
use crate::formula::plan::Node;
use crate::formula::syntax::Identifier;

/// The name of the one function whose argument is an array, and not a value.
pub const EPSILON: &str = "epsilon";

#[derive(Clone, Copy)]
enum BuiltinFunction {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// A function of two integers.
    Bitwise(IntegerOp),
    Clamp,
    BitNot,
    Popcount,
    Epsilon,
    /// Each element type's name is a function that converts to it.
    Cast(ElementType),
}

/// Every function but the casts, in the order in which messages list them.
const FUNCTIONS: &[(&str, BuiltinFunction)] = {
    use BuiltinFunction::{Binary, Bitwise, Unary};
    use UnaryOp::{Library, Round};
    &[
        ("abs", Unary(UnaryOp::Abs)),
        ("sqrt", Unary(UnaryOp::Sqrt)),
        ("exp", Unary(UnaryOp::Exp)),
        ("tanh", Unary(UnaryOp::Tanh)),
        ("rsqrt", Unary(Library(|x| x.sqrt().recip()))),
        ("cbrt", Unary(Library(f64::cbrt))),
        ("exp2", Unary(Library(f64::exp2))),
        ("expm1", Unary(Library(f64::exp_m1))),
        ("log", Unary(Library(f64::ln))),
        ("log2", Unary(Library(f64::log2))),
        ("log10", Unary(Library(f64::log10))),
        ("log1p", Unary(Library(f64::ln_1p))),
        ("sin", Unary(Library(f64::sin))),
        ("cos", Unary(Library(f64::cos))),
        ("tan", Unary(Library(f64::tan))),
        ("asin", Unary(Library(f64::asin))),
        ("acos", Unary(Library(f64::acos))),
        ("atan", Unary(Library(f64::atan))),
        ("sinh", Unary(Library(f64::sinh))),
        ("cosh", Unary(Library(f64::cosh))),
        ("erf", Unary(Library(libm::erf))),
        ("erfc", Unary(Library(libm::erfc))),
        ("sigmoid", Unary(Library(|x| 1.0 / (1.0 + (-x).exp())))),
        ("floor", Unary(Round(f64::floor))),
        ("ceil", Unary(Round(f64::ceil))),
        ("round", Unary(Round(f64::round))),
        ("trunc", Unary(Round(f64::trunc))),
        ("sign", Unary(UnaryOp::Sign)),
        ("min", Binary(BinaryOp::Min)),
        ("max", Binary(BinaryOp::Max)),
        ("pow", Binary(BinaryOp::Power)),
        ("atan2", Binary(BinaryOp::Atan2)),
        ("hypot", Binary(BinaryOp::Hypot)),
        ("bit_and", Bitwise(IntegerOp::And)),
        ("bit_or", Bitwise(IntegerOp::Or)),
        ("bit_xor", Bitwise(IntegerOp::Xor)),
        ("shift_left", Bitwise(IntegerOp::ShiftLeft)),
        ("shift_right", Bitwise(IntegerOp::ShiftRight)),
        ("clamp", BuiltinFunction::Clamp),
        ("bit_not", BuiltinFunction::BitNot),
        ("popcount", BuiltinFunction::Popcount),
        (EPSILON, BuiltinFunction::Epsilon),
    ]
};

/// The value of the function called `name` at these arguments.
pub fn call(name: &Identifier, arguments: Vec<Typed>) -> Result<Typed, SpannedError> {
    match find(name)? {
        BuiltinFunction::Unary(op) => {
            let [x] = take_arguments(name, arguments)?;
            Ok(Typed::unary(op, x))
        }
        BuiltinFunction::Binary(op) => {
            let [a, b] = take_arguments(name, arguments)?;
            Ok(Typed::binary(op, a, b))
        }
        BuiltinFunction::Bitwise(op) => {
            let [a, b] = take_integer_arguments(name, arguments)?;
            Ok(Typed::integer_binary(op, a, b))
        }
        BuiltinFunction::Clamp => {
            let [x, low, high] = take_arguments(name, arguments)?;
            let at_least_low = Typed::binary(BinaryOp::Max, x, low);
            Ok(Typed::binary(BinaryOp::Min, at_least_low, high))
        }
        BuiltinFunction::BitNot => {
            let [x] = take_integer_arguments(name, arguments)?;
            Ok(Typed::integer_binary(IntegerOp::Xor, x, Typed::whole(-1)))
        }
        BuiltinFunction::Popcount => {
            let [x] = take_integer_arguments(name, arguments)?;
            Ok(popcount(x))
        }
        // A valid call of it has been lowered before its argument could be taken for a value.
        BuiltinFunction::Epsilon => {
            let message = "`epsilon` takes the name of one input or output";
            Err(SpannedError::new(name.span.clone(), message))
        }
        BuiltinFunction::Cast(element) => {
            let [x] = take_arguments(name, arguments)?;
            Ok(x.cast(element))
        }
    }
}

/// Counts in the width of the type that `x` was read or cast as, and otherwise in 64 bits.
fn popcount(x: Typed) -> Typed {
    let width = 8 * x.stored_type.unwrap_or(ElementType::U64).size();
    let mask = Typed::whole((1 << width) - 1);
    let bits = Typed::integer_binary(IntegerOp::And, x, mask).into_node(Domain::Unsigned);
    Typed::new(Node::unary(UnaryOp::Popcount, bits), Domain::Whole)
}

fn find(name: &Identifier) -> Result<BuiltinFunction, SpannedError> {
    if let Some(element) = ElementType::named(&name.text) {
        return Ok(BuiltinFunction::Cast(element));
    }
    match FUNCTIONS.iter().find(|(known, _)| *known == name.text) {
        Some((_, function)) => Ok(*function),
        None => Err(unknown_function(name)),
    }
}

fn unknown_function(function: &Identifier) -> SpannedError {
    let name = function.text.as_str();
    let casts = ElementType::ALL.map(ElementType::name);
    let known = FUNCTIONS.iter().map(|(known, _)| *known).chain(casts);
    let error = SpannedError::unknown(function.span.clone(), "function", name, known);

    // These are functions in NumPy, and have another syntax here.
    match name {
        "sum" | "mean" | "prod" | "argmax" | "argmin" => {
            error.help(format!("a reduction names its index: `{name}[i](x[i])`"))
        }
        "sort" | "topk" => error.help(format!(
            "name the index, and then the place: `{name}[j](x[j])[i]`"
        )),
        "cumsum" | "scan" => error.help("a scan is `sum[j in 0..i + 1](x[j])`"),
        "where" | "select" => error.help("a conditional is `condition ? a : b`"),
        _ => error,
    }
}

/// The arguments, if there are `N` of them.
fn take_arguments<const N: usize>(
    function: &Identifier,
    arguments: Vec<Typed>,
) -> Result<[Typed; N], SpannedError> {
    let given = arguments.len();
    if let Ok(arguments) = arguments.try_into() {
        return Ok(arguments);
    }

    let name = function.text.as_str();
    let plural = if N == 1 { "" } else { "s" };
    let message = format!("`{name}` takes {N} argument{plural}, not {given}");
    let error = SpannedError::new(function.span.clone(), message);
    match name {
        "min" | "max" => Err(error.help(format!("over an index, write `{name}[i](x[i])`"))),
        _ => Err(error),
    }
}

/// The arguments, if there are `N` of them and none is floating-point.
fn take_integer_arguments<const N: usize>(
    function: &Identifier,
    arguments: Vec<Typed>,
) -> Result<[Typed; N], SpannedError> {
    if arguments.iter().any(|x| x.domain == Domain::Float) {
        let message = format!("`{}` takes integers", function.text);
        let help = "convert a real first, as in `i32(x)`";
        return Err(SpannedError::new(function.span.clone(), message).help(help));
    }
    take_arguments(function, arguments)
}
