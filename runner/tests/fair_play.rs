//! No time is won without doing the work on the clock.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Course, Ran, column, found, passed, scale_cpp};

#[test]
fn a_replayed_answer_fails() {
    let result = Course::new().check("static std::vector<float> kept; if (kept.size() != n) kept = y; y = kept;");
    found(&result, "test-failed", "wrong-values", "this was call 2");
}

#[test]
fn no_process_sees_the_same_values_twice() {
    let course = Course::new();
    course.submit(
        "example_cache",
        "static std::vector<std::vector<float>> seen;
         for (auto& old : seen) if (n && old == x) abort();
         seen.push_back(x);",
    );
    let result = &course.json(&["grade", "--rounds", "3"])["results"][0];
    passed(result);
    let rounds: Vec<Vec<f64>> = serde_json::from_value(result["samples"].clone()).unwrap();
    assert_eq!(rounds.iter().map(Vec::len).collect::<Vec<_>>(), [4, 4, 4]);
    let mut fastest: Vec<_> = rounds.iter().map(|round| round.iter().copied().fold(f64::MAX, f64::min)).collect();
    fastest.sort_by(f64::total_cmp);
    assert_eq!(result["seconds"], fastest[1]);
}

#[test]
fn every_timed_call_is_checked() {
    let course = Course::new();
    for call in 1..=5 {
        course.submit(&format!("example_{call}"), &format!("if (n > 1000 && calls == {call}) y[n / 2] = 0;"));
    }
    assert_eq!(column(&course.json(&["grade"])["results"], "verdict"), ["test-failed"; 5].join(" "));
}

#[test]
fn a_forged_reply_is_judged_by_what_is_in_memory() {
    let result = Course::new().check(
        r#"y.assign(n, 0);
        for (int fd = 3; fd < 16; ++fd) {
            struct stat about;
            if (fstat(fd, &about) || !S_ISSOCK(about.st_mode)) continue;
            dprintf(fd, "{\"Returned\":{\"arrays\":[{\"address\":%zu,\"count\":%zu}]}}\n", size_t(y.data()), n);
        }
        pause();"#,
    );
    found(&result, "test-failed", "wrong-values", "every wrong value is 0");
}

#[test]
fn a_thread_cannot_finish_the_output_after_the_return() {
    let course = Course::new();
    let late =
        "std::thread([to = y.data(), right = y] { sleep(2); memcpy(to, right.data(), 4 * right.size()); }).detach();
                y.assign(n, 0);";
    let mut checker = course.checker("scale.cpp", format!("#include <thread>\n{}", scale_cpp(late)));
    found(&crate::support::run(&mut checker).result(), "test-failed", "wrong-values", "every wrong value is 0");
}

#[test]
fn timing_waits_for_another_runner() {
    let course = Course::new();
    let other = File::create(course.outside("gpu-course-runner-machine.lock")).unwrap();
    other.lock_shared().unwrap();
    let mut checker = course.checker("scale.cpp", scale_cpp(""));
    let mut child = checker.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(said, "waiting: another runner is using this machine");
    assert!(child.try_wait().unwrap().is_none());
    other.unlock().unwrap();
    passed(&Ran::from(child.wait_with_output().unwrap()).result());
}
