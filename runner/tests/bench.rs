//! `bench`, on the processor and with a stand-in for the driver.

use serde_json::Value;

use crate::device_memory::{SPLIT, split};
use crate::python;
use crate::support::{Course, Ran, SCALE, column, found, run, scale_cpp};

const NAMED: &str = "
bytes = '12 * n'
[[benchmarks]]
name = 'small'
sizes = { n = [100, 200] }
";

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn bench(course: &Course, line: &str) -> Ran {
    course.run(&words(&format!("bench scale --seconds 0.02 {line}")))
}

fn with_reference() -> Course {
    let course = Course::new();
    course.write("specs/scale.toml", format!("{SCALE}{NAMED}"));
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(""));
    course
}

pub fn number(measurement: &Value, field: &str) -> f64 {
    measurement[field]
        .as_f64()
        .unwrap_or_else(|| panic!("no {field} in {measurement:#}"))
}

#[test]
fn kernels_paths_and_named_functions_are_compared_over_an_axis_in_every_format() {
    let course = with_reference();
    let calling = |name: &str, more: &str| {
        format!(
            "std::vector<float> {name}(const std::vector<float>& x) {{ {more} return Scale(x); }}\n"
        )
    };
    course.write(
        "two.cpp",
        scale_cpp("") + &calling("first", "") + &calling("second", "if (x.size() == 77) return x;"),
    );
    course.write("=<b>&/scale.cpp", scale_cpp(""));
    let outputs = "--output all.json --output all.csv --output all.svg";
    let ran = bench(
        &course,
        &format!(
            "two.cpp:first,second =<b>& --axis n=2^6,max(7,77) --axis n=99 --baseline ref {outputs}"
        ),
    );
    assert_eq!(ran.status, 1, "{ran:?}");
    for part in [
        "second  TEST FAILED",
        "Case n=64",
        "Time / ref",
        "GB/s",
        "% memory",
        "never ranked",
    ] {
        assert!(ran.out.contains(part), "{part} in {}", ran.out);
    }

    let all: Value = serde_json::from_str(&course.read("all.json")).unwrap();
    assert_eq!(
        column(&all["implementations"], "implementation"),
        "ref first second =<b>&"
    );
    let (timed, untimed): (Vec<_>, Vec<_>) = all["measurements"]
        .as_array()
        .unwrap()
        .iter()
        .partition(|it| it["verdict"] == "passed");
    assert_eq!(
        (
            timed.len(),
            &untimed[0]["case"],
            &untimed[0]["median_seconds"]
        ),
        (11, &"benchmark: n=77".into(), &Value::Null)
    );
    for each in timed {
        let (bytes, median) = (
            12.0 * number(&each["sizes"], "n"),
            number(each, "median_seconds"),
        );
        assert_eq!(number(each, "bytes_per_second"), bytes / median);
        assert_eq!(
            number(each, "share_of_ceiling"),
            bytes / number(&all["ceilings"], "memory") / median
        );
        assert!(
            number(each, "samples") >= 3.0
                && (each["implementation"] != "ref" || each["ratio"] == 1.0),
            "{each}"
        );
    }
    let (table, plot) = (course.read("all.csv"), course.read("all.svg"));
    assert!(
        table.starts_with("case,type,n,implementation,verdict,median_seconds")
            && table.contains(",64,'=<b>&,passed,"),
        "{table}"
    );
    assert!(
        table.lines().count() == 13 && plot.contains(">=&lt;b&gt;&amp;<") && !plot.contains("NaN"),
        "{plot}"
    );
    assert!(!course.root.join("results").exists());

    let failure = found(
        &all["implementations"][2],
        "test-failed",
        "wrong-values",
        "n=77",
    );
    assert!(
        failure["repeat"]
            .to_string()
            .contains("--axis 'n=2^6,max(7,77),99'"),
        "{failure}"
    );
    let repeat = shlex::split(failure["repeat"].as_str().unwrap()).unwrap();
    let again = course.json(&Vec::from_iter(
        repeat[1..]
            .iter()
            .map(String::as_str)
            .chain(["--seconds", "0.01"]),
    ));
    assert_eq!(
        again["implementations"].as_array().unwrap()[..],
        all["implementations"].as_array().unwrap()[2..3]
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
    let ran = bench(
        &course,
        "careless.cpp crashing.cpp lazy.cpp lazy.cpp:absent --format json",
    );
    let (all, status) = (ran.json(), ran.status);
    found(
        &all["implementations"][1],
        "test-failed",
        "wrong-values",
        "n=1000",
    );
    assert_eq!(
        found(
            &all["implementations"][2],
            "run-failed",
            "crash",
            "after many more"
        )["file"],
        "crashing.cpp"
    );
    found(
        &all["implementations"][3],
        "test-failed",
        "wrong-values",
        "after many more",
    );
    found(
        &all["implementations"][4],
        "build-failed",
        "missing-entry",
        "absent",
    );
    assert!(
        status == 1 && column(&all["measurements"], "samples").ends_with(" null null null null"),
        "{all:#}"
    );
}

#[test]
fn named_benchmarks_are_timed_on_request_and_regrade_nobody() {
    let course = with_reference();
    course.write("specs/scale.toml", SCALE);
    let graded = || column(&course.json(&["grade"])["results"], "fresh");
    assert_eq!(graded(), "true");
    course.write("specs/scale.toml", format!("{SCALE}flops = '3 * n'{NAMED}"));
    assert_eq!(graded(), "false");
    let shown = course.run(&["show", "scale"]).out;
    assert!(
        shown.contains("small: n=200") && shown.contains("bench only"),
        "{shown}"
    );

    let ran = bench(&course, "--case small --case n=0 --case small --format svg");
    assert!(
        ran.status == 0 && ran.out.starts_with("<svg") && !ran.out.contains("NaN"),
        "{ran:?}"
    );
    assert_eq!(
        ["small: n=100", "small: n=200", "n=0", "n=100000"]
            .map(|it| ran.out.matches(&format!(">{it}<")).count()),
        [1, 1, 1, 0]
    );
    assert!(ran.out.contains("TFLOP/s"));
}

#[test]
fn a_wrong_call_is_refused_before_anything_is_built() {
    let course = with_reference();
    for (line, reason) in [
        ("--axis N=5", "did you mean `n`?"),
        ("--axis n", "has no values"),
        ("--axis n=2^", "`2^` is no value for `n`"),
        ("--axis n=1.5", "an axis does not fit"),
        ("--axis n=-1", "an axis does not fit"),
        ("--axis n=2^50", "over the limit"),
        (
            &format!("--axis n={}", "1,".repeat(101)),
            "limit of 100 cases",
        ),
        ("--axis implementation=reff", "did you mean `ref`?"),
        ("--baseline fast", "no implementation here is named `fast`"),
        ("--case large", "small: n=100"),
        ("--output plot.png", ".json, .csv or .svg"),
        ("--output absent/plot.svg", "make the folder"),
        ("--noise nan", "over 0"),
        ("--profile", "this task has none"),
        ("absent.cpp", "cannot open absent.cpp"),
        ("kernels/scale/ref:f(x)", "not a function's name"),
    ] {
        bench(&course, line).refused(reason);
    }
    bench(&Course::new(), "--noise 1").refused("no implementation to compare");
    for (more, reason) in [
        ("flops = '2 * m'", "`m`"),
        ("[[benchmarks]]\nsizes.n = 5", "has a `name`"),
    ] {
        course.write("specs/scale.toml", format!("{SCALE}{more}"));
        bench(&course, "--noise 1").refused(reason);
    }
    let anywhere = Course::none();
    anywhere
        .run(&words("bench vector_add --device emulator"))
        .refused("cannot time");
    anywhere
        .run(&words("bench vector_add --axis N=2^31"))
        .refused("overflows `int N`");
    anywhere
        .run(&words("bench tuple_scan --axis T=f32"))
        .refused("no type `f32`");
    let ran = run(anywhere
        .runner(&words("bench vector_add"))
        .env("CUDA_VISIBLE_DEVICES", ""));
    assert!(ran.status == 3 && ran.err.contains("no GPU"), "{ran:?}");
}

#[test]
fn each_sample_finds_an_array_that_is_changed_in_place_as_it_first_was() {
    let course = Course::with_spec(SPLIT);
    // While `x` stays the same, so must `tally`.
    let remembering = "static int first_x, first_tally, *at; if (n == 5000) { if (first_x == x[0] + 1001 * x[1] && first_tally != tally[0]) abort(); first_x = x[0] + 1001 * x[1]; first_tally = tally[0]; }";
    course.write("compiled.cu", split(remembering));
    course.write("again.cu", split(remembering));
    let remembering =
        "assert solve.__dict__.setdefault(x.tobytes(), tally.tobytes()) == tally.tobytes()";
    course.write("script.py", python::RIGHT.replace("pass", remembering));
    let mut command = course.with_driver(&words(
        "bench task compiled.cu again.cu script.py --seconds 0.05 --output all.json --seed 1",
    ));
    command
        .env("TMPDIR", course.outside(""))
        .env("PYTHONPATH", python::numpy());
    let ran = run(command.env("CUDA_EXAMPLE_MILLISECONDS", "2"));
    assert!(
        ran.status == 0
            && ran.out.contains("task on Example GPU")
            && ran.out.contains("its time is not split"),
        "{ran:?}"
    );

    let all: Value = serde_json::from_str(&course.read("all.json")).unwrap();
    let compiled = all["measurements"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["implementation"] == "compiled")
        .unwrap();
    assert_eq!(
        ["median_seconds", "noise", "bytes_per_second"].map(|it| number(compiled, it)),
        [2e-3, 0.0, 40_006.0 / 2e-3]
    );
    let mut two = course.with_driver(&words("bench task compiled.cu again.cu --seconds 0.01"));
    let ran = run(two
        .env("TMPDIR", course.outside(""))
        .env("CUDA_EXAMPLE_MILLISECONDS", "2"));
    assert!(
        ran.out.contains(" same │") && ran.out.contains("2.000 ms"),
        "{ran:?}"
    );
}

#[test]
fn a_count_of_bytes_follows_each_cases_type() {
    let course = Course::with_spec(&format!(
        "{}bytes = 'N * element_bytes'",
        include_str!("../../specs/tuple_scan.toml")
    ));
    let cases = course.json(&["show", "task"])["cases"].take();
    let bytes = |label: &str| {
        number(
            &cases
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["case"] == label)
                .unwrap()["work"],
            "bytes",
        )
    };
    assert_eq!(
        ["T=i8 N=611", "T=u64 N=611"].map(bytes),
        [611.0, 8.0 * 611.0]
    );
}
