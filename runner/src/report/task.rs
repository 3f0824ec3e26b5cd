//! A task's handout.

use anstyle::Style;

use super::escape::terminal as text;
use super::tables::table;
use crate::spec::{Case, Role, Rule, Task, Values};

fn section(title: &str, body: &str) -> String {
    let bold = Style::new().bold();
    let indented: String = body.lines().map(|line| format!("  {}", text(line)).trim_end().to_owned() + "\n").collect();
    if body.is_empty() { String::new() } else { format!("{bold}{}{bold:#}\n{indented}\n", text(title)) }
}

fn rule(rule: Rule) -> &'static str {
    match rule {
        Rule::KernelLaunch => "a kernel of your own",
        Rule::SharedMemory => "shared memory",
        Rule::Openmp => "OpenMP",
        Rule::Cublas => "cuBLAS",
        Rule::Cufft => "cuFFT",
        Rule::Curand => "cuRAND",
        Rule::Cusolver => "cuSOLVER",
        Rule::Cusparse => "cuSPARSE",
    }
}

fn case_row(case: &Case) -> [String; 3] {
    let inputs = case.inputs.iter().map(|input| match input.values {
        Values::Uniform(low, high) => format!("{} in [{low}, {high}]", input.array.name),
        Values::Value(value) => format!("{} = {value}", input.array.name),
    });
    let role = match case.role {
        Role::Required => "required",
        Role::Advisory => "advisory",
        Role::Benchmark => "timed",
    };
    [case.label.clone(), role.into(), inputs.collect::<Vec<_>>().join(", ")]
}

pub fn handout(task: &Task, call_limit: f64) -> String {
    let entries: Vec<_> = task
        .entries
        .iter()
        .map(|entry| format!("{}/<you>/{}\n  {}", task.folder, entry.file, entry.signature.text))
        .collect();
    let relative = task.tolerance.relative.as_ref().map(|relative| match relative.parse::<f64>() {
        Ok(_) => format!("{relative} * |want|"),
        Err(_) => format!("({relative}) * |want|"),
    });
    let bounds: Vec<_> = task.tolerance.absolute.iter().cloned().chain(relative).collect();
    let tolerance =
        if bounds.is_empty() { "got == want".into() } else { format!("|got - want| <= {}", bounds.join(" + ")) };
    let required = task.rules.require.iter().map(|&each| format!("Use {}.", rule(each)));
    let forbidden = task.rules.forbid.iter().map(|&each| format!("Do not use {}.", rule(each)));
    let rules: Vec<_> = required.chain(forbidden).chain([format!("One call may take {call_limit} s.")]).collect();
    let hints: Vec<_> = task.hints.iter().map(|hint| format!("- {}", hint.trim().replace('\n', "\n  "))).collect();
    let sections = [
        section(
            &format!("{}: {}", task.name, task.title),
            if task.statement.is_empty() { " " } else { &task.statement },
        ),
        section("Write", &entries.join("\n")),
        section("Reference", &task.formula),
        section("Tolerance, for every element", &tolerance),
        section("Cases", &table(["Case", "Role", "Values"], 3, task.all_cases().map(case_row))),
        section("Rules", &rules.join("\n")),
        section("Hints", &hints.join("\n")),
    ];
    sections.concat().trim_end().to_owned() + "\n"
}
