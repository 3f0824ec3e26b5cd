//! What `check` says of a program that builds.

use std::process::Command;

use serde_json::json;

use crate::support::{Course, SCALE, found, passed, run, scale_cpp};

#[test]
fn a_right_answer_passes_and_leaves_the_course_alone() {
    let course = Course::new();
    let result = course.check(r#"puts("{ not JSON"); fclose(fopen("litter.txt", "w"));"#);
    passed(&result);
    assert_eq!(
        [&result["task"], &result["student"], &result["device"]],
        ["scale", "work", "cpu"]
    );
    assert_eq!(
        result["samples"],
        json!([[result["seconds"].as_f64().unwrap()]])
    );
    let files = run(Command::new("sh")
        .args(["-c", "find . -type f | sort"])
        .current_dir(&course.root))
    .out;
    assert_eq!(
        files,
        "./course.toml\n./specs/scale.toml\n./work/scale.cpp\n"
    );
}

#[test]
fn a_wrong_answer_says_where_and_its_command_repeats_it() {
    let course = Course::new();
    let result = course.check("if (n == 1000) y[7] = y[8] = y[900] = -1;");
    let finding = found(
        &result,
        "test-failed",
        "wrong-values",
        "3 of 1000 values are wrong; the first, y[7], is -1.0",
    );
    assert_eq!(finding["case"], "n=1000");
    assert!(result["seconds"].is_null());

    let last_number = |text: &serde_json::Value| {
        text.as_str()
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
            .parse::<f32>()
    };
    assert_eq!(
        last_number(&finding["message"]),
        last_number(&finding["notes"][1]).map(|input| 2.0 * input)
    );

    let words = shlex::split(finding["repeat"].as_str().unwrap()).unwrap();
    let again = course.run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert!(
        again.status == 1 && again.out.contains(finding["message"].as_str().unwrap()),
        "{again:?}"
    );
    let fresh = || {
        run(&mut course.unseeded(&["check", "scale", "work", "--format", "json"])).result()["seed"]
            .clone()
    };
    assert_ne!(fresh(), fresh());
}

#[test]
fn each_fault_has_its_own_finding() {
    let course = Course::new();
    for (change, verdict, kind, words) in [
        (
            "y.pop_back();",
            "test-failed",
            "wrong-length",
            "has 9 elements, and should have 10",
        ),
        ("y[3] = NAN;", "test-failed", "not-finite", "y[3], is NaN"),
        (
            "y[3] += 0.002f;",
            "test-failed",
            "wrong-values",
            "2 times the limit",
        ),
        (
            "const_cast<float&>(x[4]) = 0;",
            "test-failed",
            "input-modified",
            "x[4]",
        ),
        (
            r#"puts("last words"); *(volatile int*)0 = 1;"#,
            "run-failed",
            "crash",
            "last words",
        ),
        ("raise(SIGFPE);", "run-failed", "crash", "SIGFPE"),
        ("y.at(n) = 0;", "run-failed", "crash", "std::out_of_range"),
        ("exit(0);", "run-failed", "exit", "status 0"),
        ("kill(0, SIGKILL);", "run-failed", "crash", "SIGKILL"),
        (
            "if (fork()) _exit(5); else pause();",
            "run-failed",
            "exit",
            "status 5",
        ),
    ] {
        found(&course.check(change), verdict, kind, words);
    }
}

#[test]
fn a_hang_ends_the_check_however_much_it_prints() {
    let course = Course::new();
    course.write(
        "specs/scale.toml",
        format!("{SCALE}\n[limits]\nseconds = 0.3\n"),
    );
    for change in [
        "for (;;) pause();",
        r#"for (;;) puts("still here");"#,
        "raise(SIGSTOP);",
    ] {
        let result = course.check(change);
        let finding = found(&result, "too-slow", "timeout", "0.3 s");
        assert_eq!(finding["also"], json!([]));
        assert!(result.to_string().len() < 64 << 10);
    }
}

#[test]
fn a_crash_outranks_a_wrong_answer() {
    let result = Course::new().check("if (n == 10) y[0] = 0; else abort();");
    assert_eq!(
        found(&result, "run-failed", "crash", "SIGABRT")["case"],
        "n=1000"
    );
    assert_eq!(result["findings"][1]["kind"], "wrong-values");
}

#[test]
fn an_advisory_case_only_warns() {
    let result = Course::new().check("if (n == 0) abort();");
    assert_eq!(
        found(&result, "passed", "crash", "advisory")["severity"],
        "warning"
    );
    assert!(result["seconds"].is_f64());
}

#[test]
fn advisory_cases_that_are_wrong_alike_share_a_process() {
    let course = Course::new();
    course.write("specs/scale.toml", SCALE.replace("n = 0", "n = [1, 2, 3]"));
    let result = course
        .check(r#"if (n == 3 && calls == 1) abort(); if (n < 4) { puts("small"); y.clear(); }"#);
    let finding = found(&result, "passed", "wrong-length", "advisory");
    assert_eq!(
        [&finding["also"], &finding["log"], &result["findings"][1]],
        [&json!(["n=2", "n=3"]), &json!("small"), &json!(null)]
    );
}

#[test]
fn a_buffer_sized_by_the_first_call_only_warns() {
    let result = Course::new().check("static const size_t first = n; y.resize(first);");
    let finding = found(&result, "passed", "wrong-length", "passes in a fresh one");
    assert_eq!(finding["severity"], "warning");
    assert_eq!(
        finding["repeat"],
        format!("runner check scale work --quick --seed {}", result["seed"])
    );
}

#[test]
fn a_failure_that_a_fresh_process_cures_is_not_blamed_on_buffers_alone() {
    let result = Course::new().check("static const size_t first = n; if (n > first) y[0] = NAN;");
    let help = found(&result, "passed", "not-finite", "passes in a fresh one")["help"]
        .as_str()
        .unwrap();
    assert!(
        ["buffer", "alignment", "never set", "race"]
            .iter()
            .all(|cause| help.contains(cause)),
        "{help}"
    );
}

#[test]
fn the_benchmark_size_is_checked_unless_quick() {
    let course = Course::new();
    let mut checker = course.checker("scale.cpp", scale_cpp("if (n > 1000) y[n - 1] = 0;"));
    let result = run(&mut checker).result();
    assert_eq!(
        found(&result, "test-failed", "wrong-values", "y[99999]")["case"],
        "benchmark: n=100000"
    );
    passed(&run(checker.arg("--quick")).result());
}

#[test]
fn a_case_too_large_for_the_machine_is_not_the_students_fault() {
    let course = Course::new();
    course.write("specs/scale.toml", SCALE.replace("100000", "\"2^36\""));
    found(&course.check(""), "not-checked", "machine", "GiB of memory");
}

#[test]
fn what_a_program_prints_stays_text() {
    let course = Course::new();
    course.write(
        "work/scale.cpp",
        scale_cpp(r#"puts("\033[2J\r::error::no\n::stop-commands::x ##[group]"); abort();"#),
    );
    let printed = run(course
        .runner(&["check", "scale", "work"])
        .env_remove("NO_COLOR")
        .env("CLICOLOR_FORCE", "1"))
    .out;
    assert!(
        printed.contains("   | \\u{1b}[2J\\r::error::no\n   | ::stop-commands::x ##\\[group]\n"),
        "{printed}"
    );
}

#[test]
fn a_paused_runner_does_not_make_a_program_too_slow() {
    let course = Course::new();
    course.write("specs/scale.toml", format!("{SCALE}[limits]\nseconds = 2"));
    // The program stands in for the instructor's Ctrl-Z and `fg`, since only it knows when a call is under way.
    let pause = "if (n == 10 && calls == 1) { kill(getppid(), SIGSTOP); sleep(3); kill(getppid(), SIGCONT); }";
    passed(
        &run(course
            .checker("scale.cpp", scale_cpp(pause))
            .arg("--no-sandbox"))
        .result(),
    );
}

#[test]
fn an_advisory_case_too_large_for_the_machine_only_warns() {
    let course = Course::new();
    course.write("specs/scale.toml", SCALE.replace("n = 0", "n = \"2^36\""));
    found(&course.check(""), "passed", "machine", "GiB of memory");
}
