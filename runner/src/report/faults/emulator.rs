//! The words for a [`EmulatorFault`].

use super::words::Words;
use crate::outcome::faults::emulator::EmulatorFault;

pub(super) fn words(fault: &EmulatorFault) -> Words {
    match *fault {}
}
