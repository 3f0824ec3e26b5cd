//! Installs a part with the environment's own pip.

use std::process::Command;

use super::pins::Part;
use super::session::Session;
use crate::build::toolkit::pip;
use crate::error::Result;

/// Installs the wheels of `part`.
pub fn install(part: &Part, session: &mut Session) -> Result<()> {
    let mut pip = install_command(part, session);
    pip.arg("--only-binary=:all:");
    let help = session.help("a connection to PyPI");
    session.run("pip", pip, part.bytes, &help)
}

/// The command that installs exactly the requirements of `part`, over whatever is there of them.
pub fn install_command(part: &Part, session: &Session) -> Command {
    let environment = session.environment;
    let mut pip = pip::unattended_install(&environment.interpreter(), session.scratch());
    pip.args([
        "--no-deps",
        "--ignore-installed",
        "--no-warn-script-location",
    ]);
    pip.arg("--prefix").arg(&environment.folder);
    pip.args(part.requirements);
    pip
}
