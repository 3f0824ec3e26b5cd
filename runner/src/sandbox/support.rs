//! How much of the sandbox a machine can provide.

use std::path::Path;

use super::confine::Strictness;
use super::separate_users;
use crate::error::{Error, Result};

/// How much of the sandbox this machine's kernel provides. [`SandboxSupport::probe`] finds out.
#[derive(Clone, Debug)]
pub struct SandboxSupport {
    pub(super) strictness: Strictness,
    /// Whether confined code can be given namespaces of its own.
    pub has_namespaces: bool,
    pub(super) limitation: Option<Error>,
}

impl SandboxSupport {
    /// For a user who has asked for no sandbox. Limits still hold.
    pub const DISABLED: Self = Self {
        strictness: Strictness::Off,
        has_namespaces: false,
        limitation: None,
    };

    /// Whether confined code is kept from both the files and the system calls that it must not use.
    pub fn is_complete(&self) -> bool {
        self.strictness.is_complete()
    }

    /// Whether each program runs as a user of its own, since there is no Landlock.
    pub fn has_separate_users(&self) -> bool {
        self.strictness == Strictness::SeparateUsers
    }

    /// Fails if only the permissions of the `secret` file guard it, and they do not.
    pub fn require_closed(&self, secret: &Path) -> Result<()> {
        if self.has_separate_users() {
            separate_users::require_closed(secret)?;
        }
        Ok(())
    }

    /// Why this machine cannot confine code completely, if it cannot.
    pub fn limitation(&self) -> Option<&Error> {
        self.limitation.as_ref()
    }
}
