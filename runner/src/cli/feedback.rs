//! The formats of `runner report` that give each student a private page.

use std::path::Path;

use super::output::{CommandOutput, warn};
use super::output_folder::{self, FolderKind};
use crate::course::{Course, Entrant};
use crate::error::{Error, IoContext, Result};
use crate::ledger::{Platform, Receipts, Standings};
use crate::machine::folders::{self, shown};
use crate::report::exporter::OutputFile;
use crate::report::exporters::moodle_feedback;
use crate::report::{escape, numbers};

const FEEDBACK: FolderKind = FolderKind {
    manifest: ".runner-feedback",
    noun: "set of feedback",
    argument: "--output",
    recognise: None,
};

/// Writes the students' `pages` into `folder`, and removes those of an earlier run.
pub fn deliver_pages(
    course: &Course,
    pages: &[OutputFile],
    folder: Option<&Path>,
) -> Result<CommandOutput> {
    let folder = required(folder, "../feedback")?;
    output_folder::write(folder, &FEEDBACK, pages)?;
    delivered(
        course,
        pages.len(),
        folder,
        "Give each student only their own",
    )
}

/// Writes the zip for the one task of `standings` to `file`, and names the students that it lacks.
pub fn deliver_moodle_zip(
    course: &Course,
    standings: &Standings,
    title: &str,
    file: Option<&Path>,
) -> Result<CommandOutput> {
    let file = required(file, "../feedback.zip")?;
    let [board] = standings.boards.as_slice() else {
        return Err(Error::caller(
            "Moodle takes the feedback for one task at a time",
            "name the task, as in `runner report TASK --format moodle-feedback`",
        ));
    };
    let task = &board.task.name;
    let receipts = Receipts::read(course, task)?;
    let accounts = receipts.accounts(&course.roster, Platform::Moodle);
    if accounts.is_empty() {
        let collect = escape::command_line("runner collect", [task]);
        return Err(Error::caller(
            format!("nothing of `{task}` came from Moodle, so its participants' ids are not known"),
            format!("download all submissions from Moodle, and run `{collect} FILE.zip`"),
        ));
    }

    let zip = moodle_feedback::render(standings, title, &accounts)
        .map_err(std::io::Error::from)
        .or_cannot("make the zip")?;
    if file.is_dir() {
        return Err(Error::caller(
            format!("{} is a folder", shown(file)),
            "give --output the name of a file, such as ../feedback.zip",
        ));
    }
    folders::write_privately(file, &zip.bytes)?;
    warn_of_unmatched(&zip.unmatched);
    let next = "In the assignment, choose \"Upload multiple feedback files in a zip\"";
    delivered(course, zip.pages, file, next)
}

/// Feedback has no default place, since any within the course could be committed and published.
fn required<'a>(output: Option<&'a Path>, example: &str) -> Result<&'a Path> {
    output.ok_or_else(|| {
        Error::caller(
            "feedback is private, so it is written only where you say",
            format!("add `--output {example}`"),
        )
    })
}

fn warn_of_unmatched(students: &[Entrant]) {
    for student in students {
        let group = student.group().unwrap_or("");
        warn(&format!(
            "the zip has nothing for `{group}/{}`, whose work did not come from Moodle; \
             `--format feedback` writes their page",
            student.name()
        ));
    }
}

fn delivered(course: &Course, pages: usize, path: &Path, next: &str) -> Result<CommandOutput> {
    let place = shown(path);
    let root = course.root.canonicalize().or_cannot_read(&course.root)?;
    if path.canonicalize().or_cannot_read(path)?.starts_with(root) {
        warn(&format!(
            "{place} is inside the course, where a commit would show it to all who can read that"
        ));
    }
    let pages = numbers::counted(pages, "page");
    let summary = format!("Wrote {pages} to {place}. {next}");
    Ok(CommandOutput::text_only(escape::terminal_line(&summary)))
}
