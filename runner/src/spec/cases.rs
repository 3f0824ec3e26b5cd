//! Multiplies out a spec's cases, and checks the formula against the sizes of each.

use indexmap::IndexSet;
use serde::Serialize;
use toml::Spanned;

use super::entries::{Argument, Entry, array_names};
use super::raw::{self, Choices, Named, Override, Quantity};
use crate::array::Element;
use crate::document::{Document, Mistake, Span, suggest};
use crate::formula::{self, ArrayId, Checker, Declared, Expr, Formula, Plan, Sizes};

/// The name of the case that is timed.
pub const BENCHMARK: &str = "benchmark";
const MAX_CASES: usize = 1000;

type Checked<T> = Result<T, Mistake>;

#[derive(Debug)]
pub struct Case {
    pub name: Option<String>,
    /// Unique in the task: its name, if any, and its sizes.
    pub label: String,
    pub role: Role,
    pub sizes: Sizes,
    pub inputs: Vec<CaseInput>,
    pub outputs: Vec<CaseOutput>,
    pub plan: Plan,
    /// Where to point when the reference turns out to be faulty.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Required,
    Advisory,
    Benchmark,
}

#[derive(Debug)]
pub struct CaseInput {
    pub array: Declared,
    pub values: Values,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Values {
    Uniform(f64, f64),
    Value(f64),
}

/// An output, and the arrays of the case's plan that judge it.
#[derive(Debug)]
pub struct CaseOutput {
    pub array: Declared,
    pub expected: ArrayId,
    pub absolute: ArrayId,
    pub relative: ArrayId,
}

/// One `[[cases]]` table, or `[bench]`.
struct Table<'a> {
    name: Option<&'a str>,
    role: Role,
    span: Span,
    sizes: Vec<(&'a Spanned<String>, Vec<Expr>)>,
    inputs: &'a Named<Override>,
}

/// What all cases share.
struct Template<'a> {
    spec: &'a raw::Spec,
    entries: &'a [Entry],
    formula: Formula,
    input_shapes: Vec<Vec<Expr>>,
    output_shapes: Vec<Vec<Expr>>,
    absolute: Expr,
    relative: Expr,
}

/// The cases in the spec's order, and the benchmark.
pub fn validate(spec: &raw::Spec, entries: &[Entry], document: &Document) -> Checked<(Vec<Case>, Case)> {
    let template = Template::new(spec, entries, document)?;
    let mut tables = Vec::new();
    for case in spec.cases.get_ref() {
        if let Some(name) = case.name.as_ref().filter(|name| name.get_ref() == BENCHMARK) {
            return Err(Mistake::new(name.span(), "this name belongs to [bench]").help("choose another"));
        }
        let role = if case.advisory { Role::Advisory } else { Role::Required };
        tables.push(Table::new(
            case.name.as_ref().map(|name| name.get_ref().as_str()),
            role,
            &case.sizes,
            &case.inputs,
            document,
        )?);
    }
    if !tables.iter().any(|table| table.role == Role::Required) {
        return Err(Mistake::new(spec.cases.span(), "a task needs at least one case that is not advisory"));
    }
    let bench = Table::new(Some(BENCHMARK), Role::Benchmark, &spec.bench.sizes, &spec.bench.inputs, document)?;
    template.check_size_names(&tables.iter().chain([&bench]).collect::<Vec<_>>())?;

    let mut cases: Vec<Case> = Vec::new();
    for table in &tables {
        for sizes in template.multiply_out(table, MAX_CASES - cases.len())? {
            let case = template.case(table, sizes)?;
            if cases.iter().any(|earlier| earlier.label == case.label) {
                return Err(Mistake::new(case.span, format!("the case `{}` is listed twice", case.label))
                    .help("remove one, or give it a `name`"));
            }
            cases.push(case);
        }
    }
    match <[Sizes; 1]>::try_from(template.multiply_out(&bench, MAX_CASES)?) {
        Ok([sizes]) => Ok((cases, template.case(&bench, sizes)?)),
        Err(_) => Err(Mistake::new(bench.span, "the benchmark has one value for each size, not a list")),
    }
}

impl<'a> Table<'a> {
    fn new(
        name: Option<&'a str>,
        role: Role,
        sizes: &'a Spanned<Named<Spanned<Choices>>>,
        inputs: &'a Named<Override>,
        document: &Document,
    ) -> Checked<Self> {
        let parsed = sizes.get_ref().iter().map(|(name, choices)| Ok((name, raw::expressions(choices, document)?)));
        Ok(Self { name, role, span: sizes.span(), sizes: parsed.collect::<Checked<_>>()?, inputs })
    }

