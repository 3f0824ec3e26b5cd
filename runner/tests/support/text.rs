//! Assertions on text, and checked edits of it.

/// What the tests do with any text.
pub trait Text {
    /// Whether the text holds `words`, with no number cut short: `n=1000` does not hold `n=100`.
    fn has(&self, words: &str) -> bool;

    /// Asserts that the text [has](Text::has) `words`.
    fn assert_has(&self, words: &str) -> &Self;

    /// Asserts that `words` are nowhere in the text.
    fn assert_lacks(&self, words: &str) -> &Self;

    /// Asserts that the text starts with `words`.
    fn assert_starts_with(&self, words: &str) -> &Self;

    /// Asserts that the text ends with `words`.
    fn assert_ends_with(&self, words: &str) -> &Self;

    /// Replaces each `old` by `new`. An edit that finds nothing would test nothing, so it panics.
    fn edited(&self, old: &str, new: &str) -> String;
}

impl Text for str {
    fn has(&self, words: &str) -> bool {
        assert!(!words.is_empty(), "every text holds the empty one");
        self.match_indices(words).any(|(start, _)| {
            let before = &self[..start];
            let after = &self[start + words.len()..];
            !splits_a_number(before, words) && !splits_a_number(words, after)
        })
    }

    #[track_caller]
    fn assert_has(&self, words: &str) -> &Self {
        assert!(self.has(words), "wanted `{words}` in:\n{self}");
        self
    }

    #[track_caller]
    fn assert_lacks(&self, words: &str) -> &Self {
        assert!(!self.contains(words), "wanted no `{words}` in:\n{self}");
        self
    }

    #[track_caller]
    fn assert_starts_with(&self, words: &str) -> &Self {
        assert!(
            self.starts_with(words),
            "wanted `{words}` first in:\n{self}"
        );
        self
    }

    #[track_caller]
    fn assert_ends_with(&self, words: &str) -> &Self {
        assert!(self.ends_with(words), "wanted `{words}` last in:\n{self}");
        self
    }

    #[track_caller]
    fn edited(&self, old: &str, new: &str) -> String {
        assert!(self.contains(old), "there is no `{old}` in:\n{self}");
        self.replace(old, new)
    }
}

fn splits_a_number(left: &str, right: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    left.ends_with(is_digit) && right.starts_with(is_digit)
}

#[test]
fn a_number_matches_only_as_a_whole() {
    assert!("n=1000 and n=100".has("n=100"));
    assert!(!"n=1000".has("n=100"));
    assert!(!"11 of 15".has("1 of 15"));
}
