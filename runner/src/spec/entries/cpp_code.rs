//! Finds the functions and the directives in C++ or CUDA, without a preprocessor or a parser.
//!
//! It does not expand macros, and reads both sides of an `#if`. So it serves only where a wrong
//! guess leads to a compiler's error, and never to a wrong answer.

use super::fragment::{is_word_character, words};

/// The words that a bracket may follow, and that name no function.
const KEYWORDS: [&str; 7] = [
    "if",
    "for",
    "while",
    "switch",
    "catch",
    "constexpr",
    "sizeof",
];
/// The words that may stand before a call, where a declaration has its type.
const WORDS_BEFORE_CALLS: [&str; 6] = ["return", "else", "new", "throw", "do", "case"];

/// A source without its comments.
pub struct CppCode {
    /// All but the directives. Literals are emptied, except for the `"C"` of a linkage.
    code: String,
    /// What follows the `#` of each directive.
    directives: Vec<String>,
}

/// A name with parameters or arguments in brackets.
struct Bracketed<'a> {
    name: &'a str,
    /// All the code before the name.
    before: &'a str,
    /// All the code up to the closing bracket, with that.
    through: &'a str,
    /// The first character after the brackets and any words such as `const`.
    next: Option<char>,
}

impl CppCode {
    /// Reads a source. Bytes that are not UTF-8 can only be in its comments and literals.
    pub fn of(source: &[u8]) -> Self {
        let text = String::from_utf8_lossy(source).replace(['\r', '\u{feff}'], "");
        let mut code = String::new();
        let mut directives = Vec::new();
        for line in without_comments(&text.replace("\\\n", "")).lines() {
            match line.trim_start().strip_prefix('#') {
                Some(directive) => directives.push(directive.trim().to_owned()),
                None => code += &without_literals(line),
            }
            code.push('\n');
        }
        Self { code, directives }
    }

    /// Whether `name` stands in the code, or in a macro's definition.
    pub fn mentions(&self, name: &str) -> bool {
        let mut texts = self.directives("define").chain([self.code.as_str()]);
        texts.any(|text| words(text).any(|word| word == name))
    }

    /// Whether there is an `extern "C"` anywhere in the code.
    pub fn has_c_linkage(&self) -> bool {
        self.code.contains("\"C\"")
    }

    /// What follows each directive that starts with `keyword`.
    pub fn directives(&self, keyword: &str) -> impl Iterator<Item = &str> {
        let directives = self.directives.iter();
        directives.filter_map(move |directive| Some(directive.strip_prefix(keyword)?.trim()))
    }

    /// The names that are included in quotation marks.
    pub fn quoted_includes(&self) -> impl Iterator<Item = &str> {
        let includes = self.directives("include");
        includes.filter_map(|name| name.strip_prefix('"')?.split('"').next())
    }

    /// The name of each function that has a body here, without its namespace or its class.
    pub fn defined_functions(&self) -> impl Iterator<Item = &str> {
        self.definitions().map(|definition| definition.name)
    }

    /// Whether a function of this name has a body here.
    pub fn defines(&self, function: &str) -> bool {
        self.defined_functions().any(|name| name == function)
    }

    /// The name of each function that is declared here without a body.
    pub fn declared_functions(&self) -> impl Iterator<Item = &str> {
        let all = self.bracketed().into_iter();
        all.filter(Bracketed::is_declaration).map(|each| each.name)
    }

    /// The signature of each definition of `function`, as it is written.
    pub fn signatures_of(&self, function: &str) -> impl Iterator<Item = &str> {
        let named = self.definitions().filter(move |each| each.name == function);
        named.map(|definition| {
            let end_of_previous = definition.before.rfind([';', '{', '}']);
            let start = end_of_previous.map_or(0, |end| end + 1);
            definition.through[start..].trim()
        })
    }

