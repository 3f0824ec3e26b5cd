//! CUDA where there is no GPU: finding or installing nvcc, and building with it.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Course, Json, RIGHT, Run, Text, driver, mock_gpu, scale_cu};

/// The root of the toolkit that the other tests use.
pub static REAL_TOOLKIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let course = Course::for_cuda();
    course.emulate(RIGHT).assert_passed();
    let checks = &course
        .runner("doctor")
        .env("CUDA_VISIBLE_DEVICES", "")
        .json()["checks"];
    let detail = checks.item_with("subject", "CUDA")["detail"].text();
    let (_, root) = detail.rsplit_once(", in ").unwrap();
    root.into()
});

/// The command that checks a right answer that starts with `lines`.
fn checker(course: &Course, lines: &str) -> Command {
    course.checker("scale.cu", format!("{lines}\n{}", scale_cu(RIGHT)))
}

/// [`checker`], on a [`bare_machine`].
fn installing_checker(course: &Course, lines: &str) -> Command {
    let mut checker = checker(course, lines);
    checker.envs(bare_machine(course));
    checker
}

/// The environment of a machine with no GPU, no nvcc and a cache of its own.
fn bare_machine(course: &Course) -> [(&'static str, OsString); 3] {
    [
        ("CUDA_VISIBLE_DEVICES", "".into()),
        ("RUNNER_TOOLKIT", "pinned".into()),
        ("RUNNER_CACHE", course.outside("cache").into()),
    ]
}

/// Returns a `PATH` whose pip logs its call, and runs `script` with the toolkit's place in `$root`.
fn path_with_pip(course: &Course, script: &str) -> String {
    let log = course.outside("pip.log");
    let pip = format!(
        r#"shift 3
        echo "$@" >> {log:?}
        while [ "$1" != --target ]; do shift; done
        root=$2/nvidia/cu13
        mkdir -p "$root/bin" "$root/include" "$root/lib"
        {script}"#
    );
    course.path_with("python3", &pip)
}

fn count_pip_calls(course: &Course, words: &str) -> usize {
    course
        .read(course.outside("pip.log"))
        .matches(words)
        .count()
}

#[test]
fn with_no_gpu_cuda_is_emulated() {
    let course = Course::for_cuda();
    let mut checker = course.checker("scale.cu", scale_cu(RIGHT));
    let outcome = checker.env("CUDA_VISIBLE_DEVICES", "").outcome();
    outcome.assert_passed();
    assert_eq!(outcome["device"], "emulator");

    checker
        .args(["--device", "gpu"])
        .outcome()
        .assert_machine_fault()
        .saying("no GPU");
}

/// What the nvcc of [`INSTALLS_MOCK_TOOLKIT`] says when it is asked to compile.
const MOCK_NVCC_RAN: &str = "the mock nvcc ran";

/// A script for pip. Its toolkit has one header, and an nvcc that compiles nothing.
const INSTALLS_MOCK_TOOLKIT: &str = r#"
    echo '#define WHOLE' > "$root/include/example.h"
    touch "$root/lib/libcudart_static.a"
    cat > "$root/bin/nvcc" <<'END'
#!/bin/sh
case $1 in
    --version) echo 'release 13.4, V13.4.1';;
    --list-gpu-code) echo sm_80 sm_86;;
    *) echo 'the mock nvcc ran'; exit 1;;
esac
END
    chmod +x "$root/bin/nvcc"
"#;

#[test]
fn two_runners_install_the_toolkit_once() {
    let course = Course::for_cuda();
    let path = path_with_pip(&course, &format!("sleep 1{INSTALLS_MOCK_TOOLKIT}"));
    let mut checker = installing_checker(&course, "");
    checker.env("PATH", path).args(["--format", "json"]);

    let mut notices = String::new();
    for runner in [checker.start(), checker.start()] {
        let printed = runner.finish().exited(3);
        printed.json()["results"][0]
            .assert_machine_fault()
            .saying(MOCK_NVCC_RAN);
        notices += &printed.err;
    }
    assert_eq!(notices.matches("installing CUDA 13.4.3").count(), 1);
    assert_eq!(count_pip_calls(&course, "]==13.4.3"), 1);
}

