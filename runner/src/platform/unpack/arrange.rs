//! Finds a task's source among a student's files, and lays them out around it. This is pure.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::copies::{copy_number, is_of_same_kind, without_number};
use crate::ledger::Upload;
use crate::machine::folders::name_of;
use crate::platform::remark::{Remark, RemarkKind};
use crate::spec::Task;

/// The extensions of the files that a source may use by name.
const CODE_EXTENSIONS: [&str; 11] = [
    "c", "cc", "cl", "cpp", "cu", "cuh", "h", "hpp", "inc", "inl", "py",
];

/// How many uploaded files are searched for another's name. Nobody uploads more one by one.
const MAX_SEARCHED_FILES: usize = 50;
/// How many of the files that could be the source a remark names.
const NAMED_CANDIDATES: usize = 5;

/// One file of an upload, under a path that stays inside it.
pub struct FoundFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Canvas's id for the file or its zip, which is higher for a later upload.
    pub attachment: Option<u64>,
    /// Whether it was uploaded by itself, so that the platform or a browser may have renamed it.
    pub is_loose: bool,
}

/// An upload as the student's folder will hold it.
pub struct Unpacked {
    /// The files.
    pub upload: Upload,
    /// What was renamed, left out or not found.
    pub remarks: Vec<Remark>,
}

/// How surely a file is the source. The least is the surest, and the fields count in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likelihood {
    attachment: Reverse<Option<u64>>,
    depth: usize,
    is_outside_task_folder: bool,
    /// The index of the task's entry that the file is named after.
    entry: usize,
    /// Among uploads a higher number is a later one. Inside a zip it is only a stray copy.
    copy: i64,
    is_misspelt: bool,
}

/// The file with this index, as the source for the task's entry with this one.
#[derive(Clone, Copy)]
struct Source {
    file: usize,
    entry: usize,
}

/// Lays `files` out so that the source for `task` is at the top, under the name that it must have.
pub fn arrange(mut files: Vec<FoundFile>, task: &Task) -> Unpacked {
    let mut unpacked = Unpacked {
        upload: Upload::default(),
        remarks: Vec::new(),
    };
    files.sort_by_key(|file| Reverse(file.attachment));
    let wrapper = common_folder(&files);
    let names = original_names(&files);

    let mut root = wrapper.clone();
    let mut files: Vec<_> = match find_source(&files, task) {
        Ok(Source { file, entry }) => {
            let mut files: Vec<_> = files.into_iter().zip(names).collect();
            let (source, _) = files.remove(file);
            root = source.path.parent().unwrap_or(&wrapper).to_owned();
            unpacked.place(source, Path::new(&task.entries[entry].file));
            files
        }
        Err(remark) => {
            unpacked.remarks.push(remark);
            files.into_iter().zip(names).collect()
        }
    };

    // What lies beside the source has the first claim to a place.
    files.sort_by_key(|(file, _)| !file.path.starts_with(&root));
    for (file, name) in files {
        let below_root = file.path.strip_prefix(&root);
        let inside = below_root.or(file.path.strip_prefix(&wrapper));
        let place = inside.unwrap_or(&file.path).with_file_name(name);
        unpacked.place(file, &place);
    }
    unpacked
}

impl Unpacked {
    fn place(&mut self, file: FoundFile, place: &Path) {
        let placed = &mut self.upload.0;
        let is_below_a_file = place.ancestors().any(|path| placed.contains_key(path));
        let next = placed.range(place.to_owned()..).next();
        let is_a_folder = next.is_some_and(|(path, _)| path.starts_with(place));
        if is_below_a_file || is_a_folder || place.as_os_str().is_empty() {
            let remark = Remark::new(file.path, RemarkKind::Displaced);
            self.remarks.push(remark);
            return;
        }
        if place.file_name() != file.path.file_name() {
            let renamed = RemarkKind::Renamed(name_of(place));
            self.remarks.push(Remark::new(file.path, renamed));
        }
        placed.insert(place.into(), file.bytes);
    }
}

