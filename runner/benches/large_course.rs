//! Times `grade` with nothing to do, `report` and `similar` on a course of 300 students, and on one of 3,000.
//! Each is a repository with a commit for each submission.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use runner::build::{Origin, Sources};
use runner::course::Course;
use serde_json::{Value, json};

const SPEC: &str = include_str!("../tests/fixtures/scale.toml");
const SOURCE: &str = include_str!("../tests/fixtures/scale.cpp");
const TASKS: usize = 10;
const GROUPS: usize = 10;
const SIZES: [usize; 2] = [300, 3000];
const REPEATS: usize = 3;
const COMMANDS: [&[&str]; 7] = [
    &["grade"],
    &["report"],
    &["report", "--format", "markdown"],
    &["report", "--format", "csv"],
    &["report", "--format", "json"],
    &["report", "--format", "site"],
    &["similar"],
];

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().expect("it has a folder"))
        .and_then(|()| fs::write(path, text))
        .expect("it is written");
}

fn runner(course: &Path, arguments: &[&str]) -> Command {
    let mut runner = Command::new(env!("CARGO_BIN_EXE_runner"));
    runner
        .args(arguments)
        .current_dir(course)
        .stderr(Stdio::null());
    runner
}

/// Sixty statements. Half are those of a third of the class, which is the hard case for `similar`.
fn source(student: usize, task: usize) -> String {
    let statements = |seed: usize| {
        let mut random = ChaCha8Rng::seed_from_u64((seed * TASKS + task) as u64);
        let mut pick =
            move |choices: &[u8]| char::from(choices[random.next_u32() as usize % choices.len()]);
        let term = |_| format!("{} {} ", pick(b"abcdef"), pick(b"+-*/"));
        let terms = Vec::from_iter((0..30 * 6).map(term));
        String::from_iter(
            terms
                .chunks(6)
                .map(|terms| format!("    a = {}1;\n", terms.concat())),
        )
    };
    let body = statements(student % 3) + &statements(student + 3);
    format!(
        "{SOURCE}\nfloat own(float a, float b, float c, float d, float e, float f) {{\n{body}    return a;\n}}\n"
    )
}

fn name(student: usize) -> String {
    format!(
        "example_{}",
        &blake3::hash(&student.to_le_bytes()).to_hex()[..10]
    )
}

fn folder(student: usize, task: usize) -> String {
    format!(
        "student-submissions/group_{}/task_{task}/{}",
        student % GROUPS,
        name(student)
    )
}

fn commit_each_submission(root: &Path, students: usize) {
    let git = |arguments: &[&str], input: &str| {
        let mut git = Command::new("git")
            .args(arguments)
            .current_dir(root)
            .stdin(Stdio::piped())
            .spawn()
            .expect("git runs");
        git.stdin
            .take()
            .expect("it has an input")
            .write_all(input.as_bytes())
            .expect("git reads it");
        assert!(git.wait().expect("git ends").success());
    };
    let mut commits = String::new();
    for number in 0..TASKS * students {
        let (task, student) = (number / students, number % students);
        let text = source(student, task);
        commits += &format!(
            "commit refs/heads/main\ncommitter example <example@example.org> {} +0000\ndata 0\n",
            1_600_000_000 + number
        );
        commits += &format!(
            "M 644 inline {}/scale.cpp\ndata {}\n{text}\n",
            folder(student, task),
            text.len()
        );
    }
    git(&["init", "--quiet", "--initial-branch=main"], "");
    git(&["fast-import", "--quiet"], &commits);
    git(&["reset", "--quiet"], "");
}

/// One submission to each task is really graded. Its record, twice over, stands for everyone else's.
fn make(root: &Path, students: usize) {
    write(&root.join("course.toml"), "readme = 'README.md'");
    let place = |student: usize, task: usize| {
        let folder = root.join(folder(student, task));
        write(&folder.join("scale.cpp"), &source(student, task));
        let records = format!(
            "results/ledger/task_{task}/students/group_{}/{}.jsonl",
            student % GROUPS,
            name(student)
        );
        (folder, root.join(records))
    };
    (0..TASKS).for_each(|task| write(&root.join(format!("specs/task_{task}.toml")), SPEC));
    let graded = Vec::from_iter((0..TASKS).map(|task| place(0, task).1));
    assert!(
        runner(root, &["grade"])
            .output()
            .expect("it runs")
            .status
            .success()
    );
    let tasks = Course::open(Some(root))
        .and_then(|course| course.tasks())
        .expect("the course opens");
    for (at, task) in tasks.iter().enumerate() {
        let mut record: Value =
            serde_json::from_slice(&fs::read(&graded[at]).expect("it was graded"))
                .expect("it is JSON");
        for student in 1..students {
            let (folder, ledger) = place(student, at);
            record["source_hash"] = json!(
                Sources::collect(&Origin::Folder(folder), task, None)
                    .expect("it is there")
                    .hash()
            );
            record["seconds"] = json!(0.1 + (student * 7919 % 1000) as f64 / 1e3);
            write(&ledger, &format!("{record}\n{record}\n"));
        }
    }
    commit_each_submission(root, students);
    let idle: Value = serde_json::from_slice(
        &runner(root, &["grade", "--format", "json"])
            .output()
            .expect("it runs")
            .stdout,
    )
    .expect("it prints JSON");
    let is_idle = |result: &&Value| result["fresh"] == false && result["verdict"] == "passed";
    assert_eq!(
        idle["results"]
            .as_array()
            .expect("it has results")
            .iter()
            .filter(is_idle)
            .count(),
        students * TASKS
    );
}

fn median_seconds(root: &Path, arguments: &[&str]) -> f64 {
    let mut times = [(); REPEATS].map(|()| {
        let start = Instant::now();
        assert!(
            runner(root, arguments)
                .output()
                .expect("it runs")
                .status
                .success()
        );
        start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    times[REPEATS / 2]
}

fn main() {
    let courses = SIZES.map(|students| {
        let folder = tempfile::tempdir().expect("a scratch folder is made");
        make(folder.path(), students);
        folder
    });
    println!(
        "{:26}{:>8}{:>8}{:>8}",
        "students", SIZES[0], SIZES[1], "ratio"
    );
    for arguments in COMMANDS {
        let [small, large] = courses
            .each_ref()
            .map(|course| median_seconds(course.path(), arguments));
        println!(
            "{:26}{small:>6.2} s{large:>6.2} s{:>8.1}",
            arguments.join(" "),
            large / small
        );
    }
}
