//! The two things that a submission can be built into: a shared library, or a script's folder.
//!
//! A builder exists before its build starts. So a caller can name the tools in a report of a failed
//! build, and can start a worker while the compiler runs.

use std::path::PathBuf;

use super::compile::{BuiltLibrary, Compiler, TwinLibraries, build_library, build_twins};
use super::confinement::Confinement;
use super::python::{
    InterpreterChoice, PackageNeeds, PythonDevice, PythonLauncher, Script, words_on_import_lines,
};
use super::sources::{PythonProgram, Sources, included_files};
use super::tools::Tools;
use crate::backend::Backend;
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
    /// The tools and their versions, for people. A script may yet get another Python.
    pub fn description(&self) -> String {
        match self {
            Self::Library(builder) => builder.compiler.description.clone(),
            Self::Script(builder) => match builder.tools.interpreter() {
                Ok(interpreter) => format!("Python {}", interpreter.version),
                Err(_) => "Python".into(),
            },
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

/// Gives a Python submission its folder and its interpreter, and checks that it could run.
pub struct ScriptBuilder<'a> {
    tools: &'a Tools<'a>,
    confinement: Confinement,
    /// What the script is to run on, or why there is nothing. With `None` it gets the machine's
    /// interpreter as it is.
    device: Option<Result<PythonDevice>>,
}

impl<'a> ScriptBuilder<'a> {
    /// A builder with the machine's interpreter, whatever packages that has.
    pub fn new(tools: &'a Tools, confinement: Confinement) -> Self {
        Self {
            tools,
            confinement,
            device: None,
        }
    }

    /// The same builder, which sees that the script's packages work on `device`. It reports an
    /// error only once the source has parsed.
    pub(super) fn for_device(self, device: Result<PythonDevice>) -> Self {
        let device = Some(device);
        Self { device, ..self }
    }

    /// Prepares the script, and tries the packages that its sources say they need.
    pub fn build(self, sources: &Sources) -> Result<Script, Halt> {
        let launcher = match self.device.clone() {
            Some(device) => device.and_then(|device| self.launcher_for(sources, device)),
            None => self.launcher_of_machine(),
        };
        let launcher = match launcher {
            Ok(launcher) => launcher,
            Err(obstacle) => {
                // A syntax error is worth reporting on any machine, so it comes first.
                if let Ok(launcher) = self.launcher_of_machine() {
                    Script::prepare(sources, launcher)?;
                }
                if !sources.is_worth_installing_for {
                    return Err(lacking_package(obstacle).into());
                }
                return Err(obstacle.into());
            }
        };
        let script = Script::prepare(sources, launcher)?;

        self.ensure_headers(sources.with_staff_files())?;
        for package in &sources.needs.packages {
            // A trial takes seconds.
            if script.is_known_to_work(package)? {
                continue;
            }
            script.try_package(package).map_err(lacking_package)?;
        }
        Ok(script)
    }

    /// What starts a whole `program` on `backend`.
    pub fn launcher_for_program(
        &self,
        program: &PythonProgram,
        backend: &Backend,
    ) -> Result<PythonLauncher> {
        let imported = words_on_import_lines(program.contents());
        let needs = PackageNeeds::of_program(&imported, &self.tools.python_settings().packages);
        let launcher = self
            .choice(&needs)
            .launcher_for(PythonDevice::of(backend))?;
        launcher.require_installed()?;
        self.ensure_headers(program.contents())?;
        Ok(launcher)
    }

    fn launcher_for(&self, sources: &Sources, device: PythonDevice) -> Result<PythonLauncher> {
        let imported = words_on_import_lines(sources.with_staff_files());
        let promised = &self.tools.python_settings().packages;
        let takes_tensors = sources.entry.form.on_device();
        let needs = PackageNeeds::of_submission(&imported, promised, takes_tensors);
        let choice = InterpreterChoice {
            may_install: sources.is_worth_installing_for,
            ..self.choice(&needs)
        };
        choice.launcher_for(device)
    }

    fn choice<'c>(&'c self, needs: &'c PackageNeeds) -> InterpreterChoice<'c> {
        InterpreterChoice {
            tools: self.tools,
            confinement: &self.confinement,
            needs,
            may_install: true,
        }
    }

    /// Kernels are compiled while Python runs, when nothing can be downloaded.
    fn ensure_headers<'f>(&self, files: impl Iterator<Item = &'f [u8]>) -> Result<()> {
        if self
            .tools
            .toolkit_if_present()
            .is_some_and(|it| it.is_pinned)
        {
            self.tools
                .installer()
                .ensure_headers(files.flat_map(included_files))?;
        }
        Ok(())
    }

    fn launcher_of_machine(&self) -> Result<PythonLauncher> {
        let toolkit = self.tools.toolkit_if_present();
        let confinement = self.confinement.clone();
        PythonLauncher::new(
            self.tools.interpreter()?,
            toolkit.as_ref(),
            None,
            confinement,
        )
    }
}

/// An implementation of the instructor's whose packages are missing is left out, which is no fault
/// of the machine's.
fn lacking_package(error: Error) -> Finding {
    Finding::of(BuildFault::RequiredPackageFails {
        message: error.message,
        help: error.help,
    })
}