/// The deepest folder that holds all of `files`.
fn common_folder(files: &[FoundFile]) -> PathBuf {
    let Some(first) = files.first() else {
        return PathBuf::new();
    };
    let holds_all = |folder: &&Path| {
        let mut parents = files.iter().filter_map(|file| file.path.parent());
        parents.all(|parent| parent.starts_with(folder))
    };
    let mut folders = first.path.ancestors().skip(1);
    folders.find(holds_all).unwrap_or(Path::new("")).into()
}

/// The file that is named after one of the task's sources, or else the only one of their kind
/// that is no program of the student's own.
fn find_source(files: &[FoundFile], task: &Task) -> Result<Source, Remark> {
    let mut named = Vec::new();
    let mut of_same_kind = Vec::new();
    for (file, found) in files.iter().enumerate() {
        for (entry, wanted) in task.entries.iter().enumerate() {
            let source = Source { file, entry };
            if let Some(likelihood) = likelihood(found, task, entry) {
                named.push((likelihood, source));
            } else if is_of_same_kind(&found.path, &wanted.file)
                && wanted.files.replacement_for(&found.path).is_none()
                && of_same_kind
                    .last()
                    .is_none_or(|last: &Source| last.file != file)
            {
                of_same_kind.push(source);
            }
        }
    }

    let candidates = match named.iter().map(|(likelihood, _)| *likelihood).min() {
        Some(surest) => {
            named.retain(|(likelihood, _)| *likelihood == surest);
            named.into_iter().map(|(_, source)| source).collect()
        }
        None => without_programs(of_same_kind, files),
    };
    let wanted = &task.entries[0].file;
    match candidates[..] {
        [] => Err(Remark::new(wanted, RemarkKind::Missing)),
        [only] => Ok(only),
        _ => {
            let named = candidates.iter().take(NAMED_CANDIDATES);
            let paths = named.map(|source| &files[source.file].path);
            let paths = paths.map(|path| path.display().to_string()).collect();
            Err(Remark::new(wanted, RemarkKind::Undecided(paths)))
        }
    }
}

