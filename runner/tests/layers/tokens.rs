//! Reads just enough of Rust to find the paths that a file names.

/// Splits Rust into words, `::` and single characters. Comments and literals are left out.
pub fn split(mut text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        if let Some(length) = length_of_comment_or_literal(text) {
            text = &text[length..];
            continue;
        }
        let length = if is_in_word(first) {
            text.find(|next| !is_in_word(next)).unwrap_or(text.len())
        } else if text.starts_with("::") {
            2
        } else {
            first.len_utf8()
        };
        if !first.is_whitespace() {
            tokens.push(text[..length].to_owned());
        }
        text = &text[length..];
    }
    tokens
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The length in bytes of the comment or the literal that `text` starts with, if any.
fn length_of_comment_or_literal(text: &str) -> Option<usize> {
    let length_through =
        |start: usize, end: &str| Some(start + text[start..].find(end)? + end.len());
    if text.starts_with("//") {
        return length_through(2, "\n");
    }
    if text.starts_with("/*") {
        return length_through(2, "*/");
    }
    if text.starts_with('"') {
        return length_of_string(text);
    }
    if text.starts_with("'\\") {
        return length_through(3, "'");
    }
    // A lifetime has no second quote.
    if text.starts_with('\'') && text.chars().nth(2) == Some('\'') {
        return length_through(1, "'");
    }
    let raw = text.trim_start_matches(['b', 'c']).strip_prefix('r')?;
    let contents = raw.trim_start_matches('#').strip_prefix('"')?;
    let hashes = "#".repeat(raw.len() - contents.len() - 1);
    length_through(text.len() - contents.len(), &format!("\"{hashes}"))
}

fn length_of_string(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (index, character) in text.char_indices().skip(1) {
        if character == '"' && !is_escaped {
            return Some(index + 1);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    None
}

/// Leaves out each item that is marked `#[cfg(test)]`.
pub fn without_tests(mut tokens: &[String]) -> Vec<String> {
    let mark = split("#[cfg(test)]");
    let mut kept = Vec::new();
    while let Some(first) = tokens.first() {
        if tokens.starts_with(&mark) {
            tokens = &tokens[length_of_item(tokens)..];
        } else {
            kept.push(first.clone());
            tokens = &tokens[1..];
        }
    }
    kept
}

/// An item ends with a semicolon or a closing brace that is in no other bracket.
fn length_of_item(tokens: &[String]) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.as_str() {
            "{" | "(" | "[" => depth += 1,
            "}" | ")" | "]" => depth -= 1,
            _ => {}
        }
        if depth <= 0 && (token == ";" || token == "}") {
            return index + 1;
        }
    }
    tokens.len()
}

/// Every path of two or more names. `a::{b, c::d}` gives `a::b` and `a::c::d`.
pub fn paths_in(mut tokens: &[String]) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    while !tokens.is_empty() {
        match tokens {
            // This is a visibility, as in `pub(in crate::course)`, and imports nothing.
            [bracket, word, rest @ ..] if bracket == "(" && word == "in" => {
                tokens = read_tree(rest, &[], &mut Vec::new());
            }
            // A method's name is no module's, though `::<` may follow it.
            [dot, _, colons, angle, rest @ ..] if dot == "." && colons == "::" && angle == "<" => {
                tokens = rest;
            }
            [name, colons, ..] if name.starts_with(is_in_word) && colons == "::" => {
                tokens = read_tree(tokens, &[], &mut paths);
            }
            _ => tokens = &tokens[1..],
        }
    }
    paths
}

/// Adds the paths of the tree that `tokens` start with, each after `prefix`. Returns what follows.
fn read_tree<'a>(
    tokens: &'a [String],
    prefix: &[String],
    paths: &mut Vec<Vec<String>>,
) -> &'a [String] {
    match tokens {
        [name, colons, rest @ ..] if colons == "::" => {
            read_tree(rest, &[prefix, std::slice::from_ref(name)].concat(), paths)
        }
        [brace, rest @ ..] if brace == "{" => {
            let mut rest = rest;
            while rest[0] != "}" {
                rest = match rest[0].as_str() {
                    "," => &rest[1..],
                    "as" => &rest[2..],
                    _ => read_tree(rest, prefix, paths),
                };
            }
            &rest[1..]
        }
        _ => {
            paths.push([prefix, &tokens[..1]].concat());
            &tokens[1..]
        }
    }
}

#[test]
fn paths_are_found_in_code_and_nowhere_else() {
    let source = r##"
        use crate::{a::{self, B as C}, d::*}; // crate::comment
        pub(in crate::visible) fn f<'a>(_: &'a str) { super::e::g('"', "crate::\"", r#"x::y""#); }
        #[cfg(test)]
        mod tests { use crate::tested; }
    "##;
    let paths = paths_in(&without_tests(&split(source)));
    let paths: Vec<_> = paths.iter().map(|path| path.join("::")).collect();
    assert_eq!(
        paths,
        [
            "crate::a::self",
            "crate::a::B",
            "crate::d::*",
            "super::e::g"
        ]
    );
}
