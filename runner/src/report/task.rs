//! A task's handout.

use anstyle::Style;

use super::escape::terminal as text;
use super::tables::table;
use crate::spec::{Case, CaseInput, Entry, Form, Role, Task, Tolerance, Values};

fn section(title: &str, body: &str) -> String {
    let bold = Style::new().bold();
    let indented: String = body
        .lines()
        .map(|line| format!("  {}", text(line)).trim_end().to_owned() + "\n")
        .collect();
    if body.is_empty() {
        String::new()
    } else {
        format!("{bold}{}{bold:#}\n{indented}\n", text(title))
    }
}

fn values(CaseInput { array, values }: &CaseInput) -> String {
    const SHOWN: usize = 8;
    let name = &array.name;
    match values {
        Values::Uniform(low, high) => format!("{name} in [{low}, {high}]"),
        Values::Normal(mean, deviation) => {
            format!("{name} normal, mean {mean}, deviation {deviation}")
        }
        Values::Integers(low, high) if (*low..=*high) == array.element.whole_range() => {
            format!("{name} any integer")
        }
        Values::Integers(low, high) => format!("{name} from {low} to {high}"),
        Values::Value(value) => format!("{name} = {value}"),
        Values::Literal(values) => {
            let listed = values
                .iter()
                .take(SHOWN)
                .map(ToString::to_string)
                .chain((values.len() > SHOWN).then(|| "...".into()));
            format!("{name} = [{}]", listed.collect::<Vec<_>>().join(", "))
        }
    }
}

fn how_called(entry: &Entry) -> &'static str {
    match entry.form {
        Form::Vectors => "The arrays are on the host, and the whole call is timed.",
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

fn arrays(task: &Task) -> String {
    let (bench, width) = (
        &task.bench,
        task.arrays.keys().map(String::len).max().unwrap_or(0),
    );
    let type_width = task.arrays.values().map(String::len).max().unwrap_or(0);
    let line = |(name, described): (&String, &String)| {
        let output = bench
            .outputs
            .iter()
            .enumerate()
            .find(|(_, output)| output.array.name == *name);
        let role = match output {
            None => "input".into(),
            Some(_) if bench.inputs.iter().any(|input| input.array.name == *name) => {
                "changed in place".into()
            }
            Some((number, _))
                if task
                    .entries
                    .iter()
                    .all(|entry| entry.returned.contains(&number)) =>
            {
                "returned".into()
            }
            Some((_, output)) => output
                .initial
                .map_or("output; starts as garbage".into(), |first| {
                    format!("output; starts as {first}")
                }),
        };
        format!("{name:width$}  {described:type_width$}  {role}\n")
    };
    task.arrays.iter().map(line).collect()
}

fn tolerance(tolerance: &Tolerance) -> String {
    let relative = tolerance
        .relative
        .as_ref()
        .map(|relative| match relative.parse::<f64>() {
            Ok(_) => format!("{relative} * |want|"),
            Err(_) => format!("({relative}) * |want|"),
        });
    let bounds: Vec<_> = tolerance.absolute.iter().cloned().chain(relative).collect();
    if bounds.is_empty() {
        "got == want".into()
    } else {
        format!("|got - want| <= {}", bounds.join(" + "))
    }
}

fn case_row(case: &Case, task: &Task) -> [String; 3] {
    let launch = case
        .launch
        .iter()
        .filter(|launch| !case.label.ends_with(&launch.shown));
    let inputs = case
        .inputs
        .iter()
        .map(values)
        .chain(launch.map(|launch| launch.shown.clone()));
    let role = match case.role {
        Role::Required => "required",
        Role::Advisory => "advisory",
        Role::Benchmark if case.label != task.bench.label => "bench only",
        Role::Benchmark if task.ranked => "timed",
        Role::Benchmark => "required",
    };
    [
        case.label.clone(),
        role.into(),
        inputs.collect::<Vec<_>>().join(", "),
    ]
}

pub fn handout(task: &Task, call_limit: f64) -> String {
    let entries: Vec<_> = task
        .entries
        .iter()
        .map(|entry| {
            format!(
                "{}/<you>/{}\n  {}\n  {}",
                task.folder,
                entry.file,
                entry.signature.text,
                how_called(entry)
            )
        })
        .collect();
    let of_output = |name: &String| {
        format!(
            "{name}: {}",
            tolerance(task.own_tolerances.get(name).unwrap_or(&task.tolerance))
        )
    };
    let tolerances: Vec<_> = match task.own_tolerances.is_empty() {
        true => vec![tolerance(&task.tolerance)],
        false => task
            .bench
            .outputs
            .iter()
            .map(|output| of_output(&output.array.name))
            .collect(),
    };
    let unranked =
        (!task.ranked).then(|| "This task is checked, and its times are not ranked.".into());
    let required = task
        .rules
        .require
        .iter()
        .map(|&each| format!("Use {}.", each.subject()));
    let forbidden = task
        .rules
        .forbid
        .iter()
        .map(|&each| format!("Do not use {}.", each.subject()));
    let rules: Vec<_> = required
        .chain(forbidden)
        .chain([format!("One call may take {call_limit} s.")])
        .chain(unranked)
        .collect();
    let hints: Vec<_> = task
        .hints
        .iter()
        .map(|hint| format!("- {}", hint.trim().replace('\n', "\n  ")))
        .collect();
    let sections = [
        section(
            &format!("{}: {}", task.name, task.title),
            if task.statement.is_empty() {
                " "
            } else {
                &task.statement
            },
        ),
        section("Write", &entries.join("\n")),
        section("Arrays", &arrays(task)),
        section("Reference", &task.formula),
        section("Tolerance, for every element", &tolerances.join("\n")),
        section(
            "Cases",
            &table(
                ["Case", "Role", "Values"],
                3,
                task.all_cases()
                    .chain(&task.named_benchmarks)
                    .map(|case| case_row(case, task)),
            ),
        ),
        section("Rules", &rules.join("\n")),
        section("Hints", &hints.join("\n")),
    ];
    sections.concat().trim_end().to_owned() + "\n"
}
