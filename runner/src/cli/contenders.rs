//! Decides which implementations `bench` compares, and what it calls them.

use std::path::{Path, PathBuf};

use super::locate;
use crate::build::Origin;
use crate::course::Course;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::grading::Contender;
use crate::machine::folders;
use crate::spec::Task;

const MAX_CONTENDERS: usize = 100;

/// An implementation that the user has brought, as opposed to one in `kernels/`.
struct Candidate {
    contender: Contender,
    /// The name to use if its own is taken, which is its path as the user would type it.
    long_name: String,
}

/// The implementations in `kernels/` and those at `paths`, or with no paths the user's own.
///
/// If some names are `chosen`, only those stay. So do all that are at `paths`, unless one of them
/// is among the chosen.
pub fn gather(
    course: &Course,
    task: &Task,
    paths: &[String],
    chosen: &[String],
) -> Result<Vec<Contender>> {
    let mut all = Vec::new();
    for implementation in course.implementations(task)? {
        all.push(contender(
            implementation.origin.name(),
            implementation.origin,
            None,
        ));
    }
    let mut brought_names = Vec::new();
    for candidate in candidates(course, task, paths)? {
        brought_names.push(add_candidate(&mut all, candidate));
    }

    for name in chosen {
        require_known(name, &all)?;
    }
    if !chosen.is_empty() {
        let keeps_brought =
            !paths.is_empty() && !brought_names.iter().any(|name| chosen.contains(name));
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

fn candidates(course: &Course, task: &Task, paths: &[String]) -> Result<Vec<Candidate>> {
    if paths.is_empty() {
        return Ok(Vec::from_iter(users_own(course, task)));
    }
    let mut candidates = Vec::new();
    for argument in paths {
        // A file's name may hold a colon too.
        match argument.rsplit_once(':') {
            Some((path, functions)) if !Path::new(argument).exists() => {
                candidates.extend(functions_at(path, functions)?);
            }
            _ => candidates.push(submission_at(argument, task)?),
        }
    }
    Ok(candidates)
}

/// A user who has no submission can still compare the implementations in `kernels/`.
fn users_own(course: &Course, task: &Task) -> Option<Candidate> {
    match locate::users_own(course, task) {
        Ok(submission) => Some(Candidate {
            long_name: folders::shown(submission.origin.folder()),
            contender: contender(submission.name, submission.origin, None),
        }),
        Err(error) => {
            tracing::debug!("only the implementations in kernels/ are compared: {error}");
            None
        }
    }
}

/// A source file that has no entry's name is called after itself, and any other after its folder.
fn submission_at(path: &str, task: &Task) -> Result<Candidate> {
    let submission = locate::at_path(Path::new(path))?;
    let mut name = submission.name;
    if let Origin::File(file) = &submission.origin
        && !task.entries.iter().any(|entry| file.ends_with(&entry.file))
        && let Some(stem) = file.file_stem()
    {
        name = stem.to_string_lossy().into_owned();
    }
    Ok(Candidate {
        contender: contender(name, submission.origin, None),
        long_name: path.into(),
    })
}

/// The candidates that `PATH:first,second` stands for.
fn functions_at(path: &str, functions: &str) -> Result<Vec<Candidate>> {
    let origin = locate::at_path(Path::new(path))?.origin;
    let mut candidates = Vec::new();
    for function in functions.split(',').map(str::trim) {
        if !is_identifier(function) {
            return Err(Error::caller(
                format!("`{function}` is not a function's name"),
                format!("name functions of the task's signature, as in `{path}:naive,tiled`"),
            ));
        }
        candidates.push(Candidate {
            contender: contender(function.into(), origin.clone(), Some(function)),
            long_name: format!("{path}:{function}"),
        });
    }
    Ok(candidates)
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// Adds `candidate` under a name that is free, unless it is there already. Returns its name.
fn add_candidate(all: &mut Vec<Contender>, candidate: Candidate) -> String {
    let Candidate {
        mut contender,
        long_name,
    } = candidate;
    if let Some(same) = all.iter().find(|other| is_same_code(other, &contender)) {
        return same.name.clone();
    }
    if is_taken(&contender.name, all) {
        contender.name = if is_taken(&long_name, all) {
            format!("./{long_name}")
        } else {
            long_name
        };
    }
    let name = contender.name.clone();
    all.push(contender);
    name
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

fn contender(name: String, origin: Origin, function: Option<&str>) -> Contender {
    Contender {
        name,
        origin,
        function: function.map(String::from),
        repeat: String::new(),
    }
}
