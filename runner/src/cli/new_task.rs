//! `runner new --spec`: starts a task of the course's own.

use serde::Serialize;

use super::global::GlobalOptions;
use super::output::CommandOutput;
use super::scaffold::{self, FileJson};
use crate::course::{Course, StartedTask};
use crate::error::{Error, Result};
use crate::machine::folders::shown;
use crate::report::escape::{self, command_line};

#[derive(Serialize)]
struct NewTaskDocument<'a> {
    task: &'a str,
    files: Vec<FileJson>,
    next: &'a [String],
}

/// Writes a spec and a solution that pass `lint`, and says what to do next.
pub fn run(course: &Course, name: &str, global: &GlobalOptions) -> Result<CommandOutput> {
    let name = name.strip_suffix(".toml").unwrap_or(name);
    require_task_name(name)?;
    let started = course.start_task(name)?;

    let lint = command_line("runner lint", [name]);
    let next = [command_line(&lint, global.course_and_device())];
    let mut text = scaffold::to_text(&started.files);
    text.push('\n');
    for line in advice(&started, name, &next[0]) {
        text += &escape::terminal_line(&line);
    }

    let document = NewTaskDocument {
        task: name,
        files: scaffold::to_json(&started.files),
        next: &next,
    };
    CommandOutput::new(text, &document)
}

/// Students type a task's name, and it becomes a folder on each of their systems.
fn require_task_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '-';
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Error::caller(
        format!("`{name}` cannot be a task's name"),
        "use letters, digits and `_`, as in `runner new --spec dot_product`",
    ))
}

fn advice(started: &StartedTask, name: &str, lint_command: &str) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(kept) = &started.kept_built_in {
        lines.push("From now on, the course has only the tasks in its folder of specs.".into());
        if !kept.is_empty() {
            let kept = kept.join(", ");
            lines.push(format!(
                "The built-in ones that it uses were copied there: {kept}."
            ));
        }
        lines.push("`runner init --task NAME` adds any other built-in task.".into());
    }
    if started.is_left_out {
        lines.push(format!(
            "Only `lint` sees `{name}` until you add it to `tasks` in course.toml."
        ));
    }
    lines.push(format!(
        "Describe your task in {}, solve it in {}, then run: {lint_command}",
        shown(&started.spec),
        shown(&started.solution),
    ));
    lines
}
