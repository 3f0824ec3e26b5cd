//! Compares a task's implementations on this machine: by their times, or with no GPU by what the
//! emulator counts.

use crate::backend::DeviceChoice;
use crate::build::Origin;
use crate::cli::caller::Caller;
use crate::cli::contenders;
use crate::cli::format::Format;
use crate::cli::global::GlobalOptions;
use crate::cli::output::{CommandOutput, Status};
use crate::cli::progress::Progress;
use crate::cli::remote::view::ClientView;
use crate::comparison::{CheckedImplementation, Comparison};
use crate::course::Course;
use crate::error::{Error, Result};
use crate::events::{Event, Observer};
use crate::grading::{self, BenchOptions, Contender, Context};
use crate::report::bench::implementation::ImplementationResult;
use crate::report::bench::{EXPORTERS, counts, text};
use crate::report::escape::command_line;
use crate::report::json::{ComparisonJson, CountsJson};
use crate::spec::{Axes, Case, CaseRole, Task};
use crate::timing::StoppingCriterion;
use crate::verdict::{Kind, Verdict};

/// The axis whose values are implementations, and not sizes or types.
const IMPLEMENTATION_AXIS: &str = "implementation";

// These are the options that the course's server takes too.
#[derive(clap::Args, Clone)]
pub struct Options {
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

/// One comparison that has been asked for.
pub struct Bench<'a> {
    pub options: &'a Options,
    pub caller: Caller,
    /// The submissions to compare with the task's implementations.
    pub view: ClientView,
    /// Whether one call of each runs under Nsight Compute too.
    pub profiles: bool,
}

impl Bench<'_> {
    /// Checks the implementations, and times them if that can be done.
    pub fn run(self, course: &Course, task: Task, global: &GlobalOptions) -> Result<CommandOutput> {
        let options = self.options;
        let mut axes = parse_axes(&options.axes)?;
        let chosen = axes.shift_remove(IMPLEMENTATION_AXIS).unwrap_or_default();
        let mut contenders = contenders::gather(course, &task, &self.view, &chosen)?;
        if let Some(baseline) = &options.baseline {
            contenders::require_known(baseline, &contenders)?;
        }

        let progress = Progress::new();
        let observer = |event: Event| progress.observe(event);
        let (context, counts) = self.context(course, &task, global, &observer)?;
        let task = context.fit(task)?;
        let mut cases = task.sweep(&options.cases, &axes)?;
        self.caller.admit(&context, &task, &cases)?;
        for contender in &mut contenders {
            contender.repeat = self.repeat_command(&contender.name, &axes, context.seed());
            let is_staffs =
                !contender.is_brought && !matches!(contender.origin, Origin::BuiltIn(_));
            contender.is_private = is_staffs && self.caller != Caller::Local;
        }

        let asked_for = chosen.iter().chain(&options.baseline);
        let asked_for = Vec::from_iter(asked_for.map(String::as_str));
        if !counts {
            return self.time(
                &context,
                &task,
                &contenders,
                &cases,
                &asked_for,
                global.format,
            );
        }
        // The benchmark is far too large to be emulated whole.
        if options.cases.is_empty() && axes.is_empty() {
            cases.clear();
        }
        count(&context, &task, &contenders, cases, &asked_for)
    }

    /// The context to work in, and whether that can only count.
    fn context<'c>(
        &self,
        course: &'c Course,
        task: &Task,
        global: &GlobalOptions,
        observer: Observer<'c>,
    ) -> Result<(Context<'c>, bool)> {
        let on = |device| {
            global
                .on_device(device)
                .context(course, self.options.seed, observer)
        };
        let needs_times = self.profiles || matches!(global.format, Format::Export(_));
        let can_count = task.uses_cuda() && !needs_times;
        match global.device {
            DeviceChoice::Emulator if can_count => return Ok((on(DeviceChoice::Emulator)?, true)),
            DeviceChoice::Emulator if task.needs_gpu() => return Err(emulator_cannot_time()),
            _ => {}
        }
        let on_gpu = on(DeviceChoice::Gpu)?;
        if can_count && global.device == DeviceChoice::Auto && on_gpu.cuda_backend().is_err() {
            // This fails too if there is a GPU that is broken.
            let emulated = on(DeviceChoice::Auto)?;
            emulated.cuda_backend()?;
            return Ok((emulated, true));
        }
        Ok((on_gpu, false))
    }

    fn time(
        &self,
        context: &Context,
        task: &Task,
        contenders: &[Contender],
        cases: &[Case],
        asked_for: &[&str],
        format: Format,
    ) -> Result<CommandOutput> {
        let noise_limit = self.options.noise / 100.0;
        let options = BenchOptions {
            stopping_criterion: StoppingCriterion {
                noise: noise_limit,
                seconds: self.options.seconds,
            },
            baseline: self.options.baseline.as_deref(),
            profiles: self.profiles,
        };
        let comparison = grading::bench(context, task, contenders, cases, &options)?;
        let status = status(&comparison.implementations, asked_for);
        Ok(render(&comparison, noise_limit, format)?.with_status(status))
    }

    /// The command that checks and times one implementation alone, on the same values.
    fn repeat_command(&self, implementation: &str, axes: &Axes, seed: u64) -> String {
        let mut words = vec![
            "--axis".into(),
            format!("{IMPLEMENTATION_AXIS}={implementation}"),
        ];
        for (axis, values) in axes {
            words.extend(["--axis".into(), format!("{axis}={}", values.join(","))]);
        }
        for case in &self.options.cases {
            words.extend(["--case".into(), case.clone()]);
        }
        words.extend(["--seed".into(), seed.to_string()]);
        command_line(&self.view.repeat.start, words) + &self.view.repeat.end
    }
}

