//! The errors in the tables of the staff's programs, and in the keys that go with them.

use std::path::Path;

use insta::assert_snapshot;

use crate::document::Document;
use crate::spec::{SpecFolder, Task};

const REPEATS: &str = include_str!("../../../tests/fixtures/staff/repeats.toml");
const SIGNATURE: &str = "void reference(const int* values, int* count, int* places, int n)";
const REFERENCE: &str = r#"[reference]
file = "reference.cpp"
signature = "void reference(const int* values, int* count, int* places, int n)""#;

/// Makes each edit by itself, and shows the error with the text that it blames.
fn errors(edits: &[(&str, &str)]) -> String {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("runner/tests/fixtures/staff");
    let folder = SpecFolder::on_disk(fixtures);
    let spec = REPEATS.replace("task/", "");

    let mut shown = String::new();
    for &(old, new) in edits {
        assert!(spec.contains(old), "{old}");
        let document = Document::new("task.toml", &spec.replacen(old, new, 1));
        let error = Task::load_in("task", &document, &folder).expect_err(new);
        let place = error.place.expect(new);

        shown += &format!("edit:  {}\n", new.trim().replace('\n', " "));
        shown += &format!("at:    {}\n", place.text[place.span].replace('\n', " "));
        shown += &format!("error: {}\n", error.message);
        shown += &format!("help:  {}\n\n", error.help.unwrap_or("-".into()));
    }
    shown
}

fn table(name: &str, file: &str, signature: &str) -> String {
    format!("[{name}]\nfile = '{file}'\nsignature = '{signature}'")
}

#[test]
fn references() {
    let in_rust = |signature| table("reference", "reference.rs", signature);
    assert_snapshot!(errors(&[
        ("reference.cpp", "absent.cpp"),
        ("reference.cpp", "/reference.cpp"),
        ("reference.cpp", "repeats.toml"),
        ("[reference]", "[reference]\nformula = 'count = 1'"),
        (REFERENCE, ""),
        (
            SIGNATURE,
            "void reference(const int* value, int* count, int* places)"
        ),
        (
            SIGNATURE,
            "void reference(const float* values, int* count, int* places)"
        ),
        (
            SIGNATURE,
            "void reference(int values, int* count, int* places)"
        ),
        (SIGNATURE, "void reference(int count, int* places)"),
        (SIGNATURE, "void reference(int* count)"),
        (SIGNATURE, "int reference(const int* values)"),
        (
            SIGNATURE,
            "void reference(int* count, int* places, int8_t n)"
        ),
        (REFERENCE, &in_rust("void reference()")),
        (REFERENCE, &in_rust("fn reference(values: &[String])")),
        (
            REFERENCE,
            &in_rust("fn reference(count: &mut i32, places: &[i32])")
        ),
    ]));
}

#[test]
fn generators_and_checkers() {
    let generator = |signature| table("generator", "generator.cpp", signature) + "\n[[cases]]";
    let checker = |signature| table("checker", "checker.cpp", signature);
    assert_snapshot!(errors(&[
        (", integers = [0, 2]", ""),
        ("[[cases]]", &generator("void generate(int* values)")),
        ("[[cases]]", &generator("void generate(int seed)")),
        ("[[cases]]", &generator("void generate(float seed)")),
        (REFERENCE, &checker("bool check(int count)")),
        (REFERENCE, &checker("const char* check(int n)")),
        (REFERENCE, &checker("const char* check(int count)")),
        (
            REFERENCE,
            &checker("const char* check(int count, int want_count)")
        ),
    ]));
}

#[test]
fn derived_inputs_lengths_and_bounds() {
    const DRAWN: &str = "integers = [0, 2] }";
    const ANY: &str = r#"order = "any""#;
    assert_snapshot!(errors(&[
        (DRAWN, "formula = 'other[i in 0..n] = i' }"),
        (DRAWN, "formula = 'values[i] = i / 2' }"),
        (
            DRAWN,
            "formula = 'values[i] = a' }\na = { type = 'i32', formula = 'a = values[0]' }"
        ),
        (
            DRAWN,
            "integers = [0, 2] }\nforgotten = { uniform = [0, 1] }"
        ),
        (r#"length = "count""#, r#"length = "cuont""#),
        (r#"length = "count""#, r#"length = "places""#),
        (ANY, r#"order = "sorted""#),
        (ANY, r#"order = "any", tolerance.norm = 1e-5"#),
        (ANY, "tolerance = { norm = 1e-5, mismatches = 1 }"),
        (ANY, "tolerance.mismatches = -1"),
        ("[[cases]]", "[lint]\nallow = ['inputs']\n[[cases]]"),
    ]));
}
