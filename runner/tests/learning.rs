//! A student's loop: `list`, `new`, `show`, `check` with its small cases and its output, `--watch`,
//! and `bench` with no GPU.

use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::json;

use crate::support::{
    Course, EMULATED, Json, OFF_BY_ONE, RIGHT, Run, SCALE, SPLIT, SPLIT_PY, Text, WRONG,
    built_in_specs, in_package, read_in_package, scale_cpp, scale_cu,
};

/// A course with two tasks that both take a `scale.cpp`.
fn with_two_tasks() -> Course {
    let course = Course::new();
    course.write("specs/triple.toml", SCALE.edited("2 * x[i]", "3 * x[i]"));
    course
}

#[test]
fn someone_alone_needs_no_name_and_sees_what_they_have_passed() {
    let home = Course::none();
    assert_eq!(home.json("list")["next"], "vector_add");
    home.run("check").refused("this folder is not a task's");

    home.succeeds("new")
        .out
        .assert_has("created vector_add/solution.cu");
    let mut check = home.runner("check --case N=2");
    check
        .args(EMULATED)
        .outcome()
        .assert_found("test-failed", "unwritten");

    let solution = read_in_package("kernels/vector_add/ref/solution.cu");
    home.write("vector_add/solution.cu", solution);
    check.succeeds();
    assert_eq!(
        home.json("list")["next"],
        "vector_add",
        "one case is no pass"
    );

    let mut in_folder = home.runner("check");
    let passed = in_folder
        .args(EMULATED)
        .current_dir(home.path("vector_add"))
        .succeeds();
    passed
        .err
        .assert_has("1 of 25 passed; next: runner new gelu_omp");
    let listed = home.json("list");
    assert_eq!(listed["tasks"][0]["passed"], true);
    assert_eq!(listed["tasks"][1]["passed"], false);

    home.runner("new")
        .current_dir(home.path("vector_add"))
        .succeeds();
    home.read("gelu_omp/gelu_omp.cpp")
        .assert_has("runner check gelu_omp");
    assert_eq!(home.json("show")["task"], "gelu_omp");
}

#[test]
fn the_task_follows_from_the_folder_or_the_path() {
    let course = with_two_tasks();
    // This student has the other task's name.
    let folder = "student-submissions/default/triple/scale";
    course.write(format!("{folder}/scale.cpp"), scale_cpp(RIGHT));
    let inside = course
        .runner("check")
        .current_dir(course.path(folder))
        .outcome();
    assert_eq!(inside["task"], "triple");
    assert_eq!(
        course.outcome(&format!("check {folder}/scale.cpp"))["task"],
        "triple"
    );

    course.write("loose/scale.cpp", scale_cpp(RIGHT));
    course
        .run("check loose")
        .refused("several tasks take a `scale.cpp`");
    course.remove("specs/triple.toml");
    course.outcome("check loose").assert_passed();
}

#[test]
fn another_tasks_source_in_this_folder_is_not_taken_for_the_one_that_is_named() {
    let course = with_two_tasks();
    course.succeeds("new triple --student example_a");
    course.submit("example_a", RIGHT);
    let mut check = course.runner("check scale");
    check.current_dir(course.path("student-submissions/default/triple/example_a"));
    check.outcome().assert_passed();
}

#[test]
fn a_graded_pass_counts_and_another_students_does_not() {
    let course = with_two_tasks();
    course.submit("example_b", RIGHT);
    course.succeeds("new triple --student example_a");
    course.succeeds("check scale --student example_b");
    assert_eq!(course.json("list")["next"], "scale");

    course.submit("example_a", RIGHT);
    course.grade();
    assert_eq!(course.json("list")["next"], "triple");
}

#[test]
fn the_instructors_order_comes_before_the_lessons() {
    let course = with_two_tasks();
    course.write("specs/triple.toml", format!("lesson = 1\n{SCALE}"));
    assert_eq!(course.json("list")["tasks"].column("task"), "triple scale");
    course.set_spec(&format!("folder = '1_scale'\n{SCALE}"));
    assert_eq!(course.json("list")["tasks"].column("task"), "scale triple");
    course.set_spec(SCALE);
    course.configure("tasks = ['scale', 'triple']");
    assert_eq!(course.json("list")["tasks"].column("task"), "scale triple");
}

#[test]
fn any_sizes_can_be_run_and_a_small_case_shows_its_arrays() {
    let course = Course::new();
    let mut check = course.cpp_checker("y[1] = 7;");
    let outcome = check.args(["--case", "n=1+2"]).outcome();
    outcome.assert_wrong_values().in_case("n=3");
    let arrays = &outcome["arrays"][0];
    let y = &arrays["outputs"][0];
    assert_eq!(y["wrong"], json!([1]));
    assert_eq!(y["returned"][1], 7.0);
    assert_eq!(
        y["expected"][2],
        2.0 * arrays["inputs"][0]["values"][2].number()
    );

    let repeat = outcome["findings"][0]["repeat"].text();
    let repeated = course
        .run(repeat.strip_prefix("runner ").unwrap())
        .exited(1);
    repeated.out.assert_has("expected y").assert_has(" 7* ");

    let large = course.outcome("check scale work --case n=65");
    assert_eq!(large["arrays"], json!([]));
    course
        .run("check scale work --case m=1")
        .refused("the task has no size `m`");
    course
        .run("check scale work --case n=-1")
        .refused("these sizes do not fit the task");
    course.run("check scale work --case n=2^50").exited(2);
}

