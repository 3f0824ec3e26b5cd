//! Whole programs in Python, which print on the emulator what they printed on an H100.

use crate::support::{Course, Run, Text, in_package, line_of, read_in_package};

const FIXTURES: &str = "runner/tests/fixtures/python";
const PACKAGES: [&str; 4] = ["pycuda", "numba", "cupy", "pytorch"];

fn assert_prints_as_recorded(package: &str, device: &str) {
    let program = in_package(&format!("{FIXTURES}/with_{package}.py"));
    let folder = Course::none();
    let mut run = folder.runner(&format!("run --device {device}"));
    let printed = run.arg(program).succeeds();
    let recorded = read_in_package(&format!("{FIXTURES}/with_{package}.txt"));
    assert_eq!(printed.out, recorded, "{package}");
}

fn assert_extension_runs(device: &str, arguments: &str, status: i32) -> String {
    let folder = Course::none();
    folder.write(
        "add.py",
        read_in_package(&format!("{FIXTURES}/with_extension.py")),
    );
    let run = folder.run(&format!("run --device {device} add.py -- {arguments}"));
    let printed = run.exited(status);
    assert_eq!(
        printed.out,
        "tensor([1., 3., 5., 7., 9.], device='cuda:0')\n"
    );
    printed.err
}

#[test]
#[ignore = "installs PyCUDA, Numba, CuPy and PyTorch"]
fn with_tools_each_package_does_on_the_emulator_what_it_does_on_a_gpu() {
    for package in PACKAGES {
        assert_prints_as_recorded(package, "emulator");
    }
}

#[test]
#[ignore = "installs PyTorch, and compiles for a minute"]
fn with_tools_an_inline_extensions_kernel_runs_and_its_fault_has_its_line() {
    let source = read_in_package(&format!("{FIXTURES}/with_extension.py"));
    assert_extension_runs("emulator", "overrun", 1)
        .assert_has("`add_kernel` writes past the end")
        .assert_has(&format!("add.py:{}", line_of(&source, "sum[i] =")));
}

#[test]
#[ignore = "needs a GPU, PyCUDA, Numba, CuPy and PyTorch"]
fn a_gpu_still_prints_what_was_recorded() {
    for package in PACKAGES {
        assert_prints_as_recorded(package, "gpu");
    }
    assert_extension_runs("gpu", "", 0);
}
