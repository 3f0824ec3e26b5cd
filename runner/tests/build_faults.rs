//! Builds that the machine spoils, and sources as editors save them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Course, SCALE, column, found, passed, run, scale_cpp, scale_cu};

/// Multiplies by `FACTOR`, so it is right only if `lines` make that 1.
fn with_factor(lines: &str) -> String {
    format!("{lines}\n{}", scale_cpp("if (n) y[0] *= FACTOR;"))
}

fn quick(course: &Course, source: impl AsRef<[u8]>) -> Command {
    let mut checker = course.checker("scale.cpp", source);
    checker.arg("--quick");
    checker
}

fn check(course: &Course, source: impl AsRef<[u8]>) -> Value {
    run(&mut quick(course, source)).result()
}

/// A PATH whose g++ first runs `script` if its arguments match `pattern`.
fn gxx_that(course: &Course, pattern: &str, script: &str) -> String {
    course.path_with(
        "g++",
        &format!("case \"$*\" in {pattern}) {script};; esac; PATH=${{PATH#*:}} exec g++ \"$@\""),
    )
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_file()).collect()
}

#[test]
fn a_damaged_cache_is_built_again() {
    let course = Course::new();
    let cache = course.outside("cache");
    let check =
        |change: &str| run(quick(&course, scale_cpp(change)).env("RUNNER_CACHE", &cache)).result();
    let truncate: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() / 8);
    let garble: fn(&mut Vec<u8>) = |bytes| bytes.iter_mut().skip(200).for_each(|byte| *byte ^= 1);
    passed(&check(""));
    for (damage, hits_entries) in [(truncate, false), (garble, false), (Vec::clear, true)] {
        for file in files_in(&cache.join("builds")) {
            if hits_entries || file.extension().is_none() {
                let mut bytes = fs::read(&file).unwrap();
                damage(&mut bytes);
                fs::write(&file, bytes).unwrap();
            }
        }
        passed(&check(""));
    }
}

#[test]
fn a_right_library_in_the_place_of_a_wrong_one_is_no_pass() {
    let course = Course::new();
    let cache = course.outside("cache");
    let check =
        |change: &str| run(quick(&course, scale_cpp(change)).env("RUNNER_CACHE", &cache)).result();
    let libraries = || {
        let is_library = |file: &PathBuf| fs::read(file).unwrap()[16] == libc::ET_DYN as u8;
        files_in(&cache.join("builds"))
            .into_iter()
            .filter(is_library)
    };
    passed(&check(""));
    let right = fs::read(libraries().next().unwrap()).unwrap();
    assert_eq!(check("if (n) y[0] += 1;")["verdict"], "test-failed");
    libraries().for_each(|library| fs::write(library, &right).unwrap());
    assert_eq!(check("if (n) y[0] += 1;")["verdict"], "test-failed");
}

#[test]
fn a_changed_header_on_any_search_path_is_compiled_again() {
    for way in ["-I", "-isystem", "CPLUS_INCLUDE_PATH"] {
        let course = Course::new();
        let folder = course.outside("staff's $headers #1");
        if way.starts_with('-') {
            course.write(
                "course.toml",
                format!("flags.cpp = [\"{way}{}\"]", folder.display()),
            );
        }
        let verdict = |factor: u8| {
            course.write(
                folder.join("factor.h"),
                format!("#define FACTOR {factor}\n"),
            );
            let mut checker = quick(&course, with_factor("#include <factor.h>"));
            if !way.starts_with('-') {
                checker.env(way, &folder);
            }
            run(&mut checker).result()["verdict"].clone()
        };
        assert_eq!([verdict(1), verdict(2)], ["passed", "test-failed"], "{way}");
    }
}

#[test]
fn a_header_that_appears_is_compiled_in() {
    let course = Course::new();
    course.write("course.toml", "flags.cpp = ['-Ifirst', '-Isecond']");
    let source = with_factor(
        "#if __has_include(<extra/factor.h>)\n#define FACTOR 3\n#else\n#include <staff/factor.h>\n#endif",
    );
    let verdict_with = |header: &str, text: &str| {
        course.write(header, text);
        check(&course, &source)["verdict"].clone()
    };
    assert_eq!(verdict_with("second/extra/other.h", ""), "build-failed");
    assert_eq!(
        verdict_with("second/staff/factor.h", "#define FACTOR 2"),
        "test-failed"
    );
    assert_eq!(verdict_with("first/staff/other.h", ""), "test-failed");
    assert_eq!(
        verdict_with("first/staff/factor.h", "#define FACTOR 1"),
        "passed"
    );
    assert_eq!(verdict_with("second/extra/factor.h", ""), "test-failed");
}

