//! Tells a machine that has no GPU, where the emulator steps in, from one whose GPU is broken.

use std::path::Path;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::machine::folders;

/// Why the driver gave no GPU, in its own words or the loader's.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Failure {
    /// There is no libcuda.
    NoLibrary(String),
    /// It sees no device, or is only a toolkit's stub.
    NoDevice(String),
    Other(String),
}

/// What shows of a GPU without the driver's library.
#[derive(Clone, Copy)]
pub struct Signs {
    /// An NVIDIA GPU is on the PCI bus.
    has_card: bool,
    /// The kernel's driver offers one.
    has_device_file: bool,
    /// The user has asked for none, with `CUDA_VISIBLE_DEVICES`.
    is_hidden: bool,
}

impl Failure {
    pub fn reason(&self) -> &str {
        let (Self::NoLibrary(reason) | Self::NoDevice(reason) | Self::Other(reason)) = self;
        reason
    }

    /// A card for which no driver was ever installed, as in many laptops, counts as absent.
    pub fn is_of_broken_gpu(&self, signs: Signs) -> bool {
        if signs.is_hidden {
            return false;
        }
        match self {
            Self::NoLibrary(_) => signs.has_device_file,
            Self::NoDevice(_) => signs.has_card || signs.has_device_file,
            Self::Other(_) => true,
        }
    }
}

impl Signs {
    pub fn of_this_machine() -> Self {
        let mut pci_devices = folders::matching(Path::new("/sys/bus/pci/devices"), "*");
        Self {
            has_card: pci_devices.any(|device| is_nvidia_gpu(&device)),
            has_device_file: folders::matching(Path::new("/dev"), "nvidia[0-9]*")
                .next()
                .is_some(),
            is_hidden: env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|list| names_no_gpu(&list)),
        }
    }
}

fn is_nvidia_gpu(pci_device: &Path) -> bool {
    const NVIDIA: &str = "0x10de";
    const DISPLAY_CONTROLLER: &str = "0x03";
    let starts_with = |file, start| {
        fs::read_to_string(pci_device.join(file)).is_ok_and(|text| text.starts_with(start))
    };
    starts_with("vendor", NVIDIA) && starts_with("class", DISPLAY_CONTROLLER)
}

/// CUDA reads the list up to its first entry that is neither an index nor a UUID.
fn names_no_gpu(list: &str) -> bool {
    let first = list.split(',').next().unwrap_or(list).trim();
    first.parse::<u32>().is_err() && !first.starts_with("GPU-") && !first.starts_with("MIG-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_broken_if_something_shows_that_it_should_work() {
        let nothing = Signs {
            has_card: false,
            has_device_file: false,
            is_hidden: false,
        };
        let card = Signs {
            has_card: true,
            ..nothing
        };
        let driven = Signs {
            has_device_file: true,
            ..card
        };
        let hidden = Signs {
            is_hidden: true,
            ..driven
        };
        let verdicts = |failure: Failure| {
            [nothing, card, driven, hidden].map(|signs| failure.is_of_broken_gpu(signs))
        };
        assert_eq!(
            verdicts(Failure::NoLibrary(String::new())),
            [false, false, true, false]
        );
        assert_eq!(
            verdicts(Failure::NoDevice(String::new())),
            [false, true, true, false]
        );
        assert_eq!(
            verdicts(Failure::Other(String::new())),
            [true, true, true, false]
        );
    }

    #[test]
    fn only_a_list_that_names_no_gpu_hides_it() {
        assert_eq!(["", "-1", "NoDevFiles"].map(names_no_gpu), [true; 3]);
        assert_eq!(
            ["0", "1,-1", "GPU-8932f937", "MIG-8932f937"].map(names_no_gpu),
            [false; 4]
        );
    }
}
