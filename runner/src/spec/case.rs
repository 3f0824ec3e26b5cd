//! One case: the spec's arrays, formula and tolerances, checked at one set of sizes and one type.

use indexmap::IndexMap;
use serde::Serialize;
use toml::Spanned;

use super::raw::{self, Named, Quantity, Stated, Written};
use super::sizes::{KernelLaunch, Sizing};
use super::values::{Context, Distribution};
use crate::array::{ElementType, Number};
use crate::document::{Document, Span, SpannedError, suggest};
use crate::formula::{self, ArrayId, DeclaredArray, Expr, Formula, Plan, Planner, Sizes};
use crate::hash;

type Checked<T> = Result<T, SpannedError>;

#[derive(Debug)]
pub struct Case {
    pub name: Option<String>,
    /// Unique in the task, and the same on every GPU: its name, type, sizes and own launch.
    pub label: String,
    pub role: CaseRole,
    /// What `T` stands for, in a spec with `types`.
    pub element: Option<ElementType>,
    pub sizes: Sizes,
    /// The sizes as the label has them.
    pub shown_sizes: IndexMap<String, String>,
    pub launch: Option<KernelLaunch>,
    pub names_device: bool,
    pub inputs: Vec<CaseInput>,
    pub outputs: Vec<CaseOutput>,
    pub plan: Plan,
    /// Cases that agree in this, in whichever task, get the same inputs and expect the same outputs.
    pub problem: String,
    pub work: Workload,
    /// Where to point when the reference turns out to be faulty.
    pub span: Span,
}

/// What one call must do, by the spec's count.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Workload {
    pub bytes: f64,
    pub flops: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseRole {
    Required,
    Advisory,
    Benchmark,
}

#[derive(Clone, Debug)]
pub struct CaseInput {
    pub array: DeclaredArray,
    pub values: Distribution,
}

/// An output, and the arrays of the case's plan that judge it.
#[derive(Debug)]
pub struct CaseOutput {
    pub array: DeclaredArray,
    pub initial: Option<Number>,
    pub expected: ArrayId,
    pub absolute: ArrayId,
    pub relative: ArrayId,
}

/// What the cases of one table share.
#[derive(Clone)]
pub struct Heading<'a> {
    pub name: Option<&'a str>,
    pub role: CaseRole,
    pub span: Span,
    pub inputs: &'a Named<raw::Input>,
    pub launch: Option<&'a Spanned<raw::Launch>>,
}

/// What all cases share.
pub struct Template<'a> {
    pub spec: &'a raw::Spec,
    pub document: &'a Document,
    formula: Formula,
    shapes: IndexMap<&'a str, Vec<Expr>>,
    /// Absolute and relative, for each output.
    bounds: Vec<[Written; 2]>,
}

impl<'a> Template<'a> {
    pub fn new(spec: &'a raw::Spec, document: &'a Document) -> Checked<Self> {
        let parse = |quantity: &Spanned<Quantity>| {
            raw::written(quantity, document).map(|written| written.expr)
        };
        let shapes = spec.array_names().map(|name| {
            let extents = spec.array(name).map_or(&[][..], |(_, shape)| shape);
            Ok((name, extents.iter().map(parse).collect::<Checked<_>>()?))
        });
        let zero = Spanned::new(0..0, Quantity::Number(Number::Integer(0)));
        let bound = |bound: Option<&_>| raw::written(bound.unwrap_or(&zero), document);
        let bounds = spec.outputs.get_ref().iter().map(|(name, output)| {
            let shared = spec
                .tolerance
                .as_ref()
                .filter(|_| spec.shares_tolerance(name.get_ref()));
            match output.tolerance.as_ref().or(shared) {
                Some(stated) => Ok([
                    bound(stated.absolute.as_ref())?,
                    bound(stated.relative.as_ref())?,
                ]),
                None if spec.holds_integers(name.get_ref()) => Ok([bound(None)?, bound(None)?]),
                None => Err(SpannedError::new(
                    name.span(),
                    format!("`{name}` holds reals, and has no tolerance"),
                )
                .help("add a [tolerance] table; an empty one asks for exact values")),
            }
        });
        let text = &spec.reference.formula;
        Ok(Self {
            spec,
            document,
            formula: formula::parse_formula(
                text.get_ref(),
                &document.locator(text.get_ref(), text.span()),
            )?,
            shapes: shapes.collect::<Checked<_>>()?,
            bounds: bounds.collect::<Checked<_>>()?,
        })
    }

