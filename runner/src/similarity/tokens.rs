//! Splits source text into tokens that survive new names, constants, comments and layout.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

/// The words that a copier cannot rename.
static KEYWORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let words = "if else elif for while do switch case break continue return def class struct \
        template typename void bool char int long float double unsigned auto size_t sizeof new \
        delete in and or not with lambda pragma define threadIdx blockIdx blockDim gridDim dim3 \
        float2 float4 vector";
    words.split_whitespace().collect()
});
/// How the names of library functions and intrinsics start. They cannot be renamed either.
const LIBRARY_PREFIXES: [&str; 6] = ["cuda", "cublas", "CUBLAS_", "__", "_mm", "omp"];
/// The tokens that can come and go without changing what the code does.
const IGNORED_TOKENS: [&str; 10] = [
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
/// The starts of the lines that only import something.
const IMPORT_PREFIXES: [&str; 4] = ["#include", "using ", "import ", "from "];
const TRIPLE_QUOTES: [&str; 2] = ["\"\"\"", "'''"];
/// The token for every string or character literal.
const ANY_STRING: &str = "\"";
/// The token for every number.
const ANY_NUMBER: &str = "0";

/// How a source writes its comments and its strings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommentStyle {
    /// With `//` and `/* */`, as in C++ and CUDA.
    C,
    /// With `#`, and with strings in triple quotes.
    Python,
}

/// One token of a source.
#[derive(Clone, Copy)]
pub struct SourceToken {
    /// What counts of the token.
    pub value: TokenValue,
    /// The line that the token is on, counted from 1.
    pub line: u32,
}

/// What counts of a token when sources are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenValue {
    /// The hash of a keyword, an operator, a library's name or the kind of a literal.
    Fixed(u64),
    /// A name that the author chose. Only the pattern of its repetitions counts.
    Identifier {
        /// How many tokens back the same name last stood, if it stood anywhere before.
        distance_to_previous: Option<usize>,
    },
}

/// The tokens of `text`.
pub fn tokenize(text: &str, style: CommentStyle) -> Vec<SourceToken> {
    let mut tokenizer = Tokenizer::default();
    tokenizer.read(text.trim_start_matches('\u{feff}'), style, 1);
    tokenizer.tokens
}

#[derive(Default)]
struct Tokenizer<'s> {
    tokens: Vec<SourceToken>,
    /// The index of each identifier's latest token.
    last_seen: HashMap<&'s str, usize>,
}

impl<'s> Tokenizer<'s> {
    fn read(&mut self, text: &'s str, style: CommentStyle, first_line: u32) {
        let mut rest = text;
        let mut line = first_line;
        let mut is_line_start = true;
        while let Some(first) = rest.chars().next() {
            let length = if first.is_whitespace() {
                first.len_utf8()
            } else if is_line_start
                && IMPORT_PREFIXES
                    .iter()
                    .any(|prefix| rest.starts_with(prefix))
            {
                line_length(rest)
            } else if let Some(length) = comment_length(rest, style) {
                length
            } else if let Some(length) = triple_quoted_length(rest, style) {
                self.read_triple_quoted(&rest[..length], first, line);
                length
            } else {
                self.read_token(rest, first, line)
            };

            line += rest[..length].matches('\n').count() as u32;
            is_line_start = first == '\n' || (is_line_start && first.is_whitespace());
            rest = &rest[length..];
        }
    }

    /// A Python string with a semicolon is taken for a CUDA kernel, and any other for a docstring.
    fn read_triple_quoted(&mut self, literal: &'s str, quote: char, line: u32) {
        if literal.contains(';') {
            let code = literal[TRIPLE_QUOTES[0].len()..].trim_end_matches(quote);
            self.read(code, CommentStyle::C, line);
        }
    }

