//! Splits a formula into tokens.

use crate::array::Number;
use crate::document::{Span, SpannedError};

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 28] = [
    "+=", "..", "//", "**", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "^", "<",
    ">", "=", "!", "?", ":", ",", ";", "(", ")", "[", "]",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(Number),
    Word(&'a str),
    Symbol(&'static str),
    LineEnd,
    End,
}

/// Always ends with `Token::End`. A line goes on inside brackets and after an operator.
pub fn tokens<'a>(
    text: &'a str,
    locate: &dyn Fn(Span) -> Span,
) -> Result<Vec<(Token<'a>, Span)>, SpannedError> {
    let mut tokens: Vec<(Token, Span)> = Vec::new();
    let (mut at, mut open_brackets) = (0, 0usize);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (token, len) = if first == '#' {
            (None, rest.find('\n').unwrap_or(rest.len()))
        } else if first.is_whitespace() {
            let unfinished = matches!(tokens.last(), Some((Token::Symbol(last), _)) if ![")", "]"].contains(last));
            (
                (first == '\n' && open_brackets == 0 && !unfinished).then_some(Token::LineEnd),
                first.len_utf8(),
            )
        } else if first.is_ascii_alphabetic() || first == '_' {
            let len = rest
                .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .unwrap_or(rest.len());
            (Some(Token::Word(&rest[..len])), len)
        } else if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            match symbol {
                "(" | "[" => open_brackets += 1,
                ")" | "]" => open_brackets = open_brackets.saturating_sub(1),
                "**" => {
                    return Err(
                        SpannedError::new(locate(at..at + 2), "`**` is not an operator")
                            .help("a power is `x^2`"),
                    );
                }
                _ => {}
            }
            (
                Some(if symbol == ";" {
                    Token::LineEnd
                } else {
                    Token::Symbol(symbol)
                }),
                symbol.len(),
            )
        } else if first.is_ascii_digit() || first == '.' {
            let written = &rest[..number_length(rest.as_bytes())];
            let value = number(written).ok_or_else(|| {
                SpannedError::new(
                    locate(at..at + written.len()),
                    format!("`{written}` is not a number"),
                )
                .help(
                    "write numbers as 2, 0.5, 1e-4 or 0xff, with no suffix, and products with `*`",
                )
            })?;
            (Some(Token::Number(value)), written.len())
        } else {
            let span = locate(at..at + first.len_utf8());
            return Err(SpannedError::new(
                span,
                format!("`{}` has no meaning in a formula", first.escape_debug()),
            ));
        };
        tokens.extend(token.map(|token| (token, locate(at..at + len))));
        at += len;
    }
    let end = text.trim_end().len();
    tokens.push((Token::End, locate(end..end)));
    Ok(tokens)
}

fn number(text: &str) -> Option<Number> {
    let whole = text
        .strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
    whole
        .ok()
        .map(Number::Integer)
        .or_else(|| text.parse().ok().map(Number::Float))
}

/// Takes letters too, so that `1.5f` and `2x` are refused whole.
fn number_length(text: &[u8]) -> usize {
    let belongs = |at: usize| match text[at] {
        b'.' => text.get(at + 1) != Some(&b'.'),
        b'+' | b'-' => matches!(text[at - 1], b'e' | b'E') && !text.starts_with(b"0x"),
        other => other.is_ascii_alphanumeric(),
    };
    (1..text.len())
        .find(|&at| !belongs(at))
        .unwrap_or(text.len())
}
