//! The shapes that a handout's own function may have, and the code between it and the runner.

mod signatures;
