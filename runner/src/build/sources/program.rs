//! The snapshot of a program that belongs to no task.
//!
//! Its headers may lie anywhere, as with `#include "../common.h"` or `-I ../../Common`. So the top
//! of the snapshot is the lowest folder from which all of them can be reached.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::includes::included_files;
use super::snapshot::Sources;
use crate::error::{Error, IoContext, Result};
use crate::outcome::Finding;
use crate::spec::EntryPoint;

/// The endings of the files that nvcc compiles.
const SOURCE_EXTENSIONS: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];

/// What a user would give nvcc to build a program.
pub struct ProgramRequest<'a> {
    /// There is at least one.
    pub sources: &'a [PathBuf],
    pub include_folders: &'a [PathBuf],
    /// Each is `NAME` or `NAME=VALUE`.
    pub macros: &'a [String],
    /// Any other options.
    pub flags: &'a [String],
}

impl ProgramRequest<'_> {
    /// The file to run, if the program is in Python.
    pub fn python_file(&self) -> Result<Option<&Path>> {
        let is_python = |source: &&PathBuf| source.extension().is_some_and(|it| it == "py");
        let Some(file) = self.sources.iter().find(is_python) else {
            return Ok(None);
        };
        let has_options =
            !self.include_folders.is_empty() || !self.macros.is_empty() || !self.flags.is_empty();
        if self.sources.len() > 1 || has_options {
            return Err(Error::caller(
                format!(
                    "`{}` is Python, so it takes no other file and no option for nvcc",
                    file.display()
                ),
                "name it alone, and put the program's own arguments after `--`",
            ));
        }
        Ok(Some(file))
    }
}

/// A program's sources, and the headers that they may include.
pub struct ProgramFiles {
    entry: EntryPoint,
    /// The folder that the user is in.
    here: PathBuf,
    /// The folder from which the paths of the snapshot start.
    top: PathBuf,
    files: BTreeMap<PathBuf, Vec<u8>>,
    further: Vec<PathBuf>,
    preprocessor_flags: Vec<String>,
    flags: Vec<String>,
    /// The folders that are searched where they lie, as those of libraries are.
    pub library_folders: Vec<PathBuf>,
}

impl ProgramFiles {
    /// Reads the files of `request`, whose paths start at the folder `here`.
    pub fn collect(request: &ProgramRequest, here: &Path) -> Result<Self> {
        let mut sources = Vec::new();
        for written in request.sources {
            let source = find_source(written, here)?;
            if !sources.contains(&source) {
                sources.push(source);
            }
        }

        let mut own_folders = Vec::new();
        let mut library_folders = Vec::new();
        for written in request.include_folders {
            let folder = find_folder(written, here)?;
            if written.is_absolute() && !folder.starts_with(here) {
                library_folders.push(folder);
            } else {
                own_folders.push(folder);
            }
        }

        let found = IncludeSearch::from_sources(&sources, &own_folders)?;
        let top = found.top;
        let inside = |path: &Path| relative_path(&top, path);
        let entry = EntryPoint::of_program(inside(&sources[0]).display().to_string());

        let mut preprocessor_flags = Vec::new();
        for folder in &own_folders {
            preprocessor_flags.push(format!("-I./{}", inside(folder).display()));
        }
        for folder in &library_folders {
            preprocessor_flags.push(format!("-I{}", folder.display()));
        }
        for definition in request.macros {
            preprocessor_flags.push(format!("-D{definition}"));
        }
        preprocessor_flags.extend(flag_for_file_macro(
            &inside(&sources[0]),
            &request.sources[0],
        ));

        let files = found.files.into_iter();
        Ok(Self {
            entry,
            here: here.to_owned(),
            files: files.map(|(path, saved)| (inside(&path), saved)).collect(),
            further: sources[1..].iter().map(|path| inside(path)).collect(),
            preprocessor_flags,
            flags: request.flags.to_vec(),
            library_folders,
            top,
        })
    }