    pub fn names_in_shapes(&self) -> impl Iterator<Item = &str> {
        self.shapes.values().flatten().flat_map(Expr::names)
    }

    pub fn names_in_formulas(&self) -> impl Iterator<Item = &str> {
        self.bounds
            .iter()
            .flatten()
            .flat_map(|bound| bound.expr.names())
            .chain(self.formula.names())
    }

    pub fn case(
        &self,
        heading: &Heading,
        element: Option<ElementType>,
        mut sizing: Sizing,
    ) -> Checked<Case> {
        let launch = heading.launch.or(self.spec.launch.as_ref());
        let launch = launch
            .map(|launch| sizing.launch(launch.get_ref(), self.document))
            .transpose()?;
        let Sizing {
            sizes,
            shown: shown_sizes,
            names_device,
            ..
        } = sizing;
        let words = (heading.name.map(|name| format!("{name}:")).into_iter())
            .chain(element.map(|element| format!("T={}", element.name())))
            .chain(
                shown_sizes
                    .iter()
                    .map(|(name, value)| format!("{name}={value}")),
            )
            .chain(
                heading
                    .launch
                    .and(launch.as_ref())
                    .map(|launch| launch.shown.clone()),
            );
        let label = words.collect::<Vec<_>>().join(" ");

        let declare =
            |name: &Spanned<String>| self.declare(name.get_ref(), element, &sizes, heading);
        let inputs = self
            .spec
            .inputs
            .keys()
            .map(declare)
            .collect::<Checked<Vec<_>>>()?;
        let outputs = self
            .spec
            .outputs
            .get_ref()
            .keys()
            .map(declare)
            .collect::<Checked<Vec<_>>>()?;
        let mut checker = Planner::new(&sizes, &inputs, &outputs);
        checker.define(&self.formula)?;
        let work = self.work(inputs.iter().chain(&outputs), element, &sizes)?;
        let (inputs, outputs) = (
            self.inputs(heading, inputs, &sizes)?,
            self.outputs(&mut checker, &outputs, &sizes)?,
        );
        let bounds = Vec::from_iter(self.bounds.iter().flatten().map(|bound| &bound.text));
        let problem = (
            &label,
            &sizes,
            &inputs,
            &outputs,
            self.spec.reference.formula.get_ref(),
            bounds,
        );
        Ok(Case {
            name: heading.name.map(Into::into),
            problem: hash::of(&[format!("{problem:?}").as_bytes()]),
            label,
            role: heading.role,
            element,
            work,
            inputs,
            outputs,
            plan: checker.finish(),
            sizes,
            shown_sizes,
            launch,
            names_device,
            span: heading.span.clone(),
        })
    }

