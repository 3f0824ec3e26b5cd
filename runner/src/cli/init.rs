use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::warn;
use super::{Global, Printed, command_line, new, roster};
use crate::course::Course;
use crate::course::founding::{self, README};
use crate::course::git::Git;
use crate::error::{Error, Result};
use crate::machine::folders::shown;
use crate::report::counted;
use crate::report::escape::terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// Made if it does not exist [default: here]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Add this built-in task's spec, to a course that exists too [default: those in use, or else all]
    #[arg(long = "task", value_name = "TASK")]
    tasks: Vec<String>,
    /// The git repository from which the workflows install the runner [default: where this one came from]
    #[arg(long, value_name = "URL", value_parser = one_word)]
    install_from: Option<String>,
}

fn one_word(url: &str) -> Result<String, &'static str> {
    if url.is_empty() || url.contains(char::is_whitespace) {
        Err("a URL is one word")
    } else {
        Ok(url.into())
    }
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<Printed> {
    let named = arguments
        .folder
        .as_deref()
        .or(global.course.as_deref())
        .unwrap_or(Path::new("."));
    let root = fs::create_dir_all(named)
        .and_then(|()| named.canonicalize())
        .map_err(|error| {
            Error::caller(
                format!("cannot make the folder {}: {error}", named.display()),
                "name a folder that you can write in",
            )
        })?;
    let source = arguments
        .install_from
        .as_ref()
        .map(|url| format!("--git {url}"))
        .or_else(founding::own_source);
    let founded = founding::found(
        &root,
        source.as_deref().unwrap_or_default(),
        &arguments.tasks,
    )?;
    if Git(&root).top().is_ok_and(|top| top != root) {
        warn(
            "GitHub reads workflows only at a repository's top: move .github there, and give their commands --course",
        );
    }
    if source.is_none()
        && founded
            .files
            .iter()
            .any(|(path, created)| *created && path.starts_with(root.join(".github")))
    {
        warn(
            "the workflows do not know where to get the runner: in both, set INSTALL to `--git URL`",
        );
    }
    founded.warnings.iter().for_each(|warning| warn(warning));
    let course = Course::open(Some(&root))?;
    let tasks = course.set_tasks()?;
    let class = course.class(&tasks)?;
    roster::warn_of(&course.remarks(&tasks, &class)?);

    let enter = Some(shown(&root))
        .filter(|path| path != ".")
        .map(|path| command_line("cd", [path]));
    let steps = match (founded.has_tables, class.is_empty()) {
        (true, _) => vec![
            format!("runner import {README}"),
            "runner grade --retime".into(),
        ],
        (false, false) => vec!["runner grade".into()],
        (false, true) => vec![
            "runner list".into(),
            "runner new TASK --student NAME".into(),
        ],
    };
    let next: Vec<_> = enter.into_iter().chain(steps).collect();
    let (lines, files) = new::listed(&founded.files);
    let text = format!(
        "{lines}\nThe course has {} and {}; `runner init --task NAME` adds a built-in task.\n\
         Put your login in `maintainers` in course.toml. Then:\n{}",
        counted(tasks.len(), "task"),
        counted(class.len(), "student"),
        String::from_iter(next.iter().map(|step| format!("  {}\n", terminal(step))))
    );
    let names: Vec<_> = tasks.iter().map(|task| &task.name).collect();
    Ok(Printed::new(
        text,
        json!({ "files": files, "tasks": names, "students": class.len(), "next": next }),
    ))
}
