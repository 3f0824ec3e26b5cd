//! Shows, as ratios from one `grade`, that a side stream hides no work and that L2 starts cold.
//! Needs an NVIDIA GPU.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const SOURCE: &str = include_str!("device_timing.cu");
const SPEC: &str = include_str!("../../specs/vector_add.toml");

/// A name, the task, and the values of SIDE, PASSES and PERSISTING.
const GUISES: [(&str, &str, [u32; 3]); 6] = [
    ("default_stream", "large", [0, 0, 0]),
    ("default_stream_again", "large", [0, 0, 0]),
    ("side_stream", "large", [1, 0, 0]),
    ("one_pass", "small", [1, 1, 0]),
    ("two_passes", "small", [1, 2, 0]),
    ("one_pass_persisting", "small", [1, 1, 1]),
];

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().expect("it is in a folder")).expect("the folder is made");
    fs::write(path, text).expect("the file is written");
}

fn main() {
    let course = tempfile::tempdir().expect("a scratch folder is made");
    let root = course.path();
    write(&root.join("course.toml"), "rounds = 5");
    // The small task's arrays would all fit in L2.
    for (task, size) in [("large", "2^26"), ("small", "2^19")] {
        let (head, _) = SPEC.split_once("[[cases]]").expect("the spec has cases");
        let cases = format!("[[cases]]\nsizes.N = '2^19'\n[bench]\nsizes.N = '{size}'");
        write(
            &root.join(format!("specs/{task}.toml")),
            &(head.to_owned() + &cases),
        );
    }
    for (name, task, [side, passes, persisting]) in GUISES {
        let source = format!(
            "#define SIDE {side}\n#define PASSES {passes}\n#define PERSISTING {persisting}\n{SOURCE}"
        );
        write(
            &root.join(format!(
                "student-submissions/default/{task}/{name}/solution.cu"
            )),
            &source,
        );
    }

    let mut grade = Command::new(env!("CARGO_BIN_EXE_runner"));
    let output = grade
        .args(["grade", "--device", "gpu", "--format", "json"])
        .current_dir(root)
        .output();
    let graded: Value =
        serde_json::from_slice(&output.expect("the runner starts").stdout).expect("it prints JSON");
    let [default, again, side, one, two, persisting] = GUISES.map(|(name, ..)| {
        let result = graded["results"]
            .as_array()
            .and_then(|all| all.iter().find(|each| each["student"] == name));
        let seconds = result
            .and_then(|result| result["seconds"].as_f64())
            .unwrap_or_else(|| panic!("{graded:#}"));
        println!("{name:44}{:>9.1} µs", seconds * 1e6);
        seconds
    });
    for (what, ratio) in [
        ("the same source again / default stream", again / default),
        ("side stream / default stream", side / default),
        ("first pass over the input / second pass", one / (two - one)),
        (
            "the same, marked as persisting in L2",
            persisting / (two - one),
        ),
    ] {
        println!("{what:44}{ratio:>9.3}");
    }
}
