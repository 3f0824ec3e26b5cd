//! Tells a mistake in a file of the staff's from an error that a student's omission causes there.
//!
//! A missing type or macro can look like bad syntax, so the file's own text must show the mistake.

use crate::build::diagnosis::compile_error::staff_file_at;
use crate::build::diagnosis::log::{self, LoggedError};
use crate::build::sources::Sources;
use crate::spec::{CppCode, StaffFile};

/// How g++ and nvcc start to say that a statement does not end.
const UNFINISHED_STATEMENT: [&str; 3] = ["expected ';'", "expected ',' or ';'", "expected a \";\""];
const UNFINISHED_BLOCK: [&str; 2] = ["expected '}' at end of input", "expected a \"}\""];
/// How they start to tell of other mistakes of syntax.
const MALFORMED: [&str; 7] = [
    "expected primary-expression",
    "expected an expression",
    "expected unqualified-id",
    "expected an identifier",
    "expected declaration",
    "expected a declaration",
    "missing terminating",
];
/// The words that start a line which looks like a call, and needs no `;`.
const CONTROL_WORDS: [&str; 5] = ["if", "for", "while", "switch", "template"];

/// Whether the `error` that a build met in `file` is that file's own. `log` is of its trial with
/// none of the student's code.
pub fn has_own_mistake(
    file: &StaffFile,
    error: &LoggedError,
    log: &str,
    sources: &Sources,
) -> bool {
    let line_in_file = |each: &LoggedError| {
        let place = each.place.as_ref()?;
        (staff_file_at(place, sources)?.path == file.path).then_some(place.line as usize)
    };
    let Some(line) = line_in_file(error) else {
        return false;
    };
    let says = |starts: &[&str]| starts.iter().any(|start| error.message.starts_with(start));
    let text = String::from_utf8_lossy(&file.bytes);
    let [before, here, after] = code_around(&text, line);

    // A trial cannot show this one: the compiler skips the call of a name that it does not know.
    if says(&UNFINISHED_STATEMENT) && (is_open_call(before, here) || is_open_call(here, after)) {
        return true;
    }

    let errors: Vec<_> = log::errors(log).collect();
    let is_here = |each: &LoggedError| line_in_file(each) == Some(line);
    let is_same = |each: &LoggedError| is_here(each) && each.message == error.message;
    let Some(position) = errors.iter().position(is_same) else {
        return false;
    };
    let is_open = has_open_statement(before) || has_open_statement(here);
    let is_after_class = error.message.starts_with("expected ';' after");
    let is_unfinished =
        says(&UNFINISHED_BLOCK) || is_after_class || (says(&UNFINISHED_STATEMENT) && is_open);

    if let Some(previous) = errors[..position].last() {
        // An unknown name confuses a compiler until the end of its statement.
        let is_in_earlier_statement = line_in_file(previous)
            .is_some_and(|earlier| earlier < line && code_around(&text, earlier)[1].ends_with(';'));
        return is_in_earlier_statement && is_unfinished;
    }
    let is_unknown_name = |each: &LoggedError| is_here(each) && each.message.contains("declared");
    let is_unconditional = CppCode::of(&file.bytes).directives("if").next().is_none();
    let lacks_library = error.message.ends_with("No such file or directory");
    is_unfinished
        || (says(&MALFORMED) && !errors.iter().any(is_unknown_name))
        || (is_unconditional && (lacks_library || error.message.starts_with("#error")))
}

/// The code of the line with this `number`, between that of its nearest neighbours that have any.
fn code_around(text: &str, number: usize) -> [&str; 3] {
    let lines = Vec::from_iter(text.lines().map(without_comment));
    let (before, rest) = lines.split_at(number.saturating_sub(1).min(lines.len()));
    let is_code = |line: &&&str| !line.is_empty() && !line.starts_with(['#', '/', '*']);
    let found = [
        before.iter().rfind(is_code),
        rest.first(),
        rest.iter().skip(1).find(is_code),
    ];
    found.map(|line| line.copied().unwrap_or_default())
}

fn without_comment(line: &str) -> &str {
    line.split("//").next().unwrap_or_default().trim()
}

/// Whether code on `line` reaches a `}` or the line's end without a `;`.
fn has_open_statement(line: &str) -> bool {
    let mut pieces = line.split('}').map(str::trim);
    pieces.any(|piece| !piece.is_empty() && !piece.ends_with([';', '{', ',']))
}

/// Whether `line` is a whole call that neither it nor the `next` line ends. A macro may need no `;`.
fn is_open_call(line: &str, next: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_:.".contains(letter);
    let (name, rest) = line.split_at(line.find(|it| !is_in_name(it)).unwrap_or(0));
    let is_function = name.contains(char::is_lowercase) && !CONTROL_WORDS.contains(&name);
    let is_whole = rest.ends_with(')') && rest.matches('(').count() == rest.matches(')').count();
    let is_followed_by_statement = next.starts_with(|it: char| it == '}' || it.is_alphabetic());
    is_function && rest.starts_with(['(', '<']) && is_whole && is_followed_by_statement
}