#[test]
fn a_damaged_toolkit_is_installed_again() {
    let course = Course::for_cuda();
    let path = path_with_pip(&course, INSTALLS_MOCK_TOOLKIT);
    let check = |options: &[&str]| {
        installing_checker(&course, "")
            .env("PATH", &path)
            .args(options)
            .outcome()
    };
    check(&[]).assert_machine_fault().saying(MOCK_NVCC_RAN);

    // A new file with the same contents is no damage.
    let header = course.outside("cache/toolkits/13.4.3/nvidia/cu13/include/example.h");
    let whole = fs::read(&header).unwrap();
    course.remove(&header);
    course.write(&header, &whole);
    check(&["--offline"])
        .assert_machine_fault()
        .saying(MOCK_NVCC_RAN);

    course.write(&header, vec![b'?'; whole.len()]);
    check(&["--offline"])
        .assert_machine_fault()
        .saying("example.h is damaged");
    check(&[]).assert_machine_fault().saying(MOCK_NVCC_RAN);
    assert_eq!(fs::read(&header).unwrap(), whole);
    assert_eq!(count_pip_calls(&course, "cuda-toolkit"), 2);
}

/// The start of a script for pip, which gives each library's wheel as one empty header.
const INSTALLS_MOCK_LIBRARIES: &str = r#"
    case "$*" in
    *nvidia-cublas*) touch "$root/include/cublas_v2.h"; exit;;
    *nvidia-curand*) touch "$root/include/curand.h"; exit;;
    *nvidia-cuda-nvrtc*) touch "$root/include/nvrtc.h"; exit;;
    *nvidia-cuda-cupti*) touch "$root/include/cupti.h"; exit;;
    esac
"#;

/// The runner on a [`bare_machine`], with this `path`.
fn installing_runner(course: &Course, line: &str, path: &str) -> Command {
    let mut runner = course.runner(line);
    runner.envs(bare_machine(course)).env("PATH", path);
    runner
}

/// The toolkit's version and libraries, as `cache` lists them.
fn toolkit_contents(cache: &mut Command) -> String {
    let listing = cache.json();
    let contents = listing["parts"].item_with("kind", "toolkit")["contents"].items();
    Vec::from_iter(contents.iter().map(Json::text)).join(", ")
}

#[test]
fn only_a_gpu_gets_cupti_and_only_doctor_installs_ahead() {
    let course = Course::for_cuda();
    let script = format!("{INSTALLS_MOCK_LIBRARIES}{INSTALLS_MOCK_TOOLKIT}");
    let path = path_with_pip(&course, &script);
    let installed = || toolkit_contents(&mut installing_runner(&course, "cache", &path));
    let with_gpu = |line: &str| {
        let mut runner = installing_runner(&course, line, &path);
        runner.env_remove("CUDA_VISIBLE_DEVICES").envs(mock_gpu());
        runner
    };

    let mut checker = installing_checker(&course, "");
    let outcome = checker.env("PATH", &path).outcome();
    outcome.assert_machine_fault().saying(MOCK_NVCC_RAN);
    assert_eq!(installed(), "CUDA 13.4.3");
    course
        .read(course.outside("pip.log"))
        .assert_lacks("cublas");

    let checks = with_gpu("doctor").json()["checks"].take();
    let cuda = checks.item_with("subject", "CUDA");
    assert_eq!(cuda["health"], "limited");
    cuda["detail"].text().assert_has("no CUPTI");

    with_gpu("check scale work").run().exited(3);
    assert_eq!(installed(), "CUDA 13.4.3, CUPTI");

    // The mock nvcc fails the doctor's trial.
    let mut doctor = installing_runner(&course, "doctor --install", &path);
    doctor.run().exited(3).err.assert_has("installed cuBLAS");
    assert_eq!(
        installed(),
        "CUDA 13.4.3, cuBLASLt, cuBLAS, cuRAND, NVRTC, CUPTI"
    );
    assert_eq!(count_pip_calls(&course, "nvrtc"), 1);
}

#[test]
fn libraries_that_came_with_the_toolkit_are_not_downloaded_again() {
    let course = Course::for_cuda();
    let headers = r#"cd "$root/include"; touch cublas_v2.h curand.h nvrtc.h cupti.h"#;
    let path = path_with_pip(&course, &format!("{INSTALLS_MOCK_TOOLKIT}{headers}"));
    let mut doctor = installing_runner(&course, "doctor --install", &path);
    doctor.run().exited(3).out.assert_has(MOCK_NVCC_RAN);
    assert_eq!(count_pip_calls(&course, "--target"), 1);
}

