//! The words for a [`BuildFault`].

use super::words::Words;
use crate::outcome::faults::build::BuildFault;

pub(super) fn words(fault: &BuildFault) -> Words {
    match fault {
        BuildFault::PythonNeedsGpu => {
            Words::new("it parses, but was not run: Python needs a real GPU")
                .note(
                    "its packages talk to the NVIDIA driver themselves, and the emulator runs \
                     only what nvcc builds from a `.cu` file",
                )
                .help("check it on a machine with an NVIDIA GPU")
        }
        BuildFault::RequiredPackageFails { message, help } => Words {
            help: help.clone(),
            ..Words::new(message)
        },
    }
}
