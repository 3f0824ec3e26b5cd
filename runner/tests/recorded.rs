//! The emulator against what an H100 gave for the programs in fixtures/recorded/.

use std::fs;
use std::path::Path;

use crate::support::{Course, run};

fn agrees_with_its_recording(program: &str, device: &str) {
    let (course, folder) = (
        Course::for_cuda(),
        concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/runner/tests/fixtures/recorded"
        ),
    );
    let read = |name: &str| fs::read_to_string(Path::new(folder).join(name)).unwrap();
    // The H100's sizes decide its occupancy.
    course.write(
        "course.toml",
        "emulator = { sm_count = 132, max_shared_bytes_optin = 232448 }",
    );
    for header in ["compare.h", "forms.h", "matrices.h", "operands.h"] {
        course.write(format!("work/{header}"), read(header));
    }
    course.write(
        "work/recording.h",
        format!(
            "auto kRecording = R\"~({})~\";",
            read(&format!("{program}.txt"))
        ),
    );
    let mut checker = course.checker("scale.cu", read(&format!("{program}.cu")));
    let result = run(checker.args(["--device", device, "--case", "n=10"])).result();
    assert!(
        result["verdict"] == "passed" && result["device"] == device,
        "{result:#}"
    );
    // Only that one makes mistakes, on purpose.
    assert!(
        program == "runtime" || result["findings"][0].is_null(),
        "{result:#}"
    );
}

#[test]
fn each_instruction_gives_the_bits_that_a_gpu_gives() {
    agrees_with_its_recording("instructions", "emulator");
}

#[test]
fn the_runtime_and_cublas_answer_as_the_real_ones_do() {
    agrees_with_its_recording("runtime", "emulator");
}

#[test]
fn calls_locks_groups_and_streams_work_and_raise_no_alarm() {
    agrees_with_its_recording("programs", "emulator");
}

#[test]
fn thrust_cub_and_curand_work_and_raise_no_alarm() {
    agrees_with_its_recording("libraries", "emulator");
}

#[test]
#[ignore = "needs an H100 SXM and CUDA 13"]
fn the_recordings_are_what_the_gpu_gives() {
    for program in ["instructions", "runtime", "programs", "libraries"] {
        agrees_with_its_recording(program, "gpu");
    }
}
