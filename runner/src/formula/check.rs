//! Checks a formula's statements against one set of sizes, and plans an array for each.

use indexmap::IndexMap;

use super::element_count;
use super::functions::{Binary, Reduction};
use super::lower::{Use, require_rank};
use super::node::{ArrayId, IndexId, Node, OWN, integer};
use super::plan::Plan;
use super::rows::Scatter;
use super::syntax::{Expr, Formula, Index, Left, Name, Statement};
use super::typed::{Domain, Typed};
use crate::array::{ElementType, Number};
use crate::document::SpannedError;

pub(super) type Checked<T> = Result<T, SpannedError>;
type Scope = Vec<(String, IndexId)>;

pub type Sizes = IndexMap<String, u64>;

#[derive(Clone, Debug)]
pub struct DeclaredArray {
    pub name: String,
    pub element: ElementType,
    pub shape: Vec<usize>,
}

impl DeclaredArray {
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> u64 {
        (self.count() * self.element.size()) as u64
    }
}

/// The value of an expression that names only sizes.
pub fn constant(expr: &Expr, sizes: &Sizes) -> Checked<Number> {
    let value = Planner::new(sizes, &[], &[]).lower(expr)?.as_number();
    value.ok_or_else(|| {
        SpannedError::new(
            expr.span.clone(),
            "only numbers, sizes and functions of them can stand here",
        )
    })
}

pub fn whole_number(expr: &Expr, sizes: &Sizes) -> Checked<u64> {
    let value = constant(expr, sizes)?.real();
    integer(value)
        .and_then(|value| value.try_into().ok())
        .ok_or_else(|| {
            let mistake = SpannedError::new(
                expr.span.clone(),
                format!("this is {value:?}, not a whole number from 0 to 2^53"),
            );
            if value.fract() > 0.0 {
                mistake.help("`a // b` divides and rounds down")
            } else {
                mistake
            }
        })
}

/// An array that a name stands for.
#[derive(Clone)]
pub(super) struct Known {
    pub id: ArrayId,
    pub domain: Domain,
    pub element: ElementType,
    pub shape: Vec<usize>,
    /// The indices on the left of its statement. An input has no statement.
    left_side: Option<Scope>,
}

pub struct Planner<'a> {
    pub(super) sizes: &'a Sizes,
    pub(super) outputs: &'a [DeclaredArray],
    pub(super) arrays: IndexMap<String, Known>,
    pub(super) scope: Scope,
    pub(super) plan: Plan,
}

impl<'a> Planner<'a> {
    pub fn new(sizes: &'a Sizes, inputs: &[DeclaredArray], outputs: &'a [DeclaredArray]) -> Self {
        let known = |(id, input): (usize, &DeclaredArray)| {
            let (domain, shape) = (Domain::of(input.element), input.shape.clone());
            (
                input.name.clone(),
                Known {
                    id,
                    domain,
                    element: input.element,
                    shape,
                    left_side: None,
                },
            )
        };
        let arrays = inputs.iter().enumerate().map(known).collect();
        Self {
            sizes,
            outputs,
            arrays,
            scope: Vec::new(),
            plan: Plan::new(inputs),
        }
    }

    pub fn define(&mut self, formula: &Formula) -> Checked<()> {
        formula.statements.iter().try_for_each(
            |Statement {
                 target,
                 left,
                 value,
             }| match left {
                Left::Define(indices) => self.definition(target, indices, value),
                Left::Scatter(subscripts) => self.scatter(target, subscripts, value),
            },
        )
    }

    /// The arrays that the formula has defined.
    pub fn defined(&self) -> impl Iterator<Item = (&str, ArrayId)> {
        let defined = self
            .arrays
            .iter()
            .filter(|(_, known)| known.left_side.is_some());
        defined.map(|(name, known)| (name.as_str(), known.id))
    }

