//! The tables that are kept in the course: a page among the results, and a section of its own README.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::course::Course;
use crate::document::Document;
use crate::error::{Error, IoContext, Result};
use crate::events::Observer;
use crate::ledger::import::Import;
use crate::ledger::{Ledger, Standings};
use crate::machine::folders::{self, shown};
use crate::report::escape::shell;
use crate::report::markdown;
use crate::report::readme::{BEGIN, END, Section};
use crate::spec::Task;

const OWN_MARK: &str = "<!-- `runner grade` rewrites this file. -->";

/// GitHub shows a folder's README below its files.
pub fn page(course: &Course) -> PathBuf {
    course.results().join("README.md")
}

fn present(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.or_cannot_read(path),
    }
}

pub fn require_own_page(course: &Course) -> Result<()> {
    let present = present(&page(course))?;
    if present.is_empty() || String::from_utf8_lossy(&present).contains(OWN_MARK) {
        return Ok(());
    }
    Err(Error::caller(
        format!(
            "the tables would replace {}, which the runner did not write",
            shown(&page(course))
        ),
        "move it, or set `results` in course.toml to another folder",
    ))
}

/// What would stop `write` should stop a run at its start, not after an hour's work.
pub fn require_writable(course: &Course) -> Result<()> {
    require_own_page(course)?;
    course.readme().map_or(Ok(()), |path| {
        section(course, &path, &present(&path)?).map(drop)
    })
}

/// Published Ranks are nowhere else, so they are replaced only once the ledger has them.
fn section(course: &Course, path: &Path, text: &[u8]) -> Result<Section> {
    let name = shown(path);
    if text.contains(&0) {
        let message =
            format!("cannot write the tables into {name}, which is saved as UTF-16 or is no text");
        return Err(Error::caller(message, "save it as UTF-8"));
    }
    let section = Section::of(text).map_err(|reason| {
        let help = format!("put the line {BEGIN} above the tables, and {END} below them");
        Error::caller(
            format!("cannot tell which part of {name} to rewrite: {reason}"),
            help,
        )
    })?;
    if let Section::Published(_) = section {
        let (document, tasks) = (
            Document::new(&name, &String::from_utf8_lossy(text)),
            course.tasks()?,
        );
        if !Import::read(&document, &tasks)?.is_recorded(course)? {
            let help = format!(
                "run `runner import {}` first, so that their Ranks are kept",
                shell(&name)
            );
            return Err(Error::caller(
                format!("{name} has results that the ledger lacks"),
                help,
            ));
        }
    }
    Ok(section)
}

pub fn write_page<'t>(
    course: &Course,
    tasks: &'t [Task],
    observer: Observer,
) -> Result<Standings<'t>> {
    write_to(course, tasks, None, observer)
}

pub fn write<'t>(course: &Course, tasks: &'t [Task], observer: Observer) -> Result<Standings<'t>> {
    write_to(course, tasks, course.readme(), observer)
}

fn write_to<'t>(
    course: &Course,
    tasks: &'t [Task],
    readme: Option<PathBuf>,
    observer: Observer,
) -> Result<Standings<'t>> {
    let _lock = Ledger::in_results(&course.results()).lock_tables(observer)?;
    let standings = Standings::read(course, tasks)?;
    let tables = markdown::render(&standings);
    update(&page(course), |_| {
        Ok(format!("{tables}\n{OWN_MARK}\n").into_bytes())
    })?;
    if let Some(path) = readme.filter(|path| *path != page(course)) {
        update(&path, |text| {
            Ok(section(course, &path, text)?.replaced(text, &tables))
        })?;
    }
    Ok(standings)
}

fn update(path: &Path, rewrite: impl FnOnce(&[u8]) -> Result<Vec<u8>>) -> Result<()> {
    let old = present(path)?;
    let new = rewrite(&old)?;
    // A link stays a link.
    if new == old {
        Ok(())
    } else {
        folders::write_under_lock(&path.canonicalize().unwrap_or(path.into()), &new)
    }
}
