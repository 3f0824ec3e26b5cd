//! A wrong answer is explained from the spec alone.

use serde_json::Value;

use crate::support::{Course, found, passed, run, scale_cpp};

const PRODUCT: &str = r#"
title = "Product"
entry = [{ file = "f.cpp", signature = "std::vector<float> F(const std::vector<float>& a, const std::vector<float>& b, int n)" }]
inputs.a = { shape = ["n", "n"], uniform = [-1, 1] }
inputs.b = { shape = ["n", "n"], uniform = [-1, 1] }
outputs.c = { shape = ["n", "n"] }
reference.formula = "c[i, j] = sum[k](a[i, k] * b[k, j])"
tolerance.absolute = 2e-5
cases = [{ sizes.n = 40 }]
bench.sizes.n = 40
"#;

const SHARES: &str = r#"
title = "Each value's share of its row"
entry = [{ file = "f.cpp", signature = "std::vector<float> F(const std::vector<float>& a, int rows)" }]
inputs.a = { shape = ["rows", "cols"], uniform = [100, 104] }
outputs.c = { shape = ["rows", "cols"] }
reference.formula = "c[r, k] = exp(a[r, k]) / sum[k](exp(a[r, k]))"
tolerance.relative = 1e-4
cases = [{ sizes = { rows = 8, cols = 32 } }]
bench.sizes = { rows = 8, cols = 32 }
"#;

fn check(spec: &str, source: &str) -> Value {
    let course = Course::with_spec(spec);
    course.write("work/f.cpp", source);
    course.json(&["check", "task", "work", "--quick"])["results"][0].clone()
}

fn product(from: &str, to: &str) -> Value {
    let right = "#include <vector>
        float cut(float x, int bits) { union { float f; unsigned u; } v{x}; v.u &= ~0u << (23 - bits); return v.f; }
        std::vector<float> F(const std::vector<float>& a, const std::vector<float>& b, int n) {
            std::vector<float> c(n * n);
            for (int i = 0; i < n; ++i) for (int j = 0; j < n; ++j)
                for (int k = 0; k < n; ++k) c[i * n + j] += a[i * n + k] * b[k * n + j];
            return c;
        }";
    assert!(right.contains(from));
    check(PRODUCT, &right.replace(from, to))
}

#[test]
fn each_mistake_in_a_product_is_named() {
    let term = "a[i * n + k] * b[k * n + j]";
    for (from, to, kind, words) in [
        (
            "c[i * n + j]",
            "c[j * n + i]",
            "transposed",
            "the right answer, transposed",
        ),
        (
            term,
            "b[i * n + k] * a[k * n + j]",
            "operands-swapped",
            "`a` and `b` swapped",
        ),
        (
            term,
            "a[i * n + k] * b[j * n + k]",
            "transposed",
            "for `b` transposed",
        ),
        (
            term,
            "a[k * n + i] * b[j * n + k]",
            "transposed",
            "swapped, and it is transposed",
        ),
        (
            term,
            "cut(a[i * n + k], 10) * cut(b[k * n + j], 10)",
            "low-precision",
            "fp16 or TF32: the inputs",
        ),
        (
            "return c;",
            "for (auto& x : c) x = cut(x, 7); return c;",
            "low-precision",
            "bfloat16: its values",
        ),
        (
            "std::vector<float> c(",
            "static std::vector<float> c(",
            "stale-output",
            "added to the previous",
        ),
        (
            "+= a",
            "+= 0.5f * a",
            "wrong-values",
            "0.5 times the right one",
        ),
        (
            "c(n * n)",
            "c(n * n, 1)",
            "wrong-values",
            "off by the same 1",
        ),
        (
            "i < n",
            "i < n / 16 * 16",
            "wrong-values",
            "still 0 in the last 8 of 40 rows",
        ),
        ("++j", "j += 4", "wrong-values", "columns 1 to 3 of every 4"),
        (
            "k < n",
            "k < n && i && j && i < 39 && j < 39",
            "wrong-values",
            "a border: the first and the last of 40 rows and",
        ),
        ("+= a", "+= int(a[0]) * a", "wrong-values", "all zeros"),
        (
            "c[i * n + j]",
            "c[(i ^ 1) * n + j]",
            "wrong-values",
            "the right values, in the wrong places",
        ),
        (
            term,
            "cut(b[i * n + k], 10) * a[k * n + j]",
            "operands-swapped",
            "`a` and `b` swapped",
        ),
        (
            "k < n",
            "k < n - 9",
            "wrong-values",
            "1600 values are wrong",
        ),
    ] {
        let result = product(from, to);
        let finding = found(&result, "test-failed", kind, words);
        assert!(
            finding["notes"].to_string().contains("times the limit") && finding["help"].is_string(),
            "{finding:#}"
        );
    }
}

