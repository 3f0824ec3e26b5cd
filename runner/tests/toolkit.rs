//! CUDA where there is no GPU: finding or installing nvcc, and building with it.

use std::fs;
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
    checker
        .env("RUNNER_TOOLKIT", "pinned")
        .env("RUNNER_CACHE", course.outside("cache"))
        .env("PATH", path);
    checker
}

/// The root of the toolkit that the other tests use.
fn real_toolkit(course: &Course) -> PathBuf {
    passed(&run(&mut without_gpu(course, &scale_cu(""))).result());
    let checks = run(course
        .runner(&["doctor", "--format", "json"])
        .env("CUDA_VISIBLE_DEVICES", ""))
    .json();
    let cuda = checks["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["subject"] == "CUDA")
        .unwrap();
    cuda["detail"]
        .as_str()
        .unwrap()
        .rsplit_once(", in ")
        .unwrap()
        .1
        .into()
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
    let line = source
        .lines()
        .position(|line| line.contains("undeclared"))
        .unwrap()
        + 1;
    assert_eq!(
        found(&result, "build-failed", "compile-error", "undeclared")["line"],
        line
    );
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
    let children = [installing(&course, &path), installing(&course, &path)].map(|mut runner| {
        runner
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    });
    let runs = children.map(|child| Ran::from(child.wait_with_output().unwrap()));
    for ran in &runs {
        passed(&ran.result());
    }
    assert_eq!(
        runs.iter()
            .filter(|ran| ran.err.contains("installing CUDA 13.4.3"))
            .count(),
        1
    );
    assert_eq!(course.read(&log).matches("]==13.4.3").count(), 1);
}

/// A PATH whose pip logs its calls. It gives the real toolkit, as links and without cuFFT; and as cuFFT, a header.
fn with_small_pip(course: &Course) -> String {
    let pip = format!(
        r#"echo "$@" >> '{log}'
        while [ "$1" != --target ]; do shift; done
        root=$2/nvidia/cu13; mkdir -p "$root/include" "$root/lib"
        case "$*" in
        *cuda-toolkit*)
            cp -rsL '{real}'/bin '{real}'/nvvm '{real}'/include "$root"
            find '{real}'/lib*/ -name 'libcuda*.a' -exec ln -sf {{}} "$root/lib" ';'
            cp --remove-destination '{real}'/bin/nvcc "$root/bin"; rm -f "$root"/include/cufft* "$root"/include/npp*;;
        *cufft*) echo '#define CUFFT_FORWARD -1' > "$root/include/cufft.h";;
        *cusparse*) echo 'ERROR: no connection'; exit 1;;
        esac"#,
        log = course.outside("pip.log").display(),
        real = real_toolkit(course).display()
    );
    course.path_with("python3", &pip)
}

/// The links lead out of the sandbox's reach.
fn check_with_pip(course: &Course, path: &str, lines: &str, options: &[&str]) -> serde_json::Value {
    let mut checker = installing(course, path);
    course.write("work/scale.cu", format!("{lines}\n{}", scale_cu("")));
    run(checker.args(["--quick", "--no-sandbox"]).args(options)).result()
}

#[test]
fn a_damaged_toolkit_is_installed_again() {
    let course = Course::for_cuda();
    let path = with_small_pip(&course);
    let check = |options| check_with_pip(&course, &path, "#include <math_constants.h>", options);
    passed(&check(&[]));
    let header = course.outside("cache/toolkits/13.4.3/nvidia/cu13/include/math_constants.h");
    let whole = fs::read(&header).unwrap();
    fs::remove_file(&header).unwrap();
    fs::write(&header, &whole).unwrap();
    passed(&check(&["--offline"]));

    fs::write(&header, vec![b'?'; whole.len()]).unwrap();
    found(
        &check(&["--offline"]),
        "not-checked",
        "machine",
        "math_constants.h is damaged",
    );
    passed(&check(&[]));
    assert_eq!(
        course
            .read(course.outside("pip.log"))
            .matches("cuda-toolkit")
            .count(),
        2
    );
}

#[test]
fn a_library_is_installed_when_a_build_first_needs_it() {
    let course = Course::for_cuda();
    let path = with_small_pip(&course);
    let check = |lines, options| check_with_pip(&course, &path, lines, options);
    let calls = |words| {
        course
            .read(course.outside("pip.log"))
            .matches(words)
            .count()
    };
    passed(&check("// #include <cufft.h>", &[]));
    assert_eq!(calls("cufft"), 0);

    let uses_cufft = "#include <cufft.h>\nstatic_assert(CUFFT_FORWARD == -1);";
    found(
        &check(uses_cufft, &["--offline"]),
        "not-checked",
        "machine",
        "it needs cuFFT, and --offline",
    );
    passed(&check(uses_cufft, &[]));
    passed(&check("#include <cufft.h>", &["--offline"]));
    assert_eq!(calls("cufft"), 1);

    found(
        &check("#include <cusparse.h>", &[]),
        "not-checked",
        "machine",
        "install cuSPARSE: ERROR: no connection",
    );
    found(
        &check("#include <npp.h>", &[]),
        "not-checked",
        "machine",
        "has no <npp.h>",
    );
    found(
        &check("#include <cufftt.h>", &[]),
        "build-failed",
        "compile-error",
        "No such file",
    );
}

