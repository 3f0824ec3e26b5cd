//! The keys of an `[[entry]]`, as they were written. Doc comments here become the JSON Schema's
//! descriptions.

use schemars::JsonSchema;
use serde::Deserialize;

use super::language::Language;
use super::located::Located;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "entry")]
pub struct Entry {
    /// Its ending chooses the toolchain.
    #[schemars(extend("pattern" = source_file_pattern()))]
    pub file: Located<String>,

    /// As in the handout, or as the adapter defines it. Parameter names bind to inputs, outputs and
    /// sizes.
    pub signature: Located<String>,

    /// Patterns for the student's further sources, such as `*.cu` or `src/**/*.cpp`.
    #[serde(default)]
    pub also: Vec<Located<String>>,

    /// The staff's headers and sources. Each replaces a student's file of its name.
    #[serde(default)]
    pub provided: Vec<Located<String>>,

    /// What `runner new` hands out as `file`. In a list, further files may follow it.
    pub starter: Option<Located<Paths>>,

    /// The staff's source that defines `signature`, and calls the student's code.
    pub adapter: Option<Located<String>>,

    /// Where the signature's pointers point. Default: the device in a `.cu` file, and the host in
    /// a `.cpp` file.
    pub memory: Option<Located<Memory>>,

    /// More compiler flags.
    pub flags: Option<Located<Vec<String>>>,

    /// Python gets each array in one dimension.
    #[schemars(extend("default" = false))]
    pub flat: Option<Located<bool>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a path, or a list of paths")]
#[schemars(inline)]
pub enum Paths {
    One(String),
    Several(Vec<String>),
}

impl Paths {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Several(paths) => paths,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Memory {
    Host,
    Device,
}

/// A regular expression for the file names that end in some language's extension.
fn source_file_pattern() -> String {
    format!(r"\.({})$", Language::ALL.map(Language::extension).join("|"))
}
