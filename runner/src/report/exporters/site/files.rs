//! Puts each page's content into the site's template.

use rayon::prelude::*;

use super::listing::Controls;
use super::paths::{self, INDEX};
use super::{overview_page, task_page};
use crate::ledger::Standings;
use crate::report::exporter::OutputFile;
use crate::report::exporters::student::{self, Audience, STYLE, Student};
use crate::report::html::Html;

/// The frame of every page.
const TEMPLATE: &str = include_str!("../../../../glue/site/page.html");
const SCRIPT: &str = include_str!("../../../../glue/site/tables.js");

/// All the files of the site for a course with this `title`.
pub fn render(standings: &Standings, title: &str) -> Vec<OutputFile> {
    let frame = Frame::new(standings, title);
    let controls = Controls::new(standings);
    let mut files = vec![
        OutputFile::new("style.css", STYLE),
        OutputFile::new("tables.js", SCRIPT),
    ];
    files.par_extend(standings.boards.par_iter().map(|board| {
        let title = &board.task.title;
        let body = task_page::render(board, &controls, standings.has_marks);
        frame.page(
            paths::of_task(board.task),
            &title.replace('`', ""),
            &Html::prose(title),
            &body,
        )
    }));
    if !standings.has_marks {
        files.push(frame.front_page(&overview_page::tasks(standings)));
        return files;
    }

    let students = standings.by_student();
    files.push(frame.front_page(&overview_page::standings(standings, &students, &controls)));
    let audience = Audience::Class {
        leaderboard_of: |task| format!("../{}", paths::of_task(task)),
    };
    files.par_extend(students.par_iter().map(|(&(group, name), rows)| {
        let body = student::render(standings, &Student { group, name, rows }, audience);
        frame.page(
            paths::of_student(group, name),
            name,
            &Html::name(name),
            &body,
        )
    }));
    files
}

/// What is the same around every page.
struct Frame<'a> {
    course_title: &'a str,
    front_page_title: &'static str,
    menu: Vec<MenuItem<'a>>,
}

struct MenuItem<'a> {
    label: &'a str,
    path: String,
}

impl<'a> Frame<'a> {
    fn new(standings: &'a Standings, course_title: &'a str) -> Self {
        let front_page_title = if standings.has_marks {
            "Standings"
        } else {
            "Leaderboards"
        };
        let mut menu = vec![MenuItem {
            label: front_page_title,
            path: INDEX.into(),
        }];
        for board in &standings.boards {
            menu.push(MenuItem {
                label: &board.task.name,
                path: paths::of_task(board.task),
            });
        }
        Self {
            course_title,
            front_page_title,
            menu,
        }
    }

    fn front_page(&self, body: &Html) -> OutputFile {
        let title = self.front_page_title;
        self.page(INDEX.into(), title, &Html::text(title), body)
    }

    /// `title` is the plain text of `heading`, for the browser's tab.
    fn page(&self, path: String, title: &str, heading: &Html, body: &Html) -> OutputFile {
        let to_top = if path == INDEX { "" } else { "../" };
        let slots = [
            ("course", &Html::text(self.course_title)),
            ("title", &Html::text(title)),
            ("heading", heading),
            ("up", &Html::text(to_top)),
            ("links", &self.menu_links(&path, to_top)),
            ("body", body),
        ];
        let text = Html::from_template(TEMPLATE, &slots).to_string();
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
