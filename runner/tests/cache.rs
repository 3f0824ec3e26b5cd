//! End-to-end tests: cache.
