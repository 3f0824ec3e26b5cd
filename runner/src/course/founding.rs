//! The files of a new course, or those that an existing repository lacks.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::submissions::DEFAULT_FOLDER;
use super::{BUILT_IN_SPECS, Course, FILE, starter};
use crate::course::published::{self, Published};
use crate::document::Document;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

const SETTINGS: &str = include_str!("../../glue/course.toml.in");
const FRONT_PAGE: &str = include_str!("../../glue/course.md.in");
const WORKFLOWS: [(&str, &str); 2] = [
    (".github/workflows/pull-requests.yml", include_str!("../../../.github/workflows/pull-requests.yml")),
    (".github/workflows/grade.yml", include_str!("../../../.github/workflows/grade.yml")),
];
/// How this repository's own workflows get the runner.
const OWN_SOURCE: &str = "INSTALL: --path .";
pub const README: &str = "README.md";

pub struct Founded {
    /// Each, and whether it was made.
    pub files: Vec<(PathBuf, bool)>,
    /// The README has results that should be imported.
    pub has_tables: bool,
}

/// `source` is what `cargo install` is given in the workflows, and `wanted` names built-in tasks.
pub fn found(root: &Path, source: &str, wanted: &[String]) -> Result<Founded> {
    let built_in = Course::load(root, root, None)?;
    let wanted = wanted.iter().map(|name| built_in.task(name)).collect::<Result<Vec<_>>>()?;
    let setting = format!("INSTALL: {}", serde_json::json!(source));
    let mut files = Vec::from(WORKFLOWS.map(|(name, text)| (name.to_owned(), text.replace(OWN_SOURCE, &setting))));
    let page = fs::read(root.join(README)).ok();
    let has_tables =
        page.iter().flat_map(|page| published::prose_lines(page)).any(|(_, it)| published::starts_table(&it));
    let is_course = root.join(FILE).exists();
    // The settings come last, so that an `init` that was stopped is finished by the next.
    if is_course {
        // A course with no specs of its own has all the built-in ones already.
        let specs = Course::open(Some(root))?.specs;
        files.extend(specs.iter().flat_map(|folder| wanted.iter().filter_map(|task| spec(folder, task))));
        files.push((FILE.into(), String::new()));
    } else {
        files.extend(course_files(root, page, has_tables, &wanted)?);
    }
    Ok(Founded { files: starter::create(root, files.into_iter())?, has_tables: has_tables && !is_course })
}

fn course_files(
    root: &Path,
    page: Option<Vec<u8>>,
    has_tables: bool,
    wanted: &[Task],
) -> Result<Vec<(String, String)>> {
    let built_in = Course::load(root, root, None)?.tasks()?;
    let mut tasks = Course::load(root, root, Some(Document::new(FILE, "")))?.tasks()?;
    let has_own_specs = tasks.iter().any(|own| !built_in.iter().any(|task| task.hash == own.hash));
    if !has_own_specs {
        tasks = built_in;
    }
    let (submissions, groups) = layout(root, &tasks)?;
    let published = page.as_ref().and_then(|page| Published::parse(page).ok()).unwrap_or_default();
    let is_in_use = |task: &Task| {
        groups.iter().any(|group| root.join(&submissions).join(group).join(&task.folder).is_dir())
            || published.boards.iter().any(|board| [&task.folder, &task.name].contains(&&board.heading))
    };
    let is_chosen = tasks.iter().any(is_in_use) || !wanted.is_empty();
    tasks.retain(|task| !is_chosen || is_in_use(task));

    let title = folders::name_of(&root.canonicalize().or_cannot_read(root)?);
    let mut settings = toml::Table::from_iter([("title".into(), title.as_str().into())]);
    if submissions != DEFAULT_FOLDER {
        settings.insert("submissions".into(), submissions.into());
    }
    // A course that is under way keeps the rules that its students know.
    let ties = if groups.is_empty() && !has_tables { "shared" } else { "strict" };
    if !groups.is_empty() {
        settings.insert("groups".into(), groups.into());
    }
    if !is_chosen && !has_own_specs {
        settings.insert("scored".into(), "started".into());
    }
    if has_tables || page.is_none() {
        settings.insert("readme".into(), README.into());
    }
    let copied =
        tasks.iter().filter(|task| !has_own_specs && !wanted.iter().any(|it| it.name == task.name)).chain(wanted);
    let mut files: Vec<_> = copied.filter_map(|task| spec(Path::new("specs"), task)).collect();
    files.extend(page.is_none().then(|| (README.into(), FRONT_PAGE.replace("@TITLE@", &title))));
    let example = tasks.iter().chain(wanted).next().map_or("task", |task| &task.name);
    files.push((
        FILE.into(),
        SETTINGS.replace("@TASK@", example).replace("@TIES@", ties).replace("@SETTINGS@", &settings.to_string()),
    ));
    Ok(files)
}

fn spec(folder: &Path, task: &Task) -> Option<(String, String)> {
    let file = format!("{}.toml", task.name);
    Some((folder.join(&file).to_str()?.into(), BUILT_IN_SPECS.get_file(file)?.contents_utf8()?.into()))
}

/// The folder that holds the most groups, and those groups.
fn layout(root: &Path, tasks: &[Task]) -> Result<(String, Vec<String>)> {
    let mut best = (DEFAULT_FOLDER.to_owned(), Vec::new());
    let inner = folders::subfolders(root)?.iter().map(|folder| folders::name_of(folder)).collect::<Vec<_>>();
    // `kernels/` and `results/ledger/` have folders named after tasks too.
    let could_hold = |name: &String| !["kernels", "results"].contains(&name.as_str());
    for candidate in [DEFAULT_FOLDER.into(), ".".into()].into_iter().chain(inner).filter(could_hold) {
        let mut groups = folders::subfolders(&root.join(&candidate)).unwrap_or_default();
        groups.retain(|group| tasks.iter().any(|task| group.join(&task.folder).is_dir()));
        let groups: Vec<_> = groups.iter().map(|group| folders::name_of(group)).filter(could_hold).collect();
        if groups.len() > best.1.len() {
            best = (candidate, groups);
        }
    }
    Ok(best)
}

/// What would install this very runner on another machine, by Cargo's record of where it came from.
pub fn own_source() -> Option<String> {
    let record = fs::read_to_string(env::current_exe().ok()?.parent()?.with_file_name(".crates.toml")).ok()?;
    let (package, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    let (_, rest) = record.split_once(&format!("\"{package} {version} ("))?;
    match rest.split_once(')')?.0.split_once('+')? {
        ("registry", _) => Some(format!("{package}@{version}")),
        // A URL with a password in it must not end up in a workflow.
        ("git", url) if url.starts_with("https:") && !url.contains('@') => {
            Some(format!("--git {} --rev {}", url.split(['?', '#']).next()?, url.rsplit_once('#')?.1))
        }
        _ => None,
    }
}
