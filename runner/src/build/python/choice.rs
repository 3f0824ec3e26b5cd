//! Chooses the interpreter for some Python code: the machine's, or that of the runner's own
//! environment, which is installed if need be.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::emulated_driver;
use super::environment::{self, TorchBuild};
use super::interpreter::Interpreter;
use super::launcher::PythonLauncher;
use crate::backend::Backend;
use crate::build::confinement::Confinement;
use crate::build::sources::text;
use crate::build::toolkit::Toolkit;
use crate::build::tools::Tools;
use crate::error::{Error, Result};

/// It uses no GPU, so it works if it is there.
const NUMPY: &str = "numpy";
const TORCH: &str = "torch";

/// What Python code is to run on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PythonDevice {
    Gpu,
    Emulator,
    /// The emulator, which looks for hazards in code that a GPU judges.
    EmulatorBesideGpu,
}

impl PythonDevice {
    /// The device of `backend`, where that alone judges the code.
    pub fn of(backend: &Backend) -> Self {
        if backend.is_real_gpu() {
            Self::Gpu
        } else {
            Self::Emulator
        }
    }
}

/// The promised packages that some code needs.
pub struct PackageNeeds {
    /// The one that makes its arguments, if it has any. Without the others it may yet run.
    essential: Option<&'static str>,
    all: BTreeSet<String>,
}

impl PackageNeeds {
    /// The needs of a submission whose import lines have these words.
    pub fn of_submission(
        imported: &BTreeSet<String>,
        promised: &[String],
        takes_tensors: bool,
    ) -> Self {
        let essential = if takes_tensors { TORCH } else { NUMPY };
        let mut needs = Self::of_program(imported, promised);
        needs.all.insert(essential.to_owned());
        needs.essential = Some(essential);
        needs
    }

    /// The needs of a whole program whose import lines have these words.
    pub fn of_program(imported: &BTreeSet<String>, promised: &[String]) -> Self {
        let packages = imported.iter().map(|module| package_of(module));
        let mut all: BTreeSet<_> = packages.map(String::from).collect();
        all.retain(|package| promised.contains(package));
        // Triton launches through PyTorch.
        if all.contains("triton") {
            all.insert(TORCH.to_owned());
        }
        let essential = None;
        Self { essential, all }
    }

    fn to_try(&self) -> impl Iterator<Item = &String> {
        self.all.iter().filter(|package| *package != NUMPY)
    }
}

/// The package that must be installed for `module` to be imported.
pub fn package_of(module: &str) -> &str {
    match module.split('.').next().unwrap_or(module) {
        "cupyx" => "cupy",
        top_level => top_level,
    }
}

/// Every word on the `import` lines of `files`, among which are the packages that they use.
pub fn words_on_import_lines<'f>(files: impl Iterator<Item = &'f [u8]>) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for saved in files {
        for line in text::decode_lossy(saved).lines() {
            let (code, _comment) = line.split_once('#').unwrap_or((line, ""));
            if code.contains("import") {
                words.extend(text::identifiers(code).map(String::from));
            }
        }
    }
    words
}

/// Makes the launcher for one piece of code.
pub struct InterpreterChoice<'a> {
    pub tools: &'a Tools<'a>,
    pub confinement: &'a Confinement,
    pub needs: &'a PackageNeeds,
    /// Whether what is missing may be downloaded.
    pub may_install: bool,
}

