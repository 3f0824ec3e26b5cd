//! Finds out how much of the sandbox works on this machine, by trying it.

use std::env;
use std::path::Path;
use std::time::Duration;

use super::config::Sandbox;
use super::confine::Strictness;
use super::separate_users;
use super::support::SandboxSupport;
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::machine::process::{self, FinishedProcess};
use crate::machine::usage::Quota;

const TIME_LIMIT: Duration = Duration::from_secs(60);

impl SandboxSupport {
    /// Confines a trivial program, first with namespaces, then without, and then as a user of its
    /// own if that was asked for. If none works, code gets whatever restrictions the kernel has.
    pub fn probe() -> Result<Self> {
        let scratch = folders::scratch_in(&env::temp_dir())?;

        let mut support = Self {
            strictness: Strictness::Complete,
            has_namespaces: true,
            limitation: None,
        };
        let trial = run_trivial_program(&support, scratch.path())?;
        if trial.succeeded() {
            tracing::debug!("the sandbox has Landlock, seccomp and namespaces");
            return Ok(support);
        }

        tracing::debug!(
            "trying the sandbox without namespaces: {}",
            trial.log.trim()
        );
        support.has_namespaces = false;
        let trial = run_trivial_program(&support, scratch.path())?;
        if trial.succeeded() {
            tracing::debug!("the sandbox has Landlock and seccomp, and no namespaces");
            return Ok(support);
        }

        let mut reason = trial.log.trim().to_owned();
        if separate_users::is_asked_for() {
            tracing::debug!("trying the sandbox with separate users: {reason}");
            support.strictness = Strictness::SeparateUsers;
            let trial = run_trivial_program(&support, scratch.path())?;
            if trial.succeeded() {
                tracing::debug!("the sandbox has seccomp, and a user for each program");
                return Ok(support);
            }
            reason = format!("{reason}; {}", trial.log.trim());
        }

        tracing::debug!("the sandbox has only what the kernel offers: {reason}");
        support.strictness = Strictness::BestEffort;
        support.limitation = Some(Error::machine(
            format!("this machine cannot confine a submission: {reason}"),
            "it takes Linux 5.13 or later with seccomp, and `landlock` in the boot option `lsm=`; \
             a container must allow both",
        ));
        Ok(support)
    }
}

fn run_trivial_program(support: &SandboxSupport, scratch: &Path) -> Result<FinishedProcess> {
    let mut command = process::own_command("--version", None);
    command.current_dir(scratch);
    let to_hide = folders::scratch_in(&env::temp_dir())?;
    let sandbox = Sandbox::new(support, vec![to_hide.path().into()], Quota::default());
    process::run(sandbox.confine(&command, scratch), TIME_LIMIT).or_cannot("try the sandbox")
}
