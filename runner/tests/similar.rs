//! `similar`, on a class made of the built-in implementations.

use crate::support::{Course, Json, SCALE, Text, read_in_package};

/// The reference solution of a built-in task. Answers to `scale` are too short to differ.
fn program(task: &str) -> String {
    read_in_package(&format!("kernels/{task}/ref/solution.cu"))
}

/// A copy with other names, constants, comments and spacing.
fn disguised(source: &str) -> String {
    let changed = source
        .replace("input", "given")
        .replace("output", "wanted")
        .replace("256", "512")
        .replace(";\n", " ;  // a step\r\n\r\n")
        .replace(" = ", "=");
    format!("\u{feff}/* My own work. */\n{changed}")
}

/// Each similar pair, as `STUDENTS: TASKS`.
fn pairs(course: &Course) -> Vec<String> {
    let mut pairs = Vec::new();
    for pair in course.json("similar")["pairs"].items() {
        let students = pair["students"].column("student");
        let tasks = pair["tasks"].column("task");
        pairs.push(format!("{students}: {tasks}"));
    }
    pairs
}

#[test]
fn copies_are_found_through_a_disguise_and_ranked_by_their_tasks() {
    let course = Course::new();
    course.write("specs/second.toml", SCALE);
    let from_a_lecture = program("attention");
    let hand_in = |task: &str, student: &str, source: &str| {
        let file = format!("student-submissions/default/{task}/{student}/scale.cpp");
        course.write(file, format!("{from_a_lecture}{source}"));
    };

    for (task, shared) in [("scale", "transpose"), ("second", "histogram")] {
        hand_in(task, "x", &program(shared));
        hand_in(task, "y", &disguised(&program(shared)));
        hand_in(task, "idle", "");
        hand_in(task, "own", &program("convolution_2d"));
    }
    hand_in("scale", "a", &program("reduction"));
    hand_in("scale", "b", &program("reduction"));

    // `a` also copies the instructor's solution, which lies behind a link.
    hand_in("second", "a", &disguised(&program("sort")));
    let shared = course.write("kernels/common/sort.cpp", program("sort"));
    course.write("kernels/second/fast/scale.cpp", "#include \"sort.cpp\"");
    course.link("kernels/second/fast/sort.cpp", shared);

    // Two untouched starters are no copies.
    course.succeeds("new scale --student new");
    course.succeeds("new scale --student newer");

    let mut found = pairs(&course);
    found[0]
        .assert_starts_with("x y: ")
        .assert_has("scale")
        .assert_has("second");
    found[1..].sort();
    assert_eq!(found[1..], ["FAST a: second", "a b: scale"]);

    let shown = course.succeeds("similar --top 1").out;
    shown
        .assert_has("--> student-submissions/default/scale/y/scale.cpp:")
        .assert_lacks("Pair 2");
    course.assert_absent("results");
}

#[test]
fn a_kernel_in_a_python_string_is_code_and_any_bytes_can_be_read() {
    let course = Course::none();
    course.write("course.toml", "");
    let hand_in = |student: &str, source: &[u8]| {
        let file = format!("student-submissions/default/vector_add/{student}/solution.py");
        course.write(file, source);
    };
    let kernel = program("sort");
    let copy = disguised(&kernel);
    hand_in("a", format!("KERNEL = '''{kernel}'''").as_bytes());
    hand_in(
        "b",
        format!("# Mine\nsource = r\"\"\"{copy}\"\"\"").as_bytes(),
    );
    hand_in("c", b"\xff\xfe '\\\xca \"\"\" ; /* .");
    hand_in("d", b"''';'");
    assert_eq!(pairs(&course), ["a b: vector_add"]);
}
