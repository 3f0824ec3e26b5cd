//! One case: the spec's arrays, formula and tolerances at one set of sizes and one type.

use indexmap::IndexMap;
use serde::Serialize;

use super::distribution::Distribution;
use super::launch::KernelLaunch;
use crate::array::{ElementType, Number};
use crate::document::Span;
use crate::formula::{ArrayId, DeclaredArray, Plan, Sizes};

/// All that is needed to draw the inputs of a call, to make it, and to judge its outputs.
#[derive(Debug)]
pub struct Case {
    /// The name of its table in the spec, which several cases may share.
    pub name: Option<String>,
    /// Its name, type, sizes and own launch, as in `large logits: rows=64 cols=1024`. A label is
    /// unique in the task, and the same on every GPU.
    pub label: String,
    pub role: CaseRole,
    /// What `T` stands for, in a spec with `types`.
    pub element: Option<ElementType>,
    pub sizes: Sizes,
    /// The sizes as the label has them: one that depends on the GPU is shown as its formula.
    pub shown_sizes: IndexMap<String, String>,
    /// How the runner launches an entry point that is a kernel.
    pub launch: Option<KernelLaunch>,
    /// Whether a size or the launch depends on the GPU's properties.
    pub names_device: bool,
    pub inputs: Vec<CaseInput>,
    pub outputs: Vec<CaseOutput>,
    /// Computes the expected values and the tolerances from the inputs.
    pub plan: Plan,
    /// A key for sharing test data within one run. Cases that agree in it, in whichever task, get
    /// the same inputs and expect the same outputs. It is never stored.
    pub problem: String,
    pub work: Workload,
    /// Where its sizes are in the spec, to point at when the reference turns out to be faulty.
    pub span: Span,
}

/// What a case is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseRole {
    /// A submission must pass it.
    Required,
    /// A failure in it is a warning.
    Advisory,
    /// It is timed.
    Benchmark,
}

/// One input of a case, and how its values are drawn.
#[derive(Clone, Debug)]
pub struct CaseInput {
    pub array: DeclaredArray,
    pub values: Distribution,
}

/// One output of a case, and the arrays of the case's plan that judge it.
#[derive(Debug)]
pub struct CaseOutput {
    pub array: DeclaredArray,
    /// What every element holds before the call, if that is not poison or an input.
    pub initial: Option<Number>,
    /// The values that it should have.
    pub expected: ArrayId,
    /// The absolute tolerance of each element, or one for them all.
    pub absolute: ArrayId,
    /// The relative tolerance of each element, or one for them all.
    pub relative: ArrayId,
}

/// What one call must do, by the spec's count.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Workload {
    /// The bytes that it must read and write.
    pub bytes: f64,
    /// Its floating-point operations, if the spec counts them.
    pub flops: Option<f64>,
}
