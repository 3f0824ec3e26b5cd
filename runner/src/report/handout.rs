//! A task's handout, which `runner show` prints.

use anstyle::Style;
use indexmap::IndexSet;

use super::{escape, numbers, rubric, small_case, terminal};
use crate::answer::SmallCase;
use crate::course::Scoring;
use crate::spec::{
    Case, CaseInput, CaseRole, Distribution, EntryPoint, Form, InputValues, Task, WrittenTolerance,
};

const SHOWN_LITERAL_VALUES: usize = 8;
/// A longer description of a case's values is not repeated for the next case.
const LONGEST_REPEATED_VALUES: usize = 60;

/// All that a student needs to know of `task`. One call may take `call_limit` seconds, and
/// their files go in `folder`.
pub fn render(
    task: &Task,
    scoring: &Scoring,
    call_limit: f64,
    folder: &str,
    example: Option<&SmallCase>,
) -> String {
    // The first section holds the title, so it is shown even where there is no statement.
    let statement = if task.statement.is_empty() {
        " "
    } else {
        &task.statement
    };
    let sections = [
        section(&format!("{}: {}", task.name, task.title), statement),
        section("Write", &entry_points(task, folder)),
        section("Arrays", &arrays(task)),
        section("Derived inputs", &derivations(task)),
        section("Reference", &reference(task)),
        example.map(example_section).unwrap_or_default(),
        section(tolerance_title(task), &tolerances(task)),
        section("Cases", &cases(task)),
        section("Points", &rubric::render(scoring)),
        section("Rules", &rules(task, call_limit)),
        section("Hints", &hints_on_offer(task, 0)),
    ];
    sections.concat().trim_end().to_owned() + "\n"
}

/// A bold title over an indented body, or nothing if the body is empty.
fn section(title: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    let bold = Style::new().bold();
    let mut text = format!("{bold}{}{bold:#}\n", escape::terminal(title));
    for line in body.lines() {
        text += format!("  {}", escape::terminal(line)).trim_end();
        text.push('\n');
    }
    text + "\n"
}

fn entry_points(task: &Task, folder: &str) -> String {
    let mut text = String::new();
    for entry in &task.entries {
        text += &format!("{folder}/{}\n", entry.file);
        if entry.files.adapter.is_some() {
            text += "  Write what the handout asks for. The task's own code calls it from:\n";
        }
        text += &format!("  {}\n", entry.signature.text);
        text += &format!("  {}\n", calling_convention(entry));
        text += &further_files(entry);
    }
    text
}

fn further_files(entry: &EntryPoint) -> String {
    let mut text = String::new();
    let patterns = Vec::from_iter(entry.files.also.iter().map(glob::Pattern::as_str));
    if !patterns.is_empty() {
        text += &format!(
            "  You may add sources that match: {}\n",
            patterns.join(", ")
        );
    }
    let provided = Vec::from_iter(entry.files.provided.iter().map(|file| file.name()));
    if !provided.is_empty() {
        text += &format!(
            "  Provided, and used in place of your copies: {}\n",
            provided.join(", ")
        );
    }
    text
}

fn calling_convention(entry: &EntryPoint) -> &'static str {
    match entry.form {
        Form::Vectors => "The arrays are on the host, and the whole call is timed.",
        Form::HostPointers => "The pointers are to host memory, and the whole call is timed.",
        Form::Numpy if entry.flat => {
            "The arrays are flat NumPy arrays, and the whole call is timed."
        }
        Form::Numpy => "The arrays are NumPy arrays, and the whole call is timed.",
        Form::DevicePointers => {
            "The pointers are to device memory, and the work on every stream is timed."
        }
        Form::Kernel => "The runner launches it on device memory, and the kernel is timed.",
        Form::Tensors => "The tensors are on the GPU, and the work on every stream is timed.",
    }
}

/// A line for each array, in three columns: its name, its type and shape, and its role.
fn arrays(task: &Task) -> String {
    let name_width = task.arrays.keys().map(String::len).max().unwrap_or(0);
    let type_width = task.arrays.values().map(String::len).max().unwrap_or(0);
    let mut text = String::new();
    for (name, declaration) in &task.arrays {
        let role = array_role(task, name) + &counted_rows(task, name);
        text += &format!("{name:name_width$}  {declaration:type_width$}  {role}\n");
    }
    text
}

