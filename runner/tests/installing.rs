//! End-to-end tests: installing.
