//! Poses a task's problem to a test, which then answers it as a faulty program would.

use super::{
    AnswerFault, Assurance, CallData, Fillers, InputMaker, NoPrograms, Problem, ReturnedOutput,
    check_answer, poison,
};
use crate::array::{Array, Number};
use crate::document::Document;
use crate::emulator::UNINITIALISED_MARKER;
use crate::spec::{Case, Task};

const SEED: u64 = 1;

/// `y = 2 x`, in the cases `n=10`, `n=1000` and the advisory `n=0`.
pub const SCALE: &str = include_str!("../../tests/fixtures/scale.toml");

/// The task that `spec` describes.
pub fn task(spec: &str) -> Task {
    Task::load("task", Document::new("task.toml", spec)).unwrap()
}

/// The data of the call of `case` with the number `call`.
pub fn call_data(case: &Case, call: usize) -> CallData {
    let maker = InputMaker {
        case,
        seed: SEED,
        call,
        programs: &NoPrograms,
    };
    CallData::new(maker, Assurance::Basic).unwrap()
}

/// One call of one case, whose first output a test supplies.
pub struct Exercise {
    task: Task,
    label: String,
    /// The calls so far. The last is the one to answer.
    calls: Vec<CallData>,
}

impl Exercise {
    /// The first call of the case with this label.
    pub fn first_call(spec: &str, label: &str) -> Self {
        Self::after(0, spec, label)
    }

    /// The second call of the case with this label.
    pub fn second_call(spec: &str, label: &str) -> Self {
        Self::after(1, spec, label)
    }

    fn after(earlier_calls: usize, spec: &str, label: &str) -> Self {
        let mut exercise = Self {
            task: task(spec),
            label: label.to_owned(),
            calls: Vec::new(),
        };
        for call in 0..=earlier_calls {
            let data = call_data(exercise.case(), call);
            exercise.calls.push(data);
        }
        exercise
    }

    /// The values of the input with this name.
    pub fn input(&self, name: &str) -> Vec<f64> {
        let mut inputs = self.case().inputs.iter();
        let index = inputs.position(|input| input.array.name == name).unwrap();
        values_of(&self.problem().data.inputs()[index])
    }

    /// What the call should return.
    pub fn right_answer(&self) -> Vec<f64> {
        values_of(&self.problem().data.expected(0).unwrap().values)
    }

    /// What the call before should have returned.
    pub fn previous_answer(&self) -> Vec<f64> {
        values_of(
            &self
                .problem()
                .earlier
                .last()
                .unwrap()
                .expected(0)
                .unwrap()
                .values,
        )
    }

    /// What is wrong with `answer`, once it is rounded to the output's type.
    pub fn check(&self, answer: &[f64]) -> Option<AnswerFault> {
        self.check_array(self.array_of(answer), None)
    }

    /// What is wrong with an output that started as poison, and to which `answer` was written where
    /// `is_written` says so.
    pub fn check_poisoned(
        &self,
        answer: &[f64],
        is_written: impl Fn(usize) -> bool,
    ) -> Option<AnswerFault> {
        let poison = poison(self.case().outputs[0].array.element, SEED, 0, 0);
        self.check_array(self.filled(answer, is_written, &poison), Some(&poison))
    }

    /// What is wrong with an output that holds `answer` where `is_written` says so, and elsewhere
    /// the emulator's marker for uninitialised bytes.
    pub fn check_emulated(
        &self,
        answer: &[f64],
        is_written: impl Fn(usize) -> bool,
    ) -> Option<AnswerFault> {
        let array = self.filled(answer, is_written, &UNINITIALISED_MARKER);
        self.check_array(array, None)
    }

    fn case(&self) -> &Case {
        let mut cases = self.task.all_cases();
        cases.find(|case| case.label == self.label).unwrap()
    }

    fn problem(&self) -> Problem<'_> {
        let (data, earlier) = self.calls.split_last().unwrap();
        Problem {
            task: &self.task,
            case: self.case(),
            data,
            earlier,
            programs: &NoPrograms,
        }
    }

    fn array_of(&self, values: &[f64]) -> Array {
        let element = self.case().outputs[0].array.element;
        let to_lane = |&value: &f64| element.lane(Number::Float(value));
        let lanes: Vec<f64> = values.iter().map(to_lane).collect();
        Array::from_values(element, &lanes)
    }

    fn filled(&self, answer: &[f64], is_written: impl Fn(usize) -> bool, filler: &[u8]) -> Array {
        let mut array = self.array_of(answer);
        let size = array.element().size();
        for (at, element) in array.bytes_mut().chunks_mut(size).enumerate() {
            if !is_written(at) {
                element.copy_from_slice(&filler.repeat(size / filler.len()));
            }
        }
        array
    }

    fn check_array(&self, array: Array, poison: Option<&[u8]>) -> Option<AnswerFault> {
        let fillers = Fillers {
            poison,
            marker: &UNINITIALISED_MARKER,
        };
        let output = ReturnedOutput {
            number: 0,
            array,
            is_return_value: poison.is_none(),
            fillers,
        };
        check_answer(self.problem(), &[output]).unwrap()
    }
}

/// The values of `array`, as floating-point numbers.
pub fn values_of(array: &Array) -> Vec<f64> {
    let indices = 0..array.len();
    indices.map(|at| array.number(at).to_f64()).collect()
}

/// `text` with each long line broken between words, so that it fits in an inline snapshot.
pub fn wrapped(text: &str) -> String {
    const WIDTH: usize = 88;
    const INDENT: &str = "      ";
    let mut lines = Vec::new();
    for line in text.lines() {
        let mut rest = line.to_owned();
        while rest.len() > WIDTH {
            let space = rest[..=WIDTH].rfind(' ').unwrap();
            lines.push(rest[..space].to_owned());
            rest = format!("{INDENT}{}", &rest[space + 1..]);
        }
        lines.push(rest);
    }
    lines.join("\n")
}
