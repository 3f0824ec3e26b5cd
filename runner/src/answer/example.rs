//! A task's worked example: a small case whose inputs are round numbers.

use super::call_data::{CallData, Problem};
use super::inputs::InputMaker;
use super::program_call::Assurance;
use super::programs::{ProgramRunner, StaffError};
use super::small_case::SmallCase;
use crate::array::Number;
use crate::spec::{Case, Distribution, InputValues, Task};

/// Everybody sees the same example.
const SEED: u64 = 1;

/// Draws round inputs for `case`, which must [fit](SmallCase::fits), and has the reference answer.
pub fn worked_example(
    task: &Task,
    mut case: Case,
    programs: &dyn ProgramRunner,
) -> Result<SmallCase, StaffError> {
    for number in 0..case.inputs.len() {
        if let Some(values) = round_values(maker(&case, programs), number) {
            case.inputs[number].values = InputValues::Drawn(Distribution::Literal(values));
        }
    }
    let data = CallData::new(maker(&case, programs), Assurance::Basic)?;
    Ok(SmallCase::posed(Problem {
        task,
        case: &case,
        data: &data,
        earlier: &[],
        programs,
    }))
}

fn maker<'a>(case: &'a Case, programs: &'a dyn ProgramRunner) -> InputMaker<'a> {
    InputMaker {
        case,
        seed: SEED,
        call: 0,
        programs,
    }
}

/// Round values for the input with this number, if it is drawn in floating point and is shown.
fn round_values(maker: InputMaker, number: usize) -> Option<Vec<Number>> {
    let input = &maker.case.inputs[number];
    if input.is_hidden {
        return None;
    }
    let (low, high) = match *input.values.distribution()? {
        Distribution::Uniform(low, high) => (low, high),
        Distribution::Normal(mean, deviation) => (mean - 3.0 * deviation, mean + 3.0 * deviation),
        _ => return None,
    };
    let drawn = maker.drawn(number)?.array();
    let rounded = (0..drawn.len()).map(|at| round_within(drawn.number(at).to_f64(), low, high));
    Some(rounded.map(Number::Float).collect())
}

/// `value` on a grid of a power of ten that has from 10 to 100 steps between `low` and `high`. It
/// never becomes one of those ends, which a task may count on not to be drawn.
fn round_within(value: f64, low: f64, high: f64) -> f64 {
    if low >= high {
        return value;
    }
    let step = 10f64.powf((high - low).log10().floor() - 1.0);
    let least = (low / step).round() + 1.0;
    let most = (high / step).round() - 1.0;
    // Adding zero turns -0 into 0.
    (value / step).round().clamp(least, most) * step + 0.0
}

#[cfg(test)]
mod tests {
    use super::round_within;

    #[test]
    fn a_round_value_stays_inside_its_range() {
        for (value, low, high, rounded) in [
            (312.7, -1000.0, 1000.0, 300.0),
            (999.9, -1000.0, 1000.0, 900.0),
            (0.001, 0.0, 1.0, 0.1),
            (-0.01, -1.0, 1.0, 0.0),
            (199.4, 195.0, 205.0, 199.0),
            (2.5, 2.5, 2.5, 2.5),
        ] {
            assert_eq!(round_within(value, low, high), rounded);
        }
    }
}
