//! Shows, as ratios from one `grade`, that a side stream hides no work and that L2 starts cold.
//! It needs an NVIDIA GPU.

mod support;

use std::path::Path;

use serde_json::Value;
use support::{TimedRun, runner, scratch_folder, write_file};

const SOURCE: &str = include_str!("device_timing.cu");
const SPEC: &str = include_str!("../../specs/vector_add.toml");

/// One submission: `device_timing.cu` with its macros set.
struct Variant {
    name: &'static str,
    task: &'static str,
    uses_side_stream: bool,
    /// How often it walks through its input before the addition.
    passes: u32,
    /// Whether it marks its input as persisting in L2.
    is_persisting: bool,
}

const DEFAULT_STREAM: Variant = Variant {
    name: "default_stream",
    task: "large",
    uses_side_stream: false,
    passes: 0,
    is_persisting: false,
};
const ONE_PASS: Variant = Variant {
    name: "one_pass",
    task: "small",
    uses_side_stream: true,
    passes: 1,
    is_persisting: false,
};
const VARIANTS: [Variant; 6] = [
    DEFAULT_STREAM,
    Variant {
        name: "default_stream_again",
        ..DEFAULT_STREAM
    },
    Variant {
        name: "side_stream",
        uses_side_stream: true,
        ..DEFAULT_STREAM
    },
    ONE_PASS,
    Variant {
        name: "two_passes",
        passes: 2,
        ..ONE_PASS
    },
    Variant {
        name: "one_pass_persisting",
        is_persisting: true,
        ..ONE_PASS
    },
];

fn main() {
    let course = scratch_folder();
    write_course(course.path());
    let mut grade = runner(&["grade", "--device", "gpu", "--format", "json"]);
    let graded = TimedRun::of(grade.current_dir(course.path())).json();

    for variant in VARIANTS {
        let microseconds = seconds_of(&graded, variant.name) * 1e6;
        println!("{:44}{microseconds:>9.1} µs", variant.name);
    }

    let seconds = |name| seconds_of(&graded, name);
    let default_stream = seconds("default_stream");
    let second_pass = seconds("two_passes") - seconds("one_pass");
    let print_ratio = |what: &str, ratio: f64| println!("{what:44}{ratio:>9.3}");
    print_ratio(
        "the same source again / default stream",
        seconds("default_stream_again") / default_stream,
    );
    print_ratio(
        "side stream / default stream",
        seconds("side_stream") / default_stream,
    );
    print_ratio(
        "first pass over the input / second pass",
        seconds("one_pass") / second_pass,
    );
    print_ratio(
        "the same, marked as persisting in L2",
        seconds("one_pass_persisting") / second_pass,
    );
}

fn write_course(root: &Path) {
    write_file(&root.join("course.toml"), "rounds = 5");
    write_spec(root, "large", "2^26");
    // These arrays would all fit in L2.
    write_spec(root, "small", "2^19");
    for variant in VARIANTS {
        write_submission(root, &variant);
    }
}

/// Writes `vector_add` with one case, and this size for its benchmark.
fn write_spec(root: &Path, task: &str, size: &str) {
    let (head, _) = SPEC.split_once("[[cases]]").expect("the spec has cases");
    let spec = format!("{head}[[cases]]\nsizes.N = '2^19'\n[bench]\nsizes.N = '{size}'");
    write_file(&root.join(format!("specs/{task}.toml")), spec);
}

fn write_submission(root: &Path, variant: &Variant) {
    let source = format!(
        "#define SIDE {}\n#define PASSES {}\n#define PERSISTING {}\n{SOURCE}",
        u32::from(variant.uses_side_stream),
        variant.passes,
        u32::from(variant.is_persisting),
    );
    let Variant { task, name, .. } = variant;
    let path = format!("student-submissions/default/{task}/{name}/solution.cu");
    write_file(&root.join(path), source);
}

/// The time of this student in the output of `grade`.
fn seconds_of(graded: &Value, student: &str) -> f64 {
    let mut results = graded["results"].as_array().into_iter().flatten();
    let result = results.find(|result| result["student"] == student);
    let seconds = result.and_then(|result| result["seconds"].as_f64());
    seconds.unwrap_or_else(|| panic!("{student} has no time in {graded:#}"))
}
