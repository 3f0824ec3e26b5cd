//! The words for a [`JudgeFault`].

use super::words::Words;
use crate::outcome::faults::judge::{JudgeFault, JudgeRemark};

pub(super) fn words(fault: &JudgeFault) -> Words {
    match *fault {}
}

pub(super) fn amend(_words: Words, remark: &JudgeRemark) -> Words {
    match *remark {}
}
