//! The staff's files among those of a Python submission.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::build::sources::{Sources, text};
use crate::build::text_file::write_file;
use crate::error::Result;
use crate::spec::{EntryPoint, StaffFile, place_among_students_files};

/// Where the adapter and the provided files lie in a submission's folder.
pub struct StaffModules {
    by_path: BTreeMap<String, StaffFile>,
    /// The paths of the student's own files.
    students_paths: Vec<PathBuf>,
}

/// What `runner_staff_trial.py` says of a module that fails before it uses a student's file.
#[derive(Deserialize)]
pub struct ImportFailure {
    message: String,
    log: String,
    /// The module that could not be found.
    missing: Option<String>,
}

impl StaffModules {
    /// The adapter lies at the top of the folder, beside the student's source.
    pub fn of(sources: &Sources) -> Self {
        let mut by_path = BTreeMap::new();
        for (path, file) in sources.provided_by_path() {
            by_path.insert(path.display().to_string(), file.clone());
        }
        if let Some(adapter) = &sources.entry.files.adapter {
            by_path.insert(adapter.name().to_owned(), adapter.clone());
        }
        Self {
            by_path,
            students_paths: sources.files.keys().cloned().collect(),
        }
    }

    /// The paths of the staff's files, from the submission's folder.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.by_path.keys().map(String::as_str)
    }

    /// Writes the staff's files into the submission's `folder`.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        for (path, file) in &self.by_path {
            write_file(&folder.join(path), &file.bytes)?;
        }
        Ok(())
    }

    /// Writes the staff's files into `folder`, with an empty file for each of the student's.
    pub fn write_for_trial(&self, folder: &Path) -> Result<()> {
        for path in &self.students_paths {
            write_file(&folder.join(path), b"")?;
        }
        self.write_into(folder)
    }
}

/// The modules that must import, with their names: the adapter, and those of the provided ones
/// that the staff's own starter names. A student cannot add to them.
pub fn required_modules(entry: &EntryPoint) -> Vec<(String, &StaffFile)> {
    let files = &entry.files;
    let is_in_starter = |name: &str| {
        files.starters.iter().any(|starter| {
            let source = text::decode_lossy(&starter.bytes);
            let imports = source.lines().filter(|line| line.contains("import"));
            imports.flat_map(text::identifiers).any(|word| word == name)
        })
    };

    let mut modules = Vec::new();
    if let Some(adapter) = &files.adapter {
        modules.push((adapter.name().trim_end_matches(".py").to_owned(), adapter));
    }
    for file in &files.provided {
        if let Some(module) = place_among_students_files(file).strip_suffix(".py")
            && is_in_starter(file.name().trim_end_matches(".py"))
        {
            modules.push((module.replace('/', "."), file));
        }
    }
    modules
}

impl ImportFailure {
    /// Fails, unless all that the staff's `file` lacked is a module that students hand in.
    pub fn require_students_fault(&self, file: &StaffFile, entry: &EntryPoint) -> Result<()> {
        let mut help = "fix it: it fails before it uses anything of the student's";
        if let Some(module) = &self.missing {
            let path = module.replace('.', "/");
            let paths = [format!("{path}.py"), format!("{path}/__init__.py")];
            if paths
                .iter()
                .any(|path| entry.files.is_students(Path::new(path)))
            {
                return Ok(());
            }
            help =
                "list that module in `provided`, or in `also` if students write it, or install it";
        }
        let error = file.error(format!(
            "`{}` cannot be imported: {}",
            file.path, self.message
        ));
        Err(entry.files.fault(error.help(help).log(&self.log)))
    }
}
