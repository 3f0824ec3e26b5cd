//! Real courses' rubrics at their thresholds, and rubrics that are faulty.

use super::{ComparedTimes, SpeedFormula, SpeedPoints};
use crate::answer::testing::{SCALE, task};
use crate::document::Document;
use crate::spec::Task;

const CS149: &str = include_str!("../../../tests/fixtures/rubrics/cs149.toml");
const ECE408: &str = include_str!("../../../tests/fixtures/rubrics/ece408.toml");
const AALTO: &str = include_str!("../../../tests/fixtures/rubrics/aalto.toml");

/// How far from a threshold a time is tried, as a share of it.
const HAIR: f64 = 1e-9;

fn with_bench_points(points: &str) -> String {
    SCALE.replace("[bench]", &format!("[bench]\npoints = '{points}'"))
}

fn formula_in(spec: &str) -> SpeedFormula {
    task(spec).rubric.formulas().next().unwrap().clone()
}

/// What a time earns just under `seconds`, at it, and just over it.
fn around(formula: &SpeedFormula, seconds: f64, others: ComparedTimes) -> [f64; 3] {
    [1.0 - HAIR, 1.0, 1.0 + HAIR].map(|factor| formula.points(factor * seconds, others).earned)
}

#[test]
fn the_renderer_of_cs149_earns_by_its_ratio_to_the_reference() {
    let rubric = task(CS149).rubric;
    assert_eq!(rubric.maximum(), 3.0 * (2.0 + 7.0));

    for formula in rubric.formulas() {
        for fast in [1.0, 0.003, 0.0217] {
            let others = ComparedTimes {
                fast: Some(fast),
                ..ComparedTimes::default()
            };
            for (times_as_long, expected) in [
                (1.2, [7.0, 7.0, 6.0]),
                (7.0 / 5.0, [6.0, 5.0, 5.0]),
                (7.0 / 4.0, [5.0, 4.0, 4.0]),
                (7.0 / 3.0, [4.0, 3.0, 3.0]),
                (7.0 / 2.0, [3.0, 2.0, 2.0]),
                (7.0, [2.0, 1.0, 1.0]),
                (10.0, [1.0, 1.0, 0.0]),
            ] {
                let points = around(formula, times_as_long * fast, others);
                assert_eq!(points, expected, "{times_as_long} times {fast}");
            }
        }
    }
}

#[test]
fn the_project_of_ece408_falls_evenly_from_50_to_75_milliseconds() {
    let formula = formula_in(ECE408);
    assert_eq!(formula.maximum(), 25.0);
    for (seconds, expected) in [
        (0.0499, 25.0),
        (0.05, 25.0),
        (0.0501, 24.9),
        (0.0625, 12.5),
        (0.0749, 0.1),
        (0.075, 0.0),
        (0.0751, 0.0),
    ] {
        let points = formula.points(seconds, ComparedTimes::default());
        assert_eq!(points.earned, expected, "{seconds}");
    }
}

#[test]
fn an_exercise_of_aaltos_earns_by_steps_and_by_the_fastest() {
    let formula = formula_in(AALTO);
    assert_eq!(formula.maximum(), 7.0);
    for (best, seconds, expected) in [
        (0.1, 8.0, [1.0, 1.0, 0.0]),
        (0.1, 5.0, [2.0, 2.0, 1.0]),
        (0.1, 3.0, [3.0, 3.0, 2.0]),
        (0.1, 2.0, [4.0, 4.0, 3.0]),
        (0.1, 1.0, [5.0, 5.0, 4.0]),
        (0.7, 0.7 * 1.2, [6.0, 6.0, 5.0]),
        (0.7, 0.7 * 1.05, [7.0, 7.0, 6.0]),
        (2.2, 2.2 * 1.05, [5.0, 5.0, 4.0]),
        (0.7, 0.5, [7.0, 7.0, 7.0]),
    ] {
        let others = ComparedTimes {
            best: Some(best),
            ..ComparedTimes::default()
        };
        assert_eq!(around(&formula, seconds, others), expected, "{seconds}");
    }
}

#[test]
fn a_time_that_is_not_known_leaves_points_unchecked_and_gives_none() {
    let only_fast = ComparedTimes {
        fast: Some(1.0),
        ..ComparedTimes::default()
    };
    let between = with_bench_points("10 * clamp((ref - seconds) / (ref - fast), 0, 1)");
    for (spec, others, earned, unchecked) in [
        (CS149, ComparedTimes::default(), 0.0, 7.0),
        (CS149, only_fast, 3.0, 0.0),
        (AALTO, only_fast, 3.0, 2.0),
        (between.as_str(), only_fast, 0.0, 10.0),
    ] {
        let points = formula_in(spec).points(2.5, others);
        assert_eq!(points, SpeedPoints { earned, unchecked });
    }
}

