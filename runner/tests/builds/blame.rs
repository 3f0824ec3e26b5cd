//! Whose fault a failed build is: the machine's, or the student's.

use super::setup::{quick_check, quick_checker};
use crate::support::{Course, EMULATED, Json, RIGHT, Run, SCALE_FOLDER, gxx_that, scale_cpp};

/// The pattern of the arguments with which g++ compiles the student's source.
const COMPILING: &str = "*scale.cpp*";

#[test]
fn a_missing_compiler_or_a_bad_flag_is_not_the_students_fault() {
    let course = Course::new();
    let without_gxx = course.cpp_checker(RIGHT).env("PATH", "/nowhere").outcome();
    without_gxx.assert_machine_fault().saying("cannot run g++");

    for flag in ["-fno-such-flag", "-lno_such_library"] {
        course.configure(&format!("flags.cpp = ['{flag}']"));
        course.check(RIGHT).assert_machine_fault().saying(flag);
    }
}

#[test]
fn a_bad_flag_that_only_device_code_meets_is_not_the_students_fault() {
    let course = Course::for_cuda();
    course.configure("flags.cuda = ['-Xptxas=-no-such-flag']");
    course
        .emulate(RIGHT)
        .assert_machine_fault()
        .saying("no-such-flag");
}

#[test]
fn a_compiler_short_of_memory_is_not_the_students_fault() {
    let course = Course::new();
    let mut checker = quick_checker(&course, "#include <random>\n#include <regex>\n");
    checker.envs(gxx_that(COMPILING, "ulimit -v 90000"));
    checker
        .outcome()
        .assert_machine_fault()
        .saying("out of memory");
}

#[test]
fn a_compiler_that_a_signal_ends_is_the_machines_fault() {
    let course = Course::new();
    for signal in ["KILL", "TERM", "SEGV"] {
        let mut checker = quick_checker(&course, "");
        checker.envs(gxx_that(COMPILING, &format!("kill -{signal} $$")));
        checker.outcome().assert_machine_fault().saying("by signal");
    }
}

/// g++ itself lives, and tells of its tool's death in its own words.
#[test]
fn an_assembler_or_a_linker_that_a_signal_ends_is_the_machines_fault() {
    for (tool, signal) in [
        ("as", "KILL"),
        ("as", "HUP"),
        ("as", "PIPE"),
        ("ld", "TERM"),
    ] {
        let course = Course::new();
        // Under `nohup`, the tool would ignore a hang-up.
        let script = format!(
            r#"[ -e scale.cpp ] && exec env --default-signal sh -c 'kill -{signal} $$'
            PATH=${{PATH#*:}} exec {tool} "$@""#
        );
        let source = match tool {
            // A source that lacks its function would be blamed for that.
            "ld" => course.uncached_source(RIGHT),
            _ => String::new(),
        };
        let mut checker = quick_checker(&course, source);
        checker
            .arg("--no-sandbox")
            .env("PATH", course.path_with(tool, &script));
        checker
            .outcome()
            .assert_machine_fault()
            .saying("the compiler was interrupted");
    }
}

#[test]
fn nothing_in_a_source_poses_as_the_machines_fault() {
    const KILLED: &str = "g++: fatal error: Killed signal terminated program cc1plus";
    // The error is lost in the middle of a long log, and forged lines stand at both its ends.
    let buried_error = format!(
        "#pragma message \"\\n{KILLED}\\ncompilation terminated.\\n\"\n{}int broken = ;\n{}",
        "#warning filler that pushes the error into the middle of a long log\n".repeat(400),
        format!("#pragma message \"{KILLED}\"\n").repeat(400)
    );
    let undefined =
        r#"int OutOfMemory() asm("\"ld: memory exhausted\""); int used = OutOfMemory();"#;

    let course = Course::new();
    for source in [
        "int CountKilled() { return missing; }",
        "#error Killed",
        "#error virtual memory exhausted",
        "#pragma message \"No space left on device\"\nint broken = ;",
        &format!("static_assert(false, \"\\n{KILLED}\\n\");"),
        &format!("#line 1 \"{KILLED}\"\nint broken = ;"),
        "#line 0 \"g++\"\n#pragma GCC error \"Killed signal terminated program cc1plus\"",
        &buried_error,
        "#include \"virtual memory exhausted.h\"",
        r#"asm(".error \"out of memory allocating 1\"");"#,
        &format!("{undefined}\n{}", scale_cpp(RIGHT)),
        "#pragma GCC error \"/usr/include/stdio.h: Permission denied\" // <",
        "#include \"/dev/stdout\"",
    ] {
        println!("{source:.200}");
        quick_check(&course, format!("{source}\n")).assert_compile_error();
    }
}

#[test]
fn only_processor_time_counts_against_a_compilers_limit() {
    let course = Course::new();
    let check_after = |script: &str| {
        // An empty source is compiled at once, and then lacks its function.
        quick_checker(&course, "")
            .envs(gxx_that(COMPILING, script))
            .outcome()
    };
    // The glue is built under the usual limit.
    check_after(":").assert_found("build-failed", "missing-entry");

    course.configure("limits.compile_seconds = 1");
    check_after("sleep 1.2").assert_found("build-failed", "missing-entry");
    check_after("while :; do :; done")
        .assert_compile_error()
        .saying("still running after 1 s");
    course.configure("limits.compile_seconds = 0.25");
    check_after("sleep 999")
        .assert_machine_fault()
        .saying("processor time");
}

#[test]
fn an_interrupted_build_is_tried_again_alone() {
    let course = Course::new();
    for (student, change) in [("example_a", "// one"), ("example_b", "// two")] {
        course.write(
            format!("{SCALE_FOLDER}/{student}/scale.cpp"),
            course.uncached_source(change),
        );
    }
    // Only the first compiler can make the folder.
    let mark = course.outside("killed");
    let mut grade = course.runner("grade --no-sandbox");
    grade.envs(gxx_that(
        COMPILING,
        &format!("mkdir {mark:?} && kill -KILL $$"),
    ));

    assert_eq!(grade.json()["results"].column("verdict"), "passed passed");
    assert!(mark.exists());
}

#[test]
fn a_toolkit_that_fails_on_the_systems_headers_is_the_machines_fault() {
    let course = Course::for_cuda();
    let system = course.outside("system");
    let check = |source: &str| {
        let mut checker = course.checker("scale.cu", source);
        checker
            .arg("--quick")
            .args(EMULATED)
            .env("CPATH", &system)
            .outcome()
    };

    course.write(system.join("regex"), "_Float1024 too_new();");
    check("#include <regex>\n")
        .assert_machine_fault()
        .saying("does not work with this machine's g++");

    // An error in a system's header can also be the fault of the code that uses it.
    check("#include <algorithm>\nvoid misuse() { std::sort(1, 2); }\n").assert_compile_error();

    course.write(
        system.join("features.h"),
        "#error -- unsupported GNU version!",
    );
    check("").assert_machine_fault().saying("NVCC_CCBIN");
}