/// The `candidates` that have no `main`, as the source will not, unless all have one.
fn without_programs(candidates: Vec<Source>, files: &[FoundFile]) -> Vec<Source> {
    let has_main = |source: &Source| {
        let text = String::from_utf8_lossy(&files[source.file].bytes);
        text.lines().any(|line| line.starts_with("int main"))
    };
    let (programs, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(has_main);
    if others.is_empty() { programs } else { others }
}

/// How surely `file` is the source for the task's entry with this index, if it is named after it.
fn likelihood(file: &FoundFile, task: &Task, entry: usize) -> Option<Likelihood> {
    let name = name_of(&file.path);
    let wanted = &task.entries[entry].file;
    let copy = i64::from(copy_number(&name, wanted)?);
    let mut folders = file.path.parent()?.iter();
    Some(Likelihood {
        attachment: Reverse(file.attachment),
        depth: file.path.iter().count(),
        is_outside_task_folder: !folders.any(|name| *name == *task.name || *name == *task.folder),
        entry,
        copy: if file.is_loose { -copy } else { copy },
        is_misspelt: name != *wanted,
    })
}

/// The name that each file had before it was uploaded. Canvas numbers a second `util.h` as it does
/// the source, which still includes it by its old name.
fn original_names(files: &[FoundFile]) -> Vec<String> {
    let is_code = |file: &&FoundFile| {
        let extension = file.path.extension().and_then(OsStr::to_str);
        extension.is_some_and(|extension| CODE_EXTENSIONS.contains(&extension))
    };
    let loose_code = || files.iter().filter(|file| file.is_loose).filter(is_code);
    if loose_code().count() > MAX_SEARCHED_FILES {
        return files.iter().map(|file| name_of(&file.path)).collect();
    }
    let is_mentioned =
        |name: &str| loose_code().any(|file| String::from_utf8_lossy(&file.bytes).contains(name));

    let mut names = Vec::new();
    for file in files {
        let mut name = name_of(&file.path);
        while file.is_loose
            && is_code(&file)
            && let Some((original, _)) = without_number(&name)
            && !is_mentioned(&name)
        {
            name = original;
        }
        names.push(name);
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::toolchain;

    /// Arranges files for a task whose source is called `S.cpp` here. Each holds its own path, or
    /// the text after a `=`. A `9:` before it is its attachment id, and one in a folder is zipped.
    fn arranged(files: &[&str]) -> String {
        let mut task = toolchain::trial_task().unwrap();
        task.name = "task".into();
        task.entries.truncate(1);
        task.entries[0].file = "S.cpp".into();

        let found = |written: &&str| {
            let (attachment, rest) = written.split_once(':').unwrap_or(("", written));
            let (path, text) = rest.split_once('=').unwrap_or((rest, ""));
            FoundFile {
                path: path.into(),
                bytes: format!("{} {text}", path.replace('.', "·")).into(),
                attachment: attachment.parse().ok(),
                is_loose: !path.contains('/'),
            }
        };
        let unpacked = arrange(files.iter().map(found).collect(), &task);
        let mut lines = Vec::new();
        for (place, bytes) in unpacked.upload.0 {
            let text = String::from_utf8(bytes).unwrap();
            let from = text.rsplit_once(' ').unwrap().0.replace('·', ".");
            lines.push(format!("{}<{from}", place.display()));
        }
        for remark in unpacked.remarks {
            match remark.kind {
                RemarkKind::Renamed(_) => {}
                RemarkKind::Undecided(_) => lines.push("undecided".into()),
                kind => lines.push(format!("{kind:?} {}", remark.path)),
            }
        }
        lines.join(", ")
    }

    #[test]
    fn a_renamed_source_is_told_from_the_student_s_own_program() {
        let with_program = arranged(&["Mine.CPP", "try.cpp=\nint main()"]);
        assert!(with_program.starts_with("S.cpp<Mine.CPP, "));
        assert!(arranged(&["mine.cpp", "more.cpp"]).ends_with("undecided"));
    }

    #[test]
    fn the_source_comes_to_the_top_under_its_own_name() {
        let table: [(&[&str], &str); 12] = [
            (&["S-1.cpp"], "S.cpp<S-1.cpp"),
            (&["mine.cpp", "a.pdf"], "S.cpp<mine.cpp, a.pdf<a.pdf"),
            (
                &["z/w/src/S.cpp", "z/w/src/in/u.h", "z/w/a.md"],
                "S.cpp<z/w/src/S.cpp, a.md<z/w/a.md, in/u.h<z/w/src/in/u.h",
            ),
            (&["S.cpp", "S (2).cpp"], "S.cpp<S (2).cpp, Displaced S.cpp"),
            (&["2:S.cpp", "1:S-1.cpp"], "S.cpp<S.cpp, Displaced S-1.cpp"),
            (
                &["z/S.cpp", "z/S (2).cpp"],
                "S (2).cpp<z/S (2).cpp, S.cpp<z/S.cpp",
            ),
            (&["S.cpp", "old/S.cpp"], "S.cpp<S.cpp, old/S.cpp<old/S.cpp"),
            (
                &["b/S.cpp", "task/S.cpp"],
                "S.cpp<task/S.cpp, b/S.cpp<b/S.cpp",
            ),
            (
                &["a/S.cpp", "b/S.cpp"],
                "a/S.cpp<a/S.cpp, b/S.cpp<b/S.cpp, undecided",
            ),
            (
                &["S-1.cpp=u.h,v-2.h", "u-1.h", "v-2.h"],
                "S.cpp<S-1.cpp, u.h<u-1.h, v-2.h<v-2.h",
            ),
            (&["S.cpp", "a", "a/b"], "S.cpp<S.cpp, a<a, Displaced a/b"),
            (&["a.pdf"], "a.pdf<a.pdf, Missing S.cpp"),
        ];
        for (files, expected) in table {
            assert_eq!(arranged(files), expected);
        }
    }
}
