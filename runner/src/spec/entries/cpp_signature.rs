//! Reads the declaration of a C++ or CUDA function.

use super::fragment::{NamedFragment, SignatureFragment, is_word_character, words};
use super::signature::{ParameterType, Signature, SignatureParameter};
use crate::document::SpannedError;
use crate::spec::stated_type::StatedType;

const KERNEL_QUALIFIER: &str = "__global__";
pub const HOST_QUALIFIER: &str = "__host__";
/// C's keyword, which C++ compilers know only as [`CPP_RESTRICT`].
pub const C_RESTRICT: &str = "restrict";
pub const CPP_RESTRICT: &str = "__restrict__";
const C_LINKAGE: &str = "\"C\"";

/// The ways in which a template may start, without their spaces.
const TEMPLATE_HEADS: [&str; 2] = ["template<classT>", "template<typenameT>"];
/// What may stand before the type of the result, and is no part of the function's type.
const FUNCTION_QUALIFIERS: [&str; 4] = ["extern", C_LINKAGE, KERNEL_QUALIFIER, HOST_QUALIFIER];
/// The words of a type that do not say what its elements are.
const IGNORED_WORDS: [&str; 8] = [
    "const",
    "std",
    "extern",
    KERNEL_QUALIFIER,
    HOST_QUALIFIER,
    C_RESTRICT,
    CPP_RESTRICT,
    "__restrict",
];

/// Reads `template <class T> qualifiers result name(parameters);`, of which the template's head,
/// the qualifiers and the `;` may be left out.
pub fn parse_cpp_signature(whole: SignatureFragment) -> Result<Signature, SpannedError> {
    let outline = whole.outline()?;
    let NamedFragment { prefix, name } = outline.head.split_qualified_name()?;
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
        without_defaults.push(as_cpp(parameter));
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

/// A parameter without what only C allows: `restrict`, and anything between an array's brackets.
fn as_cpp(parameter: SignatureFragment) -> String {
    let declarator = parameter.before(&['[']).text;
    let mut text = String::new();
    for piece in declarator.split_inclusive(|character| !is_word_character(character)) {
        if words(piece).eq([C_RESTRICT]) {
            text += &piece.replace(C_RESTRICT, CPP_RESTRICT);
        } else {
            text += piece;
        }
    }
    if declarator != parameter.text {
        text += "[]";
    }
    text
}

/// Reads one parameter, which has no default argument.
pub fn parse_parameter(parameter: SignatureFragment) -> Result<SignatureParameter, SpannedError> {
    let NamedFragment { prefix, name } = parameter.before(&['[']).split_name()?;
    let spelling = prefix.text;
    if spelling.is_empty() {
        return Err(parameter.error("a parameter needs both a type and a name"));
    }
    if spelling.contains('&') && !spelling.contains("const") {
        let error = prefix.error("a reference parameter must be `const`");
        return Err(error.help("the result is the return value"));
    }
    let mut kind = parse_type(prefix)?;
    if parameter.text.contains('[') {
        kind = array_of(kind, parameter)?;
    }
    Ok(SignatureParameter {
        name: name.text.into(),
        kind,
        spelling: spelling.into(),
        span: name.span(),
    })
}

/// The type of a `parameter` such as `const float x[]`, whose elements have the type `kind`.
fn array_of(
    kind: ParameterType,
    parameter: SignatureFragment,
) -> Result<ParameterType, SpannedError> {
    let has_one_dimension =
        parameter.text.matches('[').count() == 1 && parameter.text.ends_with(']');
    match kind {
        ParameterType::Scalar(element) if has_one_dimension => Ok(ParameterType::Pointer {
            element,
            writable: !words(parameter.before(&['[']).text).any(|word| word == "const"),
        }),
        _ => {
            let error = parameter.error("the runner passes each array in one dimension");
            Err(error.help("write it as `float x[]`, or convert it in an `adapter`"))
        }
    }
}

fn parse_type(written: SignatureFragment) -> Result<ParameterType, SpannedError> {
    recognise_type(&written.text.replace(C_LINKAGE, "")).ok_or_else(|| {
        let message = format!("the runner cannot pass the type `{}`", written.text);
        let help = "use an integer type, `half`, `__nv_bfloat16`, `float` or `double`; \
                    or a pointer to one, or a `std::vector`. An `adapter` can make any other";
        written.error(message).help(help)
    })
}

/// The words of a type that say what its elements are, with `vector` first if it is one.
pub fn element_words(text: &str) -> Vec<&str> {
    words(text)
        .filter(|word| !IGNORED_WORDS.contains(word))
        .collect()
}

fn recognise_type(text: &str) -> Option<ParameterType> {
    let words = element_words(text);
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
