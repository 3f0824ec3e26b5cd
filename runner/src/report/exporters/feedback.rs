//! A private page for each student, with all that `runner check` would tell them.

use rayon::prelude::*;

use super::file_names;
use super::student::{self, Audience, STYLE, Student};
use crate::ledger::Standings;
use crate::report::exporter::OutputFile;
use crate::report::html::Html;

const TEMPLATE: &str = include_str!("../../../glue/site/feedback.html");

/// Each student's page, in a course with this `title`. No file lists the students.
pub fn render(standings: &Standings, title: &str) -> Vec<OutputFile> {
    let students = standings.by_student();
    let files = students.par_iter().map(|(&(group, name), rows)| {
        let path = format!("{}.html", file_names::for_people(&[group, name]));
        OutputFile::new(path, page(standings, title, &Student { group, name, rows }))
    });
    files.collect()
}

/// One student's page. It needs no other file, and links to none.
pub(super) fn page(standings: &Standings, title: &str, student: &Student) -> String {
    let slots = [
        ("course", &Html::text(title)),
        ("name", &Html::text(student.name)),
        ("heading", &Html::name(student.name)),
        ("style", &Html::built_in(STYLE)),
        (
            "body",
            &student::render(standings, student, Audience::Student),
        ),
    ];
    Html::from_template(TEMPLATE, &slots).to_string()
}
