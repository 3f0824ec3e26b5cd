//! `bench` on a real GPU.

use std::process::Command;

use serde_json::Value;

use crate::bench::number;
use crate::support::{Course, run, scale_cu};

const STREAMS: &str = include_str!("fixtures/streams.cu");

fn measurements(course: &Course, line: &str) -> Vec<Value> {
    let ran = course.run(&Vec::from_iter(line.split(' ').chain([
        "--seconds",
        "0.3",
        "--format",
        "json",
    ])));
    assert_eq!(ran.status, 0, "{ran:?}");
    ran.json()["measurements"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs a GPU"]
fn a_sample_covers_every_stream_and_survives_a_wait() {
    let course = Course::none();
    course.write("streams.cu", STREAMS);
    let names = "on_default,on_side,on_new,waiting";
    let all = measurements(
        &course,
        &format!("bench vector_add streams.cu:{names} --axis implementation={names} --axis N=1000"),
    );
    assert_eq!(all.len(), 4);
    assert!(
        all.iter()
            .all(|each| number(each, "fastest_seconds") >= 1e-3),
        "{all:#?}"
    );
}

#[test]
#[ignore = "needs a GPU and CuPy"]
fn a_call_from_host_to_host_is_split() {
    let course = Course::for_cuda();
    let spec = course.read("specs/scale.toml");
    course.write(
        "specs/scale.toml",
        spec + "[[entry]]\nfile = 'scale.py'\nsignature = 'def scale(x)'",
    );
    course.write(
        "busy.cu",
        format!(
            "#include <unistd.h>\n{}",
            scale_cu("usleep(5000); spin<<<1, 1>>>(6000000);")
        ),
    );
    course.write(
        "script.py",
        "import cupy, time\ndef scale(x):\n    time.sleep(0.005)\n    return (2 * cupy.asarray(x)).get()",
    );
    for each in measurements(&course, "bench scale busy.cu script.py") {
        let least_in_kernels = if each["implementation"] == "busy" {
            2e-3
        } else {
            1e-7
        };
        let least = [
            ("host_seconds", 5e-3),
            ("copy_seconds", 1e-6),
            ("kernel_seconds", least_in_kernels),
        ];
        assert!(
            least
                .iter()
                .all(|(part, least)| number(&each, part) >= *least)
                && each["ceiling"] == "bus",
            "{each:#}"
        );
    }
}

#[test]
#[ignore = "needs a GPU, PyTorch and Nsight Compute"]
fn a_profile_holds_one_call_and_its_source() {
    let course = Course::none();
    let all = measurements(
        &course,
        "bench vector_add --axis implementation=fast,pytorch --axis N=2^20 --profile",
    );
    assert_eq!(all.len(), 2);
    let read = |report: &str, options: &[&str]| {
        run(Command::new("ncu")
            .arg("--import")
            .arg(course.root.join(report))
            .args(options))
        .out
    };
    for each in all {
        assert_eq!(
            read(each["profile"].as_str().unwrap(), &[])
                .matches("Section: GPU Speed Of Light Throughput")
                .count(),
            1
        );
    }
    assert!(
        read(
            "vector_add-fast.ncu-rep",
            &["--page", "source", "--print-source", "cuda"]
        )
        .contains("const float4 a")
    );
}
