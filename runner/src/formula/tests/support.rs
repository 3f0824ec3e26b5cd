//! Plans and evaluates formulas for tests. Every formula can use the size `n`, which is 5.

use proptest::test_runner::{Config, RngSeed};

use crate::array::{Array, ElementType, Number};
use crate::document::SpannedError;
use crate::formula::plan::PlanStep;
use crate::formula::{ArrayId, DeclaredArray, Plan, Planner, Sizes, parse_formula};

const TOLERANCE: f64 = 1e-11;

/// An `f64` input of a formula.
pub struct TestInput<'a> {
    name: &'a str,
    shape: Vec<usize>,
    values: &'a [f64],
}

pub fn input<'a>(name: &'a str, shape: &[usize], values: &'a [f64]) -> TestInput<'a> {
    TestInput {
        name,
        shape: shape.to_vec(),
        values,
    }
}

pub struct PlannedFormula {
    pub plan: Plan,
    /// The last array that the formula introduces.
    result: ArrayId,
}

pub fn plan(text: &str, inputs: &[TestInput]) -> Result<PlannedFormula, SpannedError> {
    let declare = |input: &TestInput| DeclaredArray {
        name: input.name.into(),
        element: ElementType::F64,
        shape: input.shape.clone(),
    };
    let declared: Vec<_> = inputs.iter().map(declare).collect();
    let sizes = Sizes::from([("n".into(), 5)]);

    let mut planner = Planner::new(&sizes, &declared, &[]);
    planner.add_formula(&parse_formula(text, &|span| span)?)?;
    let last_name = planner.defined_names().last().unwrap();
    Ok(PlannedFormula {
        result: planner.defined_array(last_name).unwrap(),
        plan: planner.finish(),
    })
}

pub fn matmul_steps(text: &str, inputs: &[TestInput]) -> usize {
    let plan = plan(text, inputs).unwrap().plan;
    plan.steps()
        .filter(|(step, _)| matches!(step, PlanStep::Matmul(_)))
        .count()
}

/// The elements of the last array that the formula introduces.
fn numbers(planned: &PlannedFormula, inputs: &[TestInput]) -> Result<Vec<Number>, SpannedError> {
    let arrays: Vec<_> = inputs
        .iter()
        .map(|input| Array::from_values(ElementType::F64, input.values))
        .collect();
    let result = planned.plan.evaluate(&arrays)?.take(planned.result);
    Ok((0..result.len()).map(|i| result.number(i)).collect())
}

pub fn floats(text: &str, inputs: &[TestInput]) -> Result<Vec<f64>, SpannedError> {
    let numbers = numbers(&plan(text, inputs)?, inputs)?;
    Ok(numbers.into_iter().map(Number::to_f64).collect())
}

/// What [`floats`] gives if the result of no speculative step is used.
pub fn floats_without_speculation(
    text: &str,
    inputs: &[TestInput],
) -> Result<Vec<f64>, SpannedError> {
    let mut planned = plan(text, inputs)?;
    planned.plan.forget_speculative_rules();
    let numbers = numbers(&planned, inputs)?;
    Ok(numbers.into_iter().map(Number::to_f64).collect())
}

pub fn integers(text: &str) -> Vec<i128> {
    let numbers = numbers(&plan(text, &[]).unwrap(), &[]).unwrap();
    numbers.iter().map(|x| x.to_integer().unwrap()).collect()
}

/// Asserts that the formula gives `want`, but for the rounding of sums taken in another order.
#[track_caller]
pub fn assert_gives(text: &str, inputs: &[TestInput], want: impl IntoIterator<Item = f64>) {
    let got = floats(text, inputs).unwrap();
    let want: Vec<f64> = want.into_iter().collect();
    assert_eq!(got.len(), want.len(), "{text}");

    for (position, (got, want)) in got.into_iter().zip(want).enumerate() {
        let is_same = got.to_bits() == want.to_bits();
        let is_near = (got - want).abs() <= TOLERANCE * (1.0 + want.abs()) && want.is_finite();
        assert!(
            is_same || is_near,
            "{text} at {position}: {got} is not {want}"
        );
    }
}

/// The settings of a property test that tries the same `cases` in every run.
pub fn fixed_cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Fixed values from -3 to 3 with no pattern, which differ from one length to another.
pub fn noise(len: usize) -> Vec<f64> {
    (0..len)
        .map(|i| ((i + len) as f64 * 12.9898).sin() * 3.0)
        .collect()
}

/// The elements of the row-major matrix that has `element(row, column)` in each place.
pub fn matrix(rows: usize, columns: usize, element: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..rows * columns)
        .map(|position| element(position / columns, position % columns))
        .collect()
}
