//! Where each page lies in the site's folder.

use crate::report::exporters::file_names;
use crate::spec::Task;

/// The path of the site's front page.
pub const INDEX: &str = "index.html";
/// The folder that holds a page for each task.
pub const TASKS_FOLDER: &str = "tasks";
/// The folder that holds a page for each student.
const STUDENTS_FOLDER: &str = "students";

/// The path of a task's page.
pub fn of_task(task: &Task) -> String {
    format!("{TASKS_FOLDER}/{}.html", file_names::for_url(&[&task.name]))
}

/// The path of a student's page.
pub fn of_student(group: &str, name: &str) -> String {
    let file = file_names::for_url(&[group, name]);
    format!("{STUDENTS_FOLDER}/{file}.html")
}
