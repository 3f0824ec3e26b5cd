//! Decides which rules a submission has broken.

use super::api_use::ApiUse;
use super::contribution::{Contribution, Contributions};
use super::libraries::rule_of_function;
use crate::build::Toolchain;
use crate::error::Error;
use crate::outcome::Finding;
use crate::outcome::faults::judge::{Absence, RuleFault};
use crate::spec::{Rule, Rules};

/// The most functions of a forbidden library that a finding names.
const MOST_FUNCTIONS_NAMED: usize = 6;

/// How much of a submission's work has run, and been right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Too little to tell what the submission never uses.
    Partial,
    /// The submission has failed, but some cases that earn points have passed.
    PassedCases,
    /// Every case, but not the benchmark.
    AllButBenchmark,
    /// Every case that was asked for, and the benchmark.
    Complete,
}

/// All that decides whether one submission keeps a task's rules.
pub struct Compliance<'a> {
    pub api_use: &'a ApiUse,
    pub contributions: &'a Contributions,
    /// The functions that the submission's library takes from other libraries.
    pub imports: &'a [String],
    pub toolchain: &'a dyn Toolchain,
    /// Why launches could not be watched, where they should have been.
    pub watcher_error: Option<&'a Error>,
    pub coverage: Coverage,
    /// Whether the benchmark size gets only a dry run.
    pub has_dry_run: bool,
    /// The label of the benchmark.
    pub benchmark: &'a str,
}

impl Compliance<'_> {
    /// A finding for each rule that is broken, or that cannot be judged.
    pub fn findings(&self, rules: &Rules) -> Vec<Finding> {
        let applies = |rule: &Rule| self.toolchain.rule_applies(*rule);
        let mut findings = Vec::new();
        for rule in rules.forbid.iter().copied().filter(applies) {
            findings.extend(self.check_forbidden(rule));
        }
        for rule in rules.require.iter().copied().filter(applies) {
            findings.extend(self.check_required(rule));
        }
        findings
    }

    /// Linking a forbidden function breaks the rule, even if no call reaches it.
    fn check_forbidden(&self, rule: Rule) -> Option<Finding> {
        let mut functions = self.imports.to_vec();
        functions.retain(|name| rule_of_function(name) == Some(rule));
        functions.sort();
        functions.truncate(MOST_FUNCTIONS_NAMED);
        let was_seen = self.api_use.is_used_anywhere(rule) || self.api_use.is_loaded(rule);
        if was_seen || !functions.is_empty() {
            return Some(Finding::of(RuleFault::ForbiddenUse { rule, functions }));
        }
        if self.coverage == Coverage::Partial {
            return None;
        }
        self.unwatched(rule)
    }

    fn check_required(&self, rule: Rule) -> Option<Finding> {
        let is_kept = match self.coverage {
            Coverage::Partial => true,
            Coverage::PassedCases => self.api_use.is_used_anywhere(rule),
            _ => self.api_use.is_used_where_judged(rule),
        };
        if is_kept {
            return self.idle(rule);
        }
        Some(self.unwatched(rule).unwrap_or_else(|| self.missing(rule)))
    }

    /// The finding for a thing that is used, if the answer is right without it.
    fn idle(&self, rule: Rule) -> Option<Finding> {
        let is_idle = self.contributions.get(&rule) == Some(&Contribution::Idle);
        if !is_idle || self.coverage == Coverage::Partial {
            return None;
        }
        let mut finding = Finding::of(RuleFault::IdleUse { rule });
        if self.coverage == Coverage::Complete {
            finding.case = Some(self.benchmark.to_owned());
        }
        Some(finding)
    }

    /// The finding for a rule that only the watcher could settle, if there was no watcher.
    fn unwatched(&self, rule: Rule) -> Option<Finding> {
        if self.api_use.may_be_used_unseen(rule) {
            return Some(Finding::of(RuleFault::UnseenInPyTorch { rule }));
        }
        let error = self.watcher_error?;
        if !self.toolchain.rule_needs_watcher(rule) {
            return None;
        }
        Some(Finding::of(RuleFault::Unwatched {
            rule,
            reason: error.message.clone(),
            remedy: error.help.clone(),
        }))
    }

    /// Only a real run at the benchmark size can fail code that keeps the rule at another size.
    fn missing(&self, rule: Rule) -> Finding {
        let absence = if self.coverage == Coverage::AllButBenchmark {
            Absence::BenchmarkLeftOut
        } else if self.coverage == Coverage::PassedCases {
            Absence::InPassedCases
        } else if !self.api_use.is_used_anywhere(rule) {
            Absence::Everywhere
        } else if self.has_dry_run {
            Absence::InDryRun
        } else {
            Absence::AtBenchmark
        };
        let mut finding = Finding::of(RuleFault::MissingUse { rule, absence });
        if matches!(absence, Absence::AtBenchmark | Absence::InDryRun) {
            finding.case = Some(self.benchmark.to_owned());
        }
        if matches!(absence, Absence::BenchmarkLeftOut | Absence::InDryRun) {
            finding = finding.warning();
        }
        finding
    }
}

#[cfg(test)]
mod tests {
    use super::Coverage::{AllButBenchmark, Complete, Partial};
    use super::*;
    use crate::build::toolchain;
    use crate::emulator::FeaturesUsed;
    use crate::outcome::Verdict;
    use crate::outcome::Verdict::{NotChecked, Passed, RuleBroken};
    use crate::spec::CaseRole::{Benchmark, Required};
    use crate::spec::{CaseRole, Language};
    use crate::worker::LibraryUse;

