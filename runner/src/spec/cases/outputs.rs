//! How each output of a case is judged: by comparison with the reference, or by the checker.

use super::distribution::ValueReader;
use super::tolerance::{Comparison, ParsedTolerance};
use crate::array::Number;
use crate::document::{Document, SpannedError, suggest};
use crate::formula::{ArrayId, DeclaredArray, Planner, Sizes};
use crate::spec::keys;
use crate::spec::located::Located;
use crate::spec::programs::{Meaning, StaffPrograms};

/// One output of a case, and how it is judged.
#[derive(Debug)]
pub struct CaseOutput {
    pub array: DeclaredArray,
    /// What every element holds before the call, if that is not poison or an input.
    pub initial: Option<Number>,
    /// The number of the output that says how many of this one's rows count, if one does.
    pub length_output: Option<usize>,
    /// Whether the checker judges it. Any other output is compared with its expected values.
    pub is_checked: bool,
    /// Where its expected values are. Only an output that the checker judges may have none.
    pub expectation: Option<Expectation>,
}

/// The arrays of a case's plan that judge one output.
#[derive(Debug)]
pub struct Expectation {
    /// The values that it should have. Those of a reference program are inputs of the plan.
    pub values: ArrayId,
    /// The absolute tolerance of each element, or one for them all.
    pub absolute: ArrayId,
    /// The relative tolerance of each element, or one for them all.
    pub relative: ArrayId,
    /// How many of its rows count, if not all do.
    pub length: Option<ArrayId>,
    pub comparison: Comparison,
}

/// Works out how the outputs of one case are judged.
pub struct OutputReader<'a> {
    pub spec: &'a keys::Spec,
    pub programs: &'a StaffPrograms,
    pub sizes: &'a Sizes,
    pub document: &'a Document,
}

impl CaseOutput {
    /// Whether its rows are compared in any order.
    pub fn has_any_order(&self) -> bool {
        let expectation = self.expectation.as_ref();
        expectation.is_some_and(|it| it.comparison.has_any_order)
    }
}

impl OutputReader<'_> {
    /// Finds the output with this number in the plan, and adds its tolerance and length to that.
    pub fn output(
        &self,
        number: usize,
        array: &DeclaredArray,
        tolerance: &ParsedTolerance,
        planner: &mut Planner,
    ) -> Result<CaseOutput, SpannedError> {
        let (name, stated) = self.spec.outputs.get_index(number).expect("it is listed");
        let reader = ValueReader {
            array,
            sizes: self.sizes,
            document: self.document,
        };
        let initial = stated.initial.as_ref();
        let mut output = CaseOutput {
            array: array.clone(),
            initial: initial.map(|it| reader.element_value(it)).transpose()?,
            length_output: self.spec.length_output(stated),
            is_checked: self.checker_takes(Meaning::Answer(number)),
            expectation: None,
        };
        check_rows(stated, array, tolerance)?;

        let Some(values) = planner.defined_array(name) else {
            self.check_needs_no_reference(number, name, &output, planner)?;
            return Ok(output);
        };
        tolerance.check_constant_bounds(self.sizes)?;
        let length = match &stated.length {
            Some(length) => Some(planner.add_number(&length.parse(self.document)?.expr)?),
            None => None,
        };
        output.expectation = Some(Expectation {
            values,
            absolute: planner.add_per_element(name, &tolerance.absolute.expr)?,
            relative: planner.add_per_element(name, &tolerance.relative.expr)?,
            length,
            comparison: tolerance.comparison(self.sizes, stated.has_any_order())?,
        });
        Ok(output)
    }

    fn checker_takes(&self, meaning: Meaning) -> bool {
        let checker = self.programs.checker.as_ref();
        checker.is_some_and(|checker| checker.has(meaning))
    }

    /// Refuses an output for which the reference gives no values, unless nothing needs them.
    fn check_needs_no_reference(
        &self,
        number: usize,
        name: &Located<String>,
        output: &CaseOutput,
        planner: &Planner,
    ) -> Result<(), SpannedError> {
        if output.is_checked && !self.checker_takes(Meaning::Expected(number)) {
            return match &self.spec.outputs[number].length {
                Some(length) if output.length_output.is_none() => {
                    Err(length.error("with no expected values, a length is the name of an output"))
                }
                _ => Ok(()),
            };
        }
        Err(if self.spec.reference.is_none() {
            let error = name.error(format!("nothing judges `{name}`"));
            error.help("add it to the checker's signature, or add a [reference]")
        } else if self.programs.reference.is_some() {
            let error = name.error(format!("the reference never gives `{name}`"));
            error.help("add it to the reference's signature")
        } else {
            let error = name.error(format!("the formula never defines `{name}`"));
            error.help(suggest(name, planner.defined_names()))
        })
    }
}

/// Refuses a `length` or an `order` that cannot be judged.
fn check_rows(
    stated: &keys::Output,
    array: &DeclaredArray,
    tolerance: &ParsedTolerance,
) -> Result<(), SpannedError> {
    const NEEDS_CHECKER: &str = "judge this output with a [checker]";

    if let Some(length) = &stated.length
        && array.shape.is_empty()
    {
        return Err(length.error("one number has no length"));
    }
    let Some(order) = &stated.order else {
        return Ok(());
    };
    if !stated.has_any_order() {
        return Ok(());
    }
    if tolerance.norm.is_some() {
        let error = order.error("values in any order have no error whose norm could be bounded");
        return Err(error.help(NEEDS_CHECKER));
    }
    // Sorting pairs rows up only if they are single numbers, or exact.
    if array.shape.len() > 1 && tolerance.bounds_elements {
        let error = order.error("rows in any order must be exact, and these have a tolerance");
        return Err(error.help(NEEDS_CHECKER));
    }
    Ok(())
}
