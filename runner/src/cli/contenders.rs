//! Which implementations `bench` compares, and what it calls them.

use std::path::Path;

use super::check::{at_path, callers_own};
use crate::build::Origin;
use crate::course::Course;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::grading::Contender;
use crate::machine::folders;
use crate::spec::Task;

const MAX_CONTENDERS: usize = 100;

/// Those of `kernels/` and the caller's own, or the `chosen` among them. Paths stay unless some of them are chosen.
pub fn gather(
    course: &Course,
    task: &Task,
    paths: &[String],
    chosen: &[String],
) -> Result<Vec<Contender>> {
    let kernels = course.implementations(task)?.into_iter();
    let mut all = Vec::from_iter(kernels.map(|it| contender(it.origin.name(), it.origin, None)));
    let first_given = all.len();
    let mut given = paths
        .iter()
        .map(|path| at(path, task))
        .collect::<Result<Vec<_>>>()?;
    if paths.is_empty()
        && let Ok((name, _, origin)) = callers_own(course, task)
    {
        given.push(vec![(
            folders::shown(origin.folder()),
            contender(name, origin, None),
        )]);
    }
    let mut asked_for = Vec::new();
    for (typed, mut new) in given.into_iter().flatten() {
        if let Some(same) = all.iter().find(|old| is_same(old, &new)) {
            asked_for.push(same.name.clone());
            continue;
        }
        if all.iter().any(|old| old.name == new.name) {
            new.name = if all.iter().any(|old| old.name == typed) {
                format!("./{typed}")
            } else {
                typed
            };
        }
        all.push(new);
    }
    if let Some(unknown) = chosen
        .iter()
        .find(|name| all.iter().all(|it| it.name != **name))
    {
        return Err(unknown_implementation(unknown, &all));
    }
    if !chosen.is_empty() {
        let given = Vec::from_iter(
            all[first_given..]
                .iter()
                .map(|it| it.name.clone())
                .chain(asked_for),
        );
        let keeps_given = !paths.is_empty() && !given.iter().any(|name| chosen.contains(name));
        all.retain(|it| chosen.contains(&it.name) || (keeps_given && given.contains(&it.name)));
    }
    match all.len() {
        0 => Err(Error::caller(
            format!("`{}` has no implementation to compare", task.name),
            format!("give a PATH, or put one in kernels/{}/NAME/", task.name),
        )),
        1..=MAX_CONTENDERS => Ok(all),
        _ => Err(Error::caller(
            format!("this is over the limit of {MAX_CONTENDERS} implementations"),
            "give fewer paths",
        )),
    }
}

pub fn unknown_implementation(name: &str, all: &[Contender]) -> Error {
    Error::caller(
        format!("no implementation here is named `{name}`"),
        suggest(name, all.iter().map(|it| it.name.as_str())),
    )
}

fn contender(name: String, origin: Origin, function: Option<&str>) -> Contender {
    Contender {
        name,
        origin,
        function: function.map(String::from),
        repeat: String::new(),
    }
}

fn is_same(one: &Contender, other: &Contender) -> bool {
    let place = |origin: &Origin| match origin {
        Origin::Folder(path) | Origin::File(path) => path.canonicalize().ok(),
        Origin::BuiltIn(_) => None,
    };
    one.function == other.function && place(&one.origin) == place(&other.origin)
}

/// What `PATH` or `PATH:first,second` stands for, each with a longer name for when its own is taken.
fn at(typed: &str, task: &Task) -> Result<Vec<(String, Contender)>> {
    let Some((path, functions)) = typed
        .rsplit_once(':')
        .filter(|_| !Path::new(typed).exists())
    else {
        let (folder, _, origin) = at_path(Path::new(typed))?;
        let name = match &origin {
            Origin::File(file)
                if task
                    .entries
                    .iter()
                    .all(|entry| !file.ends_with(&entry.file)) =>
            {
                file.file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned()
            }
            _ => folder,
        };
        return Ok(vec![(typed.into(), contender(name, origin, None))]);
    };
    let (.., origin) = at_path(Path::new(path))?;
    let each = functions.split(',').map(str::trim).map(|function| {
        let is_word = function
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !is_word || !function.starts_with(|first: char| !first.is_ascii_digit()) {
            let help =
                format!("name functions of the task's signature, as in `{path}:naive,tiled`");
            return Err(Error::caller(
                format!("`{function}` is not a function's name"),
                help,
            ));
        }
        Ok((
            format!("{path}:{function}"),
            contender(function.into(), origin.clone(), Some(function)),
        ))
    });
    each.collect()
}
