//! Proves a spec before students meet it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Grader, Scope};
use crate::build::{Origin, Sources};
use crate::course::{Entrant, starter};
use crate::error::{Blame, Result};
use crate::events::Event;
use crate::judge::shortcuts::{self, Shortcut};
use crate::judge::{CALLS_IN_A_CASE, reference_time};
use crate::machine::lock::Lock;
use crate::outcome::{Outcome, Verdict};
use crate::spec::{Entry, Role, Task};

/// Below these seconds, the noise of a call is a tenth of its time or more.
const SHORTEST_ON_DEVICE: f64 = 50e-6;
const SHORTEST_ON_HOST: f64 = 1e-3;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Ok,
    /// An implementation other than `ref` cannot run here.
    Skipped,
    Warning,
    NotChecked,
    Error,
}

pub struct Proof {
    /// `answers`, `benchmark`, `starter FILE` or `kernel NAME`.
    pub subject: String,
    pub standing: Standing,
    pub message: String,
    pub help: Option<String>,
    /// What was run to prove it, and where its files are unless it is a starter.
    pub run: Option<(Outcome, Option<Origin>)>,
}

impl Proof {
    fn new(subject: &str, standing: Standing, message: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            standing,
            message: message.into(),
            help: None,
            run: None,
        }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    fn not_checked(subject: &str, standing: Standing, outcome: &Outcome) -> Self {
        let (message, help) = outcome
            .findings
            .first()
            .map(|why| (why.message.clone(), why.help.clone()))
            .unwrap_or_default();
        Self {
            help,
            ..Self::new(subject, standing, message)
        }
    }
}

fn passes(outcome: &Outcome) -> String {
    let skipped = outcome
        .emulation
        .iter()
        .flat_map(|emulation| &emulation.skipped);
    let skipped: String = skipped
        .map(|skipped| format!("; skipped {}", skipped.case))
        .collect();
    if outcome.emulation.is_some() {
        format!("passes (emulated{skipped})")
    } else {
        "passes".into()
    }
}

