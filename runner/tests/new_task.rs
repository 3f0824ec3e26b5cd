//! A new task is one TOML file.

use crate::support::{Course, found, passed};

const SPEC: &str = r#"
title = "Distances between two sets of points"

[[entry]]
file = "distances.cpp"
signature = "std::vector<double> Distances(const std::vector<float>& p, std::vector<double> q, size_t m, int d, float bias)"

[inputs]
p = { shape = ["m", "d"], uniform = [-1.0, 1.0] }
q = { shape = ["k", "d"], uniform = [-1.0, 1.0], type = "f64" }
bias = { uniform = [1.0, 2.0] }

[outputs]
out = { shape = ["m", "k"], type = "f64" }

[reference]
formula = "out[i, j] = sqrt(bias + sum[c]((p[i, c] - q[j, c])^2))"

[tolerance]
relative = "1e-14 * d"

[[cases]]
sizes = { m = [3, 40], k = "m + 2", d = 5 }

[bench]
sizes = { m = 100, k = 50, d = 16 }
"#;

const SOURCE: &str = r#"
#include "distances.h"
#include <cmath>
std::vector<double> Distances(const std::vector<float>& p, std::vector<double> q, size_t m, int d, float bias) {
    const size_t k = q.size() / d;
    std::vector<double> out(m * k, bias);
    for (size_t i = 0; i < m; ++i)
        for (size_t j = 0; j < k; ++j) {
            for (int c = 0; c < d; ++c) out[i * k + j] += std::pow(p[i * d + c] - q[j * d + c], 2);
            out[i * k + j] = std::sqrt(out[i * k + j]);
        }
    return out;
}
"#;

#[test]
fn a_new_spec_passes_a_right_answer_and_fails_a_wrong_one() {
    let course = Course::new();
    course.write("specs/distances.toml", SPEC);
    course.write("right/distances.cpp", SOURCE);
    course.write(
        "wrong/distances.cpp",
        SOURCE.replace("q[j * d + c]", "q[j % 4 * d + c]"),
    );
    passed(&course.json(&["check", "distances", "right"])["results"][0]);
    let wrong = &course.json(&["check", "distances", "wrong"])["results"][0];
    found(
        wrong,
        "test-failed",
        "wrong-values",
        "3 of 15 values are wrong; the first, out[0, 4]",
    );
}

#[test]
fn the_manuals_example_works_as_printed() {
    let block = |language: &str| {
        let rest = include_str!("../../docs/specs.md")
            .split_once(&format!("```{language}\n"))
            .unwrap()
            .1;
        rest.split_once("```").unwrap().0
    };
    let course = Course::new();
    course.write("specs/dot.toml", block("toml"));
    course.write("right/dot.cpp", block("cpp"));
    course.write("wrong/dot.cpp", block("cpp").replace("i = 0", "i = 1"));
    passed(&course.json(&["check", "dot", "right"])["results"][0]);
    found(
        &course.json(&["check", "dot", "wrong"])["results"][0],
        "test-failed",
        "wrong-values",
        "result is 0.0",
    );
}

#[test]
fn a_formula_that_no_answer_could_match_is_the_specs_fault() {
    let course = Course::new();
    course.write(
        "specs/distances.toml",
        SPEC.replace("sqrt(bias +", "sqrt(-bias -"),
    );
    course.write("right/distances.cpp", SOURCE);
    course
        .run(&["check", "distances", "right"])
        .refused("the formula gives NaN");
}
