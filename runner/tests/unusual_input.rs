//! Specs and settings as people save them, paths as they name them, and input past a limit.

use crate::support::{
    Course, Json, RIGHT, Run, SCALE, Text, Transcript, saved_on_windows, scale_cpp, scale_cu,
    scale_for_both, utf16,
};

#[test]
fn windows_files_and_cyrillic_paths_work() {
    let course = Course::none();
    let save = |path: &str, text: &str| {
        course.write(
            format!("наш курс/{path}"),
            saved_on_windows(&format!("\n{text}\n\n")),
        );
    };
    save("course.toml", "rounds = 1\nflags.cpp = ['-Iобщие файлы']");
    save("specs/scale.toml", &scale_for_both());
    course.write("наш курс/общие файлы/two.h", "");

    let folder = "наш курс/student-submissions/группа 1/scale";
    let in_cpp = format!("#include <two.h>\n{}", scale_cpp(RIGHT));
    course.write(format!("{folder}/пример один/scale.cpp"), in_cpp);
    course.write(
        format!("{folder}/пример два/scale.cu"),
        scale_cu("// built here"),
    );

    let temporary = course.outside("временные файлы");
    course.write(temporary.join(".keep"), "");
    let mut grade = course.runner("grade --course 'наш курс'");
    let results = &grade.env("TMPDIR", temporary).json()["results"];
    assert_eq!(results.items().len(), 2);
    results[0].assert_passed();
    results[1].assert_passed();
}

#[test]
fn a_spec_and_settings_in_utf16_are_the_same_as_in_utf8() {
    let course = Course::new();
    let spec = SCALE.edited("Scale a vector", "Масштаб");
    course.set_spec(&spec);
    let shown = course.json("show scale");

    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        course.write(
            "specs/scale.toml",
            utf16(&saved_on_windows(&spec), to_bytes),
        );
        course.write("course.toml", utf16("\u{feff}title = 'Курс'", to_bytes));
        assert_eq!(course.json("show scale"), shown);
        course.succeeds("list").out.assert_has("Курс");
    }
}

#[test]
fn any_other_encoding_is_named_at_its_line() {
    let in_cp1251 = b"\n# \xca\xf3\xf0\xf1\n".to_vec();
    let without_mark = utf16("\n# text\n", u16::to_le_bytes);
    for file in ["specs/scale.toml", "course.toml"] {
        for bytes in [&in_cp1251, &without_mark] {
            let course = Course::new();
            course.write(file, bytes);
            let printed = course.run("show scale").refused("not saved as UTF-8");
            printed.err.assert_has(&format!("{file}:2"));
        }
    }
}

#[test]
fn a_pasted_no_break_space_in_a_spec_is_named() {
    let course = Course::new();
    let mut transcript = Transcript::default();
    for pasted in [
        "\u{a0}absolute = 1e-3",
        "absolute\u{a0}= 1e-3",
        "absolute =\u{a0}1e-3",
        "absolute = 1e-3\u{a0}",
    ] {
        course.set_spec(&SCALE.edited("absolute = 1e-3", pasted));
        let reason = transcript.refusal(&format!("{pasted:?}"), course.run("show scale"));
        reason.assert_has("no-break");
    }
    transcript.assert_matches("no_break_spaces_in_specs");
}

#[test]
fn a_spec_past_a_limit_is_refused() {
    let course = Course::new();
    let show = |spec: String| {
        course.set_spec(&spec);
        course.run("show scale")
    };
    let nested = format!("{}x[i]{}", "(".repeat(100_000), ")".repeat(100_000));
    show(format!("{SCALE}#{}", " ".repeat(1 << 20))).refused("limit of 1 MiB");
    show(SCALE.edited("x[i]", &nested)).refused("nest");
    show(SCALE.edited("100000", "'2^37'")).refused("2^36 elements");
    show(format!("{SCALE}[limits]\nmemory_mib = 1")).refused("from 256 to");
}

#[test]
fn a_submission_past_a_limit_is_refused() {
    let course = Course::new();
    let check_with_headers = |count: usize, text: &str| {
        let mut source = String::new();
        for number in 0..count {
            course.write(format!("work/{number}.h"), text);
            source += &format!("#include \"{number}.h\"\n");
        }
        course.checker("scale.cpp", source).outcome()
    };
    check_with_headers(300, "")
        .assert_compile_error()
        .saying("over 256");
    check_with_headers(5, &" ".repeat(7 << 20))
        .assert_compile_error()
        .saying("32 MiB");

    let too_large = course.checker("scale.cpp", " ".repeat(9 << 20)).outcome();
    too_large.assert_compile_error().saying("8 MiB");
}

#[test]
fn a_reference_that_would_take_days_is_refused_with_its_estimate() {
    const ESTIMATE: &str = " days on one core";
    let course = Course::new();
    course.submit("a", RIGHT);
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    course.set_spec(&SCALE.edited("2 * x[i]", "sum[j, k](sin(x[i] + x[j] * x[k]))"));
    for call in ["lint", "check scale --student a", "grade", "bench scale"] {
        course
            .run(call)
            .refused(ESTIMATE)
            .err
            .assert_has("n=100000");
    }
    course.assert_absent("results/ledger");

    let quadratic = SCALE
        .edited("2 * x[i]", "sum[j](sin(x[i] * x[j]))")
        .edited("100000", "1000");
    course.set_spec(&quadratic);
    course.run("bench scale --axis n=2^24").refused(ESTIMATE);
    course.set_spec(&format!(
        "{quadratic}[[benchmarks]]\nname = 'huge'\nsizes.n = '2^24'"
    ));
    course.run("lint").refused("`huge: n=");
}

#[test]
fn a_long_reference_says_how_long_before_it_starts() {
    let course = Course::new();
    course.submit("a", RIGHT);
    // It would take hours, but stops at its first subscript.
    let spec = SCALE.edited("2 * x[i]", "sum[j in 0..n](sin(x[i] * x[j + n]))");
    course.set_spec(&spec.edited("[10, 1000]", "'2^20'"));
    let notice = "computing the reference for the case `n=1048576`: it will take about";
    course
        .run("check scale --student a --quick")
        .refused(notice);
}
