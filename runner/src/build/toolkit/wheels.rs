//! NVIDIA's wheels that are added to the pinned toolkit when they are first needed.
//!
//! Their versions are those that `cuda-toolkit` asks for at `PINNED_TOOLKIT_VERSION`. Asking that
//! package for one library would download again the others that it needs.

use std::path::{Path, PathBuf};

/// Where the wheels put their headers.
const HEADER_FOLDER: &str = "nvidia/cu13/include";

/// The bytes of a download on each architecture. They only serve to show its progress.
#[derive(Clone, Copy)]
pub struct DownloadSize {
    pub x86_64: u64,
    pub aarch64: u64,
}

impl DownloadSize {
    /// The bytes on this machine.
    pub fn bytes(self) -> u64 {
        if cfg!(target_arch = "aarch64") {
            self.aarch64
        } else {
            self.x86_64
        }
    }
}

/// One version of one of NVIDIA's Python packages.
pub struct Wheel {
    /// What pip is asked for.
    pub requirement: &'static str,
    pub size: DownloadSize,
    /// Where in the toolkit's folder the wheel is unpacked.
    pub subfolder: &'static str,
    /// A header that only this wheel has.
    header: &'static str,
}

impl Wheel {
    /// A file by which the wheel is known in an inventory, relative to the toolkit's folder.
    pub fn own_file(&self) -> PathBuf {
        let headers = Path::new(self.subfolder).join(HEADER_FOLDER);
        headers.join(self.header)
    }

    /// The name of the inventory that is written when the wheel is added.
    pub fn inventory_name(&self) -> String {
        format!("{}.inventory", self.requirement.replace("==", "-"))
    }
}

pub const CUBLAS: Wheel = Wheel {
    requirement: "nvidia-cublas==13.8.0.4",
    size: DownloadSize {
        x86_64: 439_317_144,
        aarch64: 552_729_449,
    },
    subfolder: "",
    header: "cublas_v2.h",
};

pub const CUFFT: Wheel = Wheel {
    requirement: "nvidia-cufft==12.4.0.43",
    size: DownloadSize {
        x86_64: 161_750_089,
        aarch64: 161_750_525,
    },
    subfolder: "",
    header: "cufft.h",
};

pub const CUPTI: Wheel = Wheel {
    requirement: "nvidia-cuda-cupti==13.4.92",
    size: DownloadSize {
        x86_64: 13_058_283,
        aarch64: 12_853_334,
    },
    subfolder: "",
    header: "cupti.h",
};

pub const CURAND: Wheel = Wheel {
    requirement: "nvidia-curand==10.4.4.72",
    size: DownloadSize {
        x86_64: 61_498_332,
        aarch64: 63_771_251,
    },
    subfolder: "",
    header: "curand.h",
};

pub const CUSOLVER: Wheel = Wheel {
    requirement: "nvidia-cusolver==12.3.5.3",
    size: DownloadSize {
        x86_64: 246_439_201,
        aarch64: 291_074_395,
    },
    subfolder: "",
    header: "cusolverDn.h",
};

pub const CUSPARSE: Wheel = Wheel {
    requirement: "nvidia-cusparse==12.8.6.72",
    size: DownloadSize {
        x86_64: 170_468_146,
        aarch64: 188_672_939,
    },
    subfolder: "",
    header: "cusparse.h",
};

pub const JIT_LINK: Wheel = Wheel {
    requirement: "nvidia-nvjitlink==13.4.92",
    size: DownloadSize {
        x86_64: 42_452_378,
        aarch64: 40_420_120,
    },
    subfolder: "",
    header: "nvJitLink.h",
};

pub const NVRTC: Wheel = Wheel {
    requirement: "nvidia-cuda-nvrtc==13.4.92",
    size: DownloadSize {
        x86_64: 53_301_733,
        aarch64: 50_927_348,
    },
    subfolder: "",
    header: "nvrtc.h",
};

/// Every driver for CUDA 13 can compile the PTX that this NVRTC makes.
pub const OLDEST_NVRTC: Wheel = Wheel {
    requirement: "nvidia-cuda-nvrtc==13.0.88",
    size: DownloadSize {
        x86_64: 90_215_200,
        aarch64: 43_015_449,
    },
    // Its files have the names of the toolkit's own.
    subfolder: "oldest-nvrtc",
    header: "nvrtc.h",
};
