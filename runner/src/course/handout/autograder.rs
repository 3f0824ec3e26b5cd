//! The zip from which Gradescope builds an autograder for one task.
//!
//! It holds the two scripts that Gradescope asks for, this very runner, and a course with only that
//! task. The course has the hidden cases, so the zip is private.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;

use super::copy::CourseCopy;
use super::portability;
use crate::build::{Sources, toolchain};
use crate::course::definition::Course;
use crate::course::settings::DEFAULT_KERNELS;
use crate::error::{Error, IoContext, Result};
use crate::spec::{Language, ProgramLanguage, Rubric, Task};

const SETUP_SCRIPT: &str = include_str!("../../../glue/gradescope/setup.sh");
const RUN_SCRIPT: &str = include_str!("../../../glue/gradescope/run_autograder");
/// The file from which both scripts take what they must know of the task.
const VARIABLES_FILE: &str = "task.sh";
const OWN_BINARY: &str = "/proc/self/exe";

/// A zip ends with its comment, and this one marks it as the runner's.
const ZIP_COMMENT: &str = "A Gradescope autograder, written by `runner handout`. Keep it private.";

/// An autograder for one task.
pub struct Autograder {
    /// The bytes of the zip.
    pub zip: Vec<u8>,
    /// The task's rubric there, which gives nothing for cases that are too large to emulate.
    pub rubric: Rubric,
    /// Sentences on what the instructor should look at.
    pub warnings: Vec<String>,
}

/// What `setup.sh` checks once, to show that the autograder works.
struct Trial {
    /// Its folder in the autograder's course.
    folder: String,
    /// Whether it is the staff's solution, and not the starter.
    must_pass: bool,
}

impl Autograder {
    /// Whether `file` is a zip that a runner wrote.
    pub fn is_one(file: &[u8]) -> bool {
        file.ends_with(ZIP_COMMENT.as_bytes())
    }
}

impl Course {
    /// The autograder for `task`.
    pub fn autograder(&self, task: &Task) -> Result<Autograder> {
        let mut copy = CourseCopy::default();
        copy.add_task(task)?;
        let headers = self.copy_headers(std::slice::from_ref(task), &[], &mut copy)?;
        let trial = self.add_trial(task, &mut copy)?;

        let mut settings = self.settings_for_copy(&[&task.name])?;
        settings.insert("tasks".into(), vec![task.name.as_str()].into());
        settings.insert("device".into(), "emulator".into());
        // The course's interpreter is on another machine.
        if let Some(toml::Value::Table(python)) = settings.get_mut("python") {
            python.remove("interpreter");
        }
        copy.add_settings(&settings);
        let rubric = copy.load_rubrics()?.remove(&task.name);
        let rubric = rubric.expect("the copy's `tasks` lists the task");

        let binary = fs::read(OWN_BINARY).or_cannot("read the runner's own file")?;
        let mut warnings = copy.warnings;
        warnings.extend(portability::obstacle(&binary));
        warnings.extend(ungraded_tables(task, &rubric));

        let executables = BTreeMap::from([
            ("setup.sh".into(), SETUP_SCRIPT.into()),
            ("run_autograder".into(), RUN_SCRIPT.into()),
            ("runner".into(), binary),
        ]);
        let mut files = BTreeMap::new();
        files.insert(
            VARIABLES_FILE.into(),
            variables(task, &trial, &headers)?.into(),
        );
        for (place, content) in copy.files {
            files.insert(format!("course/{place}"), content);
        }
        let zip = write_zip(&executables, &files).or_cannot("make the zip")?;
        Ok(Autograder {
            zip,
            rubric,
            warnings,
        })
    }

