//! A new task is one TOML file.

use crate::support::{Course, Json, Text, read_in_package};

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
