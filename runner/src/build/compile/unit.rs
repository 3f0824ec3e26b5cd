//! The translation units that a submission's library may be made of.

use std::collections::BTreeSet;
use std::path::Path;

use super::layout;
use crate::build::glue::{self, TranslationUnit};
use crate::build::sources::includes::candidates;
use crate::build::sources::{Sources, further, included_files};
use crate::hash;
use crate::spec::{EntryPoint, StaffFile, file_name};

/// A source that is compiled by itself, unless another includes it.
#[derive(Clone)]
pub struct Unit<'a> {
    /// Its path from the source folder.
    pub path: String,
    /// The staff's file that it is, unless it is the student's.
    pub staff_file: Option<&'a StaffFile>,
    /// Whether it is the staff's, and includes nothing of the student's. It is then the same for
    /// every submission.
    pub is_shared: bool,
    /// Whether another file seems to include it. Only a compiler can tell for sure.
    pub may_be_included: bool,
    /// Whether its `main` is renamed, so that it cannot clash with another.
    hides_main: bool,
    /// Whether it defines the entry point as a template.
    has_template: bool,
}

impl<'a> Unit<'a> {
    /// Every unit of `sources`: the shared ones, the student's, and then the staff's others. That
    /// is the order in which their errors count.
    pub fn all_of(sources: &Sources<'a>) -> Vec<Self> {
        let entry = sources.entry;
        if entry.is_program() {
            return Self::of_program(sources);
        }

        let source = sources.files.get(Path::new(&entry.file));
        let has_main = source.is_some_and(|saved| further::is_program(saved));

        let mut units = vec![Self::at(entry.file.clone())];
        for path in sources.further.iter().filter(|path| entry.compiles(path)) {
            let is_program = further::is_program(&sources.files[path]);
            units.push(Self {
                hides_main: is_program && (has_main || !entry.files.runs_main),
                ..Self::at(path.display().to_string())
            });
        }
        for file in entry.files.staff() {
            if entry.compiles(Path::new(file.name())) {
                units.push(Self {
                    staff_file: Some(file),
                    is_shared: !reaches_student(file, sources),
                    hides_main: !entry.files.runs_main && further::is_program(&file.bytes),
                    ..Self::at(layout::path_of(file))
                });
            }
        }

        let included = included_names(sources);
        let definer = match &entry.files.adapter {
            Some(adapter) => layout::path_of(adapter),
            None => entry.file.clone(),
        };
        for unit in &mut units {
            unit.may_be_included = included.contains(file_name(&unit.path));
            unit.has_template = entry.signature.is_template && unit.path == definer;
        }
        units.sort_by_key(|unit| (!unit.is_shared, unit.staff_file.is_some()));
        units
    }

    /// The user has named each of a program's sources, so a second `main` is for the linker to refuse.
    fn of_program(sources: &Sources) -> Vec<Self> {
        let mut paths = vec![sources.entry.file.clone()];
        paths.extend(
            sources
                .further
                .iter()
                .map(|path| path.display().to_string()),
        );

        let included = included_names(sources);
        let unit_at = |path: String| Self {
            may_be_included: included.contains(file_name(&path)),
            ..Self::at(path)
        };
        paths.into_iter().map(unit_at).collect()
    }

    /// A plain unit of the student's.
    pub fn at(path: String) -> Self {
        Self {
            path,
            staff_file: None,
            is_shared: false,
            may_be_included: false,
            hides_main: false,
            has_template: false,
        }
    }

    /// Whether it may hold device code.
    pub fn is_cuda(&self) -> bool {
        self.path.ends_with(".cu")
    }

    /// The extension of a source in the same language.
    pub fn extension(&self) -> &'static str {
        if self.is_cuda() { "cu" } else { "cpp" }
    }

    /// What is compiled in its place, unless a compiler can be given the file itself.
    pub fn wrapper(&self, entry: &EntryPoint) -> Option<TranslationUnit> {
        if self.has_template {
            return Some(glue::instantiator(entry, &self.path));
        }
        // nvcc hands names to a shell, and any compiler would take one with a `-` for an option.
        let is_plain = |each: char| each.is_ascii_alphanumeric() || "_./-".contains(each);
        let has_plain_name = self.path.chars().all(is_plain) && !self.path.starts_with('-');
        let is_named_by_spec = self.path == entry.file && !entry.is_program();
        if !self.hides_main && (has_plain_name || is_named_by_spec) {
            return None;
        }
        let name = format!("runner_unit.{}", self.extension());
        Some(TranslationUnit::alone(&name, self.inclusion()))
    }

    /// One CUDA source that includes all of `units`.
    pub fn joined(units: &[Self], entry: &EntryPoint) -> TranslationUnit {
        let mut joined = TranslationUnit::alone("runner_joined.cu", "");
        for unit in units {
            if unit.has_template {
                let instantiator = glue::instantiator(entry, &unit.path);
                joined.source.text += &instantiator.source.text;
                joined.headers = instantiator.headers;
            } else {
                joined.source.text += &unit.inclusion();
            }
        }
        joined
    }

    /// The lines that include it in another source.
    pub fn inclusion(&self) -> String {
        let include = format!("#include \"{}\"\n", self.path);
        if !self.hides_main {
            return include;
        }
        let number = hash::of(&[self.path.as_bytes()]);
        format!("#define main runner_unused_main_{number}\n{include}#undef main\n")
    }
}

/// The names, without their folders, of all that the student's files and the staff's may include.
fn included_names(sources: &Sources) -> BTreeSet<String> {
    let paths = sources.with_staff_files().flat_map(included_files);
    paths.map(|path| file_name(&path).to_owned()).collect()
}

/// Whether the staff's `file` may include one of the student's, through any of the staff's others.
fn reaches_student(file: &StaffFile, sources: &Sources) -> bool {
    let mut seen = BTreeSet::from([file.name()]);
    let mut unvisited = vec![file];
    while let Some(file) = unvisited.pop() {
        let paths = candidates(Path::new(file.name()), &file.bytes);
        if paths.iter().any(|path| sources.files.contains_key(path)) {
            return true;
        }
        for name in included_files(&file.bytes) {
            if let Some(next) = sources.entry.files.replacement_for(Path::new(&name))
                && seen.insert(next.name())
            {
                unvisited.push(next);
            }
        }
    }
    false
}