impl Options {
    /// The arguments that give another runner these options.
    pub fn to_arguments(&self) -> Vec<String> {
        let mut arguments = vec![
            format!("--noise={}", self.noise),
            format!("--seconds={}", self.seconds),
        ];
        arguments.extend(self.axes.iter().map(|axis| format!("--axis={axis}")));
        arguments.extend(self.cases.iter().map(|case| format!("--case={case}")));
        arguments.extend(self.baseline.iter().map(|it| format!("--baseline={it}")));
        arguments.extend(self.seed.map(|seed| format!("--seed={seed}")));
        arguments
    }
}

/// The error for options that need times, where the user has asked for the emulator.
pub fn emulator_cannot_time() -> Error {
    Error::caller(
        "the emulator cannot time a kernel",
        "leave out `--device emulator`; it only counts, for CUDA, and prints text or JSON",
    )
}

fn count(
    context: &Context,
    task: &Task,
    contenders: &[Contender],
    mut cases: Vec<Case>,
    asked_for: &[&str],
) -> Result<CommandOutput> {
    for case in &mut cases {
        case.role = CaseRole::Required;
    }
    let checked = grading::count(context, task, contenders, &cases)?;
    let results = ImplementationResult::all(&checked);

    let brought = contenders.iter().filter(|contender| contender.is_brought);
    let mut detailed = Vec::from_iter(brought.map(|contender| contender.name.as_str()));
    detailed.extend(asked_for);
    let text = counts::render(&task.name, &results, &detailed);
    let output = CommandOutput::new(text, &CountsJson::new(&task.name, context.seed(), &results))?;
    Ok(output.with_status(status(&checked, asked_for)))
}

fn render(comparison: &Comparison, noise_limit: f64, format: Format) -> Result<CommandOutput> {
    let results = ImplementationResult::all(&comparison.implementations);
    let text = text::render(comparison, noise_limit);
    let mut output = CommandOutput::new(text, &ComparisonJson::new(comparison, &results))?;
    for exporter in EXPORTERS {
        output
            .exports
            .insert(exporter.name.into(), (exporter.render)(comparison)?);
    }
    if let Some(exporter) = format.exporter(EXPORTERS) {
        output.text = output.exports[exporter.name].clone();
        output.errors = text::all_findings(comparison);
    }
    Ok(output)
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
