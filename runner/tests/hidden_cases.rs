//! Hidden cases count, and nothing that a student can read tells of them.

use std::fs;
use std::path::Path;

use crate::points::{scorecard, scores, with_rubric};
use crate::support::*;

const NAME: &str = "secret_name";
const SIZE: &str = "48611";

const TABLES: &str = "
[[cases]]
points = 2
sizes = { n = 10 }

[[cases]]
name = 'secret_name'
hidden = true
points = 3
sizes = { n = [3, 48611] }
";

/// It prints the largest size that it has seen, wherever it could have kept that, and then fails.
const TELLTALE: &str = r#"
    static size_t seen = 0;
    char file[4096];
    snprintf(file, sizeof file, "%s/seen", getenv("TMPDIR"));
    if (FILE* kept = fopen(file, "r")) (void)!fscanf(kept, "%zu", &seen);
    if (n > 1000 && n < 100000) seen = n;
    if (FILE* kept = fopen(file, "w")) fprintf(kept, "%zu", seen), fclose(kept);
    printf("I saw %zu\n", seen), fflush(stdout);
    if (n > 1000) y.assign(n, seen);
"#;

fn course_for(spec: &str) -> Course {
    let course = Course::new();
    course.set_spec(&with_rubric(spec, TABLES, ""));
    course
}

/// Commits the course on `main`, and then bob's `change` on the branch `work`.
fn open_pull_request(course: &Course, change: &str) {
    course.git("init --initial-branch main");
    course.commit_on(1);
    course.git("switch --create work");
    course.hand_in("bob", change, 2);
}

#[track_caller]
fn assert_tells_nothing(text: &str) {
    // The same digits may stand inside a time or a hash by chance.
    let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '.');
    let has_size = words.any(|word| word.split('.').next() == Some(SIZE));
    assert!(!text.contains(NAME) && !has_size, "{text}");
}

fn text_of_all_files(path: &Path) -> String {
    if path.is_file() {
        return String::from_utf8_lossy(&fs::read(path).unwrap()).into();
    }
    let entries = fs::read_dir(path).unwrap();
    entries
        .map(|entry| text_of_all_files(&entry.unwrap().path()))
        .collect()
}

#[test]
fn a_hidden_case_counts_and_only_the_staff_can_see_why_it_failed() {
    let course = course_for(SCALE);
    open_pull_request(&course, TELLTALE);

    let reviewed = course
        .run("pr --base main --annotations --junit pr.xml --verbose")
        .exited(1);
    assert_tells_nothing(&(reviewed.out + &reviewed.err + &course.read("pr.xml")));
    course.git("switch main");
    course.git("merge work");

    for line in [
        "grade --verbose",
        "grade --format json",
        "show scale",
        "show scale --format json",
        "history bob --log",
        "history bob --format json",
        "report --format site",
    ] {
        let printed = course.succeeds(line);
        assert_tells_nothing(&(printed.out + &printed.err));
    }
    for folder in ["results", "site"] {
        assert_tells_nothing(&text_of_all_files(&course.path(folder)));
    }
    assert_eq!(scores(&course), "bob=2");

    let result = course.outcome("check scale --student bob");
    assert_eq!(
        scorecard(&result)[..2],
        ["n=10 passed 2/2", "hidden case 1 test-failed 0/3"]
    );
    assert_tells_nothing(&result.to_string());
    assert_tells_nothing(
        &course
            .run("check scale --student bob --case nope")
            .exited(2)
            .err,
    );
    assert_tells_nothing(&course.run("bench scale --case nope").exited(2).err);

    let repeat = result["findings"][0]["repeat"].as_str().unwrap();
    let revealed = course
        .run(repeat.trim_start_matches("runner "))
        .exited(1)
        .out;
    for words in ["the hidden case is secret_name: n=48611", "I saw 48611"] {
        assert!(revealed.contains(words), "{revealed}");
    }
}

#[test]
fn nothing_lasts_from_a_hidden_case_to_the_benchmark() {
    let course = course_for(SCALE);
    let only_when_timed = TELLTALE.replace("if (n > 1000) y", "if (n == 100000) y");
    let result = course.check(&only_when_timed);
    assert_eq!(result["points"], 5.0);
    assert_eq!(result["findings"][0]["log"], "I saw 0");
}

#[test]
fn the_emulator_tells_nothing_of_a_hidden_case() {
    let course = course_for(&scale_for_cuda());
    let [right, wrong] =
        [RIGHT, "if (n > 1000 && n < 100000) threads = 2000;"].map(|it| course.emulate(it));
    assert_eq!([&right["points"], &wrong["points"]], [5.0, 2.0]);
    assert_eq!(right["emulation"]["ran"], serde_json::json!(["n=10"]));
    assert_eq!(wrong["findings"][0]["line"], serde_json::Value::Null);
    assert_tells_nothing(&format!("{right}{wrong}"));
}

#[test]
fn a_fault_of_the_spec_in_a_hidden_case_does_not_quote_it() {
    let course = course_for(&SCALE.replace("2 * x[i]", "sqrt(40000 - i) * 0 + 2 * x[i]"));
    course.submit("ann", RIGHT);
    let refused = course
        .run("check scale --student ann --quick")
        .refused("fails in hidden case 1");
    assert_tells_nothing(&refused.err);
    let revealed = course
        .run("check scale --student ann --quick --hidden")
        .exited(2);
    assert!(revealed.err.contains(SIZE), "{revealed:?}");
}

#[test]
fn a_pull_request_does_not_quote_a_faulty_spec_with_hidden_cases() {
    for (right, faulty) in [("48611] }", "48611], m = 3 }"), ("48611] }", "48611")] {
        let course = Course::new();
        course.set_spec(&with_rubric(SCALE, &TABLES.edited(right, faulty), ""));
        open_pull_request(&course, RIGHT);

        let refused = course
            .run("pr --base main --junit pr.xml --verbose")
            .refused("the staff can run `runner lint`");
        assert!(refused.err.contains("scale.toml"), "{refused:?}");
        assert_tells_nothing(&(refused.out + &refused.err + &course.read("pr.xml")));
    }
}

#[test]
fn a_script_leaves_no_file_from_a_hidden_case() {
    let hidden = "[[cases]]\nhidden = true\nsizes = { n = 4861 }\n[bench]";
    let course = Course::with_spec(&SPLIT.edited("[bench]", hidden));
    // Its folder of JIT caches lasts from one process to the next.
    let keeps_sizes = "import os; path = os.environ['TRITON_CACHE_DIR'] + '.seen'; \
                       print(n, file=open(path, 'a'), flush=True); \
                       assert n != 5000, open(path).read().split()";
    let result = course
        .python_checker(SPLIT_PY.edited("pass", keeps_sizes))
        .outcome();
    let told = result["findings"].to_string();
    assert!(told.contains("'10'") && !told.contains("4861"), "{told}");
}