#[test]
fn what_is_printed_is_shown_from_its_start_on_a_pass_too() {
    let course = Course::new();
    course.set_spec(&format!(
        "{SCALE}\n[[cases]]\nhidden = true\nsizes = {{ n = 4321 }}"
    ));
    let change =
        "if (n < 5000) for (size_t i = 0; i < 5 * n; ++i) printf(\"line %zu of %zu\\n\", i, n);
                  fprintf(stderr, \"call %d\", calls);";
    let printed = course.cpp_checker(change).succeeds().out;
    printed
        .assert_starts_with("printed in call 1 of the case n=10:\n   | line 0 of 10\n")
        .assert_has("   | line 4999 of 1000\n   | call 4\n")
        .assert_lacks("of 4321");

    let outcome = course.check(change);
    let calls = &outcome["printed"];
    assert_eq!(calls[2]["text"].text().lines().count(), 5001);
    assert_eq!(calls.items().last().unwrap()["case"], "benchmark: n=100000");
}

#[test]
fn what_python_prints_is_shown_too() {
    let course = Course::with_spec(SPLIT);
    let source = format!("print('imported', end='')\n{SPLIT_PY}");
    let outcome = course.python_checker(source).outcome();
    outcome.assert_passed();
    assert_eq!(outcome["printed"][0]["text"], "imported");
}

#[test]
fn what_a_kernel_printed_before_a_crash_is_shown() {
    let course = Course::for_cuda();
    let kernel = "__global__ void say() { printf(\"thread %d\\n\", threadIdx.x); }\n";
    let source = scale_cu("say<<<1, 32>>>(); cudaDeviceSynchronize(); abort();");
    let source = format!("#include <cstdio>\n{kernel}{source}");
    let failed = course
        .checker("scale.cu", source)
        .args(EMULATED)
        .run()
        .exited(1);
    failed
        .out
        .assert_has("   | thread 0\n")
        .assert_has("   | thread 31\n");
}

#[test]
fn watching_checks_again_at_each_save() {
    let course = Course::new();
    course.write("work/part.h", WRONG);
    let mut watching = course
        .cpp_checker("\n#include \"part.h\"\n")
        .arg("--watch")
        .start();
    let lines = BufReader::new(watching.child().stdout.take().unwrap()).lines();
    let mut verdicts = lines
        .map(Result::unwrap)
        .filter(|line| line.starts_with("scale  work"));

    verdicts.next().unwrap().assert_has("TEST FAILED");
    course.write("work/part.h", RIGHT);
    verdicts.next().unwrap().assert_has("PASSED");
    course.remove("work/scale.cpp");
    verdicts.next().unwrap().assert_has("BUILD FAILED");
    course.write("work/scale.cpp", scale_cpp(OFF_BY_ONE));
    verdicts.next().unwrap().assert_has("TEST FAILED");
}

#[test]
fn hints_come_one_at_a_time() {
    let course = Course::new();
    course.set_spec(&format!("hints = ['Look up.', 'Look down.']\n{SCALE}"));
    course
        .succeeds("show scale")
        .out
        .assert_has("2 hints")
        .assert_lacks("Look");
    let first = course.succeeds("show scale --hint").out;
    first.assert_has("Look up.").assert_lacks("Look down.");
    for _ in 0..2 {
        let hints = course.json("show scale --hint");
        assert_eq!(hints["hints"], json!(["Look up.", "Look down."]));
        assert_eq!(hints["remaining"], 0);
    }
}

#[test]
fn the_example_is_the_references_answer_to_round_numbers() {
    let course = Course::new();
    let example = course.json("show scale")["example"].take();
    assert_eq!(example["case"], "n=4");
    let inputs = example["inputs"][0]["values"].items();
    for (x, y) in inputs.iter().zip(example["outputs"][0]["expected"].items()) {
        let tenths = 10.0 * x.number();
        assert!((tenths - tenths.round()).abs() < 1e-5, "{example}");
        assert_eq!(y.number(), 2.0 * x.number());
    }

    course.set_spec(&format!("example = 'n=100'\n{SCALE}"));
    course
        .succeeds("show scale")
        .err
        .assert_has("there is no example");
    course
        .run("lint scale")
        .exited(1)
        .out
        .assert_has("over 64 elements");
}

#[test]
fn every_built_in_task_has_a_lesson_and_an_example_unless_it_says_not() {
    let home = Course::none();
    for (file, spec) in built_in_specs() {
        let name = file.trim_end_matches(".toml");
        spec.assert_has("\nlesson = ");
        let example = home.json(&format!("show {name}"))["example"].take();
        assert_eq!(example.is_null(), spec.contains("example = \"\""), "{name}");
    }
}

#[test]
fn a_starter_in_triton_is_offered_where_a_task_takes_tensors() {
    let home = Course::none();
    home.succeeds("new transpose")
        .out
        .assert_has("(PyTorch), --triton");
    home.succeeds("new transpose --triton")
        .err
        .assert_has("`check` takes solution.cu");
    let source = home.read("transpose/solution.py");
    source.assert_has("@triton.jit\ndef kernel(input, output, rows, cols, BLOCK");
    Command::new("python3")
        .args(["-m", "ast"])
        .arg(home.path("transpose/solution.py"))
        .succeeds();
    home.run("new gelu_cuda --triton")
        .refused("has no starter in Triton");
}

#[test]
#[ignore = "needs clangd"]
fn with_tools_clangd_understands_a_solution_in_the_folder_that_new_made() {
    let home = Course::none();
    home.succeeds("new reduction");
    // This installs the toolkit, if there is none yet.
    home.runner("check --case N=1")
        .args(EMULATED)
        .run()
        .exited(1);
    let clangd = || {
        let mut clangd = Command::new("clangd-16");
        clangd.args(["--check=reduction/solution.cu", "--check-lines=1"]);
        clangd.current_dir(&home.root).run()
    };
    let solution = std::fs::read(in_package("kernels/reduction/fast/solution.cu")).unwrap();
    home.write("reduction/solution.cu", solution);
    clangd().exited(0);
    home.remove("reduction/.clangd");
    clangd().exited(3);
}

#[test]
fn with_no_gpu_bench_compares_in_a_case_that_every_implementation_runs_whole() {
    let course = Course::for_cuda();
    course.add_settings("emulator.steps = 10000");
    course.write("kernels/scale/ref/scale.cu", scale_cu(RIGHT));
    course.write(
        "idle/scale.cu",
        scale_cu("if (n > 10) twice<<<10000, 32>>>(values, 0);"),
    );
    let counted = course.runner("bench scale idle").args(EMULATED).json();
    for implementation in counted["implementations"].items() {
        assert_eq!(implementation["explanation"]["case"], "n=10", "{counted}");
    }
    assert_eq!(
        counted["implementations"].column("verdict"),
        "passed passed"
    );
}

#[test]
fn with_no_gpu_bench_counts_accesses_registers_spills_and_occupancy() {
    const CROWDED: &str = "
        __global__ void __launch_bounds__(1024, 2) crowded(float* values) {
            float held[64];
            #pragma unroll
            for (int i = 0; i < 64; ++i) held[i] = values[i];
            __syncthreads();
            float sum = 0;
            #pragma unroll
            for (int i = 0; i < 64; ++i) sum = sum * held[63 - i] + held[i];
            extern __shared__ float sums[];
            sums[threadIdx.x] = sum;
            __syncthreads();
            values[64 + threadIdx.x] = sums[63 - threadIdx.x];
        }";
    let course = Course::for_cuda();
    let launch = "float* zeros; cudaMalloc(&zeros, 512); cudaMemset(zeros, 0, 512);
                  crowded<<<1, 64, 40960>>>(zeros); cudaFree(zeros);";
    course.write("mine.cu", format!("{CROWDED}\n{}", scale_cu(launch)));

    let counted = course.runner("bench scale mine.cu").args(EMULATED).json();
    assert_eq!(counted["measurements"], json!([]));
    let explanation = &counted["implementations"][0]["explanation"];
    assert_eq!(explanation["case"], "n=1000");
    let crowded = explanation["kernels"].item_with("kernel", "crowded");
    assert_eq!(crowded["registers"], 32);
    assert!(crowded["spilled_bytes"].number() > 100.0, "{crowded}");
    assert_eq!(crowded["shared_bytes"], 40960);
    assert_eq!(crowded["limited_by"], "shared-memory");
    assert_eq!(crowded["occupancy"], 4.0 * 64.0 / 2048.0);
    let twice = explanation["kernels"].item_with("kernel", "twice");
    assert_eq!(
        (&twice["spilled_bytes"], &twice["occupancy"]),
        (&json!(0), &json!(1.0))
    );

    let mut without_gpu = course.runner("bench scale mine.cu --axis n=64");
    let text = without_gpu.env("CUDA_VISIBLE_DEVICES", "").succeeds().out;
    text.assert_has("mine: crowded")
        .assert_has("By line, in mine")
        .assert_has("n=64");
}

#[test]
fn the_readmes_picture_is_what_a_check_prints() {
    let mut pictured = String::new();
    for line in read_in_package("docs/failure.svg").lines() {
        if line.starts_with("<text") {
            let texts = line
                .split('<')
                .filter_map(|part| Some(part.split_once('>')?.1));
            pictured += &format!("{}\n", String::from_iter(texts).replace("&gt;", ">"));
        }
    }
    let (command, shown) = pictured.split_once('\n').unwrap();

    let home = Course::none();
    home.write(
        "vector_add/solution.cu",
        include_str!("fixtures/unguarded.cu"),
    );
    let mut check = home.runner(command.strip_prefix("$ runner ").unwrap());
    check
        .current_dir(home.path("vector_add"))
        .env("CUDA_VISIBLE_DEVICES", "");
    assert_eq!(check.run().exited(1).out, shown);
}
