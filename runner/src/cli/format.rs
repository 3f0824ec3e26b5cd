//! The values of `--format`, which come from the tables of exporters in `report`.

use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::error::{Error, Result};
use crate::report::exporter::Exporter;
use crate::report::{bench, exporters};

/// The format of a command's output.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// A format that only some commands make.
    Export(&'static ExportFormat),
}

/// A format that has a row in the table of `report`, of `bench` or of both, or is that of `check`.
#[derive(PartialEq, Eq)]
pub struct ExportFormat {
    /// The name of its rows.
    pub name: &'static str,
    alias: Option<&'static str>,
    title: &'static str,
    makers: Vec<ExportingCommand>,
}

/// A command that has formats of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExportingCommand {
    Report,
    Bench,
    Check,
}

const GRADESCOPE: &str = "gradescope";

static EXPORT_FORMATS: LazyLock<Vec<ExportFormat>> = LazyLock::new(|| {
    let mut formats = Vec::new();
    add_formats(&mut formats, ExportingCommand::Report, exporters::ALL);
    add_formats(&mut formats, ExportingCommand::Bench, bench::EXPORTERS);
    formats.push(ExportFormat {
        name: GRADESCOPE,
        alias: None,
        title: "Gradescope's results",
        makers: vec![ExportingCommand::Check],
    });
    formats
});

static ALL_FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let mut formats = vec![Format::Text, Format::Json];
    formats.extend(EXPORT_FORMATS.iter().map(Format::Export));
    formats
});

fn add_formats<Render>(
    formats: &mut Vec<ExportFormat>,
    maker: ExportingCommand,
    exporters: &[Exporter<Render>],
) {
    for exporter in exporters {
        match formats
            .iter_mut()
            .find(|format| format.name == exporter.name)
        {
            Some(shared) => shared.makers.push(maker),
            None => formats.push(ExportFormat {
                name: exporter.name,
                alias: exporter.alias,
                title: exporter.title,
                makers: vec![maker],
            }),
        }
    }
}

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &ALL_FORMATS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Text => PossibleValue::new("text").alias("table"),
            Self::Json => PossibleValue::new("json"),
            Self::Export(format) => PossibleValue::new(format.name).aliases(format.alias),
        })
    }
}

impl Format {
    /// Whether this is Gradescope's `results.json`.
    pub fn is_gradescope(self) -> bool {
        matches!(self, Self::Export(format) if format.name == GRADESCOPE)
    }

    /// The row of `exporters` that makes this format, unless it is text or JSON.
    pub fn exporter<Render>(self, exporters: &[Exporter<Render>]) -> Option<&Exporter<Render>> {
        let Self::Export(format) = self else {
            return None;
        };
        exporters
            .iter()
            .find(|exporter| exporter.name == format.name)
    }

    /// Fails unless the command makes this format. `None` stands for one with only text and JSON.
    pub fn require_made_by(self, command: Option<ExportingCommand>) -> Result<()> {
        let Self::Export(format) = self else {
            return Ok(());
        };
        if command.is_some_and(|command| format.makers.contains(&command)) {
            return Ok(());
        }
        let makers = match format.makers.as_slice() {
            [ExportingCommand::Report] => "`report` makes",
            [ExportingCommand::Bench] => "`bench` makes",
            [ExportingCommand::Check] => "`check` makes",
            _ => "`report` and `bench` make",
        };
        let titles: Vec<String> = made_by(&format.makers)
            .map(|format| format.title.into())
            .collect();
        Err(Error::caller(
            format!("only {makers} {}", in_a_sentence(&titles, "and")),
            "use `--format text` or `--format json`",
        ))
    }
}

/// The help for `--format`, which says which command makes which format.
pub fn help() -> String {
    use ExportingCommand::{Bench, Check, Report};

    let names = |makers: &[ExportingCommand]| -> Vec<String> {
        made_by(makers)
            .map(|format| format!("`{}`", format.name))
            .collect()
    };
    let subject = |names: Vec<String>| {
        let verb = if names.len() == 1 { "is" } else { "are" };
        format!("{} {verb}", in_a_sentence(&names, "and"))
    };
    format!(
        "{} for `report`, {} for `bench`, {} for both, and {} for `check`",
        subject(names(&[Report])),
        subject(names(&[Bench])),
        in_a_sentence(&names(&[Report, Bench]), "and"),
        in_a_sentence(&names(&[Check]), "and")
    )
}

/// The formats that exactly these commands make.
fn made_by(makers: &[ExportingCommand]) -> impl Iterator<Item = &'static ExportFormat> {
    EXPORT_FORMATS
        .iter()
        .filter(move |format| format.makers == makers)
}

/// Lists `items` as in `a, b and c`, with `conjunction` before the last.
pub fn in_a_sentence(items: &[String], conjunction: &str) -> String {
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => {
            format!("{} {conjunction} {last}", others.join(", "))
        }
        _ => items.concat(),
    }
}
