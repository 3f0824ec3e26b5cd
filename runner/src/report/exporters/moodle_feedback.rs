//! The students' feedback as the zip that an assignment in Moodle takes in.
//!
//! Moodle splits a file's name at each `_`. It finds the participant by the second part, wants the
//! third and the fourth to name one of its plugins, and gives the file the name that is left.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;

use super::feedback;
use super::student::Student;
use crate::course::Entrant;
use crate::ledger::{Account, Standings};

const LONGEST_NAME: usize = 40;

/// The zip, and those whose feedback it lacks.
pub struct FeedbackZip {
    pub bytes: Vec<u8>,
    /// The number of pages in the zip.
    pub pages: usize,
    /// The students who have a result, but no participant's id.
    pub unmatched: Vec<Entrant>,
}

/// A zip with the page of each student who has one of `accounts`, in a course with this `title`.
pub fn render(
    standings: &Standings,
    title: &str,
    accounts: &BTreeMap<Entrant, &Account>,
) -> ZipResult<FeedbackZip> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut pages = 0;
    let mut unmatched = Vec::new();
    for (&(group, name), rows) in &standings.by_student() {
        let entrant = Entrant::student(group, name);
        let Some(account) = accounts.get(&entrant) else {
            if rows.iter().any(Option::is_some) {
                unmatched.push(entrant);
            }
            continue;
        };
        let page = feedback::page(standings, title, &Student { group, name, rows });
        zip.start_file(
            file_name(&account.name, &account.id),
            SimpleFileOptions::default(),
        )?;
        zip.write_all(page.as_bytes())?;
        pages += 1;
    }
    Ok(FeedbackZip {
        bytes: zip.finish()?.into_inner(),
        pages,
        unmatched,
    })
}

/// Moodle ignores `full_name`, unless it holds a `_` or a `/`, or starts with `.` or `~`.
fn file_name(full_name: &str, participant: &str) -> String {
    let letters = full_name.chars().take(LONGEST_NAME);
    let name: String = letters
        .map(|each| if each.is_alphanumeric() { each } else { ' ' })
        .collect();
    format!(
        "{}_{participant}_assignsubmission_file_feedback.html",
        name.trim()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_keeps_moodle_from_finding_the_participant() {
        for name in [
            "Пример Иван",
            "a_7_assignsubmission_file_",
            "../~x",
            ".",
            "",
        ] {
            let file = file_name(name, "31");
            let parts: Vec<&str> = file.splitn(5, '_').skip(1).collect();
            assert_eq!(parts, ["31", "assignsubmission", "file", "feedback.html"]);
            assert!(
                !file.contains('/') && !file.starts_with(['.', '~']),
                "{file}"
            );
        }
    }
}
