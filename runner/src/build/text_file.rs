//! Files that the runner generates or embeds.

/// A file that the runner generates or embeds, before it is written anywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextFile {
    /// The file's path inside the folder that it will be written to.
    pub name: String,
    /// The file's contents.
    pub text: String,
}

impl TextFile {
    /// A file with this name and these contents.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
        }
    }
}
