//! Cases that a caller makes from a spec's own, by giving its sizes or its type other values.

use indexmap::IndexMap;

use super::Task;
use super::case::{Case, Template};
use super::cases::{self, MAX_CASES, Table};
use super::raw::{self, Written};
use crate::array::{ElementType, Number};
use crate::document::{SpannedError, suggest};
use crate::error::{Error, Result};
use crate::formula::{Expr, parse_expression};

const TYPE_AXIS: &str = "T";
const MAX_SWEPT: usize = 100;

/// A size's name, or `T`, and its values as they were typed.
pub type Axes = IndexMap<String, Vec<String>>;

impl Task {
    /// The cases with these labels or names, or else the benchmark, at every combination of the axes' values.
    pub fn sweep(&self, names: &[String], axes: &Axes) -> Result<Vec<Case>> {
        let mut bases = Vec::from_iter(names.is_empty().then_some(&self.bench));
        for name in names {
            bases.extend(self.cases_named(name, self.all_cases().chain(&self.named_benchmarks))?);
        }
        let too_many = || {
            Error::caller(
                format!("this is over the limit of {MAX_SWEPT} cases"),
                "give fewer values",
            )
        };
        if axes
            .values()
            .fold(1, |count, values| values.len().saturating_mul(count))
            > MAX_SWEPT
        {
            return Err(too_many());
        }
        let spec: raw::Spec = self.document.parse()?;
        let template = Template::new(&spec, &self.document).map_err(refused)?;
        let (tables, mut swept) = (cases::tables(&template).map_err(refused)?, IndexMap::new());
        for base in bases {
            for mut table in tables
                .iter()
                .filter(|table| table.heading.span == base.span)
                .cloned()
            {
                table.narrow_to(base);
                axes.iter()
                    .try_for_each(|(name, values)| table.vary(name, values, &spec))?;
                let cases = table
                    .multiply_out(&template, &self.entries, &self.device, MAX_CASES)
                    .map_err(refused)?;
                swept.extend(cases.into_iter().map(|case| (case.label.clone(), case)));
            }
            if swept.len() > MAX_SWEPT {
                return Err(too_many());
            }
        }
        Ok(swept.into_values().collect())
    }
}

/// The spec was valid, so the fault lies in an axis, and not at a line of the spec.
fn refused(SpannedError { message, help, .. }: SpannedError) -> Error {
    Error::caller(
        format!("an axis does not fit the task: {message}"),
        help.unwrap_or("give it other values".into()),
    )
}

impl Table<'_> {
    /// A size with one formula keeps it, and so follows the sizes that it names.
    fn narrow_to(&mut self, case: &Case) {
        self.types = vec![case.element];
        for (name, choices) in self
            .sizes
            .iter_mut()
            .filter(|(_, choices)| choices.len() > 1)
        {
            let size = case.sizes[name.get_ref()];
            *choices = vec![Written {
                expr: Expr::number(Number::Integer(size.into()), 0..0),
                text: size.to_string(),
            }];
        }
    }

    fn vary(&mut self, axis: &str, values: &[String], spec: &raw::Spec) -> Result<()> {
        if let Some((_, choices)) = self
            .sizes
            .iter_mut()
            .find(|(name, _)| name.get_ref() == axis)
        {
            let parse = |text: &String| match parse_expression(text, &|span| span) {
                Ok(expr) => Ok(Written {
                    expr,
                    text: text.clone(),
                }),
                Err(SpannedError { message, .. }) => Err(Error::caller(
                    format!("`{text}` is no value for `{axis}`: {message}"),
                    format!("write whole numbers or formulas, as in `--axis {axis}=1000,2^20`"),
                )),
            };
            *choices = values.iter().map(parse).collect::<Result<_>>()?;
        } else if axis == TYPE_AXIS && !spec.types.is_empty() {
            let types = || spec.types.iter().map(|element| *element.get_ref());
            let parse = |text: &String| match types().find(|element| element.name() == text) {
                found @ Some(_) => Ok(found),
                None => Err(Error::caller(
                    format!("the task has no type `{text}`"),
                    suggest("", types().map(ElementType::name)),
                )),
            };
            self.types = values.iter().map(parse).collect::<Result<_>>()?;
        } else {
            let known = self
                .size_names()
                .chain((!spec.types.is_empty()).then_some(TYPE_AXIS))
                .chain(["implementation"]);
            return Err(Error::caller(
                format!("the task has no axis `{axis}`"),
                suggest(axis, known),
            ));
        }
        Ok(())
    }
}
