//! Cuts the text of a signature into parts that know their places, for C++ and Python alike.

use std::ops::Range;

use crate::document::{Span, SpannedError};

/// A part of a signature's text.
#[derive(Clone, Copy)]
pub struct SignatureFragment<'a> {
    pub text: &'a str,
    /// Where it starts in the whole signature.
    offset: usize,
    /// Turns spans of the signature into spans of the spec.
    locate: &'a dyn Fn(Span) -> Span,
}

/// The three parts of `head(parameters) tail`.
pub struct SignatureOutline<'a> {
    pub head: SignatureFragment<'a>,
    pub parameters: Vec<SignatureFragment<'a>>,
    pub tail: SignatureFragment<'a>,
}

/// The two parts of `const float* x`, or of `def solve`.
pub struct NamedFragment<'a> {
    pub prefix: SignatureFragment<'a>,
    pub name: SignatureFragment<'a>,
}

impl<'a> SignatureFragment<'a> {
    /// The whole of a signature. `locate` turns spans of `text` into spans of the spec.
    pub fn whole(text: &'a str, locate: &'a dyn Fn(Span) -> Span) -> Self {
        Self {
            text,
            offset: 0,
            locate,
        }
    }

    /// Its place in the spec.
    pub fn span(self) -> Span {
        (self.locate)(self.offset..self.offset + self.text.len())
    }

    /// An error that points at it.
    pub fn error(self, message: impl Into<String>) -> SpannedError {
        SpannedError::new(self.span(), message)
    }

    /// The bytes from `start` on, without the spaces around them.
    pub fn after(self, start: usize) -> Self {
        self.slice(start..self.text.len())
    }

    /// What precedes the first of `marks`, or else all of it.
    pub fn before(self, marks: &[char]) -> Self {
        self.slice(0..self.text.find(marks).unwrap_or(self.text.len()))
    }

    /// What precedes `text`, or else all of it.
    pub fn before_text(self, text: &str) -> Self {
        self.slice(0..self.text.find(text).unwrap_or(self.text.len()))
    }

    /// Splits a whole signature at its outermost round brackets.
    pub fn outline(self) -> Result<SignatureOutline<'a>, SpannedError> {
        if let Some(open) = self.text.find('(')
            && let Some(close) = self.text.rfind(')')
            && open < close
        {
            return Ok(SignatureOutline {
                head: self.slice(0..open),
                parameters: self.slice(open + 1..close).split_parameters(),
                tail: self.after(close + 1),
            });
        }
        Err(self.error("expected a function's signature, with its parameters in brackets"))
    }

    /// Splits off the last word, which must be a name.
    pub fn split_name(self) -> Result<NamedFragment<'a>, SpannedError> {
        let name_start = self.text.trim_end_matches(is_word_character).len();
        let name = self.after(name_start);
        if name.text.is_empty() || name.text.starts_with(|first: char| first.is_ascii_digit()) {
            let help = "every parameter needs one, since names bind it to the spec";
            return Err(self.error("expected a name here").help(help));
        }
        let prefix = self.slice(0..name_start);
        Ok(NamedFragment { prefix, name })
    }

    /// Splits off the last name with the namespaces before it, as in `lab::scan`.
    pub fn split_qualified_name(self) -> Result<NamedFragment<'a>, SpannedError> {
        let mut start = self.text.len() - self.split_name()?.name.text.len();
        while let Some(outer) = self.text[..start].strip_suffix("::")
            && outer.ends_with(is_word_character)
        {
            start = outer.trim_end_matches(is_word_character).len();
        }
        Ok(NamedFragment {
            prefix: self.slice(0..start),
            name: self.after(start),
        })
    }

    /// Splits at the commas that are outside all brackets.
    fn split_parameters(self) -> Vec<Self> {
        let mut parameters = Vec::new();
        let mut start = 0;
        let mut depth = 0;
        for (position, character) in self.text.char_indices() {
            match character {
                '<' | '(' | '[' => depth += 1,
                '>' | ')' | ']' => depth -= 1,
                ',' if depth == 0 => {
                    parameters.push(self.slice(start..position));
                    start = position + 1;
                }
                _ => {}
            }
        }
        parameters.push(self.after(start));

        // Neither `f()` nor `f(void)` has a parameter, and Python allows a last comma.
        parameters.retain(|parameter| !matches!(parameter.text, "" | "void"));
        parameters
    }

    /// The bytes in `range`, without the spaces around them.
    fn slice(self, range: Range<usize>) -> Self {
        let text = &self.text[range.clone()];
        let leading_spaces = text.len() - text.trim_start().len();
        Self {
            text: text.trim(),
            offset: self.offset + range.start + leading_spaces,
            locate: self.locate,
        }
    }
}

/// The names and keywords in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character))
        .filter(|word| !word.is_empty())
}

/// Whether `character` can be part of a name or a keyword.
pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
