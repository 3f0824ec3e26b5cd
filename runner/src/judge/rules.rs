//! A task's rules, judged by what the code links and does.

use std::collections::BTreeSet;

use crate::emulator::Used;
use crate::error::Error;
use crate::outcome::{Finding, Kind};
use crate::spec::{Case, Language, Role, Rule, Task};
use crate::worker::{Imports, Seen};

use super::Program;

/// How each one's functions start, and how its files do.
const LIBRARIES: [(Rule, &str, Option<&str>); 6] = [
    (Rule::Openmp, "GOMP_", None),
    (Rule::Cublas, "cublas", Some("libcublas")),
    (Rule::Cufft, "cufft", Some("libcufft")),
    (Rule::Curand, "curand", Some("libcurand")),
    (Rule::Cusolver, "cusolver", Some("libcusolver")),
    (Rule::Cusparse, "cusparse", Some("libcusparse")),
];
/// In the names of functions that compute nothing.
const HOUSEKEEPING: [&str; 6] = ["Create", "Destroy", "Set", "Get", "Init", "Plan"];

fn library_of_function(name: &str) -> Option<Rule> {
    LIBRARIES
        .iter()
        .find(|(_, prefix, _)| name.starts_with(prefix))
        .map(|(rule, ..)| *rule)
}

fn library_of_file(name: &str) -> Option<Rule> {
    LIBRARIES
        .iter()
        .find(|(.., file)| file.is_some_and(|file| name.starts_with(file)))
        .map(|(rule, ..)| *rule)
}

/// Whether only a watcher could tell, on a real GPU.
pub fn needs_watcher(rule: Rule, language: Language) -> bool {
    matches!(rule, Rule::KernelLaunch | Rule::SharedMemory)
        || (language == Language::Python && rule != Rule::Openmp)
}

/// How much of a submission's work has run, and been right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    /// Too little to tell what it never uses.
    Part,
    AllButBenchmark,
    All,
}

/// What one submission was seen to use.
#[derive(Default)]
pub struct Conduct {
    anywhere: BTreeSet<Rule>,
    at_benchmark: BTreeSet<Rule>,
    loaded: BTreeSet<Rule>,
    /// A call at the benchmark size has run to its end.
    pub has_run_benchmark: bool,
    pub unwatched: Option<Error>,
}

impl Conduct {
    fn add(&mut self, case: &Case, rules: impl IntoIterator<Item = Rule>) {
        for rule in rules {
            self.anywhere.insert(rule);
            self.at_benchmark
                .extend((case.role == Role::Benchmark).then_some(rule));
        }
    }

    pub fn emulated(
        &mut self,
        case: &Case,
        Used {
            kernel,
            shared_memory,
            blas,
        }: Used,
    ) {
        let all = [
            (kernel, Rule::KernelLaunch),
            (shared_memory, Rule::SharedMemory),
            (blas, Rule::Cublas),
        ];
        self.add(
            case,
            all.into_iter()
                .filter(|(is_used, _)| *is_used)
                .map(|(_, rule)| rule),
        );
    }

    pub fn watched(&mut self, case: &Case, seen: &[Seen]) {
        let accepted = || seen.iter().filter(|seen| seen.status == 0);
        for Seen {
            launch, callers, ..
        } in accepted()
        {
            let libraries: Vec<_> = callers
                .iter()
                .filter_map(|file| library_of_file(file))
                .collect();
            let has_shared_memory = match launch {
                Some(launch) => {
                    launch.shared_bytes > 0
                        || launch.attributes.is_none_or(|[_, _, bytes, ..]| bytes > 0)
                }
                // A graph that was not captured from launches does not show its kernels.
                None => accepted().all(|seen| seen.launch.is_none()),
            };
            let own = [Rule::KernelLaunch]
                .into_iter()
                .chain(has_shared_memory.then_some(Rule::SharedMemory));
            self.add(
                case,
                if libraries.is_empty() {
                    own.collect()
                } else {
                    libraries
                },
            );
        }
    }

