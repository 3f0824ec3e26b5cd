//! A course on disk: its settings, its tasks, its students, and what they have handed in.
//!
//! [`Course`] is the way in. Its fields are in `definition`, `open` fills them, and each of the
//! other files adds the methods for one subject. `settings`, `roster`, `hand_ins` and `published`
//! know nothing of `Course`, so they can be tested without one.

mod arrivals;
mod built_in;
mod class_list;
mod definition;
mod disk;
mod enrolment;
mod entrant;
mod flags;
pub mod git;
mod groups;
mod hand_ins;
pub mod handout;
mod identity;
pub mod init;
mod kernels;
mod late_share;
mod learner;
mod mirror;
mod names;
mod new_task;
mod open;
mod placement;
mod points;
mod pseudonyms;
pub mod published;
pub mod pull_request;
mod roster;
mod sandboxing;
mod scaffold;
mod scoring;
mod server;
mod settings;
mod spec_hash;
mod spellings;
pub mod starter;
mod submissions;
mod task_list;
mod task_of_folder;
mod tasks;
mod warnings;

pub use class_list::ClassList;
pub use definition::{Course, LEDGER};
pub use enrolment::ListedStudent;
pub use entrant::{Entrant, Submission};
pub use flags::FlaggedPaths;
pub use hand_ins::{Ambiguity, ArrivalOrder, HandIn, HandIns, MOVE_WITHIN, ambiguous_move};
pub use identity::Identity;
pub use late_share::{LateShare, Lateness};
pub use learner::Learner;
pub use mirror::{Mirror, MirrorFile};
pub use new_task::StartedTask;
pub use placement::Placement;
pub use points::Points;
pub use pseudonyms::Pseudonyms;
pub use roster::{KeyHolder, Override, Roster};
pub use scaffold::ScaffoldedFile;
pub use scoring::Scoring;
pub use server::ServerSettings;
pub use settings::{Counts, EarlierSpecs, PlatformId, Publish, Soundness, Ties};
pub use task_list::{BrokenTask, TaskList};
pub use task_of_folder::TaskClue;