    fn size_names(&self) -> impl Iterator<Item = &str> {
        self.sizes.iter().map(|(name, _)| name.get_ref().as_str())
    }
}

impl<'a> Template<'a> {
    fn new(spec: &'a raw::Spec, entries: &'a [Entry], document: &Document) -> Checked<Self> {
        if let Some(name) = spec.outputs.get_ref().keys().find(|name| spec.inputs.contains_key(*name)) {
            return Err(
                Mistake::new(name.span(), format!("`{name}` is both an input and an output")).help("rename one")
            );
        }
        let shape =
            |shape: &[Spanned<Quantity>]| shape.iter().map(|extent| raw::expression(extent, document)).collect();
        let bound = |bound: &Option<_>| {
            bound.as_ref().map_or(Ok(Expr::number(0.0, 0..0)), |bound| raw::expression(bound, document))
        };
        let text = &spec.reference.formula;
        Ok(Self {
            spec,
            entries,
            formula: formula::parse_formula(text.get_ref(), &document.locator(text.get_ref(), text.span()))?,
            input_shapes: spec.inputs.values().map(|input| shape(&input.shape)).collect::<Checked<_>>()?,
            output_shapes: spec
                .outputs
                .get_ref()
                .values()
                .map(|output| shape(&output.shape))
                .collect::<Checked<_>>()?,
            absolute: bound(&spec.tolerance.absolute)?,
            relative: bound(&spec.tolerance.relative)?,
        })
    }

    fn passed_sizes(&self) -> impl Iterator<Item = (&str, Option<super::signature::Integer>)> {
        self.entries.iter().flat_map(|entry| &entry.arguments).filter_map(|argument| match argument {
            Argument::Size(name, integer) => Some((name.as_str(), *integer)),
            _ => None,
        })
    }

    /// Every table gives the same sizes, and something reads each of them.
    fn check_size_names(&self, tables: &[&Table]) -> Checked<()> {
        let in_shapes = self.input_shapes.iter().chain(&self.output_shapes).flatten().flat_map(Expr::names);
        let surely_sizes: IndexSet<_> = in_shapes.chain(self.passed_sizes().map(|(name, _)| name)).collect();
        let in_sizes = tables.iter().flat_map(|table| &table.sizes).flat_map(|(_, choices)| choices);
        let also_read: IndexSet<_> = in_sizes
            .chain([&self.absolute, &self.relative])
            .flat_map(Expr::names)
            .chain(self.formula.names())
            .collect();
        for (name, _) in tables.iter().flat_map(|table| &table.sizes) {
            let text = name.get_ref().as_str();
            if array_names(self.spec).any(|array| array == text) {
                return Err(
                    Mistake::new(name.span(), format!("`{name}` is both a size and an array")).help("rename one")
                );
            }
            if !surely_sizes.contains(text) && !also_read.contains(text) {
                return Err(Mistake::unknown(name.span(), "size", text, surely_sizes));
            }
        }
        let given: IndexSet<_> = tables.iter().flat_map(|table| table.size_names()).collect();
        for table in tables {
            if let Some(missing) = given.iter().find(|name| !table.size_names().any(|own| own == **name)) {
                return Err(Mistake::new(table.span.clone(), format!("these sizes leave out `{missing}`"))
                    .help("every case gives every size"));
            }
        }
        Ok(())
    }

    fn multiply_out(&self, table: &Table, room: usize) -> Checked<Vec<Sizes>> {
        if table.sizes.iter().fold(1usize, |count, (_, choices)| count.saturating_mul(choices.len())) > room {
            return Err(Mistake::new(
                table.span.clone(),
                format!("these lists bring the task over the limit of {MAX_CASES} cases"),
            ));
        }
        let mut combinations = vec![Sizes::new()];
        for (name, choices) in &table.sizes {
            let pairs = combinations.iter().flat_map(|sizes| choices.iter().map(move |choice| (sizes, choice)));
            let extended = pairs.map(|(sizes, choice)| {
                let value = self.size(name.get_ref(), choice, sizes)?;
                Ok(sizes.clone().into_iter().chain([(name.to_string(), value)]).collect())
            });
            combinations = extended.collect::<Checked<_>>()?;
        }
        Ok(combinations)
    }

    fn size(&self, name: &str, choice: &Expr, earlier: &Sizes) -> Checked<u64> {
        let value = formula::whole_number(choice, earlier)?;
        let mut types = self.passed_sizes().filter(|(passed, _)| *passed == name).filter_map(|(_, integer)| integer);
        match types.find(|integer| value > integer.largest()) {
            None => Ok(value),
            Some(integer) => {
                let message =
                    format!("{value} overflows `{} {name}`, which holds at most {}", integer.name, integer.largest());
                Err(Mistake::new(choice.span.clone(), message)
                    .help(format!("use a smaller size, or `size_t {name}` in the signature")))
            }
        }
    }

