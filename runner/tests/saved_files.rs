//! Specs and courses as people make them.

use serde_json::json;

use crate::support::{Course, SCALE, column, passed, scale_cpp};

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn a_spec_and_settings_in_utf16_are_the_same_as_in_utf8() {
    let course = Course::new();
    let spec = SCALE.replace("Scale a vector", "Масштаб");
    course.write("specs/scale.toml", &spec);
    let shown = course.json(&["show", "scale"]);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        course.write(
            "specs/scale.toml",
            utf16(&format!("\u{feff}{}", spec.replace('\n', "\r\n")), to_bytes),
        );
        course.write("course.toml", utf16("\u{feff}title = 'Курс'", to_bytes));
        assert_eq!(course.json(&["show", "scale"]), shown);
        assert!(course.run(&["list"]).out.contains("Курс"));
    }
}

#[test]
fn any_other_encoding_is_named_at_its_line() {
    let in_cp1251 = b"\n# \xca\xf3\xf0\xf1\n".to_vec();
    let without_bom = utf16("\n# text\n", u16::to_le_bytes);
    for file in ["specs/scale.toml", "course.toml"] {
        for bytes in [&in_cp1251, &without_bom] {
            let course = Course::new();
            course.write(file, bytes);
            let ran = course.run(&["show", "scale"]);
            ran.refused("not saved as UTF-8");
            ran.refused(&format!("{file}:2"));
        }
    }
}

#[test]
fn a_pasted_no_break_space_in_a_spec_is_named() {
    let course = Course::new();
    for pasted in [
        "\u{a0}absolute = 1e-3",
        "absolute\u{a0}= 1e-3",
        "absolute =\u{a0}1e-3",
        "absolute = 1e-3\u{a0}",
    ] {
        course.write("specs/scale.toml", SCALE.replace("absolute = 1e-3", pasted));
        course.run(&["show", "scale"]).refused("no-break");
    }
}

#[test]
fn a_readme_in_utf16_is_imported_and_never_written_into() {
    let course = Course::none();
    let page = "\u{feff}## 1_gelu_omp\r\n|Group|Name|Result|Rank|\r\n|-|-|-|-|\r\n|default|пример|0.5|3|\r\n";
    let file = course.write("README.md", utf16(page, u16::to_le_bytes));
    assert_eq!(course.json(&["init"])["tasks"], json!(["gelu_omp"]));
    course.run(&["import", "README.md"]);
    assert_eq!(
        [course.board("student"), course.board("rank")],
        ["пример", "3"]
    );
    course.run(&["report", "--write-tables"]).refused("UTF-16");
    assert_eq!(std::fs::read(file).unwrap(), utf16(page, u16::to_le_bytes));
}

/// The instructor's implementations of a task, as the refusal of an unknown one lists them.
fn implementations(course: &Course, task: &str) -> String {
    let refusal = course.json(&["bench", task, "--axis", "implementation=?"]);
    refusal["error"]["help"]
        .as_str()
        .unwrap()
        .replace(['`', ','], "")
        .replace("choose from ", "")
}

#[test]
fn own_kernels_replace_only_the_built_in_ones_of_their_name() {
    let course = Course::new();
    course.run(&["init", "--task", "gelu_omp"]);
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(""));
    assert_eq!(implementations(&course, "gelu_omp"), "fast ref");

    course.write("kernels/gelu_omp/fast/gelu_omp.cpp", "not C++");
    course.write("kernels/gelu_omp/ours/gelu_omp.cpp", "");
    assert_eq!(implementations(&course, "gelu_omp"), "fast ours ref");
    let check = |name| {
        course
            .run(&[
                "check",
                "gelu_omp",
                "--student",
                name,
                "--quick",
                "--format",
                "json",
            ])
            .result()
    };
    assert_eq!(check("FAST")["verdict"], "build-failed");
    passed(&check("REF"));
}

#[test]
fn a_task_has_the_built_in_kernels_that_solve_it() {
    let course = Course::new();
    course.write("specs/reduction.toml", SCALE);
    course.write(
        "student-submissions/default/reduction/a/scale.cpp",
        scale_cpp(""),
    );
    assert_eq!(
        column(&course.json(&["grade", "reduction"])["results"], "student"),
        "a"
    );

    course.run(&["init", "--task", "gelu_omp"]);
    course.write("kernels/gelu_omp/ours/gelu_omp.cpp", "");
    let spec = course.read("specs/gelu_omp.toml");
    for (old, new, names) in [
        ("3e-4", "1e-3", "fast ours ref"),
        ("= 0.5 * input[i]", "=  0.5*input[i]", "fast ours ref"),
        ("= 0.5 * input[i]", "= 0.25 * input[i]", "ours"),
        ("GeluOMP(", "Gelu(", "ours"),
        ("gelu_omp.cpp", "gelu.cpp", "ours"),
    ] {
        assert!(spec.contains(old), "{old}");
        course.write("specs/gelu_omp.toml", spec.replace(old, new));
        assert_eq!(implementations(&course, "gelu_omp"), names, "{new}");
    }
}

#[test]
fn a_reference_that_would_take_days_is_refused_with_its_estimate() {
    let course = Course::new();
    course.submit("a", "");
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(""));
    course.write(
        "specs/scale.toml",
        SCALE.replace("2 * x[i]", "sum[j, k](sin(x[i] + x[j] * x[k]))"),
    );
    for command in [
        &["lint"][..],
        &["check", "scale", "--student", "a"],
        &["grade"],
        &["bench", "scale"],
    ] {
        let ran = course.run(command);
        ran.refused(" days on one core");
        ran.refused("n=100000");
    }
    assert!(!course.root.join("results/ledger").exists());

    let square = SCALE
        .replace("2 * x[i]", "sum[j](sin(x[i] * x[j]))")
        .replace("100000", "1000");
    course.write("specs/scale.toml", &square);
    course
        .run(&["bench", "scale", "--axis", "n=2^24"])
        .refused(" days on one core");
    course.write(
        "specs/scale.toml",
        square + "[[benchmarks]]\nname = 'huge'\nsizes = { n = '2^24' }",
    );
    course.run(&["lint"]).refused("`huge: n=");
}

#[test]
fn a_long_reference_says_how_long_before_it_starts() {
    let course = Course::new();
    course.submit("a", "");
    // It would take hours, but stops at its first subscript.
    let formula = "sum[j in 0..n](sin(x[i] * x[j + n]))";
    course.write(
        "specs/scale.toml",
        SCALE
            .replace("2 * x[i]", formula)
            .replace("[10, 1000]", "'2^20'"),
    );
    let ran = course.run(&["check", "scale", "--student", "a", "--quick"]);
    assert!(
        ran.err
            .contains("computing the reference for the case `n=1048576`: it will take about"),
        "{ran:?}"
    );
}