#[test]
fn a_matrix_gets_a_map() {
    let result = product("k < n", "k < n && (i < 32 || j < 30)");
    let map = &found(
        &result,
        "test-failed",
        "wrong-values",
        "the last 8 of 40 rows, in the last 10 of 40 columns",
    )["map"];
    let rows: Vec<_> = map
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.as_str().unwrap())
        .collect();
    assert_eq!(
        rows[5..],
        [
            "....................",
            "...............xxxxx",
            "...............#####"
        ]
    );
}

#[test]
fn each_mistake_in_rows_is_named() {
    let right = "#include <cmath>\n#include <vector>
        std::vector<float> F(const std::vector<float>& a, int rows) {
            auto c = a;
            const int width = a.size() / rows;
            for (float* row = c.data(); row < c.data() + c.size(); row += width) {
                float total = 0;
                for (int k = 0; k < width; ++k) total += row[k] = std::exp(row[k] - 100);
                for (int k = 0; k < width; ++k) row[k] /= total;
            }
            return c;
        }";
    for (from, to, kind, words) in [
        (
            "a.size() / rows",
            "rows",
            "wrong-values",
            "`rows` and `cols` swapped",
        ),
        (
            "total = 0",
            "total = row[0]",
            "wrong-values",
            "a factor of its own",
        ),
        (
            "a.size() / rows;",
            "rows; for (size_t i = rows * rows; i < c.size(); ++i) c[i] = 100;",
            "wrong-values",
            "`rows` used in place of `cols`",
        ),
        (
            "exp(row[k] - 100)",
            "exp(std::exp(row[k] - 104))",
            "wrong-values",
            "the indices are right and the formula is not",
        ),
        (
            "return c;",
            "auto t = c; for (int i = 0; i < rows * width; ++i) t[i % width * rows + i / width] = c[i]; return t;",
            "transposed",
            "the right answer, transposed",
        ),
        (
            " - 100",
            "",
            "not-finite",
            "that row of `a` holds values from 10",
        ),
    ] {
        found(
            &check(SHARES, &right.replace(from, to)),
            "test-failed",
            kind,
            words,
        );
    }
}

