//! Marks by points: for cases and for speed, with the best attempt, late work, and no GPU.

use serde_json::{Value, json};

use crate::support::*;

/// A change with which the source is right at the small size alone.
const WRONG_WHEN_LARGE: &str = "if (n > 100) y.clear();";

/// The spec of `scale` with these tables in place of its cases, and these keys in its `[bench]`.
pub fn with_rubric(spec: &str, tables: &str, bench: &str) -> String {
    let (start, _) = spec.split_once("[[cases]]").unwrap();
    format!("{start}{tables}\n[bench]\nsizes = {{ n = 100000 }}\n{bench}\n")
}

const TWO_AND_THREE: &str = "
[[cases]]
points = 2
sizes = { n = [1, 10] }

[[cases]]
points = 3
sizes = { n = 1000 }
";

fn course_with(bench: &str) -> Course {
    let course = Course::new();
    course.set_spec(&with_rubric(SCALE, TWO_AND_THREE, bench));
    course
}

/// Noon on this day of January 2020, which is when tests commit.
fn day(number: usize) -> String {
    format!("2020-01-{number:02}T12:00:00Z")
}

fn slow(milliseconds: u32) -> String {
    format!("usleep({milliseconds} * 1000);")
}

/// Each case of a result in JSON, as in `n=1000 test-failed 0/3`.
pub fn scorecard(result: &Value) -> Vec<String> {
    let line = |case: &Value| {
        let [label, verdict] = ["case", "verdict"].map(|key| case[key].as_str().unwrap());
        let [points, most] = ["points", "max_points"].map(|key| case[key].as_f64().unwrap());
        format!("{label} {verdict} {points}/{most}")
    };
    result["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

/// Each student's total, as in `ann=5 bob=2`.
pub fn scores(course: &Course) -> String {
    let report = course.json("report");
    let students = report["students"].as_array().unwrap().iter();
    let score = |it: &Value| {
        format!(
            "{}={}",
            it["student"].as_str().unwrap(),
            it["score"].as_f64().unwrap()
        )
    };
    Vec::from_iter(students.map(score)).join(" ")
}

#[test]
fn each_table_earns_its_points_and_editing_them_regrades_nobody() {
    let course = course_with("");
    course.submit("ann", RIGHT);
    course.submit("bob", WRONG_WHEN_LARGE);
    course.write(format!("{SCALE_FOLDER}/cat/scale.cpp"), UNCOMPILABLE);
    course.grade();
    assert_eq!(scores(&course), "ann=5 bob=2 cat=0");
    assert_eq!(course.json("report")["tasks"][0]["maximum"], 5.0);

    let edited = TWO_AND_THREE.replace("points = 2", "points = 0.5");
    course.set_spec(&with_rubric(SCALE, &edited, "points = 1"));
    let results = course.grade();
    assert!(
        results
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["fresh"] == false)
    );
    assert_eq!(scores(&course), "ann=4.5 bob=0.5 cat=0");

    course.add_settings("scoring = { rank_points = 10, weights.scale = 2 }");
    assert_eq!(scores(&course), "ann=29 bob=1 cat=0");
}

#[test]
fn a_student_reads_the_rubric_and_what_their_code_would_earn() {
    let course = course_with("points = 'seconds <= 1.5 * fast ? 4 : 0'");
    course.add_settings("scoring = { counts = 'best', late = 0.5 }");
    let shown = course.succeeds("show scale").out;
    let rubric = &shown[shown.find("Points\n").unwrap()..shown.find("Rules").unwrap()];

    let failed = course.cpp_checker(WRONG_WHEN_LARGE).run().exited(1).out;
    let table = &failed[failed.find('┌').unwrap()..];
    insta::assert_snapshot!("points_for_a_student", format!("{rubric}{table}"));

    // This machine has no FAST to compare with.
    let result = course.check(RIGHT);
    assert_eq!([&result["points"], &result["unchecked_points"]], [5.0, 4.0]);

    course.write("kernels/scale/fast/scale.cpp", scale_cpp(&slow(100)));
    assert_eq!(course.check(RIGHT)["points"], 9.0);
}

#[test]
fn every_case_that_can_earn_points_runs_after_a_time_out() {
    let advisory = "[[cases]]\nadvisory = true\npoints = 1\nsizes = { n = 2 }\n";
    let course = Course::new();
    course.set_spec(&with_rubric(
        SCALE,
        &format!("{TWO_AND_THREE}{advisory}"),
        "points = 4",
    ));
    course.add_settings("limits.seconds = 1");
    let result = course.check("while (n == 1) pause();");
    assert_eq!(
        scorecard(&result),
        [
            "n=1,10 too-slow 0/2",
            "n=1000 passed 3/3",
            "n=2 passed 1/1",
            "benchmark: n=100000 not-checked 0/4"
        ]
    );
    assert_eq!(result["unchecked_points"], 0.0);
}

#[test]
fn points_that_are_added_later_regrade_only_those_who_lack_a_result() {
    let course = Course::new();
    course.submit("ann", RIGHT);
    course.submit("bob", WRONG_WHEN_LARGE);
    course.grade();

    // The advisory case never ran for the submission that had failed.
    course.set_spec(&SCALE.replace("[[cases]]", "[[cases]]\npoints = 1"));
    assert_eq!(course.board("pending"), "false true");
    let results = course.grade();
    assert_eq!([&results[0]["fresh"], &results[1]["fresh"]], [false, true]);
    assert_eq!(scores(&course), "ann=2 bob=1");
}

#[test]
fn code_that_breaks_a_rule_earns_nothing_even_if_it_fails_first() {
    let course = course_with("[rules]\nrequire = ['openmp']");
    for change in [RIGHT, WRONG_WHEN_LARGE] {
        let result = course.check(change);
        assert_eq!(result["cases"][0]["verdict"], "passed");
        assert_eq!(result["points"], 0.0, "{change}");
    }
}

#[test]
fn points_that_are_added_later_do_not_let_failing_code_escape_a_rule() {
    let rule = "[rules]\nrequire = ['openmp']";
    let as_a_race = TWO_AND_THREE.replace("points", "# points");
    let course = Course::new();
    course.set_spec(&with_rubric(SCALE, &as_a_race, rule));
    course.submit("bob", WRONG_WHEN_LARGE);
    course.grade();

    course.set_spec(&with_rubric(SCALE, TWO_AND_THREE, rule));
    assert_eq!(course.board("pending"), "true");
    course.grade();
    assert_eq!(scores(&course), "bob=0");
    assert_eq!(course.grade()[0]["fresh"], false);
}

#[test]
fn speed_earns_points_at_several_sizes_against_fast_and_the_best() {
    let named = "[[benchmarks]]\nname = 'small'\nsizes = { n = [5, 6] }\n\
                 points = 'seconds <= best + 0.05 ? 1 : 0'";
    let course = course_with(&format!("points = 'seconds <= fast ? 10 : 0'\n{named}"));
    course.submit("ann", RIGHT);
    course.submit("bob", &format!("if (n == 5) {}", slow(150)));
    course.submit("cat", "if (n == 6) y.clear();");
    course.submit_in("evening", "dan", &slow(150));
    course
        .run("grade")
        .refused("depend on `fast`, and the course has none");

    course.write("kernels/scale/fast/scale.cpp", scale_cpp(&slow(50)));
    let results = course.grade();
    assert_eq!(scores(&course), "ann=17 bob=16 cat=5 dan=7");
    assert_eq!(
        scorecard(&results[3])[2..],
        [
            "benchmark: n=100000 passed 0/10",
            "small: n=5 passed 0/1",
            "small: n=6 test-failed 0/1"
        ]
    );

    // Without FAST's time nobody's points for it are known, and nobody is told that they lost them.
    course.write("kernels/scale/fast/scale.cpp", scale_cpp(WRONG));
    let warned = course.succeeds("grade").err;
    assert!(
        warned.contains("and 2 more could not be checked"),
        "{warned}"
    );
    assert_eq!(scores(&course), "ann=7 bob=6 cat=5 dan=7");
}

#[test]
fn published_times_at_a_threshold_earn_what_the_rule_says() {
    let course = Course::new();
    course.set_spec(include_str!("fixtures/rubrics/aalto.toml"));
    let mut page = String::from("## scale\n|Group|Name|Result|Rank|\n|-|-|-|-|\n");
    for (name, seconds) in [
        ("a", 0.7),
        ("b", 0.735),
        ("c", 0.7351),
        ("d", 0.84),
        ("e", 0.8401),
    ] {
        page += &format!("|default|{name}|{seconds}|1|\n");
    }
    course.write("old.md", page);
    course.succeeds("import old.md");
    assert_eq!(scores(&course), "a=7 b=7 c=6 d=6 e=5");
}

#[test]
fn the_attempt_that_counts_follows_the_policy_and_not_the_days_of_grading() {
    let course = course_with("");
    course.git("init --initial-branch main");
    course.hand_in("ann", RIGHT, 1);
    course.hand_in("bob", WRONG_WHEN_LARGE, 1);
    course.hand_in("ann", WRONG_WHEN_LARGE, 2);
    course.hand_in("bob", RIGHT, 6);
    course.hand_in("cat", RIGHT, 7);
    course.hand_in("ann", WRONG, 8);
    course.hand_in("dan", RIGHT, 20);

    let deadline = format!("deadlines.scale = {}", day(5));
    let late = "scoring.late = '1 - 0.1 * ceil(days)'";
    let best = "scoring.counts = 'best'";
    let extension = format!(
        "[[overrides]]\ntask = 'scale'\nstudent = 'dan'\nreason = 'ill'\ndeadline = {}",
        day(17)
    );
    for (settings, expected) in [
        (vec![], "ann=2 bob=2 cat=0 dan=0"),
        (vec![best], "ann=5 bob=2 cat=0 dan=0"),
        (vec![late], "ann=0 bob=4.5 cat=4 dan=0"),
        (vec![best, late], "ann=5 bob=4.5 cat=4 dan=0"),
        (vec![best, late, &extension], "ann=5 bob=4.5 cat=4 dan=3.5"),
    ] {
        course.configure(&format!("{deadline}\n{}", settings.join("\n")));
        course.grade();
        assert_eq!(scores(&course), expected, "{settings:?}");
    }

    let history = course.json("history bob");
    let attempts = history["history"][0]["attempts"].as_array().unwrap();
    let facts = attempts
        .iter()
        .map(|it| json!([it["points"], it["counts"], it["lateness"]]));
    assert_eq!(
        Vec::from_iter(facts),
        [
            json!([2.0, false, null]),
            json!([5.0, true, { "days": 1.0, "share": 0.9 }])
        ]
    );
}

#[test]
fn late_work_in_a_race_earns_its_share_and_moves_nobody() {
    let course = Course::new();
    course.git("init --initial-branch main");
    course.hand_in("ann", &slow(50), 1);
    course.hand_in("bob", RIGHT, 6);
    course.configure(&format!("scoring.late = 0.5\ndeadlines.scale = {}", day(5)));
    course.grade();
    assert_eq!(course.board("rank"), "1 2");
    assert_eq!(course.board("position"), "1 1");
    assert_eq!(scores(&course), "ann=64 bob=31.5");

    course.add_settings("roster.ann.withdrawn = true");
    assert_eq!(course.board("rank"), "2");
}

#[test]
fn an_imported_pass_can_be_the_best_attempt() {
    let course = course_with("");
    course.add_settings("scoring.counts = 'best'");
    let page = "## scale\n|Group|Name|Result|Rank|\n|-|-|-|-|\n|default|ann|0.5|1|\n";
    course.write("old.md", page);
    course.succeeds("import old.md");
    course.submit("ann", WRONG_WHEN_LARGE);
    course.grade();
    assert_eq!(scores(&course), "ann=5");
}

#[test]
fn a_course_with_no_gpu_records_the_emulators_verdicts_and_points() {
    let large = "[[cases]]\npoints = 7\nsizes = { n = '2^26' }\n";
    let tables = format!("{TWO_AND_THREE}{large}");
    let course = Course::for_cuda();
    course.set_spec(&with_rubric(
        &scale_for_cuda(),
        &tables,
        "points = 'fast > seconds'",
    ));
    course.configure("device = 'emulator'");
    for (name, change) in [("ann", RIGHT), ("bob", "if (n == 1000) return {};")] {
        course.write(format!("{SCALE_FOLDER}/{name}/scale.cu"), scale_cu(change));
    }

    let results = course.grade();
    assert_eq!(results[0]["provisional"], false);
    assert_eq!(scores(&course), "ann=5 bob=2");
    assert_eq!(course.board("emulated"), "true true");
    assert_eq!(course.json("report")["tasks"][0]["maximum"], 5.0);
    let table = course.succeeds("report").out;
    table.assert_has("scale, emulated").assert_lacks("Seconds");
    assert!(course.read("results/README.md").contains("on the emulator"));
    course
        .run("grade --device gpu")
        .refused("no GPU's verdicts are recorded");

    // They hold on any machine, but not once the course has a GPU.
    course.add_settings("threads = 1");
    assert_eq!(course.grade()[0]["fresh"], false);
    course.configure("");
    assert_eq!(course.board("pending"), "true true");
}

#[test]
fn what_the_emulator_lacks_is_unchecked_whenever_it_is_graded_and_is_not_graded_again() {
    // The large case needs an instruction that the emulator lacks.
    let lacking = |change: &str| {
        let kernel = r#"__global__ void odd() { asm volatile("pmevent 1;"); }"#;
        let change = format!("if (n == 1000) odd<<<1, 1>>>(); {change}");
        format!("{kernel}\n{}", scale_cu(&change))
    };
    let course = Course::for_cuda();
    course.set_spec(&with_rubric(&scale_for_cuda(), TWO_AND_THREE, ""));
    course.configure("device = 'emulator'");
    let submit = |name: &str, source: &str| {
        course.write(format!("{SCALE_FOLDER}/{name}/scale.cu"), source);
    };
    submit("ann", &scale_cu("if (n == 1000) return {};"));
    course.grade();
    submit("ann", &lacking(RIGHT));
    submit("bob", &lacking(RIGHT));
    submit("cat", &lacking("if (n == 1) return {};"));
    course.grade();

    for (counts, expected) in [
        ("latest", "ann=0 bob=0 cat=0"),
        ("best", "ann=2 bob=0 cat=0"),
    ] {
        course.configure(&format!("device = 'emulator'\nscoring.counts = '{counts}'"));
        assert_eq!(scores(&course), expected);
        assert_eq!(course.board("pending"), "false false false");
        let graded = course.succeeds("grade");
        assert!(graded.out.contains("0 graded, 1 unchanged, 2 not checked"));
        assert!(graded.err.contains("`ann` and 2 more could not be checked"));
    }
}

#[test]
fn lint_finds_a_formula_that_pays_for_being_slower() {
    let course = course_with("points = 'seconds >= 0.5 ? 4 : 1'");
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    let printed = course.run("lint").exited(1).out;
    let words = "pays more for being slower: 0.49999950 s earns 1, and 0.50000000 s earns 4";
    assert!(printed.contains(words), "{printed}");
}

#[test]
fn lint_warns_of_points_that_the_starter_earns() {
    let course = Course::new();
    course.set_spec(&SCALE.replace("advisory = true", "advisory = true\npoints = 2"));
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    let printed = course.succeeds("lint").out;
    assert!(
        printed.contains("earns 2 points, though it does nothing"),
        "{printed}"
    );
}
