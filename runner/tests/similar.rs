//! `similar`, on a class made of the built-in implementations.

use std::fs;

use serde_json::Value;

use crate::support::{Course, SCALE, column};

/// Different programs, since the task's own is too short to differ.
fn program(task: &str) -> String {
    fs::read_to_string(format!(
        "{}/kernels/{task}/ref/solution.cu",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn disguised(source: &str) -> String {
    let renamed = source
        .replace("input", "given")
        .replace("output", "wanted")
        .replace("256", "512");
    format!(
        "\u{feff}/* My own work. */\n{}",
        renamed
            .replace(";\n", " ;  // a step\r\n\r\n")
            .replace(" = ", "=")
    )
}

fn pairs(course: &Course) -> Vec<String> {
    let pair = |pair: &Value| {
        format!(
            "{}: {}",
            column(&pair["students"], "student"),
            column(&pair["tasks"], "task")
        )
    };
    course.json(&["similar"])["pairs"]
        .as_array()
        .unwrap()
        .iter()
        .map(pair)
        .collect()
}

#[test]
fn copies_are_found_through_a_disguise_and_ranked_by_their_tasks() {
    let course = Course::new();
    course.write("specs/second.toml", SCALE);
    let hand_in = |task: &str, student: &str, source: String| {
        // Everyone has this from a lecture.
        course.write(
            format!("student-submissions/default/{task}/{student}/scale.cpp"),
            program("attention") + &source,
        );
    };
    for (task, shared) in [("scale", "transpose"), ("second", "histogram")] {
        hand_in(task, "x", program(shared));
        hand_in(task, "y", disguised(&program(shared)));
        hand_in(task, "idle", String::new());
        hand_in(task, "own", program("convolution_2d"));
    }
    hand_in("scale", "a", program("reduction"));
    hand_in("scale", "b", program("reduction"));
    hand_in("second", "a", disguised(&program("sort")));
    let shared = course.write("kernels/common/sort.cpp", program("sort"));
    let source = course.write("kernels/second/fast/scale.cpp", "#include \"sort.cpp\"");
    std::os::unix::fs::symlink(shared, source.with_file_name("sort.cpp")).unwrap();
    for student in ["new", "newer"] {
        course.run(&["new", "scale", "--student", student]);
    }
    let mut found = pairs(&course);
    found[1..].sort();
    assert!(
        found[0].starts_with("x y: ") && found[0].contains("scale") && found[0].contains("second"),
        "{found:?}"
    );
    assert_eq!(found[1..], ["FAST a: second", "a b: scale"]);

    let shown = course.run(&["similar", "--top", "1"]).out;
    assert!(
        shown.contains("--> student-submissions/default/scale/y/scale.cpp:")
            && !shown.contains("Pair 2"),
        "{shown}"
    );
    assert!(!course.root.join("results").exists());
}

#[test]
fn a_kernel_in_a_python_string_is_code_and_any_bytes_can_be_read() {
    let course = Course::none();
    course.write("course.toml", "");
    let hand_in = |student: &str, source: &[u8]| {
        course.write(
            format!("student-submissions/default/vector_add/{student}/solution.py"),
            source,
        );
    };
    hand_in(
        "a",
        format!("KERNEL = '''{}'''", program("sort")).as_bytes(),
    );
    hand_in(
        "b",
        format!(
            "# Mine\nsource = r\"\"\"{}\"\"\"",
            disguised(&program("sort"))
        )
        .as_bytes(),
    );
    hand_in("c", b"\xff\xfe '\\\xca \"\"\" ; /* .");
    hand_in("d", b"''';'");
    assert_eq!(pairs(&course), ["a b: vector_add"]);
}
