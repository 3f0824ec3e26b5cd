//! Checks a formula's statements in order, and plans an array for each.

use super::extents::AxisUse;
use super::lower::Lowering;
use super::symbols::{ArraySymbol, ScopedIndex, SymbolTable, check_element_count, check_rank};
use super::typed::{Domain, Typed};
use crate::array::ElementType;
use crate::document::SpannedError;
use crate::formula::plan::{ArrayId, IndexId, IndexRange, OWN_ARRAY, Plan, ScatterStep, Temporary};
use crate::formula::shape::{DeclaredArray, Sizes};
use crate::formula::syntax::{
    Expr, Formula, FormulaStatement, Identifier, IndexDeclaration, LeftSide,
};

/// The names of the indices of an output that no statement defines.
const GIVEN_INDICES: [&str; 4] = ["i", "j", "k", "l"];

/// Builds the [`Plan`] of a formula for one case.
pub struct Planner<'a> {
    symbols: SymbolTable<'a>,
    plan: Plan,
}

impl<'a> Planner<'a> {
    /// A planner for a case with these sizes, inputs and outputs. An array that is changed in place
    /// is among both.
    pub fn new(sizes: &'a Sizes, inputs: &[DeclaredArray], outputs: &'a [DeclaredArray]) -> Self {
        Self {
            symbols: SymbolTable::new(sizes, inputs, outputs),
            plan: Plan::new(inputs),
        }
    }

    /// A planner in which the `given` ones of `outputs` count as defined. Something else computes
    /// them, and the plan takes them as further inputs.
    ///
    /// Their axes have the indices `i`, `j`, `k` and `l`, where those name nothing else.
    pub fn with_given_outputs(
        sizes: &'a Sizes,
        inputs: &[DeclaredArray],
        outputs: &'a [DeclaredArray],
        given: &[DeclaredArray],
    ) -> Self {
        let mut planner = Self::new(sizes, &[inputs, given].concat(), outputs);
        for output in given {
            let mut names = GIVEN_INDICES.into_iter();
            let mut left_side = Vec::new();
            for &extent in &output.shape {
                let name = names.next().filter(|name| !planner.symbols.is_known(name));
                left_side.push(ScopedIndex {
                    name: name.unwrap_or_default().into(),
                    id: planner.plan.add_index(&IndexRange::up_to(extent)),
                });
            }
            planner.symbols.arrays[&output.name].left_side = Some(left_side);
        }
        planner
    }

    /// Checks and plans every statement of `formula`.
    pub fn add_formula(&mut self, formula: &Formula) -> Result<(), SpannedError> {
        for statement in &formula.statements {
            let FormulaStatement { target, value, .. } = statement;
            match &statement.left_side {
                LeftSide::Define { indices } => self.add_definition(target, indices, value)?,
                LeftSide::Scatter { subscripts } => self.add_scatter(target, subscripts, value)?,
            }
        }
        Ok(())
    }

    /// The names of the arrays that the formula has defined.
    pub fn defined_names(&self) -> impl Iterator<Item = &str> {
        let arrays = self.symbols.arrays.iter();
        let defined = arrays.filter(|(_, array)| array.is_defined());
        defined.map(|(name, _)| name.as_str())
    }

    /// The array called `name`, if the formula has defined it.
    pub fn defined_array(&self, name: &str) -> Option<ArrayId> {
        match self.symbols.arrays.get(name) {
            Some(array) if array.is_defined() => Some(array.id),
            _ => None,
        }
    }

    /// Plans an `f64` for each element of the defined `array`, such as its tolerance.
    ///
    /// `expr` may use the indices on the left of that array's statement. If it uses none, the
    /// result has one element.
    pub fn add_per_element(&mut self, array: &str, expr: &Expr) -> Result<ArrayId, SpannedError> {
        let left_side = self.symbols.arrays[array].left_side.clone();
        self.symbols.scope = left_side.unwrap_or_default();
        let value = self.lowering().lower(expr)?.into_float();

        let mut indices = self.take_indices();
        if value.free_indices().is_empty() {
            indices.clear();
        }
        let temporary = Temporary::new("the values of a tolerance", &expr.span);
        Ok(self
            .plan
            .define_temporary(temporary, ElementType::F64, &indices, value))
    }

    /// Plans one `f64`, such as the length of an output.
    pub fn add_number(&mut self, expr: &Expr) -> Result<ArrayId, SpannedError> {
        let value = self.lowering().lower(expr)?.into_float();
        Ok(self.plan.define_temporary(
            Temporary::new("the length of an output", &expr.span),
            ElementType::F64,
            &[],
            value,
        ))
    }

    /// The plan of all that has been added.
    pub fn finish(self) -> Plan {
        self.plan
    }

    fn lowering(&mut self) -> Lowering<'_, 'a> {
        Lowering::new(&mut self.symbols, &mut self.plan)
    }

