//! The libraries of the CUDA toolkit, which not every installation has.

use super::wheels::{self, CUBLAS, CUFFT, CURAND, CUSOLVER, CUSPARSE, JIT_LINK, NVRTC, Wheel};

/// A library of the CUDA toolkit, which the pinned toolkit gets when it is first needed.
pub struct CudaLibrary {
    /// The library's name as NVIDIA writes it, such as "cuFFT".
    pub title: &'static str,
    /// The name as `-l` takes it. The names of the library's functions start with it too.
    pub name: &'static str,
    /// The headers that a build may miss. While the library is being installed, that can be one
    /// that another of them includes.
    headers: &'static [&'static str],
    /// The wheels that add the library to the pinned toolkit, each after those that it needs.
    pub(super) wheels: &'static [Wheel],
}

/// The libraries that the runner links when a submission calls them. The first match counts, so a
/// name comes before any shorter one that it starts with.
static LINKED: [CudaLibrary; 7] = [
    CudaLibrary {
        title: "cuBLASLt",
        name: "cublasLt",
        headers: &["cublasLt.h"],
        wheels: &[NVRTC, CUBLAS],
    },
    CudaLibrary {
        title: "cuBLAS",
        name: "cublas",
        headers: &[
            "cublas.h",
            "cublas_v2.h",
            "cublasXt.h",
            "cublas_api.h",
            "nvblas.h",
        ],
        wheels: &[NVRTC, CUBLAS],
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
        wheels: &[JIT_LINK, NVRTC, CUFFT],
    },
    CudaLibrary {
        title: "cuRAND",
        name: "curand",
        headers: &[
            "curand.h",
            "curand_discrete.h",
            "curand_discrete2.h",
            "curand_globals.h",
            "curand_kernel.h",
            "curand_lognormal.h",
            "curand_mrg32k3a.h",
            "curand_mtgp32.h",
            "curand_mtgp32_host.h",
            "curand_mtgp32_kernel.h",
            "curand_mtgp32dc_p_11213.h",
            "curand_normal.h",
            "curand_normal_static.h",
            "curand_philox4x32_x.h",
            "curand_poisson.h",
            "curand_precalc.h",
            "curand_uniform.h",
        ],
        wheels: &[CURAND],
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
        wheels: &[JIT_LINK, NVRTC, CUBLAS, CUSPARSE, CUSOLVER],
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
        wheels: &[NVRTC],
    },
];

/// What the watcher needs on a GPU. A submission is linked with it only if the flags say so.
pub static CUPTI: CudaLibrary = CudaLibrary {
    title: "CUPTI",
    name: "cupti",
    headers: &[
        "cuda_stdint.h",
        "cupti.h",
        "cupti_activity.h",
        "cupti_activity_deprecated.h",
        "cupti_callbacks.h",
        "cupti_checkpoint.h",
        "cupti_common.h",
        "cupti_driver_cbid.h",
        "cupti_events.h",
        "cupti_metrics.h",
        "cupti_nvtx_cbid.h",
        "cupti_pcsampling.h",
        "cupti_pcsampling_util.h",
        "cupti_pmsampling.h",
        "cupti_profiler_host.h",
        "cupti_profiler_target.h",
        "cupti_range_profiler.h",
        "cupti_result.h",
        "cupti_runtime_cbid.h",
        "cupti_sass_metrics.h",
        "cupti_target.h",
        "cupti_version.h",
        "nvperf_common.h",
        "nvperf_cuda_host.h",
        "nvperf_host.h",
        "nvperf_target.h",
    ],
    wheels: &[wheels::CUPTI],
};

/// The names of the libraries that most courses need.
const USUAL: [&str; 4] = ["cublas", "curand", "nvrtc", "cupti"];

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

/// Every library that the pinned toolkit can get.
pub fn all() -> impl Iterator<Item = &'static CudaLibrary> {
    LINKED.iter().chain([&CUPTI])
}

/// The libraries that a machine gets when it is set up ahead of time.
pub fn usual() -> impl Iterator<Item = &'static CudaLibrary> {
    all().filter(|library| USUAL.contains(&library.name))
}

/// The library that the runner links for the function `symbol`, if there is one.
pub fn with_function(symbol: &str) -> Option<&'static CudaLibrary> {
    LINKED
        .iter()
        .find(|library| symbol.starts_with(library.name))
}

/// The library that comes with `header`, if one does.
pub fn with_header(header: &str) -> Option<&'static CudaLibrary> {
    all().find(|library| library.headers.contains(&header))
}

/// Whether `header` belongs to a part of the toolkit that an installation may lack.
pub fn is_toolkit_header(header: &str) -> bool {
    with_header(header).is_some() || OTHER_HEADERS.contains(&header)
}

/// The library that a flag such as `-lcufft` names, if it names one.
pub fn linked_by(flag: &str) -> Option<&'static CudaLibrary> {
    let name = flag.strip_prefix("-l")?;
    all().find(|library| name.starts_with(library.name))
}