    /// Defines a real for each element of the defined `array`, which may use the indices on the
    /// left of its statement. If it uses none, the result has one element.
    pub fn beside(&mut self, array: &str, expr: &Expr) -> Checked<ArrayId> {
        self.scope = self.arrays[array].left_side.clone().unwrap_or_default();
        let value = self.lower(expr)?.real();
        let indices = self.take_indices();
        let indices = if value.free_indices().is_empty() {
            Vec::new()
        } else {
            indices
        };
        Ok(self.plan.define("", ElementType::F64, indices, value))
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    fn take_indices(&mut self) -> Vec<IndexId> {
        self.scope.drain(..).map(|(_, id)| id).collect()
    }

    fn output(&self, name: &Name) -> Option<&'a DeclaredArray> {
        self.outputs.iter().find(|output| output.name == name.text)
    }

    fn definition(&mut self, target: &Name, indices: &[Index], value: &Expr) -> Checked<()> {
        let output = self.output(target);
        // An in-place array's name means the input until this statement is done.
        let in_place = output.is_some()
            && self
                .arrays
                .get(&target.text)
                .is_some_and(|old| old.left_side.is_none());
        if !in_place {
            self.require_unused(target)?;
        }
        if let Some(output) = output {
            require_rank(target, output.shape.len(), indices.len())?;
        }
        let shape = self.left_side(target, indices, value)?;
        let value = if !in_place && value.reads(&target.text) {
            self.recurrence(target, shape, value)
        } else {
            self.lower(value)
        };
        self.store(target, value?)
    }

    /// Puts the indices in scope, and returns their extents.
    fn left_side(&mut self, target: &Name, indices: &[Index], value: &Expr) -> Checked<Vec<usize>> {
        let (output, mut shape) = (self.output(target), Vec::new());
        for (axis, index) in indices.iter().enumerate() {
            let span = || index.name.span.clone();
            let declared = output.map(|output| Use {
                array: &output.name,
                extent: output.shape[axis],
                span: span(),
            });
            let extent = match self.introduce(index, &[value], declared)? {
                [Node::Constant(0.0), Node::Constant(end)]
                    if integer(end).is_some_and(|end| end >= 0) =>
                {
                    end as usize
                }
                _ => {
                    let message =
                        "on the left of `=`, a range runs from 0 to a whole number made of sizes";
                    return Err(SpannedError::new(span(), message));
                }
            };
            if let Some(declared) = output
                .map(|output| output.shape[axis])
                .filter(|&declared| declared != extent)
            {
                let message = format!(
                    "this range has {extent} values, but `{}` is declared with {declared} here",
                    target.text
                );
                return Err(SpannedError::new(span(), message));
            }
            shape.push(extent);
        }
        require_room(target, &shape).map(|()| shape)
    }

    /// Makes `target` the array of `value` over the indices in scope, and empties the scope.
    fn store(&mut self, target: &Name, value: Typed) -> Checked<()> {
        let element = self
            .output(target)
            .map_or(value.domain.element(), |output| output.element);
        if element.is_integer() && value.domain == Domain::Real {
            let (name, kind) = (&target.text, element.name());
            return Err(SpannedError::new(
                target.span.clone(),
                format!("`{name}` holds {kind}, but this value is a real"),
            )
            .help(format!(
                "say how to make it whole: `round(...)`, `floor(...)` or `{kind}(...)`"
            )));
        }
        let domain = self
            .output(target)
            .map_or(value.domain, |_| Domain::of(element));
        let (left_side, indices) = (Some(self.scope.clone()), self.take_indices());
        let id = self
            .plan
            .define(&target.text, element, indices, value.lanes(domain));
        self.arrays.insert(
            target.text.clone(),
            Known {
                id,
                domain,
                element,
                shape: self.plan.array(id).shape.clone(),
                left_side,
            },
        );
        Ok(())
    }

    /// Reals recur unrounded, and integers wrapped at the width of their output.
    fn recurrence(&mut self, target: &Name, shape: Vec<usize>, value: &Expr) -> Checked<Typed> {
        let declared = self.output(target).map(|output| output.element);
        let mut domain = declared.map_or(Domain::Whole, Domain::of);
        let lowered = loop {
            let unplanned = self.plan.clone();
            self.arrays.insert(
                target.text.clone(),
                Known {
                    id: OWN,
                    domain,
                    element: declared.unwrap_or(domain.element()),
                    shape: shape.clone(),
                    left_side: None,
                },
            );
            match self.lower(value)? {
                // An intermediate has the type of its value, which may be wider than was assumed.
                wider if wider.domain > domain && declared.is_none() => {
                    (domain, self.plan) = (wider.domain, unplanned)
                }
                real if real.domain == Domain::Real && domain.is_integer() => return Ok(real),
                lowered => break lowered,
            }
        };
        let kept = lowered.cast(
            declared
                .filter(|element| element.is_integer())
                .unwrap_or(domain.element()),
        );
        let indices: Vec<_> = self.scope.iter().map(|(_, id)| *id).collect();
        let array = self.plan.define(
            &target.text,
            domain.element(),
            indices.clone(),
            kept.lanes(domain),
        );
        Ok(Typed::new(
            self.plan.load(array, &indices, value.span.clone()),
            domain,
        ))
    }

