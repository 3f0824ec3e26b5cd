use std::path::{Path, PathBuf};

use super::output::{Format, print_error, tell};
use super::progress::Progress;
use super::{Global, Printed, Status, command_line, contenders};
use crate::backend::DeviceChoice;
use crate::comparison::{CheckedImplementation as Checked, Comparison};
use crate::course::Course;
use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::grading::{self, BenchOptions};
use crate::machine::folders;
use crate::outcome::{Kind, Verdict};
use crate::report::{self, bench};
use crate::spec::Axes;
use crate::timing::Patience;

const IMPLEMENTATION: &str = "implementation";

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list`
    task: String,
    /// Folders or source files to compare with those in kernels/; `FILE:naive,tiled` names functions in one file
    /// [default: here, or your folder in the course]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Values for a size, for the type `T`, or for `implementation`, as in `N=2^20,2^24`
    #[arg(long = "axis", value_name = "NAME=VALUES")]
    axes: Vec<String>,
    /// Time the cases of this name or label, as in `runner show` [default: the benchmark]
    #[arg(long = "case", value_name = "CASE")]
    cases: Vec<String>,
    /// The implementation that the others' times are divided by [default: the fastest]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// Stop sampling once the noise is under this
    #[arg(long, value_name = "PERCENT", default_value = "0.5", value_parser = |text: &str| positive(text, 100.0))]
    noise: f64,
    /// Stop sampling one implementation in one case after this long
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = |text: &str| positive(text, 3600.0))]
    seconds: f64,
    /// Write the result to a .json, .csv or .svg file as well
    #[arg(long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,
    /// Run one call of each under Nsight Compute too, and leave its report here; only for code that you trust
    #[arg(long)]
    profile: bool,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn positive(text: &str, most: f64) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value| *value > 0.0 && *value <= most)
        .ok_or(format!("give a number over 0, and at most {most}"))
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    let (task, mut axes) = (course.task(&arguments.task)?, axes(&arguments.axes)?);
    let chosen = axes.shift_remove(IMPLEMENTATION).unwrap_or_default();
    let formats = arguments
        .outputs
        .iter()
        .map(|path| format_of(path))
        .collect::<Result<Vec<_>>>()?;
    if task.needs_gpu() && global.device == DeviceChoice::Emulator {
        let help = "leave out `--device emulator`; without a GPU, `runner check --explain` counts memory accesses";
        return Err(Error::caller("the emulator cannot time a kernel", help));
    }
    if arguments.profile && !task.needs_gpu() {
        return Err(Error::caller(
            "Nsight Compute profiles kernels, and this task has none",
            "leave out `--profile`",
        ));
    }
    let mut contenders = contenders::gather(course, &task, &arguments.paths, &chosen)?;
    let baseline = arguments.baseline.as_deref();
    if let Some(unknown) = baseline.filter(|name| contenders.iter().all(|it| it.name != *name)) {
        return Err(contenders::unknown_implementation(unknown, &contenders));
    }

    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let grader = Global {
        device: DeviceChoice::Gpu,
        ..global.clone()
    }
    .grader(course, arguments.seed, &observer)?;
    let task = grader.fit(task)?;
    let cases = task.sweep(&arguments.cases, &axes)?;
    for contender in &mut contenders {
        contender.repeat = command_line(
            &repeat(arguments, &axes, &contender.name, grader.seed()),
            global.setting(),
        );
    }
    let patience = Patience {
        noise: arguments.noise / 100.0,
        seconds: arguments.seconds,
    };
    let options = BenchOptions {
        stopping_criterion: patience,
        baseline,
        profiles: arguments.profile,
    };
    let comparison = grading::bench(&grader, &task, &contenders, &cases, &options)?;

    let json = bench::data::json(&comparison);
    let render = |format| match format {
        Format::Json => Ok(report::json::document(json.clone())),
        Format::Csv => bench::data::csv(&comparison).or_cannot("make the table"),
        Format::Svg => Ok(bench::plot::render(&comparison)),
        _ => Ok(bench::text::render(&comparison, patience)),
    };
    let mut status = status(&comparison, &chosen, arguments);
    for (path, format) in arguments.outputs.iter().zip(formats) {
        // The measurements are still printed.
        if let Err(error) = folders::write_atomically(path, render(format)?.as_bytes()) {
            print_error(&error, Format::Text);
            status = Status::NotChecked;
        }
    }
    if matches!(global.format, Format::Csv | Format::Svg) {
        tell(&bench::text::troubles(&comparison));
    }
    Ok(Printed {
        text: render(global.format)?,
        json,
        status,
    })
}

/// An axis that is given twice has the values of both.
fn axes(typed: &[String]) -> Result<Axes> {
    let mut axes = Axes::new();
    for axis in typed {
        let (name, values) = axis.split_once('=').unwrap_or_default();
        // A comma between brackets belongs to a formula.
        let mut depth = 0;
        let values = values.split(|it| {
            depth += i32::from(it == '(') - i32::from(it == ')');
            it == ',' && depth == 0
        });
        let values = Vec::from_iter(
            values
                .map(str::trim)
                .filter(|value| !value.is_empty())
                .map(String::from),
        );
        if values.is_empty() {
            return Err(Error::caller(
                format!("the axis `{axis}` has no values"),
                "write it as in `--axis N=2^20,2^24`",
            ));
        }
        axes.entry(name.trim().into()).or_default().extend(values);
    }
    Ok(axes)
}

fn format_of(path: &Path) -> Result<Format> {
    let refused = |reason: &str, help| {
        Error::caller(format!("cannot write {}: {reason}", path.display()), help)
    };
    if path.is_dir() || !Path::new(".").join(path).parent().is_some_and(Path::is_dir) {
        return Err(refused(
            "it is not a file in a folder that exists",
            "make the folder first, and name a file in it",
        ));
    }
    match path
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .to_str()
    {
        Some("json") => Ok(Format::Json),
        Some("csv") => Ok(Format::Csv),
        Some("svg") => Ok(Format::Svg),
        _ => Err(refused(
            "its name does not say which format",
            "end it in .json, .csv or .svg",
        )),
    }
}

fn repeat(arguments: &Arguments, axes: &Axes, name: &str, seed: u64) -> String {
    let axes = axes
        .iter()
        .map(|(axis, values)| format!("{axis}={}", values.join(",")));
    let axes = [format!("{IMPLEMENTATION}={name}")]
        .into_iter()
        .chain(axes)
        .map(|axis| ["--axis".into(), axis]);
    let cases = arguments
        .cases
        .iter()
        .map(|case| ["--case".into(), case.clone()]);
    let options = axes
        .chain(cases)
        .chain([["--seed".into(), seed.to_string()]])
        .flatten();
    command_line(
        "runner bench",
        [arguments.task.clone()]
            .into_iter()
            .chain(arguments.paths.clone())
            .chain(options),
    )
}

/// One of `kernels/` that this machine cannot run is no failure, unless it was asked for.
fn status(comparison: &Comparison, chosen: &[String], arguments: &Arguments) -> Status {
    let verdicts = || {
        comparison
            .implementations
            .iter()
            .map(|it| (it, it.outcome.verdict))
    };
    let is_needed = |checked: &Checked| {
        let is_lacking = checked
            .outcome
            .findings
            .iter()
            .any(|finding| finding.kind == Kind::Unsupported);
        !is_lacking
            || chosen
                .iter()
                .chain(&arguments.baseline)
                .any(|name| name == checked.name)
    };
    if verdicts().any(|(_, verdict)| verdict.is_failure()) {
        Status::Failed
    } else if verdicts().all(|(_, verdict)| verdict == Verdict::NotChecked)
        || verdicts().any(|(checked, verdict)| verdict == Verdict::NotChecked && is_needed(checked))
    {
        Status::NotChecked
    } else {
        Status::Passed
    }
}
