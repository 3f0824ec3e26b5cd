//! Tests that load whole specs.

mod errors;
mod hashes;
mod loading;
mod support;
