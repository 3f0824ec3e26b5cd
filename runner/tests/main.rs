//! Drives the real binary, with real compilers, as a user would.

mod builds;
mod commands;
mod fair_play;
mod gpu;
mod grading;
mod new_task;
mod reports;
mod support;
mod toolkit;
mod verdicts;
