//! Tests of the whole language, from text to values.

mod cost;
mod errors;
mod language;
mod loops;
mod properties;
mod support;
