//! Reads the signature from a handout, in C++ or Python.

use crate::array::Element;
use crate::document::{Mistake, Span};

#[derive(Clone, Debug)]
pub struct Signature {
    /// As the spec wrote it.
    pub text: String,
    /// The same without default arguments, which C++ lets only one declaration state.
    pub declaration: String,
    pub function: String,
    pub is_kernel: bool,
    pub returns: Type,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: Type,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Vector(Element),
    Pointer(Element),
    Real(Element),
    Integer(Integer),
    /// Python's values take their types from the spec.
    Untyped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub name: &'static str,
    pub bytes: usize,
    pub signed: bool,
}

impl Integer {
    pub fn largest(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes + usize::from(self.signed))
    }
}

const INTEGERS: [(&[&str], usize, bool); 8] = [
    (&["int8_t"], 1, true),
    (&["uint8_t"], 1, false),
    (&["short", "int16_t"], 2, true),
    (&["unsigned short", "uint16_t"], 2, false),
    (&["int", "int32_t"], 4, true),
    (&["unsigned", "unsigned int", "uint32_t"], 4, false),
    (&["long", "long int", "long long", "long long int", "int64_t", "ptrdiff_t"], 8, true),
    (&["size_t", "unsigned long", "unsigned long long", "uint64_t"], 8, false),
];
const IGNORED_WORDS: [&str; 6] = ["const", "std", "extern", "__global__", "__restrict__", "__restrict"];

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
        Self { text: text.trim(), start: self.start + range.end - text.trim_start().len() }
    }

    fn span(self, locate: Locate) -> Span {
        locate(self.start..self.start + self.text.len())
    }

    fn before(self, marks: &[char]) -> Self {
        self.slice(0..self.text.find(marks).unwrap_or(self.text.len()))
    }

    /// What precedes the last word, and that word.
    fn split_name(self, locate: Locate) -> Result<(Self, Self), Mistake> {
        let at = self.text.trim_end_matches(is_word).len();
        let (kind, name) = (self.slice(0..at), self.slice(at..self.text.len()));
        if name.text.starts_with(|first: char| !first.is_ascii_digit()) {
            return Ok((kind, name));
        }
        Err(Mistake::new(self.span(locate), "expected a name here")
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
fn outline<'a>(text: &'a str, locate: Locate) -> Result<(Piece<'a>, Vec<Piece<'a>>), Mistake> {
    let whole = Piece { text, start: 0 };
    match text.find('(').zip(text.rfind(')')).filter(|(open, close)| open < close) {
        Some((open, close)) => Ok((whole.slice(0..open), whole.slice(open + 1..close).items())),
        None => {
            Err(Mistake::new(whole.span(locate), "expected a function's signature, with its parameters in brackets"))
        }
    }
}

pub fn parse_python(text: &str, locate: Locate) -> Result<Signature, Mistake> {
    let (head, items) = outline(text, locate)?;
    let (keyword, function) = head.split_name(locate)?;
    if keyword.text != "def" {
        return Err(Mistake::new(head.span(locate), "a Python signature starts with `def` and the function's name"));
    }
    let parameter = |item: Piece| {
        let (_, name) = item.before(&[':', '=']).split_name(locate)?;
        Ok(Parameter { name: name.text.into(), kind: Type::Untyped, span: name.span(locate) })
    };
    let text = text.trim().trim_end_matches(':');
    Ok(Signature {
        text: text.into(),
        declaration: text.into(),
        function: function.text.into(),
        is_kernel: false,
        returns: Type::Untyped,
        parameters: items.into_iter().map(parameter).collect::<Result<_, _>>()?,
    })
}

pub fn parse_cpp(text: &str, locate: Locate) -> Result<Signature, Mistake> {
    let (head, items) = outline(text, locate)?;
    let (returns, function) = head.split_name(locate)?;
    let tail = Piece { text, start: 0 }.slice(text.rfind(')').map_or(0, |close| close + 1)..text.len());
    if !["", ";"].contains(&tail.text) {
        return Err(Mistake::new(tail.span(locate), "nothing can follow the parameters").help("remove this"));
    }
    let items: Vec<_> = items.into_iter().map(|item| item.before(&['='])).collect();
    let parameter = |item: &Piece| {
        let (kind, name) = item.split_name(locate)?;
        if kind.text.is_empty() {
            return Err(Mistake::new(item.span(locate), "a parameter needs both a type and a name"));
        }
        if kind.text.contains('&') && !kind.text.contains("const") {
            return Err(Mistake::new(kind.span(locate), "a reference parameter must be `const`")
                .help("the result is the return value"));
        }
        Ok(Parameter { name: name.text.into(), kind: cpp_type(kind, locate)?, span: name.span(locate) })
    };
    let listed: Vec<_> = items.iter().map(|item| item.text).collect();
    Ok(Signature {
        text: text.trim().trim_end_matches(';').into(),
        declaration: format!("{}({})", head.text, listed.join(", ")),
        function: function.text.into(),
        is_kernel: returns.text.contains("__global__"),
        returns: cpp_type(returns, locate)?,
        parameters: items.iter().map(parameter).collect::<Result<_, _>>()?,
    })
}

fn cpp_type(piece: Piece, locate: Locate) -> Result<Type, Mistake> {
    let written = piece.text.replace("\"C\"", "");
    let words: Vec<_> =
        written.split(|c| !is_word(c)).filter(|word| !word.is_empty() && !IGNORED_WORDS.contains(word)).collect();
    let real = |word: &str| [Element::F32, Element::F64].into_iter().find(|element| element.c_name() == word);
    let integer = || {
        let spelling = words.join(" ");
        INTEGERS.iter().find_map(|&(names, bytes, signed)| {
            names.iter().find(|name| **name == spelling).map(|name| Type::Integer(Integer { name, bytes, signed }))
        })
    };
    let known = match (words.as_slice(), written.matches('*').count()) {
        (["void"], 0) => Some(Type::Void),
        (["vector", element], 0) if written.contains("std::") => real(element).map(Type::Vector),
        ([element], 1) => real(element).map(Type::Pointer),
        (words, 0) => words.first().and_then(|word| real(word)).map(Type::Real).or_else(integer),
        _ => None,
    };
    known.ok_or_else(|| {
        Mistake::new(piece.span(locate), format!("the runner cannot pass the type `{}`", piece.text))
            .help("use `float`, `double`, a `std::vector` of either, or an integer for a size")
    })
}
