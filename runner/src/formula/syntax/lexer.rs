//! Splits a formula into tokens.

use crate::array::Number;
use crate::document::{Span, SpannedError};

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 28] = [
    "+=", "..", "//", "**", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "^", "<",
    ">", "=", "!", "?", ":", ",", ";", "(", ")", "[", "]",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FormulaToken<'a> {
    Number(Number),
    /// A name, or the keyword `in`.
    Word(&'a str),
    Symbol(&'static str),
    /// A `;`, or a line break that ends a statement.
    LineEnd,
    /// The end of the text.
    End,
}

/// A token and its place in the document.
pub struct Lexeme<'a> {
    pub token: FormulaToken<'a>,
    pub span: Span,
}

/// The tokens of `text`, of which the last is always [`FormulaToken::End`]. `locate` turns spans of
/// `text` into spans of the document.
pub fn tokenize<'a>(
    text: &'a str,
    locate: &dyn Fn(Span) -> Span,
) -> Result<Vec<Lexeme<'a>>, SpannedError> {
    let mut lexer = FormulaLexer {
        text,
        locate,
        offset: 0,
        open_brackets: 0,
        lexemes: Vec::new(),
    };
    while let Some(first) = lexer.rest().chars().next() {
        lexer.advance(first)?;
    }

    let end = text.trim_end().len();
    lexer.lexemes.push(Lexeme {
        token: FormulaToken::End,
        span: locate(end..end),
    });
    Ok(lexer.lexemes)
}

struct FormulaLexer<'a, 'l> {
    text: &'a str,
    locate: &'l dyn Fn(Span) -> Span,
    /// How many bytes of the text have been read.
    offset: usize,
    open_brackets: usize,
    lexemes: Vec<Lexeme<'a>>,
}

impl<'a> FormulaLexer<'a, '_> {
    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    /// The place in the document of the next `len` bytes.
    fn span(&self, len: usize) -> Span {
        (self.locate)(self.offset..self.offset + len)
    }

    /// Takes the next `len` bytes as `token`.
    fn push(&mut self, token: FormulaToken<'a>, len: usize) {
        let span = self.span(len);
        self.lexemes.push(Lexeme { token, span });
        self.offset += len;
    }

    /// Reads the token, comment or space that starts with the character `first`.
    fn advance(&mut self, first: char) -> Result<(), SpannedError> {
        let rest = self.rest();
        if first == '#' {
            self.offset += rest.find('\n').unwrap_or(rest.len());
        } else if first == '\n' && !self.statement_continues() {
            self.push(FormulaToken::LineEnd, 1);
        } else if first.is_whitespace() {
            self.offset += first.len_utf8();
        } else if first.is_ascii_alphabetic() || first == '_' {
            let word = &rest[..word_length(rest)];
            self.push(FormulaToken::Word(word), word.len());
        } else if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            self.symbol(symbol)?;
        } else if first.is_ascii_digit() || first == '.' {
            self.number(&rest[..number_length(rest.as_bytes())])?;
        } else {
            let message = format!("`{}` has no meaning in a formula", first.escape_debug());
            return Err(SpannedError::new(self.span(first.len_utf8()), message));
        }
        Ok(())
    }

    /// A statement goes on past a line break inside brackets, and after an operator.
    fn statement_continues(&self) -> bool {
        let ends_in_operator = match self.lexemes.last().map(|last| last.token) {
            Some(FormulaToken::Symbol(symbol)) => symbol != ")" && symbol != "]",
            _ => false,
        };
        self.open_brackets > 0 || ends_in_operator
    }

    fn symbol(&mut self, symbol: &'static str) -> Result<(), SpannedError> {
        let mut token = FormulaToken::Symbol(symbol);
        match symbol {
            "(" | "[" => self.open_brackets += 1,
            ")" | "]" => self.open_brackets = self.open_brackets.saturating_sub(1),
            ";" => token = FormulaToken::LineEnd,
            "**" => {
                let error = SpannedError::new(self.span(symbol.len()), "`**` is not an operator");
                return Err(error.help("a power is `x^2`"));
            }
            _ => {}
        }
        self.push(token, symbol.len());
        Ok(())
    }

    fn number(&mut self, written: &str) -> Result<(), SpannedError> {
        let Some(value) = parse_number(written) else {
            let message = format!("`{written}` is not a number");
            let help =
                "write numbers as 2, 0.5, 1e-4 or 0xff, with no suffix, and products with `*`";
            return Err(SpannedError::new(self.span(written.len()), message).help(help));
        };
        self.push(FormulaToken::Number(value), written.len());
        Ok(())
    }
}

fn word_length(text: &str) -> usize {
    let is_outside_word = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    text.find(is_outside_word).unwrap_or(text.len())
}

/// The length of the number at the start of `text`. Letters count, so that `1.5f` and `2x` are
/// refused whole.
fn number_length(text: &[u8]) -> usize {
    let is_hexadecimal = text.starts_with(b"0x");
    for offset in 1..text.len() {
        let belongs = match text[offset] {
            // Two dots are a range, as in `0..n`.
            b'.' => text.get(offset + 1) != Some(&b'.'),
            b'+' | b'-' => matches!(text[offset - 1], b'e' | b'E') && !is_hexadecimal,
            other => other.is_ascii_alphanumeric(),
        };
        if !belongs {
            return offset;
        }
    }
    text.len()
}

fn parse_number(text: &str) -> Option<Number> {
    let as_integer = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    match as_integer {
        Ok(integer) => Some(Number::Integer(integer)),
        Err(_) => text.parse().ok().map(Number::Float),
    }
}
