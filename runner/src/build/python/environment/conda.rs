//! Installs a part from conda-forge, with the py-rattler that the machine's pip fetches.

use std::path::Path;

use super::pins::{CPU_TORCH, PYTHON, Part, RATTLER, RATTLER_BYTES};
use super::setup::Setup;
use crate::build::toolkit::pip;
use crate::error::Result;

const CONDA_SCRIPT: &str = include_str!("../../../../glue/python/runner_conda.py");

/// Adds the packages of `part` to the environment, and changes none that is there.
pub fn install(part: &Part, setup: &mut Setup) -> Result<()> {
    let python = pip::python_with_pip();
    let rattler = setup.scratch().join("rattler");
    if !rattler.exists() {
        fetch_rattler(&python, &rattler, setup)?;
    }

    let mut command = setup.script(&python, CONDA_SCRIPT);
    command.arg("--rattler").arg(&rattler);
    command.arg("--prefix").arg(&setup.environment.folder);
    command
        .arg("--downloads")
        .arg(setup.scratch().join("conda"));
    command.arg("--counter").arg(setup.counter_file());
    command.arg("--install").args(part.requirements);
    // PyTorch needs certain builds of NumPy's libraries, and they cannot be swapped later.
    command.arg("--leave-room-for");
    command
        .args(PYTHON.requirements)
        .args(CPU_TORCH.requirements);
    let help =
        setup.help("a connection to conda-forge, or to the mirror that CONDA_CHANNEL_ALIAS names");
    setup.run("rattler", command, part.bytes, &help)
}

fn fetch_rattler(python: &Path, target: &Path, setup: &mut Setup) -> Result<()> {
    let mut pip = pip::unattended_install(python, setup.scratch());
    pip.args(["--only-binary=:all:", "--no-deps", RATTLER]);
    pip.arg("--target").arg(target);
    let help = setup.help(
        "python3 3.8 or later with pip (`sudo apt install python3-pip`), a connection to PyPI",
    );
    setup.run("pip", pip, RATTLER_BYTES, &help)
}
