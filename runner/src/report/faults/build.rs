//! The words for a [`BuildFault`].

use super::words::Words;
use crate::outcome::faults::build::BuildFault;

pub(super) fn words(fault: &BuildFault) -> Words {
    match *fault {}
}
