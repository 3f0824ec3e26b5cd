//! `runner roster`: lists the students, and what is odd about their folders.

use serde::Serialize;

use super::output::{CommandOutput, warn};
use crate::course::{ClassList, Course, Entrant, Pseudonyms};
use crate::error::Result;
use crate::ledger::{Receipts, Standings};
use crate::report::terminal;
use crate::spec::Task;

/// How many warnings about the class a command other than `roster` prints.
const BRIEF_WARNINGS: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show the name that `report --pseudonyms` gives each student
    #[arg(long)]
    pseudonyms: bool,
}

#[derive(Serialize)]
struct RosterDocument {
    students: Vec<RosterLine>,
    warnings: Vec<String>,
}

/// One student, as both the table and the JSON show them.
#[derive(Serialize)]
struct RosterLine {
    group: String,
    student: String,
    pseudonym: Option<String>,
    /// The tasks for which they have a folder.
    tasks: Vec<String>,
    aliases: Vec<String>,
    logins: Vec<String>,
    withdrawn: bool,
}

/// Lists everyone who has a folder, a result or a line in the roster.
pub fn run(course: &Course, arguments: &Arguments) -> Result<CommandOutput> {
    course.require_existing()?;
    let tasks = course.scored_tasks()?;
    let mut class = course.class_list(&tasks)?;
    let warnings = class_warnings(course, &tasks, &class)?;

    for listed in course.listed_students()? {
        if course.roster.has_withdrawn(&listed.entrant) {
            class.entry(listed.entrant).or_default();
        }
    }
    for entrant in Standings::read(course, &tasks)?.students() {
        class.entry(entrant).or_default();
    }
    for warning in &warnings {
        warn(warning);
    }

    let pseudonyms = if arguments.pseudonyms {
        Some(Pseudonyms::of(course)?)
    } else {
        None
    };
    let mut students = Vec::new();
    for (entrant, folders) in &class {
        let handed_in = folders.keys().map(ToString::to_string).collect();
        students.push(RosterLine::new(
            course,
            entrant,
            handed_in,
            pseudonyms.as_ref(),
        ));
    }

    let header = ["Group", "Name", "Logins", "Notes", "Handed in"];
    let text = terminal::table(
        header,
        4,
        students.iter().map(|line| line.cells(tasks.len())),
    );
    CommandOutput::new(text, &RosterDocument { students, warnings })
}

impl RosterLine {
    fn new(
        course: &Course,
        entrant: &Entrant,
        tasks: Vec<String>,
        pseudonyms: Option<&Pseudonyms>,
    ) -> Self {
        // A student whom the roster does not list has no aliases or logins, and has not withdrawn.
        let member = course.roster.member(entrant).cloned().unwrap_or_default();
        Self {
            group: entrant.group().unwrap_or("").into(),
            student: entrant.name(),
            pseudonym: pseudonyms.map(|pseudonyms| pseudonyms.disguise(entrant).name()),
            tasks,
            aliases: member.aliases.iter().map(ToString::to_string).collect(),
            logins: member.logins,
            withdrawn: member.withdrawn,
        }
    }

    fn cells(&self, task_count: usize) -> [String; 5] {
        let mut notes = Vec::new();
        if let Some(pseudonym) = &self.pseudonym {
            notes.push(pseudonym.clone());
        }
        if self.withdrawn {
            notes.push("withdrawn".into());
        }
        for alias in &self.aliases {
            notes.push(format!("also {alias}"));
        }
        [
            self.group.clone(),
            self.student.clone(),
            self.logins.join(", "),
            notes.join(", "),
            format!("{}/{task_count}", self.tasks.len()),
        ]
    }
}

/// What is odd about the `class`. Two accounts in one task are two people, whatever their names.
pub fn class_warnings(course: &Course, tasks: &[Task], class: &ClassList) -> Result<Vec<String>> {
    let mut distinct = Vec::new();
    for task in tasks {
        let receipts = Receipts::read(course, &task.name)?;
        distinct.push(receipts.iter().map(|(folder, _)| folder.name()).collect());
    }
    course.warnings(tasks, class, &distinct)
}

/// Prints the first few `warnings` about the class, for a command that has other things to say.
pub fn warn_briefly(warnings: &[String]) {
    for warning in warnings.iter().take(BRIEF_WARNINGS) {
        warn(warning);
    }
    if warnings.len() > BRIEF_WARNINGS {
        warn(&format!(
            "`runner roster` lists {} more",
            warnings.len() - BRIEF_WARNINGS
        ));
    }
}