#[test]
fn a_download_shows_its_progress() {
    let course = Course::for_cuda();
    let log = course.write(course.outside("runner.log"), "");
    // It has 70 MB of a wheel where pip would, until the runner has said so.
    let script = format!(
        r#"mkdir "$TMPDIR/pip-unpack"
        truncate --size 70000000 "$TMPDIR/pip-unpack/nvcc.whl"
        until grep --quiet downloaded {log:?}; do sleep 0.05; done
        {INSTALLS_MOCK_TOOLKIT}"#
    );
    let with_log = format!(r#"exec "$@" 2> {log:?}"#);
    installing_checker(&course, "")
        .env("PATH", path_with_pip(&course, &script))
        .under(&["sh", "-c", &with_log, "sh"])
        .run()
        .exited(3);
    course.read(log).assert_has("downloaded 50% of");
}

#[test]
fn a_python_with_no_pip_is_named_and_a_pip_in_the_course_is_never_run() {
    let course = Course::for_cuda();
    let environment = course.outside("python");
    Command::new("python3")
        .args(["-m", "venv", "--without-pip"])
        .arg(&environment)
        .succeeds();
    course.write("pip.py", "raise SystemExit('the course was imported')");
    let python = environment.join("bin/python3");
    let path = course.path_with("python3", &format!(r#"exec {python:?} "$@""#));
    installing_checker(&course, "")
        .env("PATH", path)
        .env("PYTHONPATH", ".")
        .outcome()
        .assert_machine_fault()
        .saying("python3 has no pip")
        .saying("apt install python3-pip");
}

#[test]
fn the_pip_of_the_runners_own_environment_is_preferred() {
    let course = Course::for_cuda();
    let script = "case $4 in install) echo 'ERROR: the one beside'; exit 1;; esac";
    course.path_with("python3", script);
    // As with pipx and uv, only a link to the runner is outside its environment.
    let installed = course.outside("bin/runner");
    Command::new("cp")
        .arg(env!("CARGO_BIN_EXE_runner"))
        .arg(&installed)
        .succeeds();
    course.link("runner", installed);

    Command::new(course.path("runner"))
        .args(["doctor", "--install"])
        .current_dir(&course.root)
        .envs(bare_machine(&course))
        .run()
        .blamed_machine("ERROR: the one beside");
}

#[test]
fn a_failed_install_is_never_used_and_offline_forbids_one() {
    let course = Course::for_cuda();
    let script = r#"touch "$root/bin/nvcc"; echo 'ERROR: no connection'; exit 1"#;
    let mut checker = installing_checker(&course, "");
    checker.env("PATH", path_with_pip(&course, script));
    checker
        .outcome()
        .assert_machine_fault()
        .saying("no connection");
    checker
        .arg("--offline")
        .outcome()
        .assert_machine_fault()
        .saying("--offline forbids");
}

/// A script for pip. It gives the toolkit in `$EXAMPLE_TOOLKIT` as links, without cuFFT and NPP.
/// As cuFFT and the wheels that it needs it gives one header each, and it fails to give cuSPARSE.
const INSTALLS_LINKED_TOOLKIT: &str = r#"
    real=$EXAMPLE_TOOLKIT
    case "$*" in
    *cuda-toolkit*)
        cp -rsL "$real/bin" "$real/nvvm" "$real/include" "$root"
        find "$real"/lib*/ -name 'libcuda*.a' -exec ln -sf {} "$root/lib" ';'
        cp --remove-destination "$real/bin/nvcc" "$root/bin"
        rm -f "$root"/include/cufft* "$root"/include/npp*
        rm -f "$root"/include/cusparse* "$root"/include/nvrtc.h "$root"/include/nvJitLink.h;;
    *nvjitlink*) touch "$root/include/nvJitLink.h";;
    *nvrtc*) touch "$root/include/nvrtc.h";;
    *cufft*) echo '#define CUFFT_FORWARD -1' > "$root/include/cufft.h";;
    *cusparse*) echo 'ERROR: no connection'; exit 1;;
    esac
"#;

#[test]
fn a_library_is_installed_when_a_build_first_needs_it() {
    let course = Course::for_cuda();
    let path = path_with_pip(&course, INSTALLS_LINKED_TOOLKIT);
    let check = |lines: &str, options: &[&str]| {
        installing_checker(&course, lines)
            .env("PATH", &path)
            .env("EXAMPLE_TOOLKIT", &*REAL_TOOLKIT)
            // The links lead out of the sandbox's reach.
            .args(["--quick", "--no-sandbox"])
            .args(options)
            .outcome()
    };
    check("// #include <cufft.h>\n#error reached", &[])
        .assert_compile_error()
        .saying("reached");
    assert_eq!(count_pip_calls(&course, "cufft"), 0);
    check("#include <cusparse.h>", &[])
        .assert_machine_fault()
        .saying("install cuSPARSE: ERROR: no connection");
    check("#include <npp.h>", &[])
        .assert_machine_fault()
        .saying("has no <npp.h>");
    check("#include <cufftt.h>", &[])
        .assert_compile_error()
        .saying("No such file");

    let uses_cufft = "#include <cufft.h>\nstatic_assert(CUFFT_FORWARD == -1);";
    check(uses_cufft, &["--offline"])
        .assert_machine_fault()
        .saying("it needs cuFFT, and --offline");
    check(uses_cufft, &[]).assert_passed();
    check("#include <cufft.h>", &["--offline"]).assert_passed();
    assert_eq!(count_pip_calls(&course, "cufft"), 1);
}

