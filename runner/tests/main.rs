//! Drives the real binary, with real compilers, as a user would.

mod builds;
mod commands;
mod device_memory;
mod emulated_course;
mod emulated_faults;
mod fair_play;
mod gpu;
mod gpu_forms;
mod grading;
mod lint;
mod new_task;
mod python;
mod recorded;
mod reports;
mod support;
mod toolkit;
mod verdicts;
