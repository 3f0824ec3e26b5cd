//! `runner cache`: listing and pruning.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Course, Json, RIGHT, Run, Text, gxx_that};

const TOOLKIT_FILE: &str = "toolkits/13.4.3/nvidia/cu13/bin/nvcc";
const RESULTS_FILE: &str = "provisional-1/course/ledger/scale/a.jsonl";
const BUILT_FILE: &str = "builds/0123456789abcdef0123456789abcdef";

/// The runner, with a cache that no other test uses.
fn runner(course: &Course, line: &str) -> Command {
    let mut runner = course.runner(line);
    runner.env("RUNNER_CACHE", course.outside("cache"));
    runner
}

fn in_cache(course: &Course, path: &str) -> PathBuf {
    course.outside("cache").join(path)
}

/// A folder beside a cache that has a file of each kind.
fn with_full_cache() -> Course {
    let course = Course::none();
    for (path, bytes) in [
        (TOOLKIT_FILE, 3_000_000),
        ("toolkits/13.0.2/nvidia/cu13/bin/nvcc", 2_000_000),
        (
            "python/0123456789abcdef0123456789abcdef/bin/python3",
            600_000,
        ),
        (BUILT_FILE, 50_000),
        ("git-differences/0123456789abcdef0123456789abcdef", 4_000),
        (RESULTS_FILE, 300),
        ("builds/.runner-killed/tmp/source.o", 20),
    ] {
        course.write(in_cache(&course, path), vec![0; bytes]);
    }
    course
}

#[test]
fn each_part_is_listed_with_its_size() {
    let course = with_full_cache();
    let listing = runner(&course, "cache").json();
    let parts = &listing["parts"];
    assert_eq!(
        parts.column("kind"),
        "toolkit other-toolkits other-pythons builds git-history provisional-results temporary"
    );
    assert_eq!(
        parts.column("bytes"),
        "3000000 2000000 600000 50000 4000 300 20"
    );
    assert_eq!(listing["bytes"], 5_654_320);

    let text = runner(&course, "cache list").succeeds().out;
    text.assert_has("other releases' toolkits (CUDA 13.0.2)")
        .assert_has("50 kB")
        .assert_ends_with("holds 6 MB.\n");
}

#[test]
fn pruning_keeps_what_is_costly_unless_all_is_asked_for() {
    let course = with_full_cache();
    let pruned = runner(&course, "cache prune").json();
    assert_eq!(
        pruned["removed"].column("kind"),
        "other-toolkits other-pythons builds git-history temporary"
    );
    assert_eq!(pruned["parts"], runner(&course, "cache").json()["parts"]);
    course.assert_absent(in_cache(&course, BUILT_FILE));
    assert!(in_cache(&course, TOOLKIT_FILE).is_file());
    assert!(in_cache(&course, RESULTS_FILE).is_file());

    let text = runner(&course, "cache prune --all").succeeds().out;
    text.assert_has("removed the toolkit (CUDA 13.4.3): 3 MB")
        .assert_ends_with("holds nothing.\n");
    course.assert_absent(in_cache(&course, TOOLKIT_FILE));
    course.assert_absent(in_cache(&course, RESULTS_FILE));
}

#[test]
fn what_the_runner_did_not_make_is_never_removed() {
    let course = with_full_cache();
    let mut others = Vec::new();
    for name in ["notes.txt", "builds/thesis.pdf", "toolkits/mine/nvcc"] {
        others.push(course.write(in_cache(&course, name), "mine"));
    }
    others.push(course.write("shared/nvcc", "behind a link"));
    course.link(in_cache(&course, "toolkits/12.9"), course.path("shared"));

    runner(&course, "cache prune --all").succeeds();
    for file in others {
        assert!(file.is_file(), "{} is gone", file.display());
    }
}

#[test]
fn a_cache_that_does_not_exist_is_not_made() {
    let course = Course::none();
    for line in ["cache", "cache prune --all"] {
        let text = runner(&course, line).succeeds().out;
        text.assert_ends_with("holds nothing.\n");
    }
    course.assert_absent(course.outside("cache"));
}

#[test]
fn pruning_waits_for_a_check_that_is_running() {
    let course = Course::new();
    let is_linking = course.outside("is-linking");
    let may_go_on = course.outside("may-go-on");
    let pause = format!("touch {is_linking:?}; until [ -e {may_go_on:?} ]; do sleep 0.05; done");
    let mut check = course
        .cpp_checker(RIGHT)
        .env("RUNNER_CACHE", course.outside("cache"))
        .envs(gxx_that("*-shared*", &pause))
        .args(["--quick", "--no-sandbox", "--format", "json"])
        .start();
    check.wait_until(|| is_linking.exists());

    let log = course.write(course.outside("prune.log"), "");
    let with_log = format!(r#"exec "$@" 2> {log:?}"#);
    let mut prune = runner(&course, "cache prune --format json")
        .under(&["sh", "-c", &with_log, "sh"])
        .start();
    prune.wait_until(|| course.read(&log).has("another runner is using the cache"));

    course.write(&may_go_on, "");
    check.finish().outcome().assert_passed();
    let pruned = prune.finish().exited(0).json();
    assert_eq!(pruned["removed"].column("kind"), "builds");
    assert_eq!(runner(&course, "cache").json()["bytes"], 0);
}
