//! Checks, times and ranks GPU programming exercises. `CONTRIBUTING.md` is the map.
//!
//! This library serves the `runner` binary and its benchmarks, and is not a stable interface.

pub mod answer;
pub mod array;
pub mod backend;
pub mod build;
pub mod card;
pub mod cli;
pub mod comparison;
pub mod course;
pub mod document;
pub mod emulator;
pub mod error;
pub mod events;
pub mod formula;
pub mod gpu;
pub mod grading;
pub mod hash;
pub mod judge;
pub mod ledger;
pub mod lines;
pub mod machine;
pub mod outcome;
pub mod platform;
pub mod remote;
pub mod report;
pub mod sandbox;
pub mod similarity;
pub mod spec;
pub mod timing;
pub mod verdict;
pub mod worker;
