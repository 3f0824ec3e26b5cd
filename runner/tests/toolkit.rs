//! CUDA where there is no GPU: finding or installing nvcc, and building with it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::support::{Course, Ran, found, passed, run, scale_cu};

fn without_gpu(course: &Course, source: &str) -> Command {
    let mut checker = course.checker("scale.cu", source);
    checker.env("CUDA_VISIBLE_DEVICES", "");
    checker
}

/// As on a machine with no nvcc and an empty cache, with this PATH.
fn installing(course: &Course, path: &str) -> Command {
    let mut checker = without_gpu(course, &scale_cu(""));
    checker.env("RUNNER_TOOLKIT", "pinned").env("RUNNER_CACHE", course.outside("cache")).env("PATH", path);
    checker
}

/// The root of the toolkit that the other tests use.
fn real_toolkit(course: &Course) -> PathBuf {
    passed(&run(&mut without_gpu(course, &scale_cu(""))).result());
    let checks = run(course.runner(&["doctor", "--format", "json"]).env("CUDA_VISIBLE_DEVICES", "")).json();
    let cuda = checks["checks"].as_array().unwrap().iter().find(|check| check["subject"] == "CUDA").unwrap();
    cuda["detail"].as_str().unwrap().rsplit_once(", in ").unwrap().1.into()
}

#[test]
fn with_no_gpu_cuda_is_emulated() {
    let course = Course::for_cuda();
    let result = run(&mut without_gpu(&course, &scale_cu(""))).result();
    passed(&result);
    assert_eq!(result["device"], "emulator");
    let demanded = run(without_gpu(&course, &scale_cu("")).args(["--device", "gpu"])).result();
    found(&demanded, "not-checked", "machine", "no GPU");

    let source = scale_cu("undeclared();");
    let result = run(&mut without_gpu(&course, &source)).result();
    let line = source.lines().position(|line| line.contains("undeclared")).unwrap() + 1;
    assert_eq!(found(&result, "build-failed", "compile-error", "undeclared")["line"], line);
}

#[test]
fn two_runners_install_the_toolkit_once() {
    let course = Course::for_cuda();
    let (log, toolkit) = (course.outside("pip.log"), real_toolkit(&course));
    let pip = format!(
        r#"echo "$@" >> '{}'; sleep 1
        while [ "$1" != --target ]; do shift; done
        mkdir -p "$2/nvidia" && ln -s '{}' "$2/nvidia/cu13""#,
        log.display(),
        toolkit.display()
    );
    let path = course.path_with("python3", &pip);
    let children = [installing(&course, &path), installing(&course, &path)]
        .map(|mut runner| runner.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let runs = children.map(|child| Ran::from(child.wait_with_output().unwrap()));
    for ran in &runs {
        passed(&ran.result());
    }
    assert_eq!(runs.iter().filter(|ran| ran.err.contains("installing CUDA 13.0.2")).count(), 1);
    assert_eq!(course.read(&log).matches("]==13.0.2").count(), 1);
}

#[test]
fn a_failed_install_is_never_used_and_offline_forbids_one() {
    let course = Course::for_cuda();
    let pip = r#"while [ "$1" != --target ]; do shift; done
        mkdir -p "$2/nvidia/cu13/bin"; touch "$2/nvidia/cu13/bin/nvcc"; echo 'ERROR: no connection'; exit 1"#;
    let path = course.path_with("python3", pip);
    found(&run(&mut installing(&course, &path)).result(), "not-checked", "machine", "no connection");
    found(&run(installing(&course, &path).arg("--offline")).result(), "not-checked", "machine", "--offline forbids");
}

#[test]
fn a_driver_too_old_for_the_toolkit_names_one_that_fits() {
    let course = Course::for_cuda();
    // The real toolkit, claiming to be newer than any driver.
    let nvcc = real_toolkit(&course).join("bin/nvcc");
    let script = format!(r#"[ "$1" = --version ] && echo 'release 99.0, V99.0.1' || exec '{}' "$@""#, nvcc.display());
    course.path_with("nvcc", &script);
    let libraries = ["lib64", "lib"].map(|name| nvcc.parent().unwrap().with_file_name(name));
    std::os::unix::fs::symlink(libraries.iter().find(|folder| folder.is_dir()).unwrap(), course.outside("lib"))
        .unwrap();

    for (version, words) in [(12040, "install CUDA Toolkit 12.4"), (11080, "CUDA 12.0, needs 525")] {
        let mut checker = course.checker("scale.cu", scale_cu(""));
        checker.env("LD_LIBRARY_PATH", course.driver(version)).env("CUDA_HOME", course.outside(""));
        found(&run(&mut checker).result(), "not-checked", "machine", words);
    }
}
