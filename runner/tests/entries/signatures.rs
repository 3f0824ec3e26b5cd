//! Signatures that need no adapter: host pointers, a namespace and a returned number.

use crate::support::{Course, EMULATED, Json, Run, Text, Variants, line_of, mock_gpu};

pub const COUNT: &str = include_str!("../fixtures/count.toml");

const COUNT_CPP: Variants = Variants {
    file: "count.cpp",
    source: include_str!("../fixtures/variants/count.cpp"),
};

pub const COUNT_CU: Variants = Variants {
    file: "count.cu",
    source: include_str!("../fixtures/variants/count.cu"),
};

#[test]
fn host_pointers_have_poison_and_guard_zones() {
    let course = Course::with_spec(COUNT);
    let check = |variant| course.check_variant(COUNT_CPP, variant);
    check(Variants::RIGHT).assert_passed();
    check("miscounts").assert_wrong_values().saying("large");
    check("writes_input").assert_found("test-failed", "input-modified");
    check("writes_past_the_end")
        .assert_found("run-failed", "out-of-bounds")
        .saying("past the end of `y`: to element 10")
        .at_line(COUNT_CPP.line_of("writes_past_the_end"));

    let mut sanitized = course.variant_checker(COUNT_CPP, "reads_past_the_end");
    sanitized
        .arg("--sanitize")
        .outcome()
        .assert_found("run-failed", "out-of-bounds")
        .at_line(COUNT_CPP.line_of("reads_past_the_end"));
}

#[test]
fn each_sample_of_an_array_that_changes_in_place_starts_from_its_input() {
    let without_cuda = COUNT.edited("count.cu", "other.cpp");
    let course = Course::with_spec(&without_cuda.edited("__host__", ""));
    course.write_variants("work", COUNT_CPP);
    course
        .runner("bench task work --seconds 0.05")
        .envs(COUNT_CPP.choice("aborts_on_doubled_input"))
        .succeeds();
}

#[test]
fn a_function_on_device_pointers_returns_a_number() {
    let course = Course::with_spec(COUNT);
    course
        .emulate_variant(COUNT_CU, Variants::RIGHT)
        .assert_passed();
    let miscounted = course.emulate_variant(COUNT_CU, "miscounts");
    miscounted.assert_wrong_values().saying("large");

    // The mock driver forgives what no GPU does.
    course.configure("hazards = 'warn'");
    let mut with_keeper = course.variant_checker(COUNT_CU, "works_on_the_host");
    with_keeper
        .envs(mock_gpu())
        .outcome()
        .assert_found("passed", "host-dereference");

    let mut too_late = course.variant_checker(COUNT_CU, "returns_after_saying_done");
    let outcome = too_late.envs(mock_gpu()).outcome();
    assert_eq!(outcome["verdict"], "test-failed");
    outcome.to_string().assert_has("large");
}

#[test]
fn a_kernel_cannot_use_a_host_pointer() {
    let on_host = COUNT.edited(r#"file = "count.cu""#, "file = 'count.cu'\nmemory = 'host'");
    let course = Course::with_spec(&on_host);
    course
        .emulate_variant(COUNT_CU, "works_on_the_host")
        .assert_passed();

    let outcome = course.emulate_variant(COUNT_CU, Variants::RIGHT);
    assert_eq!(outcome["verdict"], "run-failed");
    let finding = &outcome["findings"][0];
    finding["message"].text().assert_has("host");
    assert_eq!(finding["line"], line_of(COUNT_CU.source, "y[i] *= 2"));
}

#[test]
fn the_starter_has_the_namespace_and_a_function_outside_it_is_named() {
    let course = Course::with_spec(COUNT);
    course.succeeds("new task --student example_naive");
    assert_eq!(course.outcome("check task")["verdict"], "test-failed");

    let outside = "int count(const float*, float*, int) { return 0; }";
    course
        .checker("count.cpp", outside)
        .outcome()
        .assert_found("build-failed", "missing-entry")
        .saying("name it `count`, inside `lab`");
}

#[test]
fn a_source_takes_its_linkage_from_the_header_named_after_its_function() {
    let course = Course::none();
    course.write(
        "work/solution.cu",
        include_str!("../fixtures/older_form.cu"),
    );
    let mut checker = course.runner("check vector_add work");
    checker.args(EMULATED).outcome().assert_passed();
}
