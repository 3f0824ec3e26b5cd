//! Points for cases and for speed, on a GPU.

use super::setup::vector_add;
use crate::points::{scorecard, scores};
use crate::support::*;

const RUBRIC: &str = r#"
[[cases]]
points = 2
sizes = { N = [1, 611] }

[[cases]]
points = 3
hidden = true
sizes = { N = 48611 }

[[cases]]
points = 1
sizes = { N = 1025 }

[bench]
points = "seconds <= 2 * fast ? 7 : 0"
sizes = { N = "2^25" }

[[benchmarks]]
name = "half"
points = "seconds <= 2 * best ? 4 : 1"
sizes = { N = "2^24" }
"#;

#[test]
#[ignore = "needs a GPU"]
fn a_fault_on_the_gpu_costs_only_its_own_case_and_speed_is_held_against_fast() {
    let spec = read_in_package("specs/vector_add.toml");
    let (start, _) = spec.split_once("[[cases]]").unwrap();
    let course = Course::with_spec(&format!("{start}{RUBRIC}"));
    let launch = "add<<<(N + 255) / 256, 256>>>";
    let right = format!("{launch}(A, B, C, N);");
    course.write("kernels/task/fast/solution.cu", vector_add(&right));
    for (student, body) in [
        ("ann", right.clone()),
        ("bob", "add<<<16, 256>>>(A, B, C, N);".into()),
        ("cat", format!("{launch}(A, B, N == 611 ? nullptr : C, N);")),
        (
            "dan",
            format!("{launch}(A, B, N == 48611 ? nullptr : C, N);"),
        ),
    ] {
        let path = format!("student-submissions/default/task/{student}/solution.cu");
        course.write(path, vector_add(&body));
    }

    let results = course.grade_with("--device gpu");
    assert_eq!(scores(&course), "ann=17 bob=7 cat=4 dan=3");
    assert_eq!(scorecard(&results[4])[1], "hidden case 1 run-failed 0/3");
    assert!(!results[4]["findings"].to_string().contains("48611"));

    let checked = course.outcome("check task --student ann --device gpu");
    assert_eq!(checked["points"], 17.0);
}
