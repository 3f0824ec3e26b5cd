//! Turns the core's events into a progress bar, or into plain lines where there is no terminal.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::tell;
use crate::events::{Event, Phase};
use crate::report::escape::terminal as text;
use crate::report::moment;

pub struct Progress {
    bar: ProgressBar,
    told: Mutex<HashSet<String>>,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            bar: ProgressBar::no_length(),
            told: Mutex::default(),
        }
    }

    pub fn observe(&self, event: Event) {
        match event {
            Event::Waiting(reason) => {
                self.bar.set_message(reason);
                self.tell(format!("waiting: {reason}"));
            }
            Event::InstallingToolkit { version, into } => {
                self.tell(format!("no nvcc was found: installing CUDA {version} (1.2 GB) with pip into {}, once; --offline forbids this", into.display()));
            }
            Event::RepairingToolkit { damaged } => {
                self.tell(format!(
                    "{} is damaged: installing the CUDA toolkit again with pip",
                    damaged.display()
                ));
            }
            Event::InstallingLibrary { title, into } => {
                self.tell(format!(
                    "a build needs {title}: installing it with pip into {}, once; --offline forbids this",
                    into.display()
                ));
            }
            Event::InstallProgress(line) if !self.bar.is_hidden() => {
                self.bar.set_message(text(line))
            }
            Event::InstallProgress(line) if line.starts_with(['D', 'I']) => {
                self.tell(format!("pip: {line}"))
            }
            Event::InstallProgress(_) => {}
            Event::Installed(what) => {
                self.bar.set_message("compiling");
                self.tell(format!("installed {what}"));
            }
            Event::Unconfined(reason) => {
                self.tell(format!("note: {reason}; so check only code that you trust"))
            }
            Event::Note(note) => self.tell(format!("note: {note}")),
            Event::Late { task, student } => {
                self.tell(format!("note: `{student}` changed `{task}` after the deadline; what was there then counts"));
            }
            Event::ResumingRetime(began) => self.tell(format!(
                "note: going on with the retiming of {}",
                moment(began)
            )),
            Event::Phase { task, phase, steps } => self.begin(task, phase, steps),
            Event::Working(who, what) => self.bar.set_message(text(&format!("{who}: {what}"))),
            Event::StepDone => self.bar.inc(1),
        }
    }

    fn begin(&self, task: &str, phase: Phase, steps: usize) {
        let (doing, what) = match phase {
            Phase::Checking => ("checking".into(), "submissions"),
            Phase::Turns(number) => (format!("pass {number}, benchmarking"), "submissions"),
            Phase::Sampling => ("timing".into(), "pairs of implementation and case"),
        };
        if self.bar.is_hidden() && steps > 1 {
            self.tell(format!("{task}: {doing} {steps} {what}"));
        }
        let template = if steps > 1 {
            "{spinner} {prefix} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}"
        } else {
            "{spinner} {prefix} {elapsed} {wide_msg}"
        };
        self.bar.set_style(
            ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> "),
        );
        self.bar.set_prefix(text(&format!("{task}: {doing}")));
        self.bar.set_length(steps as u64);
        self.bar.reset();
        self.bar.enable_steady_tick(Duration::from_millis(200));
    }

    /// Says each thing once.
    fn tell(&self, line: String) {
        if self
            .told
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(line.clone())
        {
            self.bar.suspend(|| tell(&(text(&line) + "\n")));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
