//! Makes one case from what all of a spec's cases share, and one choice of sizes and type.

use indexmap::IndexMap;

use super::case::{Case, CaseInput, CaseOutput, CaseRole, Workload};
use super::distribution::ValueReader;
use super::launch::KernelLaunch;
use super::sizes::CaseSizes;
use super::tolerance::ParsedTolerance;
use crate::array::ElementType;
use crate::document::{Document, Span, SpannedError, suggest};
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
use crate::spec::quantity::Quantity;
use crate::spec::stated_type::{GENERIC_TYPE, StatedType};

/// The name under which `bytes` and `flops` can use the size of a `T`.
const ELEMENT_BYTES: &str = "element_bytes";

/// What all of a spec's cases share, parsed once.
pub struct CaseTemplate<'a> {
    pub(super) spec: &'a keys::Spec,
    pub(super) arrays: &'a StatedArrays<'a>,
    pub(super) entries: &'a [EntryPoint],
    pub(super) device: &'a DeviceProperties,
    pub(super) document: &'a Document,
    formula: Formula,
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
    /// Parses the formula, the shapes and the tolerances of `spec`, which is written in `document`.
    pub fn new(
        spec: &'a keys::Spec,
        arrays: &'a StatedArrays<'a>,
        entries: &'a [EntryPoint],
        device: &'a DeviceProperties,
        document: &'a Document,
    ) -> Result<Self, SpannedError> {
        let text = &spec.reference.formula;
        let formula = parse_formula(text, &document.locator(text, text.span.clone()))?;

        let mut shapes = IndexMap::new();
        for array in arrays.iter() {
            let mut extents = Vec::new();
            for extent in array.shape {
                extents.push(extent.parse(document)?.expr);
            }
            shapes.insert(array.name.as_str(), extents);
        }

        let mut tolerances = Vec::new();
        for name in spec.outputs.keys() {
            tolerances.push(ParsedTolerance::of_output(name, spec, arrays, document)?);
        }

        Ok(Self {
            spec,
            arrays,
            entries,
            device,
            document,
            formula,
            shapes,
            tolerances,
        })
    }

    /// Every name that the arrays' shapes use.
    pub(super) fn names_in_shapes(&self) -> impl Iterator<Item = &str> {
        self.shapes.values().flatten().flat_map(Expr::names)
    }

    /// Every name that the formula and the tolerances use with no subscripts or arguments.
    pub(super) fn names_in_formulas(&self) -> impl Iterator<Item = &str> {
        let bounds = self.tolerances.iter().flat_map(ParsedTolerance::bounds);
        let in_tolerances = bounds.flat_map(|bound| bound.expr.names());
        in_tolerances.chain(self.formula.names())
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
        let mut planner = Planner::new(&sizes.values, &input_arrays, &output_arrays);
        planner.add_formula(&self.formula)?;

        let work = builder.workload(&input_arrays, &output_arrays)?;
        let inputs = builder.inputs(input_arrays)?;
        let outputs = builder.outputs(&output_arrays, &mut planner)?;
        let plan = planner.finish();

        let label = label(heading, element, &sizes, launch.as_ref());
        Ok(Case {
            name: heading.name.map(String::from),
            problem: self.problem_key(&label, &sizes.values, &inputs, &outputs),
            label,
            role: heading.role,
            element,
            sizes: sizes.values,
            shown_sizes: sizes.shown,
            launch,
            names_device: sizes.names_device,
            inputs,
            outputs,
            plan,
            work,
            span: heading.span.clone(),
        })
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
        let formula = self.spec.reference.formula.as_str();
        let bounds = self.tolerances.iter().flat_map(ParsedTolerance::bounds);
        let bounds: Vec<&str> = bounds.map(|bound| bound.text.as_str()).collect();
        let text = format!("{label:?} {sizes:?} {inputs:?} {outputs:?} {formula:?} {bounds:?}");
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
        inputs: &[DeclaredArray],
        outputs: &[DeclaredArray],
    ) -> Result<Workload, SpannedError> {
        let bench = &self.template.spec.bench;
        let arrays = inputs.iter().chain(outputs);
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

    /// Gives each of the declared inputs its distribution: the table's own, or else the spec's.
    fn inputs(&self, declared: Vec<DeclaredArray>) -> Result<Vec<CaseInput>, SpannedError> {
        self.check_own_inputs()?;

        let mut inputs = Vec::new();
        for ((name, usual), array) in self.template.spec.inputs.iter().zip(declared) {
            let reader = self.value_reader(&array);
            let values = match self.heading.inputs.get_key_value(name) {
                Some((own_name, own)) => reader.distribution(own_name, own)?,
                None => reader.distribution(name, usual)?,
            };
            inputs.push(CaseInput { array, values });
        }
        Ok(inputs)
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

    /// Finds each of the declared outputs in the formula's plan, and adds its tolerance to that.
    fn outputs(
        &self,
        declared: &[DeclaredArray],
        planner: &mut Planner,
    ) -> Result<Vec<CaseOutput>, SpannedError> {
        let mut outputs = Vec::new();
        for (number, (name, stated)) in self.template.spec.outputs.iter().enumerate() {
            let array = &declared[number];
            let tolerance = &self.template.tolerances[number];

            let Some(expected) = planner.defined_array(name) else {
                let error = name.error(format!("the formula never defines `{name}`"));
                return Err(error.help(suggest(name, planner.defined_names())));
            };
            tolerance.check_constant_bounds(self.sizes)?;
            let initial = match &stated.initial {
                Some(initial) => Some(self.value_reader(array).element_value(initial)?),
                None => None,
            };

            outputs.push(CaseOutput {
                array: array.clone(),
                initial,
                expected,
                absolute: planner.add_per_element(name, &tolerance.absolute.expr)?,
                relative: planner.add_per_element(name, &tolerance.relative.expr)?,
            });
        }
        Ok(outputs)
    }

    fn value_reader<'r>(&'r self, array: &'r DeclaredArray) -> ValueReader<'r> {
        ValueReader {
            array,
            sizes: self.sizes,
            document: self.template.document,
        }
    }
}
