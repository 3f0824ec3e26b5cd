//! Judges emulated calls by what the emulator told during them.

mod cause;
mod log;
mod notices;
mod sizes;

pub use cause::{CallConclusion, CallFailure};
pub use log::{CallFacts, CallVerdict, EmulationLog, EmulationReport};
pub use notices::Escape;
pub use sizes::{is_small_enough_to_emulate, obstacle_to_sample};
