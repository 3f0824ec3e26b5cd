//! Where the files of a program lie while it is built or run.

use std::path::Path;

use crate::build::text_file::write_file;
use crate::error::Result;
use crate::hash;
use crate::spec::StaffProgram;

/// The files of one program. They keep their paths from the spec, so messages name them as that
/// does.
pub struct ProgramLayout<'a> {
    program: &'a StaffProgram,
    /// The folders that stand for the spec's own, so that a path that starts with `..` stays inside.
    prefix: String,
}

impl<'a> ProgramLayout<'a> {
    pub fn of(program: &'a StaffProgram) -> Self {
        let steps_up = program.files().map(|file| file.path.matches("../").count());
        Self {
            program,
            prefix: "specs/".repeat(steps_up.max().unwrap_or(0)),
        }
    }

    /// The relative path of the source.
    pub fn source(&self) -> String {
        format!("{}{}", self.prefix, self.program.source.path)
    }

    /// Writes every file into `folder`.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        let spec_folder = folder.join(&self.prefix);
        for file in self.program.files() {
            write_file(&spec_folder.join(&file.path), &file.bytes)?;
        }
        Ok(())
    }

    /// A key for the build of these files, with all `others` that decide it.
    pub fn key(&self, others: &[&str]) -> String {
        let mut parts: Vec<&[u8]> = others.iter().map(|text| text.as_bytes()).collect();
        for file in self.program.files() {
            parts.push(file.path.as_bytes());
            parts.push(file.hash.as_bytes());
        }
        hash::of(&parts)
    }
}
