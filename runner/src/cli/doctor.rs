use anstyle::AnsiColor;
use serde_json::json;

use super::progress::Progress;
use super::{Global, Printed, Status};
use crate::backend::DeviceChoice;
use crate::build::{Installer, Toolkit};
use crate::course::Course;
use crate::error::Result;
use crate::events::Event;
use crate::grading::{self, Health, HealthCheck};
use crate::report::escape::terminal as text;
use crate::report::findings::paint;

#[derive(clap::Args)]
pub struct Arguments {
    /// Install the CUDA toolkit now if there is none, as the first check of a `.cu` file would
    #[arg(long, conflicts_with = "offline")]
    install: bool,
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    if arguments.install {
        Toolkit::ensure(Installer {
            offline: global.offline,
            observer: &observer,
        })?;
    }
    let grader = Global {
        device: DeviceChoice::Auto,
        offline: true,
        ..global.clone()
    }
    .grader(course, Some(0), &observer)?;
    let diagnoses = grading::diagnose(&grader, &course.tasks()?)?;
    let broken = diagnoses
        .iter()
        .any(|diagnosis| diagnosis.health == Health::Broken);
    let status = if broken {
        Status::NotChecked
    } else {
        Status::Passed
    };
    Ok(Printed {
        text: diagnoses.iter().map(line).collect(),
        json: json!({ "checks": diagnoses }),
        status,
    })
}

fn line(diagnosis: &HealthCheck) -> String {
    let health = match diagnosis.health {
        Health::Ok => paint(AnsiColor::Green, "ok     "),
        Health::Limited => paint(AnsiColor::Yellow, "limited"),
        Health::Broken => paint(AnsiColor::Red, "broken "),
    };
    let help = diagnosis
        .help
        .as_ref()
        .map(|help| format!("{:20}help: {}\n", "", text(help)))
        .unwrap_or_default();
    format!(
        "{health}  {:9}  {}\n{help}",
        diagnosis.subject,
        text(&diagnosis.detail)
    )
}
