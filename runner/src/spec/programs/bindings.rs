//! Gives each parameter of a program its meaning, by its name.

use super::program::{Meaning, Passing, ProgramParameter, ProgramRole};
use super::signature::{Returns, WrittenParameter, WrittenType};
use crate::array::ElementType;
use crate::document::{Span, SpannedError};
use crate::spec::arrays::{StatedArray, StatedArrays};
use crate::spec::keys;
use crate::spec::stated_type::StatedType;

/// The name of a generator's parameter for its seed.
const SEED: &str = "seed";
/// In a checker, this and an output's name is the reference's value of that output.
pub const EXPECTED_PREFIX: &str = "want_";
/// In a checker, this and the name of an array that is changed in place is what the call was given.
const GIVEN_PREFIX: &str = "given_";

/// Holds one program's signature to the spec.
pub struct ProgramBinder<'a> {
    pub spec: &'a keys::Spec,
    pub arrays: &'a StatedArrays<'a>,
    pub role: ProgramRole,
    /// Where the whole signature is written.
    pub span: &'a Span,
}

impl ProgramBinder<'_> {
    pub fn bind_parameter(
        &self,
        parameter: &WrittenParameter,
    ) -> Result<ProgramParameter, SpannedError> {
        let Some(meaning) = self.meaning_of(parameter) else {
            let known = self.known_names();
            let known = known.iter().map(String::as_str);
            let span = parameter.span.clone();
            return Err(SpannedError::unknown(span, "name", &parameter.name, known));
        };
        let bound = self.bind(&parameter.name, meaning, &parameter.kind, &parameter.span)?;
        if meaning.is_result() != bound.passing.is_writable() && parameter.kind.is_some() {
            self.check_access(&bound)?;
        }
        Ok(bound)
    }

    /// What the function returns: the arrays that it must give and that are no `parameters`.
    pub fn bind_returned(
        &self,
        returns: &Returns,
        parameters: &[ProgramParameter],
    ) -> Result<Vec<ProgramParameter>, SpannedError> {
        let mut missing = self.results();
        missing.retain(|&meaning| parameters.iter().all(|each| each.meaning != meaning));

        let kind = match returns {
            Returns::Nothing => return Ok(Vec::new()),
            Returns::Anything => None,
            Returns::One(kind) if missing.len() == 1 => Some(kind.clone()),
            // It is a status, or a count of steps.
            Returns::One(kind) if missing.is_empty() && kind.passing == Passing::Number => {
                return Ok(Vec::new());
            }
            Returns::One(_) => {
                let message = format!(
                    "a function returns one array, and this signature leaves {} to be returned",
                    missing.len()
                );
                let help = "take all of them as parameters, or all but one";
                return Err(SpannedError::new(self.span.clone(), message).help(help));
            }
        };
        let bind = |meaning| {
            let name = self.array_of(meaning).map_or("", |array| array.name);
            self.bind(name, meaning, &kind, self.span)
        };
        missing.into_iter().map(bind).collect()
    }

    /// All that a program in this role can give to the runner.
    fn results(&self) -> Vec<Meaning> {
        match self.role {
            ProgramRole::Generator => {
                let mut numbers = Vec::from_iter(0..self.spec.inputs.len());
                numbers.retain(|&number| !self.spec.inputs[number].has_values());
                numbers.into_iter().map(Meaning::GeneratedInput).collect()
            }
            ProgramRole::Reference => (0..self.spec.outputs.len()).map(Meaning::Output).collect(),
            ProgramRole::Checker => vec![Meaning::Complaint],
        }
    }

    fn meaning_of(&self, parameter: &WrittenParameter) -> Option<Meaning> {
        let name = parameter.name.as_str();
        let input = self.spec.inputs.get_index_of(name);
        let output = self.spec.outputs.get_index_of(name);
        let is_read_only = parameter
            .kind
            .as_ref()
            .is_some_and(|kind| !kind.passing.is_writable());

        match (self.role, input, output) {
            (ProgramRole::Generator, Some(input), _) if !self.spec.inputs[input].has_values() => {
                Some(Meaning::GeneratedInput(input))
            }
            // A reference may read an array that is changed in place, and return what it becomes.
            (ProgramRole::Reference, Some(input), Some(_)) if is_read_only => {
                Some(Meaning::Input(input))
            }
            (ProgramRole::Reference, _, Some(output)) => Some(Meaning::Output(output)),
            (ProgramRole::Checker, _, Some(output)) => Some(Meaning::Answer(output)),
            (_, Some(input), _) => Some(Meaning::Input(input)),
            _ if self.spec.bench.sizes.contains_key(name) => Some(Meaning::Size),
            (ProgramRole::Generator, ..) if name == SEED => Some(Meaning::Seed),
            (ProgramRole::Checker, ..) => self.prefixed_meaning(name),
            _ => None,
        }
    }

    fn prefixed_meaning(&self, name: &str) -> Option<Meaning> {
        if let Some(output) = name.strip_prefix(EXPECTED_PREFIX) {
            let output = self.spec.outputs.get_index_of(output)?;
            return Some(Meaning::Expected(output));
        }
        let input = name.strip_prefix(GIVEN_PREFIX)?;
        self.spec.inputs.get_index_of(input).map(Meaning::Input)
    }

    fn known_names(&self) -> Vec<String> {
        let spec = self.spec;
        let sizes_and_inputs = spec.bench.sizes.keys().chain(spec.inputs.keys());
        let mut names: Vec<String> = sizes_and_inputs.map(ToString::to_string).collect();
        if self.role == ProgramRole::Generator {
            names.push(SEED.into());
            return names;
        }
        for output in spec.outputs.keys() {
            if !spec.inputs.contains_key(output) {
                names.push(output.to_string());
            } else if self.role == ProgramRole::Checker {
                names.push(format!("{GIVEN_PREFIX}{output}"));
            }
            if self.role == ProgramRole::Checker {
                names.push(format!("{EXPECTED_PREFIX}{output}"));
            }
        }
        names
    }

    fn array_of(&self, meaning: Meaning) -> Option<StatedArray<'_>> {
        let name = match meaning {
            Meaning::Input(input) | Meaning::GeneratedInput(input) => {
                self.spec.inputs.get_index(input)?.0
            }
            Meaning::Output(output) | Meaning::Answer(output) | Meaning::Expected(output) => {
                self.spec.outputs.get_index(output)?.0
            }
            Meaning::Seed | Meaning::Size | Meaning::Complaint => return None,
        };
        Some(self.arrays.of_key(name))
    }

    fn bind(
        &self,
        name: &str,
        meaning: Meaning,
        kind: &Option<WrittenType>,
        span: &Span,
    ) -> Result<ProgramParameter, SpannedError> {
        let array = self.array_of(meaning);
        let is_one_number = array.is_none_or(|array| array.shape.is_empty());
        let mut parameter = ProgramParameter {
            name: name.into(),
            meaning,
            passing: Passing::Array { writable: true },
            element: None,
            spelling: String::new(),
            span: span.clone(),
        };
        let Some(kind) = kind else {
            if is_one_number && !meaning.is_result() {
                parameter.passing = Passing::Number;
            }
            return Ok(parameter);
        };

        let error = |message: String| SpannedError::new(span.clone(), message);
        let takes_one_number = matches!(kind.passing, Passing::Number | Passing::Borrowed { .. });
        if takes_one_number && !is_one_number {
            let message = format!("`{name}` has a shape, but here it is one number");
            return Err(error(message));
        }
        match array {
            Some(array) => self.check_element(array, kind.element, span)?,
            None if kind.passing == Passing::Number && is_integer(kind.element) => {}
            None => return Err(error(format!("`{name}` is an integer, passed by value"))),
        }
        parameter.passing = kind.passing;
        parameter.element = Some(kind.element);
        parameter.spelling.clone_from(&kind.spelling);
        Ok(parameter)
    }

    /// A result must be writable. Anything else is a copy, so writing to it does no harm, but in a
    /// generator that is surely a mistake.
    fn check_access(&self, parameter: &ProgramParameter) -> Result<(), SpannedError> {
        let name = &parameter.name;
        let error = |message: String| SpannedError::new(parameter.span.clone(), message);
        if parameter.meaning.is_result() {
            let message = format!(
                "the {} cannot write `{name}` through this type",
                self.role.name()
            );
            return Err(error(message).help("take a pointer without `const`, or a `&mut` slice"));
        }
        if self.role == ProgramRole::Generator {
            let message = format!("`{name}` has values of its own, so the generator only reads it");
            let help = "make the parameter read-only, or remove the values from [inputs]";
            return Err(error(message).help(help));
        }
        Ok(())
    }

    /// Refuses the type `used` if it cannot carry `array`.
    fn check_element(
        &self,
        array: StatedArray,
        used: StatedType,
        span: &Span,
    ) -> Result<(), SpannedError> {
        let held_types = self.arrays.element_types(array);
        let is_suitable = |&held: &ElementType| match used {
            StatedType::Generic => array.element == used && !is_half(held),
            StatedType::Fixed(used) => can_carry(used, held, array.shape.is_empty()),
        };
        if held_types.iter().all(is_suitable) {
            return Ok(());
        }

        let name = array.name;
        let held = array.element.name();
        let message = format!("`{name}` holds {held}, but here it is {}", used.name());
        let help = if held_types.into_iter().any(is_half) {
            "take 16-bit floating-point values in 32 or 64 bits"
        } else {
            "use the array's own type; floating-point values may also be taken in 64 bits"
        };
        Err(SpannedError::new(span.clone(), message).help(help))
    }
}

/// Whether a program may take values of the type `held` in the type `used`.
fn can_carry(used: ElementType, held: ElementType, is_one_number: bool) -> bool {
    if is_half(used) || used.is_integer() != held.is_integer() {
        return false;
    }
    let may_widen = is_one_number || !held.is_integer();
    used == held || (may_widen && used.size() > held.size())
}

/// Neither g++ nor Rust has these types.
fn is_half(element: ElementType) -> bool {
    matches!(element, ElementType::F16 | ElementType::Bf16)
}

fn is_integer(element: StatedType) -> bool {
    matches!(element, StatedType::Fixed(element) if element.is_integer())
}
