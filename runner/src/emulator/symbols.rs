//! Turns the mangled names in compiled code back into those of the source.

/// A kernel's or a variable's name as its source has it, without scopes, template arguments or
/// parameters.
pub fn source_name(symbol: &str) -> String {
    let demangled = demangle(symbol);
    let plain = without_brackets(demangled.as_deref().unwrap_or(symbol));
    let last_word = plain.rsplit([':', ' ']).find(|word| !word.is_empty());
    last_word.unwrap_or(symbol).to_owned()
}

/// Gives `None` for what is not a mangled name, such as that of an `extern "C"` kernel.
fn demangle(symbol: &str) -> Option<String> {
    // Without the prefix, a name such as `f` would be read as a mangled type.
    if !symbol.starts_with("_Z") {
        return None;
    }
    cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok()
}

/// Leaves out all brackets, and what is in them.
fn without_brackets(name: &str) -> String {
    let mut depth = 0;
    let mut outside = String::new();
    for character in name.chars() {
        match character {
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' => depth -= 1,
            _ if depth == 0 => outside.push(character),
            _ => {}
        }
    }
    outside
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_its_scopes_and_arguments() {
        let table = [
            ("_Z5scalePfi", "scale"),
            ("_ZN4math3sumIfEEvPT_", "sum"),
            ("_ZZ5scalePfiE4tile", "tile"),
            ("_ZN8solution5scaleB2v1B4cw51Ef", "scale"),
            ("f", "f"),
        ];
        for (symbol, expected) in table {
            assert_eq!(source_name(symbol), expected);
        }
    }
}
