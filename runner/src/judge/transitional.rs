//! TRANSITIONAL: the old interface. See the mail, or the table in mod.rs.
#![allow(non_upper_case_globals)]

use std::path::Path;

use super::*;
pub use super::{
    Coverage as Shown, TestData as Values, TestDataCache as Shelves,
    is_small_test_data as are_small, merge_finding as merge,
};
use crate::build::{Sources, Watcher};
use crate::error::Result;
use crate::events::Observer;
use crate::outcome::{Emulation, Finding, Halt};
use crate::spec::Case;
use crate::timing::{Split, StoppingCriterion};
use crate::worker::{PrespawnedWorker, WorkerConfig, WorkerPool};

pub mod shortcuts {
    pub use crate::answer::Shortcut;
    pub fn passing(
        task: &crate::spec::Task,
        case: &crate::spec::Case,
        seed: u64,
    ) -> crate::error::Result<Vec<(usize, Shortcut)>> {
        let all = super::passing_shortcuts(task, case, seed)?.into_iter();
        Ok(all.map(|it| (it.output, it.shortcut)).collect())
    }
}

pub mod data {
    pub use crate::answer::expected_outputs as reference;
}

pub mod inputs {
    pub use crate::answer::generate_inputs;
}

impl Coverage {
    pub const Part: Self = Self::Partial;
    pub const All: Self = Self::Complete;
}

impl Program<'_> {
    pub fn could_be_crowded(&self, finding: &Finding) -> bool {
        self.could_blame_neighbours(finding)
    }
    pub fn for_cases(&self) -> Self {
        self.with_config(self.config_for_cases())
    }
}

pub struct Judge<'a> {
    data: &'a TestData<'a>,
    seen: Observations,
}

impl<'a> Judge<'a> {
    pub fn new(data: &'a TestData<'a>, _: Observer<'a>) -> Self {
        let seen = Observations::default();
        Self { data, seen }
    }
    pub fn check(
        &mut self,
        program: &Program,
        cases: &[&Case],
        stop: bool,
        prespawned: Option<PrespawnedWorker>,
    ) -> Result<Vec<Finding>> {
        let after = if stop {
            AfterFailure::Stop
        } else {
            AfterFailure::Continue
        };
        let report = CaseRunner::new(program, self.data).run(cases, after, prespawned)?;
        self.seen = report.observations;
        Ok(report.findings)
    }
    pub fn conclude(&mut self, program: &Program, shown: Coverage) -> Vec<Finding> {
        let rules = self.seen.rule_findings(self.data.task(), program, shown);
        [self.seen.take_watcher_warnings(), rules].concat()
    }
    pub fn has_broken_rule(&self, program: &Program, shown: Coverage) -> bool {
        self.seen.has_broken_rule(self.data.task(), program, shown)
    }
    pub fn take_emulation(&mut self) -> Option<(Emulation, Vec<Finding>)> {
        self.seen
            .take_emulation()
            .map(|it| (it.emulation, it.warnings))
    }
    pub fn dry_run(&mut self, program: &Program) -> Result<(), Halt> {
        Benchmark::new(program, self.data, &mut self.seen).dry_run()
    }
    pub fn launch_for_round(&self, program: &Program) -> WorkerConfig {
        config_for_round(self.data.task(), program, &self.seen)
    }
    pub fn round(
        &mut self,
        program: &Program,
        calls: usize,
        pool: &mut WorkerPool,
        next: Option<&WorkerConfig>,
    ) -> Result<Vec<f64>, Halt> {
        Benchmark::new(program, self.data, &mut self.seen).timed_round(calls, pool, next)
    }
    pub fn sample(
        &mut self,
        program: &Program,
        case: &Case,
        until: StoppingCriterion,
    ) -> Result<Vec<f64>, Halt> {
        Sampler::new(program, self.data, case).sample(until)
    }
    pub fn split(
        &mut self,
        program: &Program,
        case: &Case,
        tracer: Watcher,
        until: StoppingCriterion,
    ) -> Result<Split, Halt> {
        Sampler::new(program, self.data, case).split(tracer, until)
    }
    pub fn profile(
        &mut self,
        (sources, program): (&Sources, &Program),
        case: &Case,
        ncu: &Path,
        report: &Path,
    ) -> Result<(), Halt> {
        Profiler::new(program, self.data, ncu).profile(sources, case, report)
    }
    pub fn sanitize(
        &mut self,
        program: &Program,
        cases: &[&Case],
        tool: &Path,
        files: &[&Path],
    ) -> Result<Vec<Finding>, Halt> {
        ComputeSanitizer::new(program, self.data, tool, files).run(cases)
    }
    pub fn stray_access(
        &mut self,
        program: &Program,
        config: &WorkerConfig,
        case: &Case,
    ) -> Result<Option<Finding>, Halt> {
        AddressSanitizer::new(program, self.data, config).run(case)
    }
}
