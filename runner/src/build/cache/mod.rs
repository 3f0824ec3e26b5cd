//! Built files, each with what it was made from. Whatever is damaged or stale counts as absent.
//!
//! A key is a hash of all that is known before a build: the sources, the compiler and its flags. It
//! leads to an entry, which lists the other files and folders that the build turned out to depend
//! on, and which names the built file by the hash of its contents.

mod inputs;
mod search_path;
pub(super) mod stamp;
mod store;

pub(super) use inputs::{BuildInputs, prerequisites};
pub(super) use search_path::CompilerSearchPath;
pub(super) use store::{BuildCache, BuiltFile, CachedFile, hash_of_file};
