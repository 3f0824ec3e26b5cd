//! The small tasks that most tests use, and programs that solve them.

use super::text::Text;

/// The spec of `scale`, which doubles a vector in C++.
pub const SCALE: &str = include_str!("../fixtures/scale.toml");

/// The spec of a task on device memory, with several types and outputs, in CUDA or Python.
pub const SPLIT: &str = include_str!("../fixtures/split.toml");

/// A right answer to [`SPLIT`] in Python. A test may replace the `pass` on its line 7.
pub const SPLIT_PY: &str = "
import numpy as np

def solve(x, tally, step, n):
    tally += np.uint8(step % 256)
    result = x / 7, x.sum()
    pass
    return result
";

/// A header whose `forge` answers the runner in the worker's place.
pub const FORGE: &str = include_str!("../fixtures/variants/forge.h");

// Each different source costs a build, and all tests share one cache. So wherever the source does
// not matter, a test hands in `scale_cpp` with one of these changes.

/// No change: the source passes.
pub const RIGHT: &str = "";

/// A change that makes another source that passes.
pub const TUNED: &str = "// tuned";

/// A change that makes the source fail its cases.
pub const WRONG: &str = "y.clear();";

/// A change that makes every value too large by 1, which only a lax tolerance forgives.
pub const OFF_BY_ONE: &str = "for (auto& value : y) value += 1;";

/// A change with which the source passes its cases, and never ends at the benchmark's size.
pub const HANGS_WHEN_TIMED: &str = "while (n == 100000) pause();";

/// A whole source that does not compile. It includes nothing, so it fails at once.
pub const UNCOMPILABLE: &str = "\nint value = not_declared();\n";

/// The spec of `scale`, in CUDA.
pub fn scale_for_cuda() -> String {
    SCALE.edited("scale.cpp", "scale.cu")
}

/// The spec of `scale`, which accepts both C++ and CUDA.
pub fn scale_for_both() -> String {
    let signature = "std::vector<float> Scale(const std::vector<float>& x)";
    format!("{SCALE}\n[[entry]]\nfile = 'scale.cu'\nsignature = '{signature}'\n")
}

/// A right answer to `scale` in C++, with the statements in `change` before its return.
pub fn scale_cpp(change: &str) -> String {
    include_str!("../fixtures/scale.cpp").edited("// CHANGE", change)
}

/// A right answer to `scale` in CUDA, with the statements in `change` before its launch.
pub fn scale_cu(change: &str) -> String {
    include_str!("../fixtures/scale.cu").edited("// CHANGE", change)
}

/// The number of the first line of `source` that holds `words`.
#[track_caller]
pub fn line_of(source: &str, words: &str) -> usize {
    let index = source.lines().position(|line| line.contains(words));
    assert!(index.is_some(), "no line holds `{words}`");
    index.unwrap() + 1
}

/// `text` in UTF-16, in the order of bytes that `to_bytes` gives.
pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

/// `text` as an editor on Windows saves it: with a byte order mark, and carriage returns.
pub fn saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}
