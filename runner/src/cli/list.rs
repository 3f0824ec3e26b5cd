use serde_json::{Value, json};

use super::Printed;
use crate::course::Course;
use crate::error::Result;
use crate::report::{self, escape, tables};

pub fn run(course: &Course) -> Result<Printed> {
    let tasks = course.tasks()?;
    let title = course
        .title()
        .map(|title| escape::terminal(title) + "\n")
        .unwrap_or_default();
    let json = json!({ "title": course.title(), "tasks": tasks.iter().map(report::json::task).collect::<Value>() });
    Ok(Printed::new(title + &tables::tasks(&tasks), json))
}
