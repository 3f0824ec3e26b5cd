//! `bench`, on the processor and with the mock driver.

use serde_json::Value;

use crate::support::{
    Course, Exit, Json, RIGHT, Run, SCALE, SPLIT, SPLIT_CU, SPLIT_PY, Text, Transcript, numpy,
    read_in_package, scale_cpp,
};

/// The end of a spec: a count of bytes for its `[bench]`, and a named benchmark.
const NAMED_BENCHMARK: &str = "
bytes = '12 * n'
[[benchmarks]]
name = 'small'
sizes = { n = [100, 200] }
";

/// Two more functions for a source of `scale`. The second is wrong at one size.
const FIRST_AND_SECOND: &str = "
std::vector<float> first(const std::vector<float>& x) { return Scale(x); }
std::vector<float> second(const std::vector<float>& x) { return x.size() == 77 ? x : Scale(x); }
";

fn with_reference() -> Course {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}{NAMED_BENCHMARK}"));
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    course
}

fn bench(course: &Course, options: &str) -> Exit {
    course.run(&format!("bench scale --seconds 0.02 {options}"))
}

/// Asserts that a measurement's figures follow from its median and the memory's bandwidth.
#[track_caller]
fn assert_consistent(measurement: &Value, bandwidth: f64) {
    let bytes = 12.0 * measurement["sizes"]["n"].number();
    let median = measurement["median_seconds"].number();
    assert_eq!(measurement["bytes_per_second"], bytes / median);
    assert_eq!(measurement["share_of_ceiling"], bytes / bandwidth / median);
    assert!(measurement["samples"].number() >= 3.0, "{measurement}");
    if measurement["implementation"] == "ref" {
        assert_eq!(measurement["ratio"], 1.0);
    }
}

#[test]
fn kernels_paths_and_named_functions_are_compared_over_an_axis_in_every_format() {
    let course = with_reference();
    course.write("two.cpp", scale_cpp(RIGHT) + FIRST_AND_SECOND);
    course.write("=<b>&/scale.cpp", scale_cpp(RIGHT));
    let options = "two.cpp:first,second =<b>& --axis n=2^6,max(7,77) --axis n=99 --baseline ref \
        --output all.json --output all.csv --output all.svg";
    let report = bench(&course, options).exited(1).out;
    report
        .assert_has("second  TEST FAILED")
        .assert_has("Case n=64")
        .assert_has("Time / ref")
        .assert_has("GB/s")
        .assert_has("% memory")
        .assert_has("never ranked");
    course.assert_absent("results");

    let all: Value = course.read("all.json").parse().unwrap();
    assert_eq!(
        all["implementations"].column("implementation"),
        "ref first second =<b>&"
    );
    assert_eq!(all["measurements"].items().len(), 12);
    for measurement in all["measurements"].items() {
        if measurement["implementation"] == "second" && measurement["case"] == "benchmark: n=77" {
            assert_eq!(measurement["verdict"], "test-failed");
            measurement["median_seconds"].assert_null();
        } else {
            assert_consistent(measurement, all["ceilings"]["memory"].number());
        }
    }

    let table = course.read("all.csv");
    table
        .assert_starts_with("case,type,n,implementation,verdict,median_seconds")
        .assert_has(",64,'=<b>&,passed,");
    assert_eq!(table.lines().count(), 13);
    course
        .read("all.svg")
        .assert_has(">=&lt;b&gt;&amp;<")
        .assert_lacks("NaN");

    let second = &all["implementations"][2];
    let failure = second.assert_wrong_values().in_case("benchmark: n=77");
    let repeat = failure["repeat"].text();
    repeat.assert_has("--axis 'n=2^6,max(7,77),99'");
    let call = format!(
        "{} --seconds 0.01 --format json",
        repeat.edited("runner ", "")
    );
    let again = course.run(&call).exited(1).json();
    assert_eq!(
        again["implementations"].items(),
        std::slice::from_ref(second)
    );
}

#[test]
fn code_that_is_wrong_before_during_or_after_the_samples_gets_no_time() {
    let course = with_reference();
    course.write("careless.cpp", scale_cpp("if (n == 1000) y[3] = 0;"));
    course.write(
        "crashing.cpp",
        scale_cpp("if (n == 100000 && calls == 3) abort();"),
    );
    course.write(
        "lazy.cpp",
        scale_cpp("if (n == 100000 && calls > 3) y[3] = 0;"),
    );
    let options = "careless.cpp crashing.cpp lazy.cpp lazy.cpp:absent --format json";
    let all = bench(&course, options).exited(1).json();

    let outcomes = &all["implementations"];
    outcomes[1].assert_wrong_values().in_case("n=1000");
    outcomes[2]
        .assert_crashed()
        .saying("after many more")
        .in_file("crashing.cpp");
    outcomes[3].assert_wrong_values().saying("after many more");
    outcomes[4]
        .assert_found("build-failed", "missing-entry")
        .saying("absent");
    all["measurements"]
        .column("samples")
        .assert_ends_with(" null null null null");
}

#[test]
fn named_benchmarks_are_timed_on_request_and_regrade_nobody() {
    let course = with_reference();
    course.set_spec(SCALE);
    assert_eq!(course.grade().column("fresh"), "true");
    course.set_spec(&format!("{SCALE}flops = '3 * n'{NAMED_BENCHMARK}"));
    assert_eq!(course.grade().column("fresh"), "false");
    let handout = course.succeeds("show scale").out;
    handout.assert_has("small: n=200").assert_has("bench only");

    let options = "--case small --case n=0 --case small --format svg";
    let plot = bench(&course, options).exited(0).out;
    plot.assert_starts_with("<svg")
        .assert_has("TFLOP/s")
        .assert_lacks("NaN")
        .assert_lacks(">n=100000<");
    for label in [">small: n=100<", ">small: n=200<", ">n=0<"] {
        assert_eq!(plot.matches(label).count(), 1, "{label}");
    }
}

