//! Weighs what the emulator told during a call: which fault is the cause, and which cases were too large.

use super::Ending;
use crate::emulator::{MARKER, Notice, Summary};
use crate::outcome::{Emulation, Explanation, Finding, Kind, Skipped, Verdict};
use crate::spec::{Case, Role, Task};
use crate::worker::{Call, Called, Content};

/// No sensible block needs more steps than this for each pair of a case's elements.
const STEPS_FOR_A_PAIR: u64 = 32;

/// What the emulator did with one submission.
#[derive(Default)]
pub struct Tally {
    pub emulation: Emulation,
    pub warnings: Vec<Finding>,
    pub budget: u64,
    pub explains: bool,
    /// The lines of refusals that left a required case right.
    pub harmless: Vec<Option<u32>>,
}

/// A rough count of the elements that a case reads or computes.
fn elements(case: &Case) -> u64 {
    let arrays = case
        .inputs
        .iter()
        .map(|input| &input.array)
        .chain(case.outputs.iter().map(|output| &output.array));
    let sizes = case.sizes.values().copied().fold(1, u64::saturating_mul);
    sizes.max(arrays.map(|array| array.count() as u64).sum())
}

pub fn holds_marker(call: &Call, called: &Called) -> bool {
    let outputs = call
        .slots
        .iter()
        .zip(&called.arrays)
        .filter(|(slot, _)| !slot.parameter.by_value);
    outputs
        .filter(|(slot, at)| {
            at.count == slot.parameter.count() && !matches!(slot.content, Content::Absent)
        })
        .any(|(slot, at)| {
            let size = slot.parameter.element.size();
            let is_marker = |element: &[u8]| {
                element
                    .iter()
                    .zip(MARKER.iter().cycle())
                    .all(|(byte, marker)| byte == marker)
            };
            let chunks = called.memory.scan(at.address, at.count * size, |_, bytes| {
                bytes.chunks(size).any(is_marker)
            });
            chunks.is_ok_and(|chunks| chunks.contains(&true))
        })
}

/// The emulator knows which bytes nothing wrote, and the judge may know why.
fn with_diagnosis(escaped: Finding, seen: Finding) -> Finding {
    let legend = seen.notes.last().filter(|_| !seen.map.is_empty()).cloned();
    let finding = match seen.kind {
        Kind::NotFinite if !seen.is_vague => Finding {
            help: seen.help,
            ..escaped.note(seen.message)
        },
        _ => escaped,
    };
    legend.into_iter().fold(
        Finding {
            map: seen.map,
            ..finding
        },
        Finding::note,
    )
}

impl Tally {
    /// Skips a case at once if a step for each element of its arrays would be too many.
    pub fn admits(&mut self, case: &Case) -> bool {
        let fits = case
            .inputs
            .iter()
            .all(|input| input.array.count() as u64 <= self.budget)
            && case
                .outputs
                .iter()
                .all(|output| output.array.count() as u64 <= self.budget);
        if !fits {
            self.skip(case, self.over_budget());
        }
        fits
    }

    fn over_budget(&self) -> String {
        format!("a call would take over {} steps", self.budget)
    }

    pub fn skip(&mut self, case: &Case, reason: String) -> Ending {
        self.emulation.ran.retain(|label| *label != case.label);
        self.emulation.skipped.push(Skipped {
            case: case.label.clone(),
            reason,
        });
        Ending::Skipped
    }

    fn warn(&mut self, case: &Case, finding: Finding) {
        super::warn_once(&mut self.warnings, case, finding);
    }

    /// `seen` is what the judge found by itself, which may only follow from what the emulator told.
    pub fn weigh(
        &mut self,
        task: &Task,
        case: &Case,
        seen: Ending,
        notices: Vec<Notice>,
    ) -> Ending {
        let suspect = notices.iter().find_map(|notice| {
            if let Notice::Suspect(it) = notice {
                Some(it.clone().into_finding())
            } else {
                None
            }
        });
        match (suspect, self.find_cause(task, case, seen, notices)) {
            (Some(suspect), Ending::Failed(end)) if end.kind == Kind::WrongValues => {
                let notes = [format!("afterwards {}", end.message)]
                    .into_iter()
                    .chain(end.notes)
                    .collect();
                Ending::Failed(Finding {
                    notes,
                    map: end.map,
                    ..suspect
                })
            }
            (
                Some(Finding {
                    message,
                    file: Some(file),
                    line: Some(line),
                    ..
                }),
                Ending::Failed(end),
            ) => Ending::Failed(end.note(format!("before that, at {file}:{line}, {message}"))),
            (_, ending) => ending,
        }
    }

