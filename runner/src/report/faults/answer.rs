//! The words for a [`AnswerFault`].

use super::words::Words;
use crate::answer::AnswerFault;

pub(super) fn words(fault: &AnswerFault) -> Words {
    match *fault {}
}
