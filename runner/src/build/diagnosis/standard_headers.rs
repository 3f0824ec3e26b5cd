//! The standard headers, and which of them declares a name that the compiler does not know.

use crate::build::sources::text::identifiers;
use crate::outcome::faults::build::CompileErrorCause;

/// The standard headers that a compiler has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderSet {
    /// Those of C++ alone.
    Host,
    /// Those of C++, and those of the CUDA toolkit.
    HostAndCuda,
}

/// A header, and the names from it that students often use without including it.
struct KnownHeader {
    name: &'static str,
    /// The names, with spaces between them. One that ends in `*` stands for all that start so.
    declares: &'static str,
    /// Whether the names count only after `std::`, since a student may as well mean a variable.
    needs_namespace: bool,
}

const fn header(name: &'static str, declares: &'static str) -> KnownHeader {
    KnownHeader {
        name,
        declares,
        needs_namespace: false,
    }
}

const fn qualified(name: &'static str, declares: &'static str) -> KnownHeader {
    KnownHeader {
        needs_namespace: true,
        ..header(name, declares)
    }
}

/// The first header that declares a name is taken, and these come before the host's.
const CUDA_HEADERS: &[KnownHeader] = &[
    header("cublasLt.h", "cublasLt*"),
    header("cublas_v2.h", "cublas* CUBLAS_*"),
    header("cufft.h", "cufft* CUFFT_*"),
    header("cusolverDn.h", "cusolverDn*"),
    header("cusparse.h", "cusparse* CUSPARSE_*"),
    header("curand_kernel.h", "curand_* curandState*"),
    header("cuda_fp16.h", "half half2 __half* __float2half*"),
    header(
        "cuda_bf16.h",
        "__nv_bfloat* nv_bfloat* __float2bfloat* __bfloat16*",
    ),
    header("mma.h", "nvcuda wmma"),
    header("cooperative_groups.h", "cooperative_groups"),
    header("cub/cub.cuh", "cub"),
    header("cuda/cmath", "ceil_div round_up round_down"),
    header("math_constants.h", "CUDART_*"),
];

const HOST_HEADERS: &[KnownHeader] = &[
    header("omp.h", "omp_*"),
    header("immintrin.h", "_mm* __m128* __m256* __m512*"),
    header("cstring", "memcpy memset memmove memcmp strlen strcmp"),
    header(
        "cstdint",
        "uintptr_t intptr_t uint8_t uint16_t uint32_t uint64_t int8_t int16_t int32_t int64_t \
         SIZE_MAX",
    ),
    header("cstddef", "size_t ptrdiff_t"),
    header("cfloat", "FLT_* DBL_*"),
    header("climits", "INT_MAX INT_MIN UINT_MAX LLONG_MAX"),
    header("limits", "numeric_limits"),
    header(
        "cmath",
        "exp expf tanh tanhf sqrt sqrtf pow powf fabs fabsf erf erff log logf ceil floor fma \
         fmaf fmax fmaxf isnan M_* INFINITY NAN",
    ),
    header("cstdio", "printf fprintf puts stderr stdout"),
    header(
        "cstdlib",
        "malloc free aligned_alloc exit abort rand EXIT_*",
    ),
    header("cassert", "assert"),
    qualified(
        "algorithm",
        "min max clamp copy copy_n fill transform for_each sort max_element min_element",
    ),
    qualified("numeric", "accumulate iota reduce"),
    header("iostream", "cout cerr endl"),
    header(
        "stdexcept",
        "runtime_error invalid_argument logic_error out_of_range",
    ),
    header("memory", "unique_ptr shared_ptr make_unique make_shared"),
    qualified("thread", "thread this_thread"),
    header("chrono", "chrono"),
    header("random", "mt19937* random_device uniform_real_distribution"),
    header("string", "string to_string"),
    header("vector", "vector"),
];

/// The other headers that students usually include, with spaces between them.
const OTHER_HEADERS: &str = "array atomic bitset complex condition_variable ctime deque fstream \
    functional future iomanip iterator list map mutex optional queue regex set sstream \
    string_view tuple type_traits unordered_map unordered_set utility valarray variant math.h \
    stdint.h stdio.h stdlib.h string.h unistd.h x86intrin.h arm_neon.h";

/// What g++ and nvcc say of a name that they do not know.
const UNKNOWN_NAME_PHRASES: [&str; 8] = [
    "is undefined",
    "has no member",
    "not declared",
    "not been declared",
    "not a member of",
    "does not name a",
    "must be a class or namespace name",
    "must be a namespace name",
];

impl HeaderSet {
    /// Whether `name` is one of the usual headers, which compile on their own wherever the
    /// toolchain is sound.
    pub fn contains(self, name: &str) -> bool {
        self.known_headers().any(|header| header.name == name)
            || OTHER_HEADERS.split(' ').any(|other| other == name)
    }

    fn known_headers(self) -> impl Iterator<Item = &'static KnownHeader> {
        let of_cuda = match self {
            Self::Host => &[],
            Self::HostAndCuda => CUDA_HEADERS,
        };
        of_cuda.iter().chain(HOST_HEADERS)
    }
}

impl KnownHeader {
    fn declares(&self, name: &str) -> bool {
        self.declares
            .split(' ')
            .any(|pattern| match pattern.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => name == pattern,
            })
    }
}

/// The header that `source` lacks, if a compiler's `message` about one `line` of it shows one.
pub fn missing_include(
    message: &str,
    line: &str,
    source: &str,
    headers: HeaderSet,
) -> Option<CompileErrorCause> {
    let is_about_std = message.contains("std");
    for name in unknown_names(message, line) {
        let declaring = headers
            .known_headers()
            .find(|header| header.declares(name) && (is_about_std || !header.needs_namespace));
        if let Some(header) = declaring
            && !source.contains(&format!("<{}>", header.name))
        {
            return Some(CompileErrorCause::MissingInclude {
                name: name.into(),
                header: header.name,
            });
        }
    }
    None
}

/// The names that `message` may be saying are unknown, the likeliest first.
fn unknown_names<'a>(message: &'a str, line: &'a str) -> Vec<&'a str> {
    let is_about_unknown_name = UNKNOWN_NAME_PHRASES
        .iter()
        .any(|phrase| message.contains(phrase));
    // No header adds a member to a class.
    let is_about_class = message.contains("has no member") && !message.contains("namespace");
    if !is_about_unknown_name || is_about_class {
        return Vec::new();
    }

    let without_suggestion = message.split("; did you mean").next().unwrap_or(message);
    let quoted = without_suggestion.split(['"', '\'']).skip(1).step_by(2);
    let mut names: Vec<_> = quoted.collect();

    // Of an unknown namespace nvcc says only that there is one, so the line must give its name.
    if message.contains("namespace name") {
        let qualified = line.split_whitespace().filter(|word| word.contains("::"));
        names.extend(qualified.flat_map(identifiers));
        if line.contains("using") {
            names.extend(identifiers(line));
        }
    }
    names
}
