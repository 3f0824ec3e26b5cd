//! The figures and names that a comparison's tables and plots have in common.

use crate::comparison::Comparison;
use crate::spec::{BENCHMARK, Case};
use crate::timing::Bound;

/// The measure of a case's speed: operations where the spec counts them, and otherwise bytes.
pub struct Throughput {
    /// The teraflops or the gigabytes of one call.
    amount: f64,
    /// `TFLOP/s` or `GB/s`.
    pub unit: &'static str,
}

impl Throughput {
    /// The measure that suits `case`.
    pub fn of(case: &Case) -> Self {
        match case.work.flops {
            Some(flops) => Self {
                amount: flops / 1e12,
                unit: "TFLOP/s",
            },
            None => Self {
                amount: case.work.bytes / 1e9,
                unit: "GB/s",
            },
        }
    }

    /// The speed of a call that takes `seconds`, in [`unit`](Self::unit).
    pub fn at(&self, seconds: f64) -> f64 {
        if seconds > 0.0 {
            self.amount / seconds
        } else {
            0.0
        }
    }
}

/// The name of the resource that sets a case's ceiling.
pub fn bound_name(bound: Bound) -> &'static str {
    match bound {
        Bound::Memory => "memory",
        Bound::Bus => "bus",
        Bound::Arithmetic => "arithmetic",
    }
}

/// A case's label without the `benchmark: ` that most have in a comparison.
pub fn case_name(case: &Case) -> &str {
    let prefix = format!("{BENCHMARK}: ");
    case.label.strip_prefix(&prefix).unwrap_or(&case.label)
}

/// The task and the GPU, or the processor if the task uses no GPU.
pub fn title(comparison: &Comparison) -> String {
    let task = &comparison.task.name;
    match &comparison.hardware.gpu {
        Some(gpu) => format!("{task} on {gpu}"),
        None => format!("{task} on {}", comparison.hardware),
    }
}
