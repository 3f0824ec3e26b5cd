//! `runner run`, with programs that belong to no task.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Course, Json, Printed, Run, Text, line_of};

const PROGRAMS: &str = include_str!("fixtures/run/programs.cu");

/// A folder that is no course, and that holds the programs.
fn folder() -> Course {
    let folder = Course::none();
    folder.write("programs.cu", PROGRAMS);
    folder
}

/// The command that runs one of the programs on the emulator.
fn emulated(folder: &Course, arguments: &str) -> Command {
    folder.runner(&format!("run programs.cu --device emulator -- {arguments}"))
}

#[track_caller]
fn emulate(name: &str, status: i32) -> Printed {
    emulated(&folder(), name).run().exited(status)
}

/// How a finding points at the line of the programs that ends with this comment.
fn at(comment: &str) -> String {
    let line = line_of(PROGRAMS, &format!("// {comment}"));
    format!("--> programs.cu:{line}\n")
}

#[test]
fn arguments_variables_input_output_and_status_are_passed_on() {
    let folder = folder();
    let input = folder.write("input.txt", "typed \x1b[1m\n");
    let printed = emulated(&folder, "echo 'two words' --format json")
        .env("GREETING", "hello")
        .stdin(File::open(input).unwrap())
        .run()
        .exited(7);

    let expected = "./programs from programs.cu with hello\n\
        [two words][--format][json]typed \x1b[1m\n";
    assert_eq!(printed.out, expected);
    assert_eq!(printed.err, "done\n");
}

#[test]
fn a_program_writes_the_current_folder_and_reads_what_its_arguments_name() {
    let folder = folder();
    let outside = folder.outside("data.txt");
    fs::write(&outside, "values").unwrap();
    let copy = |from: &str, to: &str| emulated(&folder, &format!("copy {from} {to}")).run();

    copy(outside.to_str().unwrap(), "first.txt").exited(0);
    copy("first.txt", "second.txt").exited(0);
    assert_eq!(folder.read("second.txt"), "values");

    let denied = folder.outside("denied.txt");
    copy("first.txt", denied.to_str().unwrap()).exited(9);
    assert!(!denied.exists());
}

#[test]
fn a_kernels_text_appears_when_the_host_waits_for_it() {
    let printed = emulate("prints", 0);
    let expected = "launched\nblock 0 of  2.00 blocks\nblock 1 of  2.00 blocks\nwaited\n";
    assert_eq!(printed.out, expected);
    assert_eq!(printed.err, "");

    let printed = emulate("no-wait", 0);
    assert_eq!(printed.out, "launched\n");
    printed
        .err
        .assert_has("warning: what `greet` printed never appears")
        .assert_has(&at("greeting"));
}

#[test]
fn a_crash_has_its_line_and_a_shells_status() {
    let printed = emulate("crash", 128 + libc::SIGSEGV);
    assert_eq!(printed.out, "before\n");
    printed
        .err
        .assert_has("null pointer")
        .assert_has(&at("crash"));

    let printed = emulate("throw", 128 + libc::SIGABRT);
    printed.err.assert_has("no luck").assert_has(&at("throw"));
}

#[test]
fn an_overrun_ends_the_program_after_what_kernels_have_printed() {
    let printed = emulate("overrun", 1);
    assert_eq!(printed.out, "block 0 of  2.00 blocks\n");
    printed
        .err
        .assert_has("error: `fill` writes past the end")
        .assert_has(&at("overrun"));
}

#[test]
fn a_refused_launch_fails_only_a_program_that_never_asks() {
    emulate("refused", 1)
        .err
        .assert_has("error: the launch of `fill` was refused")
        .assert_has(&at("refused"));

    let printed = emulate("handled", 0);
    assert_eq!(printed.out, "too many\n");
    printed.err.assert_has("warning: the launch of `fill`");
}

#[test]
fn an_uninitialised_value_fails_a_program_only_if_it_is_sure_to_be_used() {
    emulate("unset", 1)
        .err
        .assert_has("error: the result depends on an uninitialised value")
        .assert_has(&at("unset read"))
        .assert_lacks("warning");
    emulate("unset-print", 1).err.assert_has(&at("unset print"));

    let printed = emulate("padded", 0);
    assert_eq!(printed.out, "18\n");
    printed.err.assert_has("warning").assert_has("does no harm");

    let printed = emulate("managed", 0);
    assert_eq!(printed.out, "9 0\n");
    assert_eq!(printed.err, "");
}

#[test]
fn a_race_between_copies_on_the_device_fails_a_program_only_if_it_fetches_the_result() {
    emulate("copy-race", 0)
        .err
        .assert_has("warning: cudaMemcpyAsync reads")
        .assert_has(&at("racing copy"));
    emulate("copy-race fetch", 1)
        .err
        .assert_has("error: cudaMemcpyAsync reads");
}

