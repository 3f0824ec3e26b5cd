//! Tells a machine that has no GPU, where the emulator steps in, from one whose GPU is broken.

use std::path::Path;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::machine::folders;

/// NVIDIA's vendor id on the PCI bus.
const PCI_VENDOR_NVIDIA: &str = "0x10de";
/// How the PCI class of every display controller starts.
const PCI_CLASS_DISPLAY: &str = "0x03";

/// Why the driver gave no GPU. Each text is the driver's own, or the dynamic loader's.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum ProbeFailure {
    /// There is no `libcuda`.
    NoLibrary(String),
    /// The library sees no device, or is only a toolkit's stub.
    NoDevice(String),
    /// The library does not load, or fails in some other way.
    Other(String),
}

/// What can be seen of a GPU without the driver's library.
#[derive(Clone, Copy)]
pub struct GpuEvidence {
    /// An NVIDIA GPU is on the PCI bus.
    has_card: bool,
    /// The kernel's driver offers a device file for one.
    has_device_file: bool,
    /// The user has asked for no GPU, with `CUDA_VISIBLE_DEVICES`.
    is_hidden: bool,
}

impl ProbeFailure {
    /// The driver's or the loader's text.
    pub fn reason(&self) -> &str {
        match self {
            Self::NoLibrary(reason) | Self::NoDevice(reason) | Self::Other(reason) => reason,
        }
    }

    /// Whether the machine has a GPU that should have worked. A card for which no driver was ever
    /// installed, as in many laptops, counts as absent.
    pub fn means_broken_gpu(&self, evidence: GpuEvidence) -> bool {
        if evidence.is_hidden {
            return false;
        }
        match self {
            Self::NoLibrary(_) => evidence.has_device_file,
            Self::NoDevice(_) => evidence.has_card || evidence.has_device_file,
            Self::Other(_) => true,
        }
    }
}

impl GpuEvidence {
    /// Looks at `/sys`, `/dev` and the environment.
    pub fn of_this_machine() -> Self {
        let mut pci_devices = folders::matching(Path::new("/sys/bus/pci/devices"), "*");
        let mut device_files = folders::matching(Path::new("/dev"), "nvidia[0-9]*");
        Self {
            has_card: pci_devices.any(|device| is_nvidia_gpu(&device)),
            has_device_file: device_files.next().is_some(),
            is_hidden: env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|list| names_no_gpu(&list)),
        }
    }
}

fn is_nvidia_gpu(pci_device: &Path) -> bool {
    file_starts_with(&pci_device.join("vendor"), PCI_VENDOR_NVIDIA)
        && file_starts_with(&pci_device.join("class"), PCI_CLASS_DISPLAY)
}

fn file_starts_with(path: &Path, start: &str) -> bool {
    match fs::read_to_string(path) {
        Ok(text) => text.starts_with(start),
        Err(error) => {
            tracing::debug!("passing over a PCI device: {}: {error}", path.display());
            false
        }
    }
}

/// CUDA reads `CUDA_VISIBLE_DEVICES` up to its first entry that is neither an index nor a UUID.
fn names_no_gpu(list: &str) -> bool {
    let first = list.split(',').next().unwrap_or(list).trim();
    let is_index = first.parse::<u32>().is_ok();
    let is_uuid = first.starts_with("GPU-") || first.starts_with("MIG-");
    !is_index && !is_uuid
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTHING: GpuEvidence = GpuEvidence {
        has_card: false,
        has_device_file: false,
        is_hidden: false,
    };
    const CARD: GpuEvidence = GpuEvidence {
        has_card: true,
        ..NOTHING
    };
    const CARD_WITH_DRIVER: GpuEvidence = GpuEvidence {
        has_device_file: true,
        ..CARD
    };
    const HIDDEN: GpuEvidence = GpuEvidence {
        is_hidden: true,
        ..CARD_WITH_DRIVER
    };

    #[test]
    fn a_gpu_is_broken_if_something_shows_that_it_should_work() {
        let machines = [NOTHING, CARD, CARD_WITH_DRIVER, HIDDEN];
        let reason = String::new;
        let table = [
            (
                ProbeFailure::NoLibrary(reason()),
                [false, false, true, false],
            ),
            (ProbeFailure::NoDevice(reason()), [false, true, true, false]),
            (ProbeFailure::Other(reason()), [true, true, true, false]),
        ];
        for (failure, expected) in table {
            let is_broken = machines.map(|evidence| failure.means_broken_gpu(evidence));
            assert_eq!(is_broken, expected, "{failure:?}");
        }
    }

    #[test]
    fn only_a_list_that_names_no_gpu_hides_it() {
        for list in ["", "-1", "NoDevFiles"] {
            assert!(names_no_gpu(list), "{list}");
        }
        for list in ["0", "1,-1", "GPU-8932f937", "MIG-8932f937"] {
            assert!(!names_no_gpu(list), "{list}");
        }
    }
}