    /// Every name that subscripts an array and is nothing else is an index, and all its values are added.
    fn scatter(&mut self, target: &Name, subscripts: &[Expr], value: &Expr) -> Checked<()> {
        let old = self.arrays.get(&target.text).cloned();
        let shape = match (&old, self.output(target)) {
            (_, Some(output)) => output.shape.clone(),
            (Some(old), None) if old.left_side.is_some() => old.shape.clone(),
            _ => {
                let name = &target.text;
                return Err(SpannedError::new(
                    target.span.clone(),
                    format!("`{name}` is no output, and is not defined yet"),
                )
                .help(format!("give it a start: `{name}[b in 0..n] = 0`")));
            }
        };
        require_rank(target, shape.len(), subscripts.len())?;
        let parts: Vec<_> = subscripts.iter().chain([value]).collect();
        for name in parts.iter().flat_map(|part| part.free_subscripts()) {
            if self.require_unused(name).is_ok()
                && !self.scope.iter().any(|(index, _)| *index == name.text)
            {
                self.introduce(
                    &Index {
                        name: name.clone(),
                        range: None,
                    },
                    &parts,
                    None,
                )?;
            }
        }
        let places = subscripts
            .iter()
            .map(|subscript| Ok(self.lower(subscript)?.real()))
            .collect::<Checked<Vec<_>>>()?;
        let (term, over) = (self.lower(value)?, self.take_indices());
        require_room(target, &self.plan.shape(&over).unwrap_or_default())?;

        let axes: Vec<_> = shape
            .iter()
            .map(|&end| self.plan.new_index(&[0.0, end as f64].map(Node::Constant)))
            .collect();
        let (span, left_side) = (
            target.span.clone(),
            old.as_ref().and_then(|old| old.left_side.clone()),
        );
        let start = old.map_or(Typed::number(Number::Integer(0)), |old| {
            Typed::new(self.plan.load(old.id, &axes, span.clone()), old.domain)
        });
        let domain = start.domain.max(term.domain);
        let add: Binary = domain.reduction(Reduction::Sum).step();
        let base = self.plan.define(
            &target.text,
            domain.element(),
            axes.clone(),
            start.lanes(domain),
        );
        let subscripts = places
            .into_iter()
            .map(|place| self.plan.define("", ElementType::F64, over.clone(), place))
            .collect();
        let terms = self
            .plan
            .define("", domain.element(), over, term.lanes(domain));
        let totals = self.plan.scatter(Scatter {
            base,
            subscripts,
            terms,
            add,
            span: span.clone(),
        });

        let names = left_side
            .into_iter()
            .flatten()
            .map(|(name, _)| name)
            .chain(std::iter::repeat(String::new()));
        self.scope = names.zip(axes.iter().copied()).collect();
        self.store(
            target,
            Typed::new(self.plan.load(totals, &axes, span), domain),
        )
    }

    pub(super) fn require_unused(&self, name: &Name) -> Checked<()> {
        let taken = match () {
            () if self.sizes.contains_key(&name.text) => "a size",
            () if self.arrays.contains_key(&name.text) => "an array",
            () => return Ok(()),
        };
        Err(SpannedError::new(
            name.span.clone(),
            format!("`{}` already names {taken}", name.text),
        )
        .help("choose another name"))
    }
}

pub(super) fn require_room(name: &Name, shape: &[usize]) -> Checked<()> {
    match element_count(shape) {
        Some(_) => Ok(()),
        None => Err(SpannedError::new(
            name.span.clone(),
            format!("`{}` would take over 2^36 elements", name.text),
        )),
    }
}
