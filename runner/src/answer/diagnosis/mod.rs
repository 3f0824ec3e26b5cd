//! Says why an output is wrong. All of it follows from the spec, so a new task gets it too.
//!
//! A [`Symptom`] is what the comparison itself showed. A [`Diagnosis`] takes a closer look at a
//! copy of the output: it finds where the wrong values lie, and tries each [`Cause`] in turn.
//!
//! To recognise another mistake, add it to `causes.rs`, and give it its words in
//! `report/faults/answer/causes.rs`.

mod causes;
mod chance;
mod compared;
mod evidence;
mod examine;
mod input_clue;
mod location;
mod map;
mod operands;
mod pattern;
mod pixels;
mod precision;
mod rearrange;
mod sizes;
mod symptom;

pub use super::element::{ElementName, ElementValue};
pub use causes::Cause;
pub(super) use compared::ComparedOutput;
pub use examine::Diagnosis;
pub use input_clue::{InputClue, ValueRange};
pub use location::{AxisPattern, FaultyState, Location, LocationHint};
pub use map::{Map, Shade};
pub use operands::{OperandMistake, Orientation};
pub use pattern::Pattern;
pub use precision::{LostPrecision, Rounded, ShortFormat};
pub use sizes::SizeMistake;
pub use symptom::{Symptom, SymptomHint, Unwritten, WrongElement, WrongValues};