    fn definitions(&self) -> impl Iterator<Item = Bracketed<'_>> {
        let all = self.bracketed().into_iter();
        all.filter(|each| each.next == Some('{'))
    }

    fn bracketed(&self) -> Vec<Bracketed<'_>> {
        let mut found = Vec::new();
        let mut open_brackets = Vec::new();
        for (position, bracket) in self.code.match_indices(['(', ')']) {
            if bracket == "(" {
                open_brackets.push(position);
            } else if let Some(open) = open_brackets.pop() {
                found.extend(self.bracketed_between(open, position));
            }
        }
        found
    }

    fn bracketed_between(&self, open: usize, close: usize) -> Option<Bracketed<'_>> {
        let head = self.code[..open].trim_end();
        let before = head.trim_end_matches(is_word_character);
        let name = &head[before.len()..];
        if name.is_empty() || KEYWORDS.contains(&name) {
            return None;
        }
        let (through, after) = self.code.split_at(close + 1);
        // `->` starts a trailing return type.
        let is_in_qualifier =
            |each: char| is_word_character(each) || each.is_whitespace() || "->".contains(each);
        Some(Bracketed {
            name,
            before,
            through,
            next: after.chars().find(|each| !is_in_qualifier(*each)),
        })
    }
}

impl Bracketed<'_> {
    fn is_declaration(&self) -> bool {
        let before = self.before.trim_end();
        let last_word = &before[before.trim_end_matches(is_word_character).len()..];
        let follows_type = if last_word.is_empty() {
            before.ends_with(['*', '&', '>']) && !before.ends_with("->")
        } else {
            !WORDS_BEFORE_CALLS.contains(&last_word)
        };
        follows_type && self.next == Some(';')
    }
}

/// `text` with a space for each comment, and for each raw string, which may hold a whole program.
fn without_comments(text: &str) -> String {
    let mut code = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = if let Some(length) = length_of_comment(rest) {
            code.push(' ');
            length
        } else {
            let length = length_of_literal(&code, rest).unwrap_or(first.len_utf8());
            code += &rest[..length];
            length
        };
        rest = &rest[length..];
    }
    code
}

fn without_literals(line: &str) -> String {
    let mut code = String::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let literal = length_of_literal(&code, rest);
        let (piece, after) = rest.split_at(literal.unwrap_or(first.len_utf8()));
        if literal.is_none() || piece == "\"C\"" {
            code += piece;
        } else {
            code += "\"\"";
        }
        rest = after;
    }
    code
}

/// The length of the comment or the raw string that `text` starts with, if it starts with one.
fn length_of_comment(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let end = if text.starts_with("/*") {
        "*/".to_owned()
    } else {
        let (delimiter, _) = text.strip_prefix("R\"")?.split_once('(')?;
        if !delimiter.chars().all(is_word_character) {
            return None;
        }
        format!("){delimiter}\"")
    };
    let body = text[2..].find(&end);
    Some(body.map_or(text.len(), |body| 2 + body + end.len()))
}

/// The length of the string or the character that `text` starts with, where it follows `code`.
fn length_of_literal(code: &str, text: &str) -> Option<usize> {
    let quote = text.chars().next()?;
    // An apostrophe may also separate a number's digits.
    let opens = quote == '"' || (quote == '\'' && !code.ends_with(is_word_character));
    if !opens {
        return None;
    }
    let mut is_escaped = false;
    for (position, character) in text.char_indices().skip(1) {
        if character == '\n' {
            return Some(position);
        }
        if character == quote && !is_escaped {
            return Some(position + 1);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    Some(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        #include "lab.h" // and "more.h"
        #define LOOP \
            while (1) {}
        /* int main() {} */
        float* scan(const float* x, int n);
        const char* kernel = R"cl(void add(int n) { })cl";
        extern "C" int lab::count(int n) noexcept {
            if (n > 1'000) { puts("void f() {"); }
            return helper('(');
        }
        auto main() -> int {}
    "#;

    #[test]
    fn comments_literals_and_calls_are_no_functions() {
        let code = CppCode::of(SOURCE.as_bytes());
        assert_eq!(Vec::from_iter(code.defined_functions()), ["count", "main"]);
        assert_eq!(Vec::from_iter(code.declared_functions()), ["scan"]);
        assert_eq!(Vec::from_iter(code.quoted_includes()), ["lab.h"]);
        assert_eq!(
            Vec::from_iter(code.signatures_of("count")),
            [r#"extern "C" int lab::count(int n)"#]
        );
        assert!(code.mentions("LOOP") && !code.mentions("add"));
    }
}
