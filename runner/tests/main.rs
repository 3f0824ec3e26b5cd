//! Drives the real binary, with real compilers, as a user would.

mod bad_input;
mod builds;
mod coincidence;
mod commands;
mod containment;
mod device_memory;
mod diagnosis;
mod emulated_course;
mod emulated_faults;
mod fair_play;
mod gpu;
mod gpu_fair_play;
mod gpu_findings;
mod gpu_forms;
mod grading;
mod lint;
mod new_task;
mod peers;
mod python;
mod recorded;
mod reports;
mod rules;
mod support;
mod toolkit;
mod verdicts;
