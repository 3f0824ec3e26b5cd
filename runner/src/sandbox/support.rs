//! How much of the sandbox a machine can provide.

use super::confine::Strictness;
use crate::error::Error;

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

    /// Whether confined code gets all of Landlock's and seccomp's restrictions.
    pub fn is_complete(&self) -> bool {
        self.strictness == Strictness::Complete
    }

    /// Why this machine cannot confine code completely, if it cannot.
    pub fn limitation(&self) -> Option<&Error> {
        self.limitation.as_ref()
    }
}
