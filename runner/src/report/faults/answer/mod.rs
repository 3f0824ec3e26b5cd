//! The words for an [`AnswerFault`](crate::answer::AnswerFault).

mod causes;
mod fault;
mod judged;
mod location;
mod numbers;
mod symptom;
#[cfg(test)]
mod testing;

pub(super) use fault::{with_map, words, wrong_output};
pub(super) use numbers::element_name;
