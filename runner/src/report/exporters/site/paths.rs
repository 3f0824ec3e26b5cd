//! Where each page lies in the site's folder.

use crate::hash;
use crate::spec::Task;

/// The path of the site's front page.
pub const INDEX: &str = "index.html";
/// The folder that holds a page for each task.
pub const TASKS_FOLDER: &str = "tasks";
/// The folder that holds a page for each student.
const STUDENTS_FOLDER: &str = "students";

const LONGEST_PLAIN_SLUG: usize = 100;
const LONGEST_READABLE_PART: usize = 60;
const HASH_DIGITS: usize = 12;

/// The path of a task's page.
pub fn of_task(task: &Task) -> String {
    format!("{TASKS_FOLDER}/{}.html", slug(&[&task.name]))
}

/// The path of a student's page.
pub fn of_student(group: &str, name: &str) -> String {
    format!("{STUDENTS_FOLDER}/{}.html", slug(&[group, name]))
}

/// A file name that is safe in a URL and on any file system, and differs for different names.
fn slug(names: &[&str]) -> String {
    let joined = names.join(".");
    let is_plain = names.iter().all(|name| name.chars().all(is_safe));
    if is_plain && joined.len() <= LONGEST_PLAIN_SLUG {
        return joined;
    }
    let readable: String = joined
        .to_lowercase()
        .chars()
        .filter(|&character| is_safe(character) || character == '.')
        .take(LONGEST_READABLE_PART)
        .collect();
    let parts: Vec<&[u8]> = names.iter().map(|name| name.as_bytes()).collect();
    let hash = hash::of(&parts);
    format!(
        "{}~{}",
        readable.trim_start_matches('.'),
        &hash[..HASH_DIGITS]
    )
}

fn is_safe(character: char) -> bool {
    matches!(character, 'a'..='z' | '0'..='9' | '_' | '-')
}
