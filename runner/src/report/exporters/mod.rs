//! The formats of `runner report`, each a pure function from the standings to text.
//!
//! To add a format, write its `render` in a new file here and give it a row in [`ALL`]. The command
//! line takes the values of `--format`, its help and its errors from that table.

mod csv;
mod feedback;
mod file_names;
pub mod markdown;
pub mod moodle_feedback;
pub mod site;
mod student;

use super::exporter::{Exporter, RenderStandings};

/// Every format of `runner report` besides text and JSON, in the order of `--help`.
pub const ALL: &[Exporter<RenderStandings>] = &[
    Exporter {
        name: "markdown",
        alias: Some("md"),
        title: "Markdown",
        render: RenderStandings::Page(markdown::render),
    },
    Exporter {
        name: "csv",
        alias: None,
        title: "CSV",
        render: RenderStandings::Text(csv::render),
    },
    Exporter {
        name: "gradebook",
        alias: None,
        title: "a platform's gradebook",
        render: RenderStandings::Gradebook,
    },
    Exporter {
        name: "site",
        alias: Some("html"),
        title: "a site",
        render: RenderStandings::Site(site::render),
    },
    Exporter {
        name: "feedback",
        alias: None,
        title: "feedback",
        render: RenderStandings::Feedback(feedback::render),
    },
    Exporter {
        name: "moodle-feedback",
        alias: None,
        title: "Moodle's feedback zip",
        render: RenderStandings::MoodleFeedback,
    },
];
