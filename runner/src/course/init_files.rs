//! The files of a new course, or those that an existing repository lacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::submissions::DEFAULT_FOLDER;
use super::{Course, FILE, starter};
use crate::course::published;
use crate::document::Document;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

const SETTINGS: &str = include_str!("../../glue/course.toml.in");
const FRONT_PAGE: &str = include_str!("../../glue/course.md.in");
const WORKFLOWS: [(&str, &str); 2] = [
    (
        ".github/workflows/pull-requests.yml",
        include_str!("../../../.github/workflows/pull-requests.yml"),
    ),
    (
        ".github/workflows/grade.yml",
        include_str!("../../../.github/workflows/grade.yml"),
    ),
];
/// How this repository's own workflows get the runner.
const OWN_SOURCE: &str = "INSTALL: --path .";
pub const README: &str = "README.md";

pub struct Founded {
    /// Each, and whether it was made.
    pub files: Vec<(PathBuf, bool)>,
    /// The README has results that should be imported.
    pub has_tables: bool,
    pub warnings: Vec<String>,
}

/// Each file's path and text.
type Files = Vec<(String, String)>;

/// What a repository holds already.
struct Holdings {
    /// The folder of the groups.
    submissions: String,
    groups: Vec<String>,
    /// For each name that could be a task's folder, how many students have a folder in it.
    task_folders: BTreeMap<String, usize>,
}

/// `source` is what `cargo install` is given in the workflows, and `wanted` names built-in tasks.
pub fn found(root: &Path, source: &str, wanted: &[String]) -> Result<Founded> {
    let built_in = Course::load(root, root, None)?;
    let wanted = wanted
        .iter()
        .map(|name| built_in.task(name))
        .collect::<Result<Vec<_>>>()?;
    let setting = format!("INSTALL: {}", serde_json::json!(source));
    let mut files = Vec::from(
        WORKFLOWS.map(|(name, text)| (name.to_owned(), text.replace(OWN_SOURCE, &setting))),
    );
    let mut warnings = Vec::new();
    let mut has_tables = false;
    // The settings come last, so that an `init` that was stopped is finished by the next.
    if root.join(FILE).exists() {
        let course = Course::open(Some(root))?;
        // A course with no specs of its own has all the built-in ones already.
        if let Some(specs) = &course.specs {
            let task_folders = count_task_folders(&course.submissions_folder(), &course.groups()?)?;
            files.extend(
                wanted
                    .iter()
                    .map(|task| spec(specs, task, &task_folders, &mut warnings)),
            );
        }
        files.push((FILE.into(), String::new()));
    } else {
        let titles = published_titles(root)?;
        has_tables = titles.as_ref().is_some_and(|titles| !titles.is_empty());
        files.extend(course_files(
            root,
            titles.as_deref(),
            &wanted,
            &mut warnings,
        )?);
    }
    Ok(Founded {
        files: starter::create(root, files.into_iter())?,
        has_tables,
        warnings,
    })
}

/// The titles of the README's results tables, or `None` if there is no README.
fn published_titles(root: &Path) -> Result<Option<Vec<String>>> {
    let path = root.join(README);
    let page = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.or_cannot_read(&path)?,
    };
    let (page, ..) = encoding_rs::UTF_8.decode(&page);
    Ok(Some(published::result_titles(&page)))
}

fn course_files(
    root: &Path,
    titles: Option<&[String]>,
    wanted: &[Task],
    warnings: &mut Vec<String>,
) -> Result<Files> {
    let built_in = Course::load(root, root, None)?.tasks()?;
    let mut tasks = Course::load(root, root, Some(Document::new(FILE, "")))?.tasks()?;
    let has_own_specs = tasks
        .iter()
        .any(|own| !built_in.iter().any(|task| task.hash == own.hash));
    if !has_own_specs {
        tasks = built_in;
    }
    let Holdings {
        submissions,
        groups,
        mut task_folders,
    } = holdings(root, &tasks)?;
    let has_tables = titles.is_some_and(|titles| !titles.is_empty());
    for title in titles.unwrap_or_default() {
        // A heading that is just a task's name says nothing of its folder.
        if tasks.iter().all(|task| task.name != *title) {
            task_folders.entry(title.clone()).or_default();
        }
    }
    let is_in_use = |task: &Task| {
        task_folders
            .keys()
            .chain(titles.unwrap_or_default())
            .any(|it| is_folder_of(task, it))
    };
    let is_chosen = tasks.iter().any(is_in_use) || !wanted.is_empty();
    tasks.retain(|task| !is_chosen || is_in_use(task));

    let title = folders::name_of(&root.canonicalize().or_cannot_read(root)?);
    let mut settings = toml::Table::from_iter([("title".into(), title.as_str().into())]);
    if submissions != DEFAULT_FOLDER {
        settings.insert("submissions".into(), submissions.into());
    }
    // A course that is under way keeps the rules that its students know.
    let ties = if groups.is_empty() && !has_tables {
        "shared"
    } else {
        "strict"
    };
    if !groups.is_empty() {
        settings.insert("groups".into(), groups.into());
    }
    if !is_chosen && !has_own_specs {
        settings.insert("scored".into(), "started".into());
    }
    if has_tables || titles.is_none() {
        settings.insert("readme".into(), README.into());
    }
    let copied = tasks
        .iter()
        .filter(|task| !has_own_specs && !wanted.iter().any(|it| it.name == task.name))
        .chain(wanted);
    let mut files: Files = copied
        .map(|task| spec(Path::new("specs"), task, &task_folders, warnings))
        .collect();
    if titles.is_none() {
        files.push((README.into(), FRONT_PAGE.replace("@TITLE@", &title)));
    }
    let example = tasks
        .iter()
        .chain(wanted)
        .next()
        .map_or("task", |task| &task.name);
    files.push((
        FILE.into(),
        SETTINGS
            .replace("@TASK@", example)
            .replace("@TIES@", ties)
            .replace("@SETTINGS@", &settings.to_string()),
    ));
    Ok(files)
}

