//! What the runner knows of a GPU and its driver.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::spec::DeviceProperties;

/// A working NVIDIA GPU.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Gpu {
    pub name: String,
    /// The compute capability, as the number in `sm_90`.
    pub architecture: u32,
    /// The size of its memory in bytes.
    pub memory: u64,
    pub properties: DeviceProperties,
    /// The newest release of CUDA that its driver supports.
    pub driver: CudaVersion,
}

/// A release of CUDA, such as 12.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct CudaVersion {
    pub major: u32,
    pub minor: u32,
}

impl CudaVersion {
    /// Decodes the driver's number for a release, which is 12040 for 12.4.
    pub(super) fn from_driver_number(number: u32) -> Self {
        Self {
            major: number / 1000,
            minor: number % 1000 / 10,
        }
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
