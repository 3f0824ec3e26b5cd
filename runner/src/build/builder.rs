//! The two things that a submission can be built into: a shared library, or a script's folder.
//!
//! A builder exists before its build starts. So a caller can name the tools in a report of a failed
//! build, and can start a worker while the compiler runs.

use std::path::PathBuf;

use super::compile::{BuiltLibrary, Compiler, TwinLibraries, build_library, build_twins};
use super::confinement::Confinement;
use super::python::{Interpreter, Script};
use super::sources::{Sources, included_files};
use super::toolkit::{Installer, Toolkit};
use super::tools::Tools;
use crate::error::{Error, Result};
use crate::outcome::faults::build::BuildFault;
use crate::outcome::{Finding, Halt};
use crate::sandbox::Sandbox;

/// The tools that a toolchain has chosen for one submission.
pub enum Builder<'a> {
    /// The submission is compiled into a shared library, which the runner's own worker loads.
    Library(LibraryBuilder<'a>),
    /// The submission is a script, which a worker in its own language imports.
    Script(ScriptBuilder<'a>),
}

impl Builder<'_> {
    /// The tools and their versions, for people.
    pub fn description(&self) -> String {
        match self {
            Self::Library(builder) => builder.compiler.description.clone(),
            Self::Script(builder) => format!("Python {}", builder.interpreter.version),
        }
    }
}

/// Compiles a submission into a shared library.
pub struct LibraryBuilder<'a> {
    compiler: Compiler<'a>,
    /// Why the library cannot run on this machine, however well it builds.
    obstacle: Option<Error>,
}

/// A library that was built for AddressSanitizer.
pub struct SanitizedLibrary {
    /// The instrumented library.
    pub library: BuiltLibrary,
    /// AddressSanitizer's own library, which a process must load before any other.
    pub runtime: PathBuf,
}

impl<'a> LibraryBuilder<'a> {
    pub(super) fn new(compiler: Compiler<'a>) -> Self {
        Self {
            compiler,
            obstacle: None,
        }
    }

    /// The same builder, which reports `obstacle` once the sources have compiled.
    pub(super) fn unable_to_run(mut self, obstacle: Error) -> Self {
        self.obstacle = Some(obstacle);
        self
    }

    /// The sandbox for the library's worker. It can read the compilers and their libraries.
    pub fn sandbox(&self) -> Sandbox {
        self.compiler.confinement.sandbox.clone()
    }

    /// The folder of the CUDA libraries that the built library may link.
    pub fn library_folder(&self) -> Option<PathBuf> {
        let toolkit = self.compiler.toolkit()?;
        Some(toolkit.libraries.clone())
    }

    /// Builds the library, or takes it from the cache. Fails too if it could not run here.
    pub fn build(&self, sources: &Sources) -> Result<BuiltLibrary, Halt> {
        let library = build_library(sources, &self.compiler)?;
        match &self.obstacle {
            Some(obstacle) => Err(obstacle.clone().into()),
            None => Ok(library),
        }
    }

    /// Builds this library and that of the `emulator` from one compilation. Returns `None` if they
    /// must be built one by one.
    pub fn build_with_twin(&self, emulator: &Self, sources: &Sources) -> Option<TwinLibraries> {
        if self.obstacle.is_some() {
            return None;
        }
        build_twins(sources, &self.compiler, &emulator.compiler)
    }

    /// Builds the library with AddressSanitizer's checks.
    pub fn build_sanitized(self, sources: &Sources) -> Result<SanitizedLibrary, Halt> {
        let runtime = Compiler::address_sanitizer_runtime()?;
        let compiler = self.compiler.with_address_sanitizer();
        let library = build_library(sources, &compiler)?;
        Ok(SanitizedLibrary { library, runtime })
    }
}

/// Gives a Python submission its folder, and checks that it could run.
pub struct ScriptBuilder<'a> {
    interpreter: &'a Interpreter,
    toolkit: Option<Toolkit>,
    installer: Installer<'a>,
    confinement: Confinement,
    /// Why the script cannot run on this machine, however well it parses.
    obstacle: Option<Halt>,
}

impl<'a> ScriptBuilder<'a> {
    /// A builder with the course's interpreter, for a script that may run on any device.
    pub fn new(tools: &'a Tools, confinement: Confinement) -> Result<Self> {
        Ok(Self {
            interpreter: tools.interpreter()?,
            toolkit: tools.toolkit_if_present(),
            installer: tools.installer(),
            confinement,
            obstacle: None,
        })
    }

    /// The same builder, which reports `obstacle` once the source has parsed.
    pub(super) fn unable_to_run(mut self, obstacle: impl Into<Halt>) -> Self {
        self.obstacle = Some(obstacle.into());
        self
    }

    /// Prepares the script, and tries the packages that its sources say they need.
    pub fn build(self, sources: &Sources) -> Result<Script, Halt> {
        let toolkit = self.toolkit.as_ref();
        let script = Script::prepare(sources, self.interpreter, toolkit, self.confinement)?;
        if let Some(obstacle) = self.obstacle {
            return Err(obstacle);
        }
        // Its kernels are compiled while it runs, when nothing can be downloaded.
        if toolkit.is_some_and(|toolkit| toolkit.is_pinned) {
            let headers = sources.with_staff_files().flat_map(included_files);
            self.installer.ensure_headers(headers)?;
        }
        for package in &sources.needs.packages {
            script.try_package(package).map_err(|error| {
                Finding::of(BuildFault::RequiredPackageFails {
                    message: error.message,
                    help: error.help,
                })
            })?;
        }
        Ok(script)
    }
}
