//! What the comparison itself shows of a wrong output, before any guess at the cause.

use super::compared::ComparedOutput;
use crate::answer::call_data::Problem;
use crate::answer::compare::{Mismatch, Mismatches, Poisoned};
use crate::answer::element::{ElementName, ElementValue};
use crate::array::{Array, ElementType};
use crate::formula::DeclaredArray;
use crate::verdict::Kind;

/// What the comparison showed of a wrong output.
#[derive(Clone, Debug, PartialEq)]
pub enum Symptom {
    /// Most of the wrong elements still hold their poison.
    Unwritten(Unwritten),
    /// Most of the wrong elements were written.
    WrongValues(Box<WrongValues>),
}

/// The elements of an output that were never written.
#[derive(Clone, Debug, PartialEq)]
pub struct Unwritten {
    /// The number of elements that still hold their poison.
    pub count: usize,
    /// The number of elements in the output.
    pub total: usize,
    /// The first element that still holds its poison.
    pub first: ElementName,
    /// Whether only a single byte does, which may well have been written with that same value.
    pub is_one_byte: bool,
}

/// The wrong elements of an output.
#[derive(Clone, Debug, PartialEq)]
pub struct WrongValues {
    /// The number of wrong elements.
    pub count: usize,
    /// The number of elements in the output.
    pub total: usize,
    /// The number of wrong elements that are zero.
    pub zeros: usize,
    /// The number of wrong elements that are NaN or infinite.
    pub not_finite: usize,
    /// Whether the output started as poison.
    pub was_poisoned: bool,
    /// The wrong element with the lowest index.
    pub first: WrongElement,
    /// The input elements that the first wrong one was most likely computed from.
    pub sources: Vec<ElementValue>,
    /// The finite element that is furthest over its limit, unless that is the first.
    pub worst: Option<WrongElement>,
    /// The wrong element with the highest index.
    pub last: ElementName,
}

/// One wrong element of an output.
#[derive(Clone, Debug, PartialEq)]
pub struct WrongElement {
    /// Which element it is.
    pub name: ElementName,
    /// The element's type.
    pub element: ElementType,
    /// The returned value, as a lane.
    pub got: f64,
    /// The expected value, as a lane.
    pub want: f64,
    /// The distance between the two values.
    pub error: f64,
    /// The largest distance that would have passed.
    pub limit: f64,
}

/// What a symptom by itself suggests about the mistake behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymptomHint {
    /// Some elements are never stored to.
    MissingStores,
    /// NaNs may come from the poison in the output or around the arrays.
    PoisonRead,
    /// NaNs or infinities come from the arithmetic.
    Overflow,
    /// Every wrong element is zero, so perhaps nothing writes them.
    LeftAtZero,
    /// The symptom suggests nothing.
    None,
}

impl Symptom {
    pub(in crate::answer) fn of(compared: ComparedOutput, mismatches: &Mismatches) -> Self {
        let array = &compared.expected.array;
        // A wrong 8-bit value now and then equals the poison, so a few such prove nothing.
        if let Some(poisoned) = mismatches.poisoned
            && 2 * poisoned.count > mismatches.count
        {
            return Self::Unwritten(Unwritten::of(array, array.count(), poisoned));
        }

        let Mismatches { first, worst, .. } = mismatches;
        let worst = if worst.index != first.index && worst.error.is_finite() {
            Some(WrongElement::of(array, worst))
        } else {
            None
        };
        Self::WrongValues(Box::new(WrongValues {
            count: mismatches.count,
            total: array.count(),
            zeros: mismatches.zeros,
            not_finite: mismatches.not_finite,
            was_poisoned: compared.fillers.poison.is_some(),
            first: WrongElement::of(array, first),
            sources: likely_sources(compared.problem, array, first.index),
            worst,
            last: ElementName::of(array, mismatches.last_index),
        }))
    }

    /// The kind of finding that this symptom makes if no cause is found.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Unwritten(_) => Kind::Unwritten,
            Self::WrongValues(wrong) if wrong.not_finite > 0 => Kind::NotFinite,
            Self::WrongValues(_) => Kind::WrongValues,
        }
    }

    /// What this symptom by itself suggests about the mistake behind it.
    pub fn hint(&self) -> SymptomHint {
        let Self::WrongValues(wrong) = self else {
            return SymptomHint::MissingStores;
        };
        if wrong.not_finite > 0 && wrong.was_poisoned {
            SymptomHint::PoisonRead
        } else if wrong.not_finite > 0 {
            SymptomHint::Overflow
        } else if wrong.zeros == wrong.count {
            SymptomHint::LeftAtZero
        } else {
            SymptomHint::None
        }
    }
}

impl Unwritten {
    /// The elements of `values` that hold `poison`, if any do. `values` is the start of `array`.
    pub(in crate::answer) fn find(
        array: &DeclaredArray,
        values: &Array,
        poison: &[u8],
    ) -> Option<Self> {
        let elements = || values.bytes().chunks(array.element.size());
        let poisoned = Poisoned {
            first: elements().position(|element| element == poison)?,
            count: elements().filter(|&element| element == poison).count(),
        };
        Some(Self::of(array, values.len(), poisoned))
    }

    fn of(array: &DeclaredArray, total: usize, poisoned: Poisoned) -> Self {
        Self {
            count: poisoned.count,
            total,
            first: ElementName::of(array, poisoned.first),
            is_one_byte: poisoned.count * array.element.size() == 1,
        }
    }
}

impl WrongElement {
    fn of(array: &DeclaredArray, mismatch: &Mismatch) -> Self {
        Self {
            name: ElementName::of(array, mismatch.index),
            element: array.element,
            got: mismatch.got,
            want: mismatch.want,
            error: mismatch.error,
            limit: mismatch.limit,
        }
    }
}

/// An input of the output's shape is most likely its source, unless it is one of several matrices.
fn likely_sources(problem: Problem, output: &DeclaredArray, index: usize) -> Vec<ElementValue> {
    let mut sources = Vec::new();
    for (input, values) in problem.passed_inputs() {
        if input.array.shape == output.shape {
            sources.push(ElementValue::of(&input.array, values, index));
        }
    }
    let is_vector = output.shape.len() == 1;
    if is_vector || sources.len() == 1 {
        sources
    } else {
        Vec::new()
    }
}
