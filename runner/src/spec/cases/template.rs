//! Makes one case from what all of a spec's cases share, and one choice of sizes and type.

use indexmap::{IndexMap, IndexSet};

use super::case::{Case, CaseRole, Workload};
use super::inputs::{CaseInput, InputReader, InputValues, making_order};
use super::launch::KernelLaunch;
use super::outputs::{CaseOutput, OutputReader};
use super::sizes::CaseSizes;
use super::tolerance::ParsedTolerance;
use crate::array::{ElementType, Number};
use crate::document::{Document, Span, SpannedError};
use crate::formula::{
    DeclaredArray, Expr, Formula, Planner, Sizes, element_count, evaluate_constant, evaluate_size,
    parse_formula,
};
use crate::hash;
use crate::spec::arrays::StatedArrays;
use crate::spec::device::DeviceProperties;
use crate::spec::entries::EntryPoint;
use crate::spec::keys::{self, Named};
use crate::spec::located::Located;
use crate::spec::programs::{Meaning, StaffPrograms};
use crate::spec::quantity::Quantity;
use crate::spec::staff_files::{FileRole, StaffFileReader};
use crate::spec::stated_type::{GENERIC_TYPE, StatedType};

/// The name under which `bytes` and `flops` can use the size of a `T`.
const ELEMENT_BYTES: &str = "element_bytes";

/// The parts of a spec that are validated before its cases.
#[derive(Clone, Copy)]
pub struct SpecParts<'a> {
    pub spec: &'a keys::Spec,
    pub arrays: &'a StatedArrays<'a>,
    pub entries: &'a [EntryPoint],
    pub programs: &'a StaffPrograms,
    pub files: &'a StaffFileReader<'a>,
    pub document: &'a Document,
}

/// What all of a spec's cases share, parsed once.
pub struct CaseTemplate<'a> {
    pub spec: &'a keys::Spec,
    pub(super) arrays: &'a StatedArrays<'a>,
    pub(super) entries: &'a [EntryPoint],
    pub(super) device: &'a DeviceProperties,
    pub(super) document: &'a Document,
    pub(super) programs: &'a StaffPrograms,
    files: &'a StaffFileReader<'a>,
    /// The reference, if that is a formula.
    formula: Option<Formula>,
    /// The extents of each array, by its name.
    shapes: IndexMap<&'a str, Vec<Expr>>,
    /// The tolerance of each output.
    tolerances: Vec<ParsedTolerance>,
}

/// What the cases of one table share, besides the template.
#[derive(Clone)]
pub struct CaseHeading<'a> {
    pub name: Option<&'a str>,
    pub role: CaseRole,
    /// Whether grading runs its cases. It leaves out `[[benchmarks]]` that earn no points.
    pub is_graded: bool,
    /// Whether students may know nothing of its cases.
    pub is_hidden: bool,
    /// Where the table's sizes are written.
    pub span: Span,
    /// The inputs that the table draws in another way than the spec does.
    pub inputs: &'a Named<keys::Input>,
    /// The launch that the table has in place of the spec's.
    pub launch: Option<&'a Located<keys::Launch>>,
}

impl CaseHeading<'_> {
    /// An error that points at the table's sizes.
    pub fn error(&self, message: impl Into<String>) -> SpannedError {
        SpannedError::new(self.span.clone(), message)
    }
}

impl<'a> CaseTemplate<'a> {
    /// Parses the formula, the shapes and the tolerances of a spec.
    pub fn new(parts: SpecParts<'a>, device: &'a DeviceProperties) -> Result<Self, SpannedError> {
        let SpecParts {
            spec,
            arrays,
            document,
            programs,
            ..
        } = parts;
        let parse = |text: &Located<String>| {
            parse_formula(text, &document.locator(text, text.span.clone()))
        };
        let formula = spec.formula().map(parse).transpose()?;

        let mut shapes = IndexMap::new();
        for array in arrays.iter() {
            let mut extents = Vec::new();
            for extent in array.shape {
                extents.push(extent.parse(document)?.expr);
            }
            shapes.insert(array.name.as_str(), extents);
        }

        let mut tolerances = Vec::new();
        for (number, name) in spec.outputs.keys().enumerate() {
            let checker = programs.checker.as_ref();
            let is_checked = checker.is_some_and(|it| it.has(Meaning::Answer(number)));
            let tolerance = ParsedTolerance::of_output(name, !is_checked, spec, arrays, document);
            tolerances.push(tolerance?);
        }

        Ok(Self {
            spec,
            arrays,
            entries: parts.entries,
            device,
            document,
            programs,
            files: parts.files,
            formula,
            shapes,
            tolerances,
        })
    }

