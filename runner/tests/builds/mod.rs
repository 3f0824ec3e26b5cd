//! Finding sources, compiling them, and the cache of builds.

mod blame;
mod cache;
mod errors;
mod setup;
mod sources;
