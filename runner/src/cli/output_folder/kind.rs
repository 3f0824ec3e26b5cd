//! What sets one kind of generated folder apart from another.

use std::path::Path;

use crate::error::Result;

/// A kind of folder that the runner generates. No folder is of two kinds.
pub struct FolderKind {
    /// The name of the manifest's file, which also marks the folder as one of this kind.
    pub manifest: &'static str,
    /// What the folder holds, as in "the site would replace index.html".
    pub noun: &'static str,
    /// How the user names the folder, as in "give --output another folder".
    pub argument: &'static str,
    /// Says who wrote a file that the manifest does not list. With none, it was the instructor.
    pub recognise: Option<Recognise>,
}

/// Says who wrote a file, given the folder and the file's path within it.
pub type Recognise = fn(&Path, &str) -> Result<Author>;

/// Whose work is at a path in a generated folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// There is no file.
    Nobody,
    /// The file is as the runner wrote it.
    Runner,
    /// The runner wrote it, and it has since been edited or moved.
    Both,
    /// The runner did not write it.
    Instructor,
}