    fn find_cause(
        &mut self,
        task: &Task,
        case: &Case,
        seen: Ending,
        notices: Vec<Notice>,
    ) -> Ending {
        let is_dry = case.role == Role::Benchmark;
        if !is_dry && !self.emulation.ran.contains(&case.label) {
            self.emulation.ran.push(case.label.clone());
        }
        let (mut fault, mut refusals, mut escaped, mut failures) =
            (None, Vec::new(), None, Vec::new());
        let (mut is_over_budget, mut recovered, mut is_misled) = (false, false, false);
        for notice in notices {
            match notice {
                Notice::Fault(finding) => fault = Some(finding.into_finding()),
                Notice::OverBudget(stuck) => {
                    is_over_budget = true;
                    match stuck.map(|stuck| stuck.into_finding()) {
                        Some(stuck) if self.is_small(task, case) => fault = Some(stuck),
                        Some(stuck) => self.warn(
                            case,
                            stuck.note("at this size it may only be slow, so the case is skipped"),
                        ),
                        None => {}
                    }
                }
                Notice::Busy | Notice::Suspect(_) => {}
                Notice::Misled => is_misled = true,
                Notice::Warning(fault) => self.warn(case, fault.into_finding()),
                Notice::Refused { fault, is_empty } => {
                    refusals.push((is_empty, fault.into_finding()))
                }
                Notice::Escaped(finding) => escaped = Some(finding.into_finding()),
                Notice::Failed(call) => failures.push(call),
                Notice::Finished(summary) => recovered = self.count(case, summary),
            }
        }
        refusals.sort_by_key(|(is_empty, _)| *is_empty);
        let (is_empty, refusal) = refusals.into_iter().next().unzip();
        // A fault stands by itself, unless it is about what something refused would have written.
        let follows = |fault: &Finding| fault.kind == Kind::Uninitialised && refusal.is_some();
        let cause = match (fault.filter(|fault| !follows(fault)), refusal.clone(), seen) {
            (Some(fault), None, _) => fault,
            (Some(fault), Some(refusal), _) => fault.note(format!(
                "before that, {}: {}",
                refusal.message,
                refusal.notes.join("; ")
            )),
            (None, Some(refusal), Ending::Right)
                if recovered || !is_dry || self.harmless.contains(&refusal.line) =>
            {
                if is_empty == Some(false) {
                    self.harmless
                        .extend((case.role == Role::Required).then_some(refusal.line));
                    self.warn(case, refusal);
                }
                return Ending::Right;
            }
            (None, Some(refusal), Ending::Failed(end))
                if matches!(end.kind, Kind::Crash | Kind::Exit) && !is_over_budget =>
            {
                refusal.note(format!("afterwards {}", end.message))
            }
            (None, Some(refusal), _)
                if !is_over_budget
                    || is_empty == Some(false) && !self.harmless.contains(&refusal.line) =>
            {
                refusal
            }
            (None, _, Ending::Failed(finding)) if finding.kind == Kind::Machine => finding,
            (None, _, Ending::Failed(_)) if is_misled => {
                return self.skip(
                    case,
                    "its host code needs results that a dry run does not compute".into(),
                );
            }
            (None, _, Ending::Failed(end)) if is_dry => {
                let reason = format!("in the dry run, {}", end.message);
                if end.kind != Kind::Timeout {
                    self.warn(
                        case,
                        end.note("this was a dry run, with zeros for inputs and no kernel run, so a GPU may differ"),
                    );
                }
                return self.skip(case, reason);
            }
            _ if is_over_budget => return self.skip(case, self.over_budget()),
            (None, _, Ending::Marked(finding)) => match escaped {
                Some(escaped) => with_diagnosis(escaped, finding),
                None => finding,
            },
            (None, _, Ending::Failed(finding)) => {
                match escaped.filter(|_| finding.kind.verdict() == Verdict::TestFailed) {
                    Some(escaped) => finding.note(format!(
                        "uninitialised bytes reached the host: {}",
                        escaped.notes.join("; ")
                    )),
                    None => finding,
                }
            }
            (None, _, right) => return right,
        };
        Ending::Failed(failures.into_iter().take(3).fold(cause, Finding::note))
    }

    /// Whether using up the budget here cannot be excused by the size.
    fn is_small(&self, task: &Task, case: &Case) -> bool {
        let required = task.cases.iter().filter(|case| case.role == Role::Required);
        elements(case)
            <= required
                .map(elements)
                .min()
                .unwrap_or(0)
                .max((self.budget / STEPS_FOR_A_PAIR).isqrt())
    }

    fn count(
        &mut self,
        case: &Case,
        Summary {
            steps,
            recovered,
            accesses,
            ..
        }: Summary,
    ) -> bool {
        self.emulation.steps = self.emulation.steps.saturating_add(steps);
        let explanation = &mut self.emulation.explanation;
        if self.explains
            && case.role != Role::Benchmark
            && explanation.as_ref().is_none_or(|old| old.steps < steps)
        {
            *explanation = Some(Explanation {
                case: case.label.clone(),
                steps,
                accesses,
            });
        }
        recovered
    }

    /// A pass must rest on a case that counts.
    pub fn nothing_proven(&self, cases: &[&Case]) -> Option<Finding> {
        let counts = |case: &&&Case| {
            case.role == Role::Required || cases.iter().all(|case| case.role != Role::Required)
        };
        let any_ran = cases
            .iter()
            .filter(counts)
            .any(|case| self.emulation.ran.contains(&case.label));
        (!any_ran && !self.emulation.skipped.is_empty() && !cases.is_empty()).then(|| {
            Finding::new(
                Kind::Unsupported,
                format!(
                    "it is too much work for the emulator: {}",
                    self.over_budget()
                ),
            )
            .help("check it on a GPU, or raise `steps` under [emulator] in course.toml")
        })
    }
}
