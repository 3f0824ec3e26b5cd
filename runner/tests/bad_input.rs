//! Files as people save them, paths as they name them, and input past a limit.

use crate::support::{Course, SCALE, found, passed, run, scale_cpp, scale_cu};

#[test]
fn windows_files_and_cyrillic_paths_work() {
    let course = Course::none();
    let saved = |text: &str| format!("\u{feff}\n{text}\n\n").replace('\n', "\r\n");
    let second_entry = SCALE
        .lines()
        .skip(2)
        .take(3)
        .collect::<Vec<_>>()
        .join("\n")
        .replace(".cpp", ".cu");
    course.write(
        "наш курс/course.toml",
        saved("rounds = 1\nflags.cpp = ['-Iобщие файлы']"),
    );
    course.write("наш курс/общие файлы/two.h", "");
    course.write(
        "наш курс/specs/scale.toml",
        saved(&format!("{SCALE}{second_entry}")),
    );
    let folder = "наш курс/student-submissions/группа 1/scale";
    course.write(
        format!("{folder}/пример один/scale.cpp"),
        format!("#include <two.h>\n{}", scale_cpp("")),
    );
    course.write(format!("{folder}/пример два/scale.cu"), scale_cu(""));
    let mut grade = course.runner(&["grade", "--course", "наш курс", "--format", "json"]);
    let temporary = course.write(course.outside("временные файлы/.keep"), "");
    let results = run(grade.env("TMPDIR", temporary.parent().unwrap())).json()["results"].clone();
    assert_eq!(
        results
            .as_array()
            .unwrap()
            .iter()
            .inspect(|result| passed(result))
            .count(),
        2
    );
}

#[test]
fn a_spec_past_a_limit_is_refused() {
    let course = Course::new();
    let nested = format!("{}x[i]{}", "(".repeat(100_000), ")".repeat(100_000));
    for (spec, words) in [
        (format!("{SCALE}#{}", " ".repeat(1 << 20)), "limit of 1 MiB"),
        (SCALE.replace("x[i]\"", &format!("{nested}\"")), "nest"),
        (SCALE.replace("100000", "\"2^37\""), "2^36 elements"),
        (format!("{SCALE}[limits]\nmemory_mib = 1"), "from 256 to"),
    ] {
        course.write("specs/scale.toml", spec);
        course.run(&["show", "scale"]).refused(words);
    }
}

#[test]
fn a_submission_past_a_limit_is_refused() {
    let course = Course::new();
    let including = |count: usize, text: &str| {
        let include = |number| {
            format!(
                "#include {:?}\n",
                course
                    .write(format!("work/{number}.h"), text)
                    .file_name()
                    .unwrap()
            )
        };
        run(&mut course.checker("scale.cpp", (0..count).map(include).collect::<String>())).result()
    };
    found(
        &including(300, ""),
        "build-failed",
        "compile-error",
        "over 256",
    );
    found(
        &including(5, &" ".repeat(7 << 20)),
        "build-failed",
        "compile-error",
        "32 MiB",
    );
}
