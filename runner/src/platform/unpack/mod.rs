//! Turns what one student uploaded into the files of their folder.
//!
//! `unpacker` reads the files within the limits, opens zips and drops what is unsafe. `arrange`
//! then finds the task's source, and brings it to the top under its right name.

mod arrange;
mod copies;
mod unpacker;

pub use arrange::Unpacked;
pub(super) use copies::is_of_same_kind;
pub use unpacker::unpack_folder;
pub(super) use unpacker::{Incoming, Unpacker};