#[test]
fn a_wrong_call_is_refused_before_anything_is_built() {
    let course = with_reference();
    let mut transcript = Transcript::default();
    let mut refusal_of = |options: &str| transcript.refusal(options, bench(&course, options));
    refusal_of("--axis N=5").assert_has("did you mean `n`?");
    refusal_of("--axis n").assert_has("has no values");
    refusal_of("--axis n=2^").assert_has("`2^` is no value for `n`");
    refusal_of("--axis n=1.5").assert_has("an axis does not fit");
    refusal_of("--axis n=-1").assert_has("an axis does not fit");
    refusal_of("--axis n=2^50").assert_has("over the limit");
    refusal_of(&format!("--axis n={}", "1,".repeat(101))).assert_has("limit of 100 cases");
    refusal_of("--axis implementation=reff").assert_has("did you mean `ref`?");
    refusal_of("--baseline fast").assert_has("no implementation here is named `fast`");
    refusal_of("--case large").assert_has("small: n=100");
    refusal_of("--output plot.png").assert_has(".json, .csv or .svg");
    refusal_of("--output absent/plot.svg").assert_has("make the folder");
    refusal_of("--noise nan").assert_has("over 0");
    refusal_of("--profile").assert_has("this task has none");
    refusal_of("absent.cpp").assert_has("cannot open absent.cpp");
    refusal_of("kernels/scale/ref:f(x)").assert_has("not a function's name");
    transcript.assert_matches("wrong_bench_calls");

    bench(&Course::new(), "").refused("no implementation to compare");
    course.set_spec(&format!("{SCALE}flops = '2 * m'"));
    bench(&course, "").refused("`m`");
    course.set_spec(&format!("{SCALE}[[benchmarks]]\nsizes.n = 5"));
    bench(&course, "").refused("has a `name`");
}

#[test]
fn a_built_in_task_is_refused_where_it_cannot_be_timed() {
    let nowhere = Course::none();
    nowhere
        .run("bench vector_add --device emulator --format csv")
        .refused("cannot time");
    nowhere
        .run("bench vector_add --axis N=2^31")
        .refused("overflows `int N`");
    nowhere
        .run("bench tuple_scan --axis T=f32")
        .refused("no type `f32`");
    let mut without_gpu = nowhere.runner("bench vector_add --output times.csv");
    without_gpu
        .env("CUDA_VISIBLE_DEVICES", "")
        .run()
        .blamed_machine("no GPU");
}

#[test]
fn each_sample_finds_an_array_that_is_changed_in_place_as_it_first_was() {
    // While `x` stays the same, so must `tally`.
    const REMEMBERS: &str =
        "assert solve.__dict__.setdefault(x.tobytes(), tally.tobytes()) == tally.tobytes()";
    let course = Course::with_spec(SPLIT);
    course.write_variants("compiled", SPLIT_CU);
    course.write_variants("again", SPLIT_CU);
    course.write("script.py", SPLIT_PY.edited("pass", REMEMBERS));
    let bench = |options: &str| {
        course
            .runner_with_driver(&format!("bench task compiled again {options}"))
            .envs(SPLIT_CU.choice("remembers_its_inputs"))
            .env("PYTHONPATH", numpy())
            .env("TMPDIR", course.outside(""))
            .env("CUDA_EXAMPLE_MILLISECONDS", "2")
            .succeeds()
            .out
    };

    bench("script.py --seconds 0.05 --output all.json --seed 1")
        .assert_has("task on Example GPU")
        .assert_has("its time is not split");
    let all: Value = course.read("all.json").parse().unwrap();
    let compiled = all["measurements"].item_with("implementation", "compiled");
    assert_eq!(compiled["median_seconds"], 2e-3);
    assert_eq!(compiled["noise"], 0.0);
    assert_eq!(compiled["bytes_per_second"], 40_006.0 / 2e-3);

    bench("--seconds 0.01")
        .assert_has(" same │")
        .assert_has("2.000 ms");
}

#[test]
fn a_time_under_the_floor_is_flagged() {
    // The mock takes 2 ms for anything, and so for a copy of 32 MiB too.
    for (bytes, is_flagged) in [("2^25", false), ("2^27", true)] {
        let course = Course::with_spec(&format!("{SPLIT}bytes = '{bytes}'"));
        course.write_variants("compiled", SPLIT_CU);
        let printed = course
            .runner_with_driver("bench task compiled --seconds 0.01 --output all.json")
            .env("TMPDIR", course.outside(""))
            .env("CUDA_EXAMPLE_MILLISECONDS", "2")
            .succeeds()
            .out;
        assert_eq!(printed.contains("!400.0% memory"), is_flagged, "{printed}");
        assert_eq!(printed.contains("or forges its time"), is_flagged);
        let all: Value = course.read("all.json").parse().unwrap();
        assert_eq!(all["measurements"][0]["under_floor"], is_flagged);
    }
}

#[test]
fn a_count_of_bytes_follows_each_cases_type() {
    let spec = read_in_package("specs/tuple_scan.toml") + "bytes = 'N * element_bytes'";
    let cases = &Course::with_spec(&spec).json("show task")["cases"];
    let bytes_of = |label: &str| cases.item_with("case", label)["work"]["bytes"].number();
    assert_eq!(bytes_of("T=i8 N=611"), 611.0);
    assert_eq!(bytes_of("T=u64 N=611"), 8.0 * 611.0);
}
