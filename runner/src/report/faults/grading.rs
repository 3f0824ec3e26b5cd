//! The words for a [`GradingFault`].

use super::words::Words;
use crate::outcome::faults::grading::{GradingFault, GradingRemark};

pub(super) fn words(fault: &GradingFault) -> Words {
    match *fault {}
}

pub(super) fn amend(_words: Words, remark: &GradingRemark) -> Words {
    match *remark {}
}
