//! `runner bench`: compares a task's implementations with each other and with the hardware.

use std::path::{Path, PathBuf};

use super::contenders;
use super::format::{Format, in_a_sentence};
use super::global::GlobalOptions;
use super::output::{self, CommandOutput, Status};
use super::progress::Progress;
use crate::backend::DeviceChoice;
use crate::comparison::{CheckedImplementation, Comparison};
use crate::course::Course;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::grading::{self, BenchOptions};
use crate::machine::folders;
use crate::report::bench::implementation::ImplementationResult;
use crate::report::bench::{EXPORTERS, RenderComparison, text};
use crate::report::escape::command_line;
use crate::report::json::{self, ComparisonJson};
use crate::spec::{Axes, Task};
use crate::timing::StoppingCriterion;
use crate::verdict::{Kind, Verdict};

/// The axis whose values are implementations, and not sizes or types.
const IMPLEMENTATION_AXIS: &str = "implementation";

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list`
    task: String,
    /// Folders or source files to compare with those in kernels/; `FILE:naive,tiled` names
    /// functions in one file [default: here, or your folder in the course]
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
    #[arg(long, value_name = "PERCENT", default_value = "0.5", value_parser = parse_percent)]
    noise: f64,
    /// Stop sampling one implementation in one case after this long
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = parse_seconds)]
    seconds: f64,
    /// Write the result to a .json, .csv or .svg file as well
    #[arg(long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,
    /// Run one call of each under Nsight Compute too, and leave its report here; only for code
    /// that you trust
    #[arg(long)]
    profile: bool,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn parse_percent(text: &str) -> Result<f64, String> {
    parse_positive(text, 100.0)
}

fn parse_seconds(text: &str) -> Result<f64, String> {
    parse_positive(text, 3600.0)
}

fn parse_positive(text: &str, most: f64) -> Result<f64, String> {
    match text.parse() {
        Ok(value) if value > 0.0 && value <= most => Ok(value),
        _ => Err(format!("give a number over 0, and at most {most}")),
    }
}

/// Checks and times the implementations, and writes the comparison wherever it is asked for.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let task = course.task(&arguments.task)?;
    let mut axes = parse_axes(&arguments.axes)?;
    let chosen = axes.shift_remove(IMPLEMENTATION_AXIS).unwrap_or_default();
    let files = arguments
        .outputs
        .iter()
        .map(|path| OutputFile::new(path))
        .collect::<Result<Vec<_>>>()?;
    arguments.require_possible(&task, global.device)?;

    let mut contenders = contenders::gather(course, &task, &arguments.paths, &chosen)?;
    if let Some(baseline) = &arguments.baseline {
        contenders::require_known(baseline, &contenders)?;
    }

    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let context = global
        .on_device(DeviceChoice::Gpu)
        .context(course, arguments.seed, &observer)?;
    let task = context.fit(task)?;
    let cases = task.sweep(&arguments.cases, &axes)?;
    for contender in &mut contenders {
        let command = arguments.repeat_command(&contender.name, &axes, context.seed());
        contender.repeat = command_line(&command, global.course_and_device());
    }
    let noise_limit = arguments.noise / 100.0;
    let options = BenchOptions {
        stopping_criterion: StoppingCriterion {
            noise: noise_limit,
            seconds: arguments.seconds,
        },
        baseline: arguments.baseline.as_deref(),
        profiles: arguments.profile,
    };
    let comparison = grading::bench(&context, &task, &contenders, &cases, &options)?;

    let asked_for: Vec<&str> = chosen
        .iter()
        .chain(&arguments.baseline)
        .map(String::as_str)
        .collect();
    let status = status(&comparison.implementations, &asked_for);
    let mut output = render(&comparison, noise_limit, global.format)?.with_status(status);
    for file in &files {
        let content = file.content(&comparison, &output)?;
        // The measurements are still worth printing.
        if let Err(error) = folders::write_atomically(file.path, content.as_bytes()) {
            output::print_error(&error, Format::Text);
            output.status = Status::NotChecked;
        }
    }
    if matches!(global.format, Format::Export(_)) {
        output::print_to_stderr(&text::all_findings(&comparison));
    }
    Ok(output)
}

fn render(comparison: &Comparison, noise_limit: f64, format: Format) -> Result<CommandOutput> {
    let text = match format.exporter(EXPORTERS) {
        Some(exporter) => (exporter.render)(comparison)?,
        None => text::render(comparison, noise_limit),
    };
    let results = ImplementationResult::all(comparison);
    CommandOutput::new(text, &ComparisonJson::new(comparison, &results))
}

impl Arguments {
    fn require_possible(&self, task: &Task, device: DeviceChoice) -> Result<()> {
        if task.needs_gpu() && device == DeviceChoice::Emulator {
            return Err(Error::caller(
                "the emulator cannot time a kernel",
                "leave out `--device emulator`; without a GPU, `runner check --explain` counts \
                 memory accesses",
            ));
        }
        if self.profile && task.uses_opencl() {
            return Err(Error::caller(
                "Nsight Compute does not profile OpenCL",
                "leave out `--profile`",
            ));
        }
        if self.profile && !task.needs_gpu() {
            return Err(Error::caller(
                "Nsight Compute profiles kernels, and this task has none",
                "leave out `--profile`",
            ));
        }
        Ok(())
    }

    /// The command that checks and times one implementation alone, on the same values.
    fn repeat_command(&self, implementation: &str, axes: &Axes, seed: u64) -> String {
        let mut words = vec![self.task.clone()];
        words.extend(self.paths.iter().cloned());
        words.extend([
            "--axis".into(),
            format!("{IMPLEMENTATION_AXIS}={implementation}"),
        ]);
        for (axis, values) in axes {
            words.extend(["--axis".into(), format!("{axis}={}", values.join(","))]);
        }
        for case in &self.cases {
            words.extend(["--case".into(), case.clone()]);
        }
        words.extend(["--seed".into(), seed.to_string()]);
        command_line("runner bench", words)
    }
}

/// Reads arguments such as `N=2^20,2^24`. An axis that is given twice has the values of both.
fn parse_axes(arguments: &[String]) -> Result<Axes> {
    let mut axes = Axes::new();
    for argument in arguments {
        let (name, values) = argument.split_once('=').unwrap_or((argument, ""));
        let values = split_values(values);
        if values.is_empty() {
            return Err(Error::caller(
                format!("the axis `{argument}` has no values"),
                "write it as in `--axis N=2^20,2^24`",
            ));
        }
        axes.entry(name.trim().into()).or_default().extend(values);
    }
    Ok(axes)
}

/// Splits at each comma that is outside brackets, since one inside them belongs to a formula.
fn split_values(text: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |character| {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    text.split(is_separator)
        .map(str::trim)
        .filter(|value| !value.is_empty())
        .map(String::from)
        .collect()
}

/// A file that `--output` names, with the format that its extension chooses.
struct OutputFile<'a> {
    path: &'a Path,
    format: FileFormat,
}

enum FileFormat {
    Json,
    Export(RenderComparison),
}

impl<'a> OutputFile<'a> {
    /// Fails now for a path that could not be written, and not after all the measuring.
    fn new(path: &'a Path) -> Result<Self> {
        let is_in_a_folder = Path::new(".").join(path).parent().is_some_and(Path::is_dir);
        if path.is_dir() || !is_in_a_folder {
            return Err(Error::caller(
                format!(
                    "cannot write {}: it is not a file in a folder that exists",
                    path.display()
                ),
                "make the folder first, and name a file in it",
            ));
        }

        let has_extension = |name: &str| {
            path.extension()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        if has_extension("json") {
            return Ok(Self {
                path,
                format: FileFormat::Json,
            });
        }
        if let Some(exporter) = EXPORTERS
            .iter()
            .find(|exporter| has_extension(exporter.name))
        {
            return Ok(Self {
                path,
                format: FileFormat::Export(exporter.render),
            });
        }

        let mut extensions = vec![".json".to_owned()];
        extensions.extend(
            EXPORTERS
                .iter()
                .map(|exporter| format!(".{}", exporter.name)),
        );
        Err(Error::caller(
            format!(
                "cannot write {}: its name does not say which format",
                path.display()
            ),
            format!("end it in {}", in_a_sentence(&extensions, "or")),
        ))
    }

    fn content(&self, comparison: &Comparison, output: &CommandOutput) -> Result<String> {
        match self.format {
            FileFormat::Json => Ok(json::versioned(output.json.clone())),
            FileFormat::Export(render) => render(comparison),
        }
    }
}

/// An implementation that this machine cannot run is no failure, unless it was asked for by name.
fn status(implementations: &[CheckedImplementation], asked_for: &[&str]) -> Status {
    if implementations
        .iter()
        .any(|checked| checked.outcome.verdict.is_failure())
    {
        return Status::Failed;
    }
    let mut unchecked = Vec::from_iter(implementations);
    unchecked.retain(|checked| checked.outcome.verdict == Verdict::NotChecked);
    let is_missed = |checked: &&CheckedImplementation| {
        !is_unsupported(checked) || asked_for.contains(&checked.name)
    };
    if unchecked.len() == implementations.len() || unchecked.iter().any(is_missed) {
        Status::NotChecked
    } else {
        Status::Passed
    }
}

fn is_unsupported(checked: &CheckedImplementation) -> bool {
    checked
        .outcome
        .findings
        .iter()
        .any(|finding| finding.kind() == Kind::Unsupported)
}
