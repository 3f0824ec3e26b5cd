//! Decides which implementations `bench` compares, and what it calls them.

use std::path::{Path, PathBuf};

use super::locate;
use super::remote::view::{Brought, ClientView};
use crate::build::Origin;
use crate::course::Course;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::grading::Contender;
use crate::machine::folders;
use crate::spec::Task;

const MAX_CONTENDERS: usize = 100;

/// The implementations in `kernels/`, and the submissions in `view`.
///
/// If some names are `chosen`, only those stay. So do all that the user has named by their paths,
/// unless one of them is among the chosen.
pub fn gather(
    course: &Course,
    task: &Task,
    view: &ClientView,
    chosen: &[String],
) -> Result<Vec<Contender>> {
    let mut all = Vec::new();
    for implementation in course.implementations(task)? {
        all.push(contender(
            implementation.origin.name(),
            implementation.origin,
        ));
    }
    let mut brought_names = Vec::new();
    for brought in &view.submissions {
        brought_names.push(add_brought(&mut all, brought)?);
    }

    for name in chosen {
        require_known(name, &all)?;
    }
    for contender in &mut all {
        contender.is_asked_for |= chosen.contains(&contender.name);
    }
    if !chosen.is_empty() {
        let keeps_brought =
            view.has_paths && !brought_names.iter().any(|name| chosen.contains(name));
        all.retain(|contender| {
            chosen.contains(&contender.name)
                || (keeps_brought && brought_names.contains(&contender.name))
        });
    }

    if all.is_empty() {
        return Err(Error::caller(
            format!("`{}` has no implementation to compare", task.name),
            format!("give a PATH, or put one in kernels/{}/NAME/", task.name),
        ));
    }
    if all.len() > MAX_CONTENDERS {
        return Err(Error::caller(
            format!("this is over the limit of {MAX_CONTENDERS} implementations"),
            "give fewer paths",
        ));
    }
    Ok(all)
}

/// Fails, with the nearest name, unless one of `contenders` has this `name`.
pub fn require_known(name: &str, contenders: &[Contender]) -> Result<()> {
    if is_taken(name, contenders) {
        return Ok(());
    }
    let names = contenders.iter().map(|contender| contender.name.as_str());
    Err(Error::caller(
        format!("no implementation here is named `{name}`"),
        suggest(name, names),
    ))
}

fn is_taken(name: &str, contenders: &[Contender]) -> bool {
    contenders.iter().any(|contender| contender.name == name)
}

/// The submissions at `paths`, or with no paths the user's own.
pub fn brought(course: &Course, task: &Task, paths: &[String]) -> Result<Vec<Brought>> {
    if paths.is_empty() {
        return Ok(Vec::from_iter(users_own(course, task)));
    }
    let mut brought = Vec::new();
    for argument in paths {
        // A file's name may hold a colon too.
        match argument.rsplit_once(':') {
            Some((path, functions)) if !Path::new(argument).exists() => {
                brought.extend(functions_at(path, functions)?);
            }
            _ => brought.push(submission_at(argument, task)?),
        }
    }
    Ok(brought)
}

/// The path in an argument that may go on to name functions, as `FILE:naive,tiled` does.
pub fn path_in(argument: &str) -> &Path {
    Path::new(argument.rsplit_once(':').map_or(argument, |(path, _)| path))
}

/// A user who has no submission can still compare the implementations in `kernels/`.
fn users_own(course: &Course, task: &Task) -> Option<Brought> {
    match locate::users_own(course, task) {
        Ok(submission) => Some(Brought {
            long_name: folders::shown(submission.origin.folder()),
            ..Brought::named(&submission.name, submission.origin.folder().into())
        }),
        Err(error) => {
            tracing::debug!("only the implementations in kernels/ are compared: {error}");
            None
        }
    }
}

/// A source file that has no entry's name is called after itself, and any other after its folder.
fn submission_at(path: &str, task: &Task) -> Result<Brought> {
    let submission = locate::at_path(Path::new(path))?;
    let mut name = submission.name;
    if let Origin::File(file) = &submission.origin
        && !task.entries.iter().any(|entry| file.ends_with(&entry.file))
        && let Some(stem) = file.file_stem()
    {
        name = stem.to_string_lossy().into_owned();
    }
    Ok(Brought {
        long_name: path.into(),
        ..Brought::named(&name, path.into())
    })
}

/// The submissions that `PATH:first,second` stands for.
fn functions_at(path: &str, functions: &str) -> Result<Vec<Brought>> {
    locate::at_path(Path::new(path))?;
    let at_path = |function: &str| Brought {
        long_name: format!("{path}:{function}"),
        function: Some(function.into()),
        ..Brought::named(function, path.into())
    };
    Ok(functions.split(',').map(str::trim).map(at_path).collect())
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// Adds `brought` under a name that is free, unless it is there already. Returns its name.
fn add_brought(all: &mut Vec<Contender>, brought: &Brought) -> Result<String> {
    if let Some(function) = brought.function.as_ref().filter(|it| !is_identifier(it)) {
        let path = path_in(&brought.long_name).display();
        return Err(Error::caller(
            format!("`{function}` is not a function's name"),
            format!("name functions of the task's signature, as in `{path}:naive,tiled`"),
        ));
    }
    let mut contender = Contender {
        function: brought.function.clone(),
        is_brought: true,
        is_asked_for: true,
        ..contender(brought.name.clone(), locate::at_path(&brought.path)?.origin)
    };
    if let Some(same) = all.iter_mut().find(|other| is_same_code(other, &contender)) {
        same.is_brought = true;
        return Ok(same.name.clone());
    }
    let long_name = &brought.long_name;
    if is_taken(&contender.name, all) {
        contender.name = if is_taken(long_name, all) {
            format!("./{long_name}")
        } else {
            long_name.clone()
        };
    }
    let name = contender.name.clone();
    all.push(contender);
    Ok(name)
}

fn is_same_code(one: &Contender, other: &Contender) -> bool {
    one.function == other.function && real_path(&one.origin) == real_path(&other.origin)
}

fn real_path(origin: &Origin) -> Option<PathBuf> {
    let (Origin::Folder(path) | Origin::File(path)) = origin else {
        return None;
    };
    match path.canonicalize() {
        Ok(real_path) => Some(real_path),
        Err(error) => {
            tracing::debug!(
                "cannot resolve {}, which its build will report: {error}",
                path.display()
            );
            None
        }
    }
}

fn contender(name: String, origin: Origin) -> Contender {
    Contender {
        name,
        origin,
        function: None,
        repeat: String::new(),
        is_brought: false,
        is_asked_for: false,
        is_private: false,
    }
}
