//! A task's handout, which `runner show` prints.

use anstyle::Style;

use super::{escape, terminal};
use crate::spec::{
    Case, CaseInput, CaseRole, Distribution, EntryPoint, Form, Task, WrittenTolerance,
};

const SHOWN_LITERAL_VALUES: usize = 8;

/// All that a student needs to know of `task`. One call may take `call_limit` seconds.
pub fn render(task: &Task, call_limit: f64) -> String {
    // The first section holds the title, so it is shown even where there is no statement.
    let statement = if task.statement.is_empty() {
        " "
    } else {
        &task.statement
    };
    let sections = [
        section(&format!("{}: {}", task.name, task.title), statement),
        section("Write", &entry_points(task)),
        section("Arrays", &arrays(task)),
        section("Reference", &task.formula),
        section("Tolerance, for every element", &tolerances(task)),
        section("Cases", &cases(task)),
        section("Rules", &rules(task, call_limit)),
        section("Hints", &hints(task)),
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

fn entry_points(task: &Task) -> String {
    let mut text = String::new();
    for entry in &task.entries {
        text += &format!("{}/<you>/{}\n", task.folder, entry.file);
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
        let role = array_role(task, name);
        text += &format!("{name:name_width$}  {declaration:type_width$}  {role}\n");
    }
    text
}

fn array_role(task: &Task, name: &str) -> String {
    let outputs = &task.bench.outputs;
    let Some(index) = outputs.iter().position(|output| output.array.name == name) else {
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

/// One inequality for all outputs, or one for each if any has a tolerance of its own.
fn tolerances(task: &Task) -> String {
    if task.own_tolerances.is_empty() {
        return inequality(&task.tolerance);
    }
    let mut text = String::new();
    for output in &task.bench.outputs {
        let name = &output.array.name;
        let tolerance = task.own_tolerances.get(name).unwrap_or(&task.tolerance);
        text += &format!("{name}: {}\n", inequality(tolerance));
    }
    text
}

fn inequality(tolerance: &WrittenTolerance) -> String {
    let mut terms = Vec::new();
    if let Some(absolute) = &tolerance.absolute {
        terms.push(absolute.clone());
    }
    if let Some(relative) = &tolerance.relative {
        let is_number = relative.parse::<f64>().is_ok();
        terms.push(if is_number {
            format!("{relative} * |want|")
        } else {
            format!("({relative}) * |want|")
        });
    }
    if terms.is_empty() {
        return "got == want".into();
    }
    format!("|got - want| <= {}", terms.join(" + "))
}

fn cases(task: &Task) -> String {
    let cases = task.all_cases().chain(&task.named_benchmarks);
    let rows = cases.map(|case| {
        [
            case.label.clone(),
            case_role(task, case).into(),
            case_values(case),
        ]
    });
    terminal::table(["Case", "Role", "Values"], 3, rows)
}

fn case_role(task: &Task, case: &Case) -> &'static str {
    match case.role {
        CaseRole::Required => "required",
        CaseRole::Advisory => "advisory",
        CaseRole::Benchmark if case.label != task.bench.label => "bench only",
        CaseRole::Benchmark if task.ranked => "timed",
        CaseRole::Benchmark => "required",
    }
}

/// The values of a case's inputs, and its launch unless its label gives that already.
fn case_values(case: &Case) -> String {
    let mut parts: Vec<String> = case.inputs.iter().map(input_values).collect();
    if let Some(launch) = &case.launch
        && !case.label.ends_with(&launch.shown)
    {
        parts.push(launch.shown.clone());
    }
    parts.join(", ")
}

fn input_values(input: &CaseInput) -> String {
    let name = &input.array.name;
    match &input.values {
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

fn hints(task: &Task) -> String {
    let mut text = String::new();
    for hint in &task.hints {
        text += &format!("- {}\n", hint.trim().replace('\n', "\n  "));
    }
    text
}
