//! How a client names its submissions and its command, which the server's result then uses.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a runner tells the server, so that the result reads as its own would. It gets the result as
/// one line of JSON.
#[derive(Clone, Deserialize, Serialize)]
pub struct ClientView {
    /// Each submission, with its path in the upload.
    pub submissions: Vec<Brought>,
    pub group: Option<String>,
    /// Whether the user has named the submissions by their paths.
    pub has_paths: bool,
    pub repeat: RepeatCommand,
}

impl ClientView {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }
}

/// A submission that the user has brought, as opposed to an implementation in `kernels/`.
#[derive(Clone, Deserialize, Serialize)]
pub struct Brought {
    pub name: String,
    /// The name to use if its own is taken, which is its path as the user would type it.
    pub long_name: String,
    /// Its folder or its source.
    pub path: PathBuf,
    /// The function to call in place of the one that the signature names.
    pub function: Option<String>,
}

impl Brought {
    /// The submission at `path`, which has no other name than this.
    pub fn named(name: &str, path: PathBuf) -> Self {
        Self {
            name: name.into(),
            long_name: name.into(),
            path,
            function: None,
        }
    }
}

/// What stands before and after the options with which a finding is shown again.
#[derive(Clone, Deserialize, Serialize)]
pub struct RepeatCommand {
    pub start: String,
    /// It is empty, or starts with a space.
    pub end: String,
}
