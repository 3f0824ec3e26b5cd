//! Keeps a folder of generated files current, though it may hold the instructor's files too.
//!
//! A manifest in the folder has a checksum of each file that the runner wrote. A file is replaced
//! or deleted only if that checksum still holds, so one that was added, copied or edited by hand is
//! never lost.

mod earlier_sites;
pub mod kind;
mod manifest;
mod writer;

pub use earlier_sites::SITE;
pub use kind::FolderKind;
pub use writer::{write, write_beside_others};
