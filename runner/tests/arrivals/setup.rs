//! The repository that these tests start from, and the steps that they share.

use crate::support::{Course, RIGHT};

/// A course in a repository, with one commit on the 1st and a deadline on the 10th.
pub fn repository() -> Course {
    let course = Course::new();
    course.configure("deadlines.scale = 2020-01-10T23:59:59Z");
    course.git("init -b main");
    course.commit_on(1);
    course
}

/// Leaves a branch `topic`, on which `student` has dated their work on the 2nd.
pub fn add_back_dated_topic(course: &Course, student: &str) {
    course.git("switch --create topic");
    course.hand_in(student, RIGHT, 2);
    course.git("switch main");
}

/// Grades the course, and returns the Ranks in the order of the students' names.
#[track_caller]
pub fn graded_ranks(course: &Course) -> String {
    course.succeeds("grade");
    course.board("rank")
}
