//! The words for a [`PullRequestFault`].

use super::words::Words;
use crate::outcome::faults::pull_request::PullRequestFault;

pub(super) fn words(fault: &PullRequestFault) -> Words {
    match *fault {}
}
