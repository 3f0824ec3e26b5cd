//! Installs a part with the environment's own pip.

use std::process::Command;

use super::pins::Part;
use super::setup::Setup;
use crate::build::toolkit::pip;
use crate::error::Result;

/// Installs the wheels of `part`.
pub fn install(part: &Part, setup: &mut Setup) -> Result<()> {
    let mut pip = install_command(part, setup);
    pip.arg("--only-binary=:all:");
    let help = setup.help("a connection to PyPI");
    setup.run("pip", pip, part.bytes, &help)
}

/// The command that installs exactly the requirements of `part`, over whatever is there of them.
pub fn install_command(part: &Part, setup: &Setup) -> Command {
    let environment = setup.environment;
    let mut pip = pip::unattended_install(&environment.interpreter(), setup.scratch());
    pip.args([
        "--no-deps",
        "--ignore-installed",
        "--no-warn-script-location",
    ]);
    pip.arg("--prefix").arg(&environment.folder);
    pip.args(part.requirements);
    pip
}
