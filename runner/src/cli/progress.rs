//! Turns the core's events into a progress bar, or into plain lines where there is no terminal.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracing::Level;

use super::output;
use crate::events::{Event, Phase};
use crate::report::{escape, numbers};

const TEMPLATE_WITH_BAR: &str = "{spinner} {prefix} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}";
const TEMPLATE_WITHOUT_BAR: &str = "{spinner} {prefix} {elapsed} {wide_msg}";
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

/// Shows on standard error how a command is getting on. Dropping it clears the bar.
pub struct Progress {
    bar: ProgressBar,
    printed_lines: Mutex<HashSet<String>>,
}

impl Progress {
    /// A display that shows nothing until the first event.
    pub fn new() -> Self {
        let bar = ProgressBar::no_length();
        // The log's lines would tear a bar that redraws itself.
        if tracing::enabled!(Level::DEBUG) {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        Self {
            bar,
            printed_lines: Mutex::default(),
        }
    }

    /// Shows one event.
    pub fn observe(&self, event: Event) {
        match event {
            Event::Waiting(reason) => {
                self.bar.set_message(reason);
                self.print_once(format!("waiting: {reason}"));
            }
            Event::InstallingToolkit { version, into } => self.print_once(format!(
                "no nvcc was found: installing CUDA {version} (1.2 GB) with pip into {}, once; \
                 --offline forbids this",
                into.display()
            )),
            Event::RepairingToolkit { damaged } => self.print_once(format!(
                "{} is damaged: installing the CUDA toolkit again with pip",
                damaged.display()
            )),
            Event::InstallingLibrary { title, into } => self.print_once(format!(
                "a build needs {title}: installing it with pip into {}, once; \
                 --offline forbids this",
                into.display()
            )),
            Event::InstallProgress(line) => self.show_installer_line(line),
            Event::Installed(what) => {
                self.bar.set_message("compiling");
                self.print_once(format!("installed {what}"));
            }
            Event::Unconfined(reason) => {
                self.print_once(format!("note: {reason}; so check only code that you trust"));
            }
            Event::Note(note) => self.print_once(format!("note: {note}")),
            Event::Late { task, student } => self.print_once(format!(
                "note: `{student}` changed `{task}` after the deadline; what was there then counts"
            )),
            Event::ResumingRetime(began) => self.print_once(format!(
                "note: going on with the retiming of {}",
                numbers::date_time(began)
            )),
            Event::Phase { task, phase, steps } => self.begin_phase(task, phase, steps),
            Event::Working(who, what) => self
                .bar
                .set_message(escape::terminal(&format!("{who}: {what}"))),
            Event::StepDone => self.bar.inc(1),
        }
    }

    /// Takes the bar off the screen, so that other lines can be printed.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn show_installer_line(&self, line: &str) {
        // Of pip's lines, a log needs only "Downloading" and "Installing".
        let is_milestone = line.starts_with(['D', 'I']);
        if !self.bar.is_hidden() {
            self.bar.set_message(escape::terminal(line));
        } else if is_milestone {
            self.print_once(format!("pip: {line}"));
        }
    }

    fn begin_phase(&self, task: &str, phase: Phase, steps: usize) {
        let activity = match phase {
            Phase::Checking => "checking".into(),
            Phase::Turns(number) => format!("pass {number}, benchmarking"),
            Phase::Sampling => "timing".into(),
        };
        let units = match phase {
            Phase::Checking | Phase::Turns(_) => "submissions",
            Phase::Sampling => "pairs of implementation and case",
        };
        if self.bar.is_hidden() && steps > 1 {
            self.print_once(format!("{task}: {activity} {steps} {units}"));
        }
        let template = if steps > 1 {
            TEMPLATE_WITH_BAR
        } else {
            TEMPLATE_WITHOUT_BAR
        };
        let style = ProgressStyle::with_template(template).expect("both templates are valid");
        self.bar.set_style(style.progress_chars("=> "));
        self.bar
            .set_prefix(escape::terminal(&format!("{task}: {activity}")));
        self.bar.set_length(steps as u64);
        self.bar.reset();
        self.bar.enable_steady_tick(REDRAW_INTERVAL);
    }

    fn print_once(&self, line: String) {
        let escaped = escape::terminal_line(&line);
        let is_new = self
            .printed_lines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(line);
        if is_new {
            self.bar.suspend(|| output::print_to_stderr(&escaped));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
