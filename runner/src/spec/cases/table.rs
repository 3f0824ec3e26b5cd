//! One `[[cases]]`, `[[benchmarks]]` or `[bench]` table, and how its lists multiply out.

use super::case::{Case, CaseRole};
use super::sizes::CaseSizes;
use super::template::{CaseHeading, CaseTemplate};
use crate::array::ElementType;
use crate::document::{Document, SpannedError};
use crate::spec::entries::{Binding, EntryPoint};
use crate::spec::keys::{self, Named};
use crate::spec::located::Located;
use crate::spec::quantity::{ParsedQuantity, Quantities};

/// The name of the case that is timed.
pub const BENCHMARK: &str = "benchmark";
/// The most cases that a task may have, besides the one that is timed.
pub const MAX_CASES: usize = 1000;

/// A table of the spec, which stands for one case for each combination of its types and sizes.
#[derive(Clone)]
pub struct CaseTable<'a> {
    pub heading: CaseHeading<'a>,
    /// What `T` stands for in turn. In a spec without `types`, this is one `None`.
    pub types: Vec<Option<ElementType>>,
    pub sizes: Vec<SizeChoices<'a>>,
}

/// The values that one size takes in a table.
#[derive(Clone)]
pub struct SizeChoices<'a> {
    pub name: &'a Located<String>,
    pub choices: Vec<ParsedQuantity>,
}

impl keys::Case {
    /// The role of its cases, if it is one of the `[[cases]]`.
    pub fn role(&self) -> CaseRole {
        if self.advisory {
            CaseRole::Advisory
        } else {
            CaseRole::Required
        }
    }
}

impl<'a> CaseTable<'a> {
    /// The tables of `spec`: its `[[cases]]`, its `[[benchmarks]]`, and last its `[bench]`.
    pub fn all(spec: &'a keys::Spec, document: &Document) -> Result<Vec<Self>, SpannedError> {
        let mut tables = Vec::new();
        for stated in spec.cases.iter() {
            tables.push(Self::of_cases(stated, stated.role(), spec, document)?);
        }
        for stated in &spec.benchmarks {
            check_named_benchmark(stated)?;
            tables.push(Self::of_cases(stated, CaseRole::Benchmark, spec, document)?);
        }
        tables.push(Self::of_bench(spec, document)?);
        Ok(tables)
    }

    fn of_cases(
        stated: &'a keys::Case,
        role: CaseRole,
        spec: &keys::Spec,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        if let Some(name) = &stated.name
            && name.value == BENCHMARK
        {
            let error = name.error("this name belongs to [bench]");
            return Err(error.help("choose another"));
        }
        Ok(Self {
            heading: CaseHeading {
                name: stated.name.as_ref().map(|name| name.as_str()),
                role,
                is_graded: role != CaseRole::Benchmark || stated.points.is_some(),
                is_hidden: stated.hidden,
                span: stated.sizes.span.clone(),
                inputs: &stated.inputs,
                launch: stated.launch.as_ref(),
            },
            types: choose_types(&stated.types, spec)?,
            sizes: parse_sizes(&stated.sizes, document)?,
        })
    }

    fn of_bench(spec: &'a keys::Spec, document: &Document) -> Result<Self, SpannedError> {
        let stated = &spec.bench;
        let mut types = choose_types(stated.element.as_slice(), spec)?;
        types.truncate(1);
        Ok(Self {
            heading: CaseHeading {
                name: Some(BENCHMARK),
                role: CaseRole::Benchmark,
                is_graded: true,
                is_hidden: false,
                span: stated.sizes.span.clone(),
                inputs: &stated.inputs,
                launch: stated.launch.as_ref(),
            },
            types,
            sizes: parse_sizes(&stated.sizes, document)?,
        })
    }

    pub fn size_names(&self) -> impl Iterator<Item = &str> {
        self.sizes.iter().map(|size| size.name.as_str())
    }

    /// The table's cases, unless there are more than `room`. The type changes slowest, and the last
    /// size fastest.
    pub fn multiply_out(
        &self,
        template: &CaseTemplate,
        room: usize,
    ) -> Result<Vec<Case>, SpannedError> {
        let choice_counts = self.sizes.iter().map(|size| size.choices.len());
        if choice_counts.fold(self.types.len(), usize::saturating_mul) > room {
            let message = format!("these lists bring the task over the limit of {MAX_CASES} cases");
            return Err(self.heading.error(message));
        }

        let combinations = self.size_combinations(template)?;
        let mut cases = Vec::new();
        for &element in &self.types {
            for sizes in &combinations {
                cases.push(template.case(&self.heading, element, sizes.clone())?);
            }
        }
        Ok(cases)
    }

    fn size_combinations(&self, template: &CaseTemplate) -> Result<Vec<CaseSizes>, SpannedError> {
        let mut combinations = vec![CaseSizes::new(template.device)];
        for SizeChoices { name, choices } in &self.sizes {
            let mut extended = Vec::new();
            for earlier in &combinations {
                for choice in choices {
                    let mut sizes = earlier.clone();
                    let value = sizes.add(name, choice)?;
                    check_fits_parameters(name, value, choice, template.entries)?;
                    extended.push(sizes);
                }
            }
            combinations = extended;
        }
        Ok(combinations)
    }
}

fn check_named_benchmark(stated: &keys::Case) -> Result<(), SpannedError> {
    if stated.name.is_none() || stated.advisory {
        let message = "each of [[benchmarks]] has a `name`, and none is advisory";
        let help = "give it the name that `runner bench --case` will ask for";
        return Err(stated.sizes.error(message).help(help));
    }
    if stated.hidden {
        let message = "only [[cases]] can be hidden, since a time tells of its sizes";
        return Err(stated.sizes.error(message).help("remove `hidden`"));
    }
    Ok(())
}

/// The types of a table: its `own`, or else all of the spec's.
fn choose_types(
    own: &[Located<ElementType>],
    spec: &keys::Spec,
) -> Result<Vec<Option<ElementType>>, SpannedError> {
    if let Some(unlisted) = own.iter().find(|element| !spec.types.contains(element)) {
        return Err(unlisted.error("this type is not among the spec's `types`"));
    }
    if spec.types.is_empty() {
        return Ok(vec![None]);
    }
    let chosen = if own.is_empty() { &spec.types } else { own };
    Ok(chosen.iter().map(|element| Some(element.value)).collect())
}

fn parse_sizes<'a>(
    stated: &'a Named<Located<Quantities>>,
    document: &Document,
) -> Result<Vec<SizeChoices<'a>>, SpannedError> {
    let mut sizes = Vec::new();
    for (name, choices) in stated {
        let choices = choices.parse(document)?;
        sizes.push(SizeChoices { name, choices });
    }
    Ok(sizes)
}

/// Refuses a `value` of the size `name`, written as `choice`, that overflows a parameter for it.
fn check_fits_parameters(
    name: &str,
    value: u64,
    choice: &ParsedQuantity,
    entries: &[EntryPoint],
) -> Result<(), SpannedError> {
    for entry in entries {
        for (binding, parameter) in entry.bindings.iter().zip(&entry.signature.parameters) {
            let Binding::Size { element, .. } = binding else {
                continue;
            };
            let largest = *element.integer_range().end();
            if parameter.name == name && i128::from(value) > largest {
                let spelling = &parameter.spelling;
                let message =
                    format!("{value} overflows `{spelling} {name}`, which holds at most {largest}");
                let help = format!("use a smaller size, or `size_t {name}` in the signature");
                return Err(choice.error(message).help(help));
            }
        }
    }
    Ok(())
}
