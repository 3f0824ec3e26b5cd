//! Reads the signature of a Rust function.

use super::program::{Passing, ProgramRole};
use super::signature::{ProgramSignature, Returns, WrittenParameter, WrittenType};
use crate::array::ElementType;
use crate::document::SpannedError;
use crate::spec::entries::SignatureFragment;
use crate::spec::stated_type::{GENERIC_TYPE, StatedType};

const ARROW: &str = "->";

/// Reads `fn name<T: Bounds>(parameters) -> result`, of which the generics and the result may be
/// left out.
pub fn parse_rust(
    whole: SignatureFragment,
    role: ProgramRole,
) -> Result<ProgramSignature, SpannedError> {
    let whole = whole.before_text(" where ");
    let outline = whole.before(&['-']).outline()?;
    let head = outline.head.before(&['<']).split_name()?;
    if !matches!(head.prefix.text, "fn" | "pub fn") {
        let message = "a Rust signature starts with `fn` and the function's name";
        return Err(outline.head.error(message));
    }

    let result = whole.text.find(ARROW);
    let result = result.map(|arrow| whole.after(arrow + ARROW.len()));
    let returns = match (role, result) {
        (ProgramRole::Checker, None) => {
            let error = whole.error("a checker returns what is wrong, in words");
            return Err(error.help("add `-> Option<String>` or `-> Result<(), String>`"));
        }
        (ProgramRole::Checker, Some(_)) => Returns::Anything,
        (_, None) => Returns::Nothing,
        (_, Some(result)) => Returns::One(parse_result(result.before(&['{', ';']))?),
    };
    let parameters = outline.parameters.into_iter().map(parse_parameter);
    Ok(ProgramSignature {
        function: head.name.text.into(),
        is_template: false,
        parameters: parameters.collect::<Result<_, _>>()?,
        returns,
    })
}

fn parse_parameter(parameter: SignatureFragment) -> Result<WrittenParameter, SpannedError> {
    let Some(colon) = parameter.text.find(':') else {
        return Err(parameter.error("a parameter needs both a name and a type"));
    };
    let name = parameter.before(&[':']).split_name()?.name;
    Ok(WrittenParameter {
        name: name.text.into(),
        kind: Some(parse_type(parameter.after(colon + 1))?),
        span: name.span(),
    })
}

fn parse_result(result: SignatureFragment) -> Result<WrittenType, SpannedError> {
    let kind = parse_type(result)?;
    if !matches!(kind.passing, Passing::Number | Passing::Vector) {
        let help = "return a number or a `Vec`, or take the array as a `&mut` slice";
        return Err(result.error("a reference cannot be returned").help(help));
    }
    Ok(kind)
}

fn parse_type(written: SignatureFragment) -> Result<WrittenType, SpannedError> {
    recognise_type(&written.text.replace(char::is_whitespace, "")).ok_or_else(|| {
        let message = format!("the runner cannot pass the type `{}`", written.text);
        let help = "use a number such as `usize` or `f32`, or a slice such as `&[i32]` or \
                    `&mut [f64]`";
        written.error(message).help(help)
    })
}

/// `text` has no spaces.
fn recognise_type(text: &str) -> Option<WrittenType> {
    let (passing, spelling) = match text.strip_prefix('&') {
        Some(borrowed) => recognise_borrowed(borrowed),
        None => match between(text, "Vec<", ">") {
            Some(element) => (Passing::Vector, element),
            None => (Passing::Number, text),
        },
    };
    let element = match spelling {
        GENERIC_TYPE => StatedType::Generic,
        "usize" => StatedType::Fixed(ElementType::U64),
        "isize" => StatedType::Fixed(ElementType::I64),
        name => StatedType::Fixed(ElementType::named(name)?),
    };
    Some(WrittenType {
        passing,
        element,
        spelling: spelling.into(),
    })
}

/// How the type `&text` is passed, and the name of its elements' type.
fn recognise_borrowed(text: &str) -> (Passing, &str) {
    let (writable, target) = match text.strip_prefix("mut") {
        Some(target) => (true, target),
        None => (false, text),
    };
    match between(target, "[", "]") {
        Some(element) => (Passing::Array { writable }, element),
        None => (Passing::Borrowed { writable }, target),
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.strip_prefix(start)?.strip_suffix(end)
}
