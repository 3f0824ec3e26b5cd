//! `runner report --format gradebook`: fills the marks into a learning platform's own export.

use std::io::{self, Write};
use std::path::PathBuf;

use super::output::{print_to_stderr, warn};
use crate::course::Course;
use crate::error::{Error, IoContext, Result};
use crate::ledger::Standings;
use crate::platform::gradebook::{self, ColumnChoice, GradebookRequest};
use crate::report::escape::terminal_line;

// A doc comment here would replace the command's description in `--help`.
#[derive(clap::Args)]
#[group(id = "gradebook")]
pub struct Arguments {
    /// With `--format gradebook`: Canvas's gradebook, or Moodle's grading worksheet or gradebook
    #[arg(long, value_name = "EXPORT.csv", conflicts_with = "pseudonyms")]
    into: Option<PathBuf>,
    /// The column that takes a task's marks [default: the one that is named after the task]
    #[arg(long, value_name = "TASK=HEADER", requires = "into")]
    column: Vec<ColumnChoice>,
    /// Write the scores as they are, and not out of the points that their column allows
    #[arg(long, requires = "into")]
    no_scaling: bool,
}

impl Arguments {
    /// Refuses `--into` with another format, which would pass over it in silence.
    pub fn require_unused(&self) -> Result<()> {
        if self.into.is_some() {
            let message = "`--into` is for filling in a gradebook";
            return Err(Error::caller(message, "add `--format gradebook`"));
        }
        Ok(())
    }
}

/// The export with the marks in it. What was done and what was not goes to standard error.
pub fn fill(course: &Course, standings: &Standings, arguments: &Arguments) -> Result<Vec<u8>> {
    let Some(export) = &arguments.into else {
        return Err(Error::caller(
            "`--format gradebook` fills in a file that Canvas or Moodle has exported",
            "name it with --into, or use `--format csv` for the runner's own table",
        ));
    };
    let request = GradebookRequest {
        export,
        columns: &arguments.column,
        scales: !arguments.no_scaling,
    };
    let filled = gradebook::fill(course, standings, &request)?;

    for sentence in &filled.summary {
        print_to_stderr(&terminal_line(sentence));
    }
    filled.warnings.iter().for_each(|warning| warn(warning));
    Ok(filled.bytes)
}

/// Prints a filled export. It keeps its own encoding, so it cannot be a command's text.
pub fn print(bytes: &[u8]) -> Result<()> {
    io::stdout()
        .write_all(bytes)
        .or_cannot("print the gradebook")
}
