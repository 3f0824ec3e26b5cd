//! The files of an entry beside its source: the student's further ones, and the staff's.

use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::cpp_code::CppCode;
use super::fragment::words;
use crate::document::{Document, SpannedError};
use crate::error::Error;
use crate::spec::entry_keys::Entry;
use crate::spec::language::Language;
use crate::spec::located::Located;
use crate::spec::staff_files::{FileRole, StaffFile, StaffFileReader};

const CPP_EXTENSIONS: [&str; 3] = ["cpp", "cc", "cxx"];

/// As in a shell, `*` matches neither a `/` nor the dot that hides a file.
const AS_IN_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// Every Python package has a file of this name, so it replaces only the one in its own place.
const PACKAGE_FILE: &str = "__init__.py";

/// What an entry's `also`, `provided`, `adapter` and `starter` name.
#[derive(Clone, Debug)]
pub struct EntryFiles {
    /// The patterns of the student's further sources.
    pub also: Vec<Pattern>,
    /// The staff's headers and sources.
    pub provided: Vec<StaffFile>,
    /// The staff's source that defines the entry's function.
    pub adapter: Option<StaffFile>,
    /// What students start from. The first is handed out under the name of the entry's source.
    pub starters: Vec<StaffFile>,
    /// Whether a whole program is run, by a call of its `main`: the adapter's, if there is one.
    pub runs_main: bool,
    /// The spec, in which the faults of the staff's files are shown.
    document: Document,
}

impl EntryFiles {
    /// Reads and checks the files of `entry`, which is written in `document`.
    pub(super) fn read(
        entry: &Entry,
        language: Language,
        document: &Document,
        reader: &StaffFileReader,
    ) -> Result<Self, SpannedError> {
        let read_code = |path| reader.read(path, FileRole::Code);
        let patterns = entry.also.iter().map(|each| parse_pattern(each, language));
        let mut files = Self {
            also: patterns.collect::<Result<_, _>>()?,
            provided: entry
                .provided
                .iter()
                .map(read_code)
                .collect::<Result<_, _>>()?,
            adapter: entry.adapter.as_ref().map(read_code).transpose()?,
            starters: read_starters(entry, reader)?,
            runs_main: false,
            document: document.clone(),
        };
        files.check_names(&entry.file)?;
        files.check_languages(language)?;
        if language.is_compiled() {
            files.check_includes(&entry.file, reader)?;
            files.runs_main = files.adapter_calls_main(entry);
        }
        Ok(files)
    }

    /// Those of a program that belongs to no task, and so has no spec and no files of the staff's.
    pub(super) fn of_program() -> Self {
        Self {
            also: Vec::new(),
            provided: Vec::new(),
            adapter: None,
            starters: Vec::new(),
            runs_main: true,
            document: Document::new("", ""),
        }
    }

    /// The files that every build gets from the staff: the adapter, and then the provided ones.
    pub fn staff(&self) -> impl Iterator<Item = &StaffFile> {
        self.adapter.iter().chain(&self.provided)
    }

    /// The staff's file that replaces a student's at `path`, if one does.
    pub fn replacement_for(&self, path: &Path) -> Option<&StaffFile> {
        self.staff().find(|file| {
            if file.name() == PACKAGE_FILE {
                return Path::new(place_among_students_files(file)) == path;
            }
            // Python would prefer a package to the module of the same name.
            let module = file.name().strip_suffix(".py");
            let package = module.map(|module| Path::new(module).join(PACKAGE_FILE));
            path.ends_with(file.name()) || package.is_some_and(|package| path.ends_with(package))
        })
    }

    /// Whether one of the patterns of `also` matches `path`, which starts at a student's folder.
    pub fn is_also_taken(&self, path: &Path) -> bool {
        let mut patterns = self.also.iter();
        patterns.any(|pattern| pattern.matches_path_with(path, AS_IN_A_SHELL))
    }

    /// Whether the spec says that students have a file at `path`, beside the entry's source.
    pub fn is_students(&self, path: &Path) -> bool {
        let mut further_starters = self.starters.iter().skip(1);
        self.is_also_taken(path) || further_starters.any(|file| path.ends_with(file.name()))
    }

    /// All that decides which files of a student's folder are taken. It is empty if only the
    /// source does.
    pub fn selection(&self) -> impl Iterator<Item = String> {
        let patterns = self.also.iter().map(|pattern| format!("also {pattern}"));
        patterns.chain(
            self.staff()
                .map(|file| format!("{} {}", file.path, file.hash)),
        )
    }

    /// The error that stops a command for a fault of one of the staff's files.
    pub fn fault(&self, error: SpannedError) -> Error {
        self.document.error(error)
    }

