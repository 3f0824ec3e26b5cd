//! Makes the rubric from the `points` of a spec.

use indexmap::{IndexMap, IndexSet};

use super::definition::{Rubric, ScoredBenchmark, ScoredTable};
use super::points::MAX_POINTS;
use super::speed::SpeedFormula;
use crate::document::{Document, SpannedError};
use crate::spec::cases::{Case, TaskCases, hidden_label};
use crate::spec::keys;
use crate::spec::located::Located;
use crate::spec::quantity::Quantity;
use crate::spec::stated_type::GENERIC_TYPE;

/// A table's label lists at most so many values of one size.
const MOST_VALUES_IN_A_LABEL: usize = 8;

/// The rubric of `spec`, which is written in `document` and has these `cases`.
pub fn build_rubric(
    spec: &keys::Spec,
    cases: &TaskCases,
    document: &Document,
) -> Result<Rubric, SpannedError> {
    let mut rubric = Rubric {
        tables: scored_tables(spec, cases)?,
        withheld: fixed_points(spec.withheld_points.as_ref())?,
        ..Rubric::default()
    };

    let mut timed = vec![(&cases.bench, spec.bench.points.as_ref())];
    for stated in spec.benchmarks.iter().filter(|it| it.points.is_some()) {
        for case in cases_of(stated, &cases.named_benchmarks) {
            timed.push((case, stated.points.as_ref()));
        }
    }
    for (index, (case, points)) in timed.into_iter().enumerate() {
        let formula = points.map(|points| speed_formula(points, case, spec, document));
        rubric.benchmarks.push(ScoredBenchmark {
            label: case.label.clone(),
            is_main: index == 0,
            formula: formula.transpose()?,
        });
    }

    rubric.is_stated = spec.cases.iter().any(|stated| stated.points.is_some())
        || spec.withheld_points.is_some()
        || rubric.formulas().next().is_some();
    Ok(rubric)
}

fn scored_tables(spec: &keys::Spec, cases: &TaskCases) -> Result<Vec<ScoredTable>, SpannedError> {
    let mut tables = Vec::new();
    let mut hidden_count = 0;
    for stated in spec.cases.iter() {
        let own_cases;
        let label;
        if stated.hidden {
            hidden_count += 1;
            own_cases = cases_of(stated, &cases.hidden);
            label = hidden_label(hidden_count);
        } else {
            own_cases = cases_of(stated, &cases.public);
            label = table_label(&own_cases);
        }
        tables.push(ScoredTable {
            label,
            cases: own_cases.iter().map(|case| case.label.clone()).collect(),
            role: stated.role(),
            is_hidden: stated.hidden,
            points: fixed_points(stated.points.as_ref())?,
        });
    }
    Ok(tables)
}

/// Those of `cases` that the table `stated` has made.
fn cases_of<'c>(stated: &keys::Case, cases: &'c [Case]) -> Vec<&'c Case> {
    let is_own = |case: &&Case| case.span == stated.sizes.span;
    cases.iter().filter(is_own).collect()
}

/// The label of a table with these `cases`, as in `ragged: T=f32,f64 n=1,31,33`.
fn table_label(cases: &[&Case]) -> String {
    if let [only] = cases {
        return only.label.clone();
    }
    let mut choices = IndexMap::<&str, IndexSet<&str>>::new();
    for case in cases {
        if let Some(element) = case.element {
            let types = choices.entry(GENERIC_TYPE).or_default();
            types.insert(element.name());
        }
        for (size, value) in &case.shown_sizes {
            choices.entry(size).or_default().insert(value);
        }
    }

    let mut words = Vec::new();
    if let Some(name) = cases.first().and_then(|case| case.name.as_ref()) {
        words.push(format!("{name}:"));
    }
    for (size, values) in choices {
        let mut values = Vec::from_iter(values);
        if values.len() > MOST_VALUES_IN_A_LABEL {
            values.splice(MOST_VALUES_IN_A_LABEL - 1..values.len() - 1, ["..."]);
        }
        words.push(format!("{size}={}", values.join(",")));
    }
    words.join(" ")
}

/// The points that are `stated` as a number, or 0 if none are.
fn fixed_points(stated: Option<&Located<Quantity>>) -> Result<f64, SpannedError> {
    let Some(stated) = stated else {
        return Ok(0.0);
    };
    let Quantity::Number(number) = stated.value else {
        let help = "write it without quotes; a formula for speed belongs in [bench] or \
                    [[benchmarks]]";
        return Err(stated.error("these points must be a number").help(help));
    };
    let points = number.to_f64();
    if !(0.0..=MAX_POINTS).contains(&points) {
        return Err(stated.error(format!("points are a number from 0 to {MAX_POINTS}")));
    }
    Ok(points)
}

fn speed_formula(
    stated: &Located<Quantity>,
    benchmark: &Case,
    spec: &keys::Spec,
    document: &Document,
) -> Result<SpeedFormula, SpannedError> {
    if spec.ranked == Some(false) {
        let message = "speed earns points here, but with `ranked = false` nothing is timed";
        let help = "remove one of the two; points for passing belong in [[cases]]";
        return Err(stated.error(message).help(help));
    }
    let parsed = stated.parse(document)?;
    SpeedFormula::new(parsed.expr, &parsed.text, &benchmark.sizes)
}