    /// Empties the scope, and returns the indices that were in it.
    fn take_indices(&mut self) -> Vec<IndexId> {
        let indices = self.symbols.indices_in_scope();
        self.symbols.scope.clear();
        indices
    }

    /// Makes `target` the array of `value` over the indices in scope, and empties the scope. An
    /// output has the type that the spec declares, and any other array that of its value.
    fn store(&mut self, target: &Identifier, value: Typed) -> Result<(), SpannedError> {
        let mut element = value.domain.element();
        let mut domain = value.domain;
        if let Some(output) = self.symbols.output(&target.text) {
            element = output.element;
            domain = Domain::of(element);
        }
        if element.is_integer() && value.domain == Domain::Float {
            return Err(float_in_integer_output(target, element));
        }

        let left_side = self.symbols.scope.clone();
        let indices = self.take_indices();
        let value = value.into_node(domain);
        let id = self.plan.define(&target.text, element, &indices, value);
        let symbol = ArraySymbol {
            id,
            domain,
            element,
            shape: self.plan.array(id).shape.clone(),
            left_side: Some(left_side),
        };
        self.symbols.arrays.insert(target.text.clone(), symbol);
        Ok(())
    }
}

/// Definitions: `target[indices] = value`.
impl Planner<'_> {
    fn add_definition(
        &mut self,
        target: &Identifier,
        indices: &[IndexDeclaration],
        value: &Expr,
    ) -> Result<(), SpannedError> {
        let output = self.symbols.output(&target.text);
        let earlier = self.symbols.arrays.get(&target.text);
        let is_in_place = output.is_some() && earlier.is_some_and(|array| !array.is_defined());
        if !is_in_place {
            self.symbols.check_unused(target)?;
        }
        if let Some(output) = output {
            check_rank(target, output.shape.len(), indices.len())?;
        }

        let mut shape = Vec::new();
        for (axis, index) in indices.iter().enumerate() {
            let declared = output.map(|output| output.shape[axis]);
            shape.push(self.bind_left_index(target, index, declared, value)?);
        }
        check_element_count(&target.text, &target.span, &shape)?;

        // The name of an array that is changed in place means the input until this is done.
        let value = if !is_in_place && value.reads(&target.text) {
            self.add_recurrence(target, &shape, value)?
        } else {
            self.lowering().lower(value)?
        };
        self.store(target, value)
    }

    /// Puts one index of the left side in scope, and returns its extent. That must be the
    /// `declared` one, where the target is an output.
    fn bind_left_index(
        &mut self,
        target: &Identifier,
        index: &IndexDeclaration,
        declared: Option<usize>,
        value: &Expr,
    ) -> Result<usize, SpannedError> {
        let span = &index.name.span;
        let declared_use = declared.map(|extent| AxisUse {
            array: &target.text,
            extent,
            span: span.clone(),
        });
        let bound = self.lowering().bind_index(index, &[value], declared_use)?;

        let Some(extent) = bound.range.as_extent() else {
            let message = "on the left of `=`, a range runs from 0 to a whole number made of sizes";
            return Err(SpannedError::new(span.clone(), message));
        };
        if let Some(declared) = declared
            && declared != extent
        {
            let message = format!(
                "this range has {extent} values, but `{}` is declared with {declared} here",
                target.text
            );
            return Err(SpannedError::new(span.clone(), message));
        }
        Ok(extent)
    }

    /// Plans a `value` that reads earlier elements of `target`, and returns the load of its result.
    ///
    /// The recurrence has a 64-bit array of its own. Floating-point values recur unrounded, and
    /// integers wrapped to the type of their output.
    fn add_recurrence(
        &mut self,
        target: &Identifier,
        shape: &[usize],
        value: &Expr,
    ) -> Result<Typed, SpannedError> {
        let output = self.symbols.output(&target.text);
        let declared = output.map(|output| output.element);

        // An array that is no output has the domain of its value, which depends on the domain of
        // the array. So start with the narrowest, and try again while the value turns out wider.
        let mut domain = declared.map_or(Domain::Whole, Domain::of);
        let lowered = loop {
            let plan_before = self.plan.clone();
            let own_array = ArraySymbol {
                id: OWN_ARRAY,
                domain,
                element: declared.unwrap_or(domain.element()),
                shape: shape.to_vec(),
                left_side: None,
            };
            self.symbols.arrays.insert(target.text.clone(), own_array);

            let lowered = self.lowering().lower(value)?;
            if declared.is_some() || lowered.domain <= domain {
                break lowered;
            }
            domain = lowered.domain;
            self.plan = plan_before;
        };

        let recurring_type = match declared {
            Some(element) if element.is_integer() => element,
            _ => domain.element(),
        };
        if recurring_type.is_integer() && lowered.domain == Domain::Float {
            return Err(float_in_integer_output(target, recurring_type));
        }

        let node = lowered.cast(recurring_type).into_node(domain);
        let indices = self.symbols.indices_in_scope();
        let array = self
            .plan
            .define(&target.text, domain.element(), &indices, node);
        let result = self.plan.load(array, &indices, value.span.clone());
        Ok(Typed::new(result, domain))
    }
}

