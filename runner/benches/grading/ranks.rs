//! Grades the hand-written matrix products twice, and compares each pair's order.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::class::{Class, write};

const TASKS: [&str; 2] = ["naive_gemm_cuda", "block_gemm_cuda"];
/// Ends the name of a student's copy.
const COPY: &str = "_copy";
const COPIES_IN_A_TASK: usize = 2;
const CLEAR_DIFFERENCE: f64 = 1.05;

#[derive(Clone, Copy)]
struct Time {
    seconds: f64,
    low: f64,
    high: f64,
    rounds: usize,
}

impl Time {
    fn of(result: &Value) -> Option<Self> {
        let [seconds, low, high] = [
            &result["seconds"],
            &result["interval"]["low"],
            &result["interval"]["high"],
        ]
        .map(Value::as_f64);
        Some(Self {
            seconds: seconds?,
            low: low?,
            high: high?,
            rounds: result["samples"].as_array()?.len(),
        })
    }

    fn order(self, other: Self) -> Ordering {
        (self.low > other.high).cmp(&(self.high < other.low))
    }
}

/// They differ in a comment, so that only their times can tie them.
fn add_copies(class: &Class, task: &str) {
    let sources = class.sources(task);
    for source in sources
        .iter()
        .step_by(sources.len().div_ceil(COPIES_IN_A_TASK))
    {
        let folder = source.parent().expect("it has a folder");
        for file in fs::read_dir(folder).expect("it is listed").flatten() {
            let comment = if file.path() == *source {
                "\n// A copy.\n"
            } else {
                ""
            };
            let copy = format!("{}{COPY}/{}", folder.display(), file.file_name().display());
            fs::read(file.path())
                .into_iter()
                .for_each(|text| write(copy.as_ref(), [&text, comment.as_bytes()].concat()));
        }
    }
}

pub fn twice(class: &Class) {
    TASKS.iter().for_each(|task| add_copies(class, task));
    let [first, second] = [(); 2].map(|()| {
        let (seconds, results) = class.run(&[&["grade", "--retime"][..], &TASKS].concat());
        let name = |result: &Value| {
            Some([result["task"].as_str()?, result["student"].as_str()?].map(String::from))
        };
        let times = BTreeMap::from_iter(
            results
                .iter()
                .filter_map(|result| name(result).zip(Time::of(result))),
        );
        let rounds: usize = times.values().map(|time| time.rounds).sum();
        println!(
            "{} timed in {rounds} rounds and {seconds:.0} s",
            times.len()
        );
        times
    });
    compare(
        first
            .iter()
            .filter_map(|(name, &time)| Some((name, [time, *second.get(name)?])))
            .collect(),
    );
}

fn compare(times: BTreeMap<&[String; 2], [Time; 2]>) {
    let own = Vec::from_iter(
        times
            .iter()
            .filter(|([_, student], _)| !student.ends_with(COPY)),
    );
    let pairs = own
        .iter()
        .enumerate()
        .flat_map(|(at, one)| own[..at].iter().map(move |other| (one, other)));
    let pairs = Vec::from_iter(
        pairs
            .filter(|(one, other)| one.0[0] == other.0[0])
            .map(|(one, other)| (one.1, other.1)),
    );
    let orders =
        |(one, other): (&[Time; 2], &[Time; 2])| [0, 1].map(|run| one[run].order(other[run]));
    let share = |what: &str, cases: Vec<bool>| {
        let count = cases.iter().filter(|is_so| **is_so).count();
        println!(
            "{what:58}{count:>5} of {:<5}{:>6.1}%",
            cases.len(),
            100.0 * count as f64 / cases.len() as f64
        );
    };

    let swapped = |(one, other): &(&[Time; 2], &[Time; 2])| {
        (one[0].seconds < other[0].seconds) != (one[1].seconds < other[1].seconds)
    };
    share(
        "pairs whose strict order swaps",
        pairs.iter().map(swapped).collect(),
    );
    let flipped = |[first, second]: [Ordering; 2]| first.is_ne() && second == first.reverse();
    share(
        "pairs measurably faster one way and then the other",
        pairs.iter().map(|&pair| flipped(orders(pair))).collect(),
    );
    let mean = |time: &[Time; 2]| (time[0].seconds * time[1].seconds).sqrt();
    let apart = pairs
        .iter()
        .filter(|(one, other)| (mean(one) / mean(other)).ln().abs() > CLEAR_DIFFERENCE.ln());
    for run in 0..2 {
        let is_told = |&pair: &(&[Time; 2], &[Time; 2])| {
            Some(orders(pair)[run]) == mean(pair.0).partial_cmp(&mean(pair.1))
        };
        share(
            &format!("pairs over 5% apart that grading {} tells apart", run + 1),
            apart.clone().map(is_told).collect(),
        );
    }
    let copies = own.iter().filter_map(|([task, student], time)| {
        Some((*time, times.get(&[task.clone(), student.clone() + COPY])?))
    });
    share(
        "copies that tie, in each grading",
        copies.flat_map(orders).map(Ordering::is_eq).collect(),
    );
}