fn array_role(task: &Task, name: &str) -> String {
    let outputs = &task.bench.outputs;
    let Some(index) = outputs.iter().position(|output| output.array.name == name) else {
        let mut inputs = task.bench.inputs.iter();
        if inputs.any(|input| input.array.name == name && input.is_hidden) {
            return "not passed".into();
        }
        return "input".into();
    };
    if task
        .bench
        .inputs
        .iter()
        .any(|input| input.array.name == name)
    {
        return "changed in place".into();
    }
    if task
        .entries
        .iter()
        .all(|entry| entry.returned.contains(&index))
    {
        return "returned".into();
    }
    match outputs[index].initial {
        Some(value) => format!("output; starts as {value}"),
        None => "output; starts as garbage".into(),
    }
}

/// What is added to the role of an output of which only the start counts, or whose order does not.
fn counted_rows(task: &Task, name: &str) -> String {
    let mut text = String::new();
    if let Some(length) = task.lengths.get(name) {
        text += &format!("; its length is `{length}`");
    }
    let mut outputs = task.bench.outputs.iter();
    if outputs.any(|output| output.array.name == name && output.has_any_order()) {
        text += "; in any order";
    }
    text
}

/// The formula of each input that any case derives, once.
fn derivations(task: &Task) -> String {
    let mut formulas = IndexSet::new();
    for input in task.all_cases().flat_map(|case| &case.inputs) {
        if let InputValues::Derived(derivation) = &input.values {
            formulas.insert(derivation.formula.as_str());
        }
    }
    Vec::from_iter(formulas).join("\n")
}

/// A program is a solution, so only its language is told.
fn reference(task: &Task) -> String {
    if let Some(formula) = &task.formula {
        return formula.clone();
    }
    let Some(program) = &task.bench.programs.reference else {
        return String::new();
    };
    let language = program.language.name();
    format!("A program of the staff's, in {language}, computes the right values.")
}

fn tolerance_title(task: &Task) -> &'static str {
    let mut tolerances = task.own_tolerances.values().chain([&task.tolerance]);
    let is_of_whole = |it: &WrittenTolerance| it.mismatches.is_some() || it.norm.is_some();
    if task.bench.programs.checker.is_some() || tolerances.any(is_of_whole) {
        "Tolerance"
    } else {
        "Tolerance, for every element"
    }
}

/// One line for all outputs, or one for each if they are not all judged alike.
fn tolerances(task: &Task) -> String {
    if task.own_tolerances.is_empty() && task.bench.programs.checker.is_none() {
        return bounds(&task.tolerance);
    }
    let mut text = String::new();
    for output in &task.bench.outputs {
        let name = &output.array.name;
        let judged = if output.is_checked {
            "any answer that the staff's checker accepts".into()
        } else {
            bounds(task.own_tolerances.get(name).unwrap_or(&task.tolerance))
        };
        text += &format!("{name}: {judged}\n");
    }
    text
}

fn bounds(tolerance: &WrittenTolerance) -> String {
    let mut parts = Vec::new();
    if tolerance.norm.is_none() || tolerance.absolute.is_some() || tolerance.relative.is_some() {
        parts.push(inequality(tolerance));
    }
    if let Some(mismatches) = &tolerance.mismatches {
        parts.push(format!("but for at most {mismatches} elements of an array"));
    }
    if let Some(norm) = &tolerance.norm {
        parts.push(format!("norm(got - want) <= {} * norm(want)", factor(norm)));
    }
    parts.join("; ")
}

/// `bound` as it can stand before a `*`.
fn factor(bound: &str) -> String {
    if bound.parse::<f64>().is_ok() {
        bound.into()
    } else {
        format!("({bound})")
    }
}

fn inequality(tolerance: &WrittenTolerance) -> String {
    let mut terms = Vec::new();
    if let Some(absolute) = &tolerance.absolute {
        terms.push(absolute.clone());
    }
    if let Some(relative) = &tolerance.relative {
        terms.push(format!("{} * |want|", factor(relative)));
    }
    if terms.is_empty() {
        return "got == want".into();
    }
    format!("|got - want| <= {}", terms.join(" + "))
}