#[test]
fn json_holds_the_output_the_programs_own_status_and_the_findings() {
    let command = "run programs.cu --device emulator --format json -- race";
    let document = folder().run(command).exited(1).json();
    assert_eq!(document["device"], "emulator");
    assert_eq!(document["status"], 0);
    assert_eq!(document["stdout"], "0\n");
    assert_eq!(document["findings"].column("kind"), "race");
    assert_eq!(document["findings"][0]["file"], "programs.cu");
}

#[test]
fn a_kernel_that_can_never_end_is_named() {
    for name in ["wait-in-grid", "wait-in-block", "cycle"] {
        emulate(name, 1)
            .err
            .assert_has("never ends")
            .assert_has(&at(name));
    }
}

#[test]
fn a_long_wait_that_another_block_ends_is_no_deadlock() {
    emulate("slow-answer", 0).err.assert_lacks("error");
}

#[test]
fn what_the_emulator_lacks_is_named() {
    emulate("lacking", 3)
        .err
        .assert_has("the emulator lacks the function `cudaIpcGetMemHandle`")
        .assert_has(&at("lacking"));
    emulate("wait-for-host", 3)
        .err
        .assert_has("a kernel that waits for the host")
        .assert_has("deadlock");
}

#[test]
fn one_block_may_outlast_a_calls_budget_and_the_race_detectors_history() {
    let printed = emulate("long", 0);
    assert_eq!(printed.out, "18000000\n");
    printed.err.assert_lacks("warning");
}

#[test]
fn a_long_program_shows_progress_and_keeps_its_findings_when_interrupted() {
    let folder = folder();
    let mut running = emulated(&folder, "for-ever").start();
    let mut stderr = BufReader::new(running.child().stderr.take().unwrap());
    let mut text = String::new();
    stderr.read_line(&mut text).unwrap();
    text.assert_has("launch 1, of `count_for_ever`, has ended 0 of its 1 block");

    kill_process(Pid::from_child(running.child()), Signal::INT).unwrap();
    stderr.read_to_string(&mut text).unwrap();
    running.finish().exited(128 + libc::SIGINT);
    text.assert_has("warning: cudaFree returned cudaErrorInvalidValue")
        .assert_lacks("error:");
}

#[test]
fn a_program_may_have_several_sources_and_headers_anywhere() {
    let folder = Course::none();
    folder.write(
        "common/store.cuh",
        "__global__ void store(int* to) {\n*to = 1;\n}",
    );
    folder.write("lab/size.h", "constexpr int kSize = SIZE;");
    folder.write(
        "lab/one/half.c",
        "int half(int whole) { return whole / 2; }",
    );
    folder.write(
        "lab/one/my main.cu",
        r#"#include <cstdio>
        #include <store.cuh>
        #include "../size.h"
        extern "C" int half(int);
        int main() { printf("%d\n", half(kSize)); store<<<1, 1>>>(nullptr); }"#,
    );
    let run = |arguments: &str| {
        let mut runner = folder.runner(&format!("run --device emulator {arguments}"));
        runner.current_dir(folder.path("lab/one")).run().exited(1)
    };

    let printed = run("'my main.cu' half.c -I ../../common -DSIZE=42");
    assert_eq!(printed.out, "21\n");
    printed.err.assert_has("--> ../../common/store.cuh:2\n");

    run("'my main.cu' half.c -DSIZE=42")
        .err
        .assert_has("--> my main.cu:2\n")
        .assert_has("`-I FOLDER`");
    run("'my main.cu' half.c -I ../../common")
        .err
        .assert_has("\"SIZE\" is undefined")
        .assert_has("--> ../size.h:1\n");
    run("'my main.cu' -I ../../common -DSIZE=42")
        .err
        .assert_has("undefined reference to `half'")
        .assert_has("name all of the program's sources");
    run("half.c").err.assert_has("the program has no `main`");
}

#[test]
fn a_wrong_call_is_refused_with_the_next_step() {
    let folder = folder();
    folder.write("model.py", "");
    folder.write("data.txt", "");

    folder.run("run model.py programs.cu").refused("is Python");
    folder.run("run absent.py").refused("is not a file");
    folder.run("run absent.cu").refused("does not exist");
    folder.run("run programs.cu data.txt").refused("after `--`");
    folder
        .run("run programs.cu -I absent")
        .refused("not a folder");
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_prints_what_the_emulator_does_and_has_its_failed_calls_named() {
    let folder = folder();
    let on_gpu = |name: &str| folder.run(&format!("run programs.cu --device gpu -- {name}"));

    for name in ["prints", "no-wait", "handled", "padded", "managed", "long"] {
        assert_eq!(on_gpu(name).exited(0).out, emulate(name, 0).out, "{name}");
    }
    on_gpu("refused")
        .exited(1)
        .err
        .assert_has("2048 threads in a block")
        .assert_has(&at("refused"));
    on_gpu("null")
        .exited(1)
        .err
        .assert_has("illegal memory access")
        .assert_has(&at("wait for null"))
        .assert_has("`--device emulator`");
    on_gpu("crash")
        .exited(128 + libc::SIGSEGV)
        .err
        .assert_has(&at("crash"));
}
