//! Lists the files that `new` and `init` have made or kept.

use serde::Serialize;

use crate::course::ScaffoldedFile;
use crate::machine::folders;
use crate::report::escape;

/// A file in the JSON output of `new` and `init`.
#[derive(Serialize)]
pub struct FileJson {
    path: String,
    created: bool,
}

/// Each file's path, and whether it was made now, for the JSON output.
pub fn to_json(files: &[ScaffoldedFile]) -> Vec<FileJson> {
    files
        .iter()
        .map(|file| FileJson {
            path: folders::shown(&file.path),
            created: file.is_new,
        })
        .collect()
}

/// A line for each file, which says whether it was made now or was there already.
pub fn to_text(files: &[ScaffoldedFile]) -> String {
    let mut text = String::new();
    for file in files {
        let action = if file.is_new { "created" } else { "kept   " };
        text += &format!(
            "{action} {}\n",
            escape::terminal(&folders::shown(&file.path))
        );
    }
    text
}