fn cases(task: &Task) -> String {
    let cases = task.all_cases().chain(&task.named_benchmarks);
    let mut rows = Vec::new();
    let mut values_above = String::new();
    for case in cases {
        let values = case_values(case);
        let shown = if values == values_above && values.len() > LONGEST_REPEATED_VALUES {
            "as above".into()
        } else {
            values.clone()
        };
        rows.push([case.label.clone(), case_role(task, case).into(), shown]);
        values_above = values;
    }
    for table in task.rubric.tables.iter().filter(|table| table.is_hidden) {
        let role = match table.role {
            CaseRole::Advisory => "advisory",
            _ => "required",
        };
        rows.push([table.label.clone(), role.into(), "not shown".into()]);
    }
    terminal::table(["Case", "Role", "Values"], 3, rows)
}

fn case_role(task: &Task, case: &Case) -> &'static str {
    match case.role {
        CaseRole::Required => "required",
        CaseRole::Advisory => "advisory",
        CaseRole::Benchmark if task.rubric.formula_of(case).is_some() => "timed",
        CaseRole::Benchmark if case.label != task.bench.label => "bench only",
        CaseRole::Benchmark if task.ranked => "timed",
        CaseRole::Benchmark => "required",
    }
}

/// The values of a case's inputs, and its launch unless its label gives that already.
fn case_values(case: &Case) -> String {
    let mut parts: Vec<String> = case.inputs.iter().filter_map(input_values).collect();
    if let Some(launch) = &case.launch
        && !case.label.ends_with(&launch.shown)
    {
        parts.push(launch.shown.clone());
    }
    parts.join(", ")
}

/// A derived input has its formula in a section of its own.
fn input_values(input: &CaseInput) -> Option<String> {
    let name = &input.array.name;
    match &input.values {
        InputValues::Drawn(distribution) => Some(drawn_values(input, distribution)),
        InputValues::File(data) => Some(format!("{name} from {}", data.file.name())),
        InputValues::Generated => Some(format!("{name} generated")),
        InputValues::Derived(_) => None,
    }
}

fn drawn_values(input: &CaseInput, distribution: &Distribution) -> String {
    let name = &input.array.name;
    match distribution {
        Distribution::Uniform(low, high) => format!("{name} in [{low}, {high}]"),
        Distribution::Normal(mean, deviation) => {
            format!("{name} normal, mean {mean}, deviation {deviation}")
        }
        Distribution::Integers(low, high)
            if (*low..=*high) == input.array.element.integer_range() =>
        {
            format!("{name} any integer")
        }
        Distribution::Integers(low, high) => format!("{name} from {low} to {high}"),
        Distribution::Value(value) => format!("{name} = {value}"),
        Distribution::Literal(values) => {
            let first_values = values.iter().take(SHOWN_LITERAL_VALUES);
            let mut shown: Vec<String> = first_values.map(ToString::to_string).collect();
            if values.len() > SHOWN_LITERAL_VALUES {
                shown.push("...".into());
            }
            format!("{name} = [{}]", shown.join(", "))
        }
    }
}

fn rules(task: &Task, call_limit: f64) -> String {
    let mut text = String::new();
    for rule in &task.rules.require {
        text += &format!("Use {}.\n", rule.subject());
    }
    for rule in &task.rules.forbid {
        text += &format!("Do not use {}.\n", rule.subject());
    }
    text += &format!("One call may take {call_limit} s.\n");
    if !task.ranked {
        text += "This task is checked, and its times are not ranked.\n";
    }
    text
}

fn example_section(example: &SmallCase) -> String {
    let title = format!("Example, at {}", example.case);
    section(&title, &small_case::render(example))
}

/// The first `count` of the hints of `task`, and how to get the next.
pub fn hints(task: &Task, count: usize) -> String {
    let mut text = String::new();
    for (index, hint) in task.hints[..count].iter().enumerate() {
        let title = format!("Hint {} of {}", index + 1, task.hints.len());
        text += &section(&title, hint.trim());
    }
    match hints_on_offer(task, count) {
        _ if task.hints.is_empty() => "This task has no hints.\n".into(),
        offer if offer.is_empty() => text + "That was the last hint.\n",
        offer => text + &escape::terminal_line(&offer),
    }
}

fn hints_on_offer(task: &Task, shown: usize) -> String {
    let noun = if shown == 0 { "hint" } else { "more hint" };
    match task.hints.len() - shown {
        0 => String::new(),
        left => format!(
            "{}: `runner show {} --hint` gives one at a time.",
            numbers::counted(left, noun),
            task.name
        ),
    }
}
