//! Checks that a spec's tables of cases agree with each other and with its entries, and makes all
//! their cases.

use indexmap::IndexSet;

use super::case::{Case, CaseRole};
use super::hidden::conceal_labels;
use super::table::{CaseTable, MAX_CASES};
use super::template::CaseTemplate;
use crate::document::SpannedError;
use crate::spec::entries::{Binding, Form};
use crate::spec::keys;
use crate::spec::names::mentions;
use crate::spec::programs::Meaning;
use crate::spec::quantity::ParsedQuantity;

/// All the cases of a task.
pub struct TaskCases {
    /// The required and the advisory cases that students see, in the spec's order.
    pub public: Vec<Case>,
    pub hidden: Vec<Case>,
    pub bench: Case,
    pub named_benchmarks: Vec<Case>,
}

/// Makes every case of the template's spec.
pub fn build_cases(template: &CaseTemplate) -> Result<TaskCases, SpannedError> {
    let spec = template.spec;
    let mut tables = CaseTable::all(spec, template.document)?;

    let is_required = |table: &CaseTable| table.heading.role == CaseRole::Required;
    if !tables.iter().any(is_required) {
        let message = "a task needs at least one case that is not advisory";
        return Err(spec.cases.error(message));
    }
    if tables
        .iter()
        .all(|it| !is_required(it) || it.heading.is_hidden)
    {
        let message = "every required case is hidden, so students could check nothing";
        let help = "add a small case that is not hidden";
        return Err(spec.cases.error(message).help(help));
    }
    check_sizes_are_used(&tables, template)?;
    check_same_sizes(&tables)?;
    for table in &tables {
        check_launch(table, template)?;
    }

    let bench_table = tables.remove(tables.len() - 1);
    let (named_benchmarks, checked): (Vec<_>, Vec<_>) = distinct_cases(&tables, template)?
        .into_iter()
        .partition(|case| case.role == CaseRole::Benchmark);
    let (hidden, public) = checked.into_iter().partition(Case::is_hidden);
    Ok(TaskCases {
        public,
        hidden,
        bench: only_case(&bench_table, template)?,
        named_benchmarks,
    })
}

/// The cases of `tables`, of which no two may have the same label.
fn distinct_cases(
    tables: &[CaseTable],
    template: &CaseTemplate,
) -> Result<Vec<Case>, SpannedError> {
    let mut cases: Vec<Case> = Vec::new();
    let mut hidden_count = 0;
    for table in tables {
        let mut of_table = table.multiply_out(template, MAX_CASES - cases.len())?;
        if table.heading.is_hidden {
            hidden_count += 1;
            conceal_labels(&mut of_table, hidden_count);
        }
        for case in of_table {
            if cases.iter().any(|earlier| earlier.label == case.label) {
                let message = format!("the case `{}` is listed twice", case.label);
                let help = "remove one, or give it a `name`";
                return Err(table.heading.error(message).help(help));
            }
            cases.push(case);
        }
    }
    Ok(cases)
}

/// The case of `[bench]`.
fn only_case(bench: &CaseTable, template: &CaseTemplate) -> Result<Case, SpannedError> {
    if bench.sizes.iter().any(|size| size.choices.len() > 1) {
        let message = "the benchmark has one value for each size, not a list";
        let help = "put lists in a [[benchmarks]] table";
        return Err(bench.heading.error(message).help(help));
    }
    Ok(bench.multiply_out(template, 1)?.remove(0))
}

/// A table has a launch exactly if some entry point is a kernel.
fn check_launch(table: &CaseTable, template: &CaseTemplate) -> Result<(), SpannedError> {
    let mut entries = template.entries.iter();
    let has_kernel = entries.any(|entry| entry.form == Form::Kernel);

    match template.launch_of(&table.heading) {
        None if has_kernel => {
            let message = "this case does not say how to launch the kernel";
            let help = "add `launch = { grid = ..., block = ... }` here, \
                        or a [launch] table for every case";
            Err(table.heading.error(message).help(help))
        }
        Some(launch) if !has_kernel => {
            let message = "only a `__global__` entry is launched by the runner";
            Err(launch.error(message).help("remove `launch`"))
        }
        _ => Ok(()),
    }
}

/// Every table gives the same sizes.
fn check_same_sizes(tables: &[CaseTable]) -> Result<(), SpannedError> {
    let all_names: IndexSet<&str> = tables.iter().flat_map(CaseTable::size_names).collect();
    for table in tables {
        for &name in &all_names {
            if !table.size_names().any(|own| own == name) {
                let error = table
                    .heading
                    .error(format!("these sizes leave out `{name}`"));
                return Err(error.help("every case gives every size"));
            }
        }
    }
    Ok(())
}

/// Something reads each size, or else its name is probably misspelt. And no array has its name.
fn check_sizes_are_used(tables: &[CaseTable], template: &CaseTemplate) -> Result<(), SpannedError> {
    // These can be nothing but sizes, so they are the names to suggest.
    let mut needed: IndexSet<&str> = template.names_in_shapes().collect();
    for binding in template.entries.iter().flat_map(|entry| &entry.bindings) {
        if let Binding::Size { name, .. } = binding {
            needed.insert(name);
        }
    }

    let programs = template.programs.iter();
    for parameter in programs.flat_map(|program| &program.parameters) {
        if parameter.meaning == Meaning::Size {
            needed.insert(&parameter.name);
        }
    }

    let quantities = quantities_of_cases(tables, template);
    let mut also_read: IndexSet<&str> = template.names_in_formulas().collect();
    also_read.extend(quantities.iter().flat_map(|quantity| quantity.expr.names()));

    for size in tables.iter().flat_map(|table| &table.sizes) {
        let name = size.name;
        if template.arrays.get(name).is_some() {
            let message = format!("`{name}` is both a size and an array");
            return Err(name.error(message).help("rename one"));
        }
        let mut input_formulas = template.spec.input_formulas();
        let is_read = needed.contains(name.as_str())
            || also_read.contains(name.as_str())
            || input_formulas.any(|formula| mentions(formula, name));
        if !is_read {
            return Err(name.unknown("size", needed));
        }
    }
    Ok(())
}

/// The quantities in all sizes, launches, distributions and lengths.
fn quantities_of_cases(tables: &[CaseTable], template: &CaseTemplate) -> Vec<ParsedQuantity> {
    let spec = template.spec;
    let mut parsed = Vec::new();
    let mut unparsed = Vec::new();

    unparsed.extend(spec.launch.iter().flat_map(|launch| launch.quantities()));
    unparsed.extend(spec.inputs.values().flat_map(keys::Input::quantities));
    unparsed.extend(
        spec.outputs
            .values()
            .filter_map(|output| output.length.clone()),
    );
    for CaseTable { heading, sizes, .. } in tables {
        parsed.extend(sizes.iter().flat_map(|size| size.choices.clone()));
        unparsed.extend(heading.launch.iter().flat_map(|launch| launch.quantities()));
        unparsed.extend(heading.inputs.values().flat_map(keys::Input::quantities));
    }

    for quantity in unparsed {
        match quantity.parse(template.document) {
            Ok(quantity) => parsed.push(quantity),
            Err(error) => tracing::debug!(
                "`{quantity}` names no size, and the case that uses it will report why: {}",
                error.message
            ),
        }
    }
    parsed
}
