//! The libraries of the CUDA toolkit, which not every installation has.

pub struct Library {
    /// As NVIDIA writes it.
    pub title: &'static str,
    /// As `-l` takes it. The names of its functions start so too.
    pub name: &'static str,
    headers: &'static [&'static str],
    /// What must be added to the pinned toolkit, each after those that it needs.
    pub wheels: &'static [&'static str],
}

// These are the versions that `cuda-toolkit` asks for at `install::VERSION`. Asking that package for cuSOLVER would
// download cuBLAS a second time.
const JIT_LINK: &str = "nvidia-nvjitlink==13.4.92";
const CUFFT: &str = "nvidia-cufft==12.4.0.43";
const CUSPARSE: &str = "nvidia-cusparse==12.8.6.72";
const CUSOLVER: &str = "nvidia-cusolver==12.3.5.3";

/// A name comes before any shorter one that it starts with.
static LIBRARIES: [Library; 7] = [
    Library {
        title: "cuBLASLt",
        name: "cublasLt",
        headers: &["cublasLt.h"],
        wheels: &[],
    },
    Library {
        title: "cuBLAS",
        name: "cublas",
        headers: &["cublas.h", "cublas_v2.h", "cublasXt.h"],
        wheels: &[],
    },
    Library {
        title: "cuFFT",
        name: "cufft",
        headers: &[
            "cufft.h",
            "cufftXt.h",
            "cufftw.h",
            "cufft_device.h",
            "cudalibxt.h",
        ],
        wheels: &[JIT_LINK, CUFFT],
    },
    Library {
        title: "cuRAND",
        name: "curand",
        headers: &["curand.h", "curand_kernel.h"],
        wheels: &[],
    },
    Library {
        title: "cuSOLVER",
        name: "cusolver",
        headers: &[
            "cusolverDn.h",
            "cusolverSp.h",
            "cusolverRf.h",
            "cusolverMg.h",
            "cusolver_common.h",
            "cusolverSp_LOWLEVEL_PREVIEW.h",
        ],
        wheels: &[JIT_LINK, CUSPARSE, CUSOLVER],
    },
    Library {
        title: "cuSPARSE",
        name: "cusparse",
        headers: &["cusparse.h", "cusparse_v2.h"],
        wheels: &[JIT_LINK, CUSPARSE],
    },
    Library {
        title: "NVRTC",
        name: "nvrtc",
        headers: &["nvrtc.h"],
        wheels: &[],
    },
];

/// Headers of a whole toolkit whose libraries the runner neither fetches nor links.
const OTHER_HEADERS: [&str; 8] = [
    "npp.h",
    "nppi.h",
    "npps.h",
    "nvjpeg.h",
    "nvml.h",
    "cufile.h",
    "nvJitLink.h",
    "cuda_profiler_api.h",
];

pub fn with_function(symbol: &str) -> Option<&'static Library> {
    LIBRARIES
        .iter()
        .find(|library| symbol.starts_with(library.name))
}

pub fn with_header(header: &str) -> Option<&'static Library> {
    LIBRARIES
        .iter()
        .find(|library| library.headers.contains(&header))
}

pub fn is_toolkit_header(header: &str) -> bool {
    with_header(header).is_some() || OTHER_HEADERS.contains(&header)
}

/// As in `-lcufft`.
pub fn linked_by(flag: &str) -> Option<&'static Library> {
    with_function(flag.strip_prefix("-l")?)
}
