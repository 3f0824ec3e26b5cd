use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SOFTMAX: &str = include_str!("../../tests/fixtures/softmax.toml");
const GRID_STRIDE: &str = include_str!("../../../specs/grid_stride.toml");
const TUPLE_SCAN: &str = include_str!("../../../specs/tuple_scan.toml");
const SPLIT: &str = include_str!("../../tests/fixtures/split.toml");
const ARRAY_SUM: &str = include_str!("../../tests/fixtures/array_sum.toml");

fn load(text: &str) -> Result<Task> {
    Task::load("task", Document::new("task.toml", text))
}

fn labels(task: &Task) -> Vec<&str> {
    task.all_cases().map(|case| case.label.as_str()).collect()
}

#[test]
fn every_built_in_reference_is_far_from_the_time_limit() {
    for file in
        crate::machine::folders::entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("specs"))
            .unwrap()
    {
        let task = Task::load("task", Document::read(&file).unwrap()).unwrap();
        let seconds: f64 = task
            .all_cases()
            .chain(&task.named_benchmarks)
            .map(|case| case.plan.core_seconds())
            .sum();
        assert!(seconds < 300.0, "{file:?}: {seconds}");
    }
}

#[test]
fn the_order_of_keys_counts_in_the_hash_only_where_outputs_are_returned_in_it() {
    let hash_with_first = |line: &str, table: &str| {
        let moved = SPLIT
            .replace(line, "")
            .replace(table, &format!("{table}{line}"));
        assert_ne!(moved, SPLIT);
        load(&moved).unwrap().hash
    };
    let hash = load(SPLIT).unwrap().hash;
    assert_eq!(
        hash_with_first(
            "step = { type = \"i16\", integers = [-200, -100] }\n",
            "[inputs]\n"
        ),
        hash
    );
    assert_eq!(hash_with_first("tally = {}\n", "[outputs]\n"), hash);
    assert_ne!(
        hash_with_first("sum = { shape = [] }\n", "[outputs]\n"),
        hash
    );
}

#[test]
fn lists_of_sizes_multiply_out() {
    let task = load(SOFTMAX).unwrap();
    let expected = [
        "rows=64 cols=256",
        "rows=64 cols=1024",
        "rows=512 cols=256",
        "rows=512 cols=1024",
        "large logits: rows=64 cols=1024",
        "rows=1 cols=1",
        "benchmark: rows=8192 cols=16384",
    ];
    assert_eq!(labels(&task), expected);
    assert!(matches!(
        task.cases[4].inputs[0].values,
        Distribution::Uniform(195.0, 205.0)
    ));
    assert_eq!(task.cases[5].role, CaseRole::Advisory);
}

#[test]
fn a_signature_decides_the_form() {
    let task = load(ARRAY_SUM).unwrap();
    assert_eq!(
        task.entries
            .iter()
            .map(|entry| entry.form)
            .collect::<Vec<_>>(),
        [Form::DevicePointers, Form::Tensors]
    );
    assert_eq!(labels(&task)[5..], ["N=1048577", "benchmark: N=67108864"]);
    let kernel =
        load(&(ARRAY_SUM.replace("extern \"C\"", "__global__") + "[launch]\ngrid = 1\nblock = 1"))
            .unwrap();
    assert_eq!(kernel.entries[0].form, Form::Kernel);
}

#[test]
fn the_hash_follows_only_what_can_change_a_verdict() {
    let hash = |text: &str| load(text).unwrap().hash;
    let saved_on_windows = format!("\u{feff}\r\n{}", SOFTMAX.replace('\n', "\r\n"));
    assert_eq!(hash(SOFTMAX), hash(&saved_on_windows));
    assert_eq!(
        hash(SOFTMAX),
        hash(&SOFTMAX.replace("Apply", "Do").replace("# lists", "# Lists"))
    );
    assert_ne!(hash(SOFTMAX), hash(&SOFTMAX.replace("1e-4", "1e-5")));
}

