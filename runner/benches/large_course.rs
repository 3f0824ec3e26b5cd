//! Times `grade` with nothing to do, `report` and `similar`, on a course of 300 students and on one
//! of 3,000. Each course is a repository with a commit for each submission.

mod support;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use runner::build::{Origin, Sources};
use runner::course::Course;
use runner::spec::Task;
use serde_json::{Value, json};
use support::{TimedRun, median, runner, scratch_folder, write_file};
use tempfile::TempDir;

const SPEC: &str = include_str!("../tests/fixtures/scale.toml");
const SOURCE: &str = include_str!("../tests/fixtures/scale.cpp");

const SMALL_CLASS: usize = 300;
const LARGE_CLASS: usize = 3000;
const TASKS: usize = 10;
const GROUPS: usize = 10;

/// The class falls into so many circles, whose members share half of their code. That is the hard
/// case for `similar`.
const CIRCLES: usize = 3;
const STATEMENTS_IN_A_HALF: usize = 30;
const TERMS_IN_A_STATEMENT: usize = 6;
const FIRST_COMMIT_TIME: usize = 1_600_000_000;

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

fn main() {
    let small_course = LargeCourse::create(SMALL_CLASS);
    let large_course = LargeCourse::create(LARGE_CLASS);

    println!(
        "{:26}{SMALL_CLASS:>8}{LARGE_CLASS:>8}{:>8}",
        "students", "ratio"
    );
    for arguments in COMMANDS {
        let small = small_course.median_seconds(arguments);
        let large = large_course.median_seconds(arguments);
        let command = arguments.join(" ");
        let ratio = large / small;
        println!("{command:26}{small:>6.2} s{large:>6.2} s{ratio:>8.1}");
    }
}

/// One student's submission to one task. Both are numbered from 0.
#[derive(Clone, Copy)]
struct ExampleSubmission {
    student: usize,
    task: usize,
}

impl ExampleSubmission {
    /// The student's group and name. The name is a hash, so that the order of names is not that of
    /// the commits.
    fn group_and_name(self) -> (String, String) {
        let hash = blake3::hash(&self.student.to_le_bytes()).to_hex();
        let group = format!("group_{}", self.student % GROUPS);
        (group, format!("example_{}", &hash[..10]))
    }

    /// The submission's folder, within the course.
    fn folder(self) -> String {
        let (group, name) = self.group_and_name();
        format!("student-submissions/{group}/task_{}/{name}", self.task)
    }

    /// The file of its records, within the course.
    fn ledger_file(self) -> String {
        let (group, name) = self.group_and_name();
        let task = self.task;
        format!("results/ledger/task_{task}/students/{group}/{name}.jsonl")
    }

    /// A right solution, and a function that is half its circle's and half its own.
    fn source(self) -> String {
        let shared = self.random_statements(self.student % CIRCLES);
        let own = self.random_statements(self.student + CIRCLES);
        format!(
            "{SOURCE}\nfloat own(float a, float b, float c, float d, float e, float f) {{\n\
             {shared}{own}    return a;\n}}\n"
        )
    }

    /// Statements such as `a = b + f * ... 1;`, which depend only on `author` and the task.
    fn random_statements(self, author: usize) -> String {
        let mut random = ChaCha8Rng::seed_from_u64((author * TASKS + self.task) as u64);
        let mut pick = |choices: &[u8]| {
            let index = random.next_u32() as usize % choices.len();
            char::from(choices[index])
        };

        let mut text = String::new();
        for _ in 0..STATEMENTS_IN_A_HALF {
            text += "    a = ";
            for _ in 0..TERMS_IN_A_STATEMENT {
                text += &format!("{} {} ", pick(b"abcdef"), pick(b"+-*/"));
            }
            text += "1;\n";
        }
        text
    }

    /// A made-up time between 0.1 and 1.1 s, scattered over the class by a prime.
    fn seconds(self) -> f64 {
        0.1 + (self.student * 7919 % 1000) as f64 / 1e3
    }
}

/// A course in which every student has passed every task.
struct LargeCourse {
    folder: TempDir,
    students: usize,
}

