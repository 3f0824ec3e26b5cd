//! Rewords the errors of the TOML reader for people who do not know serde.

use super::spanned_error::{Span, SpannedError};

const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// Says what `error` means for the author of `text`.
pub(super) fn explain(error: &toml::de::Error, text: &str) -> SpannedError {
    let span = error.span().unwrap_or(0..0);
    if let Some(error) = special_space(text, &span) {
        return error;
    }

    // Serde lists the valid names in its message, and nowhere else.
    let message = error.message();
    let opening_words = message.split(" `").next();
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match (opening_words, quoted.as_slice()) {
        (Some("unknown field"), [name, known @ ..]) => {
            SpannedError::unknown(span, "key", name, known.iter().copied())
        }
        (Some("unknown variant"), [name, known @ ..]) => {
            SpannedError::unknown(span, "value", name, known.iter().copied())
        }
        (Some("missing field"), [name]) => {
            SpannedError::new(span, format!("the key `{name}` is missing"))
                .help(format!("add `{name}` to this table"))
        }
        _ => SpannedError::new(span, message),
    }
}

/// Looks in and just after `span` for a space such as a web page has. It looks like any other, but
/// TOML takes it for the start of a key or a value.
fn special_space(text: &str, span: &Span) -> Option<SpannedError> {
    for (offset, character) in text.get(span.start..)?.char_indices() {
        // Strings and comments may hold any space.
        if offset > span.len() || matches!(character, '"' | '\'' | '#' | '\n') {
            break;
        }
        if is_special_space(character) {
            let start = span.start + offset;
            let code = u32::from(character);
            let message = format!("this is a no-break or other special space, U+{code:04X}");
            let error = SpannedError::new(start..start + character.len_utf8(), message);
            return Some(error.help("delete it, and type an ordinary space"));
        }
    }
    None
}

fn is_special_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii()) || character == ZERO_WIDTH_SPACE
}
