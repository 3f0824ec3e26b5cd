//! Finds characters that look like those of a program, or like nothing. They come with code that is
//! pasted from a web page or a PDF.

use crate::outcome::faults::build::{LookalikeKind, TextFlaw};

/// What makes a line that does not compile other than it looks, if anything does. Comments and
/// string literals may hold any character.
pub fn flaw_in(line: &str) -> Option<TextFlaw> {
    if line.contains('\0') {
        return Some(TextFlaw::NulBytes);
    }

    let code = line.split("//").next()?.split("/*").next()?;
    let mut is_in_string = false;
    for (index, character) in code.chars().enumerate() {
        if character == '"' {
            is_in_string = !is_in_string;
        }
        if !is_in_string && let Some(kind) = kind_of(character) {
            let column = index + 1;
            return Some(TextFlaw::Lookalike { column, kind });
        }
    }
    None
}

fn kind_of(character: char) -> Option<LookalikeKind> {
    let kind = match character {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => LookalikeKind::NoBreakSpace,
        '\u{2000}'..='\u{2006}' | '\u{2008}'..='\u{200a}' | '\u{3000}' => {
            LookalikeKind::TypographicSpace
        }
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => LookalikeKind::Invisible,
        '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' => LookalikeKind::CurlyQuote,
        '\u{2010}' | '\u{2011}' | '\u{2013}' | '\u{2014}' | '\u{2212}' => {
            LookalikeKind::TypographicDash
        }
        char::REPLACEMENT_CHARACTER => LookalikeKind::InvalidByte,
        _ => return None,
    };
    Some(kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookalike_counts_only_in_code() {
        let at = |column, kind| Some(TextFlaw::Lookalike { column, kind });
        for (line, expected) in [
            ("int\u{a0}x;", at(4, LookalikeKind::NoBreakSpace)),
            (
                "f(\"é\", \u{2212}1);",
                at(8, LookalikeKind::TypographicDash),
            ),
            ("f(\u{201c}a\u{201d});", at(3, LookalikeKind::CurlyQuote)),
            ("\u{200b}int x;", at(1, LookalikeKind::Invisible)),
            ("f(\"\u{a0}\"); // \u{2014}", None),
            ("i\0n\0t\0", Some(TextFlaw::NulBytes)),
        ] {
            assert_eq!(flaw_in(line), expected, "{line}");
        }
    }
}