    fn check_names(&self, source: &str) -> Result<(), SpannedError> {
        let further_starters = self.starters.iter().skip(1);
        let mut names = vec![source];
        for file in self.staff().chain(further_starters) {
            let name = file.name();
            if names.contains(&name) && name != PACKAGE_FILE {
                let error = file.error(format!("this entry has two files called `{name}`"));
                let help = "rename one: a file is known by its name, in whichever folder it lies";
                return Err(error.help(help));
            }
            names.push(name);
        }
        Ok(())
    }

    fn check_languages(&self, language: Language) -> Result<(), SpannedError> {
        let extension = language.extension();
        if let Some(adapter) = &self.adapter
            && !is_source_for(language, Path::new(adapter.name()))
        {
            let error = adapter.error(format!("this adapter is not {}", language.name()));
            return Err(error.help(format!("give it the ending `.{extension}`")));
        }
        for file in &self.provided {
            if is_foreign_source(language, file.name()) {
                let message = format!("a `.{extension}` entry cannot compile `{}`", file.name());
                let help = format!("give it the ending `.{extension}`, or `.h` if it is included");
                return Err(file.error(message).help(help));
            }
        }
        Ok(())
    }

    /// Refuses a file that the staff's code includes from beside it, and that no build would get.
    fn check_includes(&self, source: &str, reader: &StaffFileReader) -> Result<(), SpannedError> {
        let source_stem = Path::new(source).file_stem();
        for file in self.staff() {
            let folder = &file.path[..file.path.len() - file.name().len()];
            for name in CppCode::of(&file.bytes).quoted_includes() {
                let included = Path::new(name);
                let is_accounted_for = self.replacement_for(included).is_some()
                    || self.is_students(included)
                    || included.file_stem() == source_stem;
                let path = format!("{folder}{name}");
                if !is_accounted_for && reader.folder().has_file(&path) {
                    let message = format!("`{}` includes `{path}`, which no build gets", file.path);
                    let help = "list it in `provided`; or in `starter`, if students write it";
                    return Err(file.error(message).help(help));
                }
            }
        }
        Ok(())
    }

    /// An adapter calls `main` through `runner_main`, or under a name that a macro gives it.
    fn adapter_calls_main(&self, entry: &Entry) -> bool {
        let Some(adapter) = &self.adapter else {
            return false;
        };
        let code = CppCode::of(&adapter.bytes);
        let is_renamed_in = |file: &StaffFile| {
            let code = CppCode::of(&file.bytes);
            let mut macros = code.directives("define");
            macros.any(|definition| words(definition).next() == Some("main"))
        };
        let mut flags = entry.flags.iter().flat_map(|flags| flags.iter());
        code.mentions("runner_main")
            || code.mentions("main")
            || self.staff().any(is_renamed_in)
            || flags.any(|flag| flag.starts_with("-Dmain="))
    }
}

/// Where a student's folder would hold `file`: at its path, without the task's own folder.
pub fn place_among_students_files(file: &StaffFile) -> &str {
    let path = file.path.trim_start_matches("./");
    match path.split_once('/') {
        Some((_, inside)) if !path.contains("..") => inside.trim_start_matches('/'),
        _ => file.name(),
    }
}

/// The last part of a path that is written with `/`.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the toolchain of `language` takes the file at `path` as a source.
pub(super) fn is_source_for(language: Language, path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_cpp = CPP_EXTENSIONS.iter().any(|known| extension == *known);
    extension == language.extension() || (is_cpp && language.is_compiled())
}

/// Whether `name` is that of a source for another compiler than that of `language`.
fn is_foreign_source(language: Language, name: &str) -> bool {
    let is_c_or_cuda = name.ends_with(".c") || name.ends_with(".cu");
    language.is_compiled() && is_c_or_cuda && !is_source_for(language, Path::new(name))
}

fn parse_pattern(written: &Located<String>, language: Language) -> Result<Pattern, SpannedError> {
    let help = "write a pattern such as `*.cu`, `src/*.cpp` or `**/*.cu`";
    let text = written.trim_start_matches("./");
    if text.starts_with('/') || text.contains("..") || text.contains(['\\', '{']) {
        let message =
            "a pattern is a path inside the student's folder, with `*`, `**`, `?` or `[]`";
        return Err(written.error(message).help(help));
    }
    if is_foreign_source(language, text) {
        let extension = language.extension();
        let error = written.error(format!("a `.{extension}` entry cannot compile these files"));
        return Err(error.help(format!("have students give them the ending `.{extension}`")));
    }
    Pattern::new(text).map_err(|error| written.error(error.msg).help(help))
}

fn read_starters(entry: &Entry, reader: &StaffFileReader) -> Result<Vec<StaffFile>, SpannedError> {
    let Some(paths) = &entry.starter else {
        return Ok(Vec::new());
    };
    let mut starters = Vec::new();
    for path in paths.as_slice() {
        let path = Located {
            value: path.clone(),
            span: paths.span.clone(),
        };
        starters.push(reader.read(&path, FileRole::Starter)?);
    }
    Ok(starters)
}
