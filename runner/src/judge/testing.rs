//! Findings and watched CUDA calls, for the tests of what the judge decides about them.

use crate::answer::testing::{Exercise, SCALE};
use crate::lines::Place;
use crate::outcome::Finding;
use crate::outcome::faults::emulator::EmulatorFault;
use crate::outcome::faults::judge::JudgeFault;
use crate::report::faults::describe;
use crate::worker::{ApiCall, ObservedLaunch};

pub fn crash() -> Finding {
    let reason = "Bad address".to_owned();
    Finding::of(JudgeFault::UnreadableMemory { reason })
}

pub fn timeout() -> Finding {
    Finding::of(EmulatorFault::EndlessHostLoop {
        launches_and_copies: 9,
    })
}

pub fn machine_fault() -> Finding {
    Finding::of(JudgeFault::NothingProfiled)
}

/// The finding for a call that returns `count` elements in place of ten.
pub fn wrong_length(count: usize) -> Finding {
    scale(|_| vec![0.0; count])
}

/// One wrong value, of which nothing more can be said.
pub fn vague_wrong_values() -> Finding {
    scale(|exercise| {
        let mut y = exercise.right_answer();
        y[4] = 9.0;
        y
    })
}

pub fn all_zeros() -> Finding {
    scale(|_| vec![0.0; 10])
}

pub fn scaled_values() -> Finding {
    scale(|exercise| exercise.right_answer().iter().map(|y| 3.0 * y).collect())
}

pub fn stale_values() -> Finding {
    scale(Exercise::previous_answer)
}

pub fn in_case(label: &str, mut finding: Finding) -> Finding {
    finding.case = Some(label.to_owned());
    finding
}

pub fn line(line: u32) -> Option<Place> {
    let file = "solution.cu".to_owned();
    Some(Place { file, line })
}

pub fn at_line(number: u32, finding: Finding) -> Finding {
    finding.at(line(number))
}

/// The line, the message and the notes of a finding, as one line of text.
pub fn told(finding: &Finding) -> String {
    let words = describe(finding);
    let mut text = match finding.line {
        Some(line) => format!("line {line}: {}", words.message),
        None => words.message,
    };
    for note in words.notes {
        text += &format!(" | {note}");
    }
    text
}

/// The finding for an answer to the second call of the smallest case of `y = 2 x`.
fn scale(answer: impl Fn(&Exercise) -> Vec<f64>) -> Finding {
    let exercise = Exercise::second_call(SCALE, "n=10");
    Finding::of(exercise.check(&answer(&exercise)).unwrap())
}

/// A call of `function` from the submission's own code, as the watcher reports it.
pub fn api_call(function: &str, status: i32) -> ApiCall {
    ApiCall {
        function: function.to_owned(),
        status,
        text: format!("error {status}"),
        launch: None,
        callers: Vec::new(),
        trace: vec![7],
    }
}

/// A launch of a kernel whose attributes are unknown, as the watcher reports it.
pub fn launch(status: i32, blocks: u64, threads: u64) -> ApiCall {
    let launch = ObservedLaunch {
        kernel: "twice".to_owned(),
        grid: [blocks, 1, 1],
        block: [threads, 1, 1],
        shared_bytes: 0,
        attributes: None,
    };
    ApiCall {
        launch: Some(launch),
        ..api_call("cudaLaunchKernel", status)
    }
}
