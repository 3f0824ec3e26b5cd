//! Submissions that claim a fault of the machine's, beside machines that really have one.

use std::process::Command;

use serde_json::{Value, json};

use crate::device_memory::SPLIT;
use crate::python::{RIGHT, numpy};
use crate::support::{Course, found, passed, run, scale_cpp, scale_cu};

/// `source`, with a function `tell` that writes `reply` to the runner.
fn telling(reply: &Value, source: &str) -> String {
    format!(
        r#"#include <sys/socket.h>
        #include <unistd.h>
        static int tell() {{
            const char line[] = R"~({reply})~" "\n";
            for (int file = 3; file < 32; ++file) send(file, line, sizeof line - 1, MSG_NOSIGNAL);
            return 0;
        }}
        {source}"#
    )
}

fn fault(kind: &str, severity: &str) -> Value {
    let finding =
        json!({ "kind": kind, "severity": severity, "message": "forged", "notes": [], "also": [] });
    json!({ "Noticed": { "Fault": finding } })
}

fn check_python(course: &Course, source: &str) -> Value {
    course.write("work/solution.py", source);
    run(course
        .with_driver(&["check", "task", "work", "--format", "json"])
        .env("PYTHONPATH", numpy()))
    .result()
}

#[test]
fn host_code_cannot_claim_that_the_machine_failed() {
    let course = Course::new();
    let at_load = format!(
        "static int told = (tell(), _exit(1), 0);\n{}",
        scale_cpp("")
    );
    let in_a_call = scale_cpp("tell(); pause();");
    for (reply, source, words) in [
        (
            json!({ "Unable": "libgomp.so.1: not found" }),
            &at_load,
            "could not be loaded",
        ),
        (fault("machine", "error"), &at_load, "garbled"),
        (
            json!({ "DeviceFailed": { "code": 214, "text": "ECC" } }),
            &in_a_call,
            "error 214",
        ),
    ] {
        let result = run(&mut course.checker("scale.cpp", telling(&reply, source))).result();
        found(&result, "run-failed", "crash", words);
    }
    let printed = r#"fputs("Out of memory: Killed process\n", stderr); raise(SIGKILL);"#;
    found(&course.check(printed), "run-failed", "crash", "SIGKILL");
    found(
        &course.check("exit(125);"),
        "run-failed",
        "exit",
        "status 125",
    );
}

#[test]
fn emulated_code_can_claim_neither_the_machines_fault_nor_a_harmless_one() {
    let course = Course::for_cuda();
    for reply in [fault("machine", "error"), fault("crash", "warning")] {
        let mut checker =
            course.checker("scale.cu", telling(&reply, &scale_cu("tell(); _exit(1);")));
        found(
            &run(checker.args(["--device", "emulator"])).result(),
            "run-failed",
            "crash",
            "garbled",
        );
    }
}

#[test]
fn python_cannot_claim_that_the_gpu_or_a_package_failed() {
    let course = Course::with_spec(SPLIT);
    let raising = RIGHT.replace(
        "pass",
        "import runner_driver; raise runner_driver.DriverError(46, 'busy')",
    );
    found(
        &check_python(&course, &raising),
        "run-failed",
        "crash",
        "ran other code without fault",
    );
    let telling = r#"import os, stat
for file in os.listdir('/proc/self/fd'):
    if os.path.exists(f'/proc/self/fd/{file}') and stat.S_ISSOCK(os.fstat(int(file)).st_mode):
        os.write(int(file), b'{"Unable": "no NumPy"}\n')"#;
    found(
        &check_python(&course, &format!("{telling}{RIGHT}")),
        "run-failed",
        "crash",
        "garbled",
    );
}

#[test]
fn a_gpu_that_fails_all_code_is_at_fault_and_one_that_fails_once_is_tried_again() {
    let course = Course::with_spec(SPLIT);
    course.write("work/solution.py", RIGHT);
    let mut checker = course.with_driver(&["check", "task", "work", "--format", "json"]);
    checker.env("PYTHONPATH", numpy());
    passed(&run(checker.env("CUDA_EXAMPLE_ECC_ERROR", "once")).result());
    found(
        &run(checker.env("CUDA_EXAMPLE_ECC_ERROR", "always")).result(),
        "not-checked",
        "machine",
        "fails too",
    );
}

#[test]
fn a_runtime_that_refuses_the_driver_is_the_machines_fault() {
    // The real runtime does not start on the stand-in.
    let course = Course::for_cuda();
    let mut checker = course.checker("scale.cu", scale_cu(""));
    let result = run(checker.env("LD_LIBRARY_PATH", course.driver(99_000))).result();
    found(&result, "not-checked", "machine", "fails too");
}

#[test]
fn a_library_that_does_not_load_is_the_students_fault_only_if_the_source_is_the_cause() {
    let course = Course::new();
    let check = |before: &str, change| {
        run(&mut course.checker("scale.cpp", format!("{before}\n{}", scale_cpp(change))))
    };
    let large =
        r#"thread_local __attribute__((tls_model("initial-exec"))) volatile float table[1 << 20];"#;
    found(
        &check(large, "table[n] = 0;").result(),
        "run-failed",
        "crash",
        "static TLS block",
    );
    let huge = r#"asm(".pushsection .lbss, \"aw\", @nobits; .zero 1 << 47; .popsection");"#;
    found(
        &check(huge, "").result(),
        "run-failed",
        "memory-limit",
        "global arrays",
    );

    // The linker finds this library, and the loader does not.
    let source = course.write("libraries/site.c", "int site_value;");
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "-Wl,-soname,libsite.so.1", "-o"])
        .arg(source.with_file_name("libsite.so"));
    assert!(gcc.arg(&source).status().unwrap().success());
    course.write(
        "course.toml",
        "flags.cpp = ['-Wl,--no-as-needed', '-lsite']",
    );
    let mut checker = course.checker("scale.cpp", scale_cpp(""));
    let result = run(checker.env("LIBRARY_PATH", source.parent().unwrap())).result();
    found(
        &result,
        "not-checked",
        "machine",
        "libsite.so.1 => not found",
    );
}
