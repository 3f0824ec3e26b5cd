//! Times `collect` on downloads of 300 and of 3,000 submissions, and the commands that follow it.
//!
//! Every student's source differs, and every third one is in a zip of its own. Only one is really
//! graded: the others get copies of that record.

mod support;

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;
use std::process::Command;

use runner::build::Sources;
use runner::course::Course;
use serde_json::Value;
use support::{TimedRun, median, runner, scratch_folder, write_file};
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const SPEC: &str = include_str!("../tests/fixtures/scale.toml");
const SOURCE: &str = include_str!("../tests/fixtures/scale.cpp");

const SMALL_CLASS: usize = 300;
const LARGE_CLASS: usize = 3000;
const REPEATS: usize = 3;

const COLLECT: [&str; 3] = ["collect", "scale", "../download.zip"];
const STEPS: [&str; 6] = [
    "collect",
    "collect again",
    "first grade, no builds",
    "grade again",
    "report",
    "report --format gradebook",
];

fn main() {
    let record = real_record();
    let small = median_seconds(SMALL_CLASS, &record);
    let large = median_seconds(LARGE_CLASS, &record);

    println!(
        "{:26}{SMALL_CLASS:>8}{LARGE_CLASS:>8}{:>8}",
        "submissions", "ratio"
    );
    for (index, step) in STEPS.iter().enumerate() {
        let ratio = large[index] / small[index];
        println!(
            "{step:26}{:>6.2} s{:>6.2} s{ratio:>8.1}",
            small[index], large[index]
        );
    }
}

/// The median time of each of [`STEPS`], over new courses of so many `students`.
fn median_seconds(students: usize, record: &Value) -> Vec<f64> {
    let runs: Vec<_> = (0..REPEATS)
        .map(|_| Class::new(students).time_steps(record))
        .collect();
    (0..STEPS.len())
        .map(|step| median(runs.iter().map(|run| run[step])))
        .collect()
}

/// The record that `grade` makes for the one student of a course.
fn real_record() -> Value {
    let class = Class::new(1);
    class.seconds(&COLLECT);
    class.seconds(&["grade"]);
    let line = fs::read(class.folder.path().join(records_file(0))).expect("a record was made");
    serde_json::from_slice(&line).expect("it is one line of JSON")
}

/// A course in git, beside Canvas's download and gradebook for it.
struct Class {
    folder: TempDir,
    students: usize,
}

impl Class {
    fn new(students: usize) -> Self {
        let class = Self {
            folder: scratch_folder(),
            students,
        };
        let top = class.folder.path();
        let settings = "rounds = 1\ndeadlines.scale = 2020-01-01T00:00:00Z\n";
        write_file(&top.join("course/course.toml"), settings);
        write_file(&top.join("course/specs/scale.toml"), SPEC);
        write_file(&top.join("download.zip"), zip_of((0..students).map(upload)));

        let mut gradebook = "Student,ID,Section,Scale (1)\nPoints Possible,,,100.00\n".to_owned();
        for student in 0..students {
            gradebook += &format!("\"Example, {student}\",{student},A,\n");
        }
        write_file(&top.join("export.csv"), gradebook);
        class.git(&["init", "--quiet"]);
        class
    }

    fn time_steps(&self, record: &Value) -> [f64; STEPS.len()] {
        let collect = self.seconds(&COLLECT);
        let collect_again = self.seconds(&COLLECT);
        self.copy_to_all(record);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", "Collect"]);
        [
            collect,
            collect_again,
            self.seconds(&["grade"]),
            self.seconds(&["grade"]),
            self.seconds(&["report"]),
            self.seconds(&["report", "--format", "gradebook", "--into", "../export.csv"]),
        ]
    }

    /// Gives every student `record` as the result for their own source.
    fn copy_to_all(&self, record: &Value) {
        let top = self.folder.path();
        let course = Course::open(Some(&top.join("course"))).expect("the course is sound");
        let task = course.task("scale").expect("the spec is sound");
        for student in 0..self.students {
            let mut record = record.clone();
            record["source_hash"] = Sources::of_text(&task.entries[0], source(student))
                .hash()
                .into();
            write_file(&top.join(records_file(student)), format!("{record}\n"));
        }
    }

    fn seconds(&self, arguments: &[&str]) -> f64 {
        let course = self.folder.path().join("course");
        TimedRun::of_successful(runner(arguments).current_dir(course)).seconds
    }

    fn git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=example",
            "-c",
            "user.email=example@example.org",
        ]);
        git.args(["-c", "maintenance.auto=false", "-c", "commit.gpgsign=false"]);
        git.args(arguments)
            .current_dir(self.folder.path().join("course"));
        TimedRun::of_successful(&mut git);
    }
}

fn source(student: usize) -> String {
    format!("{SOURCE}// {student}\n")
}

fn records_file(student: usize) -> impl AsRef<Path> {
    format!("course/results/ledger/scale/students/default/example{student}.jsonl")
}

/// The name and the bytes of a student's entry in the download.
fn upload(student: usize) -> (String, Vec<u8>) {
    let prefix = format!("example{student}_{student}_{}", 9000 + student);
    let source = source(student).into_bytes();
    if student % 3 == 2 {
        let zip = zip_of([("work/scale.cpp".to_owned(), source)]);
        return (format!("{prefix}_work.zip"), zip);
    }
    (format!("{prefix}_scale.cpp"), source)
}

fn zip_of(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(name, SimpleFileOptions::default())
            .expect("the name is new");
        zip.write_all(&bytes).expect("memory can be written");
    }
    zip.finish().expect("memory can be written").into_inner()
}