#[test]
#[ignore = "downloads 700 MB"]
fn with_tools_doctor_prepares_a_machine_for_work_with_no_connection() {
    const USES_LIBRARIES: &str = "
        #include <cublas_v2.h>
        #include <curand_kernel.h>
        #include <nvrtc.h>
        void Unused() { cublasCreate(nullptr); }";
    let course = Course::for_cuda();
    let mut doctor = course.runner("doctor --install");
    doctor.env("RUNNER_TOOLKIT", "pinned").succeeds();
    checker(&course, USES_LIBRARIES)
        .env("RUNNER_TOOLKIT", "pinned")
        .args(["--offline", "--device", "emulator"])
        .outcome()
        .assert_passed();
}

/// A course whose one task takes Python, and that has these settings for it.
fn python_course(python: &str) -> Course {
    let course = Course::none();
    course.configure(&format!("tasks = ['layernorm_pycuda']\npython = {python}"));
    course
}

#[test]
fn doctor_says_which_packages_it_would_install_unless_the_interpreter_is_named() {
    let report = |python: &str| {
        let course = python_course(python);
        let mut doctor = course.runner("doctor");
        doctor.envs(bare_machine(&course)).succeeds().out
    };
    report("{ packages = ['pycuda', 'scipy'] }")
        .assert_has("ok       packages   the runner installs pycuda when")
        .assert_has("(159 MB for all)");
    report("{ interpreter = 'python3' }").assert_lacks("the runner installs");
}

#[test]
fn a_failed_install_of_python_is_announced_explained_and_never_used() {
    let course = python_course("{ packages = ['numpy'] }");
    let path = course.path_with("python3", "echo 'ERROR: no connection'; exit 1");
    let mut doctor = course.runner("doctor --install");
    doctor.env("CUDA_HOME", &*REAL_TOOLKIT).env("PATH", path);
    doctor.env_remove("RUNNER_TOOLKIT");
    doctor.env("RUNNER_CACHE", course.outside("cache"));
    for _ in 0..2 {
        let printed = doctor.run().exited(3);
        printed
            .err
            .assert_has("Python with NumPy is needed: installing it (98 MB)")
            .assert_has("pip could not install Python with NumPy: ERROR: no connection");
    }
}

#[test]
#[ignore = "downloads 160 MB, and compiles PyCUDA"]
fn with_tools_doctor_installs_the_promised_python_packages_once() {
    let course = python_course("{ packages = ['pycuda'] }");
    let runner = |line: &str| {
        let mut runner = course.runner(line);
        runner.envs(bare_machine(&course));
        runner
            .env("CUDA_HOME", &*REAL_TOOLKIT)
            .env_remove("RUNNER_TOOLKIT");
        runner
    };
    let first = runner("doctor --install").succeeds();
    first
        .err
        .assert_has("installed Python with NumPy and PyCUDA");
    first.out.assert_has("the runner has installed pycuda");
    let second = runner("doctor --install").succeeds();
    second.err.assert_lacks("is needed");

    let listing = runner("cache").succeeds();
    listing.out.assert_has("Python (NumPy, PyCUDA)");
    runner("cache prune").succeeds();
    let kept = runner("doctor").succeeds();
    kept.out.assert_has("the runner has installed pycuda");
    runner("cache prune --all").succeeds();
    let removed = runner("doctor").succeeds();
    removed.out.assert_has("the runner installs pycuda");
}

