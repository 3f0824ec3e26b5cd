//! The compilers and the interpreter of one run, each looked for once and only when needed.

use std::sync::OnceLock;

use super::compile;
use super::python::interpreter::{Interpreter, PythonSettings};
use super::toolkit::{Installer, Toolkit};
use crate::error::Result;

/// The compilers and the interpreter of one run. A search that failed is not repeated.
pub struct Tools<'a> {
    installer: Installer<'a>,
    python: PythonSettings,
    host_version: OnceLock<Result<String>>,
    toolkit: OnceLock<Result<Toolkit>>,
    interpreter: OnceLock<Result<Interpreter>>,
}

impl<'a> Tools<'a> {
    /// Looks for nothing yet. `installer` fetches a CUDA toolkit if the machine has none.
    pub fn new(installer: Installer<'a>, python: PythonSettings) -> Self {
        Self {
            installer,
            python,
            host_version: OnceLock::new(),
            toolkit: OnceLock::new(),
            interpreter: OnceLock::new(),
        }
    }

    /// The course's Python interpreter.
    pub fn interpreter(&self) -> Result<&Interpreter> {
        find_once(&self.interpreter, || Interpreter::locate(&self.python))
    }

    /// What the course says about Python.
    pub(super) fn python_settings(&self) -> &PythonSettings {
        &self.python
    }

    /// The first line of `g++ --version`.
    pub(super) fn host_version(&self) -> Result<&str> {
        find_once(&self.host_version, compile::host_version).map(String::as_str)
    }

    /// The CUDA toolkit, which is installed now if the machine has none.
    pub(super) fn toolkit(&self) -> Result<&Toolkit> {
        find_once(&self.toolkit, || Toolkit::ensure(self.installer))
    }

    /// A CUDA toolkit that is there already, for work that can do without one.
    pub(super) fn toolkit_if_present(&self) -> Option<Toolkit> {
        if let Some(Ok(toolkit)) = self.toolkit.get() {
            return Some(toolkit.clone());
        }
        Toolkit::find().unwrap_or_else(|error| {
            tracing::debug!("going on without a CUDA toolkit: {error}");
            None
        })
    }

    /// What adds libraries to the pinned toolkit.
    pub(super) fn installer(&self) -> Installer<'a> {
        self.installer
    }
}

fn find_once<T>(found: &OnceLock<Result<T>>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    found.get_or_init(find).as_ref().map_err(Clone::clone)
}
