//! What a call is given, what it should return, and why a wrong answer is wrong.
//!
//! Nothing here starts a process or knows where an answer was computed. Three parts stand apart, so
//! that each can grow alone:
//!
//! | Part | The one way in, where another kind is added | The kind that there is |
//! |---|---|---|
//! | Where inputs come from | [`InputSource`] | `inputs/random.rs` |
//! | Where expected values come from | [`expected_outputs`] | The formula, in `reference.rs` |
//! | How an answer is compared | [`check_output`] | Element by element, in `compare.rs` |
//!
//! [`CallData`] joins the first two for one call. If an answer is wrong, `diagnosis` looks for the
//! mistake behind it.

mod call_data;
mod check;
mod compare;
pub mod diagnosis;
mod fault;
mod inputs;
mod poison;
mod reference;
mod returned;
mod shortcuts;
#[cfg(test)]
pub mod testing;

pub use call_data::{CallData, Problem};
pub use check::check_output;
pub use fault::{AnswerFault, LaunchSize, LengthHint, WrongLength, WrongOutput};
pub use inputs::{DRAW_ALIGNMENT, InputSource, generate_inputs};
pub use poison::poison;
pub use reference::{Expected, expected_outputs};
pub use returned::{Fillers, ReturnedArray};
pub use shortcuts::{PassingShortcut, Shortcut, passing_shortcuts};
