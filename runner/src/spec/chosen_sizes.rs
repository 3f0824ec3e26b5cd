//! A case at sizes that a user has chosen, as in `runner check --case N=5`.

use super::cases::{Case, CaseRole, CaseTable, CaseTemplate};
use super::sweep::{narrowed_to, vary};
use super::task::Task;
use crate::error::{Error, Result};

/// How a launch starts in a case's label.
const LAUNCH_START: &str = "<<<";

/// A case as it was typed. The label of any case is in this form too.
#[derive(Debug, PartialEq, Eq)]
struct TypedCase<'a> {
    /// The name of the spec's table that gives all but the sizes.
    name: Option<&'a str>,
    /// The name of each size, or `T`, with its value.
    values: Vec<(&'a str, &'a str)>,
    launch: Option<&'a str>,
}

impl Task {
    /// Whether `text` gives sizes, and is not the name or the label of a case that the spec has.
    pub fn is_new_case(&self, text: &str) -> bool {
        let mut known = self.cases.iter().chain(self.timed_cases());
        text.contains('=')
            && !known.any(|case| case.label == text || case.name.as_deref() == Some(text))
    }

    /// A required case at the sizes in `text`, such as `rows=2 cols=2^3`. All else is as in the
    /// first public case that allows those sizes.
    pub fn case_at(&self, text: &str) -> Result<Case> {
        let typed = TypedCase::parse(text)?;
        self.with_tables(|template, tables| {
            let mut first_error = None;
            for base in self.bases_for(&typed) {
                let Some(table) = tables.iter().find(|it| it.heading.span == base.span) else {
                    continue;
                };
                match typed.case_like(base, table, template) {
                    Ok(case) if typed.has_launch_of(&case) => return Ok(case),
                    Ok(_) => {}
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
            Err(first_error.unwrap_or_else(|| {
                Error::caller(
                    format!("`{}` has no case like `{text}`", self.name),
                    format!("give only sizes, as in `{}`", self.sizes_as_typed()),
                )
            }))
        })
    }

    /// The first case of each public table that `typed` may mean, the plainest first.
    fn bases_for(&self, typed: &TypedCase) -> Vec<&Case> {
        let mut bases = Vec::from_iter(self.all_cases().chain(&self.named_benchmarks));
        bases.dedup_by_key(|case| case.span.clone());
        bases.retain(|case| typed.name.is_none() || case.name.as_deref() == typed.name);
        bases.sort_by_key(|case| (case.name.is_some(), case.role != CaseRole::Required));
        bases
    }

    fn sizes_as_typed(&self) -> String {
        let sizes = self.bench.sizes.keys().map(|name| format!("{name}=4"));
        Vec::from_iter(sizes).join(" ")
    }
}

impl<'a> TypedCase<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let malformed = || {
            Error::caller(
                format!("`{text}` does not give sizes"),
                "write them as in `N=5` or `rows=2,cols=2^3`",
            )
        };
        let (sizes, launch) = match text.find(LAUNCH_START) {
            Some(start) => (&text[..start], Some(text[start..].trim())),
            None => (text, None),
        };
        let (head, mut rest) = sizes.split_once('=').ok_or_else(malformed)?;
        let (name, mut size) = match head.rsplit_once(':') {
            Some((name, size)) => (Some(name.trim()), size.trim()),
            None => (None, head.trim()),
        };

        // A value may be a formula with spaces and commas, so it ends only where a name starts.
        let mut values = Vec::new();
        while let Some((between, after)) = rest.split_once('=') {
            let separated = between.trim_end().rsplit_once([' ', ',']);
            let (value, next_size) = separated.ok_or_else(malformed)?;
            values.push((size, value.trim_matches([' ', ','])));
            size = next_size;
            rest = after;
        }
        values.push((size, rest.trim()));

        let is_incomplete = |&(size, value): &(&str, &str)| size.is_empty() || value.is_empty();
        if values.iter().any(is_incomplete) {
            return Err(malformed());
        }
        Ok(Self {
            name,
            values,
            launch,
        })
    }

    /// The case that differs from `base`, which is one of `table`, only in what was typed.
    fn case_like(&self, base: &Case, table: &CaseTable, template: &CaseTemplate) -> Result<Case> {
        let mut table = narrowed_to(table, base);
        table.heading.role = CaseRole::Required;
        for &(size, value) in &self.values {
            vary(&mut table, size, &[value.into()], template.spec, "size")?;
        }
        match table.multiply_out(template, 1) {
            Ok(mut cases) => Ok(cases.remove(0)),
            Err(error) => Err(Error::caller(
                format!("these sizes do not fit the task: {}", error.message),
                "`runner show` gives each array's shape, and sizes that fit",
            )),
        }
    }

    fn has_launch_of(&self, case: &Case) -> bool {
        self.launch
            .is_none_or(|launch| case.label.ends_with(launch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::built_in_tasks;

    #[test]
    fn sizes_are_parted_by_spaces_or_commas_and_may_be_formulas() {
        for text in [
            "rows=2 cols=max(1, 2^3) + 1",
            "rows=2,cols=max(1, 2^3) + 1",
            " rows = 2 , cols = max(1, 2^3) + 1 ",
        ] {
            let typed = TypedCase::parse(text).unwrap();
            assert_eq!(typed.values, [("rows", "2"), ("cols", "max(1, 2^3) + 1")]);
        }
        for text in ["N", "N=", "=5", "N==5", "M=1N=2", "M= N=2"] {
            assert!(TypedCase::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_label_of_every_built_in_case_gives_a_case_with_that_label() {
        for task in built_in_tasks() {
            for case in &task.cases {
                let again = task.case_at(&case.label).unwrap();
                assert_eq!(again.label, case.label, "{}", task.name);
            }
        }
    }
}
