//! Cuts PTX into words, strings and single marks.

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    /// The next token; empty at the end.
    pub token: &'a str,
    rest: &'a str,
}

pub fn is_word(token: &str) -> bool {
    token.bytes().next().is_some_and(in_word)
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self {
            token: "",
            rest: text,
        };
        lexer.advance();
        lexer
    }

    /// Returns the token that it leaves.
    pub fn advance(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_ascii_start();
            let end = match self.rest.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => break,
            };
            self.rest = self.rest[2..]
                .split_once(end)
                .map_or("", |(_, after)| after);
        }
        let length = match self.rest.chars().next() {
            Some('"') => self.rest[1..]
                .find('"')
                .map_or(self.rest.len(), |end| end + 2),
            _ if is_word(self.rest) => word_length(self.rest.as_bytes()),
            other => other.map_or(0, char::len_utf8),
        };
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest;
        std::mem::replace(&mut self.token, token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }
}

fn word_length(text: &[u8]) -> usize {
    let is_decimal = |digits: &[u8]| {
        digits
            .iter()
            .all(|byte| byte.is_ascii_digit() || *byte == b'.')
    };
    let mut length = 0;
    loop {
        length += match text[length..] {
            [b':', b':', ..] => 2,
            [b'e' | b'E', b'+' | b'-', ..] if length > 0 && is_decimal(&text[..length]) => 2,
            [byte, ..] if in_word(byte) => 1,
            _ => return length,
        };
    }
}
