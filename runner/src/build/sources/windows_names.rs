//! Recognises an `#include` that works only on Windows, where letter case does not count and a
//! backslash separates folders.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::machine::folders;
use crate::outcome::faults::build::WindowsSpelling;

/// A path in the form in which Windows compares it: in lower case, with one kind of slash.
pub fn fold(path: &Path) -> PathBuf {
    let with_slashes = path.to_string_lossy().replace('\\', "/");
    with_slashes.to_lowercase().into()
}

/// What follows any `./` and `../` at the start of an included name.
pub fn without_leading_dots(name: &str) -> &str {
    name.trim_start_matches(['.', '/', '\\'])
}

/// The file that Windows would take for `name`, by its path inside `folder`.
pub fn find(folder: &Path, name: &Path) -> Option<PathBuf> {
    try_find(folder, &fold(name)).unwrap_or_else(|error| {
        // The answer serves only for a hint.
        tracing::debug!("not looking for other spellings of an include: {error}");
        None
    })
}

fn try_find(top: &Path, folded: &Path) -> Result<Option<PathBuf>> {
    let (Some(folded_folder), Some(folded_name)) = (folded.parent(), folded.file_name()) else {
        return Ok(None);
    };

    let mut folder = top.to_owned();
    let mut relative = PathBuf::new();
    for part in folded_folder.iter().filter(|part| *part != ".") {
        let subfolders = folders::subfolders(&folder)?;
        let Some(inner) = subfolders.into_iter().find(|path| is_called(path, part)) else {
            return Ok(None);
        };
        relative.extend(inner.file_name());
        folder = inner;
    }

    for path in folders::entries(&folder)? {
        if is_called(&path, folded_name) && path.is_file() {
            relative.extend(path.file_name());
            return Ok(Some(relative));
        }
    }
    Ok(None)
}

fn is_called(path: &Path, folded_name: &OsStr) -> bool {
    fold(Path::new(&folders::name_of(path))) == folded_name
}

/// What is peculiar to Windows in an `#include` of `written`, which the compiler did not find.
/// `on_disk` is the file that Windows would have taken.
pub fn mistake(written: &str, on_disk: Option<PathBuf>) -> Option<WindowsSpelling> {
    let with_slashes = written.replace("\\\\", "/").replace('\\', "/");
    let spelling = WindowsSpelling {
        has_backslashes: with_slashes != written,
        file_in_other_case: on_disk
            .filter(|file| !file.ends_with(without_leading_dots(&with_slashes))),
    };
    if !spelling.has_backslashes && spelling.file_in_other_case.is_none() {
        return None;
    }
    Some(spelling)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn letter_case_and_backslashes_are_told_apart() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("Parts")).unwrap();
        fs::write(folder.path().join("Parts/factor.h"), "").unwrap();

        let spelling = |has_backslashes, file: Option<&str>| WindowsSpelling {
            has_backslashes,
            file_in_other_case: file.map(PathBuf::from),
        };
        let real_name = Some("Parts/factor.h");
        for (written, expected) in [
            ("parts/Factor.H", Some(spelling(false, real_name))),
            (r"Parts\factor.h", Some(spelling(true, None))),
            (r".\\parts\\factor.h", Some(spelling(true, real_name))),
            ("Parts/other.h", None),
        ] {
            let on_disk = find(folder.path(), Path::new(written));
            assert_eq!(mistake(written, on_disk), expected, "{written}");
        }
    }
}
