use anstyle::AnsiColor;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{Global, Printed, Status};
use crate::course::Course;
use crate::error::Result;
use crate::events::Event;
use crate::grading::{self, LintResult as Proof, LintRun, LintStatus as Standing};
use crate::report::escape::terminal as text;
use crate::report::findings::{self, Subject, paint};
use crate::report::seconds;
use crate::spec::Task;

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from `runner list` [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    // Named tasks are read alone, so that a mistake in another spec does not hide this one's.
    let tasks = match arguments.tasks.as_slice() {
        [] => course.tasks()?,
        names => names
            .iter()
            .map(|name| course.task(name))
            .collect::<Result<_>>()?,
    };
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let grader = global.grader(course, arguments.seed, &observer)?;
    let (mut page, mut listed, mut standings) = (String::new(), Vec::new(), Vec::new());
    let tasks = tasks
        .into_iter()
        .map(|task| grader.fit(task))
        .collect::<Result<Vec<_>>>()?;
    for task in tasks {
        let proofs = grading::lint(&grader, &task)?;
        let standing = proofs
            .iter()
            .map(|proof| proof.status)
            .max()
            .unwrap_or(Standing::Ok);
        let lines: String = proofs
            .iter()
            .map(|proof| lines(proof, &task, global))
            .collect();
        page += &format!("{}\n{lines}\n", text(&task.name));
        listed.push(
            json!({ "task": task.name, "standing": standing, "proofs": proofs.iter().map(as_json).collect::<Value>() }),
        );
        standings.push(standing);
    }
    let [faulty, unproven] = [Standing::Error, Standing::NotChecked]
        .map(|bad| standings.iter().filter(|&&each| each == bad).count());
    let sound = standings.len() - faulty - unproven;
    page += &format!(
        "{sound} sound, {faulty} faulty, {unproven} not fully checked; seed {}\n",
        grader.seed()
    );
    let status = match (faulty, unproven) {
        (1.., _) => Status::Failed,
        (_, 1..) => Status::NotChecked,
        _ => Status::Passed,
    };
    Ok(Printed {
        text: page,
        json: json!({ "seed": grader.seed(), "tasks": listed }),
        status,
    })
}

fn as_json(
    Proof {
        subject,
        status: standing,
        message,
        help,
        run,
    }: &Proof,
) -> Value {
    let outcome = run.as_ref().map(|run| &run.outcome);
    json!({ "subject": subject, "standing": standing, "message": message, "help": help, "outcome": outcome })
}

fn lines(proof: &Proof, task: &Task, global: &Global) -> String {
    let (colour, label) = match proof.status {
        Standing::Ok => (AnsiColor::Green, "ok"),
        Standing::Skipped => (AnsiColor::Yellow, "skipped"),
        Standing::Warning => (AnsiColor::Yellow, "warning"),
        Standing::NotChecked => (AnsiColor::Yellow, "not checked"),
        Standing::Error => (AnsiColor::Red, "error"),
    };
    let time = proof
        .run
        .as_ref()
        .and_then(|run| run.outcome.seconds)
        .map(|time| format!(" ({} s)", seconds(time)));
    let headline = text(&format!(
        "{}: {}{}",
        proof.subject,
        proof.message,
        time.unwrap_or_default()
    ));
    let mut details = proof
        .help
        .as_ref()
        .map(|help| format!("help: {}\n", text(help)))
        .unwrap_or_default();
    if let Some(LintRun { outcome, origin }) = proof
        .run
        .as_ref()
        .filter(|_| matches!(proof.status, Standing::Warning | Standing::Error))
    {
        let command = origin
            .as_ref()
            .map(|origin| global.command_for(task, &origin.name().to_uppercase(), origin));
        let subject = command.map(|command| Subject {
            task: &task.name,
            student: String::new(),
            group: None,
            command,
            outcome,
        });
        let repeat = |finding| subject.as_ref()?.repeat(finding);
        details.extend(
            outcome
                .findings
                .iter()
                .map(|finding| findings::finding(finding, repeat(finding))),
        );
    }
    let details: String = details
        .lines()
        .map(|line| format!("{:15}{line}\n", ""))
        .collect();
    format!(
        "  {}  {headline}\n{details}",
        paint(colour, &format!("{label:11}"))
    )
}
