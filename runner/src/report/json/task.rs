//! Tasks in the JSON output.

use std::ops::Not;

use indexmap::IndexMap;
use serde::Serialize;

use super::points::RubricJson;
use crate::array::{ElementType, Number};
use crate::course::Scoring;
use crate::formula::Sizes;
use crate::spec::{
    Case, CaseInput, CaseOutput, CaseRole, Distribution, EntryPoint, Form, InputValues,
    KernelLaunch, Language, ProgramLanguage, Rule, Task, WrittenTolerance,
};

/// A task in brief, as `list` prints it.
#[derive(Serialize)]
pub struct TaskJson<'a> {
    task: &'a str,
    title: &'a str,
    folder: &'a str,
    entries: Vec<EntryJson<'a>>,
    ranked: bool,
    benchmark: &'a Sizes,
}

impl<'a> From<&'a Task> for TaskJson<'a> {
    fn from(task: &'a Task) -> Self {
        Self {
            task: &task.name,
            title: &task.title,
            folder: &task.folder,
            entries: task.entries.iter().map(EntryJson::from).collect(),
            ranked: task.ranked,
            benchmark: &task.bench.sizes,
        }
    }
}

#[derive(Serialize)]
struct EntryJson<'a> {
    file: &'a str,
    language: Language,
    form: Form,
    signature: &'a str,
    also: Vec<&'a str>,
    provided: Vec<&'a str>,
    adapter: Option<&'a str>,
}

impl<'a> From<&'a EntryPoint> for EntryJson<'a> {
    fn from(entry: &'a EntryPoint) -> Self {
        Self {
            file: &entry.file,
            language: entry.language,
            form: entry.form,
            signature: &entry.signature.text,
            also: entry.files.also.iter().map(glob::Pattern::as_str).collect(),
            provided: entry
                .files
                .provided
                .iter()
                .map(|file| &*file.path)
                .collect(),
            adapter: entry.files.adapter.as_ref().map(|file| &*file.path),
        }
    }
}

/// A task in full, as `show` prints it.
#[derive(Serialize)]
pub struct TaskDetailsJson<'a> {
    #[serde(flatten)]
    brief: TaskJson<'a>,
    statement: &'a str,
    formula: Option<&'a str>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    programs: IndexMap<&'static str, ProgramJson<'a>>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    lengths: &'a IndexMap<String, String>,
    tolerance: ToleranceJson<'a>,
    own_tolerances: IndexMap<&'a str, ToleranceJson<'a>>,
    cases: Vec<CaseJson<'a>>,
    benchmarks: Vec<CaseJson<'a>>,
    limits: LimitsJson,
    rules: RulesJson<'a>,
    hints: &'a [String],
    rubric: RubricJson<'a>,
}

impl<'a> TaskDetailsJson<'a> {
    /// The details of `task`, of which one call may take `call_limit` seconds.
    pub fn new(task: &'a Task, scoring: &'a Scoring, call_limit: f64) -> Self {
        let mut own_tolerances = IndexMap::new();
        for (output, tolerance) in &task.own_tolerances {
            own_tolerances.insert(output.as_str(), ToleranceJson::from(tolerance));
        }
        let mut programs = IndexMap::new();
        for program in task.bench.programs.iter() {
            let described = ProgramJson {
                file: &program.source.path,
                language: program.language,
            };
            programs.insert(program.role.name(), described);
        }
        Self {
            brief: TaskJson::from(task),
            statement: &task.statement,
            formula: task.formula.as_deref(),
            programs,
            lengths: &task.lengths,
            tolerance: ToleranceJson::from(&task.tolerance),
            own_tolerances,
            cases: task.all_cases().map(CaseJson::from).collect(),
            benchmarks: task.named_benchmarks.iter().map(CaseJson::from).collect(),
            limits: LimitsJson {
                seconds: call_limit,
            },
            rules: RulesJson {
                require: &task.rules.require,
                forbid: &task.rules.forbid,
            },
            hints: &task.hints,
            rubric: RubricJson::from(scoring),
        }
    }
}

#[derive(Serialize)]
struct ProgramJson<'a> {
    file: &'a str,
    language: ProgramLanguage,
}

#[derive(Serialize)]
struct LimitsJson {
    seconds: f64,
}

#[derive(Serialize)]
struct RulesJson<'a> {
    require: &'a [Rule],
    forbid: &'a [Rule],
}

