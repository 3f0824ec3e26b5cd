//! Drives the real binary, with real compilers, as a user would.
//!
//! `support/` has the throwaway course that each test works in. Compilers take most of the time, so
//! tests share their sources, and one build holds many faulty programs: see `support/variants.rs`.

mod arrivals;
mod bench;
mod broken_specs;
mod builds;
mod built_in;
mod cache;
mod commands;
mod containment;
mod device_memory;
mod diagnosis;
mod emulator;
mod entries;
mod fair_play;
mod false_claims;
mod gpu;
mod gradescope;
mod grading;
mod handout;
mod hazards;
mod hidden_cases;
mod import;
mod init;
mod installing;
mod interruptions;
mod layers;
mod learning;
mod lint;
mod machines;
mod new_task;
mod opencl;
mod out_of_date;
mod package;
mod platforms;
mod points;
mod pull_requests;
mod python;
mod random_histories;
mod remote;
mod reports;
mod roster;
mod rounds;
mod rules;
mod run;
mod similar;
mod site;
mod slurm;
mod staff_programs;
mod support;
mod toolkit;
mod tutorial;
mod unusual_input;
mod verbose;
mod verdicts;
