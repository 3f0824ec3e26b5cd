//! Grades the hand-written matrix multiplications twice, and compares the order of each pair.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::class::Class;
use crate::support::{append_comment, write_file};

const TASKS: [&str; 2] = ["naive_gemm_cuda", "block_gemm_cuda"];
const GRADINGS: usize = 2;

/// The end of the name of a student's copy.
const COPY_SUFFIX: &str = "_copy";
const COPIES_IN_A_TASK: usize = 2;

/// Times that differ by more than this factor ought to be told apart.
const CLEAR_DIFFERENCE: f64 = 1.05;

/// Whose submission to which task.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Entrant {
    task: String,
    student: String,
}

/// A submission's time in one grading, with its confidence interval.
#[derive(Clone, Copy)]
struct GradedTime {
    seconds: f64,
    low: f64,
    high: f64,
    rounds: usize,
}

/// A submission's time in each grading.
type Times = [GradedTime; GRADINGS];

/// Two submissions to the same task.
#[derive(Clone, Copy)]
struct Pair {
    one: Times,
    other: Times,
}

pub fn run(class: &Class) {
    for task in TASKS {
        for source in class.some_sources(task, COPIES_IN_A_TASK) {
            add_copy(&source);
        }
    }
    let first = retime(class);
    let second = retime(class);

    let mut times = BTreeMap::new();
    for (entrant, first_time) in first {
        if let Some(&second_time) = second.get(&entrant) {
            times.insert(entrant, [first_time, second_time]);
        }
    }
    print_comparison(&times);
}

/// Copies the folder of `source`. The copy differs in a comment, so only its time can tie the two.
fn add_copy(source: &Path) {
    let folder = source.parent().expect("a source is in a folder");
    let copy = PathBuf::from(format!("{}{COPY_SUFFIX}", folder.display()));
    for file in fs::read_dir(folder).expect("the folder can be listed") {
        let file = file.expect("the folder can be listed");
        if !file.path().is_file() {
            continue;
        }
        let target = copy.join(file.file_name());
        write_file(&target, fs::read(file.path()).expect("it can be read"));
        if file.path() == source {
            append_comment(&target, "A copy.");
        }
    }
}

/// Times every submission again, and returns the times of those that have one.
fn retime(class: &Class) -> BTreeMap<Entrant, GradedTime> {
    let mut arguments = vec!["grade", "--retime"];
    arguments.extend(TASKS);
    let run = class.run(&arguments);

    let times: BTreeMap<_, _> = run
        .results
        .iter()
        .filter_map(|result| Entrant::of(result).zip(GradedTime::of(result)))
        .collect();
    let timed = times.len();
    let rounds: usize = times.values().map(|time| time.rounds).sum();
    println!("{timed} timed in {rounds} rounds and {:.0} s", run.seconds);
    times
}

fn print_comparison(times: &BTreeMap<Entrant, Times>) {
    let pairs = pairs_of_classmates(times);
    print_share(
        "pairs whose strict order swaps",
        pairs.iter().map(Pair::swaps),
    );
    print_share(
        "pairs measurably faster one way and then the other",
        pairs.iter().map(Pair::is_reversed),
    );

    for grading in 0..GRADINGS {
        let number = grading + 1;
        let clearly_apart = pairs.iter().filter(|pair| pair.is_clearly_apart());
        print_share(
            &format!("pairs over 5% apart that grading {number} tells apart"),
            clearly_apart.map(|pair| pair.is_told_apart(grading)),
        );
    }

    let mut ties = Vec::new();
    for pair in pairs_with_copies(times) {
        ties.extend((0..GRADINGS).map(|grading| pair.measured_order(grading).is_eq()));
    }
    print_share("copies that tie, in each grading", ties);
}

/// Prints how many of `cases` are true.
fn print_share(what: &str, cases: impl IntoIterator<Item = bool>) {
    let cases = Vec::from_iter(cases);
    let total = cases.len();
    let count = cases.into_iter().filter(|&holds| holds).count();
    let percent = 100.0 * count as f64 / total as f64;
    println!("{what:58}{count:>5} of {total:<5}{percent:>6.1}%");
}

/// Every pair of submissions to one task, leaving out the copies.
fn pairs_of_classmates(times: &BTreeMap<Entrant, Times>) -> Vec<Pair> {
    let originals = Vec::from_iter(times.iter().filter(|(entrant, _)| !entrant.is_copy()));
    let mut pairs = Vec::new();
    for (index, &(entrant, &one)) in originals.iter().enumerate() {
        for &(classmate, &other) in &originals[..index] {
            if entrant.task == classmate.task {
                pairs.push(Pair { one, other });
            }
        }
    }
    pairs
}

/// Each submission that has a copy, with that copy.
fn pairs_with_copies(times: &BTreeMap<Entrant, Times>) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (entrant, &one) in times {
        if !entrant.is_copy()
            && let Some(&other) = times.get(&entrant.copy())
        {
            pairs.push(Pair { one, other });
        }
    }
    pairs
}

impl Entrant {
    fn of(result: &Value) -> Option<Self> {
        Some(Self {
            task: result["task"].as_str()?.into(),
            student: result["student"].as_str()?.into(),
        })
    }

    fn is_copy(&self) -> bool {
        self.student.ends_with(COPY_SUFFIX)
    }

    fn copy(&self) -> Self {
        Self {
            task: self.task.clone(),
            student: self.student.clone() + COPY_SUFFIX,
        }
    }
}

impl GradedTime {
    /// Returns `None` for a result that has no time.
    fn of(result: &Value) -> Option<Self> {
        Some(Self {
            seconds: result["seconds"].as_f64()?,
            low: result["interval"]["low"].as_f64()?,
            high: result["interval"]["high"].as_f64()?,
            rounds: result["samples"].as_array()?.len(),
        })
    }
}

impl Pair {
    /// The order of the two times in one grading. They are equal if their intervals overlap.
    fn measured_order(&self, grading: usize) -> Ordering {
        let one = self.one[grading];
        let other = self.other[grading];
        if one.low > other.high {
            Ordering::Greater
        } else if one.high < other.low {
            Ordering::Less
        } else {
            Ordering::Equal
        }
    }

    /// Whether the gradings disagree on which has the smaller time, by however little.
    fn swaps(&self) -> bool {
        let is_faster = |grading: usize| self.one[grading].seconds < self.other[grading].seconds;
        is_faster(0) != is_faster(1)
    }

    /// Whether each grading tells the two apart, and in the opposite order.
    fn is_reversed(&self) -> bool {
        let first = self.measured_order(0);
        first.is_ne() && self.measured_order(1) == first.reverse()
    }

    fn is_clearly_apart(&self) -> bool {
        let ratio = geometric_mean(self.one) / geometric_mean(self.other);
        ratio.ln().abs() > CLEAR_DIFFERENCE.ln()
    }

    /// Whether this grading measures the order that the means of both give.
    fn is_told_apart(&self, grading: usize) -> bool {
        let true_order = geometric_mean(self.one).total_cmp(&geometric_mean(self.other));
        self.measured_order(grading) == true_order
    }
}

fn geometric_mean([first, second]: Times) -> f64 {
    (first.seconds * second.seconds).sqrt()
}
