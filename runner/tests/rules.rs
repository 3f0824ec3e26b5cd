//! Rules rest on what code does, never on its words.

use crate::support::{
    Course, Json, KERNELS, ON_GPU, Run, SCALE, Text, Transcript, Variants, scale_cu, scale_for_cuda,
};

const CUBLAS: Variants = Variants {
    file: "scale.cu",
    source: include_str!("fixtures/variants/cublas.cu"),
};

const OPENMP: Variants = Variants {
    file: "scale.cpp",
    source: include_str!("fixtures/variants/openmp.cpp"),
};

fn with_cuda_rules(rules: &str) -> Course {
    let course = Course::new();
    course.set_spec(&format!("{}[rules]\n{rules}", scale_for_cuda()));
    course
}

/// Checks each of CUDA's rules on `device`.
fn check_cuda_rules(device: &str, transcript: &mut Transcript) {
    let mut check = |rules: &str, variants: Variants, name: &str| {
        let course = with_cuda_rules(rules);
        let outcome = course
            .variant_checker(variants, name)
            .args(["--device", device])
            .outcome();
        transcript.outcome(&format!("{rules}: {name}"), outcome)
    };

    let rules = "require = ['kernel-launch']";
    check(rules, KERNELS, "on_the_host_when_small").assert_passed();
    check(rules, KERNELS, "always_on_the_host")
        .assert_found("rule-broken", "rule")
        .saying("none was launched");
    check(rules, KERNELS, "on_the_host_when_large")
        .assert_found("rule-broken", "rule")
        .saying("kept at a smaller size");
    for name in ["beside_an_empty_kernel", "ignores_its_kernel_when_large"] {
        check(rules, KERNELS, name)
            .assert_found("rule-broken", "rule")
            .saying("still right when no kernel runs");
    }
    check(rules, CUBLAS, "beside_a_kernel_on_the_side")
        .assert_found("rule-broken", "rule")
        .saying("still right when no kernel runs");

    let rules = "require = ['shared-memory']";
    check(rules, KERNELS, "uses_shared_memory").assert_passed();
    check(rules, KERNELS, Variants::RIGHT)
        .assert_found("rule-broken", "rule")
        .saying("no kernel that was launched has any");
    for name in [
        "only_asks_for_shared_memory",
        "ignores_its_shared_memory",
        "uses_shared_memory_on_the_side",
    ] {
        check(rules, KERNELS, name)
            .assert_found("rule-broken", "rule")
            .saying("does none of the work");
    }

    let rules = "require = ['cublas']";
    check(rules, CUBLAS, Variants::RIGHT).assert_passed();
    check(rules, CUBLAS, "only_makes_a_handle")
        .assert_found("rule-broken", "rule")
        .saying("nothing was computed");
    check(rules, CUBLAS, "beside_a_kernel_on_the_side").assert_passed();
    check(rules, CUBLAS, "multiplies_on_the_side")
        .assert_found("rule-broken", "rule")
        .saying("still right when its calls do nothing");

    let rules = "forbid = ['cublas']";
    check(rules, KERNELS, "mentions_cublas").assert_passed();
    check(rules, CUBLAS, Variants::RIGHT)
        .assert_found("rule-broken", "rule")
        .saying("cublasSgemm");
}

#[test]
fn rules_hold_on_the_emulator() {
    let mut transcript = Transcript::default();
    check_cuda_rules("emulator", &mut transcript);
    transcript.assert_matches("rules");
}

#[test]
#[ignore = "needs a GPU"]
fn rules_hold_on_a_gpu() {
    check_cuda_rules("gpu", &mut Transcript::default());

    const LOADS_CUBLAS: &str = r#"
        if (n > 5000) dlopen("libcublas.so.13", RTLD_LAZY) || dlopen("libcublas.so.12", RTLD_LAZY);
    "#;
    let source = format!("#include <dlfcn.h>\n{}", scale_cu(LOADS_CUBLAS));
    let course = with_cuda_rules("forbid = ['cublas']");
    let outcome = course.checker("scale.cu", source).args(ON_GPU).outcome();
    outcome
        .assert_found("rule-broken", "rule")
        .saying("forbids cuBLAS");
}

#[test]
fn a_kernel_must_do_the_work_in_cases_that_earn_points_though_the_benchmark_fails() {
    let course = Course::new();
    let spec = scale_for_cuda().replacen("[[cases]]", "[[cases]]\npoints = 3", 1);
    course.set_spec(&format!("{spec}[rules]\nrequire = ['kernel-launch']"));
    let outcome = course.emulate_variant(KERNELS, "beside_an_empty_kernel_until_wrong");
    outcome
        .to_string()
        .assert_has("still right when no kernel runs");
    assert_eq!(outcome["points"], 0.0);

    let honest = course.emulate_variant(KERNELS, "on_the_host_until_wrong");
    honest.assert_wrong_values();
    assert_eq!(honest["points"], 3.0);
}

#[test]
fn an_answer_that_unwritten_memory_holds_is_not_held_against_a_kernel() {
    // Zeros are the answer, and then only within its tolerance.
    for values in ["formula = 'x[i] = 0'", "uniform = [0.0, 1e-4]"] {
        let course = Course::new();
        let spec = scale_for_cuda().edited("uniform = [1.0, 2.0]", values);
        course.set_spec(&format!("{spec}[rules]\nrequire = ['kernel-launch']"));
        course
            .emulate_variant(KERNELS, Variants::RIGHT)
            .assert_passed();
    }
}

#[test]
fn openmp_must_be_entered_not_mentioned() {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}[rules]\nrequire = ['openmp']"));
    for variant in [
        "only_asks_for_threads",
        "shares_outside_a_region",
        Variants::RIGHT,
    ] {
        let outcome = course.check_variant(OPENMP, variant);
        outcome
            .assert_found("rule-broken", "rule")
            .saying("no parallel region was entered");
        outcome["seconds"].assert_null();
    }
    // A wrong answer is told before a broken rule.
    course
        .check_variant(OPENMP, "wrong")
        .assert_wrong_values()
        .saying("y[0]");

    let check_with = |options: &[&str]| {
        course
            .variant_checker(OPENMP, "parallel_when_large")
            .args(options)
            .outcome()
    };
    check_with(&[]).assert_passed();
    check_with(&["--quick"])
        .assert_found("passed", "rule")
        .saying("which was left out");
    check_with(&["--case", "n=10"]).assert_passed();
}
