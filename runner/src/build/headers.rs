//! Which header declares a name that the compiler does not know.

/// A name that ends in `*` stands for all that start so. The first match counts.
#[rustfmt::skip]
const OF_CUDA: [(&str, &[&str]); 13] = [
    ("cublasLt.h", &["cublasLt*"]),
    ("cublas_v2.h", &["cublas*", "CUBLAS_*"]),
    ("cufft.h", &["cufft*", "CUFFT_*"]),
    ("cusolverDn.h", &["cusolverDn*"]),
    ("cusparse.h", &["cusparse*", "CUSPARSE_*"]),
    ("curand_kernel.h", &["curand_*", "curandState*"]),
    ("cuda_fp16.h", &["half", "half2", "__half*", "__float2half*"]),
    ("cuda_bf16.h", &["__nv_bfloat*", "nv_bfloat*", "__float2bfloat*", "__bfloat16*"]),
    ("mma.h", &["nvcuda", "wmma"]),
    ("cooperative_groups.h", &["cooperative_groups"]),
    ("cub/cub.cuh", &["cub"]),
    ("cuda/cmath", &["ceil_div", "round_up", "round_down"]),
    ("math_constants.h", &["CUDART_*"]),
];
#[rustfmt::skip]
const OF_HOST: [(&str, &[&str]); 22] = [
    ("omp.h", &["omp_*"]),
    ("immintrin.h", &["_mm*", "__m128*", "__m256*", "__m512*"]),
    ("cstring", &["memcpy", "memset", "memmove", "memcmp", "strlen", "strcmp"]),
    ("cstdint", &["uintptr_t", "intptr_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "int8_t", "int16_t", "int32_t", "int64_t", "SIZE_MAX"]),
    ("cstddef", &["size_t", "ptrdiff_t"]),
    ("cfloat", &["FLT_*", "DBL_*"]),
    ("climits", &["INT_MAX", "INT_MIN", "UINT_MAX", "LLONG_MAX"]),
    ("limits", &["numeric_limits"]),
    ("cmath", &["exp", "expf", "tanh", "tanhf", "sqrt", "sqrtf", "pow", "powf", "fabs", "fabsf", "erf", "erff", "log", "logf", "ceil", "floor", "fma", "fmaf", "fmax", "fmaxf", "isnan", "M_*", "INFINITY", "NAN"]),
    ("cstdio", &["printf", "fprintf", "puts", "stderr", "stdout"]),
    ("cstdlib", &["malloc", "free", "aligned_alloc", "exit", "abort", "rand", "EXIT_*"]),
    ("cassert", &["assert"]),
    ("algorithm", &["min", "max", "clamp", "copy", "copy_n", "fill", "transform", "for_each", "sort", "max_element", "min_element"]),
    ("numeric", &["accumulate", "iota", "reduce"]),
    ("iostream", &["cout", "cerr", "endl"]),
    ("stdexcept", &["runtime_error", "invalid_argument", "logic_error", "out_of_range"]),
    ("memory", &["unique_ptr", "shared_ptr", "make_unique", "make_shared"]),
    ("thread", &["thread", "this_thread"]),
    ("chrono", &["chrono"]),
    ("random", &["mt19937*", "random_device", "uniform_real_distribution"]),
    ("string", &["string", "to_string"]),
    ("vector", &["vector"]),
];
/// Words that a student may as well have meant for a variable count only after `std::`.
const ONLY_QUALIFIED: [&str; 3] = ["algorithm", "numeric", "thread"];
/// Of g++ and of nvcc.
const UNKNOWN_NAME: [&str; 8] = [
    "is undefined",
    "has no member",
    "not declared",
    "not been declared",
    "not a member of",
    "does not name a",
    "must be a class or namespace name",
    "must be a namespace name",
];

/// With those above, the usual headers that compile on their own wherever the toolchain is sound.
#[rustfmt::skip]
const OTHER_STANDARD: [&str; 36] = [
    "array", "atomic", "bitset", "complex", "condition_variable", "ctime", "deque", "fstream", "functional", "future",
    "iomanip", "iterator", "list", "map", "mutex", "optional", "queue", "regex", "set", "sstream", "string_view", "tuple",
    "type_traits", "unordered_map", "unordered_set", "utility", "valarray", "variant",
    "math.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "unistd.h", "x86intrin.h", "arm_neon.h",
];

pub fn is_standard(header: &str, is_cuda: bool) -> bool {
    let is_in = |table: &[(&str, &[&str])]| table.iter().any(|(known, _)| *known == header);
    OTHER_STANDARD.contains(&header) || is_in(&OF_HOST) || (is_cuda && is_in(&OF_CUDA))
}

fn declaring(name: &str, is_qualified: bool, is_cuda: bool) -> Option<&'static str> {
    let matches = |known: &&str| {
        known
            .strip_suffix('*')
            .map_or(*known == name, |start| name.starts_with(start))
    };
    let mut usable = OF_CUDA
        .iter()
        .filter(|_| is_cuda)
        .chain(&OF_HOST)
        .filter(|(header, _)| is_qualified || !ONLY_QUALIFIED.contains(header));
    usable
        .find(|(_, names)| names.iter().any(matches))
        .map(|(header, _)| *header)
}

/// The name and its header, for a compiler's `message` about `line` of `source`.
pub fn missing<'a>(
    message: &'a str,
    line: &'a str,
    source: &str,
    is_cuda: bool,
) -> Option<(&'a str, &'static str)> {
    let is_of_class = message.contains("has no member") && !message.contains("namespace");
    UNKNOWN_NAME
        .iter()
        .find(|words| message.contains(*words) && !is_of_class)?;
    let quoted = message
        .split("; did you mean")
        .next()?
        .split(['"', '\''])
        .skip(1)
        .step_by(2);
    // Of an unknown namespace, nvcc says only that there is one.
    let is_nameless = message.contains("namespace name");
    let scoped = line
        .split_whitespace()
        .filter(|word| is_nameless && word.contains("::"))
        .flat_map(super::mentions::words);
    let in_line = scoped
        .chain(super::mentions::words(line).filter(|_| is_nameless && line.contains("using")));
    let mut found = quoted
        .chain(in_line)
        .filter_map(|name| Some((name, declaring(name, message.contains("std"), is_cuda)?)));
    found.find(|(_, header)| !source.contains(&format!("<{header}>")))
}
