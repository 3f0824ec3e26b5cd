//! What a submission printed, and the arrays of small cases, in the JSON output.

use serde::Serialize;

use crate::answer::{ElementContent, ShownOutput, SmallCase};
use crate::array::Number;
use crate::outcome::PrintedText;

/// What one call printed.
#[derive(Serialize)]
pub struct PrintedJson<'a> {
    case: &'a str,
    call: usize,
    text: &'a str,
    cut_bytes: usize,
}

impl<'a> From<&'a PrintedText> for PrintedJson<'a> {
    fn from(printed: &'a PrintedText) -> Self {
        Self {
            case: &printed.case,
            call: printed.call,
            text: &printed.text,
            cut_bytes: printed.cut_bytes,
        }
    }
}

/// The arrays of one call of a small case, each row by row.
#[derive(Serialize)]
pub struct SmallCaseJson<'a> {
    case: &'a str,
    inputs: Vec<InputJson<'a>>,
    outputs: Vec<OutputJson<'a>>,
}

#[derive(Serialize)]
struct InputJson<'a> {
    name: &'a str,
    shape: &'a [usize],
    values: &'a [Number],
}

#[derive(Serialize)]
struct OutputJson<'a> {
    name: &'a str,
    shape: &'a [usize],
    expected: Option<&'a [Number]>,
    /// An element that is no finite number, or that was never written, is null.
    returned: Option<Vec<Option<Number>>>,
    /// The indices of the elements that are outside their tolerance.
    wrong: Vec<usize>,
}

impl<'a> From<&'a SmallCase> for SmallCaseJson<'a> {
    fn from(small: &'a SmallCase) -> Self {
        let inputs = small.inputs.iter().map(|input| InputJson {
            name: &input.name,
            shape: &input.shape,
            values: &input.values,
        });
        Self {
            case: &small.case,
            inputs: inputs.collect(),
            outputs: small.outputs.iter().map(OutputJson::from).collect(),
        }
    }
}

impl<'a> From<&'a ShownOutput> for OutputJson<'a> {
    fn from(output: &'a ShownOutput) -> Self {
        let mut values = Vec::new();
        let mut wrong = Vec::new();
        for (index, element) in output.returned.iter().flatten().enumerate() {
            values.push(match element.content {
                ElementContent::Value(value) => Some(value),
                ElementContent::Unwritten | ElementContent::Undefined => None,
            });
            if element.is_wrong {
                wrong.push(index);
            }
        }
        Self {
            name: &output.name,
            shape: &output.shape,
            expected: output.expected.as_deref(),
            returned: output.returned.is_some().then_some(values),
            wrong,
        }
    }
}
