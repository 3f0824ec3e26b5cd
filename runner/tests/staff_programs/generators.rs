//! Generators of inputs.

use super::setup::{REPEATS, check_at, course, with_reference};
use crate::support::{Json, Run, Text, numpy};

/// `spec` with its `values` from a generator, which reads the hidden `spread`.
fn generated(spec: &str, file: &str, signature: &str) -> String {
    let inputs = r#" }
spread = { uniform = [2, 4] }"#;
    let spec = spec.edited(", integers = [0, 2] }", inputs);
    format!("{spec}\n[generator]\nfile = 'task/{file}'\nsignature = '{signature}'\n")
}

#[test]
fn a_generator_must_write_all_and_follow_its_seed() {
    let course = course();
    let signature = "void generate(uint64_t seed, const float* spread, int* values, int n)";
    // That reference has no faults at the generator's sizes.
    let python = with_reference("plain.py", "def reference(values)");
    let reference = "import numpy as np
def reference(values):
    places = np.flatnonzero(values[:-1] == values[1:])
    return len(places), places";
    course.write("specs/task/plain.py", reference);
    let spec = generated(&python, "generator.cpp", signature);

    check_at(&course, &spec, 100).outcome().assert_passed();
    let refused = |n, words| check_at(&course, &spec, n).run().refused(words);
    refused(101, "the generator never writes `values[0]`");
    refused(102, "the generator answers differently twice, in `values`");

    let message = |seed: &str| {
        course.set_spec(&spec.edited("{ n = 100 }", "{ n = 202 }"));
        let mut check = course.runner(&format!("check task work --seed {seed}"));
        let outcome = check.env("PYTHONPATH", numpy()).outcome();
        outcome["findings"][0]["message"].text().to_owned()
    };
    assert_eq!(message("5"), message("5"));
    assert_ne!(message("5"), message("6"));
}

#[test]
fn a_generator_in_python_may_return_its_inputs() {
    let course = course();
    let source = "import numpy as np
def generate(seed, spread, n):
    np.random.seed(seed)
    return np.random.randint(0, int(spread), n)";
    course.write("specs/task/generate.py", source);
    let spec = generated(REPEATS, "generate.py", "def generate(seed, spread, n)");
    check_at(&course, &spec, 100).outcome().assert_passed();

    let shown = course.succeeds("show task").out;
    shown
        .assert_has("not passed")
        .assert_has("values generated");
}
