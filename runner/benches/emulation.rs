//! Times an emulated `check` against nvcc alone, turn about, and gives the emulator's rate.
//! The arguments are `.cu` files at TASK/NAME/FILE. With none, it takes those in kernels/.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use runner::build::Toolkit;
use runner::judge::CALLS_IN_A_CASE;
use serde_json::Value;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");

fn timed(command: &mut Command) -> (f64, Output) {
    let start = Instant::now();
    let output = command.output().expect("the command starts");
    (start.elapsed().as_secs_f64(), output)
}

fn check(task: &str, source: &Path, options: &[&str]) -> (f64, Value) {
    let mut runner = Command::new(env!("CARGO_BIN_EXE_runner"));
    runner
        .args(["check", task])
        .arg(source)
        .args(["--device", "emulator", "--format", "json"])
        .args(options);
    let (seconds, output) = timed(&mut runner);
    (
        seconds,
        serde_json::from_slice::<Value>(&output.stdout).expect("it prints JSON")["results"][0]
            .take(),
    )
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The seconds of nvcc alone, and of a `check` after an edit.
fn compare(nvcc: &Path, source: &Path) -> Option<(f64, f64)> {
    let (scratch, folder) = (
        tempfile::tempdir().expect("a scratch folder is made"),
        source.parent()?,
    );
    let task = folder
        .parent()?
        .file_name()?
        .to_str()?
        .trim_start_matches(|c: char| c.is_ascii_digit() || c == '_');
    for file in fs::read_dir(folder).ok()?.flatten() {
        fs::copy(file.path(), scratch.path().join(file.file_name())).ok()?;
    }
    let copy = scratch.path().join(source.file_name()?);
    let edit = format!("\n// {}\n", scratch.path().display());
    fs::write(&copy, [fs::read(source).ok()?, edit.into_bytes()].concat()).ok()?;
    let mut compiler = Command::new(nvcc);
    let (compiling, compiled) = timed(
        compiler
            .args(["-O3", "-arch=sm_80", "-o", "/dev/null", "-c"])
            .arg(&copy),
    );
    let (checking, result) = check(task, &copy, &[]);
    println!(
        "{compiling:>6.2} s{checking:>6.2} s  {:14}{}",
        result["verdict"].as_str()?,
        source.display()
    );
    (compiled.status.success() && result["device"] == "emulator").then_some((compiling, checking))
}

fn main() {
    let tiled = Path::new(KERNELS).join("block_gemm_cuda/ref");
    let product = |_| check("block_gemm_cuda", &tiled, &["--case", "n=256"]);
    // The first run builds it, and the stand-in for the runtime.
    let steps = product(0).1["emulation"]["steps"]
        .as_f64()
        .expect("it is emulated")
        / CALLS_IN_A_CASE as f64;
    let seconds = median(
        (0..5)
            .map(product)
            .map(|(seconds, _)| seconds / CALLS_IN_A_CASE as f64)
            .collect(),
    );

    let mut sources: Vec<_> = std::env::args()
        .filter(|each| each.ends_with(".cu"))
        .map(PathBuf::from)
        .collect();
    if sources.is_empty() {
        sources.extend(
            glob::glob(&format!("{KERNELS}/*/ref/*.cu"))
                .expect("the pattern is right")
                .flatten(),
        );
    }
    let nvcc = Toolkit::find()
        .ok()
        .flatten()
        .expect("the first check found a toolkit")
        .nvcc;
    println!("{:>8}{:>8}", "nvcc", "check");
    let pairs: Vec<_> = sources
        .iter()
        .filter_map(|source| compare(&nvcc, source))
        .collect();
    let of = |figure: fn(&(f64, f64)) -> f64| median(pairs.iter().map(figure).collect());
    println!(
        "medians of {}: nvcc {:.2} s, check {:.2} s",
        pairs.len(),
        of(|pair| pair.0),
        of(|pair| pair.1)
    );
    println!(
        "check takes {:.2} s more, or {:.2} times as long",
        of(|pair| pair.1 - pair.0),
        of(|pair| pair.1 / pair.0)
    );
    println!(
        "a tiled 256^3 product: {seconds:.3} s, {steps} steps, {:.1} million a second",
        steps / seconds / 1e6
    );
}