/// Scatters: `target[subscripts] += value`.
impl Planner<'_> {
    /// Plans arrays of the starting values, the subscripts and the terms, and a step that adds up.
    fn add_scatter(
        &mut self,
        target: &Identifier,
        subscripts: &[Expr],
        value: &Expr,
    ) -> Result<(), SpannedError> {
        let name = target.text.as_str();
        let span = &target.span;
        let shape = self.scatter_shape(target)?;
        check_rank(target, shape.len(), subscripts.len())?;

        self.bind_scatter_indices(subscripts, value)?;
        let subscripts = self.lowering().lower_subscripts(subscripts)?;
        let term = self.lowering().lower(value)?;
        let term_axes = self.take_indices();
        check_element_count(name, span, &self.plan.shape(&term_axes).unwrap_or_default())?;

        let target_axes = self.bind_target_axes(name, &shape);
        let start = match self.symbols.arrays.get(name) {
            Some(earlier) => {
                let element = self.plan.load(earlier.id, &target_axes, span.clone());
                Typed::new(element, earlier.domain)
            }
            None => Typed::whole(0),
        };
        let domain = start.domain.max(term.domain);
        let element = domain.element();

        let plan = &mut self.plan;
        let base = plan.define(name, element, &target_axes, start.into_node(domain));
        let mut subscript_arrays = Vec::new();
        for subscript in subscripts {
            let temporary = Temporary::new("the subscripts of a scatter-add", span);
            let array = plan.define_temporary(temporary, ElementType::F64, &term_axes, subscript);
            subscript_arrays.push(array);
        }
        let temporary = Temporary::new("the terms of a scatter-add", &value.span);
        let terms = plan.define_temporary(temporary, element, &term_axes, term.into_node(domain));
        let totals = plan.add_scatter(ScatterStep {
            base,
            subscripts: subscript_arrays,
            terms,
            span: span.clone(),
        });

        let total = plan.load(totals, &target_axes, span.clone());
        self.store(target, Typed::new(total, domain))
    }

    /// The shape of a scatter's target, which must be an output or have been defined.
    fn scatter_shape(&self, target: &Identifier) -> Result<Vec<usize>, SpannedError> {
        let name = target.text.as_str();
        if let Some(output) = self.symbols.output(name) {
            return Ok(output.shape.clone());
        }
        if let Some(array) = self.defined_array(name) {
            return Ok(self.plan.array(array).shape.clone());
        }
        let message = format!("`{name}` is no output, and is not defined yet");
        let help = format!("give it a start: `{name}[b in 0..n] = 0`");
        Err(SpannedError::new(target.span.clone(), message).help(help))
    }

    /// A scatter declares no indices. Every name that subscripts an array and means nothing else is
    /// one, and there is a term for each combination of their values.
    fn bind_scatter_indices(
        &mut self,
        subscripts: &[Expr],
        value: &Expr,
    ) -> Result<(), SpannedError> {
        let expressions: Vec<&Expr> = subscripts.iter().chain([value]).collect();
        for name in expressions.iter().flat_map(|expr| expr.free_subscripts()) {
            if self.symbols.is_known(&name.text) {
                continue;
            }
            let index = IndexDeclaration {
                name: name.clone(),
                range: None,
            };
            self.lowering().bind_index(&index, &expressions, None)?;
        }
        Ok(())
    }

    /// Puts a new index in scope for each axis of a scatter's target. They keep the names that the
    /// target's definition gave them, so that its tolerance can use those.
    fn bind_target_axes(&mut self, target: &str, shape: &[usize]) -> Vec<IndexId> {
        let earlier = self.symbols.arrays.get(target);
        let left_side = earlier.and_then(|array| array.left_side.clone());
        let mut names = left_side.into_iter().flatten().map(|index| index.name);

        for &extent in shape {
            self.symbols.scope.push(ScopedIndex {
                name: names.next().unwrap_or_default(),
                id: self.plan.add_index(&IndexRange::up_to(extent)),
            });
        }
        self.symbols.indices_in_scope()
    }
}

fn float_in_integer_output(target: &Identifier, element: ElementType) -> SpannedError {
    let element = element.name();
    let message = format!(
        "`{}` holds {element}, but this value is a real",
        target.text
    );
    let help = format!("say how to make it whole: `round(...)`, `floor(...)` or `{element}(...)`");
    SpannedError::new(target.span.clone(), message).help(help)
}
