//! One case: the spec's arrays, formula and tolerances at one set of sizes and one type.

use indexmap::IndexMap;
use serde::Serialize;

use super::inputs::{CaseInput, InputValues};
use super::launch::KernelLaunch;
use super::outputs::CaseOutput;
use crate::array::ElementType;
use crate::document::Span;
use crate::formula::{Plan, Sizes};
use crate::spec::programs::StaffPrograms;

/// All that is needed to draw the inputs of a call, to make it, and to judge its outputs.
#[derive(Debug)]
pub struct Case {
    /// The name of its table in the spec, which several cases may share.
    pub name: Option<String>,
    /// Its name, type, sizes and own launch, as in `large logits: rows=64 cols=1024`. A label is
    /// unique in the task, and the same on every GPU. A hidden case's is as in `hidden case 2`.
    pub label: String,
    /// The label that a hidden case would otherwise have. Only the staff may see it.
    pub secret_label: Option<String>,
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
    /// The numbers of the inputs, each after those that it is made from.
    pub input_order: Vec<usize>,
    pub outputs: Vec<CaseOutput>,
    /// The task's generator, reference and checker, where those are programs.
    pub programs: StaffPrograms,
    /// Computes the expected values and the tolerances from the inputs. With a reference program,
    /// it takes that program's outputs after the inputs, and computes only the tolerances.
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

/// What one call must do, by the spec's count.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Workload {
    /// The bytes that it must read and write.
    pub bytes: f64,
    /// Its floating-point operations, if the spec counts them.
    pub flops: Option<f64>,
}

impl Case {
    /// Whether students may know nothing of it.
    pub fn is_hidden(&self) -> bool {
        self.secret_label.is_some()
    }

    /// The plan of each derived input, and then the reference's.
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        let of_inputs = self.inputs.iter().filter_map(|input| match &input.values {
            InputValues::Derived(derivation) => Some(&derivation.plan),
            _ => None,
        });
        of_inputs.chain([&self.plan])
    }

    /// An estimate of the time that the formulas of one call take on one core.
    pub fn core_seconds(&self) -> f64 {
        self.plans().map(Plan::core_seconds).sum()
    }

    /// The number of the input that is changed in place into the output with this number, if any is.
    pub fn input_changed_into(&self, output: usize) -> Option<usize> {
        let name = &self.outputs[output].array.name;
        let mut inputs = self.inputs.iter();
        inputs.position(|input| input.array.name == *name)
    }
}
