use anstyle::AnsiColor;
use serde_json::json;

use super::progress::Progress;
use super::{Printed, Status};
use crate::course::Course;
use crate::error::Result;
use crate::grading::doctor::{self, Diagnosis, Health};
use crate::report::escape::terminal as text;
use crate::report::findings::paint;

pub fn run(course: &Course) -> Result<Printed> {
    let progress = Progress::new();
    let diagnoses = doctor::diagnose(course, &course.tasks()?, &|event| progress.observe(event))?;
    let broken = diagnoses.iter().any(|diagnosis| diagnosis.health == Health::Broken);
    let status = if broken { Status::NotChecked } else { Status::Passed };
    Ok(Printed { text: diagnoses.iter().map(line).collect(), json: json!({ "checks": diagnoses }), status })
}

fn line(diagnosis: &Diagnosis) -> String {
    let health = match diagnosis.health {
        Health::Ok => paint(AnsiColor::Green, "ok     "),
        Health::Limited => paint(AnsiColor::Yellow, "limited"),
        Health::Broken => paint(AnsiColor::Red, "broken "),
    };
    let help = diagnosis.help.as_ref().map(|help| format!("{:20}help: {}\n", "", text(help))).unwrap_or_default();
    format!("{health}  {:9}  {}\n{help}", diagnosis.subject, text(&diagnosis.detail))
}
