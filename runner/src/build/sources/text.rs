//! Reads sources in the encodings in which editors save them.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// A saved file as a compiler must get it. Only UTF-16 is converted to UTF-8: the compilers take
/// any code page in a comment, and a string literal must keep its bytes.
pub fn decode_utf16(saved: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(saved) {
        Some((encoding, _)) if encoding != UTF_8 => {
            let (text, ..) = encoding.decode(saved);
            Cow::Owned(text.into_owned().into_bytes())
        }
        _ => Cow::Borrowed(saved),
    }
}

/// A saved file as text to read and search. Invalid bytes become replacement characters.
pub fn decode_lossy(saved: &[u8]) -> Cow<'_, str> {
    // This heeds a byte order mark, and so reads UTF-16 too.
    let (text, ..) = UTF_8.decode(saved);
    text
}

/// The runs of letters, digits and underscores in `text`.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_utf_16_is_converted() {
        assert_eq!(*decode_utf16(b"\xff\xfea\0\xe9\0"), *"aé".as_bytes());
        assert_eq!(*decode_utf16(b"\xfe\xff\0a\0\xe9"), *"aé".as_bytes());
        assert_eq!(*decode_utf16(b"\xef\xbb\xbf'\xe4'"), *b"\xef\xbb\xbf'\xe4'");
    }
}
