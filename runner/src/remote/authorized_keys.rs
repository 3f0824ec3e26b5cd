//! The lines of `authorized_keys` that let each student run the server, and nothing else. This is
//! pure.

use crate::course::KeyHolder;
use crate::error::{Error, Result};
use crate::report::escape;

/// One line for each of `holders`. `server` is the command that a key's id is added to, and `mark`
/// ends every line of this course.
pub fn lines(holders: &[&KeyHolder], server: &[String], mark: &str) -> Result<Vec<String>> {
    if let Some(word) = server.iter().find(|word| word.contains(char::is_control)) {
        return Err(Error::caller(
            format!("`{word}` has a character that a line of authorized_keys cannot hold"),
            "rename that folder, or change that variable",
        ));
    }
    let command = escape::command_line("exec", server).replace('"', "\\\"");
    let line = |holder: &&KeyHolder| {
        let KeyHolder { key, student, .. } = holder;
        let student = escape::terminal(student);
        format!(
            "restrict,command=\"{command} {}\" {key} {student} {mark}",
            key.id()
        )
    };
    Ok(holders.iter().map(line).collect())
}

/// The lines of the file `existing` that do not end in `mark`.
pub fn other_lines(existing: &str, mark: &str) -> String {
    let others = existing
        .lines()
        .filter(|line| !line.trim_end().ends_with(mark));
    others.map(|line| format!("{line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_courses_lines_are_taken_out() {
        let existing = "ssh-rsa A staff\n# note\nrestrict B example_a mark-1\r\nrestrict C mark-2";
        let others = other_lines(existing, "mark-1");
        assert_eq!(others, "ssh-rsa A staff\n# note\nrestrict C mark-2\n");
    }

    #[test]
    fn a_line_break_cannot_enter_a_line() {
        assert!(lines(&[], &["/courses/a\nb".into()], "mark").is_err());
    }
}
