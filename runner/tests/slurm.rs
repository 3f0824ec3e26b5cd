//! `grade --slurm`. `.ci/with-slurm` starts the cluster.

use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::{Course, Ran, SCALE, column, run, scale_cpp};

#[test]
fn without_slurm_it_says_so() {
    let ran = run(Course::new().runner(&["grade", "--slurm"]).env("PATH", "/nowhere"));
    assert!(ran.status == 3 && ran.err.contains("cannot run sbatch"), "{ran:?}");
}

#[test]
#[ignore = "needs Slurm"]
fn with_tools_each_task_is_a_job_and_a_lost_one_can_be_resubmitted() {
    let course = Course::new();
    course.write("specs/second.toml", format!("{SCALE}[limits]\nseconds = 100"));
    course.write("course.toml", "rounds = 2");
    course.submit("a", "");
    let second = |student: &str, change| {
        course.write(format!("student-submissions/default/second/{student}/scale.cpp"), scale_cpp(change));
    };
    second("a", "");
    second("b", "while (n == 100000) pause();");
    let mut grade = course.runner(&["grade", "--slurm", "--rounds", "1", "--format", "json"]);
    let mut child = grade.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !course.root.join("results/ledger/second/students/default/a.jsonl").exists() {
        assert!(child.try_wait().unwrap().is_none(), "{:?}", Ran::from(child.wait_with_output().unwrap()));
        thread::sleep(Duration::from_millis(100));
    }
    let queue = run(Command::new("squeue").args(["--noheader", "--array", "--format=%i %Z"])).out;
    let own = queue.lines().find(|line| line.contains("_1 ") && line.contains(course.root.to_str().unwrap())).unwrap();
    assert_eq!(run(Command::new("scancel").args(own.split(' ').next())).status, 0);

    let ran = Ran::from(child.wait_with_output().unwrap());
    let printed = ran.json();
    assert_eq!((ran.status, column(&printed["results"], "task")), (3, "scale".into()), "{ran:?}");
    assert_eq!(printed["results"][0]["samples"].as_array().unwrap().len(), 1);
    assert_eq!(printed["lost"][0]["resubmit"], "runner grade --slurm second '--rounds=1'");

    second("b", "");
    let printed = course.json(&["grade", "--slurm", "second", "--rounds=1"]);
    assert_eq!((column(&printed["results"], "fresh"), &printed["lost"]), ("false true".into(), &json!([])));
    assert!(course.read("results/README.md").contains("|a|**2/2**|"));

    course.write("course.toml", "slurm.options = ['--partition=absent']");
    assert!(course.run(&["grade", "--slurm"]).err.contains("invalid partition"));
}