impl LargeCourse {
    /// Only the first student is really graded. Their records stand for everyone else's.
    fn create(students: usize) -> Self {
        let course = Self {
            folder: scratch_folder(),
            students,
        };
        write_file(&course.path("course.toml"), "readme = 'README.md'");
        for task in 0..TASKS {
            write_file(&course.path(&format!("specs/task_{task}.toml")), SPEC);
            course.write_source(ExampleSubmission { student: 0, task });
        }
        course.run(&["grade"]);

        let opened = Course::open(Some(course.folder.path())).expect("the course opens");
        let tasks = opened.tasks().expect("its tasks load");
        for (number, task) in tasks.iter().enumerate() {
            course.add_classmates(number, task);
        }
        course.commit_each_submission();
        course.require_nothing_due();
        course
    }

    fn median_seconds(&self, arguments: &[&str]) -> f64 {
        median((0..REPEATS).map(|_| self.run(arguments).seconds))
    }

    fn path(&self, within: &str) -> PathBuf {
        self.folder.path().join(within)
    }

    fn run(&self, arguments: &[&str]) -> TimedRun {
        let mut command = runner(arguments);
        command.current_dir(self.folder.path());
        TimedRun::of_successful(command.stderr(Stdio::null()))
    }

    fn write_source(&self, submission: ExampleSubmission) {
        let path = self.path(&submission.folder()).join("scale.cpp");
        write_file(&path, submission.source());
    }

    /// Gives each other student a source for the task, and the first student's record twice over.
    fn add_classmates(&self, number: usize, task: &Task) {
        let submission_of = |student| ExampleSubmission {
            student,
            task: number,
        };
        let graded = self.path(&submission_of(0).ledger_file());
        let graded = fs::read(graded).expect("the first student was graded");
        let mut record: Value = serde_json::from_slice(&graded).expect("the record is JSON");

        for submission in (1..self.students).map(submission_of) {
            self.write_source(submission);
            let origin = Origin::Folder(self.path(&submission.folder()));
            let sources = Sources::collect(&origin, task, None).expect("the source is there");
            record["source_hash"] = json!(sources.hash());
            record["seconds"] = json!(submission.seconds());
            let ledger_file = self.path(&submission.ledger_file());
            write_file(&ledger_file, format!("{record}\n{record}\n"));
        }
    }

    fn commit_each_submission(&self) {
        let mut stream = String::new();
        let mut time = FIRST_COMMIT_TIME;
        for task in 0..TASKS {
            for student in 0..self.students {
                stream += &fast_import_commit(ExampleSubmission { student, task }, time);
                time += 1;
            }
        }
        let root = self.folder.path();
        git(root, &["init", "--quiet", "--initial-branch=main"], "");
        git(root, &["fast-import", "--quiet"], &stream);
        git(root, &["reset", "--quiet"], "");
    }

    fn require_nothing_due(&self) {
        let graded = self.run(&["grade", "--format", "json"]).json();
        let results = graded["results"].as_array().expect("there are results");
        let stands = |result: &&Value| result["fresh"] == false && result["verdict"] == "passed";
        assert_eq!(results.iter().filter(stands).count(), self.students * TASKS);
    }
}

/// The commit that adds a submission, in the language of `git fast-import`.
fn fast_import_commit(submission: ExampleSubmission, time: usize) -> String {
    let folder = submission.folder();
    let source = submission.source();
    let length = source.len();
    format!(
        "commit refs/heads/main\n\
         committer example <example@example.org> {time} +0000\n\
         data 0\n\
         M 644 inline {folder}/scale.cpp\n\
         data {length}\n\
         {source}\n"
    )
}

fn git(repository: &Path, arguments: &[&str], input: &str) {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(repository);
    let mut git = command.stdin(Stdio::piped()).spawn().expect("git runs");

    let mut stdin = git.stdin.take().expect("its input is a pipe");
    stdin.write_all(input.as_bytes()).expect("git reads it");
    drop(stdin);
    assert!(git.wait().expect("git ends").success());
}