#[test]
fn sizes_and_launches_follow_the_device_under_the_same_labels() {
    let task = load(GRID_STRIDE).unwrap();
    let fitted = task
        .on_device(&DeviceProperties {
            sm_count: 132,
            ..DeviceProperties::of(&crate::card::Card::default())
        })
        .unwrap();
    assert_eq!(labels(&task), labels(&fitted));
    assert_eq!(
        (task.cases[8].sizes["n"], fitted.cases[8].sizes["n"]),
        (108 * 2048 + 1, 132 * 2048 + 1)
    );
    assert_eq!(
        fitted.cases[12].label,
        "n=611 <<<resident_threads // 256, 256>>>"
    );
    assert_eq!(
        fitted.cases[12].launch.as_ref().unwrap().geometry.grid,
        [1056, 1, 1]
    );
}

#[test]
fn beside_real_outputs_an_integer_one_stays_exact() {
    let task = load(&SPLIT.replace("[tolerance]", "[tolerance]\nabsolute = 5")).unwrap();
    let mut computed = task
        .bench
        .plan
        .evaluate(&crate::answer::generate_inputs(&task.bench, 1, 0))
        .unwrap();
    let bounds: Vec<_> = task
        .bench
        .outputs
        .iter()
        .map(|output| computed.take(output.absolute).get(0))
        .collect();
    assert_eq!(bounds, [0.0, 5.0, 0.0]);
}

#[test]
fn mistakes_in_types_values_and_launches_are_shown_at_their_lines() {
    assert_refused(
        GRID_STRIDE,
        &[
            ("grid = 10000", "grid = 'n // 1000'", "max(1, ...)"),
            ("block = 32", "block = [64, 32]", "at most 1024 threads"),
            ("grid = 10000", "grid = [1, 70000]", "not from 1 to 65535"),
            (
                "\"resident_threads + 1",
                "\"resident_thread + 1",
                "did you mean `resident_threads`?",
            ),
            (
                " float* out",
                " float const* out",
                "cannot be written through `const`",
            ),
        ],
    );
    assert_refused(
        TUPLE_SCAN,
        &[
            ("integers = \"all\"", "uniform = [0, 1]", "write `integers"),
            (
                "integers = \"all\"",
                "integers = [0, 200]",
                "holds i8, which has no value 200",
            ),
            ("integers = \"all\"", "values = [1, 2, 3]", "lists 3 values"),
            ("type = \"i32\"", "type = \"f32\"", "not among"),
            ("template <class T> void", " void", "takes a template"),
            ("<class T>", "<int T>", "template <class T>"),
            (
                "inclusive[i, m] = sum",
                "inclusive[i, m] = 0.5 * sum",
                "this value is a real",
            ),
        ],
    );
    assert_refused(
        SPLIT,
        &[
            ("tally = {}", "tally = { initial = 0 }", "changed in place"),
            ("type = \"f16\"", "type = \"fp16\"", "did you mean"),
            ("short step", "int step", "holds i16"),
        ],
    );
}

