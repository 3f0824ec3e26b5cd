//! Who may read a student's page.

use crate::spec::Task;

/// Who may read a student's page, which decides how much it says.
#[derive(Clone, Copy)]
pub enum Audience {
    /// Anyone who has the site. They get no evidence, since that can quote the student's source.
    Class {
        /// The link from the student's page to a task's leaderboard.
        leaderboard_of: fn(&Task) -> String,
    },
    /// Only the student.
    Student,
}

impl Audience {
    /// Whether the page may show what the student's code holds and prints.
    pub fn is_private(self) -> bool {
        matches!(self, Self::Student)
    }
}
