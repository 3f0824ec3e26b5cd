//! Compares people's names and titles in any script, and makes a folder's name of one.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// How long a new folder's name may be, before an id is added to it.
const MAX_FOLDER_BYTES: usize = 80;

/// The words of `text` in lower case, without its punctuation.
fn words(text: &str) -> Vec<String> {
    let is_letter = |character: char| character.is_alphanumeric() || is_combining_mark(character);
    let lower: String = text.nfkc().collect::<String>().to_lowercase();
    let words = lower.split(|character| !is_letter(character));
    words
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// `text` without its letter case, its spaces and its punctuation.
pub fn folded(text: &str) -> String {
    words(text).concat()
}

/// The forms that `name` may take on a platform or as a folder. They have no accents, and the
/// family name comes first or last.
pub fn forms(name: &str) -> BTreeSet<String> {
    let is_accent = |character: &char| ('\u{300}'..='\u{36f}').contains(character);
    let plain: String = name
        .nfd()
        .filter(|character| !is_accent(character))
        .collect();
    let mut words = words(&plain);

    let mut forms = BTreeSet::new();
    for _ in 0..words.len() {
        forms.insert(words.concat());
        words.rotate_left(1);
    }
    forms
}

/// The name of a folder for the person called `name`. It is empty if that has no letters.
pub fn folder_name(name: &str) -> String {
    let mut folder = words(name).join("_");
    while folder.len() > MAX_FOLDER_BYTES {
        folder.pop();
    }
    folder
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_keeps_the_script_of_a_name_and_nothing_that_a_path_would_obey() {
        for (name, folder) in [
            ("Amy O'Example", "amy_o_example"),
            ("Zoe\u{308} Example", "zoë_example"),
            ("Пример Анна", "пример_анна"),
            ("例 明", "例_明"),
            ("उदाहरण शर्मा", "उदाहरण_शर्मा"),
            ("../-.git\n", "git"),
            ("..", ""),
        ] {
            assert_eq!(folder_name(name), folder);
        }
        assert_eq!(folder_name(&"例".repeat(100)).len(), 78);
    }

    #[test]
    fn a_name_is_known_in_each_platform_s_order() {
        for spelling in ["exampleamyjo", "Example, Amy Jo", "Amy Jo Éxample"] {
            assert!(!forms(spelling).is_disjoint(&forms("amy_jo_example")));
        }
        assert!(forms("amy_example").is_disjoint(&forms("amy_example_2")));
    }
}