    /// A submission that has run the benchmark, and launched a kernel in cases of these roles.
    fn launching_in(roles: &[CaseRole]) -> ApiUse {
        let mut api_use = ApiUse::default();
        let used = FeaturesUsed {
            kernel: true,
            ..FeaturesUsed::default()
        };
        for &role in roles {
            api_use.add_emulated(role, used);
        }
        api_use.finish_case(Benchmark, &LibraryUse::default());
        api_use
    }

    fn compliance(api_use: &ApiUse, coverage: Coverage) -> Compliance<'_> {
        static NONE_KNOWN: Contributions = Contributions::new();
        Compliance {
            api_use,
            contributions: &NONE_KNOWN,
            imports: &[],
            toolchain: toolchain::of(Language::Cuda),
            watcher_error: None,
            coverage,
            has_dry_run: false,
            benchmark: "benchmark",
        }
    }

    fn requiring(rule: Rule) -> Rules {
        Rules {
            require: vec![rule],
            forbid: Vec::new(),
        }
    }

    fn forbidding(rule: Rule) -> Rules {
        Rules {
            require: Vec::new(),
            forbid: vec![rule],
        }
    }

    #[test]
    fn a_required_kernel_is_judged_at_the_benchmark_size() {
        for (roles, coverage, has_dry_run, absence, verdict) in [
            (vec![Benchmark], Complete, false, None, Passed),
            (vec![], Partial, false, None, Passed),
            (
                vec![],
                AllButBenchmark,
                false,
                Some(Absence::BenchmarkLeftOut),
                Passed,
            ),
            (
                vec![],
                Complete,
                false,
                Some(Absence::Everywhere),
                RuleBroken,
            ),
            (
                vec![],
                Complete,
                true,
                Some(Absence::Everywhere),
                RuleBroken,
            ),
            (
                vec![Required],
                Complete,
                false,
                Some(Absence::AtBenchmark),
                RuleBroken,
            ),
            (
                vec![Required],
                Complete,
                true,
                Some(Absence::InDryRun),
                Passed,
            ),
        ] {
            let rule = Rule::KernelLaunch;
            let api_use = launching_in(&roles);
            let compliance = Compliance {
                has_dry_run,
                ..compliance(&api_use, coverage)
            };
            let findings = compliance.findings(&requiring(rule));
            let fault = absence.map(|absence| RuleFault::MissingUse { rule, absence }.into());
            assert_eq!(findings.first().map(|finding| finding.fault.clone()), fault);
            assert_eq!(Verdict::of(&findings), verdict, "{absence:?}");
        }
    }

    #[test]
    fn a_required_thing_that_is_used_breaks_its_rule_only_if_it_is_known_to_be_idle() {
        let api_use = launching_in(&[Benchmark]);
        for (contribution, coverage, verdict) in [
            (Contribution::Idle, Complete, RuleBroken),
            (Contribution::Idle, Coverage::PassedCases, RuleBroken),
            (Contribution::Idle, Partial, Passed),
            (Contribution::Needed, Complete, Passed),
            (Contribution::Unknown, Complete, Passed),
        ] {
            let compliance = Compliance {
                contributions: &[(Rule::KernelLaunch, contribution)].into(),
                ..compliance(&api_use, coverage)
            };
            let findings = compliance.findings(&requiring(Rule::KernelLaunch));
            assert_eq!(Verdict::of(&findings), verdict, "{contribution:?}");
        }
    }

    #[test]
    fn a_forbidden_thing_is_forbidden_at_any_size_and_even_to_link() {
        let imports = ["cublasCreate_v2".to_owned()];
        for (roles, rule, verdict) in [
            (vec![Required], Rule::KernelLaunch, RuleBroken),
            (vec![], Rule::KernelLaunch, Passed),
            (vec![], Rule::Cublas, RuleBroken),
            (vec![], Rule::Cufft, Passed),
        ] {
            let api_use = launching_in(&roles);
            let compliance = Compliance {
                imports: &imports,
                ..compliance(&api_use, Partial)
            };
            let findings = compliance.findings(&forbidding(rule));
            assert_eq!(Verdict::of(&findings), verdict, "{rule:?}");
        }
    }

    #[test]
    fn without_a_watcher_only_the_rules_that_need_none_are_judged() {
        let error = Error::machine("CUPTI is missing", "install it");
        let api_use = launching_in(&[]);
        for (language, rules, coverage, verdict) in [
            (
                Language::Cuda,
                requiring(Rule::KernelLaunch),
                Complete,
                NotChecked,
            ),
            (
                Language::Cuda,
                forbidding(Rule::SharedMemory),
                Complete,
                NotChecked,
            ),
            (
                Language::Cuda,
                forbidding(Rule::SharedMemory),
                Partial,
                Passed,
            ),
            (
                Language::Cuda,
                requiring(Rule::Cublas),
                Complete,
                RuleBroken,
            ),
            (
                Language::Python,
                requiring(Rule::Cublas),
                Complete,
                NotChecked,
            ),
            (Language::Python, requiring(Rule::Openmp), Complete, Passed),
        ] {
            let compliance = Compliance {
                toolchain: toolchain::of(language),
                watcher_error: Some(&error),
                ..compliance(&api_use, coverage)
            };
            let findings = compliance.findings(&rules);
            assert_eq!(Verdict::of(&findings), verdict, "{language:?} {rules:?}");
        }
    }
}