#[test]
fn each_mistake_in_a_kernel_for_rows_is_named() {
    let source = "#include <vector>
        __global__ void shares(const float* a, float* c, int width) {
            const int start = blockIdx.x * width;
            float total = 0;
            for (int k = 0; k < width; ++k) total += expf(a[start + k] - 100);
            for (int k = threadIdx.x; k < width; k += blockDim.x) c[start + k] = expf(a[start + k] - 100) / total;
        }
        std::vector<float> F(const std::vector<float>& a, int rows) {
            auto c = a;
            float *in, *out;
            const size_t bytes = a.size() * sizeof(float);
            cudaMalloc(&in, bytes), cudaMalloc(&out, bytes);
            cudaMemcpy(in, a.data(), bytes, cudaMemcpyHostToDevice);
            shares<<<rows, 32>>>(in, out, a.size() / rows);
            cudaMemcpy(c.data(), out, bytes, cudaMemcpyDeviceToHost);
            return c;
        }";
    let course = Course::with_spec(&SHARES.replace("f.cpp", "f.cu").replace("32", "128"));
    let check = |from: &str, to: &str| {
        course.write("work/f.cu", source.replace(from, to));
        course.json(&["check", "task", "work", "--device", "emulator"])["results"][0].clone()
    };
    let square = check("a.size() / rows", "rows");
    let map = &found(
        &square,
        "run-failed",
        "uninitialised",
        "`rows` used in place of `cols`",
    )["map"];
    assert_eq!(map.as_array().unwrap().len(), 8);
    let one_each = check(
        "k += blockDim.x) c[start + k] =",
        "k += width) c[start + k] = 1 +",
    );
    let help = &found(
        &one_each,
        "run-failed",
        "uninitialised",
        "unwritten in all but the first 32 of 128 columns",
    )["help"];
    assert!(help.to_string().contains("steps of `blockDim.x`"));
    found(
        &check("blockIdx.x * width", "blockIdx.x + width"),
        "run-failed",
        "race",
        "check the index",
    );
    let product = check("<<<rows, 32>>>", "<<<dim3(1 << 17, 1 << 17), 32>>>");
    found(
        &product,
        "test-failed",
        "launch-refused",
        "far more threads than any array",
    );
}

#[test]
fn a_few_values_make_no_pattern() {
    let source = "#include <vector>
        std::vector<float> F(const std::vector<float>& a, const std::vector<float>& b, int) {
            return {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], 7, 9};
        }";
    let result = check(&PRODUCT.replace("40", "2"), source);
    found(
        &result,
        "test-failed",
        "wrong-values",
        "2 of 4 values are wrong",
    );
    assert!(!result.to_string().contains("of 2 rows"), "{result:#}");
}

#[test]
fn each_pattern_in_a_vector_is_named() {
    let course = Course::new();
    for (wrong, value, kind, words) in [
        (
            "i >= n / 16 * 16",
            "0",
            "wrong-values",
            "still 0 in the last 8 of 1000 values",
        ),
        ("i >= n / 4", "0", "wrong-values", "`* sizeof`"),
        (
            "i % 8 == 7",
            "-1",
            "wrong-values",
            "one value in every 8, from index 7 on",
        ),
        (
            "i >= 256",
            "x[i]",
            "wrong-values",
            "those of `x`, unchanged",
        ),
        (
            "x[i] > 1.9f",
            "NAN",
            "not-finite",
            "come only where `x` is from 1.9",
        ),
        (
            "true",
            "y[i] + 0.01f * std::sin(9 * x[i])",
            "wrong-values",
            "not near enough",
        ),
    ] {
        let change =
            format!("if (n == 1000) for (size_t i = 0; i < n; ++i) if ({wrong}) y[i] = {value};");
        found(&course.check(&change), "test-failed", kind, words);
    }
}

