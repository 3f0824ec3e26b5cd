//! Source text as tokens that survive new names, constants, comments and layout.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

/// The words that cannot be renamed.
const KEYWORDS: &str = "if else elif for while do switch case break continue return def class struct template typename \
    void bool char int long float double unsigned auto size_t sizeof new delete in and or not with lambda pragma define \
    threadIdx blockIdx blockDim gridDim dim3 float2 float4 vector";
const FIXED_PREFIXES: [&str; 6] = ["cuda", "cublas", "CUBLAS_", "__", "_mm", "omp"];
/// These come and go without changing what the code does.
const NOISE: [&str; 10] = [
    "{",
    "}",
    ";",
    "const",
    "constexpr",
    "static",
    "inline",
    "std",
    "::",
    "__restrict__",
];
const SKIPPED_LINES: [&str; 4] = ["#include", "using ", "import ", "from "];
/// How many tokens in a row must agree.
pub const RUN: usize = 12;

#[derive(Clone, Copy)]
enum Shape {
    Fixed(u64),
    /// With how many tokens back it last stood.
    Name(usize),
}

#[derive(Clone, Copy)]
pub struct Token {
    shape: Shape,
    pub line: u32,
}

struct Lexer<'s> {
    tokens: Vec<Token>,
    last_seen: HashMap<&'s str, usize>,
}

pub fn tokens(text: &str, is_python: bool) -> Vec<Token> {
    let mut lexer = Lexer {
        tokens: Vec::new(),
        last_seen: HashMap::new(),
    };
    lexer.read(text.trim_start_matches('\u{feff}'), is_python, 1);
    lexer.tokens
}

/// A number for each run of tokens. Names count only by where in the run they repeat.
pub fn fingerprints(tokens: &[Token]) -> impl Iterator<Item = u64> {
    tokens.windows(RUN).map(|run| {
        run.iter().enumerate().fold(0, |hash: u64, (at, token)| {
            let value = match token.shape {
                Shape::Fixed(value) => value,
                Shape::Name(back) => {
                    if back <= at {
                        back as u64 + 1
                    } else {
                        1
                    }
                }
            };
            (hash.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        })
    })
}

impl<'s> Lexer<'s> {
    fn read(&mut self, mut rest: &'s str, is_python: bool, mut line: u32) {
        let mut starts_line = true;
        while let Some(first) = rest.chars().next() {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            let until = |from: usize, end: &str| {
                rest[from..]
                    .find(end)
                    .map_or(rest.len(), |at| from + at + end.len())
            };
            let is_skipped =
                starts_line && SKIPPED_LINES.iter().any(|start| rest.starts_with(start));
            let length = if first.is_whitespace() {
                first.len_utf8()
            } else if is_skipped || rest.starts_with(if is_python { "#" } else { "//" }) {
                rest.find('\n').unwrap_or(rest.len())
            } else if !is_python && rest.starts_with("/*") {
                until(2, "*/")
            } else if is_python && (rest.starts_with("\"\"\"") || rest.starts_with("'''")) {
                let length = until(3, &rest[..3]);
                // A kernel, and not a docstring.
                if rest[..length].contains(';') {
                    self.read(rest[3..length].trim_end_matches(first), false, line);
                }
                length
            } else if first == '"' || first == '\'' {
                self.push("\"", line);
                quoted_length(rest, first)
            } else if first.is_ascii_digit()
                || (first == '.' && rest[1..].starts_with(|c: char| c.is_ascii_digit()))
            {
                self.push("0", line);
                rest.find(|c| !is_word(c) && c != '.' && c != '\'')
                    .unwrap_or(rest.len())
            } else {
                let length = match first {
                    _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                    _ if rest.starts_with("::") => 2,
                    _ => first.len_utf8(),
                };
                self.push(&rest[..length], line);
                length
            };
            line += rest[..length].matches('\n').count() as u32;
            starts_line = first == '\n' || (starts_line && first.is_whitespace());
            rest = &rest[length..];
        }
    }

    fn push(&mut self, word: &'s str, line: u32) {
        static FIXED: LazyLock<HashSet<&str>> =
            LazyLock::new(|| KEYWORDS.split_whitespace().collect());
        if NOISE.contains(&word) {
            return;
        }
        let is_name = word.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && !FIXED.contains(word)
            && !FIXED_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
        let at = self.tokens.len();
        let shape = if is_name {
            Shape::Name(
                self.last_seen
                    .insert(word, at)
                    .map_or(usize::MAX, |last| at - last),
            )
        } else {
            Shape::Fixed(BuildHasherDefault::<DefaultHasher>::default().hash_one(word))
        };
        self.tokens.push(Token { shape, line });
    }
}

/// To the closing quote, or else to the end of the line.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' => return at,
            _ if character == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}
