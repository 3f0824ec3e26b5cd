//! When work arrives, and whose it is.

mod merges;
mod moves;
mod repositories;
mod setup;
mod versions;