    /// Every name that the arrays' shapes use.
    pub(super) fn names_in_shapes(&self) -> impl Iterator<Item = &str> {
        self.shapes.values().flatten().flat_map(Expr::names)
    }

    /// The sizes that decide how long a row is, in the arrays that a submission gets or fills. An
    /// axis of a fixed length, such as a pixel's three colours, counts as a part of an element.
    pub fn row_sizes(&self) -> IndexSet<&str> {
        let mut sizes = IndexSet::new();
        for (&array, extents) in &self.shapes {
            let mut signatures = self.entries.iter().map(|entry| &entry.signature);
            let is_passed = signatures.any(|signature| signature.has_parameter(array));
            if is_passed || self.spec.outputs.contains_key(array) {
                let mut names = extents.iter().map(Expr::names);
                sizes.extend(names.rfind(|names| !names.is_empty()).into_iter().flatten());
            }
        }
        sizes
    }

    /// Every name that the formula and the tolerances use with no subscripts or arguments.
    pub(super) fn names_in_formulas(&self) -> impl Iterator<Item = &str> {
        let bounds = self.tolerances.iter().flat_map(ParsedTolerance::bounds);
        let in_tolerances = bounds.flat_map(|bound| bound.expr.names());
        in_tolerances.chain(self.formula.iter().flat_map(Formula::names))
    }

    /// The launch that applies to the cases of a table: its own, or else the spec's.
    pub(super) fn launch_of<'h>(
        &'h self,
        heading: &CaseHeading<'h>,
    ) -> Option<&'h Located<keys::Launch>> {
        heading.launch.or(self.spec.launch.as_ref())
    }

    /// The case of the table with this heading, at these sizes and with `element` for `T`.
    pub(super) fn case(
        &self,
        heading: &CaseHeading,
        element: Option<ElementType>,
        mut sizes: CaseSizes,
    ) -> Result<Case, SpannedError> {
        let launch = match self.launch_of(heading) {
            Some(stated) => Some(KernelLaunch::evaluate(stated, &mut sizes, self.document)?),
            None => None,
        };
        let builder = CaseBuilder {
            template: self,
            heading,
            element,
            sizes: &sizes.values,
        };

        let input_arrays = builder.declare_all(self.spec.inputs.keys())?;
        let output_arrays = builder.declare_all(self.spec.outputs.keys())?;
        let mut planner = self.plan_reference(&sizes.values, &input_arrays, &output_arrays)?;
        builder.check_sizes_fit_programs()?;

        let inputs = builder.inputs(&input_arrays)?;
        let generator = self.programs.generator.as_deref();
        let input_order = making_order(&inputs, &self.spec.inputs, generator)?;
        let work = builder.workload(&inputs, &output_arrays)?;
        let outputs = builder.outputs(&output_arrays, &mut planner)?;
        let plan = planner.finish();

        let label = label(heading, element, &sizes, launch.as_ref());
        Ok(Case {
            name: heading.name.map(String::from),
            problem: self.problem_key(&label, &sizes.values, &inputs, &outputs),
            label,
            secret_label: None,
            role: heading.role,
            element,
            sizes: sizes.values,
            shown_sizes: sizes.shown,
            launch,
            names_device: sizes.names_device,
            inputs,
            input_order,
            outputs,
            programs: self.programs.clone(),
            plan,
            work,
            span: heading.span.clone(),
        })
    }

    /// A planner in which each output that the reference gives is defined.
    fn plan_reference<'p>(
        &self,
        sizes: &'p Sizes,
        inputs: &[DeclaredArray],
        outputs: &'p [DeclaredArray],
    ) -> Result<Planner<'p>, SpannedError> {
        let mut given = Vec::new();
        if let Some(reference) = &self.programs.reference {
            let numbers = (0..outputs.len()).filter(|&it| reference.has(Meaning::Output(it)));
            given.extend(numbers.map(|number| outputs[number].clone()));
        }
        let mut planner = Planner::with_given_outputs(sizes, inputs, outputs, &given);
        if let Some(formula) = &self.formula {
            planner.add_formula(formula)?;
        }
        Ok(planner)
    }

    /// A hash of all that decides a case's inputs and expected outputs. The label is among that,
    /// since it seeds the inputs.
    fn problem_key(
        &self,
        label: &str,
        sizes: &Sizes,
        inputs: &[CaseInput],
        outputs: &[CaseOutput],
    ) -> String {
        let formula = self.spec.formula().map(|text| text.as_str());
        let programs = self.programs;
        let bounds = self.tolerances.iter().flat_map(ParsedTolerance::bounds);
        let mut texts: Vec<String> = bounds.map(|bound| bound.text.clone()).collect();
        let lengths = self.spec.outputs.values().flat_map(|output| &output.length);
        texts.extend(lengths.map(ToString::to_string));
        let text = format!(
            "{label:?} {sizes:?} {inputs:?} {outputs:?} {formula:?} {programs:?} {texts:?}"
        );
        hash::of(&[text.as_bytes()])
    }
}

