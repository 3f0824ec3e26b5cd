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

    /// `runner show --hint` gives these one at a time.
    #[serde(default)]
    pub hints: Vec<String>,

    /// The sizes of the worked example in `runner show`, as in "rows=2 cols=3". Empty for none.
    pub example: Option<String>,

    /// The task's place in the order to learn by, which `runner list` follows.
    pub lesson: Option<u32>,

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

    #[serde(default)]
    pub inputs: Named<Input>,

    /// An output with an input's name is changed in place.
    #[schemars(extend("minProperties" = 1))]
    pub outputs: Located<Named<Output>>,

    /// Makes the inputs that have no values of their own.
    pub generator: Option<Program>,

    /// Gives the expected values. It may be left out if there is a checker.
    pub reference: Option<Located<Reference>>,

    /// Judges the outputs that it takes, where several answers are right.
    pub checker: Option<Program>,

    pub tolerance: Option<Tolerance>,

    pub launch: Option<Located<Launch>>,

    #[schemars(length(min = 1))]
    pub cases: Located<Vec<Case>>,

    pub bench: Bench,

    /// Further cases, for `runner bench --case NAME`. Those with points are graded too.
    #[serde(default)]
    #[schemars(transform = require_name_of_items)]
    pub benchmarks: Vec<Case>,

    /// What the hidden cases earn that `runner handout` has taken out of this copy.
    #[schemars(with = "Option<f64>")]
    pub withheld_points: Option<Located<Quantity>>,

    #[serde(default)]
    pub limits: WrittenLimits,

    pub rules: Option<Located<Rules>>,

    #[serde(default)]
    pub lint: Lint,
}

// One key says where the values come from, or none if the generator makes them. A case may state
// another such key, and no more.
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

    /// Index notation that defines this input from others.
    pub formula: Option<Located<String>>,

    /// A .npy, .png, .jpg, .ppm or .pgm file, or raw elements. The path is relative to the spec.
    pub file: Option<Located<String>>,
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

    /// Only so many rows count: an output's name, or a formula.
    pub length: Option<Located<Quantity>>,

    pub order: Option<Located<Order>>,

    pub tolerance: Option<Tolerance>,
}

/// Whether an output's rows must be in the reference's order.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "order")]
pub enum Order {
    Same,
    Any,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "reference")]
pub struct Reference {
    /// Index notation that defines every output.
    pub formula: Option<Located<String>>,

    /// In place of a formula: a .rs, .cpp or .py file. The path is relative to the spec.
    pub file: Option<Located<String>>,

    /// The function in that file. Parameter names bind to inputs, outputs and sizes.
    pub signature: Option<Located<String>>,

    /// More compiler flags.
    pub flags: Option<Located<Vec<String>>>,

    /// For one call. Default: 60.
    pub seconds: Option<Located<f64>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "program")]
pub struct Program {
    /// A .rs, .cpp or .py file. The path is relative to the spec.
    pub file: Located<String>,

    /// The function in that file. Parameter names bind to inputs, outputs and sizes.
    pub signature: Located<String>,

    /// More compiler flags.
    pub flags: Option<Located<Vec<String>>>,

    /// For one call. Default: 60.
    pub seconds: Option<Located<f64>>,
}

/// |got - want| <= absolute + relative * |want|, for every element.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "tolerance")]
pub struct Tolerance {
    pub absolute: Option<Located<Quantity>>,
    pub relative: Option<Located<Quantity>>,

    /// So many elements may miss.
    pub mismatches: Option<Located<Quantity>>,

    /// A bound on the Euclidean norm of the error, over that of the expected values.
    pub norm: Option<Located<Quantity>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "lint")]
pub struct Lint {
    /// The answers that take no work and that this task accepts.
    #[serde(default)]
    pub allow: Vec<Waiver>,

    /// The sizes that cannot be just any number, and so need not leave every remainder.
    #[serde(default)]
    pub restricted_sizes: Vec<Located<String>>,
}

/// An answer that takes no work: all zeros, one constant, an input, or the previous call's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "shortcut")]
pub enum Waiver {
    Zeros,
    Constant,
    Input,
    Previous,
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

    /// For passing at every size. In [[benchmarks]], a formula for the time at each.
    pub points: Option<Located<Quantity>>,

    /// It counts, and no student sees its name, sizes or values.
    #[serde(default)]
    pub hidden: bool,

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

    /// What a time earns: a formula of `seconds`, `ref`, `fast`, `best` and the sizes.
    pub points: Option<Located<Quantity>>,
}

impl Spec {
    /// The reference's formula, if it has one.
    pub fn formula(&self) -> Option<&Located<String>> {
        self.reference.as_ref()?.formula.as_ref()
    }

    /// The formula of each derived input, whether the spec or a case states it.
    pub fn input_formulas(&self) -> impl Iterator<Item = &Located<String>> {
        let tables = self.cases.iter().chain(&self.benchmarks);
        let of_cases = tables.map(|case| &case.inputs);
        let all = of_cases.chain([&self.inputs, &self.bench.inputs]);
        all.flat_map(IndexMap::values)
            .filter_map(|input| input.formula.as_ref())
    }

    /// The number of the output that is the `length` of `output`, if that is an output's name.
    pub fn length_output(&self, output: &Output) -> Option<usize> {
        let length = output.length.as_ref()?.to_string();
        self.outputs.get_index_of(length.as_str())
    }
}

impl Waiver {
    /// Its name in a spec.
    pub fn name(self) -> &'static str {
        match self {
            Self::Zeros => "zeros",
            Self::Constant => "constant",
            Self::Input => "input",
            Self::Previous => "previous",
        }
    }
}

impl Output {
    pub fn has_any_order(&self) -> bool {
        self.order.as_deref() == Some(&Order::Any)
    }
}

impl Input {
    /// Whether any key says where its values come from.
    pub fn has_values(&self) -> bool {
        self.value_key_count() > 0
    }

    /// The number of keys that say where its values come from.
    pub fn value_key_count(&self) -> usize {
        let keys = [
            self.uniform.is_some(),
            self.normal.is_some(),
            self.integers.is_some(),
            self.value.is_some(),
            self.values.is_some(),
            self.formula.is_some(),
            self.file.is_some(),
        ];
        keys.into_iter().filter(|&is_stated| is_stated).count()
    }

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
