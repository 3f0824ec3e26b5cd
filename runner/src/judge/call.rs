//! What one call is given: each argument's first contents, and room for each result.

use super::data::CallData;
use super::inputs::poison;
use crate::array::{Element, Number};
use crate::formula::Declared;
use crate::spec::{Argument, Case, Entry, Language};
use crate::worker::{Call, Content, Parameter, Slot, arena};

/// The input and the output that a slot holds.
type Holding = (Option<usize>, Option<usize>);

pub fn holdings(entry: &Entry) -> impl Iterator<Item = Holding> {
    let passed = entry.arguments.iter().map(|argument| match *argument {
        Argument::Array { input, output } => (input, output),
        Argument::Scalar(_) | Argument::Size(..) => (None, None),
    });
    passed.chain(entry.returned.iter().map(|&output| (None, Some(output))))
}

pub fn declared(case: &Case, holding: Holding) -> Option<&Declared> {
    holding
        .0
        .map(|input| &case.inputs[input].array)
        .or(holding.1.map(|output| &case.outputs[output].array))
}

/// The bytes of a call's arrays, with their guard zones.
pub fn bytes(entry: &Entry, case: &Case) -> usize {
    holdings(entry)
        .filter_map(|holding| declared(case, holding))
        .map(|array| arena::room_for(array.bytes() as usize))
        .sum()
}

/// Where nothing is expected, as in a dry run, arrays are only sized.
pub fn call<'a>(
    entry: &Entry,
    case: &Case,
    data: &'a CallData,
    seed: u64,
    number: usize,
) -> Call<'a> {
    let scalar = |element: Element, value: Number| {
        // Python reads every number in 64 bits.
        let element = match element {
            _ if entry.language != Language::Python || element == Element::U64 => element,
            _ if element.is_integer() => Element::I64,
            _ => Element::F64,
        };
        (
            Parameter {
                name: String::new(),
                element,
                shape: Vec::new(),
                by_value: true,
                offset: 0,
            },
            Content::Repeated(element.bytes(value)),
        )
    };
    let slot = |(at, holding): (usize, Holding)| {
        let array = |array: &Declared, content| {
            let shape = if entry.flat {
                vec![array.count()]
            } else {
                array.shape.clone()
            };
            let is_absent = data.outputs.is_empty() && !matches!(content, Content::Returned);
            (
                Parameter {
                    name: array.name.clone(),
                    element: array.element,
                    shape,
                    by_value: false,
                    offset: 0,
                },
                if is_absent { Content::Absent } else { content },
            )
        };
        let (parameter, content) = match (entry.arguments.get(at), holding) {
            (Some(Argument::Size(name, element)), _) => {
                scalar(*element, Number::Integer(case.sizes[name].into()))
            }
            (Some(&Argument::Scalar(input)), _) => scalar(
                case.inputs[input].array.element,
                data.scalar(input).number(0),
            ),
            (_, (Some(input), _)) => {
                array(&case.inputs[input].array, Content::Given(data.given(input)))
            }
            (passed, (None, output)) => {
                let output = &case.outputs[output.unwrap_or_default()];
                let element = output.array.element;
                let first = output.initial.map_or_else(
                    || poison(element, seed, number, at),
                    |value| element.bytes(value),
                );
                array(
                    &output.array,
                    if passed.is_some() {
                        Content::Repeated(first)
                    } else {
                        Content::Returned
                    },
                )
            }
        };
        let is_read = holding.0.is_some()
            || holding
                .1
                .is_some_and(|output| case.outputs[output].initial.is_some());
        let poison = poison(parameter.element, seed, number, at);
        Slot {
            poison,
            parameter,
            content,
            is_output: holding.1.is_some(),
            is_read,
        }
    };
    Call {
        variant: entry
            .types
            .iter()
            .position(|&element| Some(element) == case.element)
            .unwrap_or(0),
        geometry: case.launch.as_ref().map(|launch| launch.geometry),
        slots: holdings(entry).enumerate().map(slot).collect(),
        may_compile: number == 0,
    }
}