/// Courses number their tasks as they please: `7_gelu`, `07-gelu` and `gelu` are all folders of the task `gelu`.
fn is_folder_of(task: &Task, folder: &str) -> bool {
    let is_number = |prefix: &str| {
        prefix
            .chars()
            .all(|c| c.is_ascii_digit() || "_-. ".contains(c))
    };
    folder == task.folder || folder.strip_suffix(&task.name).is_some_and(is_number)
}

/// The path and the text of a built-in task's spec, with the folder that most of the course's work for it is in.
fn spec(
    specs: &Path,
    task: &Task,
    task_folders: &BTreeMap<String, usize>,
    warnings: &mut Vec<String>,
) -> (String, String) {
    let candidates: Vec<_> = task_folders
        .keys()
        .filter(|folder| is_folder_of(task, folder))
        .collect();
    let commonest = candidates
        .iter()
        .max_by_key(|folder| (task_folders[**folder], ***folder == task.folder));
    let folder = commonest.copied().unwrap_or(&task.folder);
    for other in candidates.iter().filter(|other| **other != folder) {
        warnings.push(format!(
            "`{}` goes by both `{folder}` and `{other}`, and only the first is graded; rename the second",
            task.name
        ));
    }
    let path = specs
        .join(format!("{}.toml", task.name))
        .to_string_lossy()
        .into_owned();
    if *folder == task.folder {
        return (path, task.document.text.clone());
    }
    let mut text = String::new();
    for line in task
        .document
        .text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("folder = "))
    {
        text += line;
        if line.starts_with("title = ") {
            text += &format!("folder = {}\n", toml::Value::from(folder.as_str()));
        }
    }
    (path, text)
}

/// Takes the folder that holds the most groups.
fn holdings(root: &Path, tasks: &[Task]) -> Result<Holdings> {
    // `kernels/` and `results/ledger/` have folders named after tasks too.
    let could_hold = |name: &String| !["kernels", "results"].contains(&name.as_str());
    let mut submissions = DEFAULT_FOLDER.to_owned();
    let mut groups = Vec::new();
    let candidates = [DEFAULT_FOLDER.into(), ".".into()]
        .into_iter()
        .chain(readable_subfolders(root));
    for candidate in candidates.filter(could_hold) {
        let has_task = |group: &String| {
            let inner = readable_subfolders(&root.join(&candidate).join(group));
            inner
                .iter()
                .any(|folder| tasks.iter().any(|task| is_folder_of(task, folder)))
        };
        let here: Vec<_> = readable_subfolders(&root.join(&candidate))
            .into_iter()
            .filter(could_hold)
            .filter(has_task)
            .collect();
        if here.len() > groups.len() {
            groups = here;
            submissions = candidate;
        }
    }
    let task_folders = count_task_folders(&root.join(&submissions), &groups)?;
    Ok(Holdings {
        submissions,
        groups,
        task_folders,
    })
}

/// Their names. The search passes through folders that are no part of the course, and may be closed to this user.
fn readable_subfolders(folder: &Path) -> Vec<String> {
    folders::subfolders(folder)
        .unwrap_or_default()
        .iter()
        .map(|inner| folders::name_of(inner))
        .collect()
}

/// How many students have a folder under each name, in all groups together.
fn count_task_folders(submissions: &Path, groups: &[String]) -> Result<BTreeMap<String, usize>> {
    let mut counts = BTreeMap::new();
    for group in groups {
        for folder in folders::subfolders(&submissions.join(group))? {
            *counts.entry(folders::name_of(&folder)).or_default() +=
                folders::subfolders(&folder)?.len();
        }
    }
    Ok(counts)
}

/// What would install this very runner on another machine, by Cargo's record of where it came from.
pub fn own_source() -> Option<String> {
    let record = fs::read_to_string(
        env::current_exe()
            .ok()?
            .parent()?
            .with_file_name(".crates.toml"),
    )
    .ok()?;
    let (package, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    let (_, rest) = record.split_once(&format!("\"{package} {version} ("))?;
    match rest.split_once(')')?.0.split_once('+')? {
        ("registry", _) => Some(format!("{package}@{version}")),
        // A URL with a password in it must not end up in a workflow.
        ("git", url) if url.starts_with("https:") && !url.contains('@') => Some(format!(
            "--git {} --rev {}",
            url.split(['?', '#']).next()?,
            url.rsplit_once('#')?.1
        )),
        _ => None,
    }
}
