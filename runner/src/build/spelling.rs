//! An `#include` that works on Windows, where letter case does not count and a backslash separates folders.

use std::path::{Path, PathBuf};

use crate::machine::folders;

/// A name as Windows compares it.
pub fn folded(name: &Path) -> PathBuf {
    name.to_string_lossy()
        .replace('\\', "/")
        .to_lowercase()
        .into()
}

/// The file in `folder` that Windows would take for `name`. It serves only a hint, so an unreadable folder has none.
pub fn on_disk(folder: &Path, name: &Path) -> Option<PathBuf> {
    let wanted = folded(name);
    let is_called =
        |path: &PathBuf, part: &std::ffi::OsStr| folded(Path::new(&folders::name_of(path))) == part;
    let mut inside = folder.to_owned();
    for part in wanted.parent()?.iter().filter(|part| *part != ".") {
        inside = folders::subfolders(&inside)
            .ok()?
            .into_iter()
            .find(|path| is_called(path, part))?;
    }
    let file_name = wanted.file_name()?;
    let file = folders::entries(&inside)
        .ok()?
        .into_iter()
        .find(|path| is_called(path, file_name) && path.is_file())?;
    Some(file.strip_prefix(folder).ok()?.to_owned())
}

/// The cause and the next step, for a header that was not found as `written`.
pub fn mistake(written: &str, on_disk: Option<&Path>) -> Option<(String, String)> {
    let with_slashes = written.replace("\\\\", "/").replace('\\', "/");
    let mut causes = Vec::new();
    let mut steps = Vec::new();
    if with_slashes != written {
        causes.push("a backslash does not separate folders on Linux".to_owned());
        steps.push("write `/` between folders");
    }
    if let Some(on_disk) = on_disk.filter(|on_disk| !on_disk.ends_with(plain_end(&with_slashes))) {
        causes.push(format!(
            "the file is `{}`, and letter case counts on Linux",
            on_disk.display()
        ));
        steps.push("spell the `#include` exactly as the file is named");
    }
    if causes.is_empty() {
        return None;
    }
    Some((causes.join("; "), steps.join(", and ")))
}

/// What follows any `./` and `../` at the start.
pub fn plain_end(name: &str) -> &str {
    name.trim_start_matches(['.', '/', '\\'])
}
