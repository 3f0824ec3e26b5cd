//! The words for a [`ProcessFault`].

use super::words::Words;
use crate::outcome::faults::process::{ProcessFault, ProcessRemark};

pub(super) fn words(fault: &ProcessFault) -> Words {
    match *fault {}
}

pub(super) fn amend(_words: Words, remark: &ProcessRemark) -> Words {
    match *remark {}
}