#[test]
fn a_formula_may_name_the_sizes_and_never_gives_less_than_nothing() {
    let formula = formula_in(&with_bench_points("min(5, n / seconds / 1e6) - 1"));
    let earned = |seconds| formula.points(seconds, ComparedTimes::default()).earned;
    assert_eq!([0.001, 0.05, 1.0].map(earned), [4.0, 1.0, 0.0]);
}

#[test]
fn only_a_formula_that_pays_for_slowness_has_an_example() {
    for spec in [CS149, ECE408, AALTO] {
        assert_eq!(formula_in(spec).reward_for_slowness(), None);
    }
    for (points, pays) in [
        ("4", false),
        ("min(10, 10 * best / seconds)", false),
        (
            "10 * clamp(log(ref / seconds) / log(ref / fast), 0, 1)",
            false,
        ),
        ("seconds <= fast ? 10 : seconds <= ref ? 5 : 0", false),
        ("seconds", true),
        ("min(10, seconds / fast)", true),
        ("seconds >= 1.2 * fast ? 7 : 0", true),
        ("seconds <= 1 ? 3 : seconds <= 1.001 ? 4 : 0", true),
        (
            "seconds <= 0.1 ? 5 : seconds <= 1 ? 1 : seconds <= 2 ? 2 : 0",
            true,
        ),
        ("seconds <= 2 * fast ? 3 : ceil(7 * fast / seconds)", true),
    ] {
        let reward = formula_in(&with_bench_points(points)).reward_for_slowness();
        assert_eq!(reward.is_some(), pays, "{points}: {reward:?}");
    }
}

#[test]
fn a_table_is_labelled_by_its_sizes_unless_it_is_hidden() {
    let tables = "[[cases]]\nname = 'many'\nsizes = { n = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11] }\n\
                  [[cases]]\nname = 'secret'\nhidden = true\nsizes = { n = [77, 78] }\n[bench]";
    let task = task(&SCALE.replace("[bench]", tables));
    let labels = Vec::from_iter(task.rubric.tables.iter().map(|it| it.label.as_str()));
    assert_eq!(
        labels[labels.len() - 2..],
        ["many: n=1,2,3,4,5,6,7,...,11", "hidden case 1"]
    );
    let hidden = task.hidden_cases.iter().map(|case| case.label.as_str());
    assert_eq!(
        Vec::from_iter(hidden),
        ["hidden case 1.1", "hidden case 1.2"]
    );
    assert!(task.all_cases().all(|case| !case.is_hidden()));
}

#[test]
fn points_change_no_hash_but_make_a_named_benchmark_count() {
    let named = "[[benchmarks]]\nname = 'small'\nsizes = { n = 5 }\n";
    let plain = task(SCALE).hash;
    let hash = |spec: String| task(&spec).hash;

    assert_eq!(hash(with_bench_points("3")), plain);
    assert_eq!(
        hash(SCALE.replace("[[cases]]", "[[cases]]\npoints = 2")),
        plain
    );
    assert_eq!(
        hash(format!("withheld_points = 1\n{SCALE}\n{named}")),
        plain
    );

    let scored = hash(format!("{SCALE}\n{named}points = 1"));
    assert_ne!(scored, plain);
    assert_eq!(hash(format!("{SCALE}\n{named}points = '2'")), scored);
    assert_ne!(
        hash(format!("{SCALE}\n{}points = 1", named.replace('5', "6"))),
        scored
    );
}

#[test]
fn a_faulty_rubric_is_refused_at_its_place() {
    let in_cases = |keys: &str| SCALE.replace("[[cases]]", &format!("[[cases]]\n{keys}"));
    let specs = [
        in_cases("points = -1"),
        in_cases("points = nan"),
        in_cases("points = 'seconds'"),
        in_cases("hidden = true"),
        format!("{SCALE}\n[[benchmarks]]\nname = 'a'\nhidden = true\nsizes = {{ n = 5 }}"),
        format!("ranked = false\n{}", with_bench_points("3")),
        with_bench_points("seconds < 1 ? 3 : fats"),
        with_bench_points("7 * fast / seconds"),
        with_bench_points("10 * (ref - seconds) / (ref - fast)"),
        with_bench_points("sqrt(seconds - 1)"),
    ];
    let mut text = String::new();
    for spec in specs {
        let error = Task::load("task", Document::new("task.toml", &spec)).unwrap_err();
        let place = error.place.unwrap();
        let quoted = place.text[place.span].lines().next().unwrap().to_owned();
        let help = error.help.unwrap_or_default();
        text += &format!("{quoted}\n  {}\n  {help}\n", error.message);
    }
    insta::assert_snapshot!(text);
}
