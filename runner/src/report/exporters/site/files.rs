//! Puts each page's content into the site's template.

use rayon::prelude::*;

use super::paths::{self, INDEX};
use super::{overview_page, student_page, task_page};
use crate::ledger::Standings;
use crate::report::exporter::OutputFile;
use crate::report::html::Html;

/// The frame of every page. A name between two `@` is a slot.
const TEMPLATE: &str = include_str!("../../../../glue/site/page.html");
const STYLE: &str = include_str!("../../../../glue/site/style.css");
const SCRIPT: &str = include_str!("../../../../glue/site/tables.js");

/// All the files of the site for a course with this `title`.
pub fn render(standings: &Standings, title: &str) -> Vec<OutputFile> {
    let frame = Frame::new(standings, title);
    let students = standings.by_student();

    let overview = overview_page::render(standings, &students);
    let mut files = vec![
        OutputFile::new("style.css", STYLE),
        OutputFile::new("tables.js", SCRIPT),
        frame.page(INDEX.into(), "Standings", &overview),
    ];
    files.par_extend(standings.boards.par_iter().map(|board| {
        let body = task_page::render(board);
        frame.page(paths::of_task(board.task), &board.task.title, &body)
    }));
    files.par_extend(students.par_iter().map(|(&(group, name), rows)| {
        let body = student_page::render(standings, group, name, rows);
        frame.page(paths::of_student(group, name), name, &body)
    }));
    files
}

/// What is the same around every page.
struct Frame<'a> {
    course_title: &'a str,
    menu: Vec<MenuItem<'a>>,
}

struct MenuItem<'a> {
    label: &'a str,
    path: String,
}

impl<'a> Frame<'a> {
    fn new(standings: &'a Standings, course_title: &'a str) -> Self {
        let mut menu = vec![MenuItem {
            label: "Standings",
            path: INDEX.into(),
        }];
        for board in &standings.boards {
            menu.push(MenuItem {
                label: &board.task.name,
                path: paths::of_task(board.task),
            });
        }
        Self { course_title, menu }
    }

    fn page(&self, path: String, heading: &str, body: &Html) -> OutputFile {
        let to_top = if path == INDEX { "" } else { "../" };
        let mut text = String::new();
        // The template is filled in one pass, so that a name that looks like a slot stays a name.
        for (index, part) in TEMPLATE.split('@').enumerate() {
            let is_slot = index % 2 == 1;
            if !is_slot {
                text += part;
                continue;
            }
            let filling = match part {
                "course" => &Html::text(self.course_title),
                "heading" => &Html::text(heading),
                "up" => &Html::text(to_top),
                "links" => &self.menu_links(&path, to_top),
                _ => body,
            };
            text += &filling.to_string();
        }
        OutputFile::new(path, text)
    }

    fn menu_links(&self, current_path: &str, to_top: &str) -> Html {
        let mut links = Html::default();
        for item in &self.menu {
            let target = format!("{to_top}{}", item.path);
            let current = if item.path == current_path {
                "page"
            } else {
                "false"
            };
            let attributes = [("href", target.as_str()), ("aria-current", current)];
            links.push(Html::text(item.label).within("a", &attributes));
        }
        links
    }
}