    fn work<'d>(
        &self,
        arrays: impl Iterator<Item = &'d DeclaredArray>,
        generic: Option<ElementType>,
        sizes: &Sizes,
    ) -> Checked<Workload> {
        let mut known = sizes.clone();
        known.extend(generic.map(|element| ("element_bytes".into(), element.size() as u64)));
        let count = |stated: &Spanned<Quantity>| {
            match formula::constant(&raw::written(stated, self.document)?.expr, &known)?.real() {
                // As `N - 1` is in an empty case.
                count if count.is_finite() => Ok(count.max(0.0)),
                _ => Err(SpannedError::new(
                    stated.span(),
                    "this count must be finite in every case",
                )),
            }
        };
        let raw::Bench { bytes, flops, .. } = &self.spec.bench;
        let each_once = arrays.map(DeclaredArray::bytes).sum::<u64>() as f64;
        Ok(Workload {
            bytes: bytes.as_ref().map_or(Ok(each_once), count)?,
            flops: flops.as_ref().map(count).transpose()?,
        })
    }

    fn declare(
        &self,
        name: &str,
        generic: Option<ElementType>,
        sizes: &Sizes,
        heading: &Heading,
    ) -> Checked<DeclaredArray> {
        let shape = self.shapes[name]
            .iter()
            .map(|extent| Ok(formula::whole_number(extent, sizes)? as usize));
        let shape = shape.collect::<Checked<Vec<_>>>()?;
        if formula::element_count(&shape).is_none() {
            let message = format!("at these sizes `{name}` is over the limit of 2^36 elements");
            return Err(SpannedError::new(heading.span.clone(), message));
        }
        let element = match self.spec.array(name) {
            Some((Stated::Fixed(element), _)) => element,
            _ => generic.unwrap_or_default(),
        };
        Ok(DeclaredArray {
            name: name.into(),
            element,
            shape,
        })
    }

    fn inputs(
        &self,
        heading: &Heading,
        declared: Vec<DeclaredArray>,
        sizes: &Sizes,
    ) -> Checked<Vec<CaseInput>> {
        let inputs = &self.spec.inputs;
        for (name, own) in heading.inputs {
            if !inputs.contains_key(name) {
                let known = inputs.keys().map(|name| name.get_ref().as_str());
                return Err(SpannedError::unknown(
                    name.span(),
                    "input",
                    name.get_ref(),
                    known,
                ));
            }
            if own.shape.is_some() || own.element.is_some() {
                return Err(SpannedError::new(
                    name.span(),
                    "a case can change an input's values, not its shape or type",
                ));
            }
        }
        let with_values = |(usual, array): ((&Spanned<String>, _), DeclaredArray)| {
            let (name, drawn) = heading.inputs.get_key_value(usual.0).unwrap_or(usual);
            let values = Context {
                array: &array,
                sizes,
                document: self.document,
            }
            .values(name, drawn)?;
            Ok(CaseInput { array, values })
        };
        inputs.iter().zip(declared).map(with_values).collect()
    }

    fn outputs(
        &self,
        checker: &mut Planner,
        declared: &[DeclaredArray],
        sizes: &Sizes,
    ) -> Checked<Vec<CaseOutput>> {
        let mut outputs = Vec::new();
        for (((name, output), array), bounds) in self
            .spec
            .outputs
            .get_ref()
            .iter()
            .zip(declared)
            .zip(&self.bounds)
        {
            let Some((_, expected)) = checker
                .defined()
                .find(|(defined, _)| *defined == array.name)
            else {
                let help = suggest(&array.name, checker.defined().map(|(defined, _)| defined));
                return Err(SpannedError::new(
                    name.span(),
                    format!("the formula never defines `{name}`"),
                )
                .help(help));
            };
            for Written { expr: bound, .. } in bounds {
                if formula::constant(bound, sizes)
                    .is_ok_and(|value| !(0.0..f64::INFINITY).contains(&value.real()))
                {
                    return Err(SpannedError::new(
                        bound.span.clone(),
                        "a tolerance must be finite and not negative",
                    ));
                }
            }
            let context = Context {
                array,
                sizes,
                document: self.document,
            };
            outputs.push(CaseOutput {
                array: array.clone(),
                initial: output
                    .initial
                    .as_ref()
                    .map(|initial| context.number(initial))
                    .transpose()?,
                expected,
                absolute: checker.beside(&array.name, &bounds[0].expr)?,
                relative: checker.beside(&array.name, &bounds[1].expr)?,
            });
        }
        Ok(outputs)
    }
}
