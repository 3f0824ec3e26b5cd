//! Tests of the whole language, from text to values.

mod cost;
mod errors;
mod language;
mod loops;
mod products;
mod properties;
mod sorts;
mod support;
