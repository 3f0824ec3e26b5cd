//! Sources as editors save them, and as they come out of a web page or a PDF.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// Characters that look like those of a program, or like nothing.
const LOOKALIKES: [(&str, &str, &str); 6] = [
    (
        "\u{a0}\u{2007}\u{202f}",
        "a no-break space",
        "type a plain space in its place",
    ),
    (
        "\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\u{2006}\u{2008}\u{2009}\u{200a}\u{3000}",
        "a typographic space",
        "type a plain space in its place",
    ),
    (
        "\u{ad}\u{200b}\u{200c}\u{200d}\u{200e}\u{200f}\u{2060}\u{feff}",
        "an invisible character",
        "type the line again",
    ),
    (
        "\u{2018}\u{2019}\u{201c}\u{201d}",
        "a curly quotation mark",
        "type a straight one in its place",
    ),
    (
        "\u{2010}\u{2011}\u{2013}\u{2014}\u{2212}",
        "a typographic dash",
        "type `-` in its place",
    ),
    (
        "\u{fffd}",
        "a byte that is not UTF-8, such as a code page's no-break space",
        "type the line again",
    ),
];

/// A file as a compiler must get it. Only UTF-16 is converted: the compilers take any code page in a comment, and a
/// literal must keep its bytes.
pub fn decoded(saved: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(saved) {
        Some((encoding, _)) if encoding != UTF_8 => {
            encoding.decode(saved).0.into_owned().into_bytes().into()
        }
        _ => saved.into(),
    }
}

/// For reading and searching.
pub fn to_string(saved: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(saved).0
}

/// The cause and the next step, if a line that does not compile is not what it seems to be.
pub fn flaw_in(line: &str) -> Option<(String, String)> {
    if line.contains('\0') {
        let cause = "the file holds NUL bytes, as UTF-32 does, and UTF-16 with no byte order mark";
        return Some((cause.into(), "save it as UTF-8".into()));
    }
    let code = line.split("//").next()?.split("/*").next()?;
    let mut is_in_string = false;
    for (at, character) in code.chars().enumerate() {
        is_in_string ^= character == '"';
        if !is_in_string
            && let Some((_, name, step)) =
                LOOKALIKES.iter().find(|(all, ..)| all.contains(character))
        {
            let help = format!(
                "{step}. Such characters come with pasted code, so look at the lines around it too"
            );
            return Some((format!("column {} holds {name}", at + 1), help));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_utf_16_is_converted() {
        assert_eq!(*decoded(b"\xff\xfea\0\xe9\0"), *"aé".as_bytes());
        assert_eq!(*decoded(b"\xfe\xff\0a\0\xe9"), *"aé".as_bytes());
        assert_eq!(*decoded(b"\xef\xbb\xbf'\xe4'"), *b"\xef\xbb\xbf'\xe4'");
    }

    #[test]
    fn a_lookalike_counts_only_in_code() {
        let cause = |line| flaw_in(line).map(|(cause, _)| cause);
        assert_eq!(
            cause("int\u{a0}x;").unwrap(),
            "column 4 holds a no-break space"
        );
        assert_eq!(
            cause("f(\"é\", \u{2212}1);").unwrap(),
            "column 8 holds a typographic dash"
        );
        assert_eq!(cause("f(\"\u{a0}\"); // \u{2014}"), None);
    }
}
