//! A spec's tables and keys, as they were written and with their places.
//!
//! Task authors see two things in this file. Every doc comment becomes a description in the JSON
//! Schema, which editors show beside the key. And the TOML reader's errors name the structs, as in
//! "expected struct Input", so other files refer to them as `keys::Input` and so on.

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

pub use super::entry_keys::Entry;
use super::limits::WrittenLimits;
use super::located::Located;
use super::quantity::{Quantities, Quantity};
use super::rules::Rules;
use super::stated_type::StatedType;
use crate::array::ElementType;
use crate::document::NEWEST_FORMAT;

/// The value of `integers` that stands for the whole range of an input's type.
pub const ALL_INTEGERS: &str = "all";

/// A table whose keys are names that the spec's author chose, in the order written.
pub type Named<T> = IndexMap<Located<String>, T>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "A runner task")]
pub struct Spec {
    /// The version of this format.
    // `Document::parse` has checked it already.
    #[serde(default, rename = "format")]
    #[schemars(with = "serde_json::Value", extend("const" = NEWEST_FORMAT))]
    _format: IgnoredAny,

    /// One line, for `runner list`.
    pub title: String,

    /// The task's folder among the submissions. Default: the task's name.
    pub folder: Option<Located<String>>,

    /// The text of the handout.
    #[serde(default)]
    pub statement: String,

    /// Shown by `runner show`.
    #[serde(default)]
    pub hints: Vec<String>,

    /// If false, submissions are checked and not timed.
    #[schemars(extend("default" = true))]
    pub ranked: Option<bool>,

    /// What the type `T` stands for, each in turn.
    #[serde(default)]
    #[schemars(extend("uniqueItems" = true))]
    pub types: Vec<Located<ElementType>>,

    /// One for each accepted file.
    #[schemars(length(min = 1))]
    pub entry: Located<Vec<Entry>>,

    pub inputs: Named<Input>,

    /// An output with an input's name is changed in place.
    #[schemars(extend("minProperties" = 1))]
    pub outputs: Located<Named<Output>>,

    pub reference: Reference,

    pub tolerance: Option<Tolerance>,

    pub launch: Option<Located<Launch>>,

    #[schemars(length(min = 1))]
    pub cases: Located<Vec<Case>>,

    pub bench: Bench,

    /// Further cases, for `runner bench --case NAME` alone.
    #[serde(default)]
    #[schemars(transform = require_name_of_items)]
    pub benchmarks: Vec<Case>,

    #[serde(default)]
    pub limits: WrittenLimits,

    pub rules: Option<Located<Rules>>,
}

// Exactly one key says how the values are drawn. A case may state another such key, and no more.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "input")]
pub struct Input {
    /// Row-major. Without it, the input is one number.
    pub shape: Option<Vec<Located<Quantity>>>,

    #[serde(rename = "type")]
    pub element: Option<StatedType>,

    /// [low, high]
    #[schemars(length(equal = 2))]
    pub uniform: Option<Located<Vec<Located<Quantity>>>>,

    /// [mean, standard deviation]
    #[schemars(length(equal = 2))]
    pub normal: Option<Located<Vec<Located<Quantity>>>>,

    /// [low, high], both included; or "all" that the type holds.
    #[schemars(default, schema_with = "integer_range_schema")]
    pub integers: Option<Located<Quantities>>,

    /// Every element's value.
    pub value: Option<Located<Quantity>>,

    /// Each element's value, row by row.
    pub values: Option<Located<Vec<Located<Quantity>>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "output")]
pub struct Output {
    /// Row-major. One number has [].
    pub shape: Option<Vec<Located<Quantity>>>,

    #[serde(rename = "type")]
    pub element: Option<StatedType>,

    /// What it holds before the call. Default: poison.
    pub initial: Option<Located<Quantity>>,

    pub tolerance: Option<Tolerance>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "reference")]
pub struct Reference {
    /// Index notation that defines every output.
    pub formula: Located<String>,
}

/// |got - want| <= absolute + relative * |want|, for every element.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "tolerance")]
pub struct Tolerance {
    pub absolute: Option<Located<Quantity>>,
    pub relative: Option<Located<Quantity>>,
}

/// How the runner launches a `__global__` entry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "launch")]
pub struct Launch {
    /// One extent, or a list of up to three: x, y and z.
    #[schemars(extend("maxItems" = 3))]
    pub grid: Located<Quantities>,

    /// One extent, or a list of up to three: x, y and z.
    #[schemars(extend("maxItems" = 3))]
    pub block: Located<Quantities>,

    /// Bytes of dynamic shared memory.
    pub shared: Option<Located<Quantity>>,
}

// This is one `[[cases]]` or `[[benchmarks]]` table, which can stand for many cases.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "case")]
pub struct Case {
    pub name: Option<Located<String>>,

    /// A failure here is a warning.
    #[serde(default)]
    pub advisory: bool,

    /// Lists multiply out. A size may name earlier ones and the device's properties.
    pub sizes: Located<Named<Located<Quantities>>>,

    /// Other values, for this case alone.
    #[serde(default)]
    pub inputs: Named<Input>,

    /// Only these of the spec's types.
    #[serde(default)]
    #[schemars(extend("uniqueItems" = true))]
    pub types: Vec<Located<ElementType>>,

    pub launch: Option<Located<Launch>>,
}

/// The case that is timed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "bench")]
pub struct Bench {
    // Lists are read, so that validation can say where they belong.
    #[schemars(with = "Named<Quantity>")]
    pub sizes: Located<Named<Located<Quantities>>>,

    #[serde(default)]
    pub inputs: Named<Input>,

    /// Default: the first of the spec's types.
    #[serde(rename = "type")]
    pub element: Option<Located<ElementType>>,

    pub launch: Option<Located<Launch>>,

    /// What a call must read and write. Default: each array once.
    pub bytes: Option<Located<Quantity>>,

    /// A call's floating-point operations.
    pub flops: Option<Located<Quantity>>,
}

impl Input {
    /// Every quantity that says how its values are drawn.
    pub fn quantities(&self) -> Vec<Located<Quantity>> {
        let mut quantities = Vec::new();
        for list in [&self.uniform, &self.normal, &self.values] {
            quantities.extend(list.iter().flat_map(|list| list.value.clone()));
        }
        quantities.extend(self.value.clone());
        quantities.extend(self.integers.iter().flat_map(Located::to_list));
        quantities
    }
}

impl Launch {
    /// Every quantity of the grid, the block and the shared memory.
    pub fn quantities(&self) -> Vec<Located<Quantity>> {
        let mut quantities = self.grid.to_list();
        quantities.extend(self.block.to_list());
        quantities.extend(self.shared.clone());
        quantities
    }
}

fn integer_range_schema(generator: &mut SchemaGenerator) -> Schema {
    let pair = generator.subschema_for::<[Quantity; 2]>();
    json_schema!({ "anyOf": [pair, { "const": ALL_INTEGERS }] })
}

fn require_name_of_items(list: &mut Schema) {
    let case = list.get("items").cloned();
    let named_case = json!({ "allOf": [case, { "required": ["name"] }] });
    list.insert("items".into(), named_case);
}
