//! `grade --slurm`. `.ci/with-slurm` starts a real cluster for the test that needs one.

use std::process::Command;

use serde_json::json;

use crate::support::{Course, HANGS_WHEN_TIMED, Json, Printed, RIGHT, Run, SCALE, Text, scale_cpp};

/// Keeps its arguments, its script and the job's folder, and says that the cluster `far` took it.
const MOCK_SBATCH: &str = r#"
    cd "$EXAMPLE_STATE"
    echo "$@" > arguments
    cat > job
    for last; do :; done
    echo "$last" > folder
    echo '41;far'
"#;

/// Runs the job only once its own cluster has been asked about it, and has found it waiting.
const MOCK_SQUEUE: &str = r#"
    case "$*" in *--clusters=far*) echo 'CLUSTER: far';; *) exit;; esac
    cd "$EXAMPLE_STATE"
    if mkdir asked; then echo '41 0 PENDING (Resources)'; exit; fi
    cd "$(cat folder)"
    SLURM_ARRAY_TASK_ID=0 sh "$EXAMPLE_STATE/job" > 0.log 2>&1
"#;

#[track_caller]
fn grade_on_mock_cluster(course: &Course) -> Printed {
    course.path_with("sbatch", MOCK_SBATCH);
    let path = course.path_with("squeue", MOCK_SQUEUE);
    course
        .runner("grade --slurm --format json")
        .env("PATH", path)
        .env("EXAMPLE_STATE", course.outside(""))
        .succeeds()
}

#[test]
fn without_slurm_it_says_so() {
    let course = Course::new();
    let exit = course.runner("grade --slurm").env("PATH", "/nowhere").run();
    exit.blamed_machine("cannot run sbatch");
}

#[test]
fn a_job_is_followed_to_the_cluster_that_took_it() {
    let course = Course::new();
    course.configure("slurm.options = ['--clusters=near,far']");
    course.submit("a", RIGHT);
    let printed = grade_on_mock_cluster(&course);
    printed.err.assert_has("scale: PENDING (Resources)");
    assert_eq!(printed.json()["results"].column("verdict"), "passed");
}

#[test]
fn a_whole_node_comes_with_its_memory_unless_the_course_asks_for_some() {
    let arguments_with = |settings: &str| {
        let course = Course::new();
        course.configure(settings);
        // The job need not wait.
        course.write(course.outside("asked"), "");
        grade_on_mock_cluster(&course);
        course.read(course.outside("arguments"))
    };
    const ALL: &str = "--mem=0";
    arguments_with("").assert_has(ALL);
    arguments_with("slurm.options = ['--exclusive', '--mem-bind=local']").assert_has(ALL);
    arguments_with("slurm.options = ['--exclusive', '--mem', '8G']").assert_lacks(ALL);
    arguments_with("slurm.options = ['--exclusive', '--mem-per-gpu=8G']").assert_lacks(ALL);
    arguments_with("slurm.options = ['--exclusive=user']").assert_lacks(ALL);
}

/// Cancels the second element of the course's job array.
fn cancel_second_job(course: &Course) {
    let mut squeue = Command::new("squeue");
    squeue.args(["--noheader", "--array", "--format=%i %Z"]);
    let queue = squeue.succeeds().out;

    let folder = course.root.to_str().unwrap();
    let is_second = |line: &&str| line.contains("_1 ") && line.contains(folder);
    let line = queue.lines().find(is_second).unwrap();
    let (job, _) = line.split_once(' ').unwrap();
    Command::new("scancel").arg(job).succeeds();
}

#[test]
#[ignore = "needs Slurm"]
fn with_tools_each_task_is_a_job_and_a_lost_one_can_be_resubmitted() {
    let course = Course::new();
    course.write("course.toml", "rounds = 2");
    course.write(
        "specs/second.toml",
        format!("{SCALE}[limits]\nseconds = 100"),
    );
    let submit_second = |student: &str, change: &str| {
        let file = format!("student-submissions/default/second/{student}/scale.cpp");
        course.write(file, scale_cpp(change));
    };
    course.submit("a", RIGHT);
    submit_second("a", RIGHT);
    submit_second("b", HANGS_WHEN_TIMED);

    let mut grade = course
        .runner("grade --slurm --rounds 1 --format json")
        .start();
    let records = course.path("results/ledger/second/students/default/a.jsonl");
    grade.wait_until(|| records.exists());
    cancel_second_job(&course);
    let first = grade.finish().exited(3).json();
    assert_eq!(first["results"].column("task"), "scale");
    assert_eq!(first["results"][0]["samples"].items().len(), 1);
    assert_eq!(
        first["lost"][0]["resubmit"],
        "runner grade --slurm second '--rounds=1'"
    );

    submit_second("b", RIGHT);
    let resubmitted = course.json("grade --slurm second --rounds=1");
    assert_eq!(resubmitted["results"].column("fresh"), "false true");
    assert_eq!(resubmitted["lost"], json!([]));
    course.read("results/README.md").assert_has("|a|**2/2**|");

    course.write("course.toml", "slurm.options = ['--partition=absent']");
    course
        .run("grade --slurm")
        .blamed_machine("invalid partition");
}
