//! A new task is one TOML file.

use crate::support::{Course, Json, RIGHT, Run, SCALE, Text, read_in_package};

const SPEC: &str = include_str!("fixtures/distances.toml");
const SOURCE: &str = include_str!("fixtures/distances.cpp");

#[test]
fn a_new_spec_passes_a_right_answer_and_fails_a_wrong_one() {
    let course = Course::new();
    course.write("specs/distances.toml", SPEC);
    course.write("right/distances.cpp", SOURCE);
    course.write(
        "wrong/distances.cpp",
        SOURCE.edited("q[j * d + c]", "q[j % 4 * d + c]"),
    );

    course.outcome("check distances right").assert_passed();
    course
        .outcome("check distances wrong")
        .assert_wrong_values()
        .saying("3 of 15 values are wrong; the first, out[0, 4]");
}

#[test]
fn a_formula_that_no_answer_could_match_is_the_specs_fault() {
    let course = Course::new();
    course.write(
        "specs/distances.toml",
        SPEC.edited("sqrt(bias +", "sqrt(-bias -"),
    );
    course.write("right/distances.cpp", SOURCE);
    course
        .run("check distances right")
        .refused("the formula gives NaN");
}

/// The first block of code in this language in the manual's page on specs.
fn first_example(language: &str) -> String {
    let page = read_in_package("docs/task-authors.md");
    let (_, from_block) = page.split_once(&format!("```{language}\n")).unwrap();
    let (block, _) = from_block.split_once("```").unwrap();
    block.to_owned()
}

#[test]
fn the_manuals_example_works_as_printed() {
    let source = first_example("cpp");
    let course = Course::new();
    course.write("specs/dot.toml", first_example("toml"));
    course.write("right/dot.cpp", &source);
    course.write("wrong/dot.cpp", source.edited("i = 0", "i = 1"));

    course.outcome("check dot right").assert_passed();
    course
        .outcome("check dot wrong")
        .assert_wrong_values()
        .saying("result is 0.0");
}

#[test]
fn a_task_that_is_started_in_an_empty_folder_passes_lint() {
    let course = Course::none();
    let printed = course.succeeds("new --spec dot_product");
    printed.out.assert_has("then run: runner lint dot_product");

    // The real benchmark's values would take this test long to draw.
    let spec = course.read("specs/dot_product.toml");
    course.write("specs/dot_product.toml", spec.edited("2^25", "2^12"));
    let linted = course.json("lint --device emulator");
    assert_eq!(linted["tasks"].column("task"), "dot_product");
    assert_eq!(linted["tasks"].column("standing"), "ok");
}

#[test]
fn starting_a_task_replaces_nothing() {
    let course = Course::new();
    course.configure("tasks = ['scale']");
    course.run("new --spec scale").refused("already has a task");
    course
        .run("new --spec ../up")
        .refused("cannot be a task's name");

    course.write("kernels/draft/ref/solution.cu", "mine");
    let printed = course.succeeds("new --spec draft");
    printed.out.assert_has("add it to `tasks` in course.toml");
    assert_eq!(course.read("kernels/draft/ref/solution.cu"), "mine");
    course.run("show draft").refused("leaves it out");
}

#[test]
fn a_courses_first_spec_keeps_the_built_in_tasks_that_it_uses() {
    let course = Course::none();
    course.configure("deadlines.sort = 2027-03-01T23:59:59+01:00");
    course.succeeds("new transpose --student a");

    course.succeeds("new --spec ours");
    let tasks = &course.json("list")["tasks"];
    assert_eq!(tasks.column("task"), "transpose sort ours");
    assert_eq!(
        course.read("specs/sort.toml"),
        read_in_package("specs/sort.toml")
    );
}

#[test]
fn a_formula_that_needs_too_much_memory_names_its_largest_arrays() {
    let formula = "pairs[i, j] = x[i] * x[j]; y[i] = sort[j](pairs[i, j])[0]";
    let spec = SCALE
        .edited("y[i] = 2 * x[i]", formula)
        .edited("100000", "262144");
    let line = spec
        .lines()
        .position(|line| line.contains(formula))
        .unwrap()
        + 1;
    let course = Course::new();
    course.set_spec(&spec);

    course
        .cpp_checker(RIGHT)
        .args(["--case", "benchmark"])
        .outcome()
        .assert_machine_fault()
        .saying(&format!(
            "its largest arrays are `pairs` (f64[262144, 262144], 512.0 GiB), \
         and the values to sort at specs/scale.toml:{line} (f64[262144, 262144], 512.0 GiB)"
        ));
}
