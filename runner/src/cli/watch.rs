//! `runner check --watch`: checks again at each save.
//!
//! It polls the few files that a build reads. Linux's own notices do not come for a file that a
//! Windows editor saves under WSL2, nor on a network file system.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::{Duration, SystemTime};

use super::format::Format;
use super::output::{self, CommandOutput};
use crate::build::Origin;
use crate::course::Course;
use crate::error::Result;
use crate::machine::folders;
use crate::report::escape;
use crate::spec::Task;

const POLL: Duration = Duration::from_millis(100);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J\n";

/// What a save changes. A submission with no source that can be read has none.
type Saved = Option<(String, Option<SystemTime>)>;

/// Prints what `check` gives, now and whenever the submission at `origin` is saved. It returns only
/// if printing fails.
pub fn at_each_save(
    course: &Course,
    task: &Task,
    origin: &Origin,
    format: Format,
    check: impl Fn() -> Result<CommandOutput>,
) -> Result<CommandOutput> {
    let look = || saved(course, task, origin);
    let folder = folders::shown(origin.folder());
    let mut checked = look();
    loop {
        if format == Format::Text && io::stdout().is_terminal() {
            CommandOutput::text_only(CLEAR_SCREEN.into()).print(format)?;
        }
        match check() {
            Ok(result) => drop(result.print(format)?),
            Err(error) => output::print_error(&error, format),
        }
        let waiting = format!("watching {folder}: save to check again, or press Ctrl-C");
        output::print_to_stderr(&format!("\n{}", escape::terminal_line(&waiting)));

        // An editor may save in several steps, so the files must be the same in two looks.
        let mut latest = look();
        loop {
            thread::sleep(POLL);
            let before = std::mem::replace(&mut latest, look());
            if latest != checked && latest == before {
                break;
            }
        }
        checked = latest;
    }
}

/// A fault in reading the files is told by the check that follows.
fn saved(course: &Course, task: &Task, origin: &Origin) -> Saved {
    let sources = course.sources(task, origin).ok()?;
    let source = origin.folder().join(&sources.name_on_disk);
    let modified = source.metadata().and_then(|file| file.modified());
    Some((sources.hash(), modified.ok()))
}