#[test]
fn a_mistake_is_shown_at_its_line_with_the_nearest_name() {
    assert_refused(
        SOFTMAX,
        &[
            ("relative =", "relatve =", "did you mean `relative`?"),
            ("[limits]", "[limit]", "did you mean `limits`?"),
            (
                "inputs.input.uniform",
                "inputs.input.unifrom",
                "did you mean `uniform`?",
            ),
            (
                "inputs.input.uniform",
                "inputs.inptu.uniform",
                "did you mean `input`?",
            ),
            (
                "[\"kernel-launch\"]",
                "[\"kernel_launch\"]",
                "did you mean `kernel-launch`?",
            ),
            ("/ total[r]", "/ totl[r]", "did you mean `total`?"),
            ("int rows)", "int row)", "did you mean `rows`?"),
            ("int rows)", "int rows) noexcept", "nothing can follow"),
            ("& input,", "& inputs,", "did you mean `input`?"),
            (
                "rows = 1, cols = 1",
                "rows = 1, colz = 1",
                "did you mean `cols`?",
            ),
            (
                "\"cols\"], uniform",
                "\"colz\"], uniform",
                "did you mean `cols`?",
            ),
            ("rows = 1, cols = 1", "rows=1", "leave out `cols`"),
            (
                "output[r, c] = exp(input[r, c]",
                "output[r, c] = exp(input[c, r]",
                "shapes disagree",
            ),
            (
                "rows = 8192",
                "rows = \"2^31\"",
                "2147483648 overflows `int rows`",
            ),
            ("cols = 16384", "cols = \"2^50\"", "2^36 elements"),
            ("cols = 16384", "cols = \"7 / 2\"", "not a whole number"),
            ("cols = 16384", "cols = -1", "not a whole number"),
            ("cols = 16384", "cols = [2, 4]", "not a list"),
            ("cols = [256, 1024]", "cols = [256, 256]", "listed twice"),
            ("[-5.0, 5.0]", "[5.0, -5.0]", "in that order"),
            ("<float>& input", "<double>& input", "type = \\\"f64\\\""),
            ("<float>& input", "<bool>& input", "cannot pass"),
            ("relative = 1e-4", "relative = -1e-4", "not negative"),
            ("seconds = 7", "seconds = 0", "time limit"),
            ("\"6_softmax_cuda\"", "\"../elsewhere\"", "plain name"),
            ("\"softmax_cuda.cu\"", "\"softmax.c\"", "ends in"),
            ("title =", "format = 2\ntitle =", "newer runner"),
        ],
    );
}

/// For each change: the text to replace, what replaces it, and some words of the error.
fn assert_refused(spec: &str, changes: &[(&str, &str, &str)]) {
    for &(right, wrong, said) in changes {
        let text = spec.replacen(right, wrong, 1);
        let error = load(&text).expect_err(wrong);
        let line = text[..text.find(wrong).unwrap()].matches('\n').count() + 1;
        assert!(
            format!("{} {:?}", error.message, error.help).contains(said),
            "{wrong}: {} {:?}",
            error.message,
            error.help
        );
        assert_eq!(error.place.unwrap().line(), line, "{wrong}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_spec_loads_or_is_refused_at_a_real_place(
        spec in prop::sample::select(vec![SOFTMAX, ARRAY_SUM, GRID_STRIDE, TUPLE_SCAN, SPLIT]),
        at in any::<prop::sample::Index>(),
        removed in 0..12usize,
        inserted in r#"[-a-z0-9 ,.*&<>()\[\]{}"\\=\né]{0,4}"#,
    ) {
        let at = at.index(spec.len() - removed);
        let text = format!("{}{inserted}{}", &spec[..at], &spec[at + removed..]);
        if let Err(error) = load(&text) {
            prop_assert!(text.get(error.place.unwrap().span).is_some());
        }
    }
}

#[test]
fn only_what_decides_the_values_makes_another_problem() {
    let scale = include_str!("../../tests/fixtures/scale.toml");
    let problem = |from: &str, to: &str| {
        assert!(scale.contains(from), "{from}");
        load(&scale.replace(from, to)).unwrap().bench.problem
    };
    let original = problem("", "");
    for (from, to) in [
        ("Scale a vector", "Double it"),
        ("scale.cpp", "scale.cu"),
        ("[10, 1000]", "7"),
    ] {
        assert_eq!(problem(from, to), original, "{to}");
    }
    for (from, to) in [
        ("2 * x", "3 * x"),
        ("1e-3", "1e-4"),
        ("absolute", "relative"),
        ("2.0]", "3.0]"),
        ("uniform", "normal"),
        ("100000", "100001"),
        ("[\"n\"]", "[\"2 * n\"]"),
    ] {
        assert_ne!(problem(from, to), original, "{to}");
    }
}