    /// The snapshot to build.
    pub fn sources(&self) -> Sources<'_> {
        let mut sources = Sources::empty(&self.entry);
        sources.files = self.files.clone();
        sources.further = self.further.clone();
        sources.preprocessor_flags = self.preprocessor_flags.clone();
        sources.flags = self.flags.clone();
        sources
    }

    /// The folder of the first source.
    pub fn folder(&self) -> PathBuf {
        folder_of(&self.top.join(&self.entry.file)).to_owned()
    }

    /// Has `finding` name each file by its path from the folder that the user is in.
    pub fn rename_files(&self, finding: &mut Finding) {
        // One file's new name may be another's old one, so each first gets its absolute path.
        let text = |path: &Path| path.display().to_string();
        for file in self.files.keys() {
            finding.rename_file(&text(file), &text(&self.top.join(file)));
        }
        for file in self.files.keys() {
            finding.rename_file(&text(&self.top.join(file)), &self.shown(file));
        }

        if let Some(log) = &mut finding.log {
            let lines: Vec<_> = log.lines().map(|line| self.shown_log_line(line)).collect();
            *log = lines.join("\n");
        }
    }

    /// A compiler's messages start with their file's path.
    fn shown_log_line(&self, line: &str) -> String {
        for file in self.files.keys() {
            let line = line.trim_start_matches("./");
            if let Some(rest) = line.strip_prefix(&*file.to_string_lossy())
                && rest.starts_with([':', '('])
            {
                return self.shown(file) + rest;
            }
        }
        line.to_owned()
    }

    fn shown(&self, file: &Path) -> String {
        let path = relative_path(&self.here, &self.top.join(file));
        path.display().to_string()
    }
}

/// Follows sources to their headers. All paths are absolute.
struct IncludeSearch {
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// The lowest folder that holds every folder on the way to those files.
    top: PathBuf,
}

impl IncludeSearch {
    fn from_sources(sources: &[PathBuf], include_folders: &[PathBuf]) -> Result<Self> {
        let mut search = Self {
            files: BTreeMap::new(),
            top: folder_of(&sources[0]).to_owned(),
        };
        for folder in include_folders {
            search.widen_to(folder);
        }

        let mut unread = sources.to_vec();
        while let Some(file) = unread.pop() {
            if search.files.contains_key(&file) {
                continue;
            }
            let saved = fs::read(&file).or_cannot_read(&file)?;
            search.widen_to(folder_of(&file));

            let mut folders = vec![folder_of(&file)];
            folders.extend(include_folders.iter().map(PathBuf::as_path));
            for name in included_files(&saved) {
                for folder in &folders {
                    unread.extend(search.follow(folder, Path::new(&name)));
                }
            }
            search.files.insert(file, saved);
        }
        Ok(search)
    }

    /// The file that an `#include` of `name` finds in `folder`, if there is one.
    fn follow(&mut self, folder: &Path, name: &Path) -> Option<PathBuf> {
        let mut path = folder.to_owned();
        let mut highest = path.clone();
        for component in name.components() {
            match component {
                Component::Normal(part) => path.push(part),
                Component::CurDir => {}
                Component::ParentDir => {
                    path.pop();
                }
                Component::RootDir | Component::Prefix(_) => return None,
            }
            if highest.starts_with(&path) {
                highest.clone_from(&path);
            }
        }
        if !path.is_file() {
            return None;
        }
        self.widen_to(&highest);
        Some(path)
    }

    fn widen_to(&mut self, folder: &Path) {
        while !folder.starts_with(&self.top) {
            self.top.pop();
        }
    }
}

/// The absolute path of a source. Its folder has no links in it, so that `..` leads up from there.
fn find_source(written: &Path, here: &Path) -> Result<PathBuf> {
    let shown = written.display();
    let path = here.join(written);
    if !path.is_file() {
        let problem = if path.is_dir() {
            "is a folder"
        } else {
            "does not exist"
        };
        return Err(Error::caller(
            format!("`{shown}` {problem}"),
            "name the program's sources, and put its own arguments after `--`",
        ));
    }

    let extension = written.extension().unwrap_or_default();
    if !SOURCE_EXTENSIONS.iter().any(|known| extension == *known) {
        return Err(Error::caller(
            format!("`{shown}` is not a CUDA, C++, C or Python source"),
            "name files that end in `.cu`, `.cpp`, `.c` or `.py`, and put the program's own \
             arguments after `--`; headers are found without being named",
        ));
    }
    let folder = folder_of(&path).canonicalize().or_cannot_read(written)?;
    Ok(folder.join(written.file_name().unwrap_or_default()))
}