#[test]
#[ignore = "downloads 1.3 GB"]
fn with_tools_cufft_cusparse_and_cusolver_are_installed_and_linked() {
    const USES_LIBRARIES: &str = "
        #include <cufft.h>
        #include <curand_kernel.h>
        #include <cusolverDn.h>
        #include <cusparse.h>
        void Unused(int* plan) {
            cufftCreate(plan);
            cusolverDnCreate(nullptr);
            cusparseCreate(nullptr);
        }";
    // The mock driver runs no kernel, so this ends the process once its libraries are loaded.
    const EXITS_WITH_VERSION: &str = "
        int loaded = [] {
            int major = 0;
            cufftGetProperty(MAJOR_VERSION, &major);
            _Exit(major);
            return 0;
        }();";
    let course = Course::for_cuda();
    course.configure("flags.cuda = ['-lcufft']");
    installing_checker(&course, USES_LIBRARIES)
        .outcome()
        .assert_passed();

    installing_checker(&course, &format!("{USES_LIBRARIES}{EXITS_WITH_VERSION}"))
        .env_remove("CUDA_VISIBLE_DEVICES")
        .envs(mock_gpu())
        .outcome()
        .assert_found("run-failed", "exit")
        .saying("status 12");
}

#[test]
#[ignore = "downloads NVRTC"]
fn with_tools_nvrtc_makes_ptx_that_the_driver_can_compile() {
    const EXITS_WITH_VERSION_OF_PTX: &str = r#"
        #include <nvrtc.h>
        #include <cstring>
        int loaded = [] {
            static char ptx[1 << 16];
            nvrtcProgram program;
            const char* source = "__global__ void nothing() {}";
            nvrtcCreateProgram(&program, source, "nothing.cu", 0, nullptr, nullptr);
            // Its cache would ask more of the driver than the mock has.
            const char* options[] = {"--no-cache"};
            if (nvrtcCompileProgram(program, 1, options) || nvrtcGetPTX(program, ptx)) _Exit(1);
            _Exit(10 * atof(strstr(ptx, ".version") + 8));
            return 0;
        }();"#;
    let course = Course::for_cuda();
    // Driver 580 is for CUDA 13.0, and knows PTX up to 9.0.
    for (version, status) in [(13_000, "status 90"), (13_040, "status 94")] {
        checker(&course, EXITS_WITH_VERSION_OF_PTX)
            .env("RUNNER_TOOLKIT", "pinned")
            .env("LD_LIBRARY_PATH", driver(version))
            .outcome()
            .assert_found("run-failed", "exit")
            .saying(status);
    }
}

#[test]
fn the_driver_is_linked_from_where_the_loader_finds_it() {
    const EXITS_WITH_VERSION: &str = "
        #include <cuda.h>
        int loaded = [] {
            int version = 0;
            cuDriverGetVersion(&version);
            _Exit(version / 1000);
            return 0;
        }();";
    let course = Course::for_cuda();
    let outcome = checker(&course, EXITS_WITH_VERSION)
        .envs(mock_gpu())
        .outcome();
    outcome
        .assert_found("run-failed", "exit")
        .saying("status 99");
}

/// Makes a toolkit that is the real one, but says that it is of this release. Returns its root.
fn toolkit_claiming(course: &Course, release: &str) -> PathBuf {
    let nvcc = REAL_TOOLKIT.join("bin/nvcc");
    let script = format!(
        r#"[ "$1" != --version ] && exec {nvcc:?} "$@"
        echo 'release {release}, V{release}.1'"#
    );
    course.path_with("nvcc", &script);

    let folders = ["lib64", "lib"].map(|name| REAL_TOOLKIT.join(name));
    let libraries = folders.iter().find(|folder| folder.is_dir()).unwrap();
    course.link(course.outside("lib"), libraries);
    course.outside("")
}

#[test]
fn ptx_that_is_too_new_for_the_driver_is_the_machines_fault() {
    const USES_NVRTC: &str =
        "#include <nvrtc.h>\nvoid Unused(char* ptx) { nvrtcGetPTX(nullptr, ptx); }";
    let course = Course::for_cuda();
    checker(&course, USES_NVRTC)
        .envs(mock_gpu())
        .env("CUDA_HOME", toolkit_claiming(&course, "99.1"))
        .arg("--no-sandbox")
        .outcome()
        .assert_machine_fault()
        .saying("set CUDA_HOME to CUDA Toolkit 99.0");
}

#[test]
fn a_driver_too_old_for_the_toolkit_names_one_that_fits() {
    let course = Course::for_cuda();
    let mut checker = checker(&course, "");
    checker.env("CUDA_HOME", toolkit_claiming(&course, "99.0"));
    for (version, words) in [
        (12_040, "install CUDA Toolkit 12.4"),
        (11_080, "CUDA 12.0, needs 525"),
    ] {
        checker
            .env("LD_LIBRARY_PATH", driver(version))
            .outcome()
            .assert_machine_fault()
            .saying(words);
    }
}
