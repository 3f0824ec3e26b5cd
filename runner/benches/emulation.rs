//! Times an emulated `check` against nvcc alone, in turn, and gives the emulator's rate.
//! The arguments are `.cu` files at TASK/NAME/FILE. With none, it takes those in `kernels/`.
//! `RUNNER_BEFORE` may name another build of the runner, whose rate is then measured in turn.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use runner::build::Toolkit;
use runner::judge::CALLS_IN_A_CASE;
use serde_json::Value;
use support::{
    KERNELS, TimedRun, append_comment, copy_files, median, runner, scratch_folder, task_of,
};

const RATE_RUNS: usize = 15;

/// One emulated `check`.
struct Check {
    seconds: f64,
    /// The submission's entry in the JSON output.
    result: Value,
}

/// What one call of a tiled matrix multiplication costs on the emulator.
struct EmulatedCall {
    /// Its share of a whole `check`.
    seconds: f64,
    /// The same, less what a `check` of one element takes.
    emulating_seconds: f64,
    steps: f64,
}

/// The seconds that one edited source takes.
struct Comparison {
    /// In nvcc alone.
    compiling: f64,
    /// In a whole `check`.
    checking: f64,
}

fn main() {
    let mut runners = vec![PathBuf::from(env!("CARGO_BIN_EXE_runner"))];
    runners.extend(std::env::var_os("RUNNER_BEFORE").map(PathBuf::from));
    print_rates(&emulate_matrix_multiplication(&runners));

    let toolkit = Toolkit::find().expect("the toolkit can be looked for");
    let nvcc = toolkit.expect("the first check found a toolkit").nvcc;

    println!("{:>8}{:>8}", "nvcc", "check");
    let comparisons: Vec<_> = sources()
        .iter()
        .filter_map(|source| compare(&nvcc, source))
        .collect();

    let median_of = |figure: fn(&Comparison) -> f64| median(comparisons.iter().map(figure));
    println!(
        "medians of {}: nvcc {:.2} s, check {:.2} s",
        comparisons.len(),
        median_of(|each| each.compiling),
        median_of(|each| each.checking)
    );
    println!(
        "check takes {:.2} s more, or {:.2} times as long",
        median_of(|each| each.checking - each.compiling),
        median_of(|each| each.checking / each.compiling)
    );
}

fn print_rates(calls: &[EmulatedCall]) {
    for (call, name) in calls.iter().zip(["this build", "RUNNER_BEFORE"]) {
        println!(
            "{name}: a tiled 256^3 product takes {:.3} s, or {:.3} s with its share of `check`; \
             {:.1} million steps a second",
            call.emulating_seconds,
            call.seconds,
            call.steps / call.emulating_seconds / 1e6
        );
    }
    if let [now, before] = calls {
        println!(
            "this build emulates it {:.2} times as fast, and the whole `check` is {:.2} times",
            before.emulating_seconds / now.emulating_seconds,
            before.seconds / now.seconds
        );
    }
}

fn check(mut command: Command, task: &str, source: &Path, options: &[&str]) -> Check {
    command.args(["check", task]);
    command.arg(source);
    command.args(["--device", "emulator", "--format", "json"]);
    let run = TimedRun::of(command.args(options));
    Check {
        seconds: run.seconds,
        result: run.json()["results"][0].take(),
    }
}

/// What the multiplication costs with each of `runners`, which take turns.
fn emulate_matrix_multiplication(runners: &[PathBuf]) -> Vec<EmulatedCall> {
    let source = Path::new(KERNELS).join("block_gemm_cuda/ref");
    let run = |runner: &Path, case: &str| {
        let options = ["--case", case];
        check(Command::new(runner), "block_gemm_cuda", &source, &options)
    };
    let calls = CALLS_IN_A_CASE as f64;

    // The first run is not timed, since it builds the source and the emulator's shim.
    let first_runs = Vec::from_iter(runners.iter().map(|runner| run(runner, "n=256")));
    let mut timed = vec![Vec::new(); runners.len()];
    for _ in 0..RATE_RUNS {
        for (runner, seconds) in runners.iter().zip(&mut timed) {
            seconds.push(["n=256", "n=1"].map(|case| run(runner, case).seconds / calls));
        }
    }

    let to_call = |(first, seconds): (Check, Vec<[f64; 2]>)| {
        let steps = first.result["emulation"]["steps"].as_f64();
        EmulatedCall {
            steps: steps.expect("the check was emulated") / calls,
            seconds: median(seconds.iter().map(|[whole, _]| *whole)),
            emulating_seconds: median(seconds.iter().map(|[whole, idle]| whole - idle)),
        }
    };
    first_runs.into_iter().zip(timed).map(to_call).collect()
}

/// The sources that were named, or else each built-in task's `ref`.
fn sources() -> Vec<PathBuf> {
    let mut named = support::arguments();
    named.retain(|argument| argument.ends_with(".cu"));
    if !named.is_empty() {
        return named.into_iter().map(PathBuf::from).collect();
    }
    let found = glob::glob(&format!("{KERNELS}/*/ref/*.cu")).expect("the pattern is valid");
    found
        .map(|path| path.expect("kernels/ can be listed"))
        .collect()
}

/// Times an edited copy of `source`, and prints its row. It counts only if nvcc compiles it and the
/// emulator runs it.
fn compare(nvcc: &Path, source: &Path) -> Option<Comparison> {
    let task = task_of(source)?;
    let scratch = scratch_folder();
    if let Err(error) = copy_files(source.parent()?, scratch.path()) {
        eprintln!("skipping {}: {error}", source.display());
        return None;
    }
    let copy = scratch.path().join(source.file_name()?);
    // The folder's name is new, so no cache knows this source.
    append_comment(&copy, &scratch.path().display().to_string());

    let mut compiler = Command::new(nvcc);
    compiler.args(["-O3", "-arch=sm_80", "-o", "/dev/null", "-c"]);
    let compiled = TimedRun::of(compiler.arg(&copy));
    let checked = check(runner(&[]), task, &copy, &[]);

    let compiling = compiled.seconds;
    let checking = checked.seconds;
    let verdict = checked.result["verdict"].as_str()?;
    let source = source.display();
    println!("{compiling:>6.2} s{checking:>6.2} s  {verdict:14}{source}");

    if !compiled.succeeded() || checked.result["device"] != "emulator" {
        return None;
    }
    Some(Comparison {
        compiling,
        checking,
    })
}
