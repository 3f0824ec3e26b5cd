//! Installs a part from conda-forge, with the py-rattler that the machine's pip fetches.

use std::path::Path;

use super::pins::{CPU_TORCH, PYTHON, Part, RATTLER, RATTLER_BYTES};
use super::session::Session;
use crate::build::toolkit::pip;
use crate::error::Result;

const CONDA_SCRIPT: &str = include_str!("../../../../glue/python/runner_conda.py");

/// Adds the packages of `part` to the environment, and changes none that is there.
pub fn install(part: &Part, session: &mut Session) -> Result<()> {
    let python = pip::python_with_pip();
    let rattler = session.scratch().join("rattler");
    if !rattler.exists() {
        fetch_rattler(&python, &rattler, session)?;
    }

    let mut command = session.script(&python, CONDA_SCRIPT);
    command.arg("--rattler").arg(&rattler);
    command.arg("--prefix").arg(&session.environment.folder);
    command
        .arg("--downloads")
        .arg(session.scratch().join("conda"));
    command.arg("--counter").arg(session.counter_file());
    command.arg("--install").args(part.requirements);
    // PyTorch needs certain builds of NumPy's libraries, and they cannot be swapped later.
    command.arg("--leave-room-for");
    command
        .args(PYTHON.requirements)
        .args(CPU_TORCH.requirements);
    let help = session
        .help("a connection to conda-forge, or to the mirror that CONDA_CHANNEL_ALIAS names");
    session.run("rattler", command, part.bytes, &help)
}

fn fetch_rattler(python: &Path, target: &Path, session: &mut Session) -> Result<()> {
    let mut pip = pip::unattended_install(python, session.scratch());
    pip.args(["--only-binary=:all:", "--no-deps", RATTLER]);
    pip.arg("--target").arg(target);
    let help = session.help(
        "python3 3.8 or later with pip (`sudo apt install python3-pip`), a connection to PyPI",
    );
    session.run("pip", pip, RATTLER_BYTES, &help)
}
