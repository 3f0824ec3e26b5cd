//! Multiplies out a spec's tables of cases.

use indexmap::IndexSet;
use toml::Spanned;

use super::case::{Case, CaseRole, Heading, Template};
use super::device::DeviceProperties;
use super::entries::{Argument, EntryPoint, Form};
use super::raw::{self, Choices, Named, Written};
use super::sizes::Sizing;
use crate::array::ElementType;
use crate::document::{Document, SpannedError};

/// The name of the case that is timed.
pub const BENCHMARK: &str = "benchmark";
pub const MAX_CASES: usize = 1000;

type Checked<T> = Result<T, SpannedError>;

/// One `[[cases]]` or `[[benchmarks]]` table, or `[bench]`.
#[derive(Clone)]
pub struct Table<'a> {
    pub heading: Heading<'a>,
    /// One `None` in a spec without `types`.
    pub types: Vec<Option<ElementType>>,
    pub sizes: Vec<(&'a Spanned<String>, Vec<Written>)>,
}

pub struct Cases {
    /// In the spec's order.
    pub checked: Vec<Case>,
    pub bench: Case,
    pub named_benchmarks: Vec<Case>,
}

/// The last is `[bench]`.
pub fn tables<'a>(template: &Template<'a>) -> Checked<Vec<Table<'a>>> {
    let spec = template.spec;
    let cases = spec
        .cases
        .get_ref()
        .iter()
        .map(|case| Table::of_cases(case, template));
    let named = spec
        .benchmarks
        .iter()
        .map(|case| Table::of_named_benchmark(case, template));
    cases
        .chain(named)
        .chain([Table::of_bench(&spec.bench, template)])
        .collect()
}

pub fn validate(
    spec: &raw::Spec,
    entries: &[EntryPoint],
    device: &DeviceProperties,
    document: &Document,
) -> Checked<Cases> {
    let template = Template::new(spec, document)?;
    let mut tables = tables(&template)?;
    if !tables
        .iter()
        .any(|table| table.heading.role == CaseRole::Required)
    {
        return Err(SpannedError::new(
            spec.cases.span(),
            "a task needs at least one case that is not advisory",
        ));
    }
    check_size_names(&tables, &template, entries)?;
    tables
        .iter()
        .try_for_each(|table| check_launch(&table.heading, spec, entries))?;

    let (bench, mut cases) = (tables.remove(tables.len() - 1), Vec::<Case>::new());
    for table in &tables {
        for case in table.multiply_out(&template, entries, device, MAX_CASES - cases.len())? {
            if cases.iter().any(|earlier| earlier.label == case.label) {
                return Err(SpannedError::new(
                    case.span,
                    format!("the case `{}` is listed twice", case.label),
                )
                .help("remove one, or give it a `name`"));
            }
            cases.push(case);
        }
    }
    if bench.sizes.iter().any(|(_, choices)| choices.len() > 1) {
        return Err(SpannedError::new(
            bench.heading.span,
            "the benchmark has one value for each size, not a list",
        )
        .help("put lists in a [[benchmarks]] table"));
    }
    let (named_benchmarks, checked) = cases
        .into_iter()
        .partition(|case| case.role == CaseRole::Benchmark);
    Ok(Cases {
        checked,
        bench: bench.multiply_out(&template, entries, device, 1)?.remove(0),
        named_benchmarks,
    })
}

impl<'a> Table<'a> {
    fn of_cases(case: &'a raw::Case, template: &Template) -> Checked<Self> {
        if let Some(name) = case
            .name
            .as_ref()
            .filter(|name| name.get_ref() == BENCHMARK)
        {
            return Err(
                SpannedError::new(name.span(), "this name belongs to [bench]")
                    .help("choose another"),
            );
        }
        let heading = Heading {
            name: case.name.as_ref().map(|name| name.get_ref().as_str()),
            role: if case.advisory {
                CaseRole::Advisory
            } else {
                CaseRole::Required
            },
            span: case.sizes.span(),
            inputs: &case.inputs,
            launch: case.launch.as_ref(),
        };
        Self::new(heading, &case.types, case.sizes.get_ref(), template)
    }

    fn of_named_benchmark(case: &'a raw::Case, template: &Template) -> Checked<Self> {
        if case.name.is_none() || case.advisory {
            return Err(SpannedError::new(
                case.sizes.span(),
                "each of [[benchmarks]] has a `name`, and none is advisory",
            )
            .help("give it the name that `runner bench --case` will ask for"));
        }
        let mut table = Self::of_cases(case, template)?;
        table.heading.role = CaseRole::Benchmark;
        Ok(table)
    }

    fn of_bench(bench: &'a raw::Bench, template: &Template) -> Checked<Self> {
        let (span, inputs, launch) = (bench.sizes.span(), &bench.inputs, bench.launch.as_ref());
        let heading = Heading {
            name: Some(BENCHMARK),
            role: CaseRole::Benchmark,
            span,
            inputs,
            launch,
        };
        let mut table = Self::new(
            heading,
            bench.element.as_slice(),
            bench.sizes.get_ref(),
            template,
        )?;
        table.types.truncate(1);
        Ok(table)
    }

    fn new(
        heading: Heading<'a>,
        own_types: &[Spanned<ElementType>],
        sizes: &'a Named<Spanned<Choices>>,
        template: &Template,
    ) -> Checked<Self> {
        let all_types = &template.spec.types;
        if let Some(other) = own_types.iter().find(|own| !all_types.contains(own)) {
            return Err(SpannedError::new(
                other.span(),
                "this type is not among the spec's `types`",
            ));
        }
        let listed = if own_types.is_empty() {
            all_types
        } else {
            own_types
        };
        let types = if listed.is_empty() {
            vec![None]
        } else {
            listed.iter().map(|each| Some(*each.get_ref())).collect()
        };
        let sizes = sizes
            .iter()
            .map(|(name, choices)| Ok((name, raw::choices(choices, template.document)?)));
        Ok(Self {
            heading,
            types,
            sizes: sizes.collect::<Checked<_>>()?,
        })
    }

