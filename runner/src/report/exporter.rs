//! What the command line needs to know of an output format.

use crate::error::Result;
use crate::ledger::Standings;

/// An output format besides text and JSON, which every command has.
pub struct Exporter<Render> {
    /// The value of `--format` that chooses it.
    pub name: &'static str,
    /// Another value that chooses it too, and that `--help` does not list.
    pub alias: Option<&'static str>,
    /// How a sentence refers to the output, as in "only `report` makes Markdown".
    pub title: &'static str,
    /// The function that makes the output.
    pub render: Render,
}

/// A function that makes one of the formats of `runner report`.
pub enum RenderStandings {
    /// Makes one text, which is printed or written to the file that `--output` names.
    Text(fn(&Standings) -> Result<String>),
    /// Makes such a text for the class. The standings hold only what the course publishes.
    Page(fn(&Standings) -> String),
    /// Makes the files of a web site, given the course's title. Its rows hold their `history`.
    Site(fn(&Standings, &str) -> Vec<OutputFile>),
    /// Fills in the export that `--into` names, which `platform::gradebook` does.
    Gradebook,
    /// Makes a private file for each student, from what a site is made from.
    Feedback(fn(&Standings, &str) -> Vec<OutputFile>),
    /// Stands for `moodle_feedback::render`, which needs the participants' ids too.
    MoodleFeedback,
}

/// One file of a folder that the runner generates, such as a web site.
pub struct OutputFile {
    /// The path from the folder, with `/` between its parts.
    pub path: String,
    /// The whole content of the file.
    pub bytes: Vec<u8>,
}

impl OutputFile {
    /// The file at `path` with this content.
    pub fn new(path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self {
            path: path.into(),
            bytes: content.into(),
        }
    }
}