/// The label of a case, as in `wide: T=f32 n=611 <<<1, 256>>>`.
fn label(
    heading: &CaseHeading,
    element: Option<ElementType>,
    sizes: &CaseSizes,
    launch: Option<&KernelLaunch>,
) -> String {
    let mut words = Vec::new();
    if let Some(name) = heading.name {
        words.push(format!("{name}:"));
    }
    if let Some(element) = element {
        words.push(format!("{GENERIC_TYPE}={}", element.name()));
    }
    for (name, value) in &sizes.shown {
        words.push(format!("{name}={value}"));
    }
    // The spec's own launch tells no two cases apart.
    if let Some(launch) = launch
        && heading.launch.is_some()
    {
        words.push(launch.shown.clone());
    }
    words.join(" ")
}

/// Works out the parts of one case.
struct CaseBuilder<'a> {
    template: &'a CaseTemplate<'a>,
    heading: &'a CaseHeading<'a>,
    /// What `T` stands for.
    element: Option<ElementType>,
    sizes: &'a Sizes,
}

impl CaseBuilder<'_> {
    fn declare_all<'n>(
        &self,
        names: impl Iterator<Item = &'n Located<String>>,
    ) -> Result<Vec<DeclaredArray>, SpannedError> {
        names.map(|name| self.declare(name)).collect()
    }

    /// The type and the shape that the array called `name` has in this case.
    fn declare(&self, name: &Located<String>) -> Result<DeclaredArray, SpannedError> {
        let mut shape = Vec::new();
        for extent in &self.template.shapes[name.as_str()] {
            shape.push(evaluate_size(extent, self.sizes)? as usize);
        }
        if element_count(&shape).is_none() {
            let message = format!("at these sizes `{name}` is over the limit of 2^36 elements");
            return Err(self.heading.error(message));
        }

        let element = match self.template.arrays.of_key(name).element {
            StatedType::Fixed(element) => element,
            StatedType::Generic => self.element.unwrap_or_default(),
        };
        Ok(DeclaredArray {
            name: name.to_string(),
            element,
            shape,
        })
    }

    fn workload(
        &self,
        inputs: &[CaseInput],
        outputs: &[DeclaredArray],
    ) -> Result<Workload, SpannedError> {
        let bench = &self.template.spec.bench;
        let passed = inputs.iter().filter(|input| !input.is_hidden);
        let arrays = passed.map(|input| &input.array).chain(outputs);
        let bytes = match &bench.bytes {
            Some(stated) => self.count(stated)?,
            None => arrays.map(DeclaredArray::bytes).sum::<u64>() as f64,
        };
        let flops = match &bench.flops {
            Some(stated) => Some(self.count(stated)?),
            None => None,
        };
        Ok(Workload { bytes, flops })
    }

    /// The value of `bytes` or `flops`.
    fn count(&self, stated: &Located<Quantity>) -> Result<f64, SpannedError> {
        let mut known = self.sizes.clone();
        if let Some(element) = self.element {
            known.insert(ELEMENT_BYTES.into(), element.size() as u64);
        }

        let expr = stated.parse(self.template.document)?.expr;
        let count = evaluate_constant(&expr, &known)?.to_f64();
        if !count.is_finite() {
            return Err(stated.error("this count must be finite in every case"));
        }
        // A count such as `N - 1` is negative in an empty case.
        Ok(count.max(0.0))
    }

    /// Gives each of the declared inputs its values: the table's own, or else the spec's.
    fn inputs(&self, declared: &[DeclaredArray]) -> Result<Vec<CaseInput>, SpannedError> {
        self.check_own_inputs()?;
        let template = self.template;
        let reader = InputReader {
            declared,
            sizes: self.sizes,
            document: template.document,
            files: template.files,
            file_role: if self.heading.is_graded {
                FileRole::Data
            } else {
                FileRole::UnjudgedData
            },
        };

        let mut inputs = Vec::new();
        for (number, (name, usual)) in template.spec.inputs.iter().enumerate() {
            let is_generated = !usual.has_values() && template.programs.generator.is_some();
            let values = match self.heading.inputs.get_key_value(name) {
                Some((own_name, own)) => reader.values(number, own_name, own)?,
                None if is_generated => InputValues::Generated,
                None => reader.values(number, name, usual)?,
            };
            let mut signatures = template.entries.iter().map(|entry| &entry.signature);
            let is_passed = signatures.any(|signature| signature.has_parameter(name));
            inputs.push(CaseInput {
                array: declared[number].clone(),
                values,
                is_hidden: !is_passed,
            });
        }
        Ok(inputs)
    }

    /// Refuses a size that is too large for the parameter through which a program takes it.
    fn check_sizes_fit_programs(&self) -> Result<(), SpannedError> {
        let programs = self.template.programs.iter();
        for parameter in programs.flat_map(|program| &program.parameters) {
            if parameter.meaning == Meaning::Size
                && let Some(element) = parameter.stated_element(self.element)
                && let Some(&size) = self.sizes.get(&parameter.name)
                && !element.holds(Number::Integer(size.into()))
            {
                let message = format!(
                    "`{}` is {size}, which this type cannot hold",
                    parameter.name
                );
                let error = SpannedError::new(parameter.span.clone(), message);
                return Err(error.help("take it as a 64-bit integer"));
            }
        }
        Ok(())
    }

    fn check_own_inputs(&self) -> Result<(), SpannedError> {
        let known = &self.template.spec.inputs;
        for (name, own) in self.heading.inputs {
            if !known.contains_key(name) {
                return Err(name.unknown("input", known.keys().map(|name| name.as_str())));
            }
            if own.shape.is_some() || own.element.is_some() {
                let message = "a case can change an input's values, not its shape or type";
                return Err(name.error(message));
            }
        }
        Ok(())
    }

    fn outputs(
        &self,
        declared: &[DeclaredArray],
        planner: &mut Planner,
    ) -> Result<Vec<CaseOutput>, SpannedError> {
        let template = self.template;
        let reader = OutputReader {
            spec: template.spec,
            programs: template.programs,
            sizes: self.sizes,
            document: template.document,
        };
        let mut outputs = Vec::new();
        for (number, array) in declared.iter().enumerate() {
            outputs.push(reader.output(number, array, &template.tolerances[number], planner)?);
        }
        Ok(outputs)
    }
}
