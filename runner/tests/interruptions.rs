//! Kills, a full disk and a second runner.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, thread};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::support::{Course, Ran, column, run};

fn ledger(course: &Course) -> BTreeMap<PathBuf, String> {
    let files = fs::read_dir(course.root.join("results/ledger/scale/students/default"))
        .unwrap()
        .flatten();
    let records = files
        .map(|file| file.path())
        .filter(|path| path.extension().is_some_and(|it| it == "jsonl"));
    records
        .map(|path| (path.clone(), course.read(path)))
        .collect()
}

#[test]
fn a_hundred_kills_lose_no_result_and_change_no_rank() {
    let course = Course::new();
    course.write("course.toml", "rounds = 1\nreadme = 'README.md'");
    course.write("README.md", "Our own words.\n");
    course.git(&["init"]);
    // Each later student sorts earlier, so that an order by name would show.
    let mut students = (0..99).rev().map(|number| format!("s{number:02}"));
    let mut arrive = || {
        course.submit(&students.next().unwrap(), "");
        course.commit_on(1);
    };
    (0..3).for_each(|_| arrive());
    course.run(&["grade"]);
    let start = Instant::now();
    course.run(&["grade", "--retime"]);
    let (mut window, mut random, mut kills) = (start.elapsed(), ChaCha8Rng::seed_from_u64(1), 0);

    while kills < 100 {
        let before = ledger(&course);
        let mut grade = course.runner(&["grade", "--retime"]);
        grade.env("TMPDIR", course.outside(""));
        let mut child = grade
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        thread::sleep(window.mul_f64(f64::from(random.next_u32()) / f64::from(u32::MAX)));
        child.kill().unwrap();
        let status = child.wait().unwrap().code();
        assert!(matches!(status, None | Some(0)));
        // The kills stay spread over a whole run, however busy this machine is.
        window = window.mul_f64(if status.is_none() { 1.02 } else { 0.85 });
        kills += usize::from(status.is_none());
        if status.is_none() && kills % 25 == 10 {
            (0..2).for_each(|_| arrive());
        }

        let after = ledger(&course);
        assert!(
            before
                .iter()
                .all(|(file, old)| after[file].starts_with(old))
        );
        // Those whose arrival is noted may not have been examined yet.
        let ranks = course.board("rank").replace("null ", "");
        assert_eq!(
            ranks,
            Vec::from_iter((1..=after.len()).rev().map(|it| it.to_string())).join(" ")
        );
        assert!(
            course.read("README.md").starts_with("Our own words.\n")
                && course.read("README.md").ends_with("-->\n")
        );
    }
    assert_eq!(course.run(&["grade"]).status, 0);
    assert_eq!(course.board("rank"), "11 10 9 8 7 6 5 4 3 2 1");
}

#[test]
fn a_retiming_that_was_killed_goes_on_where_it_stopped() {
    let course = Course::new();
    course.submit("a", "");
    course.submit("b", "");
    course.run(&["grade"]);
    course.submit("b", "while (n == 100000) pause();");
    let mut child = course
        .runner(&["grade", "--retime"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while ledger(&course).values().next().unwrap().lines().count() < 2 {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    course.submit("b", "");
    assert_eq!(
        column(&course.json(&["grade"])["results"], "fresh"),
        "false true"
    );
    assert_eq!(
        column(&course.json(&["grade", "--retime"])["results"], "fresh"),
        "true true"
    );
}

#[test]
fn a_full_disk_leaves_a_ledger_that_opens() {
    let course = Course::new();
    ["a", "b", "c"]
        .into_iter()
        .for_each(|student| course.submit(student, ""));
    course.run(&["grade"]);
    // The results go onto a disk with room for `$1` more pages, and back again.
    let script = "mv results kept && mkdir results && mount -t tmpfs -o size=1m none results && cp -a kept/. results
        cat /dev/zero >results/filler 2>/dev/null; truncate -s -$(($1 * 4096)) results/filler
        \"$0\" grade --retime; status=$?
        rm -r results/filler kept && cp -a results kept && umount results && rmdir results && mv kept results && exit $status";
    for spare_pages in ["0", "1"] {
        let (before, runner) = (ledger(&course), course.runner(&[]));
        let mut full = Command::new("unshare");
        full.args(["--map-root-user", "--mount", "sh", "-c", script])
            .arg(runner.get_program())
            .arg(spare_pages);
        let ran = run(full
            .envs(runner.get_envs().filter_map(|(name, it)| Some((name, it?))))
            .current_dir(&course.root));
        assert!(
            ran.status == 3 && ran.err.contains("free some disk space"),
            "{ran:?}"
        );
        assert_eq!(
            (ledger(&course), course.board("rank")),
            (before, "1 1 1".into())
        );
    }
    assert_eq!(
        column(&course.json(&["grade"])["results"], "fresh"),
        "true true true"
    );
}

#[test]
fn a_second_grade_of_a_task_waits_and_finds_nothing_left() {
    let course = Course::new();
    ["a", "b"]
        .into_iter()
        .for_each(|student| course.submit(student, ""));
    let start = || {
        course
            .runner(&["grade", "--format", "json"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    };
    let fresh = |child: std::process::Child| {
        column(
            &Ran::from(child.wait_with_output().unwrap()).json()["results"],
            "fresh",
        )
    };
    let mut both = [start().unwrap(), start().unwrap()].map(fresh);
    both.sort();
    assert_eq!(both, ["false false", "true true"]);
    assert!(
        ledger(&course)
            .values()
            .all(|history| history.lines().count() == 1)
    );
}
