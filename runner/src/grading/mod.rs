//! Joins the parts: builds submissions, has them judged, and keeps the ledger up to date.
//!
//! A command makes one [`Context`], and gives it to one of these:
//!
//! | Command | Start at |
//! |---|---|
//! | `check`, `pr` | [`check()`], [`check_all`] |
//! | `grade` | [`Grader`] |
//! | `bench` | [`bench()`] |
//! | `lint` | [`lint()`] |
//! | `doctor` | [`diagnose`] |
//!
//! All of them send submissions down the same `pipeline`, from their sources to their outcomes.
//! `run` has no task, and starts at [`run_program`].

mod bench;
mod check;
mod context;
mod counts;
mod doctor;
mod example;
mod grade;
mod inventory;
mod lint;
mod pipeline;
mod promised_packages;
mod run;

pub use bench::{BenchOptions, Contender, bench};
pub use check::{Checked, NamedOrigin, check, check_all};
pub use context::{Context, ContextOptions, SandboxChoice, fresh_seed};
pub use counts::count;
pub use doctor::{Health, HealthCheck, diagnose};
pub use example::example;
pub use grade::{GradeOptions, GradedSubmission, Grader, Provisional, TaskResults};
pub use lint::{LintResult, LintRun, LintStatus, lint};
pub use pipeline::{Audience, Scope};
pub use promised_packages::install_promised_packages;
pub use run::{ProgramOutcome, RunRequest, run_program};
