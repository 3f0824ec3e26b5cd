//! Whether a call has values that another has had, so that remembering them could save work.

use super::call_data::CallData;
use crate::spec::{Case, CaseInput, Distribution, InputValues};

/// How much of a call's inputs another call has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// Nothing is the same but single numbers, constants, and the spec's own small tables.
    New,
    /// An array of data is the same, though another input is not.
    PartlySeen,
    /// Everything that the submission is given is the same.
    Seen,
}

/// How new the inputs of `data`, a call of `case`, are after `earlier`, a call of `earlier_case`.
pub fn novelty(case: &Case, data: &CallData, earlier_case: &Case, earlier: &CallData) -> Novelty {
    let mut is_all_same = case.sizes == earlier_case.sizes;
    let mut same_inputs = Vec::new();
    let mut largest_new = 1;
    for (number, input) in case.inputs.iter().enumerate() {
        if input.is_hidden || input.array.count() == 0 {
            continue;
        }
        let earlier_values = &earlier_case.inputs[number].values;
        let is_same = match (input.values.distribution(), earlier_values.distribution()) {
            (Some(one), Some(other)) => one == other && !is_random(one),
            (None, None) => {
                let values = data.source(number).array();
                values.bytes() == earlier.source(number).array().bytes()
            }
            _ => false,
        };
        is_all_same &= is_same;
        if is_same {
            same_inputs.push(input);
        } else {
            largest_new = largest_new.max(input.array.count());
        }
    }

    if is_all_same {
        Novelty::Seen
    } else if same_inputs.iter().any(|input| is_data(input, largest_new)) {
        Novelty::PartlySeen
    } else {
        Novelty::New
    }
}

fn is_random(distribution: &Distribution) -> bool {
    !matches!(
        distribution,
        Distribution::Value(_) | Distribution::Literal(_)
    )
}

/// Whether `input` is worth remembering, beside a new input of `largest_new` elements. An array
/// that the spec writes out is so only if it is the larger: a matrix is, and a filter is not.
fn is_data(input: &CaseInput, largest_new: usize) -> bool {
    let count = input.array.count();
    match &input.values {
        InputValues::File(_) | InputValues::Generated => count > 1,
        InputValues::Derived(derivation) if !derivation.reads.is_empty() => count > 1,
        values if matches!(values.distribution(), Some(Distribution::Value(_))) => false,
        _ => count > largest_new,
    }
}

#[cfg(test)]
mod tests {
    use super::Novelty::{New, PartlySeen, Seen};
    use super::*;
    use crate::answer::testing::{call_data, task};

    const SPEC: &str = r#"
        title = "Scale"
        entry = [{ file = "f.cpp", signature = "float F(const std::vector<float>& x, float a)" }]
        inputs.x = { shape = ["n"], X }
        inputs.a = { A }
        inputs.table = { shape = ["n"], formula = "table[i] = i" }
        outputs.y = { shape = [] }
        reference.formula = "y = a * sum[i](x[i])"
        tolerance = {}
        cases = [{ sizes.n = 3 }]
        bench.sizes.n = 4
    "#;

    #[test]
    fn only_data_that_comes_again_is_seen() {
        const DRAWN: &str = "uniform = [0, 1]";
        for (x, a, expected) in [
            (DRAWN, "value = 2", New),
            ("value = 1", DRAWN, New),
            ("formula = 'x[i] = i'", DRAWN, PartlySeen),
            ("formula = 'x[i] = a * table[i]'", DRAWN, New),
            ("formula = 'x[i] = table[i]'", DRAWN, PartlySeen),
            ("formula = 'x[i] = table[i]'", "value = 2", Seen),
            ("value = 1", "value = 2", Seen),
        ] {
            let task = task(&SPEC.replace('X', x).replace('A', a));
            let bench = &task.bench;
            let second = call_data(bench, 1);
            assert_eq!(
                novelty(bench, &second, bench, &call_data(bench, 0)),
                expected,
                "{x}, {a}"
            );

            let small = &task.cases[0];
            assert_eq!(novelty(bench, &second, small, &call_data(small, 0)), New);
        }
    }
}
