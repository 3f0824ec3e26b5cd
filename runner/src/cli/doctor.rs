//! `runner doctor`: says what this machine can build and run.

use anstyle::AnsiColor;
use serde::Serialize;

use super::global::GlobalOptions;
use super::output::{CommandOutput, Status, warn};
use super::progress::Progress;
use crate::backend::DeviceChoice;
use crate::build::{Installer, Toolkit};
use crate::course::{BrokenTask, Course};
use crate::error::Result;
use crate::events::Event;
use crate::grading::{self, Health, HealthCheck};
use crate::report::escape;
use crate::report::terminal::paint;

#[derive(clap::Args)]
pub struct Arguments {
    /// Install the CUDA toolkit now if there is none, with cuBLAS, cuRAND, NVRTC and CUPTI; and
    /// the Python packages that the course promises
    #[arg(long, conflicts_with = "offline")]
    install: bool,
}

#[derive(Serialize)]
struct DoctorDocument<'a> {
    checks: Vec<HealthCheckJson<'a>>,
}

#[derive(Serialize)]
struct HealthCheckJson<'a> {
    subject: &'a str,
    health: Health,
    detail: &'a str,
    help: Option<&'a str>,
}

impl<'a> From<&'a HealthCheck> for HealthCheckJson<'a> {
    fn from(check: &'a HealthCheck) -> Self {
        Self {
            subject: check.subject,
            health: check.health,
            detail: &check.detail,
            help: check.help.as_deref(),
        }
    }
}

/// Tries each tool and device. The exit status is 3 if any is broken.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let tasks = course.task_list();
    if arguments.install {
        let installer = Installer {
            offline: global.offline,
            observer: &observer,
        };
        let toolkit = Toolkit::ensure_with_libraries(installer)?;
        let device = global.device;
        grading::install_promised_packages(course, &tasks.sound, device, installer, &toolkit)?;
    }

    // The checks are about the machine as it is, whatever device was asked for.
    let mut global = global.on_device(DeviceChoice::Auto);
    global.offline = true;
    let context = global.context(course, Some(0), &observer)?;
    for BrokenTask { name, .. } in &tasks.broken {
        warn(&format!(
            "`{name}` is left out, since its spec is broken; see `runner lint`"
        ));
    }
    let checks = grading::diagnose(&context, &tasks.sound)?;

    let is_broken = checks.iter().any(|check| check.health == Health::Broken);
    let status = if is_broken {
        Status::NotChecked
    } else {
        Status::Passed
    };
    let text = checks.iter().map(to_text).collect();
    let document = DoctorDocument {
        checks: checks.iter().map(HealthCheckJson::from).collect(),
    };
    Ok(CommandOutput::new(text, &document)?.with_status(status))
}

fn to_text(check: &HealthCheck) -> String {
    let health = match check.health {
        Health::Ok => paint(AnsiColor::Green, "ok     "),
        Health::Limited => paint(AnsiColor::Yellow, "limited"),
        Health::Broken => paint(AnsiColor::Red, "broken "),
    };
    let detail = escape::terminal(&check.detail);
    let mut text = format!("{health}  {:9}  {detail}\n", check.subject);
    if let Some(help) = &check.help {
        text += &format!("{:20}help: {}\n", "", escape::terminal(help));
    }
    text
}
