//! The words for a rule that is broken, or that cannot be judged.

use crate::outcome::faults::judge::{Absence, RuleFault};
use crate::report::faults::words::Words;
use crate::spec::Rule;

const KEPT_ELSEWHERE: &str =
    "the rule is kept at a smaller size, but it is judged at the size that is timed";

/// The words for a fault with one of a task's rules.
pub fn words(fault: &RuleFault) -> Words {
    match fault {
        RuleFault::ForbiddenUse { rule, functions } => forbidden_use(*rule, functions),
        RuleFault::MissingUse { rule, absence } => missing_use(*rule, *absence),
        RuleFault::IdleUse { rule } => idle_use(*rule),
        RuleFault::UnseenInPyTorch { rule } => Words::new(format!(
            "the task has a rule on {}, and only a GPU shows whether PyTorch's own operations use that",
            rule.subject()
        ))
        .help("check it on a machine with an NVIDIA GPU, or do that work in a kernel of your own"),
        RuleFault::Unwatched {
            rule,
            reason,
            remedy,
        } => {
            let subject = rule.subject();
            let message = format!(
                "the task has a rule on {subject}, and launches cannot be watched: {reason}"
            );
            Words {
                help: remedy.clone(),
                ..Words::new(message)
            }
        }
    }
}

fn forbidden_use(rule: Rule, functions: &[String]) -> Words {
    let subject = rule.subject();
    let words = Words::new(format!("the task forbids {subject}, and the code uses it"))
        .help("do that part with code of your own, and take any test that uses it out of the file");
    if functions.is_empty() {
        return words;
    }
    words.note(format!("it calls {}", functions.join(", ")))
}

fn idle_use(rule: Rule) -> Words {
    let (withheld, help) = match rule {
        Rule::KernelLaunch | Rule::Opencl => (
            "when no kernel runs",
            "have a kernel compute the values that the call returns",
        ),
        Rule::SharedMemory => (
            "when nothing that is stored there can be read back",
            "stage the data in a `__shared__` array, or in OpenCL a `__local` one, and compute \
             the result from that",
        ),
        _ => (
            "when its calls do nothing",
            "have the library compute the values that the call returns",
        ),
    };
    let subject = rule.subject();
    Words::new(format!(
        "the task requires {subject}, and that does none of the work"
    ))
    .note(format!("the answer is still right {withheld}"))
    .help(help)
}

fn missing_use(rule: Rule, absence: Absence) -> Words {
    let requires = |lack: &str| {
        let subject = rule.subject();
        Words::new(format!("the task requires {subject}, and {lack}"))
    };
    let words = match rule {
        Rule::KernelLaunch => {
            requires("none was launched").help("do the work in a kernel, on the GPU")
        }
        Rule::SharedMemory => requires("no kernel that was launched has any").help(
            "stage the data in a `__shared__` array, or in OpenCL a `__local` one; the compiler \
             drops one that is never read",
        ),
        Rule::Openmp => requires("no parallel region was entered")
            .help("share the work out with `#pragma omp parallel for`"),
        Rule::Opencl => requires("no kernel was launched with it")
            .help("do the work in a kernel, and launch that with clEnqueueNDRangeKernel"),
        _ => requires("nothing was computed with it").help("have the library do the work"),
    };
    match absence {
        Absence::Everywhere => words,
        Absence::InPassedCases => {
            words.note("this is so in the cases that passed, which therefore earn no points")
        }
        Absence::BenchmarkLeftOut => {
            words.note("the rule is judged at the benchmark size, which was left out")
        }
        Absence::AtBenchmark => words.note(KEPT_ELSEWHERE),
        Absence::InDryRun => words
            .note(KEPT_ELSEWHERE)
            .note("this was a dry run, with zeros for inputs, so a GPU may differ"),
    }
}
