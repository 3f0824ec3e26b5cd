//! Which files a build takes from a student's folder, however an editor saved them.

use super::setup::{quick_check, with_factor};
use crate::support::{Course, Json, RIGHT, saved_on_windows, scale_cpp, utf16};

#[test]
fn a_folder_as_students_leave_it_builds() {
    let course = Course::new();
    course.write("work/main.cpp", "this is never compiled");
    course.write(
        "work/cstdio",
        "a stray program, named like a standard header",
    );
    course.write("work/parts/factor.h", "#include \"../one.h\"\n");
    course.write("work/one.h", "#define FACTOR 1");

    let source = with_factor("#include \"parts/factor.h\"") + "int main() {}\n// a\u{a0}comment\n";
    let comment_in_cp1251 = b"// \xe4\xe2\xe0\r\n";
    let saved = [saved_on_windows(&source).as_bytes(), comment_in_cp1251].concat();
    quick_check(&course, saved).assert_passed();
}

#[test]
fn a_source_that_is_a_link_is_refused() {
    let course = Course::new();
    let target = course.write("other/scale.cpp", scale_cpp(RIGHT));
    course.link("linked/scale.cpp", target);
    course
        .outcome("check scale linked")
        .assert_found("build-failed", "missing-source")
        .saying("link");
}

#[test]
fn utf16_sources_and_headers_build() {
    let big_endian = |text: &str| utf16(&saved_on_windows(text), u16::to_be_bytes);
    let little_endian = |text: &str| utf16(&saved_on_windows(text), u16::to_le_bytes);
    let course = Course::new();
    course.write("work/outer.h", big_endian("// é\n#include \"factor.h\"\n"));
    course.write("work/factor.h", little_endian("#define FACTOR 1\n"));
    let source = little_endian(&with_factor("#include \"outer.h\""));
    quick_check(&course, source).assert_passed();
}

#[test]
fn an_include_on_continued_lines_is_found() {
    let course = Course::new();
    for name in ["first", "second", "third"] {
        course.write(
            format!("work/{name}.h"),
            format!("constexpr int {name} = 1;\n"),
        );
    }
    let includes = [
        "#include \\\r\n  \"first.h\"",
        "# \\\ninclude \"sec\\\nond.h\"",
        "#define HEADER \\\n  \"third.h\"\n#include HEADER",
        "#define FACTOR first * second * third",
    ];
    quick_check(&course, with_factor(&includes.join("\n"))).assert_passed();
}
