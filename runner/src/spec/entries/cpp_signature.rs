//! Reads the declaration of a C++ or CUDA function.

use super::fragment::{NamedFragment, SignatureFragment, is_word_character};
use super::signature::{ParameterType, Signature, SignatureParameter};
use crate::document::SpannedError;
use crate::spec::stated_type::StatedType;

const KERNEL_QUALIFIER: &str = "__global__";
const C_LINKAGE: &str = "\"C\"";

/// The ways in which a template may start, without their spaces.
const TEMPLATE_HEADS: [&str; 2] = ["template<classT>", "template<typenameT>"];
/// What may stand before the type of the result, and is no part of the function's type.
const FUNCTION_QUALIFIERS: [&str; 3] = ["extern", C_LINKAGE, KERNEL_QUALIFIER];
/// The words of a type that do not say what its elements are.
const IGNORED_WORDS: [&str; 6] = [
    "const",
    "std",
    "extern",
    KERNEL_QUALIFIER,
    "__restrict__",
    "__restrict",
];

/// Reads `template <class T> qualifiers result name(parameters);`, of which the template's head,
/// the qualifiers and the `;` may be left out.
pub fn parse_cpp_signature(whole: SignatureFragment) -> Result<Signature, SpannedError> {
    let outline = whole.outline()?;
    let NamedFragment { prefix, name } = outline.head.split_name()?;
    let is_template = prefix.text.starts_with("template");
    let result = if is_template {
        after_template_head(prefix)?
    } else {
        prefix
    };
    if !matches!(outline.tail.text, "" | ";") {
        let error = outline.tail.error("nothing can follow the parameters");
        return Err(error.help("remove this"));
    }

    let returns = parse_type(result)?;
    let mut parameters = Vec::new();
    let mut without_defaults = Vec::new();
    for parameter in outline.parameters {
        let parameter = parameter.before(&['=']);
        parameters.push(parse_parameter(parameter)?);
        without_defaults.push(parameter.text);
    }

    let parameter_list = without_defaults.join(", ");
    Ok(Signature {
        text: whole.text.trim().trim_end_matches(';').into(),
        declaration: format!("{}({parameter_list})", outline.head.text),
        function: name.text.into(),
        is_kernel: result.text.contains(KERNEL_QUALIFIER),
        is_template,
        function_type: format!("{}({parameter_list})", without_qualifiers(result.text)),
        returns,
        parameters,
    })
}

fn after_template_head(prefix: SignatureFragment) -> Result<SignatureFragment, SpannedError> {
    if let Some(close) = prefix.text.find('>') {
        let head = prefix.text[..=close].replace(char::is_whitespace, "");
        if TEMPLATE_HEADS.contains(&head.as_str()) {
            return Ok(prefix.after(close + 1));
        }
    }
    Err(prefix.error("a template starts with `template <class T>`"))
}

fn without_qualifiers(result: &str) -> String {
    let mut result = result.to_owned();
    for qualifier in FUNCTION_QUALIFIERS {
        result = result.replace(qualifier, "");
    }
    result.trim().into()
}

fn parse_parameter(parameter: SignatureFragment) -> Result<SignatureParameter, SpannedError> {
    let NamedFragment { prefix, name } = parameter.split_name()?;
    let spelling = prefix.text;
    if spelling.is_empty() {
        return Err(parameter.error("a parameter needs both a type and a name"));
    }
    if spelling.contains('&') && !spelling.contains("const") {
        let error = prefix.error("a reference parameter must be `const`");
        return Err(error.help("the result is the return value"));
    }
    Ok(SignatureParameter {
        name: name.text.into(),
        kind: parse_type(prefix)?,
        spelling: spelling.into(),
        span: name.span(),
    })
}

fn parse_type(written: SignatureFragment) -> Result<ParameterType, SpannedError> {
    recognise_type(&written.text.replace(C_LINKAGE, "")).ok_or_else(|| {
        let message = format!("the runner cannot pass the type `{}`", written.text);
        let help = "use an integer type, `half`, `__nv_bfloat16`, `float` or `double`; \
                    or a pointer to one, or a `std::vector`";
        written.error(message).help(help)
    })
}

fn recognise_type(text: &str) -> Option<ParameterType> {
    let words: Vec<&str> = text
        .split(|character| !is_word_character(character))
        .filter(|word| !word.is_empty() && !IGNORED_WORDS.contains(word))
        .collect();
    let element_type = |words: &[&str]| StatedType::from_c_name(&words.join(" "));

    match text.split_once('*') {
        Some((_, rest)) if rest.contains('*') => None,
        Some((pointee, _)) => Some(ParameterType::Pointer {
            element: element_type(&words)?,
            writable: !pointee.contains("const"),
        }),
        None => match words.as_slice() {
            ["void"] => Some(ParameterType::Void),
            ["vector", element @ ..] if text.contains("std::") => {
                element_type(element).map(ParameterType::Vector)
            }
            element => element_type(element).map(ParameterType::Scalar),
        },
    }
}
