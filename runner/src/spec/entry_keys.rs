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

    /// As in the handout. Parameter names bind to inputs, outputs and sizes.
    pub signature: Located<String>,

    /// Where the signature's pointers point. Default: the device in a `.cu` file, and the host in
    /// a `.cpp` file.
    pub memory: Option<Located<Memory>>,

    /// More compiler flags.
    pub flags: Option<Located<Vec<String>>>,

    /// Python gets each array in one dimension.
    #[schemars(extend("default" = false))]
    pub flat: Option<Located<bool>>,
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
