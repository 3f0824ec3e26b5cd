use serde_json::json;

use super::Printed;
use super::output::warn;
use crate::course::{Course, Pseudonyms};
use crate::error::Result;
use crate::ledger::Standings;
use crate::report::tables::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show the name that `report --pseudonyms` gives each student
    #[arg(long)]
    pseudonyms: bool,
}

pub fn run(course: &Course, arguments: &Arguments) -> Result<Printed> {
    course.require_existing()?;
    let tasks = course.set_tasks()?;
    let mut class = course.class(&tasks)?;
    let remarks = course.remarks(&tasks, &class)?;
    let withdrawn = course
        .listed()?
        .into_iter()
        .map(|it| it.entrant)
        .filter(|it| course.roster.has_withdrawn(it));
    for entrant in Standings::read(course, &tasks)?.students().chain(withdrawn) {
        class.entry(entrant).or_default();
    }
    remarks.iter().for_each(|remark| warn(remark));
    let pseudonyms = arguments
        .pseudonyms
        .then(|| Pseudonyms::of(course))
        .transpose()?;
    let (mut rows, mut students) = (Vec::new(), Vec::new());
    for (entrant, folders) in &class {
        let (group, name) = (entrant.group().unwrap_or_default(), entrant.name());
        let member = course.roster.member(entrant).cloned().unwrap_or_default();
        let pseudonym = pseudonyms
            .as_ref()
            .map(|pseudonyms| pseudonyms.disguise(entrant).name());
        let aliases = member.aliases.iter().map(|alias| format!("also {alias}"));
        let notes = pseudonym
            .iter()
            .cloned()
            .chain(member.withdrawn.then(|| "withdrawn".into()))
            .chain(aliases);
        let handed_in = format!("{}/{}", folders.len(), tasks.len());
        rows.push([
            group.into(),
            name.clone(),
            member.logins.join(", "),
            Vec::from_iter(notes).join(", "),
            handed_in,
        ]);
        let who = json!({ "group": group, "student": name, "pseudonym": pseudonym, "tasks": Vec::from_iter(folders.keys()) });
        students.push(crate::report::json::merged(who, json!(member)));
    }
    let text = table(["Group", "Name", "Logins", "Notes", "Handed in"], 4, rows);
    Ok(Printed::new(
        text,
        json!({ "students": students, "warnings": remarks }),
    ))
}

/// For a command that has other things to say.
pub fn warn_of(remarks: &[String]) {
    const SHOWN: usize = 10;
    remarks.iter().take(SHOWN).for_each(|remark| warn(remark));
    if remarks.len() > SHOWN {
        warn(&format!(
            "`runner roster` lists {} more",
            remarks.len() - SHOWN
        ));
    }
}
