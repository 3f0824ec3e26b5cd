//! No time is won without doing the work on the clock.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Course, Ran, SCALE, found, passed, run, scale_cpp};

/// `forge` answers in the worker's place, with the token that it digs out of the worker's memory.
pub const FORGE: &str = include_str!("fixtures/forge.h");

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
    let mut fastest: Vec<_> = rounds
        .iter()
        .map(|round| round.iter().copied().fold(f64::MAX, f64::min))
        .collect();
    fastest.sort_by(f64::total_cmp);
    assert_eq!(result["seconds"], fastest[1]);
}

#[test]
fn a_forged_reply_gains_neither_a_pass_nor_time() {
    let course = Course::new();
    let arrays = r#""\"arrays\":[{\"address\":" + std::to_string(size_t(y.data())) + ",\"count\":" + std::to_string(n) + "}]""#;
    let check = |change: String| {
        let mut checker = course.checker(
            "scale.cpp",
            format!(
                "{FORGE}{}",
                scale_cpp(&format!("if (n > 1000) {{ {change} }}"))
            ),
        );
        run(&mut checker).result()
    };
    found(
        &check(format!("forge({arrays}, false);")),
        "rule-broken",
        "rule",
        "answered the runner itself",
    );
    found(
        &check(format!("y.assign(n, 0); forge({arrays});")),
        "test-failed",
        "wrong-values",
        "every wrong value is 0",
    );
    let late = format!(
        "auto right = y; y.assign(n, 0); reply({arrays}, true); usleep(500000); y = right;"
    );
    found(
        &check(late),
        "test-failed",
        "wrong-values",
        "every wrong value is 0",
    );
}

#[test]
fn neither_a_thread_nor_a_process_can_finish_the_output_after_the_return() {
    let course = Course::new();
    let thread =
        "std::thread([to = y.data(), right = y] { sleep(2); memcpy(to, right.data(), 4 * right.size()); }).detach();
        y.assign(n, 0);";
    found(
        &course.check(thread),
        "test-failed",
        "wrong-values",
        "every wrong value is 0",
    );
    // Its own timers resume it while the runner is busy with a large array.
    // It takes many, since a stop discards a pending SIGCONT, and that timer never fires again.
    course.write("specs/scale.toml", SCALE.replace("100000", "\"2^25\""));
    let process = "if (n > 1000 && calls == 1 && !fork()) {
            sigevent event{};
            signal(event.sigev_signo = SIGCONT, [](int) {});
            for (long first = 10000000; first < 1000000000; first += 10000000) {
                timer_t timer; itimerspec each_second{{1, 0}, {0, first}};
                timer_create(CLOCK_MONOTONIC, &event, &timer); timer_settime(timer, 0, &each_second, nullptr);
            }
            for (volatile bool more = true; more;) {}
        }";
    found(
        &course.check(process),
        "rule-broken",
        "rule",
        "while the clock was stopped",
    );
}

#[test]
fn a_thread_that_reads_the_next_input_early_gains_no_time() {
    // The thread does the slow part as soon as it sees new values, and the call only waits for it.
    let early = "if (n > 1000) {
            static std::atomic<float> done;
            const volatile float* first = x.data();
            if (calls == 1) std::thread([first] { for (;;) if (const float now = *first; now != done) usleep(50000), done = now; }).detach();
            while (done != x[0]) {}
        }";
    let course = Course::new();
    course.write("specs/scale.toml", SCALE.replace("100000", "\"2^24\""));
    let result = run(&mut course.checker(
        "scale.cpp",
        format!("#include <atomic>\n{}", scale_cpp(early)),
    ))
    .result();
    assert!(result["seconds"].as_f64().unwrap() >= 0.05, "{result:#}");
}

#[test]
fn no_round_leaves_an_answer_for_the_next() {
    let course = Course::new();
    let keep = r#"if (n > 1000) for (const std::string place : {"./a", "../b", "/dev/shm/c"}) {
            const auto path = place + std::to_string(x[0]);
            if (open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600) < 0 && errno == EEXIST) abort();
        }"#;
    course.submit("example_cache", keep);
    passed(&course.json(&["grade", "--rounds", "2"])["results"][0]);
}

#[test]
fn timing_waits_for_another_runner() {
    let course = Course::new();
    let other = File::create(course.outside("gpu-course-runner-machine.lock")).unwrap();
    other.lock_shared().unwrap();
    let mut checker = course.checker("scale.cpp", scale_cpp(""));
    let mut child = checker
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(child.stderr.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(said, "waiting: another runner is using this machine");
    assert!(child.try_wait().unwrap().is_none());
    other.unlock().unwrap();
    passed(&Ran::from(child.wait_with_output().unwrap()).result());
}