    /// Adds the staff's `ref` if the task has one, and else the starter for its first entry.
    fn add_trial(&self, task: &Task, copy: &mut CourseCopy) -> Result<Trial> {
        let (trial, sources) = match self.reference_sources(task)? {
            Some(sources) => {
                let folder = format!("{DEFAULT_KERNELS}/{}/ref", task.name);
                (Trial::new(folder, true), sources)
            }
            None => {
                let entry = &task.entries[0];
                let files = toolchain::of(entry.language).starter_files(task, entry);
                let sources = Sources::of_files(entry, files);
                (Trial::new("starter".into(), false), sources)
            }
        };
        for (path, content) in sources.files {
            let place = Path::new(&trial.folder).join(path);
            copy.files.insert(place.display().to_string(), content);
        }
        Ok(trial)
    }

    fn reference_sources<'t>(&self, task: &'t Task) -> Result<Option<Sources<'t>>> {
        let implementations = self.implementations(task)?;
        let Some(reference) = implementations.iter().find(|it| it.entrant.is_reference()) else {
            return Ok(None);
        };
        let Ok(sources) = self.sources(task, &reference.origin) else {
            return Err(Error::caller(
                format!("the sources of `{}`'s `ref` cannot be read", task.name),
                format!("`runner check {} --student REF` says why", task.name),
            ));
        };
        Ok(Some(sources))
    }
}

impl Trial {
    fn new(folder: String, must_pass: bool) -> Self {
        Self { folder, must_pass }
    }
}

/// A warning for each table of `task` whose points the `emulated` rubric lacks.
fn ungraded_tables(task: &Task, emulated: &Rubric) -> Vec<String> {
    let mut warnings = Vec::new();
    for (table, emulated) in task.rubric.tables.iter().zip(&emulated.tables) {
        if emulated.points < table.points {
            warnings.push(format!(
                "`{}` is too large for the emulator, so the autograder gives no points for it",
                table.label
            ));
        }
    }
    warnings
}

/// The Ubuntu packages that checking `task` takes.
fn packages(task: &Task) -> Vec<&'static str> {
    let mut packages = vec!["g++"];
    if task.uses_cuda() {
        packages.push("python3-pip");
    }
    if task.uses_opencl() {
        packages.extend(["oclgrind", "opencl-headers", "ocl-icd-opencl-dev"]);
    }
    for program in task.bench.programs.iter() {
        match program.language {
            ProgramLanguage::Cpp => {}
            ProgramLanguage::Rust => packages.push("rustc"),
            ProgramLanguage::Python => packages.push("python3-numpy"),
        }
    }
    packages
}

/// The Bash variables that describe `task` to the scripts.
fn variables(task: &Task, trial: &Trial, headers: &[String]) -> Result<String> {
    let takes = |language| task.entries.iter().any(|entry| entry.language == language);
    // On the emulator, the benchmark's size costs only a check of the launches.
    let options = if takes(Language::Cpp) {
        vec!["--quick"]
    } else {
        Vec::new()
    };
    let flag = |is_set: bool| vec![if is_set { "true" } else { "false" }];
    let lists = [
        ("task", vec![task.name.as_str()]),
        ("packages", packages(task)),
        ("needs_toolkit", flag(task.uses_cuda())),
        ("options", options),
        ("trial", vec![trial.folder.as_str()]),
        ("trial_must_pass", flag(trial.must_pass)),
        ("headers", headers.iter().map(String::as_str).collect()),
    ];

    let mut text = String::new();
    for (name, words) in lists {
        let words = shlex::try_join(words).map_err(|error| {
            let message = format!("a shell cannot take the autograder's `{name}`: {error}");
            Error::caller(message, "use plainer names")
        })?;
        // Bash reads an array of one word as that word.
        text += &format!("{name}=({words})\n");
    }
    Ok(text)
}

fn write_zip(
    executables: &BTreeMap<String, Vec<u8>>,
    other_files: &BTreeMap<String, Vec<u8>>,
) -> ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.set_comment(ZIP_COMMENT)?;
    for (files, mode) in [(executables, 0o755), (other_files, 0o644)] {
        let options = SimpleFileOptions::default()
            .unix_permissions(mode)
            .compression_level(Some(1));
        for (name, content) in files {
            zip.start_file(name, options)?;
            zip.write_all(content)?;
        }
    }
    Ok(zip.finish()?.into_inner())
}
