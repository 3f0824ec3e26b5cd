//! Reads the signature from a handout, in C++ or Python.

use super::raw::Stated;
use crate::array::ElementType;
use crate::document::{Span, SpannedError};

#[derive(Clone, Debug)]
pub struct Signature {
    /// As the spec wrote it.
    pub text: String,
    /// The same without default arguments, which C++ lets only one declaration state.
    pub declaration: String,
    pub function: String,
    pub is_kernel: bool,
    pub is_template: bool,
    /// The C++ function's type, as in `void(const float* x, int n)`.
    pub function_type: String,
    pub returns: ParameterType,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterType,
    /// The type as written.
    pub spelling: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterType {
    Void,
    Vector(Stated),
    Pointer {
        element: Stated,
        writable: bool,
    },
    Scalar(Stated),
    /// Python's values take their types from the spec.
    Untyped,
    /// Annotated as a NumPy array.
    NdArray,
    Tensor,
}

impl ParameterType {
    pub fn stated(self) -> Option<Stated> {
        match self {
            Self::Vector(element) | Self::Pointer { element, .. } | Self::Scalar(element) => {
                Some(element)
            }
            _ => None,
        }
    }
}

const TEMPLATE_HEADS: [&str; 2] = ["template<classT>", "template<typenameT>"];
const IGNORED_WORDS: [&str; 6] = [
    "const",
    "std",
    "extern",
    "__global__",
    "__restrict__",
    "__restrict",
];

type Locate<'a> = &'a dyn Fn(Span) -> Span;

/// A slice of the signature that knows where it is.
#[derive(Clone, Copy)]
struct Piece<'a> {
    text: &'a str,
    start: usize,
}

impl<'a> Piece<'a> {
    fn slice(self, range: Span) -> Self {
        let text = &self.text[range.clone()];
        Self {
            text: text.trim(),
            start: self.start + range.end - text.trim_start().len(),
        }
    }

    fn span(self, locate: Locate) -> Span {
        locate(self.start..self.start + self.text.len())
    }

    fn before(self, marks: &[char]) -> Self {
        self.slice(0..self.text.find(marks).unwrap_or(self.text.len()))
    }

    /// What precedes the last word, and that word.
    fn split_name(self, locate: Locate) -> Result<(Self, Self), SpannedError> {
        let at = self.text.trim_end_matches(is_word).len();
        let (kind, name) = (self.slice(0..at), self.slice(at..self.text.len()));
        if name.text.starts_with(|first: char| !first.is_ascii_digit()) {
            return Ok((kind, name));
        }
        Err(SpannedError::new(self.span(locate), "expected a name here")
            .help("every parameter needs one, since names bind it to the spec"))
    }

    /// Splits at the commas outside brackets.
    fn items(self) -> Vec<Self> {
        let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
        for (at, character) in self.text.char_indices().chain([(self.text.len(), ',')]) {
            depth += i32::from("<([".contains(character)) - i32::from(">)]".contains(character));
            if character == ',' && (depth == 0 || at == self.text.len()) {
                items.push(self.slice(start..at));
                start = at + 1;
            }
        }
        items.retain(|item| !["", "void"].contains(&item.text));
        items
    }
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// What precedes the parameters, and the parameters.
fn outline<'a>(text: &'a str, locate: Locate) -> Result<(Piece<'a>, Vec<Piece<'a>>), SpannedError> {
    let whole = Piece { text, start: 0 };
    match text
        .find('(')
        .zip(text.rfind(')'))
        .filter(|(open, close)| open < close)
    {
        Some((open, close)) => Ok((whole.slice(0..open), whole.slice(open + 1..close).items())),
        None => Err(SpannedError::new(
            whole.span(locate),
            "expected a function's signature, with its parameters in brackets",
        )),
    }
}

pub fn parse_python(text: &str, locate: Locate) -> Result<Signature, SpannedError> {
    let (head, items) = outline(text, locate)?;
    let (keyword, function) = head.split_name(locate)?;
    if keyword.text != "def" {
        return Err(SpannedError::new(
            head.span(locate),
            "a Python signature starts with `def` and the function's name",
        ));
    }
    let parameter = |item: Piece| {
        let (_, name) = item.before(&[':', '=']).split_name(locate)?;
        let annotation = item
            .before(&['='])
            .text
            .split_once(':')
            .map_or("", |(_, annotation)| annotation.trim());
        let kind = match annotation.to_lowercase() {
            words if words.contains("tensor") => ParameterType::Tensor,
            words if words.contains("ndarray") => ParameterType::NdArray,
            _ => ParameterType::Untyped,
        };
        Ok(Parameter {
            name: name.text.into(),
            kind,
            spelling: annotation.into(),
            span: name.span(locate),
        })
    };
    let text = text.trim().trim_end_matches(':');
    Ok(Signature {
        text: text.into(),
        declaration: text.into(),
        function: function.text.into(),
        is_kernel: false,
        is_template: false,
        function_type: String::new(),
        returns: ParameterType::Untyped,
        parameters: items.into_iter().map(parameter).collect::<Result<_, _>>()?,
    })
}

