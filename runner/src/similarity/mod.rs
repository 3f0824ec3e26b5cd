//! Finds submissions that are nearly the same. It reads the course, and writes nothing.
//!
//! Sources are compared by fingerprints of their k-grams, as plagiarism detectors usually do:
//!
//! 1. `tokens` splits a source into tokens, without what a copier can change freely.
//! 2. `fingerprints` hashes every k-gram, that is, every k tokens in a row.
//! 3. `index` counts, for one task, the fingerprints that each two submissions share.
//! 4. `search` ranks the pairs of students by the number of tasks on which they match.
//! 5. `passages` finds the shared stretches of code, for the pairs that are shown.

mod fingerprints;
mod index;
mod passages;
mod search;
mod tokens;

pub use passages::{Excerpt, Passage};
pub use search::{SimilarPair, Similarities, TaskMatch, find};
