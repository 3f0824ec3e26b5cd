//! Generators, references and checkers in Rust, C++ and Python, and inputs from files.

mod checkers;
mod fixed_data;
mod generators;
mod references;
mod setup;
