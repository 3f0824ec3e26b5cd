//! The files that `runner bench --output` writes.

use std::path::Path;

use crate::cli::format::in_a_sentence;
use crate::cli::output::CommandOutput;
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::report::bench::EXPORTERS;
use crate::report::json;

/// A file that `--output` names, with the format that its extension chooses.
pub struct OutputFile<'a> {
    path: &'a Path,
    /// The name of its format, unless that is JSON.
    export: Option<&'static str>,
}

impl<'a> OutputFile<'a> {
    /// Fails now for a path that could not be written, and not after all the measuring.
    pub fn new(path: &'a Path) -> Result<Self> {
        let is_in_a_folder = Path::new(".").join(path).parent().is_some_and(Path::is_dir);
        if path.is_dir() || !is_in_a_folder {
            return Err(Error::caller(
                format!(
                    "cannot write {}: it is not a file in a folder that exists",
                    path.display()
                ),
                "make the folder first, and name a file in it",
            ));
        }

        let has_extension = |name: &str| {
            path.extension()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        if has_extension("json") {
            return Ok(Self { path, export: None });
        }
        if let Some(exporter) = EXPORTERS
            .iter()
            .find(|exporter| has_extension(exporter.name))
        {
            return Ok(Self {
                path,
                export: Some(exporter.name),
            });
        }

        let mut extensions = vec![".json".to_owned()];
        extensions.extend(
            EXPORTERS
                .iter()
                .map(|exporter| format!(".{}", exporter.name)),
        );
        Err(Error::caller(
            format!(
                "cannot write {}: its name does not say which format",
                path.display()
            ),
            format!("end it in {}", in_a_sentence(&extensions, "or")),
        ))
    }

    /// Writes `output` in this file's format.
    pub fn write(&self, output: &CommandOutput) -> Result<()> {
        let content = match self.export {
            None => &json::versioned(output.json.clone()),
            Some(name) => output.exports.get(name).ok_or_else(|| {
                let message = format!("the server makes no {name}");
                Error::machine(message, "ask the staff to update their runner")
            })?,
        };
        folders::write_atomically(self.path, content.as_bytes())
    }
}
