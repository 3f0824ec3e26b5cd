//! Compiles PyCUDA, which has no wheel, into the environment.
//!
//! The module finds cuRAND and the C++ library in the environment. It only names the driver's
//! library, so that one build serves a GPU and the emulator.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;

use super::pins::Part;
use super::setup::Setup;
use super::wheels;
use crate::build::toolkit::Toolkit;
use crate::error::{IoContext, Result};
use crate::events::Event;
use crate::machine::{capacity, folders};

const BUILD_SCRIPT: &str = include_str!("../../../../glue/python/runner_pycuda_build.py");
const COMPILER: &str = "g++";

/// Where NVIDIA's wheels put their files, from the folder of Python's modules.
const NVIDIA_FOLDER: &str = "site-packages/nvidia/cu13";

/// What the build's script reads from the file beside it.
#[derive(Serialize)]
struct BuildSettings {
    toolkit_headers: Vec<PathBuf>,
    nvidia_wheels: PathBuf,
    jobs: usize,
}

/// Downloads, compiles and installs PyCUDA, with the headers of `toolkit`.
pub fn install(part: &Part, toolkit: &Toolkit, setup: &mut Setup) -> Result<()> {
    (setup.observer)(Event::Note(
        "PyCUDA has no wheel, so it is being compiled, which takes up to a minute",
    ));
    let help = setup.help(&format!(
        "{COMPILER} (`sudo apt install g++`), the headers of the toolkit in {}, a connection to \
         PyPI",
        toolkit.root.display()
    ));

    let folder = setup.scratch().join("pycuda");
    folders::write_atomically(&folder.join("sitecustomize.py"), BUILD_SCRIPT.as_bytes())?;
    setup.run(COMPILER, driver_stub_command(&folder), 0, &help)?;

    let settings = BuildSettings {
        toolkit_headers: toolkit.header_folders(),
        nvidia_wheels: setup.environment.modules().join(NVIDIA_FOLDER),
        jobs: capacity::cores(),
    };
    let settings_file = folder.join("settings.json");
    let json = serde_json::to_vec(&settings).or_cannot_write(&settings_file)?;
    folders::write_atomically(&settings_file, &json)?;

    let mut pip = wheels::install_command(part, setup);
    pip.args(["--no-build-isolation", "--no-binary=pycuda"]);
    // pip itself ignores these two, and the Python that it starts for the build does not.
    pip.env("PYTHONPATH", &folder).env_remove("PYTHONHOME");
    setup.run("pip", pip, part.bytes, &help)
}

/// The command that makes, in `folder`, an empty library with the driver's name inside.
fn driver_stub_command(folder: &Path) -> Command {
    let mut compiler = Command::new(COMPILER);
    compiler.args(["-shared", "-Wl,-soname,libcuda.so.1", "-xc++", "/dev/null"]);
    compiler.arg("-o").arg(folder.join("libcuda.so"));
    compiler
}
