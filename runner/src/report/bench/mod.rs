//! A comparison of implementations, for a terminal and in the other formats of `runner bench`.
//!
//! To add a format, write its `render` in a new file here and give it a row in [`EXPORTERS`].

pub mod counts;
mod csv;
pub mod implementation;
mod labels;
mod plot;
pub mod text;

use super::exporter::Exporter;
use crate::comparison::Comparison;
use crate::error::Result;

/// A function that makes one of the formats of `runner bench`.
pub type RenderComparison = fn(&Comparison) -> Result<String>;

/// Every format of `runner bench` besides text and JSON. `--output` takes each name as a file's
/// extension too.
pub const EXPORTERS: &[Exporter<RenderComparison>] = &[
    Exporter {
        name: "csv",
        alias: None,
        title: "CSV",
        render: csv::render,
    },
    Exporter {
        name: "svg",
        alias: None,
        title: "SVG",
        render: |comparison| Ok(plot::render(comparison)),
    },
];
