//! Kills, a full disk and a second runner.

use std::collections::BTreeMap;
use std::time::Instant;
use std::{fs, thread};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::support::{Course, HANGS_WHEN_TIMED, Json, Killed, RIGHT, Run, Text};

/// The text of each student's records, by the name of their file.
fn ledger(course: &Course) -> BTreeMap<String, String> {
    let mut records = BTreeMap::new();
    for entry in fs::read_dir(course.path("results/ledger/scale/students/default")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        if name.ends_with(".jsonl") {
            records.insert(name, course.read(entry.path()));
        }
    }
    records
}

/// Asserts that the ledger has only grown since `before`, and that it and the README are whole.
#[track_caller]
fn assert_nothing_lost(course: &Course, before: &BTreeMap<String, String>) {
    let after = ledger(course);
    for (file, records) in before {
        after[file].assert_starts_with(records);
    }

    // Those whose arrival is noted may not have been examined yet.
    let ranks = course.board("rank").replace("null ", "");
    let descending: Vec<_> = (1..=after.len())
        .rev()
        .map(|rank| rank.to_string())
        .collect();
    assert_eq!(ranks, descending.join(" "));

    let readme = course.read("README.md");
    readme
        .assert_starts_with("Our own words.\n")
        .assert_ends_with("-->\n");
}

#[test]
fn a_hundred_kills_lose_no_result_and_change_no_rank() {
    let course = Course::new();
    course.configure("readme = 'README.md'");
    course.write("README.md", "Our own words.\n");
    course.git("init");
    // Each later student sorts earlier, so that an order by name would show.
    let mut names = (0..99).rev().map(|number| format!("s{number:02}"));
    let mut add_students = |count: usize| {
        for name in names.by_ref().take(count) {
            course.hand_in(&name, RIGHT, 1);
        }
    };
    add_students(3);
    course.succeeds("grade");

    let start = Instant::now();
    course.succeeds("grade --retime");
    let mut length_of_a_run = start.elapsed();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut kills = 0;
    while kills < 100 {
        let before = ledger(&course);
        let grade = course
            .runner("grade --retime")
            .env("TMPDIR", course.outside(""))
            .start();
        let fraction = f64::from(random.next_u32()) / f64::from(u32::MAX);
        thread::sleep(length_of_a_run.mul_f64(fraction));

        // The estimate adapts, so the kills stay spread over a run however busy this machine is.
        if grade.kill() == Killed::TooLate {
            length_of_a_run = length_of_a_run.mul_f64(0.85);
        } else {
            length_of_a_run = length_of_a_run.mul_f64(1.02);
            kills += 1;
            if kills % 25 == 10 {
                add_students(2);
            }
        }
        assert_nothing_lost(&course, &before);
    }

    course.succeeds("grade");
    assert_eq!(course.board("rank"), "11 10 9 8 7 6 5 4 3 2 1");
}

#[test]
fn a_retiming_that_was_killed_goes_on_where_it_stopped() {
    let course = Course::new();
    course.submit_right(&["a", "b"]);
    course.succeeds("grade");

    course.submit("b", HANGS_WHEN_TIMED);
    let mut retiming = course.runner("grade --retime").start();
    retiming.wait_until(|| ledger(&course)["a.jsonl"].lines().count() == 2);
    assert_eq!(retiming.kill(), Killed::WhileRunning);

    course.submit("b", RIGHT);
    assert_eq!(course.grade().column("fresh"), "false true");
    assert_eq!(course.grade_with("--retime").column("fresh"), "true true");
}

/// Runs its arguments with `results` on a disk that has room for only `$0` more pages.
const ON_A_FULL_DISK: &str = r#"
    mv results kept && mkdir results
    mount -t tmpfs -o size=1m none results && cp -a kept/. results
    cat /dev/zero >results/filler 2>/dev/null
    truncate -s -$(($0 * 4096)) results/filler

    "$@"
    status=$?

    rm -r results/filler kept && cp -a results kept
    umount results && rmdir results && mv kept results && exit $status
"#;

#[test]
fn a_full_disk_leaves_a_ledger_that_opens() {
    let course = Course::new();
    course.submit_right(&["a", "b", "c"]);
    course.succeeds("grade");

    for spare_pages in ["0", "1"] {
        let before = ledger(&course);
        let mut retiming = course
            .runner("grade --retime")
            .with_own_mounts(ON_A_FULL_DISK, spare_pages);
        retiming.run().blamed_machine("free some disk space");
        assert_eq!(ledger(&course), before);
        assert_eq!(course.board("rank"), "1 1 1");
    }
    assert_eq!(course.grade().column("fresh"), "true true true");
}

#[test]
fn a_second_grade_of_a_task_waits_and_finds_nothing_left() {
    let course = Course::new();
    course.submit_right(&["a", "b"]);
    let start = || course.runner("grade --format json").start();

    let mut fresh = Vec::new();
    for grade in [start(), start()] {
        fresh.push(grade.finish().exited(0).json()["results"].column("fresh"));
    }
    fresh.sort();
    assert_eq!(fresh, ["false false", "true true"]);
    for records in ledger(&course).values() {
        assert_eq!(records.lines().count(), 1);
    }
}