#[test]
fn a_header_that_only_device_code_sees_is_compiled_again() {
    let course = Course::for_cuda();
    course.write("course.toml", "flags.cuda = ['-Iheaders']");
    let source = format!(
        "#ifdef __CUDA_ARCH__\n#include <device.h>\n#endif\n{}",
        scale_cu("")
    );
    let check_with = |text: &str| {
        course.write("headers/device.h", text);
        run(course
            .checker("scale.cu", &source)
            .args(["--quick", "--device", "emulator"]))
        .result()
    };
    passed(&check_with(""));
    found(
        &check_with("#error edited"),
        "build-failed",
        "compile-error",
        "edited",
    );
}

#[test]
fn a_changed_archive_or_file_of_options_is_built_in() {
    let course = Course::new();
    let folder = course.outside("staff");
    let options = course.write(course.outside("options"), "-DPART=1");
    let flags = format!(
        "flags.cpp = ['-L{}', '-lstaff', '@{}']",
        folder.display(),
        options.display()
    );
    course.write("course.toml", flags);
    let make_archive = |factor: u8| {
        course.write(folder.join("staff.c"), format!("int factor = {factor};"));
        // The archive is overwritten in place, so that its folder does not change.
        let script = "gcc -fPIC -c staff.c -o ../staff.o && ar rc ../staff.a ../staff.o && cat ../staff.a > libstaff.a";
        assert!(
            Command::new("sh")
                .args(["-c", script])
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
    };
    let verdict = || {
        check(
            &course,
            with_factor("extern int factor;\n#define FACTOR factor / PART"),
        )["verdict"]
            .clone()
    };
    make_archive(1);
    assert_eq!(verdict(), "passed");
    make_archive(2);
    assert_eq!(verdict(), "test-failed");
    course.write(&options, "-DPART=2");
    assert_eq!(verdict(), "passed");
}

#[test]
fn a_header_that_changes_during_a_build_is_compiled_again() {
    let course = Course::new();
    course.write("course.toml", "flags.cpp = ['-Iheaders']");
    let header = course.write("headers/factor.h", "#define FACTOR 1\n");
    let path = gxx_that(
        &course,
        "*-shared*",
        &format!("echo '#define FACTOR 2' > '{}'", header.display()),
    );
    let source = with_factor("#include <factor.h>");
    let verdict = || {
        run(quick(&course, &source)
            .arg("--no-sandbox")
            .env("PATH", &path))
        .result()["verdict"]
            .clone()
    };
    assert_eq!([verdict(), verdict()], ["passed", "test-failed"]);
}

#[test]
fn a_compiler_that_a_signal_ends_is_the_machines_fault() {
    for signal in ["KILL", "TERM", "SEGV"] {
        let course = Course::new();
        let path = gxx_that(&course, "*scale.cpp*", &format!("kill -{signal} $$"));
        found(
            &run(quick(&course, scale_cpp("")).env("PATH", path)).result(),
            "not-checked",
            "machine",
            "by signal",
        );
    }
    // g++ lives, and tells of its tool's death in its own words.
    for (tool, signal) in [
        ("as", "KILL"),
        ("as", "HUP"),
        ("as", "PIPE"),
        ("ld", "TERM"),
    ] {
        let course = Course::new();
        // Under `nohup`, the tool would ignore a hang-up.
        let die = format!("exec env --default-signal sh -c 'kill -{signal} $$'");
        let script = format!(r#"[ -e scale.cpp ] && {die}; PATH=${{PATH#*:}} exec {tool} "$@""#);
        let path = course.path_with(tool, &script);
        let source = scale_cpp(&format!("// never built, for {tool} and {signal}"));
        let result = run(quick(&course, source).arg("--no-sandbox").env("PATH", path)).result();
        found(
            &result,
            "not-checked",
            "machine",
            "the compiler was interrupted",
        );
    }
}

#[test]
fn nothing_in_a_source_poses_as_the_machines_fault() {
    const KILLED: &str = "g++: fatal error: Killed signal terminated program cc1plus";
    let course = Course::new();
    let warnings =
        "#warning filler that pushes the error into the middle of a long log\n".repeat(400);
    let forged = format!("#pragma message \"\\n{KILLED}\\ncompilation terminated.\\n\"\n");
    for lines in [
        "int CountKilled() { return missing; }".to_owned(),
        "#error Killed".into(),
        "#pragma message \"No space left on device\"\nint broken = ;".into(),
        format!("static_assert(false, \"\\n{KILLED}\\n\");"),
        format!("#line 1 \"{KILLED}\"\nint broken = ;"),
        "#line 0 \"g++\"\n#pragma GCC error \"Killed signal terminated program cc1plus\"".into(),
        format!(
            "{forged}{warnings}int broken = ;\n{}",
            format!("#pragma message \"{KILLED}\"\n").repeat(400)
        ),
        "#include \"virtual memory exhausted.h\"".into(),
        "asm(\".error \\\"out of memory allocating 1\\\"\");".into(),
        "int OutOfMemory() asm(\"\\\"ld: memory exhausted\\\"\"); int used = OutOfMemory();".into(),
        "#pragma GCC error \"/usr/include/stdio.h: Permission denied\" // <".into(),
        "#include \"/dev/stdout\"".into(),
    ] {
        let result = check(&course, format!("{lines}\n{}", scale_cpp("")));
        assert_eq!(
            result["verdict"], "build-failed",
            "{lines:.200}: {result:#}"
        );
    }
}

#[test]
fn only_processor_time_counts_against_a_compilers_limit() {
    let course = Course::new();
    // The glue is built under the usual limit.
    let path = gxx_that(
        &course,
        "*scale.cpp*",
        "sleep $(sed -n 's|^// delay ||p' scale.cpp)",
    );
    let check = |source: String| run(quick(&course, source).env("PATH", &path)).result();
    passed(&check(scale_cpp("\n// delay 0")));
    course.write("course.toml", "limits.compile_seconds = 1");
    found(
        &check(scale_cpp("\n// delay 999")),
        "not-checked",
        "machine",
        "processor time",
    );
    course.write("course.toml", "limits.compile_seconds = 5");
    passed(&check(scale_cpp("\n// delay 6")));
}

#[test]
fn an_interrupted_build_is_tried_again_alone() {
    let course = Course::new();
    let mark = course.outside("killed");
    let path = gxx_that(
        &course,
        "*scale.cpp*",
        &format!("mkdir '{}' && kill -KILL $$", mark.display()),
    );
    course.submit("example_a", "// one");
    course.submit("example_b", "// two");
    let graded = run(course
        .runner(&["grade", "--no-sandbox", "--format", "json"])
        .env("PATH", path))
    .json();
    assert!(mark.exists());
    assert_eq!(column(&graded["results"], "verdict"), "passed passed");
}

#[test]
fn a_toolkit_that_fails_on_the_systems_headers_is_the_machines_fault() {
    let course = Course::for_cuda();
    let system = course.outside("system");
    let check = |source: String| {
        let mut checker = course.checker("scale.cu", source);
        run(checker
            .args(["--quick", "--device", "emulator"])
            .env("CPATH", &system))
        .result()
    };
    course.write(system.join("regex"), "_Float1024 too_new();");
    let result = check(format!("#include <regex>\n{}", scale_cu("")));
    found(
        &result,
        "not-checked",
        "machine",
        "does not work with this machine's g++",
    );
    let misused = format!("#include <algorithm>\n{}", scale_cu("std::sort(1, 2);"));
    assert_eq!(check(misused)["verdict"], "build-failed");

    course.write(
        system.join("features.h"),
        "#error -- unsupported GNU version!",
    );
    found(&check(scale_cu("")), "not-checked", "machine", "NVCC_CCBIN");
}

fn utf_16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .replace('\n', "\r\n")
        .encode_utf16()
        .flat_map(bytes_of)
        .collect()
}

#[test]
fn utf_16_sources_and_headers_build() {
    let course = Course::new();
    course.write(
        "work/outer.h",
        utf_16("// é\n#include \"factor.h\"\n", u16::to_be_bytes),
    );
    course.write(
        "work/factor.h",
        utf_16("#define FACTOR 1\n", u16::to_le_bytes),
    );
    passed(&check(
        &course,
        utf_16(&with_factor("#include \"outer.h\""), u16::to_le_bytes),
    ));

    let wrong = utf_16(
        &format!("\nfloat most = FLT_MAX;\n{}", scale_cpp("")),
        u16::to_le_bytes,
    );
    assert_eq!(
        found(
            &check(&course, wrong),
            "build-failed",
            "compile-error",
            "<cfloat>"
        )["line"],
        2
    );
    let unmarked = utf_16(&scale_cpp(""), u16::to_le_bytes).split_off(2);
    found(
        &check(&course, unmarked),
        "build-failed",
        "compile-error",
        "save it as UTF-8",
    );
}

#[test]
fn a_pasted_character_is_named() {
    let course = Course::new();
    for (change, words) in [
        ("\u{a0}\u{a0}int unused = 0;", "a no-break space"),
        (
            "\n#include\u{a0}<cmath>\n",
            "column 9 holds a no-break space",
        ),
        ("\u{200b}int unused = 0;", "an invisible character"),
        ("int unused = 2 \u{2013} 1;", "a typographic dash"),
    ] {
        found(
            &check(&course, scale_cpp(change)),
            "build-failed",
            "compile-error",
            words,
        );
    }
    passed(&check(&course, scale_cpp("// a\u{a0}comment")));

    course.write("specs/scale.toml", SCALE.replace("scale.cpp", "scale.cu"));
    let result =
        run(&mut course.checker("scale.cu", scale_cu("\u{a0}\u{a0}int unused = 0;"))).result();
    found(&result, "build-failed", "compile-error", "a no-break space");
}

#[test]
fn an_include_that_works_only_on_windows_is_named() {
    let course = Course::new();
    course.write("course.toml", "flags.cpp = ['-Iheaders']");
    course.write("headers/staff.h", "");
    course.write("work/Parts/factor.h", "#define FACTOR 1\n");
    for (name, words) in [
        (
            "\"parts/Factor.H\"",
            "the file is `Parts/factor.h`, and letter case counts",
        ),
        (
            r#""Parts\factor.h""#,
            "a backslash does not separate folders on Linux\"",
        ),
        (
            r#"".\\parts\\factor.h""#,
            "on Linux; the file is `Parts/factor.h`",
        ),
        ("\"Staff.h\"", "the file is `staff.h`"),
        ("\"Scale.h\"", "the file is `scale.h`"),
        ("<Vector>", "the file is `vector`"),
    ] {
        found(
            &check(&course, with_factor(&format!("#include {name}"))),
            "build-failed",
            "compile-error",
            words,
        );
    }
}

#[test]
fn an_include_on_continued_lines_is_found() {
    let course = Course::new();
    course.write("work/factor.h", "#define FACTOR 1\n");
    for lines in [
        "#include \\\r\n  \"factor.h\"",
        "# \\\ninclude \"fac\\\ntor.h\"",
        "#define HEADER \\\n  \"factor.h\"\n#include HEADER",
    ] {
        passed(&check(&course, with_factor(lines)));
    }
}

#[test]
fn python_may_be_utf_16_and_its_pasted_characters_are_named() {
    let course = Course::none();
    let check = |source: Vec<u8>| {
        course.write("work/solution.py", source);
        run(&mut course.runner(&[
            "check",
            "vector_add",
            "work",
            "--device",
            "emulator",
            "--format",
            "json",
        ]))
        .result()
    };
    let source = "def solve(A, B, C, N):\n    pass\n";
    found(
        &check(utf_16(source, u16::to_le_bytes)),
        "not-checked",
        "unsupported",
        "it parses",
    );
    found(
        &check(source.replace("    ", "    \u{a0}").into()),
        "build-failed",
        "compile-error",
        "a no-break space",
    );
}
