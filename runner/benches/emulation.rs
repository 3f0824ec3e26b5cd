//! Times an emulated `check` against nvcc alone, in turn, and gives the emulator's rate.
//! The arguments are `.cu` files at TASK/NAME/FILE. With none, it takes those in `kernels/`.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use runner::build::Toolkit;
use runner::judge::CALLS_IN_A_CASE;
use serde_json::Value;
use support::{KERNELS, TimedRun, append_comment, median, runner, scratch_folder};

const RATE_RUNS: usize = 5;

/// One emulated `check`.
struct Check {
    seconds: f64,
    /// The submission's entry in the JSON output.
    result: Value,
}

/// What one call of a tiled matrix multiplication costs on the emulator.
struct EmulatedCall {
    seconds: f64,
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
    let call = emulate_matrix_multiplication();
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

    let EmulatedCall { seconds, steps } = call;
    println!(
        "a tiled 256^3 product: {seconds:.3} s, {steps} steps, {:.1} million a second",
        steps / seconds / 1e6
    );
}

fn check(task: &str, source: &Path, options: &[&str]) -> Check {
    let mut command = runner(&["check", task]);
    command.arg(source);
    command.args(["--device", "emulator", "--format", "json"]);
    let run = TimedRun::of(command.args(options));
    Check {
        seconds: run.seconds,
        result: run.json()["results"][0].take(),
    }
}

fn emulate_matrix_multiplication() -> EmulatedCall {
    let source = Path::new(KERNELS).join("block_gemm_cuda/ref");
    let run = || check("block_gemm_cuda", &source, &["--case", "n=256"]);
    let calls = CALLS_IN_A_CASE as f64;

    // The first run is not timed, since it builds the source and the emulator's shim.
    let steps = run().result["emulation"]["steps"].as_f64();
    EmulatedCall {
        steps: steps.expect("the check was emulated") / calls,
        seconds: median((0..RATE_RUNS).map(|_| run().seconds / calls)),
    }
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
    let checked = check(task, &copy, &[]);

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

/// The task of TASK/NAME/FILE. Its folder may start with a number, as `3_naive_gemm_cuda` does.
fn task_of(source: &Path) -> Option<&str> {
    let folder = source.parent()?.parent()?.file_name()?.to_str()?;
    Some(folder.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '_'))
}

fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    for file in fs::read_dir(from)? {
        let file = file?;
        fs::copy(file.path(), to.join(file.file_name()))?;
    }
    Ok(())
}
