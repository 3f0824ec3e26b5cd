//! Times an emulated `check` of Python against its imports and compiling alone, in turn.
//! The arguments are `.py` files at TASK/NAME/FILE. With none, it takes those in `kernels/`.

mod support;

use std::path::{Path, PathBuf};

use support::{KERNELS, TimedRun, copy_files, median, runner, scratch_folder, task_of, write_file};

const TURNS: usize = 3;
const FIRST_CALL: &str = include_str!("first_call.py");

/// The seconds that one source takes.
struct Comparison {
    /// In its imports, and in compiling its kernels for one size.
    starting: f64,
    /// In a whole `check`.
    checking: f64,
    /// How much longer that is.
    added: f64,
}

fn main() {
    println!("{:>8}{:>8}{:>8}", "start", "check", "added");
    let comparisons = Vec::from_iter(sources().iter().filter_map(|source| compare(source)));
    let medians = medians_of(&comparisons);
    println!(
        "medians of {}: imports and compiling {:.2} s, check {:.2} s, which is {:.2} s more",
        comparisons.len(),
        medians.starting,
        medians.checking,
        medians.added
    );
}

fn medians_of(comparisons: &[Comparison]) -> Comparison {
    let median_of = |figure: fn(&Comparison) -> f64| median(comparisons.iter().map(figure));
    Comparison {
        starting: median_of(|each| each.starting),
        checking: median_of(|each| each.checking),
        added: median_of(|each| each.added),
    }
}

/// The sources that were named, or else the built-in ones.
fn sources() -> Vec<PathBuf> {
    let named = support::arguments();
    if !named.is_empty() {
        return named.into_iter().map(PathBuf::from).collect();
    }
    let found = glob::glob(&format!("{KERNELS}/*/*/*.py")).expect("the pattern is valid");
    found
        .map(|path| path.expect("kernels/ can be listed"))
        .collect()
}

/// Times `source` and prints its row. It counts only if its first call succeeds.
fn compare(source: &Path) -> Option<Comparison> {
    let task = task_of(source)?;
    // The first run is not timed, since it may install packages.
    if seconds_to_start(task, source).is_none() {
        eprintln!("skipping {}: its first call fails", source.display());
        return None;
    }

    let mut turns = Vec::new();
    let mut verdict = String::new();
    for _ in 0..TURNS {
        let starting = seconds_to_start(task, source)?;
        let mut check = runner(&["check", "--device", "emulator", "--format", "json", task]);
        let checked = TimedRun::of(check.arg(source));
        verdict = checked.json()["results"][0]["verdict"].as_str()?.to_owned();
        turns.push(Comparison {
            starting,
            checking: checked.seconds,
            added: checked.seconds - starting,
        });
    }

    let row = medians_of(&turns);
    println!(
        "{:>6.2} s{:>6.2} s{:>6.2} s  {verdict:14}{}",
        row.starting,
        row.checking,
        row.added,
        source.display()
    );
    Some(row)
}

/// What `first_call.py` measures from inside, so that none of the runner's own time is in it.
fn seconds_to_start(task: &str, source: &Path) -> Option<f64> {
    let scratch = scratch_folder();
    copy_files(source.parent()?, scratch.path()).expect("the source's folder can be copied");
    write_file(&scratch.path().join("main.py"), FIRST_CALL);

    let mut program = runner(&["run", "--device", "emulator", "main.py", "--", task]);
    program.arg(source.file_stem()?);
    let run = TimedRun::of(program.current_dir(scratch.path()));
    let printed = String::from_utf8_lossy(&run.output.stdout);
    printed.lines().last()?.parse().ok()
}
