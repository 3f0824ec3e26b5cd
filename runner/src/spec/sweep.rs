//! The cases of `runner bench --axis`: a spec's own, with other values for its sizes or its type.

use indexmap::IndexMap;

use super::arrays::StatedArrays;
use super::cases::{Case, CaseTable, CaseTemplate, MAX_CASES, SpecParts};
use super::keys;
use super::quantity::ParsedQuantity;
use super::staff_files::StaffFileReader;
use super::stated_type::GENERIC_TYPE;
use super::task::Task;
use crate::array::ElementType;
use crate::document::{SpannedError, suggest};
use crate::error::{Error, Result};
use crate::formula::parse_expression;

/// The most cases that one sweep may have.
const MAX_SWEPT_CASES: usize = 100;
/// The axis that chooses what is run and not the case. It is never passed here, but may be meant.
const IMPLEMENTATION_AXIS: &str = "implementation";
/// What the errors of a sweep call a size or a type.
const AXIS: &str = "axis";

/// The values of each axis of a sweep, as they were typed. An axis is a size's name, or `T`.
pub type Axes = IndexMap<String, Vec<String>>;

impl Task {
    /// The cases with these labels or names, or else the benchmark, at every combination of the
    /// values of `axes`.
    pub fn sweep(&self, names: &[String], axes: &Axes) -> Result<Vec<Case>> {
        let bases = self.sweep_bases(names)?;
        let combinations = axes.values().map(Vec::len).fold(1, usize::saturating_mul);
        check_case_count(combinations)?;

        self.with_tables(|template, tables| {
            let mut by_label = IndexMap::new();
            for base in bases {
                for table in tables.iter().filter(|it| it.heading.span == base.span) {
                    let mut table = narrowed_to(table, base);
                    for (axis, values) in axes {
                        vary(&mut table, axis, values, template.spec, AXIS)?;
                    }
                    let cases = table.multiply_out(template, MAX_CASES);
                    for case in cases.map_err(blame_axes)? {
                        by_label.insert(case.label.clone(), case);
                    }
                }
                check_case_count(by_label.len())?;
            }
            Ok(by_label.into_values().collect())
        })
    }

    /// Reads the spec's tables of cases again, so that `make` can make other cases of them.
    pub(super) fn with_tables<T>(
        &self,
        make: impl FnOnce(&CaseTemplate, &[CaseTable]) -> Result<T>,
    ) -> Result<T> {
        let in_spec = |error| self.document.error(error);
        let spec: keys::Spec = self.document.parse()?;
        let arrays = StatedArrays::of(&spec).map_err(in_spec)?;
        let parts = SpecParts {
            spec: &spec,
            arrays: &arrays,
            entries: &self.entries,
            programs: &self.bench.programs,
            files: &StaffFileReader::new(&self.spec_folder),
            document: &self.document,
        };
        let template = CaseTemplate::new(parts, &self.device).map_err(in_spec)?;
        let tables = CaseTable::all(&spec, &self.document).map_err(in_spec)?;
        make(&template, &tables)
    }

    /// The cases that a sweep starts from.
    fn sweep_bases(&self, names: &[String]) -> Result<Vec<&Case>> {
        if names.is_empty() {
            return Ok(vec![&self.bench]);
        }
        let mut bases = Vec::new();
        for name in names {
            let candidates = self.all_cases().chain(&self.named_benchmarks);
            bases.extend(self.cases_named(name, candidates)?);
        }
        Ok(bases)
    }
}

fn check_case_count(count: usize) -> Result<()> {
    if count > MAX_SWEPT_CASES {
        let message = format!("this is over the limit of {MAX_SWEPT_CASES} cases");
        return Err(Error::caller(message, "give fewer values"));
    }
    Ok(())
}

/// The spec was valid, so the fault lies in an axis, and not at a line of the spec.
fn blame_axes(error: SpannedError) -> Error {
    let message = format!("an axis does not fit the task: {}", error.message);
    let help = error.help.as_deref().unwrap_or("give it other values");
    Error::caller(message, help)
}

/// The table that gives only `case` of all the cases of `table`. A size with one formula keeps it,
/// and so follows the sizes that it names.
pub(super) fn narrowed_to<'a>(table: &CaseTable<'a>, case: &Case) -> CaseTable<'a> {
    let mut narrowed = table.clone();
    narrowed.types = vec![case.element];
    for size in &mut narrowed.sizes {
        if size.choices.len() > 1 {
            size.choices = vec![ParsedQuantity::integer(case.sizes[size.name.as_str()])];
        }
    }
    narrowed
}

/// Gives the size or the type that is called `axis` these values. An error calls it a `noun`.
pub(super) fn vary(
    table: &mut CaseTable,
    axis: &str,
    values: &[String],
    spec: &keys::Spec,
    noun: &str,
) -> Result<()> {
    if let Some(size) = table.sizes.iter_mut().find(|size| size.name.value == axis) {
        size.choices.clear();
        for text in values {
            size.choices.push(parse_size(axis, text)?);
        }
        return Ok(());
    }

    let is_generic = !spec.types.is_empty();
    if is_generic && axis == GENERIC_TYPE {
        table.types.clear();
        for text in values {
            table.types.push(Some(find_type(spec, text)?));
        }
        return Ok(());
    }

    let mut known: Vec<&str> = table.size_names().collect();
    if is_generic {
        known.push(GENERIC_TYPE);
    }
    if noun == AXIS {
        known.push(IMPLEMENTATION_AXIS);
    }
    let message = format!("the task has no {noun} `{axis}`");
    Err(Error::caller(message, suggest(axis, known)))
}

fn parse_size(axis: &str, text: &str) -> Result<ParsedQuantity> {
    match parse_expression(text, &|span| span) {
        Ok(expr) => Ok(ParsedQuantity {
            expr,
            text: text.into(),
        }),
        Err(error) => Err(Error::caller(
            format!("`{text}` is no value for `{axis}`: {}", error.message),
            format!("write a whole number or a formula, as in `{axis}=1000` or `{axis}=2^20`"),
        )),
    }
}

fn find_type(spec: &keys::Spec, name: &str) -> Result<ElementType> {
    if let Some(element) = spec.types.iter().find(|element| element.name() == name) {
        return Ok(element.value);
    }
    // The names of types are all much alike, so the help lists them and suggests none.
    let help = suggest("", spec.types.iter().map(|element| element.name()));
    Err(Error::caller(
        format!("the task has no type `{name}`"),
        help,
    ))
}
