//! Compares `check` and `grade` after an edit with the compiler's time alone.

use std::path::Path;
use std::process::{Command, Stdio};

use runner::timing::SampleSummary;

use crate::class::{Class, TASKS};
use crate::support::{TimedRun, append_comment};

const EDITED_STUDENTS_OF_A_TASK: usize = 3;

/// The seconds that one student's edit costs.
struct EditCost {
    compiler: f64,
    /// What `check --quick` takes beyond the compiler.
    quick_check: f64,
    /// What `check` takes beyond the compiler.
    check: f64,
    /// All that `grade` takes.
    grade: f64,
}

/// One figure over a task's edited students.
struct Spread {
    median: f64,
    worst: f64,
}

pub fn run(class: &Class) {
    println!(
        "{:18}{:>10}{:>18}{:>18}{:>18}",
        "median (worst)", "compiler", "check --quick", "check", "grade"
    );
    for task in TASKS {
        // After this, only an edited submission is due.
        class.run(&["grade", task, "--rounds", "1"]);
        let costs: Vec<_> = class
            .some_sources(task, EDITED_STUDENTS_OF_A_TASK)
            .iter()
            .filter_map(|source| measure_edit(class, task, source))
            .collect();
        print_row(task, &costs);
    }
}

/// Returns `None` for a source that does not compile.
fn measure_edit(class: &Class, task: &str, source: &Path) -> Option<EditCost> {
    let seconds_after_edit = |arguments: &[&str]| {
        append_comment(source, &jiff::Timestamp::now().to_string());
        class.run(arguments).seconds
    };
    let compiler = time_compiler(class, source)?;
    let path = source.to_str()?;
    Some(EditCost {
        compiler,
        quick_check: seconds_after_edit(&["check", task, path, "--quick"]) - compiler,
        check: seconds_after_edit(&["check", task, path]) - compiler,
        grade: seconds_after_edit(&["grade", task, "--rounds", "1"]),
    })
}

/// The seconds to build `source` into a library with the runner's flags, if it builds.
fn time_compiler(class: &Class, source: &Path) -> Option<f64> {
    let is_cuda = source.extension()? == "cu";
    let mut compiler;
    if is_cuda {
        compiler = Command::new(&class.toolkit.nvcc);
        compiler.args(["-arch=native", "-Xcompiler=-fopenmp", "-Xcompiler=-fPIC"]);
    } else {
        compiler = Command::new("g++");
        compiler.args(["-march=native", "-fopenmp", "-fPIC"]);
    }
    compiler.args(["-std=c++17", "-O3", "-shared"]).arg(source);
    compiler.arg("-L").arg(&class.toolkit.libraries);
    compiler.arg("-o").arg(class.root.join("plain.so"));

    let run = TimedRun::of(compiler.stderr(Stdio::null()));
    if !run.succeeded() {
        return None;
    }
    Some(run.seconds)
}

fn print_row(task: &str, costs: &[EditCost]) {
    let spread = |figure: fn(&EditCost) -> f64| Spread::of(costs.iter().map(figure).collect());
    let signed = |Spread { median, worst }| format!("{median:+.2} s ({worst:+.2})");

    let compiler = spread(|cost| cost.compiler).median;
    let quick_check = signed(spread(|cost| cost.quick_check));
    let check = signed(spread(|cost| cost.check));
    let Spread { median, worst } = spread(|cost| cost.grade);
    let grade = format!("{median:.1} s ({worst:.1})");
    println!("{task:18}{compiler:>8.2} s{quick_check:>18}{check:>18}{grade:>18}");
}

impl Spread {
    fn of(seconds: Vec<f64>) -> Self {
        let summary = SampleSummary::of(&seconds).expect("at least one source builds");
        Self {
            median: summary.median,
            worst: seconds.into_iter().fold(f64::MIN, f64::max),
        }
    }
}