#[test]
#[ignore = "downloads 2 GB"]
fn with_tools_cufft_cusparse_and_cusolver_are_installed_and_linked() {
    let course = Course::for_cuda();
    course.write("course.toml", "flags.cuda = ['-lcufft']");
    let lines = "#include <cufft.h>\n#include <cusolverDn.h>\n#include <cusparse.h>\n\
        void Unused(int* plan) { cufftCreate(plan); cusolverDnCreate(nullptr); cusparseCreate(nullptr); }";
    let mut checker = installing(&course, &std::env::var("PATH").unwrap());
    course.write("work/scale.cu", format!("{lines}\n{}", scale_cu("")));
    passed(&run(&mut checker).result());

    // The stand-in driver runs no kernel, so this source ends the process once it has been loaded with its libraries.
    let loaded = "int loaded = [] { int major = 0; cufftGetProperty(MAJOR_VERSION, &major); _Exit(major); return 0; }();";
    course.write(
        "work/scale.cu",
        format!("{lines}\n{loaded}\n{}", scale_cu("")),
    );
    checker
        .env_remove("CUDA_VISIBLE_DEVICES")
        .env("LD_LIBRARY_PATH", course.driver(99_000))
        .arg("--offline");
    found(&run(&mut checker).result(), "run-failed", "exit", "12");
}

#[test]
#[ignore = "downloads NVRTC"]
fn with_tools_nvrtc_makes_ptx_that_the_driver_can_compile() {
    let course = Course::for_cuda();
    let lines = r##"#include <nvrtc.h>
        #include <cstring>
        int loaded = [] {
            static char ptx[1 << 16];
            nvrtcProgram program;
            nvrtcCreateProgram(&program, "__global__ void nothing() {}", "nothing.cu", 0, nullptr, nullptr);
            // Its cache would ask more of the driver than the stand-in has.
            const char* options[] = {"--no-cache"};
            if (nvrtcCompileProgram(program, 1, options) || nvrtcGetPTX(program, ptx)) _Exit(1);
            _Exit(10 * atof(strstr(ptx, ".version") + 8));
            return 0;
        }();"##;
    // Driver 580 is for CUDA 13.0, and knows PTX up to 9.0.
    for (driver, ptx) in [(13_000, "status 90"), (13_040, "status 94")] {
        let mut checker = course.checker("scale.cu", format!("{lines}\n{}", scale_cu("")));
        checker
            .env("RUNNER_TOOLKIT", "pinned")
            .env("LD_LIBRARY_PATH", course.driver(driver));
        found(&run(&mut checker).result(), "run-failed", "exit", ptx);
    }
}

#[test]
fn ptx_that_is_too_new_for_the_driver_is_the_machines_fault() {
    let course = Course::for_cuda();
    let home = toolkit_claiming(&course, "99.1");
    let lines = "#include <nvrtc.h>\nvoid Unused(char* ptx) { nvrtcGetPTX(nullptr, ptx); }";
    let mut checker = course.checker("scale.cu", format!("{lines}\n{}", scale_cu("")));
    checker
        .env("LD_LIBRARY_PATH", course.driver(99_000))
        .env("CUDA_HOME", home)
        .arg("--no-sandbox");
    found(
        &run(&mut checker).result(),
        "not-checked",
        "machine",
        "set CUDA_HOME to CUDA Toolkit 99.0",
    );
}

#[test]
fn the_driver_is_linked_from_where_the_loader_finds_it() {
    let course = Course::for_cuda();
    let lines = "#include <cuda.h>\n\
        int loaded = [] { int version = 0; cuDriverGetVersion(&version); _Exit(version / 1000); return 0; }();";
    let mut checker = course.checker("scale.cu", format!("{lines}\n{}", scale_cu("")));
    found(
        &run(checker.env("LD_LIBRARY_PATH", course.driver(99_000))).result(),
        "run-failed",
        "exit",
        "99",
    );
}

#[test]
fn a_failed_install_is_never_used_and_offline_forbids_one() {
    let course = Course::for_cuda();
    let pip = r#"while [ "$1" != --target ]; do shift; done
        mkdir -p "$2/nvidia/cu13/bin"; touch "$2/nvidia/cu13/bin/nvcc"; echo 'ERROR: no connection'; exit 1"#;
    let path = course.path_with("python3", pip);
    found(
        &run(&mut installing(&course, &path)).result(),
        "not-checked",
        "machine",
        "no connection",
    );
    found(
        &run(installing(&course, &path).arg("--offline")).result(),
        "not-checked",
        "machine",
        "--offline forbids",
    );
}

/// The root of the real toolkit, as one that says it is of this release.
fn toolkit_claiming(course: &Course, release: &str) -> PathBuf {
    let nvcc = real_toolkit(course).join("bin/nvcc");
    let banner = format!("release {release}, V{release}.1");
    course.path_with(
        "nvcc",
        &format!(
            r#"[ "$1" = --version ] && echo '{banner}' || exec '{}' "$@""#,
            nvcc.display()
        ),
    );
    let libraries = ["lib64", "lib"].map(|name| nvcc.parent().unwrap().with_file_name(name));
    let libraries = libraries.iter().find(|folder| folder.is_dir()).unwrap();
    std::os::unix::fs::symlink(libraries, course.outside("lib")).unwrap();
    course.outside("")
}

#[test]
fn a_driver_too_old_for_the_toolkit_names_one_that_fits() {
    let course = Course::for_cuda();
    let home = toolkit_claiming(&course, "99.0");
    for (version, words) in [
        (12040, "install CUDA Toolkit 12.4"),
        (11080, "CUDA 12.0, needs 525"),
    ] {
        let mut checker = course.checker("scale.cu", scale_cu(""));
        checker
            .env("LD_LIBRARY_PATH", course.driver(version))
            .env("CUDA_HOME", &home);
        found(&run(&mut checker).result(), "not-checked", "machine", words);
    }
}
