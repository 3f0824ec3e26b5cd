//! A comparison of implementations: for a terminal, for a program, and as a picture.

pub mod data;
pub mod plot;
pub mod text;

use crate::comparison::Comparison;
use crate::spec::{BENCHMARK, Case};
use crate::timing::Bound;

/// To four significant digits.
fn figure(value: f64) -> String {
    let decimals = if value > 0.0 {
        (3.0 - value.log10().floor()).clamp(0.0, 6.0)
    } else {
        0.0
    };
    format!("{value:.*}", decimals as usize)
}

fn duration(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e3, "ms")]
        .into_iter()
        .find(|(scale, _)| seconds * scale >= 1.0)
        .unwrap_or((1e6, "µs"));
    format!("{} {unit}", figure(seconds * scale))
}

/// What a case's speed is told in: operations where the spec counts them, and else bytes.
struct Rate {
    /// Of the unit's numerator, in one call.
    amount: f64,
    unit: &'static str,
}

impl Rate {
    fn of(case: &Case) -> Self {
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

    fn at(&self, seconds: f64) -> f64 {
        if seconds > 0.0 {
            self.amount / seconds
        } else {
            0.0
        }
    }
}

fn bound_name(bound: Bound) -> &'static str {
    match bound {
        Bound::Memory => "memory",
        Bound::Bus => "bus",
        Bound::Arithmetic => "arithmetic",
    }
}

fn case_name(case: &Case) -> &str {
    case.label
        .strip_prefix(BENCHMARK)
        .and_then(|rest| rest.strip_prefix(": "))
        .unwrap_or(&case.label)
}

fn title(Comparison { task, hardware, .. }: &Comparison) -> String {
    format!(
        "{} on {}",
        task.name,
        hardware.gpu.clone().unwrap_or_else(|| hardware.to_string())
    )
}
