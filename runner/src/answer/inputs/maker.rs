//! Makes the inputs of one call, each after those that it is made from.

use std::sync::Arc;

use super::generator::generate;
use super::random::RandomInput;
use super::source::InputSource;
use crate::answer::program_call::Assurance;
use crate::answer::programs::{ProgramRunner, StaffError};
use crate::array::Array;
use crate::document::SpannedError;
use crate::spec::{Case, Derivation, InputValues};

/// All that decides the inputs of one call.
#[derive(Clone, Copy)]
pub struct InputMaker<'a> {
    pub case: &'a Case,
    pub seed: u64,
    /// The number of calls of the case before this one.
    pub call: usize,
    pub programs: &'a dyn ProgramRunner,
}

impl InputMaker<'_> {
    /// Every input, in the case's order.
    pub fn arrays(&self, assurance: Assurance) -> Result<Vec<Arc<Array>>, StaffError> {
        let mut made = vec![None; self.case.inputs.len()];
        for &number in &self.case.input_order {
            if made[number].is_some() {
                continue;
            }
            match &self.case.inputs[number].values {
                InputValues::Drawn(_) => made[number] = self.drawn(number).map(|it| it.array()),
                InputValues::File(file) => made[number] = Some(file.values()?),
                InputValues::Derived(derivation) => made[number] = Some(derive(derivation, &made)?),
                InputValues::Generated => {
                    let seed = self.generator_seed();
                    generate(self.case, seed, self.programs, assurance, &mut made)?;
                }
            }
        }
        Ok(made.into_iter().flatten().collect())
    }

    /// The source of the input with this number, if it is drawn from a distribution.
    pub fn drawn(&self, number: usize) -> Option<InputSource> {
        let input = &self.case.inputs[number];
        let distribution = input.values.distribution()?;
        let key = self.key(&input.array.name);
        let random = RandomInput::new(input.array.clone(), distribution.clone(), key);
        Some(InputSource::Random(random))
    }

    /// No array has an empty name, so this is independent of all draws.
    fn generator_seed(&self) -> u64 {
        bytemuck::pod_read_unaligned(&self.key("")[..size_of::<u64>()])
    }

    /// Random bits that depend on nothing but the seed, the case's label, the call and `name`.
    fn key(&self, name: &str) -> [u8; 32] {
        let Self { seed, call, .. } = self;
        let identity = format!("{seed}\n{call}\n{name}\n{}", self.case.label);
        blake3::hash(identity.as_bytes()).into()
    }
}

/// Evaluates an input's formula. The inputs that it reads are among those `made`.
fn derive(
    derivation: &Derivation,
    made: &[Option<Arc<Array>>],
) -> Result<Arc<Array>, SpannedError> {
    let read = derivation.reads.iter();
    let read: Vec<_> = read.filter_map(|&input| made[input].clone()).collect();
    let mut computed = derivation.plan.evaluate(&read).map_err(|mut error| {
        if error.span.is_empty() {
            error.span = derivation.span.clone();
        }
        error
    })?;
    Ok(Arc::new(computed.take(derivation.result)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::NoPrograms;
    use crate::answer::testing::{task, values_of};
    use crate::spec::Task;

    fn inputs(case: &Case, seed: u64, call: usize) -> Vec<Vec<f64>> {
        let maker = InputMaker {
            case,
            seed,
            call,
            programs: &NoPrograms,
        };
        let arrays = maker.arrays(Assurance::Basic).unwrap();
        arrays.iter().map(|array| values_of(array)).collect()
    }

    #[test]
    fn inputs_fill_their_range_and_follow_only_the_seed_and_the_call() {
        let task: Task = task(include_str!("../../../tests/fixtures/softmax.toml"));
        let input = |seed, call, threads| -> Vec<f64> {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| inputs(&task.cases[3], seed, call))
                .remove(0)
        };
        let values = input(7, 0, 1);
        assert_eq!(values, input(7, 0, 5));
        assert_ne!(values, input(8, 0, 1));
        assert_ne!(values, input(7, 1, 1));
        assert_ne!(values[..4096], values[4096..8192]);
        assert!(values.iter().all(|value| (-5.0..=5.0).contains(value)));
        for unit in -5..5 {
            let in_unit = values
                .iter()
                .filter(|value| value.floor() == f64::from(unit));
            let share = in_unit.count() as f64 / values.len() as f64;
            assert!((share - 0.1).abs() < 0.003, "{unit}: {share}");
        }
    }

    #[test]
    fn an_input_is_derived_from_others_in_whatever_order_they_are_listed() {
        let task = task(
            r#"
            title = "Ends of rows"
            entry = [{ file = "f.cpp", signature = "int F(const std::vector<int>& ends)" }]
            inputs.ends = { shape = ["n"], type = "i32", formula = "ends[i] = sum[j in 0..i + 1](sorted[j])" }
            inputs.sorted = { shape = ["n"], type = "i32", formula = "sorted[i] = sort[j](draws[j])[i]" }
            inputs.draws = { shape = ["n"], type = "i32", values = [3, 1, 2] }
            outputs.last = { shape = [], type = "i32" }
            reference.formula = "last = ends[n - 1]"
            cases = [{ sizes.n = 3 }]
            bench.sizes.n = 3
            "#,
        );
        let expected = [[1.0, 3.0, 6.0], [1.0, 2.0, 3.0], [3.0, 1.0, 2.0]];
        assert_eq!(inputs(&task.bench, 1, 0), expected);
        let is_hidden = task.bench.inputs.iter().map(|input| input.is_hidden);
        assert_eq!(Vec::from_iter(is_hidden), [false, true, true]);
        assert_eq!(task.bench.work.bytes, 16.0);
    }
}