    /// Reads the token at the start of `text`, which begins with `first`. Returns its length.
    fn read_token(&mut self, text: &'s str, first: char, line: u32) -> usize {
        if first == '"' || first == '\'' {
            self.push(ANY_STRING, line);
            return quoted_length(text, first);
        }
        if starts_with_number(text) {
            self.push(ANY_NUMBER, line);
            return length_while(text, |c| is_in_word(c) || c == '.' || c == '\'');
        }

        let length = if is_in_word(first) {
            length_while(text, is_in_word)
        } else if text.starts_with("::") {
            "::".len()
        } else {
            first.len_utf8()
        };
        self.push(&text[..length], line);
        length
    }

    fn push(&mut self, token: &'s str, line: u32) {
        if IGNORED_TOKENS.contains(&token) {
            return;
        }
        let value = if is_identifier(token) {
            let index = self.tokens.len();
            let previous = self.last_seen.insert(token, index);
            TokenValue::Identifier {
                distance_to_previous: previous.map(|previous| index - previous),
            }
        } else {
            TokenValue::Fixed(BuildHasherDefault::<DefaultHasher>::default().hash_one(token))
        };
        self.tokens.push(SourceToken { value, line });
    }
}

/// Whether `token` is a name that its author was free to choose.
fn is_identifier(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !KEYWORDS.contains(token)
        && !LIBRARY_PREFIXES
            .iter()
            .any(|prefix| token.starts_with(prefix))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn starts_with_number(text: &str) -> bool {
    let after_point = text.strip_prefix('.').unwrap_or(text);
    after_point.starts_with(|first: char| first.is_ascii_digit())
}

/// The length of the comment that `text` starts with, if it starts with one.
fn comment_length(text: &str, style: CommentStyle) -> Option<usize> {
    match style {
        CommentStyle::Python if text.starts_with('#') => Some(line_length(text)),
        CommentStyle::C if text.starts_with("//") => Some(line_length(text)),
        CommentStyle::C if text.starts_with("/*") => Some(enclosed_length(text, "/*", "*/")),
        _ => None,
    }
}

/// The length of the Python string in triple quotes that `text` starts with, if it starts with one.
fn triple_quoted_length(text: &str, style: CommentStyle) -> Option<usize> {
    if style != CommentStyle::Python {
        return None;
    }
    let quotes = TRIPLE_QUOTES
        .into_iter()
        .find(|quotes| text.starts_with(quotes))?;
    Some(enclosed_length(text, quotes, quotes))
}

/// The length of `text`, which starts with `open`, up to and including `close` or else to its end.
fn enclosed_length(text: &str, open: &str, close: &str) -> usize {
    match text[open.len()..].find(close) {
        Some(inner) => open.len() + inner + close.len(),
        None => text.len(),
    }
}

/// The length of the literal that `text` starts with: to its closing quote, or to the line's end.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (offset, character) in text.char_indices().skip(1) {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '\n' => return offset,
            _ if character == quote => return offset + 1,
            _ => {}
        }
    }
    text.len()
}

fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

fn length_while(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|character| !belongs(character))
        .unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str, style: CommentStyle) -> Vec<TokenValue> {
        let tokens = tokenize(text, style);
        tokens.iter().map(|token| token.value).collect()
    }

    #[test]
    fn names_constants_comments_and_imports_do_not_count() {
        let original = "float sum = x[i] + 1.5f; puts(\"a\");";
        let disguised = "#include <a>\nconst float /* b */ s = y[k] + .5; // c\nsay('\\'');";
        assert_eq!(
            values(original, CommentStyle::C),
            values(disguised, CommentStyle::C)
        );
    }

    #[test]
    fn operators_keywords_and_repeated_names_count() {
        let original = values("a = b + c", CommentStyle::C);
        for other in ["a = b - c", "a = b + a", "a = b + threadIdx"] {
            assert_ne!(values(other, CommentStyle::C), original, "{other}");
        }
    }

    #[test]
    fn a_kernel_in_a_python_string_is_code_and_a_docstring_is_not() {
        let python = "'''A docstring.'''\n# A comment.\n\"\"\"\na = b;\n\"\"\"";
        assert_eq!(
            values(python, CommentStyle::Python),
            values("a = b", CommentStyle::C)
        );
        assert_eq!(tokenize(python, CommentStyle::Python)[0].line, 4);
    }
}
