//! Cuts PTX into tokens: words, quoted strings and single punctuation marks.

/// A position in PTX text. A copy of it is a point to go back to.
#[derive(Clone, Copy)]
pub struct PtxLexer<'a> {
    next: &'a str,
    /// The text after `next`.
    rest: &'a str,
}

impl<'a> PtxLexer<'a> {
    /// A lexer that stands at the first token of `text`.
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self {
            next: "",
            rest: text,
        };
        lexer.advance();
        lexer
    }

    /// The next token, which is empty at the end of the text.
    pub fn peek(&self) -> &'a str {
        self.next
    }

    /// Whether no token is left.
    pub fn is_at_end(&self) -> bool {
        self.next.is_empty()
    }

    /// Takes the next token.
    pub fn advance(&mut self) -> &'a str {
        let text = skip_space_and_comments(self.rest);
        let (token, rest) = text.split_at(token_length(text));
        self.rest = rest;
        std::mem::replace(&mut self.next, token)
    }

    /// Takes the next token if it is `token`, and returns whether it was.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.next == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    /// Takes the next token, which must be `token`.
    pub fn expect(&mut self, token: &str) -> Option<()> {
        if self.eat(token) { Some(()) } else { None }
    }

    /// Takes tokens up to and including `end`, which must come.
    pub fn skip_past(&mut self, end: &str) -> Option<()> {
        while !self.is_at_end() {
            if self.advance() == end {
                return Some(());
            }
        }
        None
    }
}

/// Whether a token is a name, a directive, an opcode or a number.
pub fn is_word(token: &str) -> bool {
    token.bytes().next().is_some_and(is_word_byte)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.')
}

fn skip_space_and_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        let end = match text.as_bytes() {
            [b'/', b'/', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, after)| after);
    }
}

/// The length of the token that `text` starts with.
fn token_length(text: &str) -> usize {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.find('"').map_or(text.len(), |inner| inner + 2);
    }
    if is_word(text) {
        return word_length(text.as_bytes());
    }
    text.chars().next().map_or(0, char::len_utf8)
}

fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match text[length..] {
            // A modifier such as `shared::cta` is one word.
            [b':', b':', ..] => 2,
            // So is a number with a signed exponent, such as `1.5e-3`.
            [b'e' | b'E', b'+' | b'-', ..] if is_decimal(&text[..length]) => 2,
            [byte, ..] if is_word_byte(byte) => 1,
            _ => return length,
        };
    }
}

fn is_decimal(text: &[u8]) -> bool {
    !text.is_empty()
        && text
            .iter()
            .all(|&byte| byte.is_ascii_digit() || byte == b'.')
}
