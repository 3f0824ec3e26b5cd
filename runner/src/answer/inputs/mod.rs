//! Where a call's inputs come from.

mod random;
mod source;

pub use random::DRAW_ALIGNMENT;
pub use source::{InputSource, generate_inputs};
