//! Runs git in a course, on made-up dates.

use super::course::Course;
use super::process::{Run, command_for};

impl Course {
    /// Runs git, asserts that it succeeds, and returns what it printed.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        self.git_on(1, line)
    }

    /// Runs git as if at noon on this day of January 2020.
    #[track_caller]
    pub fn git_on(&self, day: usize, line: &str) -> String {
        command_for("git")
            .args(["-c", "user.name=example"])
            .args(["-c", "user.email=example@example.com"])
            .args(["-c", "commit.gpgsign=false"])
            // These would cost one more process after each commit, and a wait for the disk.
            .args(["-c", "maintenance.auto=false"])
            .args(["-c", "core.fsync=none"])
            .args(shlex::split(line).unwrap())
            .current_dir(&self.root)
            .env("GIT_COMMITTER_DATE", format!("2020-01-{day:02}T12:00:00Z"))
            .succeeds()
            .out
    }

    /// Commits every file at noon on this day of January 2020.
    #[track_caller]
    pub fn commit_on(&self, day: usize) {
        self.git("add .");
        self.git_on(day, "commit --allow-empty -m 'A change'");
    }

    /// Commits [`Course::submit`]'s source for `student`, at noon on this day of January 2020.
    #[track_caller]
    pub fn hand_in(&self, student: &str, change: &str, day: usize) {
        self.submit(student, change);
        self.commit_on(day);
    }

    /// A clone of this course's repository.
    pub fn cloned(&self) -> Self {
        let clone = Self::none();
        clone.git(&format!("clone '{}' .", self.root.display()));
        clone
    }
}
