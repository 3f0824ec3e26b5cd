//! Finding sources, compiling them, and the cache.

use std::fs;

use crate::support::{Course, found, passed, run, scale_cpp, scale_cu};

#[test]
fn a_compile_error_names_its_line() {
    let source = scale_cpp("undeclared();");
    let result = run(&mut Course::new().checker("scale.cpp", &source)).result();
    let finding = found(
        &result,
        "build-failed",
        "compile-error",
        "'undeclared' was not declared",
    );
    assert_eq!(finding["file"], "scale.cpp");
    assert_eq!(
        finding["line"],
        source
            .lines()
            .position(|line| line.contains("undeclared"))
            .unwrap()
            + 1
    );
}

#[test]
fn a_wrong_name_is_shown_beside_the_right_one() {
    let right = scale_cpp("");
    for (file, source, kind, words) in [
        (
            "Scale.cpp",
            right.clone(),
            "missing-source",
            "rename `Scale.cpp` to `scale.cpp`",
        ),
        (
            "scale.cpp",
            right.replace("Scale(", "scale("),
            "missing-entry",
            "defines `scale`, not `Scale`",
        ),
        (
            "scale.cpp",
            right.replace("& x", " x"),
            "missing-entry",
            "other parameters",
        ),
        (
            "scale.cpp",
            String::new(),
            "missing-entry",
            "does not define `Scale`",
        ),
        (
            "scale.cpp",
            scale_cpp("void helper(); helper();"),
            "compile-error",
            "undefined reference to `helper()'",
        ),
    ] {
        found(
            &run(&mut Course::new().checker(file, source)).result(),
            "build-failed",
            kind,
            words,
        );
    }
}

#[test]
fn a_folder_as_students_leave_it_builds() {
    let course = Course::new();
    course.write("work/main.cpp", "this is never compiled");
    course.write("work/parts/factor.h", "#include \"../two.h\"\n");
    course.write(
        "work/cstdio",
        "a stray program, named like a standard header",
    );
    course.write("work/two.h", "constexpr float two = 2;");
    let source = format!(
        "\u{feff}#include \"parts/factor.h\"\n{}int main() {{}}\n",
        scale_cpp("y[0] = two * x[0];")
    );
    let saved = [
        source
            .replace("y[0] =", "if (n) y[0] =")
            .replace('\n', "\r\n")
            .as_bytes(),
        b"// \xe4\xe2\xe0\r\n",
    ]
    .concat();
    passed(&run(&mut course.checker("scale.cpp", saved)).result());
}

#[test]
fn a_source_that_is_too_large_or_a_link_is_refused() {
    let course = Course::new();
    let result = run(&mut course.checker("scale.cpp", " ".repeat(9 << 20))).result();
    found(&result, "build-failed", "compile-error", "8 MiB");

    fs::create_dir(course.root.join("linked")).unwrap();
    std::os::unix::fs::symlink(
        course.write("other/scale.cpp", scale_cpp("")),
        course.root.join("linked/scale.cpp"),
    )
    .unwrap();
    found(
        &course.json(&["check", "scale", "linked"])["results"][0],
        "build-failed",
        "missing-source",
        "link",
    );
}

#[test]
fn only_a_change_to_what_is_compiled_builds_again() {
    let course = Course::new();
    let log = course.outside("compiled");
    let path = course.path_with(
        "g++",
        &format!(
            "echo \"$@\" >> '{}'; PATH=${{PATH#*:}} exec g++ \"$@\"",
            log.display()
        ),
    );
    let shared_header = course.write("headers/shared.h", "");
    let settings = "flags.cpp = ['-Iheaders']";
    course.write("course.toml", settings);
    course.write("work/own.h", "");
    let source = format!("#include \"own.h\"\n#include <shared.h>\n{}", scale_cpp(""));
    let compilations = || {
        passed(
            &run(course
                .checker("scale.cpp", &source)
                .args(["--quick", "--no-sandbox"])
                .env("PATH", &path))
            .result(),
        );
        course.read(&log).matches("-c scale.cpp").count()
    };

    assert_eq!(compilations(), 1);
    course.write("work/notes.txt", "unrelated");
    assert_eq!(compilations(), 1);
    course.write("work/own.h", "// edited");
    assert_eq!(compilations(), 2);
    course.write(&shared_header, "// edited");
    assert_eq!(compilations(), 3);
    course.write("course.toml", settings.replace("['", "['-O1', '"));
    assert_eq!(compilations(), 4);
}

#[test]
fn a_missing_compiler_or_a_bad_flag_is_not_the_students_fault() {
    let course = Course::new();
    let result = run(course
        .checker("scale.cpp", scale_cpp(""))
        .env("PATH", "/nowhere"))
    .result();
    found(&result, "not-checked", "machine", "cannot run g++");
    for flag in ["-fno-such-flag", "-lno_such_library"] {
        course.write("course.toml", format!("flags.cpp = ['{flag}']"));
        found(&course.check(""), "not-checked", "machine", flag);
    }
}

#[test]
fn a_compiler_short_of_memory_is_not_the_students_fault() {
    let course = Course::new();
    let path = course.path_with(
        "g++",
        r#"case "$*" in *scale.cpp*) ulimit -v 90000; esac; PATH=${PATH#*:} exec g++ "$@""#,
    );
    let source = format!("#include <random>\n#include <regex>\n{}", scale_cpp(""));
    found(
        &run(course.checker("scale.cpp", source).env("PATH", path)).result(),
        "not-checked",
        "machine",
        "out of memory",
    );
    found(
        &course.check("\n#error virtual memory exhausted\n"),
        "build-failed",
        "compile-error",
        "#error",
    );
}

#[test]
fn an_unknown_name_is_matched_with_its_header() {
    let course = Course::new();
    for (change, words) in [
        ("y[0] = FLT_MAX;", "add `#include <cfloat>`"),
        (
            "std::iota(y.begin(), y.end(), 0);",
            "add `#include <numeric>`",
        ),
        ("y[0] = iota;", "mend the first error"),
        ("\n#include \"task.h\"\n", "the task's header is `scale.h`"),
    ] {
        found(
            &course.check(change),
            "build-failed",
            "compile-error",
            words,
        );
    }
    let course = Course::for_cuda();
    let check = |source: String| run(&mut course.checker("scale.cu", source)).result();
    for (change, header) in [
        ("threads = cuda::ceil_div(9, 2);", "<cuda/cmath>"),
        ("cublasHandle_t h;", "<cublas_v2.h>"),
    ] {
        found(
            &check(scale_cu(change)),
            "build-failed",
            "compile-error",
            header,
        );
    }
    let only_a_kernel = check("__global__ void ScaleKernel() {}".into());
    found(
        &only_a_kernel,
        "build-failed",
        "missing-entry",
        "does not define `Scale`",
    );
}
