//! The versions that the runner installs, in parts that are each installed as a whole.
//!
//! No two parts of an environment hold the same distribution, and pip resolves no dependencies. So
//! adding a part changes no file that a running worker has imported. NVIDIA's wheels are those of
//! CUDA 13.0, whose PTX every driver for CUDA 13 can load.

use crate::hash;

/// The version of Python, as in the name of its library folder.
pub const PYTHON_VERSION: &str = "3.12";

/// What installs conda's packages. It is the last release that runs on Python 3.8 and 3.9.
pub const RATTLER: &str = "py-rattler==0.25.0";

/// The size of its wheel.
pub const RATTLER_BYTES: u64 = 20_200_996;

/// Raise this when the same pins are installed in another way, so that they are installed again.
const REVISION: &str = "1";

/// Distributions that are installed together.
#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    /// The name of the file that says that the part is installed.
    pub name: &'static str,
    pub source: Source,
    /// What the source is asked for.
    pub requirements: &'static [&'static str],
    /// The size of the download on x86-64. It is only announced, and shown as progress.
    pub bytes: u64,
}

/// Where a part comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    CondaForge,
    Wheels,
    /// PyCUDA's sources, which are compiled on this machine.
    PyCudaSources,
}

/// Python, with the small libraries that both conda's PyTorch and some wheel depend on.
pub static PYTHON: Part = Part {
    name: "python",
    source: Source::CondaForge,
    requirements: &[
        "python 3.12.*",
        "libpython",
        // Numba's CUDA target fails with NumPy 2.5.
        "numpy ==2.3.5",
        "pip",
        "ninja",
        "markupsafe 3.*",
        "packaging",
        "setuptools 81.*",
        "typing_extensions 4.*",
    ],
    bytes: 77_579_677,
};

pub static CPU_TORCH: Part = Part {
    name: "cpu-torch",
    source: Source::CondaForge,
    // The other CPU build brings MKL, which is larger than all the rest.
    requirements: &["pytorch ==2.13.0 cpu_generic*"],
    bytes: 120_538_967,
};

pub static CUDA_TORCH: Part = Part {
    name: "cuda-torch",
    source: Source::Wheels,
    requirements: &[
        "torch==2.13.0",
        "filelock==4.7.0",
        "fsspec==2026.9.0",
        "jinja2==3.1.6",
        "mpmath==1.3.0",
        "networkx==3.7",
        "sympy==1.14.0",
        "nvidia-cublas==13.1.1.3",
        "nvidia-cuda-cupti==13.0.85",
        "nvidia-cudnn-cu13==9.20.0.48",
        "nvidia-cufft==12.0.0.61",
        "nvidia-cufile==1.15.1.6",
        "nvidia-cusolver==12.0.4.66",
        "nvidia-cusparse==12.6.3.3",
        "nvidia-cusparselt-cu13==0.8.1",
        "nvidia-nccl-cu13==2.29.7",
        "nvidia-nvshmem-cu13==3.4.5",
        "nvidia-nvtx==13.0.85",
    ],
    bytes: 2_335_097_853,
};

pub static TRITON: Part = Part {
    name: "triton",
    source: Source::Wheels,
    // This is the release that PyTorch's CUDA build asks for.
    requirements: &["triton==3.7.1"],
    bytes: 197_719_725,
};

/// NVRTC, the headers that it compiles with, and the module that finds both.
pub static NVRTC: Part = Part {
    name: "nvrtc",
    source: Source::Wheels,
    requirements: &[
        "cuda-pathfinder==1.10.2",
        "cuda-toolkit==13.0.3",
        "nvidia-cuda-cccl==13.0.85",
        "nvidia-cuda-nvrtc==13.0.88",
        "nvidia-cuda-runtime==13.0.96",
    ],
    bytes: 95_646_991,
};

pub static CUDA_BINDINGS: Part = Part {
    name: "cuda-bindings",
    source: Source::Wheels,
    requirements: &["cuda-bindings==13.0.3", "nvidia-nvjitlink==13.0.88"],
    bytes: 52_842_236,
};

pub static NUMBA: Part = Part {
    name: "numba",
    source: Source::Wheels,
    requirements: &[
        "numba==0.68.1",
        "numba-cuda==0.30.4",
        // Later releases refuse to be imported with the bindings of CUDA 13.0.
        "cuda-core==1.2.2",
        "llvmlite==0.50.0",
        "nvidia-nvvm==13.0.88",
    ],
    bytes: 133_698_503,
};

pub static CUPY: Part = Part {
    name: "cupy",
    source: Source::Wheels,
    requirements: &["cupy-cuda13x==14.2.0"],
    bytes: 69_439_247,
};

pub static CURAND: Part = Part {
    name: "curand",
    source: Source::Wheels,
    requirements: &["nvidia-curand==10.4.0.35"],
    bytes: 59_544_258,
};

/// What PyCUDA imports, and a header for its build that not every toolkit has.
pub static PYCUDA_DEPENDENCIES: Part = Part {
    name: "pycuda-dependencies",
    source: Source::Wheels,
    requirements: &[
        "mako==1.4.3",
        "nvidia-cuda-profiler-api==13.0.85",
        "platformdirs==4.16.0",
        "pytools==2026.1.1",
        "siphash24==1.9",
    ],
    bytes: 398_293,
};

pub static PYCUDA: Part = Part {
    name: "pycuda",
    source: Source::PyCudaSources,
    requirements: &["pycuda==2026.1"],
    bytes: 1_691_047,
};

/// Every part, each after those that it needs.
pub static PARTS: [&Part; 11] = [
    &PYTHON,
    &CPU_TORCH,
    &NVRTC,
    &CUDA_BINDINGS,
    &CURAND,
    &TRITON,
    &CUDA_TORCH,
    &NUMBA,
    &CUPY,
    &PYCUDA_DEPENDENCIES,
    &PYCUDA,
];

/// A hash that changes with any pin.
pub fn hash() -> String {
    let mut texts = vec![REVISION.as_bytes()];
    for part in PARTS {
        texts.push(part.name.as_bytes());
        texts.extend(part.requirements.iter().map(|pin| pin.as_bytes()));
    }
    hash::of(&texts)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_wheel_is_pinned_and_in_one_part() {
        let mut names = BTreeSet::new();
        for part in PARTS {
            for requirement in part.requirements {
                let is_pinned = requirement.contains("==");
                assert!(
                    is_pinned || part.source == Source::CondaForge,
                    "{requirement}"
                );
                let name = requirement.split([' ', '=']).next().unwrap();
                assert!(
                    names.insert(name.replace('_', "-")),
                    "{name} is in two parts"
                );
            }
        }
    }

    #[test]
    fn the_library_folder_is_that_of_the_pinned_python() {
        assert_eq!(PYTHON.requirements[0], format!("python {PYTHON_VERSION}.*"));
    }
}
