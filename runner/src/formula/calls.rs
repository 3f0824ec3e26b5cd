//! Functions, by name.

use super::functions::{BINARY_FUNCTIONS, Binary, UNARY_FUNCTIONS, Unary};
use super::integers::{BIT_FUNCTIONS, Exact};
use super::node::Node;
use super::syntax::Name;
use super::typed::{Domain, Typed};
use crate::array::{ElementType, Number};
use crate::document::SpannedError;

const OTHER_FUNCTIONS: [&str; 4] = ["clamp", "bit_not", "popcount", "epsilon"];

fn exactly<const N: usize>(
    function: &Name,
    arguments: Vec<Typed>,
) -> Result<[Typed; N], SpannedError> {
    arguments.try_into().map_err(|given: Vec<_>| {
        let (name, plural) = (&function.text, if N == 1 { "" } else { "s" });
        let mistake = SpannedError::new(
            function.span.clone(),
            format!("`{name}` takes {N} argument{plural}, not {}", given.len()),
        );
        if ["min", "max"].contains(&name.as_str()) {
            mistake.help(format!("over an index, write `{name}[i](x[i])`"))
        } else {
            mistake
        }
    })
}

fn integers<const N: usize>(
    function: &Name,
    arguments: Vec<Typed>,
) -> Result<[Typed; N], SpannedError> {
    if arguments
        .iter()
        .any(|argument| argument.domain == Domain::Real)
    {
        return Err(SpannedError::new(
            function.span.clone(),
            format!("`{}` takes integers", function.text),
        )
        .help("convert a real first, as in `i32(x)`"));
    }
    exactly(function, arguments)
}

pub fn call(function: &Name, arguments: Vec<Typed>) -> Result<Typed, SpannedError> {
    fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
        table
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, op)| *op)
    }
    let name = function.text.as_str();
    if let Some(op) = find(&UNARY_FUNCTIONS, name) {
        return exactly(function, arguments).map(|[x]| Typed::unary(op, x));
    }
    if let Some(op) = find(&BINARY_FUNCTIONS, name) {
        return exactly(function, arguments).map(|[a, b]| Typed::binary(op, a, b));
    }
    if let Some(op) = find(&BIT_FUNCTIONS, name) {
        return integers(function, arguments).map(|[a, b]| Typed::exactly(op, a, b));
    }
    if let Some(element) = ElementType::named(name) {
        return exactly(function, arguments).map(|[x]| x.cast(element));
    }
    let known = (UNARY_FUNCTIONS.map(|(name, _)| name).into_iter())
        .chain(BINARY_FUNCTIONS.map(|(name, _)| name))
        .chain(BIT_FUNCTIONS.map(|(name, _)| name))
        .chain(OTHER_FUNCTIONS)
        .chain(ElementType::ALL.map(ElementType::name));
    let unknown = SpannedError::unknown(function.span.clone(), "function", name, known);
    match name {
        "clamp" => exactly(function, arguments).map(|[x, low, high]| {
            Typed::binary(Binary::Min, Typed::binary(Binary::Max, x, low), high)
        }),
        "bit_not" => integers(function, arguments)
            .map(|[x]| Typed::exactly(Exact::Xor, x, Typed::number(Number::Integer(-1)))),
        "popcount" => integers(function, arguments).map(|[x]| {
            let mask = Typed::number(Number::Integer(
                (1 << (8 * x.width.map_or(8, ElementType::size))) - 1,
            ));
            let bits = Typed::exactly(Exact::And, x, mask).lanes(Domain::Unsigned);
            Typed::new(Node::unary(Unary::Popcount, bits), Domain::Whole)
        }),
        "epsilon" => Err(SpannedError::new(
            function.span.clone(),
            "`epsilon` takes the name of one input or output",
        )),
        "sum" | "mean" | "prod" | "argmax" | "argmin" => {
            Err(unknown.help(format!("a reduction names its index: `{name}[i](x[i])`")))
        }
        "sort" | "topk" => Err(unknown.help(format!(
            "name the index, and then the place: `{name}[j](x[j])[i]`"
        ))),
        "cumsum" | "scan" => Err(unknown.help("a scan is `sum[j in 0..i + 1](x[j])`")),
        "where" | "select" => Err(unknown.help("a conditional is `condition ? a : b`")),
        _ => Err(unknown),
    }
}
