//! Writes the tables that a course keeps: a page among its results, and a section of its README.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::course::Course;
use crate::document::Document;
use crate::error::{Error, IoContext, Result};
use crate::events::Observer;
use crate::ledger::import::Import;
use crate::ledger::{Ledger, Standings};
use crate::machine::folders::{self, shown};
use crate::report::escape;
use crate::report::exporters::markdown;
use crate::report::readme::{BEGIN_MARK, END_MARK, ResultsSection};
use crate::spec::Task;

/// The line that shows that the results page is the runner's to replace.
const PAGE_MARK: &str = "<!-- `runner grade` rewrites this file. -->";

/// The path of the results page. It is a README, since GitHub shows that below a folder's files.
pub fn page_path(course: &Course) -> PathBuf {
    course.results().join("README.md")
}

/// Fails if there is a results page that the runner did not write.
pub fn require_own_page(course: &Course) -> Result<()> {
    let path = page_path(course);
    let page = read_if_present(&path)?;
    if page.is_empty() || String::from_utf8_lossy(&page).contains(PAGE_MARK) {
        return Ok(());
    }
    Err(Error::caller(
        format!(
            "the tables would replace {}, which the runner did not write",
            shown(&path)
        ),
        "move it, or set `results` in course.toml to another folder",
    ))
}

/// Fails for whatever would stop [`write`], so that a run stops at its start and not an hour later.
pub fn require_writable(course: &Course) -> Result<()> {
    require_own_page(course)?;
    if let Some(path) = course.readme() {
        replaceable_section(course, &path, &read_if_present(&path)?)?;
    }
    Ok(())
}

/// Rewrites the results page from the ledger, and the README's section if the course has asked.
pub fn write(course: &Course, tasks: &[Task], observer: Observer) -> Result<()> {
    write_to(course, tasks, course.readme(), observer)
}

/// Rewrites the results page from the ledger.
pub fn write_page_only(course: &Course, tasks: &[Task], observer: Observer) -> Result<()> {
    write_to(course, tasks, None, observer)
}

fn write_to(
    course: &Course,
    tasks: &[Task],
    readme: Option<PathBuf>,
    observer: Observer,
) -> Result<()> {
    let ledger = Ledger::in_results(&course.results());
    let _lock = ledger.work().lock_tables(observer)?;
    let standings = Standings::read(course, tasks)?.published(course.publish());
    let tables = markdown::render(&standings);

    let page = page_path(course);
    let new_page = format!("{tables}\n{PAGE_MARK}\n");
    replace_if_changed(&page, &read_if_present(&page)?, new_page.as_bytes())?;

    if let Some(readme) = readme
        && readme != page
    {
        let old = read_if_present(&readme)?;
        let new = replaceable_section(course, &readme, &old)?.replace(&old, &tables);
        replace_if_changed(&readme, &old, &new)?;
    }
    Ok(())
}

/// The results section of the README at `path`, if it can be replaced with nothing lost.
fn replaceable_section(course: &Course, path: &Path, page: &[u8]) -> Result<ResultsSection> {
    let name = shown(path);
    if page.contains(&0) {
        return Err(Error::caller(
            format!("cannot write the tables into {name}, which is saved as UTF-16 or is no text"),
            "save it as UTF-8",
        ));
    }
    let section = ResultsSection::find(page).map_err(|reason| {
        Error::caller(
            format!("cannot tell which part of {name} to rewrite: {reason}"),
            format!("put the line {BEGIN_MARK} above the tables, and {END_MARK} below them"),
        )
    })?;
    if matches!(section, ResultsSection::Published(_)) {
        require_imported(course, &name, page)?;
    }
    Ok(section)
}

/// Published Ranks are kept nowhere else, so they are replaced only once the ledger has them.
fn require_imported(course: &Course, name: &str, page: &[u8]) -> Result<()> {
    let document = Document::new(name, &String::from_utf8_lossy(page));
    let tasks = course.tasks()?;
    if Import::read(&document, &tasks)?.is_recorded(course)? {
        return Ok(());
    }
    let command = escape::command_line("runner import", [name]);
    Err(Error::caller(
        format!("{name} has results that the ledger lacks"),
        format!("run `{command}` first, so that their Ranks are kept"),
    ))
}

/// A file that does not exist reads as an empty one.
fn read_if_present(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.or_cannot_read(path),
    }
}

fn replace_if_changed(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    if new == old {
        return Ok(());
    }
    // The file behind a symbolic link is replaced, so that the link stays one.
    let target = match path.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => path.to_owned(),
        resolved => resolved.or_cannot_write(path)?,
    };
    folders::write_under_lock(&target, new)
}
