//! The runner as its wheel installs it, and the workflows that install it from there.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use yaml_rust2::YamlLoader;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::{Course, Run, Text, in_package};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packs the binary under test as maturin packs a release, and returns the wheel's path.
fn pack_wheel(course: &Course) -> PathBuf {
    let name = format!("gpu_course_runner-{VERSION}");
    let tag = format!("py3-none-linux_{}", std::env::consts::ARCH);
    let alias = in_package("runner/wheel/scripts/gpu-course-runner");
    let metadata = format!("Metadata-Version: 2.1\nName: gpu-course-runner\nVersion: {VERSION}\n");
    let about_wheel = format!("Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n");
    let files = [
        (
            "data/scripts/runner",
            fs::read(env!("CARGO_BIN_EXE_runner")).unwrap(),
        ),
        ("data/scripts/gpu-course-runner", fs::read(alias).unwrap()),
        ("dist-info/METADATA", metadata.into()),
        ("dist-info/WHEEL", about_wheel.into()),
        ("dist-info/RECORD", Vec::new()),
    ];

    let path = course.write(course.outside(&format!("my files/{name}-{tag}.whl")), "");
    let mut zip = ZipWriter::new(File::create(&path).unwrap());
    let options = SimpleFileOptions::default()
        .unix_permissions(0o755)
        .compression_method(CompressionMethod::Stored);
    for (place, bytes) in files {
        zip.start_file(format!("{name}.{place}"), options).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap();
    path
}

/// The command that runs a workflow's step "Install the runner" in `folder`, as GitHub would.
fn install_step(folder: &Path, workflow: &str, home: &Path) -> Command {
    let text = fs::read_to_string(folder.join(".github/workflows").join(workflow)).unwrap();
    let workflow = YamlLoader::load_from_str(&text).unwrap().remove(0);
    let (_, job) = workflow["jobs"].as_hash().unwrap().front().unwrap();
    let mut steps = job["steps"].as_vec().unwrap().iter();
    let step = steps.find(|step| step["name"].as_str() == Some("Install the runner"));

    let mut bash = Command::new("bash");
    bash.args(["-e", "-c", step.unwrap()["run"].as_str().unwrap()])
        .current_dir(folder)
        .env("INSTALL", workflow["env"]["INSTALL"].as_str().unwrap())
        .env("HOME", home)
        .env("PIP_NO_INDEX", "1");
    bash
}

#[test]
#[ignore = "needs Python's venv"]
fn with_tools_a_runner_from_a_wheel_writes_workflows_that_install_that_wheel() {
    let first = Course::none();
    let wheel = pack_wheel(&first);
    let home = first.outside("home");
    first.runner("init --install-from").arg(&wheel).succeeds();
    let copy = first.path(".github").join(wheel.file_name().unwrap());

    // A source that fails is passed over.
    let name = wheel.file_name().unwrap().display();
    let printed = install_step(&first.root, "grade.yml", &home)
        .env("INSTALL", format!("./absent.whl ./.github/{name}"))
        .succeeds();
    printed.out.assert_has("::warning::pip could not install");

    // The installed runner knows where it came from, under either of its names.
    let second = Course::none();
    Command::new(home.join("runner-tool/bin/gpu-course-runner"))
        .arg("init")
        .current_dir(&second.root)
        .succeeds();
    fs::remove_file(copy).unwrap();
    fs::remove_file(home.join("runner-tool/bin/runner")).unwrap();

    install_step(&second.root, "pull-requests.yml", &home).succeeds();
    let version = Command::new(home.join("runner-tool/bin/runner"))
        .arg("--version")
        .succeeds();
    assert_eq!(version.out, format!("runner {VERSION}\n"));
}

#[test]
fn a_wheel_on_disk_goes_into_the_course_and_its_handout() {
    const WHEEL: &str = "gpu_course_runner-9.0.0-py3-none-manylinux_2_28_x86_64.whl";
    let course = Course::none();
    let init = format!("init --task vector_add --install-from ../{WHEEL}");
    course.run(&init).refused("there is no such file");

    course.write(course.outside(WHEEL), "a wheel");
    assert_eq!(course.succeeds(&init).err, "");
    course.succeeds("handout ../public");
    for top in [course.root.clone(), course.outside("public")] {
        assert_eq!(course.read(top.join(".github").join(WHEEL)), "a wheel");
        course
            .read(top.join(".github/workflows/pull-requests.yml"))
            .assert_has(&format!("INSTALL: \"./.github/{WHEEL}\""))
            .assert_lacks("cargo install");
        course
            .read(top.join("README.md"))
            .assert_has(&format!("pipx install ./.github/{WHEEL}"));
    }

    // Workflows that are kept get no wheel that they would not use.
    let newer = WHEEL.replace("9.0.0", "9.1.0");
    course.write(course.outside(&newer), "another");
    course.succeeds(&format!("init --install-from ../{newer}"));
    course.assert_absent(format!(".github/{newer}"));
}

#[test]
fn workflows_with_no_source_say_what_they_lack() {
    let course = Course::none();
    let printed = course.succeeds("init");
    printed
        .err
        .assert_has("set INSTALL to the URL of its wheel");
    course.read("README.md").assert_lacks("pipx");

    let step = install_step(&course.root, "grade.yml", &course.outside("home")).run();
    step.exited(1)
        .err
        .assert_has("set INSTALL in this workflow");
}
