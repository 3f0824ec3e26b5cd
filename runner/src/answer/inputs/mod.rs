//! Where a call's inputs come from: a distribution, a file, a formula or the task's generator.

mod generator;
mod maker;
mod random;
mod source;

pub use maker::InputMaker;
pub use random::DRAW_ALIGNMENT;
pub use source::InputSource;
