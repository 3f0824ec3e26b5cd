//! Keeps students' names and output as mere text, wherever they are shown.

/// One line that moves no cursor, reverses no text and gives a CI service no command. Callers never
/// start a line with it, which is where GitHub looks for `::`.
pub fn terminal(text: &str) -> String {
    let acts = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}')
    };
    // No XML document may hold these two, so they would spoil a JUnit report or a plot.
    let is_noncharacter = |c: char| matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut plain = String::new();
    for character in text.chars() {
        match character {
            '\t' => plain.push_str("    "),
            _ if acts(character) || is_noncharacter(character) => {
                plain.extend(character.escape_default())
            }
            _ => plain.push(character),
        }
    }
    plain.replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}

/// Leaves `-`, and `_` inside a word, as they are: they cannot start markup there.
pub fn markdown(text: &str) -> String {
    let characters: Vec<_> = terminal(text).chars().collect();
    let in_word = |at: Option<usize>| {
        at.and_then(|at| characters.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let mut plain = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let harmless = "-,()".contains(character)
            || (character == '_' && in_word(at.checked_sub(1)) && in_word(Some(at + 1)));
        if character.is_ascii_punctuation() && !harmless {
            plain.push('\\');
        }
        plain.push(character);
    }
    plain
}

/// A spreadsheet would run a cell that starts like a formula.
pub fn spreadsheet(text: &str) -> String {
    let plain = terminal(text);
    if plain.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{plain}")
    } else {
        plain
    }
}

/// One word of a shell command.
pub fn shell(word: &str) -> String {
    // shlex ends a quotation before each `^` and starts another, which makes `2^20` hard to read.
    shlex::try_quote(word)
        .unwrap_or_default()
        .replace("''^", "^")
}

/// For an element's text, or an attribute in double quotes.
pub fn html(text: &str) -> String {
    terminal(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
