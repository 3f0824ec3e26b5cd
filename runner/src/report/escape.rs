//! Keeps students' names and output as mere text, wherever they are shown.

/// Escapes `text` into one line that moves no cursor, reverses no text and gives a CI service no
/// command. Callers never start a line with it, because that is where GitHub looks for `::`.
pub fn terminal(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character == '\t' {
            escaped.push_str("    ");
        } else if controls_display(character) || is_forbidden_in_xml(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
        .replace("##[", "##\\[")
        .replace("##vso[", "##vso\\[")
}

/// Escapes `text` as [`terminal`] does, and ends the line.
pub fn terminal_line(text: &str) -> String {
    terminal(text) + "\n"
}

/// Whether it is a control character, a line separator or a mark of the writing direction.
fn controls_display(character: char) -> bool {
    let separates_or_overrides = matches!(character, '\u{2028}'..='\u{202e}');
    let marks_direction = matches!(character, '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}');
    character.is_control() || separates_or_overrides || marks_direction
}

/// Either of these would spoil a JUnit report or a plot.
fn is_forbidden_in_xml(character: char) -> bool {
    matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// Escapes `text` for Markdown. Punctuation that cannot start markup stays as it is.
pub fn markdown(text: &str) -> String {
    let characters: Vec<char> = terminal(text).chars().collect();
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_harmless =
            "-,()".contains(character) || (character == '_' && is_inside_word(&characters, index));
        if character.is_ascii_punctuation() && !is_harmless {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn is_inside_word(characters: &[char], index: usize) -> bool {
    let before = characters[..index].last();
    let after = characters.get(index + 1);
    before.is_some_and(|character| character.is_alphanumeric())
        && after.is_some_and(|character| character.is_alphanumeric())
}

/// Escapes `text` for a cell of a CSV file, which a spreadsheet would run if it started like a
/// formula.
pub fn spreadsheet(text: &str) -> String {
    let escaped = terminal(text);
    if escaped.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{escaped}")
    } else {
        escaped
    }
}

/// Quotes `word` so that a shell reads it as one argument.
pub fn shell(word: &str) -> String {
    match shlex::try_quote(word) {
        // shlex ends a quotation before each `^` and starts another, which makes `2^20` hard to
        // read.
        Ok(quoted) => quoted.replace("''^", "^"),
        Err(error) => {
            tracing::debug!("a word is left out of a command, as no shell can take it: {error}");
            String::new()
        }
    }
}

/// The shell command that is `start` followed by `words`, each of them quoted.
pub fn command_line(start: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut command = start.to_owned();
    for word in words {
        command.push(' ');
        command += &shell(word.as_ref());
    }
    command
}

/// Escapes `text` for the content of an HTML element, or for an attribute in double quotes.
pub fn html(text: &str) -> String {
    terminal(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
