//! The signature of a program of the staff's, before its names have been given a meaning.

use super::program::Passing;
use crate::document::{Span, SpannedError};
use crate::spec::entries::{
    ParameterType, SignatureFragment, element_words, parse_cpp_parameter, parse_cpp_signature,
    parse_python_signature,
};
use crate::spec::stated_type::StatedType;

/// A function's name and parameters, as its signature has them.
pub struct ProgramSignature {
    pub function: String,
    pub is_template: bool,
    pub parameters: Vec<WrittenParameter>,
    pub returns: Returns,
}

pub struct WrittenParameter {
    pub name: String,
    /// Python states no type, and gets the one that suits the name.
    pub kind: Option<WrittenType>,
    pub span: Span,
}

/// The type of a parameter or a result in C++ or Rust.
#[derive(Clone)]
pub struct WrittenType {
    pub passing: Passing,
    pub element: StatedType,
    pub spelling: String,
}

/// What a signature says that its function returns.
pub enum Returns {
    Nothing,
    /// One number or one vector.
    One(WrittenType),
    /// It does not say, or it is a checker's, whose result the compiler judges.
    Anything,
}

/// Reads the signature of a C++ generator or reference.
pub fn parse_cpp(whole: SignatureFragment) -> Result<ProgramSignature, SpannedError> {
    // The glue includes the file, so how the function is linked makes no difference.
    let declared = whole
        .text
        .trim_start_matches("static ")
        .trim_start_matches("inline ");
    let whole = whole.after(whole.text.len() - declared.len());
    let signature = parse_cpp_signature(whole)?;
    let returns = match signature.returns {
        ParameterType::Pointer { .. } => {
            let help = "return a number or a `std::vector`, or take the array as a parameter";
            return Err(whole.error("a pointer cannot be returned").help(help));
        }
        kind => cpp_type(kind, "").map_or(Returns::Nothing, Returns::One),
    };
    Ok(ProgramSignature {
        function: signature.function,
        is_template: signature.is_template,
        parameters: cpp_parameters(whole)?,
        returns,
    })
}

/// Reads the signature of a C++ checker, which returns a text.
pub fn parse_cpp_checker(whole: SignatureFragment) -> Result<ProgramSignature, SpannedError> {
    let head = whole.outline()?.head.split_qualified_name()?;
    let result = head.prefix.text;
    if !result.contains("char") && !result.contains("string") {
        let error = head
            .prefix
            .error("a checker returns what is wrong, in words");
        let help = "return a `const char*` or a `std::string`, null or empty for a right answer";
        return Err(error.help(help));
    }
    Ok(ProgramSignature {
        function: head.name.text.into(),
        is_template: result.starts_with("template"),
        parameters: cpp_parameters(whole)?,
        returns: Returns::Anything,
    })
}

pub fn parse_python(whole: SignatureFragment) -> Result<ProgramSignature, SpannedError> {
    let signature = parse_python_signature(whole)?;
    let mut parameters = Vec::new();
    for parameter in signature.parameters {
        parameters.push(WrittenParameter {
            name: parameter.name,
            kind: None,
            span: parameter.span,
        });
    }
    Ok(ProgramSignature {
        function: signature.function,
        is_template: false,
        parameters,
        returns: Returns::Anything,
    })
}

fn cpp_parameters(whole: SignatureFragment) -> Result<Vec<WrittenParameter>, SpannedError> {
    let mut parameters = Vec::new();
    for written in whole.outline()?.parameters {
        let parameter = parse_cpp_parameter(written.before(&['=']))?;
        let Some(kind) = cpp_type(parameter.kind, &parameter.spelling) else {
            return Err(written.error("a parameter cannot be `void`"));
        };
        parameters.push(WrittenParameter {
            name: parameter.name,
            kind: Some(kind),
            span: parameter.span,
        });
    }
    Ok(parameters)
}

/// It returns `None` for `void`.
fn cpp_type(kind: ParameterType, spelling: &str) -> Option<WrittenType> {
    let passing = match kind {
        ParameterType::Pointer { writable, .. } => Passing::Array { writable },
        ParameterType::Vector(_) => Passing::Vector,
        _ => Passing::Number,
    };
    let mut words = element_words(spelling);
    words.retain(|&word| word != "vector");
    Some(WrittenType {
        passing,
        element: kind.stated()?,
        spelling: words.join(" "),
    })
}