impl Grader<'_> {
    pub fn lint(&self, task: &Task) -> Result<Vec<Proof>> {
        for case in &task.named_benchmarks {
            reference_time::require_feasible(task, [case])?;
        }
        let mut proofs = self.lint_implementations(task)?;
        proofs.extend(self.lint_starters(task)?);
        match self.lint_answers(task) {
            Err(error) if error.blame == Blame::Machine => {
                proofs.push(Proof {
                    help: error.help,
                    ..Proof::new("answers", Standing::NotChecked, error.message)
                });
            }
            answers => proofs.extend(answers?),
        }
        Ok(proofs)
    }

    fn lint_implementations(&self, task: &Task) -> Result<Vec<Proof>> {
        let (all, scope) = (self.course.implementations(task)?, Scope::check(task));
        let is_ref = |entrant: &Entrant| *entrant == Entrant::Kernel("ref".into());
        let mut proofs = Vec::new();
        if !all.iter().any(|each| is_ref(&each.entrant)) {
            let missing = Proof::new(
                "kernel ref",
                Standing::Error,
                "there is none, so nothing shows that the task can be solved",
            );
            proofs.push(missing.help(format!(
                "write kernels/{}/ref/{}",
                task.name, task.entries[0].file
            )));
        }
        let collected: Vec<_> = (all.iter())
            .map(|each| {
                (
                    format!("kernel {}", each.entrant.name().to_lowercase()),
                    self.course.sources(task, &each.origin),
                )
            })
            .collect();
        let named: Vec<_> = collected
            .iter()
            .map(|(subject, sources)| (subject.as_str(), sources))
            .collect();
        let outcomes = self.run_each(task, &named, &scope)?;
        let mut too_short = None;
        for ((each, (subject, sources)), outcome) in all.iter().zip(&collected).zip(outcomes) {
            let on_device = sources
                .as_ref()
                .is_ok_and(|sources| sources.entry.form.on_device());
            let shortest = if on_device {
                SHORTEST_ON_DEVICE
            } else {
                SHORTEST_ON_HOST
            };
            too_short = too_short.or(outcome.seconds.filter(|&seconds| seconds < shortest).map(
                |seconds| {
                    let message = format!(
                        "{subject} takes {:.0} µs, and below {:.0} µs noise decides the order",
                        seconds * 1e6,
                        shortest * 1e6
                    );
                    Proof::new("benchmark", Standing::Warning, message)
                        .help("enlarge [bench], or set `ranked = false`")
                },
            ));
            let proof = match outcome.verdict {
                Verdict::Passed if outcome.findings.is_empty() => {
                    Proof::new(subject, Standing::Ok, passes(&outcome))
                }
                Verdict::Passed => Proof::new(
                    subject,
                    Standing::Warning,
                    passes(&outcome) + ", with warnings",
                ),
                Verdict::NotChecked if is_ref(&each.entrant) => {
                    Proof::not_checked(subject, Standing::NotChecked, &outcome)
                }
                Verdict::NotChecked => Proof::not_checked(subject, Standing::Skipped, &outcome),
                _ => Proof::new(subject, Standing::Error, "fails")
                    .help("mend it, or the formula, or widen the tolerance"),
            };
            proofs.push(Proof {
                run: Some((outcome, Some(each.origin.clone()))),
                ..proof
            });
        }
        Ok(proofs.into_iter().chain(too_short).collect())
    }

    fn lint_starters<'t>(&self, task: &'t Task) -> Result<Vec<Proof>> {
        let starter = |entry: &'t Entry| {
            (
                format!("starter {}", entry.file),
                Ok(Sources::of_text(entry, starter::source(task, entry))),
            )
        };
        let starters: Vec<_> = task.entries.iter().map(starter).collect();
        let named: Vec<_> = starters
            .iter()
            .map(|(subject, sources)| (subject.as_str(), sources))
            .collect();
        let outcomes = self.run_each(task, &named, &Scope::until_failure(task))?;
        let proof = |((subject, _), outcome): (&(String, _), Outcome)| {
            let proof = match outcome.verdict {
                Verdict::NotChecked => Proof::not_checked(subject, Standing::NotChecked, &outcome),
                Verdict::Passed => Proof::new(
                    subject,
                    Standing::Error,
                    "passes every required case, though it does nothing",
                )
                .help("add a case whose answer differs from what the outputs start with"),
                Verdict::BuildFailed => Proof::new(subject, Standing::Error, "does not build")
                    .help("mend the signature"),
                _ => Proof::new(subject, Standing::Ok, "fails"),
            };
            Proof {
                run: Some((outcome, None)),
                ..proof
            }
        };
        Ok(starters.iter().zip(outcomes).map(proof).collect())
    }

    /// Code can tell the benchmark by its size, so a shortcut that passes only there still wins.
    fn lint_answers(&self, task: &Task) -> Result<Vec<Proof>> {
        let _share = Lock::share_machine(self.observer)?;
        (self.observer)(Event::Working("answers", "trying shortcuts"));
        let passing = |case| {
            let compute = || shortcuts::passing(task, case, self.seed);
            reference_time::with_progress(case, CALLS_IN_A_CASE, self.observer, compute)
        };
        let at_bench = passing(&task.bench)?;
        let (mut in_cases, mut met) = (Vec::new(), BTreeSet::new());
        for case in task.cases.iter().filter(|case| case.role == Role::Required) {
            let here = passing(case)?;
            // An output with no elements says nothing about a shortcut.
            for output in
                (0..case.outputs.len()).filter(|&output| case.outputs[output].array.count() > 0)
            {
                if met.insert(output) {
                    in_cases.extend(here.iter().filter(|each| each.0 == output).cloned());
                }
                in_cases.retain(|each| each.0 != output || here.contains(each));
            }
        }
        let mut found: Vec<_> = at_bench.iter().chain(&in_cases).collect();
        // What zeros pass, a constant and a repeated answer pass too: the plainest is told.
        found.sort_by_key(|each| (each.0, !at_bench.contains(each), &each.1));
        found.dedup_by_key(|(output, _)| output);
        let proof = |each: &(usize, Shortcut)| {
            let (answer, help) = match each.1 {
                Shortcut::Zeros => (
                    "zeros pass".into(),
                    "tighten the tolerance, or make it relative",
                ),
                Shortcut::Constant => (
                    "a constant passes".into(),
                    "tighten the tolerance, spread the inputs, or drop an output that the sizes alone decide",
                ),
                Shortcut::Input(input) => (
                    format!("the input `{}` passes", task.bench.inputs[input].array.name),
                    "choose inputs that the formula changes",
                ),
                Shortcut::Repeated => (
                    "the previous call's answer passes".into(),
                    "draw an input at random",
                ),
            };
            let (standing, place) = match (at_bench.contains(each), in_cases.contains(each)) {
                (true, true) => (Standing::Error, "in every required case and the benchmark"),
                (true, false) => (Standing::Error, "in the benchmark"),
                _ => (Standing::Warning, "in every case but the benchmark"),
            };
            Proof::new(
                "answers",
                standing,
                format!(
                    "{answer} as `{}` {place}",
                    task.bench.outputs[each.0].array.name
                ),
            )
            .help(help)
        };
        let sound = Proof::new(
            "answers",
            Standing::Ok,
            "zeros, a constant, an input and an earlier answer all fail",
        );
        Ok(if found.is_empty() {
            vec![sound]
        } else {
            found.into_iter().map(proof).collect()
        })
    }
}
