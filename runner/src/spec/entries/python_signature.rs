//! Reads the signature of a Python function.

use super::fragment::SignatureFragment;
use super::signature::{ParameterType, Signature, SignatureParameter};
use crate::document::SpannedError;

/// Reads `def name(parameters)`. Whatever follows, such as the type of the result, is ignored.
pub fn parse_python_signature(whole: SignatureFragment) -> Result<Signature, SpannedError> {
    let outline = whole.outline()?;
    let head = outline.head.split_name()?;
    if head.prefix.text != "def" {
        let message = "a Python signature starts with `def` and the function's name";
        return Err(outline.head.error(message));
    }

    let parameters = outline.parameters.into_iter().map(parse_parameter);
    let text = whole.text.trim().trim_end_matches(':');
    Ok(Signature {
        text: text.into(),
        declaration: text.into(),
        function: head.name.text.into(),
        is_kernel: false,
        is_template: false,
        function_type: String::new(),
        returns: ParameterType::Untyped,
        parameters: parameters.collect::<Result<_, _>>()?,
    })
}

/// Reads `name: annotation = default`, of which only the name is required.
fn parse_parameter(parameter: SignatureFragment) -> Result<SignatureParameter, SpannedError> {
    let name = parameter.before(&[':', '=']).split_name()?.name;
    let annotation = match parameter.before(&['=']).text.split_once(':') {
        Some((_, annotation)) => annotation.trim(),
        None => "",
    };
    Ok(SignatureParameter {
        name: name.text.into(),
        kind: annotated_type(annotation),
        spelling: annotation.into(),
        span: name.span(),
    })
}

fn annotated_type(annotation: &str) -> ParameterType {
    let annotation = annotation.to_lowercase();
    if annotation.contains("tensor") {
        ParameterType::Tensor
    } else if annotation.contains("ndarray") {
        ParameterType::NdArray
    } else {
        ParameterType::Untyped
    }
}