#[derive(Serialize)]
struct ToleranceJson<'a> {
    absolute: Option<&'a str>,
    relative: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mismatches: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    norm: Option<&'a str>,
}

impl<'a> From<&'a WrittenTolerance> for ToleranceJson<'a> {
    fn from(tolerance: &'a WrittenTolerance) -> Self {
        Self {
            absolute: tolerance.absolute.as_deref(),
            relative: tolerance.relative.as_deref(),
            mismatches: tolerance.mismatches.as_deref(),
            norm: tolerance.norm.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct CaseJson<'a> {
    case: &'a str,
    role: CaseRole,
    sizes: &'a Sizes,
    work: WorkJson,
    launch: Option<LaunchJson>,
    inputs: IndexMap<&'a str, InputJson<'a>>,
    outputs: IndexMap<&'a str, OutputJson<'a>>,
}

impl<'a> From<&'a Case> for CaseJson<'a> {
    fn from(case: &'a Case) -> Self {
        let inputs = case
            .inputs
            .iter()
            .map(|input| (input.array.name.as_str(), input.into()));
        let outputs = case
            .outputs
            .iter()
            .map(|output| (output.array.name.as_str(), output.into()));
        Self {
            case: &case.label,
            role: case.role,
            sizes: &case.sizes,
            work: WorkJson {
                bytes: case.work.bytes,
                flops: case.work.flops,
            },
            launch: case.launch.as_ref().map(LaunchJson::from),
            inputs: inputs.collect(),
            outputs: outputs.collect(),
        }
    }
}

#[derive(Serialize)]
struct WorkJson {
    bytes: f64,
    flops: Option<f64>,
}

#[derive(Serialize)]
struct LaunchJson {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
}

impl From<&KernelLaunch> for LaunchJson {
    fn from(launch: &KernelLaunch) -> Self {
        let geometry = launch.geometry;
        Self {
            grid: geometry.grid,
            block: geometry.block,
            shared_bytes: geometry.shared_bytes,
        }
    }
}

#[derive(Serialize)]
struct InputJson<'a> {
    #[serde(rename = "type")]
    element: ElementType,
    shape: &'a [usize],
    #[serde(flatten)]
    values: ValuesJson<'a>,
    #[serde(skip_serializing_if = "Not::not")]
    hidden: bool,
}

/// One field, whose name says where the values come from.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ValuesJson<'a> {
    Uniform([f64; 2]),
    Normal([f64; 2]),
    Integers([i128; 2]),
    Value(Number),
    Values(&'a [Number]),
    Formula(&'a str),
    File(&'a str),
    Generated(bool),
}

impl<'a> From<&'a Distribution> for ValuesJson<'a> {
    fn from(distribution: &'a Distribution) -> Self {
        match distribution {
            Distribution::Uniform(low, high) => ValuesJson::Uniform([*low, *high]),
            Distribution::Normal(mean, deviation) => ValuesJson::Normal([*mean, *deviation]),
            Distribution::Integers(low, high) => ValuesJson::Integers([*low, *high]),
            Distribution::Value(value) => ValuesJson::Value(*value),
            Distribution::Literal(values) => ValuesJson::Values(values),
        }
    }
}

impl<'a> From<&'a CaseInput> for InputJson<'a> {
    fn from(input: &'a CaseInput) -> Self {
        let values = match &input.values {
            InputValues::Drawn(distribution) => distribution.into(),
            InputValues::Derived(derivation) => ValuesJson::Formula(&derivation.formula),
            InputValues::File(data) => ValuesJson::File(&data.file.path),
            InputValues::Generated => ValuesJson::Generated(true),
        };
        Self {
            element: input.array.element,
            shape: &input.array.shape,
            values,
            hidden: input.is_hidden,
        }
    }
}

#[derive(Serialize)]
struct OutputJson<'a> {
    #[serde(rename = "type")]
    element: ElementType,
    shape: &'a [usize],
    initial: Option<Number>,
    #[serde(skip_serializing_if = "Not::not")]
    any_order: bool,
    #[serde(skip_serializing_if = "Not::not")]
    checked: bool,
}

impl<'a> From<&'a CaseOutput> for OutputJson<'a> {
    fn from(output: &'a CaseOutput) -> Self {
        Self {
            element: output.array.element,
            shape: &output.array.shape,
            initial: output.initial,
            any_order: output.has_any_order(),
            checked: output.is_checked,
        }
    }
}