#[test]
fn a_crash_a_throw_an_exit_and_a_hang_give_their_line() {
    let course = Course::new();
    course.write("course.toml", "limits.seconds = 1");
    let deep = "struct R { static int go(int d) { volatile char pad[999] = {}; return go(d + 1) ^ pad[d % 9] ^ go(d); } }; R::go(n);";
    for (change, verdict, kind, words) in [
        (
            "float* volatile nowhere = nullptr; y[0] = nowhere[3];",
            "run-failed",
            "crash",
            "null pointer",
        ),
        (
            "volatile int zero = 0; y[0] = n / zero;",
            "run-failed",
            "crash",
            "SIGFPE",
        ),
        ("y.at(n) = 0;", "run-failed", "crash", "std::out_of_range"),
        ("if (n) throw 4;", "run-failed", "crash", "threw int"),
        ("if (n) exit(3);", "run-failed", "exit", "status 3"),
        (deep, "run-failed", "crash", "SIGSEGV"),
        (
            "for (volatile bool more = true; more;) {}",
            "too-slow",
            "timeout",
            "1 s",
        ),
    ] {
        let source = scale_cpp(change);
        let result = run(&mut course.checker("scale.cpp", &source)).result();
        let line = source
            .lines()
            .position(|line| line.contains(change))
            .unwrap()
            + 1;
        assert_eq!(
            found(&result, verdict, kind, words)["line"],
            line,
            "{change}"
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_misaligned_vector_access_is_told_from_other_crashes() {
    let store =
        "typedef float Four __attribute__((vector_size(16))); *(volatile Four*)&y[1] = Four{};";
    found(
        &Course::new().check(&format!("if (n == 1000) {{ {store} }}")),
        "run-failed",
        "crash",
        "misaligned",
    );
}

#[test]
fn a_stray_access_on_the_host_is_named_in_place_of_what_follows_it() {
    let course = Course::new();
    course.write("course.toml", "limits.seconds = 1");
    let (crash, hang) = ("abort();", "for (volatile bool more = true; more;) {}");
    for (access, end, words) in [
        ("y[n] = 1;", crash, "writes 4 bytes outside a vector"),
        ("y[0] = x[n + 1];", hang, "reads 4 bytes outside a vector"),
        (
            "volatile float few[9]; few[n / 100] = few[0] = 1;",
            crash,
            "outside a local array",
        ),
        (
            "float* old = y.data(); y.resize(9 * n); y[0] = old[9];",
            crash,
            "already freed",
        ),
    ] {
        let source = scale_cpp(&format!(
            "if (n == 1000) {{\n{access}\nif (y[0] != 9e9f) {end} }}"
        ));
        let result = run(&mut course.checker("scale.cpp", &source)).result();
        let finding = found(&result, "run-failed", "out-of-bounds", words);
        assert_eq!(
            finding["line"],
            source.lines().position(|line| line == access).unwrap() + 1,
            "{access}"
        );
        assert!(
            finding["notes"]
                .to_string()
                .contains("afterwards the program")
                && result["findings"][1].is_null()
        );
    }
}

#[test]
fn the_sanitizer_finds_a_stray_access_on_the_host_that_the_numbers_forgive() {
    let course = Course::new();
    let check = |change: &str, flags: &[&str]| {
        run(course.checker("scale.cpp", scale_cpp(change)).args(flags)).result()
    };
    let past_the_end = "if (n == 10) { volatile float seen = x[n]; }";
    passed(&check(past_the_end, &[]));
    found(
        &check(past_the_end, &["--sanitize"]),
        "run-failed",
        "out-of-bounds",
        "reads 4 bytes",
    );
    passed(&check("", &["--sanitize", "--device", "emulator"]));
}

#[test]
fn a_variable_never_used_is_shown_only_beside_wrong_values() {
    let course = Course::new();
    course.write("course.toml", "flags.cpp = ['-Werror']");
    let unused = "float step = 2;";
    found(
        &course.check(&format!("{unused} y[0] = 9;")),
        "test-failed",
        "wrong-values",
        "unused variable 'step'",
    );
    assert!(
        !course
            .check(&format!("{unused} if (n) abort();"))
            .to_string()
            .contains("unused")
    );
    passed(&course.check(unused));
}

#[test]
fn a_compilers_warning_is_shown_only_beside_a_wrong_answer() {
    let course = Course::new();
    let unset = "static volatile float sink; float never; sink = never;";
    let result = course.check(&format!("{unset} y[0] = 0;"));
    assert!(
        found(
            &result,
            "test-failed",
            "wrong-values",
            "the compiler warns at scale.cpp:"
        )["line"]
            .is_u64()
    );
    passed(&course.check(unset));
}

#[test]
fn one_fault_is_told_once_from_a_case_that_shows_why() {
    let result =
        Course::new().check("if (n == 10) y[4] = 1; else for (auto& each : y) each *= 1.004f;");
    assert_eq!(
        found(&result, "test-failed", "wrong-values", "0.4% too large")["also"][0],
        "n=10"
    );
    assert!(result["findings"][1].is_null());
}
