//! The way in from a learning platform or from students' own repositories, and the way out to a
//! platform's gradebook.
//!
//! | Job | Where |
//! |---|---|
//! | Whose files the entries of a download are, and when they came | `download`, `times` |
//! | From one student's entries to the files of their folder | `unpack` |
//! | Where a task lies in a student's repository | `repository_layout` |
//! | Which of the course's students an account or a row is | `students`, `names` |
//! | Storing receipts and uploads, and unpacking the latest | `intake` |
//! | The two forms of `runner collect` | `from_download`, `from_repositories` |
//! | Reading a platform's CSV, and filling it in | `sheet`, `export`, `gradebook` |
//!
//! `ledger` stores what is collected, and derives versions and their times from it.

mod archive;
mod dates;
mod download;
mod export;
mod from_download;
mod from_repositories;
pub mod gradebook;
mod intake;
mod names;
mod remark;
mod repository_layout;
mod sheet;
mod students;
mod times;
mod unpack;

pub use from_download::{DownloadRequest, collect_download};
pub use from_repositories::collect_repositories;
pub use intake::{Change, CollectedStudent, Collection};
pub use remark::{Refusal, Remark, RemarkKind};
pub use unpack::{Unpacked, unpack_folder};
