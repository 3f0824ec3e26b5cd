//! Drives the real binary, with real compilers, as a user would.

mod builds;
mod commands;
mod device_memory;
mod fair_play;
mod gpu;
mod gpu_forms;
mod grading;
mod lint;
mod new_task;
mod python;
mod reports;
mod support;
mod toolkit;
mod verdicts;
