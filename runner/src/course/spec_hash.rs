//! The hash of a spec together with the course's settings that can change its verdicts or times.
//!
//! The ledger stores these hashes, so any change to how they are made regrades every course.

use super::definition::Course;
use super::settings::WrittenSandbox;
use crate::build::toolchain;
use crate::hash;
use crate::spec::Task;

impl Course {
    /// The hash of the spec and its settings, in whatever order their keys and lists are written.
    pub fn spec_hash(&self, task: &Task) -> String {
        let mut packages = self.python().packages;
        packages.sort();

        let mut sandbox = self.settings.sandbox.clone();
        sandbox.read.sort();
        sandbox.variables.sort();

        self.hash_with_settings(task, task.hash, &packages, &sandbox)
    }

    /// The hash of the spec and its settings in the order written. Older records bear this one.
    pub fn spec_hash_as_written(&self, task: &Task) -> String {
        let packages = self.python().packages;
        let sandbox = &self.settings.sandbox;
        self.hash_with_settings(task, task.hash_as_written, &packages, sandbox)
    }

    fn hash_with_settings(
        &self,
        task: &Task,
        spec: blake3::Hash,
        packages: &[String],
        sandbox: &WrittenSandbox,
    ) -> String {
        let mut allowed = format!("{:?} {:?}", sandbox.read, sandbox.variables);
        if self.emulates(task) {
            allowed += &self.emulator_text();
        }
        hash::of(&[
            spec.as_bytes(),
            self.build_settings_text(task, packages).as_bytes(),
            self.limits_text(task).as_bytes(),
            allowed.as_bytes(),
        ])
    }

    /// A line for each entry point, with the flags or packages that its toolchain depends on.
    fn build_settings_text(&self, task: &Task, packages: &[String]) -> String {
        let mut lines = Vec::new();
        for entry in &task.entries {
            let flags = self.written_flags(entry);
            let settings = toolchain::of(entry.language).hashed_settings(&flags, packages);
            lines.push(settings.join("\0"));
        }
        lines.join("\n")
    }

    /// The limits of the emulated card that decide verdicts.
    fn emulator_text(&self) -> String {
        let card = self.card();
        format!(
            " emulated {} {} {} {} {} {} {} {} {}",
            card.architecture,
            card.sm_count,
            card.max_threads_per_sm,
            card.max_blocks_per_sm,
            card.max_threads_per_block,
            card.max_shared_bytes,
            card.max_shared_bytes_optin,
            card.memory_bytes,
            card.steps
        )
    }

    fn limits_text(&self, task: &Task) -> String {
        let limits = self.limits(task);
        let nanoseconds = [limits.call().as_nanos(), limits.compile().as_nanos()];
        let quota = limits.quota();
        format!(
            "{nanoseconds:?} {} {} {}",
            quota.memory_bytes, quota.processes, quota.file_bytes
        )
    }
}
