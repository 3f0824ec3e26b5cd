//! `grade --slurm`. `.ci/with-slurm` starts the cluster.

use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::{Course, Ran, SCALE, column, run, scale_cpp};

#[test]
fn without_slurm_it_says_so() {
    let ran = run(Course::new()
        .runner(&["grade", "--slurm"])
        .env("PATH", "/nowhere"));
    assert!(
        ran.status == 3 && ran.err.contains("cannot run sbatch"),
        "{ran:?}"
    );
}

/// Grades with stand-ins for Slurm's commands. Returns what the runner printed, and the arguments of `sbatch`.
fn grade_on_cluster(course: &Course, options: &str) -> (Ran, String) {
    course.write("course.toml", format!("rounds = 1\n{options}"));
    let state = course.outside("");
    let state = state.display();
    // The job runs only once its own cluster has been asked about it, and has been found waiting.
    let sbatch = format!(
        r#"cd {state}; echo "$@" > arguments; cat > job; for last; do :; done; echo "$last" > folder; echo '41;far'"#
    );
    let squeue = format!(
        r#"case "$*" in *--clusters=far*) echo 'CLUSTER: far';; *) exit;; esac
        cd {state}; if mkdir asked; then echo '41 0 PENDING (Resources)'; exit; fi
        cd "$(cat folder)"; SLURM_ARRAY_TASK_ID=0 sh {state}/job > 0.log 2>&1"#
    );
    course.path_with("sbatch", &sbatch);
    let path = course.path_with("squeue", &squeue);
    let ran = run(course
        .runner(&["grade", "--slurm", "--format", "json"])
        .env("PATH", path));
    (ran, course.read(course.outside("arguments")))
}

#[test]
fn a_job_is_followed_to_the_cluster_that_took_it() {
    let course = Course::new();
    course.submit("a", "");
    let (ran, _) = grade_on_cluster(&course, "slurm.options = ['--clusters=near,far']");
    assert!(
        ran.status == 0 && ran.err.contains("scale: PENDING (Resources)"),
        "{ran:?}"
    );
    assert_eq!(column(&ran.json()["results"], "verdict"), "passed");
}

#[test]
fn a_whole_node_comes_with_its_memory_unless_the_course_asks_for_some() {
    for (options, gets_all) in [
        ("", true),
        ("slurm.options = ['--exclusive', '--mem-bind=local']", true),
        ("slurm.options = ['--exclusive', '--mem', '8G']", false),
        ("slurm.options = ['--exclusive', '--mem-per-gpu=8G']", false),
        ("slurm.options = ['--exclusive=user']", false),
    ] {
        let (_, arguments) = grade_on_cluster(&Course::new(), options);
        assert_eq!(arguments.contains("--mem=0"), gets_all, "{arguments}");
    }
}

#[test]
#[ignore = "needs Slurm"]
fn with_tools_each_task_is_a_job_and_a_lost_one_can_be_resubmitted() {
    let course = Course::new();
    course.write(
        "specs/second.toml",
        format!("{SCALE}[limits]\nseconds = 100"),
    );
    course.write("course.toml", "rounds = 2");
    course.submit("a", "");
    let second = |student: &str, change| {
        course.write(
            format!("student-submissions/default/second/{student}/scale.cpp"),
            scale_cpp(change),
        );
    };
    second("a", "");
    second("b", "while (n == 100000) pause();");
    let mut grade = course.runner(&["grade", "--slurm", "--rounds", "1", "--format", "json"]);
    let mut child = grade
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    while !course
        .root
        .join("results/ledger/second/students/default/a.jsonl")
        .exists()
    {
        assert!(
            child.try_wait().unwrap().is_none(),
            "{:?}",
            Ran::from(child.wait_with_output().unwrap())
        );
        thread::sleep(Duration::from_millis(100));
    }
    let queue = run(Command::new("squeue").args(["--noheader", "--array", "--format=%i %Z"])).out;
    let own = queue
        .lines()
        .find(|line| line.contains("_1 ") && line.contains(course.root.to_str().unwrap()))
        .unwrap();
    assert_eq!(
        run(Command::new("scancel").args(own.split(' ').next())).status,
        0
    );

    let ran = Ran::from(child.wait_with_output().unwrap());
    let printed = ran.json();
    assert_eq!(
        (ran.status, column(&printed["results"], "task")),
        (3, "scale".into()),
        "{ran:?}"
    );
    assert_eq!(
        printed["results"][0]["samples"].as_array().unwrap().len(),
        1
    );
    assert_eq!(
        printed["lost"][0]["resubmit"],
        "runner grade --slurm second '--rounds=1'"
    );

    second("b", "");
    let printed = course.json(&["grade", "--slurm", "second", "--rounds=1"]);
    assert_eq!(
        (column(&printed["results"], "fresh"), &printed["lost"]),
        ("false true".into(), &json!([]))
    );
    assert!(course.read("results/README.md").contains("|a|**2/2**|"));

    course.write("course.toml", "slurm.options = ['--partition=absent']");
    assert!(
        course
            .run(&["grade", "--slurm"])
            .err
            .contains("invalid partition")
    );
}
