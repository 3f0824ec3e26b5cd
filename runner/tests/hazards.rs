//! The search for hazards beside a GPU, which here is the mock driver.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    Course, EMULATED, Json, Run, SCALE_FOLDER, Text, Variants, line_of, mock_gpu, scale_for_cuda,
};

pub const HAZARDS: Variants = Variants {
    file: "scale.cu",
    source: include_str!("fixtures/variants/hazards.cu"),
};

const LEDGER: &str = "results/ledger/scale/students/default/example_naive.jsonl";

/// The spec of `scale` on device pointers.
fn spec() -> String {
    scale_for_cuda().edited(
        "std::vector<float> Scale(const std::vector<float>& x)",
        "void scale(const float* x, float* y, int n)",
    )
}

/// A course whose task [`HAZARDS`] solves.
pub fn new_course() -> Course {
    let course = Course::new();
    course.set_spec(&spec());
    course
}

/// The command that checks the `variant`, whose fault shows at this `size`.
pub fn checker(course: &Course, variant: &str, size: &str) -> Command {
    let mut checker = course.variant_checker(HAZARDS, variant);
    checker.env(Variants::ARGUMENT, size);
    checker
}

#[track_caller]
fn check(course: &Course, variant: &str, size: &str) -> Value {
    checker(course, variant, size).envs(mock_gpu()).outcome()
}

/// The result of a student whose code overruns at this `size`, after a `grade` with these settings.
#[track_caller]
fn grade(course: &Course, settings: &str, size: &str) -> Value {
    course.configure(settings);
    course.write_variants(&format!("{SCALE_FOLDER}/example_naive"), HAZARDS);
    let mut grade = course.runner_with_driver("grade");
    grade.envs(HAZARDS.choice("overruns"));
    grade.env(Variants::ARGUMENT, size).json()["results"][0].take()
}

#[test]
fn a_hazard_gets_one_verdict_with_a_gpu_or_without() {
    let course = new_course();
    let right = check(&course, Variants::RIGHT, "");
    right.assert_passed();
    let clear = json!({ "policy": "fail", "found": false, "partial": false });
    assert_eq!(right["hazards"], clear);

    let on_gpu = check(&course, "overruns", "1000");
    let emulated = checker(&course, "overruns", "1000")
        .args(EMULATED)
        .outcome();
    for outcome in [&on_gpu, &emulated] {
        outcome
            .assert_found("run-failed", "out-of-bounds")
            .at_line(line_of(HAZARDS.source, "// stores"))
            .in_case("n=1000")
            .and_nothing_else();
    }
    assert_eq!(on_gpu["device"], "gpu");
    on_gpu["seconds"].assert_null();
    on_gpu["findings"]
        .to_string()
        .assert_has("a GPU may forgive it");

    check(&course, "overruns_and_is_wrong", "1000")
        .assert_found("run-failed", "out-of-bounds")
        .saying("the GPU fails too")
        .and_nothing_else();
}

#[test]
fn in_a_class_each_hazard_is_its_own_students() {
    // Some searches follow their own build, and the last wait for all builds.
    const STUDENTS: usize = 10;
    let has_hazard = |number: usize| number.is_multiple_of(3);
    let course = new_course();
    for number in 0..STUDENTS {
        let folder = format!("{SCALE_FOLDER}/example_{number}");
        course.write_variants(&folder, HAZARDS);
        if has_hazard(number) {
            let source = HAZARDS.source.edited("WHEN(overruns) ", "");
            course.write(format!("{folder}/{}", HAZARDS.file), source);
        }
    }

    let mut grade = course.runner_with_driver("grade --rounds 1");
    let graded = grade.env(Variants::ARGUMENT, "1000").json();
    let results = graded["results"].as_array().unwrap();
    assert_eq!(results.len(), STUDENTS);
    for (number, result) in results.iter().enumerate() {
        assert_eq!(result["student"], format!("example_{number}"));
        assert_eq!(result["hazards"]["found"], has_hazard(number), "{number}");
        assert_eq!(result["verdict"] != "passed", has_hazard(number));
    }
}

