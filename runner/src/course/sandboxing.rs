//! What a course hides from submissions, and what it lets them read.

use std::path::PathBuf;

use super::definition::Course;
use crate::error::Result;
use crate::sandbox::{Sandbox, SandboxSupport};
use crate::spec::Task;

impl Course {
    /// The sandbox in which submissions to `task` are built and run.
    pub fn sandbox(&self, task: &Task, support: &SandboxSupport) -> Result<Sandbox> {
        if self.specs.is_some()
            && let Some(spec) = self.spec_files.get(&task.name)
        {
            support.require_closed(spec)?;
        }
        let quota = self.limits(task).quota();
        let mut sandbox = Sandbox::new(support, self.hidden_paths()?, quota);
        sandbox.variables = self.settings.sandbox.variables.clone();
        Ok(sandbox.reading(self.allowed_paths()))
    }

    /// The paths that `sandbox.read` lets submissions read. Some may be absent on this machine,
    /// since `course.toml` goes to every student's.
    pub fn allowed_paths(&self) -> impl Iterator<Item = PathBuf> {
        let written = &self.settings.sandbox.read;
        written.iter().map(|path| self.path(path))
    }

    /// The staff's files, the history and the other students' work.
    fn hidden_paths(&self) -> Result<Vec<PathBuf>> {
        let groups = self.groups()?;
        if !self.exists {
            return Ok(Vec::new());
        }

        let mut hidden = self.staff_folders();
        hidden.push(self.home.join(".git"));
        for group in groups {
            hidden.push(self.submissions_folder().join(group));
        }
        Ok(hidden)
    }
}
