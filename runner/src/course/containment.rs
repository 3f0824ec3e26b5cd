//! What a course keeps from submissions, and what it lets them have.

use std::path::PathBuf;

use super::Course;
use crate::error::Result;
use crate::sandbox::{Sandbox, Support};
use crate::spec::Task;

impl Course {
    pub fn sandbox(&self, task: &Task, support: &Support) -> Result<Sandbox> {
        let own = [
            self.specs.clone(),
            self.kernels.clone(),
            Some(self.results()),
            Some(self.home.join(".git")),
        ];
        let groups = self
            .groups()?
            .into_iter()
            .map(|group| self.submissions_folder().join(group));
        let hidden = own
            .into_iter()
            .flatten()
            .chain(groups)
            .filter(|_| self.exists)
            .collect();
        let mut sandbox = Sandbox::new(support, hidden, self.limits(task).quota());
        sandbox
            .variables
            .clone_from(&self.settings.sandbox.variables);
        Ok(sandbox.reading(self.allowed_paths()))
    }

    /// One may be absent here, since a course's file goes to every student's machine.
    pub fn allowed_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.settings
            .sandbox
            .read
            .iter()
            .map(|path| self.path(path))
    }
}