    fn case(&self, table: &Table, sizes: Sizes) -> Checked<Case> {
        let listed = sizes.iter().map(|(name, value)| format!("{name}={value}"));
        let label = table.name.map(|name| format!("{name}:")).into_iter().chain(listed).collect::<Vec<_>>().join(" ");
        let inputs = self.inputs(table, &sizes)?;
        let declared = self.spec.outputs.get_ref().iter().zip(&self.output_shapes);
        let declared = declared
            .map(|((name, output), shape)| declare(name, output.element, shape, &sizes, table))
            .collect::<Checked<Vec<_>>>()?;

        let mut checker =
            Checker::new(&sizes, &inputs.iter().map(|input| input.array.clone()).collect::<Vec<_>>(), &declared);
        checker.define(&self.formula)?;
        let mut outputs = Vec::new();
        for (name, array) in self.spec.outputs.get_ref().keys().zip(&declared) {
            let Some((_, expected)) = checker.defined().find(|(defined, _)| *defined == array.name) else {
                let help = suggest(&array.name, checker.defined().map(|(defined, _)| defined));
                return Err(Mistake::new(name.span(), format!("the formula never defines `{name}`")).help(help));
            };
            let (absolute, relative) =
                (checker.beside(expected, &self.absolute)?, checker.beside(expected, &self.relative)?);
            outputs.push(CaseOutput { array: array.clone(), expected, absolute, relative });
        }
        let plan = checker.finish();
        for bound in [&self.absolute, &self.relative] {
            if formula::constant(bound, &sizes).is_ok_and(|value| !(0.0..f64::INFINITY).contains(&value)) {
                return Err(Mistake::new(bound.span.clone(), "a tolerance must be finite and not negative"));
            }
        }
        Ok(Case {
            name: table.name.map(Into::into),
            label,
            role: table.role,
            sizes,
            inputs,
            outputs,
            plan,
            span: table.span.clone(),
        })
    }

    fn inputs(&self, table: &Table, sizes: &Sizes) -> Checked<Vec<CaseInput>> {
        let inputs = &self.spec.inputs;
        if let Some(name) = table.inputs.keys().find(|name| !inputs.contains_key(*name)) {
            return Err(Mistake::unknown(
                name.span(),
                "input",
                name.get_ref(),
                inputs.keys().map(|name| name.get_ref().as_str()),
            ));
        }
        let case_inputs = inputs.iter().zip(&self.input_shapes).map(|((name, input), shape)| {
            let usual = values(name, &input.uniform, &input.value, input.element)?;
            let own = table
                .inputs
                .get_key_value(name)
                .map(|(name, own)| values(name, &own.uniform, &own.value, input.element));
            Ok(CaseInput {
                array: declare(name, input.element, shape, sizes, table)?,
                values: own.unwrap_or(Ok(usual))?,
            })
        });
        case_inputs.collect()
    }
}

fn declare(
    name: &Spanned<String>,
    element: Element,
    shape: &[Expr],
    sizes: &Sizes,
    table: &Table,
) -> Checked<Declared> {
    let shape =
        shape.iter().map(|extent| Ok(formula::whole_number(extent, sizes)? as usize)).collect::<Checked<Vec<_>>>()?;
    match formula::element_count(&shape) {
        Some(_) => Ok(Declared { name: name.to_string(), element, shape }),
        None => {
            Err(Mistake::new(table.span.clone(), format!("at these sizes `{name}` is over the limit of 2^36 elements")))
        }
    }
}

fn values(
    name: &Spanned<String>,
    uniform: &Option<Spanned<Vec<f64>>>,
    value: &Option<Spanned<f64>>,
    element: Element,
) -> Checked<Values> {
    let fits = |value: f64| value.abs() <= element.largest();
    match (uniform, value) {
        (Some(range), None) => match *range.get_ref().as_slice() {
            [low, high] if low < high && fits(low) && fits(high) && (high - low).is_finite() => {
                Ok(Values::Uniform(low, high))
            }
            _ => Err(Mistake::new(
                range.span(),
                format!("expected `[low, high]`, in that order and within the range of {}", element.name()),
            )),
        },
        (None, Some(value)) if fits(*value.get_ref()) => Ok(Values::Value(*value.get_ref())),
        (None, Some(value)) => Err(Mistake::new(value.span(), format!("this is not a finite {}", element.name()))),
        _ => Err(Mistake::new(name.span(), format!("`{name}` needs exactly one of `uniform` and `value`"))
            .help("for example `uniform = [-1.0, 1.0]`")),
    }
}
