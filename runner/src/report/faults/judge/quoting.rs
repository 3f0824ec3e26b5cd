//! How the words for one finding quote another.

use crate::outcome::Finding;
use crate::report::faults::words::Words;

/// Gives the words for a quoted finding, which may be of any stage.
pub type Describe = fn(&Finding) -> Words;