fn find_folder(written: &Path, here: &Path) -> Result<PathBuf> {
    let folder = here.join(written);
    if !folder.is_dir() {
        return Err(Error::caller(
            format!("`{}` is not a folder", written.display()),
            "give `-I` the folder that holds the headers, by its path from here",
        ));
    }
    folder.canonicalize().or_cannot_read(written)
}

/// Has `__FILE__` be the path that was `written`, as with nvcc, and not the one in the snapshot.
fn flag_for_file_macro(in_snapshot: &Path, written: &Path) -> Option<String> {
    let prefix = |file| folder_of(file).join("").display().to_string();
    let from = prefix(in_snapshot);
    let to = prefix(written);

    // nvcc hands the flag to a shell.
    let is_plain = |each: char| each.is_ascii_alphanumeric() || "_./-".contains(each);
    if from == to || !from.chars().chain(to.chars()).all(is_plain) {
        return None;
    }
    let mut flag = format!("-Xcompiler=-fmacro-prefix-map={from}={to}");
    // An empty prefix also fits the toolkit's absolute paths. The last map that fits counts.
    flag += ",-fmacro-prefix-map=/=/";
    Some(flag)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The way from `folder` to `path`. Both are absolute.
fn relative_path(folder: &Path, path: &Path) -> PathBuf {
    let mut way = PathBuf::new();
    for ancestor in folder.ancestors() {
        if let Ok(rest) = path.strip_prefix(ancestor) {
            return way.join(rest);
        }
        way.push("..");
    }
    path.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::text_file::write_file;
    use crate::lines::Place;
    use crate::outcome::faults::build::BuildFault;

    /// Collects `a/b/main.cu` from its own folder, with `-I ../../common`.
    fn collect(files: &[(&str, &str)]) -> ProgramFiles {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap().join("top");
        fs::create_dir_all(top.join("common")).unwrap();
        for (name, text) in files {
            write_file(&top.join(name), text.as_bytes()).unwrap();
        }
        let request = ProgramRequest {
            sources: &["main.cu".into()],
            include_folders: &["../../common".into()],
            macros: &[],
            flags: &[],
        };
        ProgramFiles::collect(&request, &top.join("a/b")).unwrap()
    }

    fn names(program: &ProgramFiles) -> Vec<&str> {
        program.files.keys().flat_map(|it| it.to_str()).collect()
    }

    #[test]
    fn headers_are_taken_from_above_and_from_include_folders() {
        let program = collect(&[
            ("a/b/main.cu", "#include \"../up.h\"\n#include <helper.h>"),
            ("a/b/unused.h", ""),
            ("a/up.h", ""),
            ("common/helper.h", "#include \"detail/more.h\""),
            ("common/detail/more.h", "#include <helper.h>"),
        ]);
        let expected = [
            "a/b/main.cu",
            "a/up.h",
            "common/detail/more.h",
            "common/helper.h",
        ];
        assert_eq!(names(&program), expected);
    }

    #[test]
    fn the_top_holds_every_folder_that_an_include_passes_through() {
        let program = collect(&[
            ("a/b/main.cu", "#include \"../../../top/a/up.h\""),
            ("a/up.h", ""),
        ]);
        assert_eq!(names(&program), ["top/a/b/main.cu", "top/a/up.h"]);
    }

    #[test]
    fn a_file_is_renamed_once_though_its_new_name_is_the_old_one_of_another() {
        let program = collect(&[
            ("a/b/main.cu", "#include \"x.h\"\n#include \"../../x.h\""),
            ("a/b/x.h", ""),
            ("x.h", ""),
        ]);
        for (built_as, shown) in [("a/b/x.h", "x.h"), ("x.h", "../../x.h")] {
            let mut finding = Finding::of(BuildFault::NoMain)
                .at(Some(Place::new(built_as, 1)))
                .log(&format!("{built_as}(1): error"));
            program.rename_files(&mut finding);
            assert_eq!(finding.file.unwrap(), shown);
            assert_eq!(finding.log.unwrap(), format!("{shown}(1): error"));
        }
    }
}
