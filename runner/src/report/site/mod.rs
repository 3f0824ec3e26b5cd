//! A web site of plain files, which needs no server and no network.

mod chart;
mod pages;

use super::html::Html;
use rayon::prelude::*;

use crate::hash;
use crate::ledger::Standings;
use crate::spec::Task;

const PAGE: &str = include_str!("../../../glue/site/page.html");
const ASSETS: [(&str, &str); 2] = [
    ("style.css", include_str!("../../../glue/site/style.css")),
    ("tables.js", include_str!("../../../glue/site/tables.js")),
];
pub const INDEX: &str = "index.html";
pub const FOLDERS: [&str; 2] = ["tasks", "students"];

/// Each file's path and text.
pub fn files(standings: &Standings, title: &str) -> Vec<(String, String)> {
    let page = |path: String, heading: &str, body: Html| {
        let up = if path == INDEX { "" } else { "../" };
        let tasks = standings
            .boards
            .iter()
            .map(|board| (board.task.name.as_str(), task_path(board.task)));
        let links = [("Standings", INDEX.to_owned())]
            .into_iter()
            .chain(tasks)
            .map(|(name, target)| {
                let current = if target == path { "page" } else { "false" };
                Html::text(name).within(
                    "a",
                    &[
                        ("href", &format!("{up}{target}")),
                        ("aria-current", current),
                    ],
                )
            });
        let slots = |slot: &str| match slot {
            "course" => Html::text(title),
            "heading" => Html::text(heading),
            "up" => Html::text(up),
            "links" => links.clone().collect(),
            _ => body.clone(),
        };
        // In one pass, so that a name that looks like a slot is not filled in.
        let parts = PAGE.split('@').enumerate();
        let text = parts
            .map(|(at, part)| {
                if at % 2 == 0 {
                    part.into()
                } else {
                    slots(part).to_string()
                }
            })
            .collect();
        (path, text)
    };
    let students = standings.by_student();
    let mut files = Vec::from(ASSETS.map(|(name, text)| (name.into(), text.into())));
    files.push(page(
        INDEX.into(),
        "Standings",
        pages::overview(standings, &students),
    ));
    files.par_extend(
        standings
            .boards
            .par_iter()
            .map(|it| page(task_path(it.task), &it.task.title, pages::leaderboard(it))),
    );
    files.par_extend(students.par_iter().map(|(&(group, name), rows)| {
        page(
            student_path(group, name),
            name,
            pages::student(standings, (group, name), rows),
        )
    }));
    files
}

fn task_path(task: &Task) -> String {
    format!("{}/{}.html", FOLDERS[0], slug(&[&task.name]))
}

fn student_path(group: &str, name: &str) -> String {
    format!("{}/{}.html", FOLDERS[1], slug(&[group, name]))
}

/// Safe in a URL and on any file system, and different for different names.
fn slug(names: &[&str]) -> String {
    let (whole, is_safe) = (
        names.join("."),
        |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-'),
    );
    if whole.len() <= 100 && names.iter().all(|name| name.chars().all(is_safe)) {
        return whole;
    }
    let readable: String = whole
        .to_lowercase()
        .chars()
        .filter(|&c| is_safe(c) || c == '.')
        .take(60)
        .collect();
    format!(
        "{}~{}",
        readable.trim_start_matches('.'),
        &hash::of(&Vec::from_iter(names.iter().map(|it| it.as_bytes())))[..12]
    )
}
