//! The sample submissions get the verdicts that their comments promise.

use serde_json::Value;

use crate::support::{Course, Json, Text};

fn with_samples() -> Course {
    let course = Course::none();
    course.configure("");
    course.copy_samples();
    course
}

/// Asserts that `example_careless` has failed for the mistake that its source describes.
#[track_caller]
fn assert_mistake_is_found(result: &Value) {
    match result["task"].text() {
        "gelu_omp" => {
            // Which case comes first depends on the values: it is one that shows the cause.
            result.assert_wrong_values().saying("still 0 in the last");
        }
        "gelu_cuda" => {
            result
                .assert_found("build-failed", "missing-entry")
                .saying("GeluCuda");
        }
        "vector_add" => {
            result
                .assert_found("run-failed", "out-of-bounds")
                .saying("past the end");
        }
        _ => {
            let finding = result.assert_found("test-failed", "not-finite");
            finding["case"].text().assert_has("large logits");
        }
    }
}

#[test]
fn the_careless_sample_in_cpp_fails_as_promised() {
    let call = "check gelu_omp --student example_careless --quick";
    assert_mistake_is_found(&with_samples().outcome(call));
}

#[test]
fn the_samples_in_cuda_get_their_verdicts_on_the_emulator_and_none_is_recorded() {
    let course = with_samples();
    course.remove("student-submissions/default/vector_add/example_naive");
    let results = course.grade_with("gelu_cuda softmax_cuda vector_add --device emulator");
    assert_eq!(results.column("device").matches("emulator").count(), 11);
    for result in results.items() {
        if result["student"] == "example_careless" {
            assert_mistake_is_found(result);
        } else {
            result.assert_passed();
        }
        result["seconds"].assert_null();
    }

    let in_cuda = course.succeeds("grade gelu_cuda --device emulator").out;
    in_cuda.assert_has("gelu_cuda, emulated: provisional");
    course.assert_absent("results/ledger");
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn all_samples_get_their_verdicts_on_a_gpu() {
    let results = with_samples().grade_with("--device gpu");
    assert_eq!(results.column("student").matches("REF").count(), 4);
    for result in results.items() {
        if result["student"] == "example_careless" {
            assert_mistake_is_found(result);
        } else {
            result.assert_passed();
        }
    }
}
