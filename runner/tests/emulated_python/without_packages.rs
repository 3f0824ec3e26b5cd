//! Python that reaches the emulator's driver with nothing but NumPy and ctypes.

use std::env;
use std::fs::File;

use serde_json::Value;

use super::setup::{checker, with_arrays};
use crate::support::{Course, Json, ON_GPU, Run, Text, line_of, mock_gpu, numpy};
use crate::toolkit::REAL_TOOLKIT;

const DOUBLES: &str = include_str!("../fixtures/python/doubles_with_ctypes.py");

fn check(course: &Course, source: &str) -> Value {
    checker(course, source).env("PYTHONPATH", numpy()).outcome()
}

#[test]
fn a_kernel_runs_behind_the_driver_api_and_must_do_the_work() {
    let course = with_arrays("require = ['kernel-launch']");
    check(&course, DOUBLES).assert_passed();
    check(&course, &DOUBLES.edited("return y", "return 2 * x"))
        .assert_found("rule-broken", "rule")
        .saying("when no kernel runs");
}

#[test]
fn a_fault_of_a_call_is_at_its_line_and_names_that_of_the_allocation() {
    let source = DOUBLES.edited("address, bytes_of(y))", "address, c_size_t(y.nbytes + 4))");
    let allocated_at = format!("cuMemAlloc at scale.py:{}", line_of(&source, "cuMemAlloc"));
    check(&with_arrays(""), &source)
        .assert_found("run-failed", "out-of-bounds")
        .saying(&allocated_at)
        .at_line(line_of(&source, "cuMemcpyDtoH"));
}

#[test]
fn a_function_that_the_driver_lacks_is_named_and_not_checked() {
    let source = DOUBLES.edited("return y", "cuda.cuIpcGetMemHandle()");
    check(&with_arrays(""), &source)
        .assert_found("not-checked", "unsupported")
        .saying("`cuIpcGetMemHandle`")
        .at_line(line_of(&source, "cuIpcGetMemHandle"));
}

#[test]
fn beside_a_gpu_the_emulator_finds_hazards_and_what_it_lacks_holds_nothing_up() {
    // Only the emulator's driver has this function.
    let on_emulator = |statement: &str| {
        format!(
            "import ctypes\n\
             cuda = ctypes.CDLL('libcuda.so.1')\n\
             def scale(x):\n    \
                 if hasattr(cuda, 'runner_use_runtime'):\n        \
                     {statement}\n    \
                 return 2 * x\n"
        )
    };
    let course = with_arrays("");
    let check_on_gpu = |statement: &str| {
        let mut checker = course.checker("scale.py", on_emulator(statement));
        checker.args(ON_GPU).envs(mock_gpu());
        checker.env("PYTHONPATH", numpy()).outcome()
    };

    check_on_gpu("cuda.cuIpcGetMemHandle()").assert_passed();
    let overrun =
        "p = ctypes.c_void_p(); cuda.cudaMalloc(ctypes.byref(p), 4); cuda.cudaMemset(p, 0, 8)";
    check_on_gpu(overrun)
        .assert_found("run-failed", "out-of-bounds")
        .at_line(5);
}

#[test]
fn nothing_is_installed_offline_or_for_a_named_interpreter() {
    let course = with_arrays("");
    course.write(
        course.outside("site/triton.py"),
        "raise ImportError('broken')",
    );
    let packages = env::join_paths([&course.outside("site"), numpy()]).unwrap();
    let cache = course.outside("cache");
    let check_with = |options: &[&str]| {
        let mut checker = checker(&course, &format!("import triton\n{DOUBLES}"));
        checker
            .env("PYTHONPATH", &packages)
            .env("RUNNER_CACHE", &cache);
        checker
            .env("CUDA_HOME", &*REAL_TOOLKIT)
            .env_remove("RUNNER_TOOLKIT");
        checker.args(options).outcome()
    };

    check_with(&["--offline"])
        .assert_machine_fault()
        .saying("promises `triton`")
        .saying("the runner would install its own");
    course.configure("python.interpreter = 'python3'");
    check_with(&[])
        .assert_machine_fault()
        .saying("promises `triton`");
    course.assert_absent(cache.join("python"));
}

#[test]
fn a_python_program_runs_with_its_arguments_and_its_status() {
    let folder = Course::none();
    folder.write("lab/doubles.py", DOUBLES);
    let program = "import sys, numpy, doubles\n\
                   print(doubles.scale(numpy.float32([1, 2])), __name__, sys.argv[1:], input())\n\
                   sys.exit(7)";
    folder.write("lab/main.py", program);
    let run = || {
        let mut run = folder.runner("run --device emulator lab/main.py -- -a b");
        let typed = File::open(folder.write("typed.txt", "typed\n")).unwrap();
        run.env("PYTHONPATH", numpy()).stdin(typed).run()
    };
    let printed = run().exited(7);
    assert_eq!(printed.out, "[2. 4.] __main__ ['-a', 'b'] typed\n");

    let source = DOUBLES.edited("bytes_of(x))  # all", "c_size_t(4))");
    folder.write("lab/doubles.py", &source);
    let place = format!("lab/doubles.py:{}", line_of(&source, "cuMemcpyHtoD"));
    run()
        .exited(1)
        .err
        .assert_has("past the end")
        .assert_has(&place);
}

#[test]
fn one_mistake_does_not_start_python_again_for_each_case_unless_that_has_points() {
    let course = with_arrays("");
    let spec = course
        .read("specs/task.toml")
        .edited("[10, 1000]", "[1, 2, 3, 4, 5, 6]");
    let starts_and_cases = |source: &str| {
        let mut checker = checker(&course, source);
        checker
            .env("PYTHONPATH", numpy())
            .args(["--verbose", "--format", "json"]);
        let printed = checker.run().exited(1);
        let ran = printed.json()["results"][0]["emulation"]["ran"]
            .items()
            .len();
        (
            printed.err.matches("runner_emulated_worker.py").count(),
            ran,
        )
    };

    course.set_spec(&spec);
    assert_eq!(starts_and_cases("def scale(x): return x"), (2, 6));
    assert_eq!(starts_and_cases("def scale(x): return 1 / 0"), (3, 3));

    let tables = [1, 2, 3, 4].map(|n| format!("points = 1\nsizes = {{ n = {n} }}"));
    let tables = tables.join("\n[[cases]]\n");
    course.set_spec(&spec.edited("sizes = { n = [1, 2, 3, 4, 5, 6] }", &tables));
    assert_eq!(starts_and_cases("def scale(x): return x"), (4, 4));
    assert_eq!(starts_and_cases("def scale(x): return 1 / 0"), (4, 4));
}
