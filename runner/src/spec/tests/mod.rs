//! Tests that load whole specs.

mod data_files;
mod errors;
mod hashes;
mod loading;
mod programs;
mod support;