pub fn parse_cpp(text: &str, locate: Locate) -> Result<Signature, SpannedError> {
    let (head, items) = outline(text, locate)?;
    let (mut returns, function) = head.split_name(locate)?;
    let is_template = returns.text.starts_with("template");
    if is_template {
        let end = returns
            .text
            .find('>')
            .map_or(returns.text.len(), |close| close + 1);
        if !TEMPLATE_HEADS.contains(
            &returns.text[..end]
                .replace(char::is_whitespace, "")
                .as_str(),
        ) {
            return Err(SpannedError::new(
                returns.span(locate),
                "a template starts with `template <class T>`",
            ));
        }
        returns = returns.slice(end..returns.text.len());
    }
    let tail =
        Piece { text, start: 0 }.slice(text.rfind(')').map_or(0, |close| close + 1)..text.len());
    if !["", ";"].contains(&tail.text) {
        return Err(
            SpannedError::new(tail.span(locate), "nothing can follow the parameters")
                .help("remove this"),
        );
    }
    let items: Vec<_> = items.into_iter().map(|item| item.before(&['='])).collect();
    let parameter = |item: &Piece| {
        let (kind, name) = item.split_name(locate)?;
        if kind.text.is_empty() {
            return Err(SpannedError::new(
                item.span(locate),
                "a parameter needs both a type and a name",
            ));
        }
        if kind.text.contains('&') && !kind.text.contains("const") {
            return Err(SpannedError::new(
                kind.span(locate),
                "a reference parameter must be `const`",
            )
            .help("the result is the return value"));
        }
        Ok(Parameter {
            name: name.text.into(),
            kind: cpp_type(kind, locate)?,
            spelling: kind.text.into(),
            span: name.span(locate),
        })
    };
    let listed: Vec<_> = items.iter().map(|item| item.text).collect();
    Ok(Signature {
        text: text.trim().trim_end_matches(';').into(),
        declaration: format!("{}({})", head.text, listed.join(", ")),
        function: function.text.into(),
        is_kernel: returns.text.contains("__global__"),
        is_template,
        function_type: {
            let qualifiers = ["extern", "\"C\"", "__global__"];
            let result = qualifiers
                .iter()
                .fold(returns.text.to_owned(), |text, word| text.replace(word, ""));
            format!("{}({})", result.trim(), listed.join(", "))
        },
        returns: cpp_type(returns, locate)?,
        parameters: items.iter().map(parameter).collect::<Result<_, _>>()?,
    })
}

fn cpp_type(piece: Piece, locate: Locate) -> Result<ParameterType, SpannedError> {
    let written = piece.text.replace("\"C\"", "");
    let words: Vec<_> = written
        .split(|c| !is_word(c))
        .filter(|word| !word.is_empty() && !IGNORED_WORDS.contains(word))
        .collect();
    let stated = |words: &[&str]| match words.join(" ").as_str() {
        "T" => Some(Stated::Generic),
        spelling => ElementType::ALL
            .into_iter()
            .find(|element| element.c_names().contains(&spelling))
            .map(Stated::Fixed),
    };
    let writable = !written
        .split('*')
        .next()
        .unwrap_or_default()
        .contains("const");
    let known = match (words.as_slice(), written.matches('*').count()) {
        (["void"], 0) => Some(ParameterType::Void),
        (["vector", element @ ..], 0) if written.contains("std::") => {
            stated(element).map(ParameterType::Vector)
        }
        (element, 1) => stated(element).map(|element| ParameterType::Pointer { element, writable }),
        (element, 0) => stated(element).map(ParameterType::Scalar),
        _ => None,
    };
    known.ok_or_else(|| {
        SpannedError::new(piece.span(locate), format!("the runner cannot pass the type `{}`", piece.text))
            .help("use an integer type, `half`, `__nv_bfloat16`, `float` or `double`; or a pointer to one, or a `std::vector`")
    })
}
