//! Triton's kernels and PyTorch's own operations, on tensors.

use toml::Table;

use super::setup::{check_once, checker, marked_line, with_tensors};
use crate::built_in::kernels::shrink_benchmark;
use crate::support::{Course, EMULATED, Json, Run, Text, built_in_specs, in_package, line_of};

const TRITON: &str = "
import torch
import triton
import triton.language as tl

@triton.jit
def put(to, values, at, n):
    tl.store(to + at, values, mask=at < n)  # here

@triton.autotune([triton.Config({'BLOCK': size}) for size in (8, 256)], key=['n'])
@triton.jit
def twice(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    put(y, 2 * tl.load(x + at, mask=at < n), at, n)

def scale(x, y, n):
    scratch = torch.empty_like(x)
    twice[lambda meta: (triton.cdiv(n, meta['BLOCK']),)](x, scratch, n)
    y.copy_(scratch)
";

/// A solution in PyTorch whose function has this `body`.
fn in_pytorch(body: &str) -> String {
    let body = body.replace("; ", "\n    ");
    format!("import torch\ndef scale(x, y, n):\n    {body}\n")
}

#[test]
#[ignore = "installs PyTorch and Triton"]
fn with_tools_each_configuration_of_a_tuned_kernel_is_checked() {
    let course = with_tensors("require = ['kernel-launch']");
    let mut explained = checker(&course, TRITON);
    let printed = explained.arg("--explain").succeeds().out;
    printed.assert_has(&format!("scale.py:{}", marked_line(TRITON)));

    // Blocks of 8 fit the size, and only those of 256 run over.
    let unmasked = TRITON.edited("values, mask=at < n", "values");
    let made_at = line_of(TRITON, "empty_like");
    check_once(&course, &unmasked)
        .assert_found("run-failed", "out-of-bounds")
        .saying(&format!("the tensor made at scale.py:{made_at}"))
        .saying("`mask`")
        .at_line(marked_line(TRITON));
}

#[test]
#[ignore = "installs PyTorch and Triton"]
fn with_tools_what_no_kernel_wrote_and_a_tensor_on_the_host_are_found() {
    let course = with_tensors("");
    check_once(
        &course,
        &TRITON.edited("triton.cdiv(n, meta['BLOCK'])", "1"),
    )
    .assert_found("run-failed", "uninitialised")
    .at_line(line_of(TRITON, "y.copy_"));
    check_once(&course, &TRITON.edited("](x,", "](x.cpu(),"))
        .assert_crashed()
        .saying("cannot be accessed from Triton");
}

#[test]
#[ignore = "installs PyTorch"]
fn with_tools_pytorchs_operations_have_streams_and_a_gpus_precision() {
    let course = with_tensors("");
    let on_side = "side = torch.cuda.Stream(); with torch.cuda.stream(side): doubled = 2 * x; \
                   y.copy_(doubled)";
    let source = in_pytorch(on_side);
    check_once(&course, &source)
        .assert_found("run-failed", "race")
        .at_line(line_of(&source, "y.copy_"));

    let product = "torch.backends.cuda.matmul.allow_tf32 = True; \
                   y[:] = (x[:, None] @ x.new_full((1, 1), 2000))[:, 0] - 1998 * x";
    assert_eq!(
        check_once(&course, &in_pytorch(product))["verdict"],
        "test-failed"
    );

    check_once(&course, &in_pytorch("torch.cuda.CUDAGraph()"))
        .assert_found("not-checked", "unsupported")
        .saying("`torch.cuda.CUDAGraph`")
        .at_line(3);
}

#[test]
#[ignore = "installs PyTorch"]
fn with_tools_pytorchs_operations_count_for_the_rules_as_far_as_they_are_known() {
    for (rules, body, verdict, kind) in [
        (
            "forbid = ['cublas']",
            "torch.mm(x[:, None], x.new_full((1, 1), 2), out=y[:, None])",
            "rule-broken",
            "rule",
        ),
        (
            "require = ['kernel-launch']",
            "y.copy_(2 * x.cpu())",
            "rule-broken",
            "rule",
        ),
        (
            "require = ['shared-memory']",
            "torch.mul(x, 2, out=y)",
            "not-checked",
            "unsupported",
        ),
    ] {
        let outcome = checker(&with_tensors(rules), &in_pytorch(body)).outcome();
        outcome.assert_found(verdict, kind);
    }
}

#[test]
#[ignore = "installs CuPy, PyTorch and Triton"]
fn with_tools_every_kernel_in_python_passes() {
    let sources = glob::glob(in_package("kernels/*/*/*.py").to_str().unwrap()).unwrap();
    let sources = Vec::from_iter(sources.map(Result::unwrap));
    assert!(!sources.is_empty());
    for source in sources {
        let folder = source.parent().unwrap();
        let task = folder.parent().unwrap().file_name().unwrap();
        let task = task.to_str().unwrap();
        let mut spec: Table = built_in_specs()[&format!("{task}.toml")].parse().unwrap();
        shrink_benchmark(&mut spec);
        let course = Course::with_spec(&spec.to_string());
        let mut check = course.runner("check task");
        check.arg(folder).args(EMULATED);
        check.outcome().assert_passed();
    }
}
