//! Names that are safe to use as one file or folder, and the names in a text.

use std::path::{Component, Path};

use toml::Spanned;

use crate::document::{Span, SpannedError};

/// Whether `name` can be one visible file or folder, and no more of a path than that.
pub fn is_plain_name(name: &str) -> bool {
    let first_component = Path::new(name).components().next();
    let is_one_component = first_component == Some(Component::Normal(name.as_ref()));
    is_one_component && !name.starts_with(['.', '-']) && !name.contains(char::is_control)
}

/// The name that a TOML file states, if [`is_plain_name`] holds for it.
pub fn plain_name(name: &Spanned<String>) -> Result<&str, SpannedError> {
    check_plain_name(name.get_ref(), &name.span())?;
    Ok(name.get_ref())
}

/// Refuses the `name` at `span` unless [`is_plain_name`] holds for it.
pub(super) fn check_plain_name(name: &str, span: &Span) -> Result<(), SpannedError> {
    if !is_plain_name(name) {
        let help = "it holds no `/`, and starts with neither `.` nor `-`";
        return Err(SpannedError::new(span.clone(), "expected a plain name").help(help));
    }
    Ok(())
}

/// Whether a formula or a signature has `name` as a word, outside the comments that `#` starts.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    let lines = text.lines().filter_map(|line| line.split('#').next());
    let is_between_words = |character: char| !character.is_alphanumeric() && character != '_';
    let mut words = lines.flat_map(|line| line.split(is_between_words));
    words.any(|word| word == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_name_is_one_visible_component() {
        for name in ["gelu.cu", "6_softmax", "two words", "é"] {
            assert!(is_plain_name(name), "{name}");
        }
        for name in ["", "..", ".git", "-o", "a/b", "a/", "/a", "a\nb"] {
            assert!(!is_plain_name(name), "{name}");
        }
    }
}