    pub fn imported(&mut self, case: &Case, Imports { loaded, called }: Imports) {
        self.loaded
            .extend(loaded.iter().filter_map(|file| library_of_file(file)));
        let working = called
            .iter()
            .filter(|name| !HOUSEKEEPING.iter().any(|word| name.contains(word)));
        self.add(case, working.filter_map(|name| library_of_function(name)));
    }

    pub fn findings(&self, task: &Task, program: &Program, shown: Shown) -> Vec<Finding> {
        let has_passed = shown != Shown::Part;
        let language = program.entry.language;
        let applies = |rule: &&Rule| language != Language::Python || **rule != Rule::Openmp;
        let unknown = |rule: Rule| {
            let Error { message, help, .. } = self
                .unwatched
                .as_ref()
                .filter(|_| needs_watcher(rule, language))?;
            let finding = Finding::new(
                Kind::Machine,
                format!(
                    "the task has a rule on {}, and launches cannot be watched: {message}",
                    rule.subject()
                ),
            );
            has_passed.then(|| Finding {
                help: help.clone(),
                ..finding
            })
        };
        let forbidden = task.rules.forbid.iter().filter(applies);
        let forbidden =
            forbidden.filter_map(|&rule| self.forbidden(rule, program).or_else(|| unknown(rule)));
        let used = if self.has_run_benchmark {
            &self.at_benchmark
        } else {
            &self.anywhere
        };
        let lacking = task
            .rules
            .require
            .iter()
            .filter(applies)
            .filter(|rule| has_passed && !used.contains(rule));
        forbidden
            .chain(lacking.map(|&rule| {
                unknown(rule).unwrap_or_else(|| {
                    self.lacking(rule, task, shown, program.launch.emulator.is_some())
                })
            }))
            .collect()
    }

    fn forbidden(&self, rule: Rule, program: &Program) -> Option<Finding> {
        let imports = program
            .launch
            .code
            .built()
            .into_iter()
            .flat_map(|built| &built.imports);
        let named: Vec<_> = imports
            .filter(|name| library_of_function(name) == Some(rule))
            .take(6)
            .cloned()
            .collect();
        let finding = Finding::new(
            Kind::Rule,
            format!("the task forbids {}, and the code uses it", rule.subject()),
        )
        .help("do that part with code of your own, and take any test that uses it out of the file");
        match named.is_empty() {
            false => Some(finding.note(format!("it calls {}", named.join(", ")))),
            true => {
                (self.anywhere.contains(&rule) || self.loaded.contains(&rule)).then_some(finding)
            }
        }
    }

    fn lacking(&self, rule: Rule, task: &Task, shown: Shown, is_emulated: bool) -> Finding {
        let (lack, help) = match rule {
            Rule::KernelLaunch => ("none was launched", "do the work in a kernel, on the GPU"),
            Rule::SharedMemory => (
                "no kernel that was launched has any",
                "stage the data in a `__shared__` array; the compiler drops one that is never read",
            ),
            Rule::Openmp => (
                "no parallel region was entered",
                "share the work out with `#pragma omp parallel for`",
            ),
            _ => (
                "nothing was computed with it",
                "have the library do the work",
            ),
        };
        let finding = Finding::new(
            Kind::Rule,
            format!("the task requires {}, and {lack}", rule.subject()),
        )
        .help(help);
        if shown == Shown::AllButBenchmark {
            return finding
                .note("the rule is judged at the benchmark size, which was left out")
                .warning();
        }
        if !self.anywhere.contains(&rule) {
            return finding;
        }
        let finding = Finding {
            case: Some(task.bench.label.clone()),
            ..finding
        }
        .note("the rule is kept at a smaller size, but it is judged at the size that is timed");
        if is_emulated {
            finding
                .note("this was a dry run, with zeros for inputs, so a GPU may differ")
                .warning()
        } else {
            finding
        }
    }
}