impl InterpreterChoice<'_> {
    /// A launcher whose interpreter should have the packages, and run them on `device`.
    pub fn launcher_for(&self, device: PythonDevice) -> Result<PythonLauncher> {
        match device {
            PythonDevice::Gpu => self.choose(TorchBuild::Cuda),
            PythonDevice::Emulator => self.choose(TorchBuild::Cpu),
            PythonDevice::EmulatorBesideGpu => self.emulating_what_gpu_runs(),
        }
    }

    /// A failure must show here, since in a worker it would be the machine's, and hold up the GPU's
    /// verdict.
    fn emulating_what_gpu_runs(&self) -> Result<PythonLauncher> {
        let interpreter = self.choose(TorchBuild::Cuda)?.interpreter;
        let launcher = self.launcher(&interpreter, TorchBuild::Cpu)?;
        for package in self.needs.to_try() {
            if interpreter.has(package) && !launcher.passes_trial(package)? {
                return Err(Error::machine(
                    format!("`{package}` does not work on the emulator here"),
                    "see the cause with `--verbose`",
                ));
            }
        }
        Ok(launcher)
    }

    /// `torch` is the build that the runner would install, and so also says whether the device is
    /// emulated.
    fn choose(&self, torch: TorchBuild) -> Result<PythonLauncher> {
        let packages = &self.needs.all;
        let machines = self.tools.interpreter();
        let can_replace = packages.iter().all(|it| environment::can_install(it));
        if self.tools.python_settings().is_named || !can_replace {
            return self.launcher(machines?, torch);
        }

        let installed = environment::installed_interpreter(packages, torch)?;
        if let Ok(interpreter) = machines
            && let Some(launcher) = self.if_working(interpreter, torch, installed.is_none())?
        {
            return Ok(launcher);
        }
        let own = match installed {
            Some(executable) => Ok(executable),
            None => self.install(torch),
        };
        match (own, machines) {
            (Ok(executable), _) => self.own_launcher(&executable, torch),
            // A package that the code names may be one that it never imports.
            (Err(error), Ok(interpreter))
                if self.may_install && self.could_start(interpreter, torch) =>
            {
                tracing::debug!("going on with the machine's Python: {error}");
                let mut launcher = self.launcher(interpreter, torch)?;
                launcher.install_error = Some(error);
                Ok(launcher)
            }
            (Err(error), _) => Err(error),
        }
    }

    fn install(&self, torch: TorchBuild) -> Result<PathBuf> {
        let packages = &self.needs.all;
        if !self.may_install {
            let names = Vec::from_iter(packages.iter().map(|package| format!("`{package}`")));
            return Err(Error::machine(
                format!("it needs a Python with {}", names.join(" and ")),
                "name it with `--axis implementation=NAME`, and the runner installs that",
            ));
        }
        let toolkit = self.tools.toolkit()?;
        environment::ensure_interpreter(packages, torch, self.tools.installer(), toolkit)
    }

    /// A launcher for the machine's `interpreter`, if all of the packages work with it. Unless
    /// `may_try`, only earlier trials count.
    fn if_working(
        &self,
        interpreter: &Interpreter,
        torch: TorchBuild,
        may_try: bool,
    ) -> Result<Option<PythonLauncher>> {
        let has_all = self.needs.all.iter().all(|it| interpreter.has(it));
        if !has_all || !self.could_start(interpreter, torch) {
            return Ok(None);
        }
        let launcher = self.launcher(interpreter, torch)?;
        for package in self.needs.to_try() {
            let works = if may_try {
                launcher.passes_trial(package)?
            } else {
                launcher.has_passed_trial(package)?
            };
            if !works {
                return Ok(None);
            }
        }
        Ok(Some(launcher))
    }

    fn could_start(&self, interpreter: &Interpreter, torch: TorchBuild) -> bool {
        let can_use_device = torch == TorchBuild::Cuda || interpreter.library.is_some();
        can_use_device && self.needs.essential.is_none_or(|it| interpreter.has(it))
    }

    fn own_launcher(&self, executable: &Path, torch: TorchBuild) -> Result<PythonLauncher> {
        let interpreter = Interpreter::locate_own(executable, self.tools.python_settings())?;
        self.launcher(&interpreter, torch)
    }

    fn launcher(&self, interpreter: &Interpreter, torch: TorchBuild) -> Result<PythonLauncher> {
        let confinement = self.confinement.clone();
        if torch == TorchBuild::Cuda {
            let toolkit = self.toolkit_for_gpu();
            return PythonLauncher::new(interpreter, toolkit.as_ref(), None, confinement);
        }

        interpreter.require_library()?;
        let toolkit = self.tools.toolkit()?;
        let host_version = self.tools.host_version()?;
        let driver = emulated_driver::build(toolkit, host_version, confinement.clone())?;
        PythonLauncher::new(interpreter, Some(toolkit), Some(&driver), confinement)
    }

    /// Of the packages only PyCUDA always runs nvcc. Without that, its trial says what is missing.
    fn toolkit_for_gpu(&self) -> Option<Toolkit> {
        if self.needs.all.contains("pycuda")
            && let Err(error) = self.tools.toolkit()
        {
            tracing::debug!("PyCUDA gets no toolkit: {error}");
        }
        self.tools.toolkit_if_present()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs_of(source: &str, takes_tensors: bool) -> Vec<String> {
        let promised = ["numpy", "cupy", "numba", "torch", "triton"].map(String::from);
        let imported = words_on_import_lines([source.as_bytes()].into_iter());
        let needs = PackageNeeds::of_submission(&imported, &promised, takes_tensors);
        needs.all.into_iter().collect()
    }

    #[test]
    fn code_needs_the_promised_packages_that_it_imports_and_the_one_for_its_arguments() {
        let table = [
            ("", true, "torch"),
            ("from numba import cuda  # not torch", false, "numba numpy"),
            ("import cupyx.scipy, pycuda", false, "cupy numpy"),
            ("import triton.language as tl", false, "numpy torch triton"),
            ("# import torch\ncupy = 1", false, "numpy"),
        ];
        for (source, takes_tensors, expected) in table {
            assert_eq!(needs_of(source, takes_tensors).join(" "), expected);
        }
    }
}