    pub fn size_names(&self) -> impl Iterator<Item = &str> {
        self.sizes.iter().map(|(name, _)| name.get_ref().as_str())
    }

    pub fn multiply_out(
        &self,
        template: &Template,
        entries: &[EntryPoint],
        device: &DeviceProperties,
        room: usize,
    ) -> Checked<Vec<Case>> {
        if self
            .sizes
            .iter()
            .fold(self.types.len(), |count, (_, choices)| {
                count.saturating_mul(choices.len())
            })
            > room
        {
            let message = format!("these lists bring the task over the limit of {MAX_CASES} cases");
            return Err(SpannedError::new(self.heading.span.clone(), message));
        }
        let mut combinations = vec![Sizing::new(device)];
        for (name, choices) in &self.sizes {
            let pairs = combinations
                .iter()
                .flat_map(|sizing| choices.iter().map(move |choice| (sizing, choice)));
            let extended = pairs.map(|(sizing, choice)| {
                let sizing = sizing.clone().with(name.get_ref(), choice)?;
                check_fit(
                    name.get_ref(),
                    sizing.sizes[name.get_ref()],
                    choice,
                    entries,
                )
                .map(|()| sizing)
            });
            combinations = extended.collect::<Checked<_>>()?;
        }
        let pairs = self
            .types
            .iter()
            .flat_map(|element| combinations.iter().map(move |sizing| (element, sizing)));
        pairs
            .map(|(element, sizing)| template.case(&self.heading, *element, sizing.clone()))
            .collect()
    }
}

/// Each size that a function takes, with its type and that type's spelling.
fn passed_sizes(entries: &[EntryPoint]) -> impl Iterator<Item = (&str, ElementType, &str)> {
    let arguments = entries
        .iter()
        .flat_map(|entry| entry.arguments.iter().zip(&entry.signature.parameters));
    arguments.filter_map(|(argument, parameter)| match argument {
        Argument::Size(name, element) => {
            Some((name.as_str(), *element, parameter.spelling.as_str()))
        }
        _ => None,
    })
}

fn check_fit(name: &str, value: u64, choice: &Written, entries: &[EntryPoint]) -> Checked<()> {
    for (_, element, spelling) in passed_sizes(entries).filter(|(passed, ..)| *passed == name) {
        let largest = *element.whole_range().end();
        if i128::from(value) > largest {
            let message =
                format!("{value} overflows `{spelling} {name}`, which holds at most {largest}");
            return Err(
                SpannedError::new(choice.expr.span.clone(), message).help(format!(
                    "use a smaller size, or `size_t {name}` in the signature"
                )),
            );
        }
    }
    Ok(())
}

fn check_launch(heading: &Heading, spec: &raw::Spec, entries: &[EntryPoint]) -> Checked<()> {
    match (
        heading.launch.or(spec.launch.as_ref()),
        entries.iter().any(|entry| entry.form == Form::Kernel),
    ) {
        (None, true) => Err(SpannedError::new(
            heading.span.clone(),
            "this case does not say how to launch the kernel",
        )
        .help(
            "add `launch = { grid = ..., block = ... }` here, or a [launch] table for every case",
        )),
        (Some(launch), false) => Err(SpannedError::new(
            launch.span(),
            "only a `__global__` entry is launched by the runner",
        )
        .help("remove `launch`")),
        _ => Ok(()),
    }
}

/// Every table gives the same sizes, and something reads each of them.
fn check_size_names(tables: &[Table], template: &Template, entries: &[EntryPoint]) -> Checked<()> {
    let spec = template.spec;
    let surely_sizes: IndexSet<_> = template
        .names_in_shapes()
        .chain(passed_sizes(entries).map(|(name, ..)| name))
        .collect();
    let launches = tables
        .iter()
        .filter_map(|table| table.heading.launch)
        .chain(&spec.launch);
    let inputs = tables
        .iter()
        .flat_map(|table| table.heading.inputs.values())
        .chain(spec.inputs.values());
    let elsewhere = (launches.flat_map(|launch| launch.get_ref().quantities()))
        .chain(inputs.flat_map(raw::Input::quantities))
        .filter_map(|quantity| raw::written(&quantity, template.document).ok());
    let elsewhere: Vec<_> = elsewhere.collect();
    let in_sizes = tables
        .iter()
        .flat_map(|table| &table.sizes)
        .flat_map(|(_, choices)| choices);
    let also_read: IndexSet<_> = in_sizes
        .chain(&elsewhere)
        .flat_map(|written| written.expr.names())
        .chain(template.names_in_formulas())
        .collect();
    for (name, _) in tables.iter().flat_map(|table| &table.sizes) {
        let text = name.get_ref().as_str();
        if spec.array(text).is_some() {
            return Err(SpannedError::new(
                name.span(),
                format!("`{name}` is both a size and an array"),
            )
            .help("rename one"));
        }
        if !surely_sizes.contains(text) && !also_read.contains(text) {
            return Err(SpannedError::unknown(
                name.span(),
                "size",
                text,
                surely_sizes,
            ));
        }
    }
    let given: IndexSet<_> = tables.iter().flat_map(|table| table.size_names()).collect();
    for table in tables {
        if let Some(missing) = given
            .iter()
            .find(|name| !table.size_names().any(|own| own == **name))
        {
            return Err(SpannedError::new(
                table.heading.span.clone(),
                format!("these sizes leave out `{missing}`"),
            )
            .help("every case gives every size"));
        }
    }
    Ok(())
}