#[test]
fn a_course_that_warns_is_judged_by_the_numbers() {
    let course = new_course();
    course.configure("hazards = 'warn'");
    let forgiven = check(&course, "overruns", "1000");
    forgiven.assert_found("passed", "out-of-bounds");
    assert!(forgiven["seconds"].number() > 0.0);

    let wrong = check(&course, "overruns_and_is_wrong", "1000");
    wrong.assert_wrong_values();
    assert_eq!(wrong["findings"].column("severity"), "error warning");

    course.configure("hazards = 'ignore'");
    course.run("check scale work").refused("`fail`, `warn`");
}

#[test]
fn the_emulators_own_limits_hold_up_no_verdict_and_a_killed_one_gives_no_pass() {
    let course = new_course();
    course.configure("emulator.memory_bytes = 4194304");
    for variant in [
        "overruns_on_a_small_card",
        "needs_what_the_emulator_lacks",
        "is_wrong_on_the_emulator",
    ] {
        let outcome = check(&course, variant, "");
        outcome.assert_passed();
        assert_eq!(outcome["hazards"]["partial"], true, "{variant}");
    }
    check(&course, "is_killed_on_the_emulator", "")
        .assert_machine_fault()
        .saying("did not finish looking for hazards");
}

#[test]
fn a_hazard_in_a_hidden_case_costs_its_points_and_stays_hidden() {
    let course = new_course();
    let hidden = "[[cases]]\npoints = 3\nhidden = true\nsizes.n = 761\n\n[bench]";
    let spec = spec().edited("[bench]", hidden);
    course.set_spec(&spec.edited("sizes = { n = [10", "points = 2\nsizes = { n = [10"));

    let outcome = check(&course, "overruns", "761");
    outcome
        .assert_found("run-failed", "out-of-bounds")
        .saying("in a hidden case")["line"]
        .assert_null();
    assert_eq!(outcome["points"], 2.0);

    course.configure("hazards = 'warn'");
    let outcome = check(&course, "overruns", "761");
    outcome.assert_passed();
    assert_eq!(outcome["hazards"]["found"], true);
}

#[test]
fn a_change_of_policy_regrades_only_a_hazard_and_loses_no_time() {
    let course = new_course();
    let forgiven = grade(&course, "hazards = 'warn'", "1000");
    assert_eq!(forgiven["verdict"], "passed");

    course.configure("");
    assert_eq!(course.board("pending"), "true");
    assert_eq!(grade(&course, "", "1000")["verdict"], "run-failed");
    assert_eq!(course.board("rank"), "null");

    let restored = grade(&course, "hazards = 'warn'", "1000");
    assert_eq!(restored["fresh"], false);
    assert_eq!(restored["seconds"], forgiven["seconds"]);
    assert_eq!(course.board("rank"), "1");

    let course = new_course();
    assert_eq!(grade(&course, "", "1000")["verdict"], "run-failed");
    let timed = grade(&course, "hazards = 'warn'", "1000");
    assert!(timed["seconds"].number() > 0.0);
}

#[test]
fn a_pass_that_was_never_searched_is_searched_once_and_keeps_its_time() {
    let course = new_course();
    let first = grade(&course, "", "1");
    let mut record: Value = serde_json::from_str(&course.read(LEDGER)).unwrap();
    record.as_object_mut().unwrap().remove("hazards").unwrap();
    course.write(LEDGER, format!("{record}\n"));

    assert_eq!(grade(&course, "hazards = 'warn'", "1")["fresh"], false);
    let searched = grade(&course, "", "1");
    assert_eq!(searched["fresh"], true);
    assert_eq!(searched["samples"], first["samples"]);
    assert_eq!(searched["cases"], first["cases"]);
    assert_eq!(course.board("rank"), "1");
    assert_eq!(course.board("pending"), "false");
    for settings in ["", "hazards = 'warn'"] {
        assert_eq!(grade(&course, settings, "1")["fresh"], false);
    }
}
