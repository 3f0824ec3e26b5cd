//! The libraries of the CUDA toolkit, which not every installation has.

/// A library of the CUDA toolkit that the runner links when a submission calls it.
pub struct CudaLibrary {
    /// The library's name as NVIDIA writes it, such as "cuFFT".
    pub title: &'static str,
    /// The name as `-l` takes it. The names of the library's functions start with it too.
    pub name: &'static str,
    headers: &'static [&'static str],
    /// The wheels that add the library to the pinned toolkit, each after those that it needs. A
    /// library that is installed from the start has none.
    pub wheels: &'static [&'static str],
}

// These are the versions that `cuda-toolkit` asks for at `PINNED_TOOLKIT_VERSION`. Asking that
// package for cuSOLVER would download cuBLAS a second time.
const JIT_LINK: &str = "nvidia-nvjitlink==13.4.92";
const CUFFT: &str = "nvidia-cufft==12.4.0.43";
const CUSPARSE: &str = "nvidia-cusparse==12.8.6.72";
const CUSOLVER: &str = "nvidia-cusolver==12.3.5.3";

/// The first match counts, so a name comes before any shorter one that it starts with.
static LIBRARIES: [CudaLibrary; 7] = [
    CudaLibrary {
        title: "cuBLASLt",
        name: "cublasLt",
        headers: &["cublasLt.h"],
        wheels: &[],
    },
    CudaLibrary {
        title: "cuBLAS",
        name: "cublas",
        headers: &["cublas.h", "cublas_v2.h", "cublasXt.h"],
        wheels: &[],
    },
    CudaLibrary {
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
    CudaLibrary {
        title: "cuRAND",
        name: "curand",
        headers: &["curand.h", "curand_kernel.h"],
        wheels: &[],
    },
    CudaLibrary {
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
    CudaLibrary {
        title: "cuSPARSE",
        name: "cusparse",
        headers: &["cusparse.h", "cusparse_v2.h"],
        wheels: &[JIT_LINK, CUSPARSE],
    },
    CudaLibrary {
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

/// The library that defines the function `symbol`, if one does.
pub fn with_function(symbol: &str) -> Option<&'static CudaLibrary> {
    LIBRARIES
        .iter()
        .find(|library| symbol.starts_with(library.name))
}

/// The library that comes with `header`, if one does.
pub fn with_header(header: &str) -> Option<&'static CudaLibrary> {
    LIBRARIES
        .iter()
        .find(|library| library.headers.contains(&header))
}

/// Whether `header` belongs to a part of the toolkit that an installation may lack.
pub fn is_toolkit_header(header: &str) -> bool {
    with_header(header).is_some() || OTHER_HEADERS.contains(&header)
}

/// The library that a flag such as `-lcufft` names, if it names one.
pub fn linked_by(flag: &str) -> Option<&'static CudaLibrary> {
    with_function(flag.strip_prefix("-l")?)
}
