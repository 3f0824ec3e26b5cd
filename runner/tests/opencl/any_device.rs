//! What must hold on a GPU and on Oclgrind alike.

use serde_json::Value;

use crate::support::{Course, Json, Run, SCALE, Variants, line_of, saved_on_windows};

/// Answers to `scale` in OpenCL.
pub const OPENCL: Variants = Variants {
    file: "scale.cpp",
    source: include_str!("../fixtures/variants/opencl.cpp"),
};

/// A right answer to `scale` with the C++ bindings.
pub const WITH_BINDINGS: &str = include_str!("../fixtures/opencl_bindings.cpp");

/// A kernel for the variant `from_a_file`, which takes its factor from a second file.
pub const KERNEL_FILE: &str = "#include \"factor.cl\"
__kernel void right(__global float* x, __global float* y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = FACTOR * x[i];
}
";

/// A course whose one task is `scale`, which requires OpenCL and these `further` rules.
pub fn opencl_course(further: &str) -> Course {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}[rules]\nrequire = ['opencl', {further}]"));
    course
}

/// Checks answers with this value of `--device`.
#[derive(Clone, Copy)]
pub struct OnDevice(pub &'static str);

impl OnDevice {
    /// The outcome of the variant `name` of [`OPENCL`], or of the kernel with that name.
    #[track_caller]
    pub fn check(self, course: &Course, name: &str) -> Value {
        let mut checker = course.variant_checker(OPENCL, name);
        checker.args(["--device", self.0]).outcome()
    }

    /// Asserts that right code passes with no warning, with the C interface and the C++ bindings.
    pub fn right_answers_pass(self) {
        let course = opencl_course("");
        for name in [
            Variants::RIGHT,
            "in_vectors",
            "adds_atomically",
            "copies_in_halves",
            "on_the_cpu_when_small",
        ] {
            self.check(&course, name).assert_passed();
        }

        let course = opencl_course("");
        let mut checker = course.checker("scale.cpp", WITH_BINDINGS);
        checker.args(["--device", self.0]).outcome().assert_passed();
    }

    /// Asserts the findings for kernels that do not build, and for calls that fail.
    pub fn a_failure_that_nobody_read_is_named_with_its_line(self) {
        let course = opencl_course("");
        let line_of_launch = line_of(OPENCL.source, "clEnqueueNDRangeKernel");
        self.check(&course, "misspelt")
            .assert_compile_error()
            .saying("undeclared identifier 'z'")
            .at_line(line_of(OPENCL.source, "2 * z[i]"))
            .and_nothing_else();
        self.check(&course, "wide_argument")
            .assert_found("test-failed", "launch-refused")
            .saying("clSetKernelArg failed with CL_INVALID_ARG_SIZE")
            .at_line(OPENCL.line_of("wide_argument"));
        self.check(&course, "not_rounded_up")
            .assert_found("test-failed", "launch-refused")
            .saying("its global size is 10, and its local size 64")
            .at_line(line_of_launch);
        self.check(&course, "takes_the_largest_group")
            .assert_found("test-failed", "launch-refused")
            .saying("its global size is 1000, and its local size 256");
        self.check(&course, "too_wide_when_large")
            .assert_found("test-failed", "launch-refused")
            .in_case("benchmark: n=100000")
            .at_line(line_of_launch);
        self.check(&course, "crashes")
            .assert_crashed()
            .at_line(OPENCL.line_of("crashes"));
    }

    /// `verdict_when_timed` is that of code which breaks the rule only at the benchmark's size.
    pub fn only_a_launch_keeps_the_rule(self, verdict_when_timed: &str) {
        let course = opencl_course("");
        for name in ["always_on_the_cpu", "only_a_context", "falls_back"] {
            self.check(&course, name)
                .assert_found("rule-broken", "rule")
                .saying("the task requires OpenCL, and no kernel was launched with it");
        }
        self.check(&course, "on_the_cpu_when_large")
            .assert_found(verdict_when_timed, "rule")
            .saying("kept at a smaller size");
        self.check(&course, "ignores_its_kernel")
            .assert_found("rule-broken", "rule")
            .saying("still right when no kernel runs");

        let course = opencl_course("'kernel-launch', 'shared-memory'");
        self.check(&course, "through_local_memory").assert_passed();
        self.check(&course, Variants::RIGHT)
            .assert_found("rule-broken", "rule")
            .saying("shared memory")
            .and_nothing_else();
    }

    /// Asserts that `.cl` files are handed in, and that findings name them.
    pub fn kernels_may_lie_in_files_of_their_own(self) {
        let course = opencl_course("");
        course.write("work/factor.cl", "#define FACTOR 2\n");
        course.write("work/kernels/scale.cl", KERNEL_FILE);
        self.check(&course, "from_a_file").assert_passed();

        let misspelt = KERNEL_FILE.replace("FACTOR", "factor");
        course.write("work/kernels/scale.cl", saved_on_windows(&misspelt));
        self.check(&course, "from_a_file")
            .assert_compile_error()
            .in_file("kernels/scale.cl")
            .at_line(4);
    }
}
