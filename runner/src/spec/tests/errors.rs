//! The place, the message and the help of each error in a spec.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::support::{ARRAY_SUM, GRID_STRIDE, SOFTMAX, SPLIT, TUPLE_SCAN, load};

/// Makes each edit to `spec` by itself, and shows the error with the text that it blames. An edit
/// is some text and what replaces it. The error must be on the first line of that.
fn errors(spec: &str, edits: &[(&str, &str)]) -> String {
    let mut shown = String::new();
    for &(old, new) in edits {
        let edit_start = spec.find(old).expect(old);
        let edited_line = spec[..edit_start].matches('\n').count() + 1;

        let error = load(&spec.replacen(old, new, 1)).expect_err(new);
        let place = error.place.expect(new);
        assert_eq!(place.line(), edited_line, "{new}");

        shown += &format!("edit:  {}\n", new.trim().replace('\n', " "));
        shown += &format!("at:    {}\n", &place.text[place.span]);
        shown += &format!("error: {}\n", error.message);
        if let Some(help) = error.help {
            shown += &format!("help:  {help}\n");
        }
        shown += "\n";
    }
    shown
}

#[test]
fn keys_and_their_values() {
    let edits = [
        ("relative =", "relatve ="),
        ("[limits]", "[limit]"),
        ("inputs.input.uniform", "inputs.input.unifrom"),
        ("inputs.input.uniform", "inputs.inptu.uniform"),
        (r#"["kernel-launch"]"#, r#"["kernel_launch"]"#),
        ("[-5.0, 5.0]", "[5.0, -5.0]"),
        ("uniform = [-5.0, 5.0]", "normal = [0, 0]"),
        ("uniform = [-5.0, 5.0]", "uniform = [0, 1], value = 1"),
        ("relative = 1e-4", "relative = -1e-4"),
        ("seconds = 7", "seconds = 0"),
        ("seconds = 7", "processes = 1"),
        (r#""6_softmax_cuda""#, r#""../elsewhere""#),
        (r#""softmax_cuda.cu""#, r#""softmax.c""#),
        ("title =", "format = 2\ntitle ="),
        ("title =", "\u{a0}title ="),
    ];
    assert_snapshot!(errors(SOFTMAX, &edits));
}

#[test]
fn signatures() {
    let edits = [
        ("int rows)", "int row)"),
        ("int rows)", "int)"),
        ("int rows)", "int rows) noexcept"),
        ("& input,", "& inputs,"),
        ("const std::vector<float>&", "std::vector<float>&"),
        ("const std::vector<float>&", "const float*"),
        ("<float>& input", "<double>& input"),
        ("<float>& input", "<bool>& input"),
    ];
    assert_snapshot!(errors(SOFTMAX, &edits));
}

#[test]
fn sizes_and_formulas() {
    let edits = [
        ("/ total[r]", "/ totl[r]"),
        ("[r, c] = exp(input[r, c]", "[r, c] = exp(input[c, r]"),
        ("rows = 1, cols = 1", "rows = 1, colz = 1"),
        ("rows = 1, cols = 1", "rows = 1"),
        (r#""cols"], uniform"#, r#""colz"], uniform"#),
        ("rows = 8192", r#"rows = "2^31""#),
        ("cols = 16384", r#"cols = "2^50""#),
        ("cols = 16384", r#"cols = "7 / 2""#),
        ("cols = 16384", "cols = -1"),
        ("cols = 16384", "cols = [2, 4]"),
        ("cols = [256, 1024]", "cols = [256, 256]"),
        ("cols = [256, 1024]", "cols = []"),
    ];
    assert_snapshot!(errors(SOFTMAX, &edits));
}

#[test]
fn kernels_and_launches() {
    let edits = [
        ("grid = 10000", "grid = 'n // 1000'"),
        ("grid = 10000", "grid = [1, 70000]"),
        ("grid = 10000", "grid = [1, 1, 1, 1]"),
        ("block = 32", "block = [64, 32]"),
        (r#""resident_threads + 1"#, r#""resident_thread + 1"#),
        (" float* out", " float const* out"),
    ];
    assert_snapshot!(errors(GRID_STRIDE, &edits));
}

#[test]
fn integers_and_templates() {
    let edits = [
        (r#"integers = "all""#, "uniform = [0, 1]"),
        (r#"integers = "all""#, "integers = [0, 200]"),
        (r#"integers = "all""#, "integers = [2, 1]"),
        (r#"integers = "all""#, "values = [1, 2, 3]"),
        (r#"type = "i32""#, r#"type = "f32""#),
        (r#""i8", "u8""#, r#""i8", "i8""#),
        ("template <class T> void", "void"),
        ("<class T>", "<int T>"),
        ("inclusive[i, m] = sum", "inclusive[i, m] = 0.5 * sum"),
    ];
    assert_snapshot!(errors(TUPLE_SCAN, &edits));
}

#[test]
fn outputs_and_types() {
    let edits = [
        ("tally = {}", "tally = { initial = 0 }"),
        ("sum = { shape = [] }", "sum = {}"),
        ("sum = { shape = [] }", "sum = { shape = [], initial = 0 }"),
        (r#"type = "f16""#, r#"type = "fp16""#),
        ("short step", "int step"),
        ("def solve", "solve"),
    ];
    assert_snapshot!(errors(SPLIT, &edits));
}

/// A few of the characters that have a meaning in a spec.
fn insertions() -> impl Strategy<Value = String> {
    // As a strategy by itself, the pattern would be compiled again for each case.
    prop::string::string_regex(r#"[-a-z0-9 ,.*&<>()\[\]{}"\\=\né]{0,4}"#).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_spec_loads_or_is_refused_at_a_real_place(
        spec in prop::sample::select(vec![SOFTMAX, ARRAY_SUM, GRID_STRIDE, TUPLE_SCAN, SPLIT]),
        position in any::<prop::sample::Index>(),
        removed in 0..12usize,
        inserted in insertions(),
    ) {
        let start = position.index(spec.len() - removed);
        let mut text = spec.to_owned();
        text.replace_range(start..start + removed, &inserted);

        if let Err(error) = load(&text) {
            prop_assert!(text.get(error.place.unwrap().span).is_some());
        }
    }
}
