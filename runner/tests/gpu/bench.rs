//! `bench` on a real GPU.

use std::io::ErrorKind;
use std::os::unix::net::UnixListener;
use std::process::Command;

use serde_json::Value;

use super::setup::{vector_add, with_built_in};
use crate::support::{Course, Json, Run, Text, scale_cu, scale_for_cuda};

#[track_caller]
fn measurements(course: &Course, arguments: &str) -> Value {
    course.json(&format!("bench {arguments} --seconds 0.3"))["measurements"].take()
}

#[test]
#[ignore = "needs a GPU"]
fn a_sample_covers_every_stream_and_survives_a_wait() {
    let course = Course::none();
    course.write("streams.cu", include_str!("../fixtures/streams.cu"));
    let names = "on_default,on_side,on_new,waiting";
    let call = format!("vector_add streams.cu:{names} --axis implementation={names} --axis N=1000");

    let all = measurements(&course, &call);
    assert_eq!(all.items().len(), 4);
    for measurement in all.items() {
        assert!(measurement["fastest_seconds"].number() >= 1e-3, "{all:#}");
    }
}

#[test]
#[ignore = "needs a GPU and CuPy"]
fn a_call_from_host_to_host_is_split() {
    const IN_PYTHON: &str = "
import cupy, time

def scale(x):
    time.sleep(0.005)
    return (2 * cupy.asarray(x)).get()
";
    let course = Course::new();
    let entry = "[[entry]]\nfile = 'scale.py'\nsignature = 'def scale(x)'";
    course.set_spec(&(scale_for_cuda() + entry));
    let busy = scale_cu("usleep(5000); spin<<<1, 1>>>(6000000);");
    course.write("busy.cu", format!("#include <unistd.h>\n{busy}"));
    course.write("script.py", IN_PYTHON);

    let all = measurements(&course, "scale busy.cu script.py");
    for (name, least_in_kernels) in [("busy", 2e-3), ("script", 1e-7)] {
        let measurement = all.item_with("implementation", name);
        println!("{measurement:#}");
        assert!(measurement["host_seconds"].number() >= 5e-3);
        assert!(measurement["copy_seconds"].number() >= 1e-6);
        assert!(measurement["kernel_seconds"].number() >= least_in_kernels);
        assert_eq!(measurement["ceiling"], "bus");
    }
}

#[test]
#[ignore = "needs a GPU and Nsight Compute"]
fn profiled_code_reaches_no_socket() {
    let course = with_built_in("vector_add");
    let path = course.outside("service");
    let service = UnixListener::bind(&path).unwrap();
    service.set_nonblocking(true).unwrap();
    let body = format!(
        "sockaddr_un address{{AF_UNIX, {path:?}}};
        connect(socket(AF_UNIX, SOCK_STREAM, 0), (sockaddr*)&address, sizeof address);
        add<<<64, 256>>>(A, B, C, N);"
    );
    let headers = "#include <sys/socket.h>\n#include <sys/un.h>\n";
    course.write("work/solution.cu", headers.to_owned() + &vector_add(&body));

    let all = measurements(&course, "task work --axis N=2^20 --profile");
    assert!(all[0]["profile"].is_string(), "{all:#}");
    assert_eq!(service.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs a GPU, PyTorch and Nsight Compute"]
fn a_profile_holds_one_call_and_its_source() {
    let course = Course::none();
    let read_profile = |file: &str, options: &[&str]| {
        let mut ncu = Command::new("ncu");
        ncu.arg("--import").arg(course.path(file)).args(options);
        ncu.succeeds().out
    };

    let call = "vector_add --axis implementation=fast,pytorch --axis N=2^20 --profile";
    let all = measurements(&course, call);
    assert_eq!(all.items().len(), 2);
    for measurement in all.items() {
        let profile = read_profile(measurement["profile"].text(), &[]);
        let kernels = profile.matches("Section: GPU Speed Of Light Throughput");
        assert_eq!(kernels.count(), 1);
    }

    let source_page = ["--page", "source", "--print-source", "cuda"];
    read_profile("vector_add-fast.ncu-rep", &source_page).assert_has("const float4 a");
}
