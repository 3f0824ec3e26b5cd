//! What a submission printed and returned in the cases that students see. It is never stored.

use crate::answer::SmallCase;

/// How much of what a submission prints in one check is kept, from its start.
pub const MOST_PRINTED_BYTES: usize = 4 << 20;

/// What one check shows its student beside the findings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    /// Each call that printed anything, in the order in which they ran.
    pub printed: Vec<PrintedText>,
    /// The arrays of each small case: in the call that failed, or else in the first.
    pub small_cases: Vec<SmallCase>,
}

/// What one call wrote to standard output and standard error.
#[derive(Clone, Debug, PartialEq)]
pub struct PrintedText {
    /// The label of the call's case.
    pub case: String,
    /// The call's number in its case, counted from 1.
    pub call: usize,
    pub text: String,
    /// How many bytes came after `text`, and were over the limit.
    pub cut_bytes: usize,
}

impl Transcript {
    /// Forgets an earlier run of the case with this label.
    pub fn begin_case(&mut self, label: &str) {
        self.printed.retain(|printed| printed.case != label);
        self.small_cases.retain(|small| small.case != label);
    }

    /// Adds as much of `printed` as there is room for.
    pub fn add_printed(&mut self, mut printed: PrintedText) {
        let kept: usize = self.printed.iter().map(|earlier| earlier.text.len()).sum();
        let mut end = printed.text.len().min(MOST_PRINTED_BYTES - kept);
        while !printed.text.is_char_boundary(end) {
            end -= 1;
        }
        printed.cut_bytes += printed.text.len() - end;
        printed.text.truncate(end);
        if !printed.text.is_empty() || printed.cut_bytes > 0 {
            self.printed.push(printed);
        }
    }

    /// Keeps `arrays` in place of those of an earlier call of their case.
    pub fn set_arrays(&mut self, arrays: SmallCase) {
        self.small_cases.retain(|small| small.case != arrays.case);
        self.small_cases.push(arrays);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_kept_from_its_start_and_the_rest_is_counted() {
        let mut transcript = Transcript::default();
        for text in ["x".repeat(MOST_PRINTED_BYTES - 2), "aéb".into(), "".into()] {
            transcript.add_printed(PrintedText {
                case: "n=1".into(),
                call: 1,
                text,
                cut_bytes: 0,
            });
        }
        let [_, second] = &transcript.printed[..] else {
            panic!("a call that printed nothing is kept");
        };
        assert_eq!((second.text.as_str(), second.cut_bytes), ("a", 3));
    }
}
