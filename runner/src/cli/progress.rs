//! Turns the core's events into a progress bar, or into plain lines where there is no terminal.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracing::Level;

use super::output;
use crate::events::{Event, Phase};
use crate::report::{escape, numbers};

const TEMPLATE_WITH_BAR: &str = "{spinner} {prefix} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}";
const TEMPLATE_WITHOUT_BAR: &str = "{spinner} {prefix} {elapsed} {wide_msg}";
const TEMPLATE_OF_DOWNLOAD: &str =
    "{spinner} downloading [{bar:24}] {decimal_bytes}/{decimal_total_bytes} {elapsed} {wide_msg}";
/// With no terminal, a line is printed at each multiple of this share of a download.
const PERCENT_BETWEEN_LINES: u64 = 25;
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

/// Shows on standard error how a command is getting on. Dropping it clears the bar.
pub struct Progress {
    bars: MultiProgress,
    /// The bar of the current phase.
    bar: ProgressBar,
    /// A second bar, while a download lasts.
    download: Mutex<Option<ProgressBar>>,
    printed_lines: Mutex<HashSet<String>>,
}

impl Progress {
    /// A display that shows nothing until the first event.
    pub fn new() -> Self {
        let bars = all_bars();
        Self {
            bar: bars.add(ProgressBar::no_length().with_style(style("{wide_msg}"))),
            bars,
            download: Mutex::default(),
            printed_lines: Mutex::default(),
        }
    }

    /// A display whose only bar is that of a download, for a terminal that a program will write to.
    pub fn without_bar() -> Self {
        Self {
            bars: all_bars(),
            bar: ProgressBar::hidden(),
            download: Mutex::default(),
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
            Event::InstallingToolkit {
                version,
                bytes,
                into,
            } => self.print_once(format!(
                "no nvcc was found: installing CUDA {version} ({}) with pip into {}, once; \
                 --offline forbids this",
                numbers::bytes(bytes),
                into.display()
            )),
            Event::RepairingToolkit { damaged } => self.print_once(format!(
                "{} is damaged: installing the CUDA toolkit again with pip",
                damaged.display()
            )),
            Event::InstallingLibrary { title, bytes, into } => self.print_once(format!(
                "{title} is needed: installing it ({}) into {}, once; --offline forbids this",
                numbers::bytes(bytes),
                into.display()
            )),
            Event::Downloading {
                downloaded,
                total,
                status,
            } => self.show_download(downloaded, total, status),
            Event::DownloadEnded => self.clear_download(),
            Event::Installed(what) => self.print_once(format!("installed {what}")),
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

    fn show_download(&self, downloaded: u64, total: u64, status: &str) {
        if self.bars.is_hidden() {
            let percent = downloaded * 100 / total;
            let milestone = percent - percent % PERCENT_BETWEEN_LINES;
            if milestone > 0 {
                self.print_once(format!(
                    "downloaded {milestone}% of {}",
                    numbers::bytes(total)
                ));
            }
            return;
        }
        let mut download = self.download.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = download.get_or_insert_with(|| {
            let bar = ProgressBar::new(total).with_style(style(TEMPLATE_OF_DOWNLOAD));
            self.bars.add(bar)
        });
        bar.set_position(downloaded);
        bar.set_message(escape::terminal(status));
    }

    fn clear_download(&self) {
        let mut download = self.download.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bar) = download.take() {
            bar.finish_and_clear();
            self.bars.remove(&bar);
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
        self.bar.set_style(style(template));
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
            self.bars.suspend(|| output::print_to_stderr(&escaped));
        }
    }
}

fn all_bars() -> MultiProgress {
    let bars = MultiProgress::new();
    // The log's lines would tear a bar that redraws itself.
    if tracing::enabled!(Level::DEBUG) {
        bars.set_draw_target(ProgressDrawTarget::hidden());
    }
    bars
}

fn style(template: &str) -> ProgressStyle {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    style.progress_chars("=> ")
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
