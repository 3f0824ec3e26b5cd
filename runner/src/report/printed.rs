//! What a submission printed, call by call.

use super::{escape, findings, numbers};
use crate::ledger::StoredFinding;
use crate::outcome::{MOST_PRINTED_BYTES, PrintedText};

/// All that was `printed`, and then an empty line. Calls that follow each other with the same text
/// have it once, and text that one of the `findings` shows whole is left to it.
pub fn render(printed: &[PrintedText], findings: &[StoredFinding]) -> String {
    let mut text = String::new();
    for calls in printed.chunk_by(|one, next| one.text == next.text) {
        let first = &calls[0];
        let is_in_finding =
            |finding| calls.len() == 1 && findings::shows_all_of(finding, &first.case, &first.text);
        if first.text.is_empty() || findings.iter().any(is_in_finding) {
            continue;
        }
        let mut heading = format!("printed in call {} of the case {}", first.call, first.case);
        if calls.len() > 1 {
            let others = numbers::counted(calls.len() - 1, "more call");
            heading += &format!(", and again in {others}");
        }
        text += &escape::terminal_line(&format!("{heading}:"));
        for line in first.text.lines() {
            text += &escape::terminal_line(&format!("   | {line}"));
        }
    }

    let cut_bytes: usize = printed.iter().map(|call| call.cut_bytes).sum();
    if cut_bytes > 0 {
        let limit = MOST_PRINTED_BYTES >> 20;
        text += &format!(
            "{cut_bytes} more bytes were printed, past the {limit} MiB that are kept; \
             `--case` runs one small case\n"
        );
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_text_is_shown_once_and_stays_text() {
        let call = |case: &str, call, text: &str, cut_bytes| PrintedText {
            case: case.into(),
            call,
            text: text.into(),
            cut_bytes,
        };
        let printed = [
            call("n=1", 1, "hello\n", 0),
            call("n=1", 2, "hello\n", 0),
            call("n=2", 1, "::error::\u{1b}[2J\nno end", 5),
            call("n=2", 2, "", 7),
        ];
        insta::assert_snapshot!(render(&printed, &[]), @r"
        printed in call 1 of the case n=1, and again in 1 more call:
           | hello
        printed in call 1 of the case n=2:
           | ::error::\u{1b}[2J
           | no end
        12 more bytes were printed, past the 4 MiB that are kept; `--case` runs one small case
        ");
    }
}
