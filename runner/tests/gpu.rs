//! These need an NVIDIA GPU: `cargo test -- --ignored --test-threads 1`.

use std::process::Command;

use serde_json::Value;

use crate::support::{Course, column, found, passed, run, scale_cu};

fn check(course: &Course, source: &str) -> Value {
    run(course.checker("scale.cu", source).args(["--device", "gpu"])).result()
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn the_sample_course_gets_the_verdicts_that_its_comments_promise() {
    let course = Course::none();
    course.write("course.toml", "rounds = 1");
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/student-submissions");
    assert!(
        Command::new("cp")
            .args(["-r", samples])
            .arg(&course.root)
            .status()
            .unwrap()
            .success()
    );
    let results = &course.json(&["grade", "--device", "gpu"])["results"];
    assert_eq!(column(results, "student").matches("REF").count(), 4);
    for result in results.as_array().unwrap() {
        match (
            result["student"].as_str().unwrap(),
            result["task"].as_str().unwrap(),
        ) {
            ("example_careless", "gelu_omp") => {
                found(result, "test-failed", "wrong-values", "n=100");
            }
            ("example_careless", "gelu_cuda") => {
                found(result, "build-failed", "missing-entry", "GeluCuda");
            }
            ("example_careless", "vector_add") => {
                found(result, "run-failed", "out-of-bounds", "past the end");
            }
            ("example_careless", _) => {
                found(result, "test-failed", "not-finite", "large logits");
            }
            _ => passed(result),
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_fault_on_the_device_is_nobody_elses() {
    let course = Course::for_cuda();
    let wild = check(&course, &scale_cu("twice<<<1, 1>>>(nullptr, 1);"));
    found(
        &wild,
        "run-failed",
        "out-of-bounds",
        "illegal memory access",
    );
    let right = check(&course, &scale_cu(""));
    passed(&right);
    assert_eq!(right["device"], "gpu");
}

#[test]
#[ignore = "needs a GPU"]
fn an_input_that_stays_pinned_still_gets_new_values() {
    let pin =
        "cudaHostRegister(const_cast<float*>(x.data()), n * sizeof(float), 0); cudaGetLastError();";
    passed(&check(&Course::for_cuda(), &scale_cu(pin)));
}
