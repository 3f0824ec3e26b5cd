//! Python with a GPU package, such as CuPy or PyTorch, run by the course's interpreter.

use std::path::PathBuf;

use super::interface::{BuildRequest, Sanitizer, Toolchain};
use super::starter;
use crate::array::ElementType;
use crate::backend::Backend;
use crate::build::builder::{Builder, ScriptBuilder};
use crate::build::python::PythonDevice;
use crate::build::text_file::TextFile;
use crate::build::tools::Tools;
use crate::error::Result;
use crate::spec::{EntryPoint, Rule, Task};

const TRIAL_SOLUTION: &str = include_str!("../../../glue/trial/trial.py");

/// The toolchain for `.py` files.
pub struct Python;

impl Toolchain for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn builder<'a>(&self, tools: &'a Tools, request: BuildRequest) -> Result<Builder<'a>> {
        let device = request.backend.map(|backend| {
            if request.is_beside_gpu {
                PythonDevice::EmulatorBesideGpu
            } else {
                PythonDevice::of(backend)
            }
        });
        let builder = ScriptBuilder::new(tools, request.confinement);
        Ok(Builder::Script(builder.for_device(device)))
    }

    fn starter_source(&self, task: &Task, entry: &EntryPoint) -> String {
        starter::python_source(task, entry)
    }

    fn starter_headers(&self, _entry: &EntryPoint) -> Vec<TextFile> {
        Vec::new()
    }

    fn trial_solution(&self) -> TextFile {
        TextFile::new("trial.py", TRIAL_SOLUTION)
    }

    fn hashed_settings<'s>(&self, _flags: &'s [String], packages: &'s [String]) -> &'s [String] {
        packages
    }

    fn runs_on(&self, backend: &Backend) -> bool {
        backend.cuda_target().is_some()
    }

    fn sanitizer(&self) -> Sanitizer {
        Sanitizer::Compute
    }

    fn compiles_while_running(&self) -> bool {
        true
    }

    fn includes_headers(&self) -> bool {
        false
    }

    /// Python reads every number in 64 bits.
    fn scalar_type(&self, declared: ElementType) -> ElementType {
        if declared == ElementType::U64 {
            ElementType::U64
        } else if declared.is_integer() {
            ElementType::I64
        } else {
            ElementType::F64
        }
    }

    fn rule_applies(&self, rule: Rule) -> bool {
        rule != Rule::Openmp
    }

    /// A script is no library, so the loader shows nothing of what it calls.
    fn rule_needs_watcher(&self, rule: Rule) -> bool {
        self.rule_applies(rule)
    }

    fn package_folders(&self, tools: &Tools) -> Result<Vec<PathBuf>> {
        Ok(tools.interpreter()?.module_folders.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_reaches_python_in_64_bits() {
        for (declared, passed) in [
            (ElementType::U64, ElementType::U64),
            (ElementType::U8, ElementType::I64),
            (ElementType::I32, ElementType::I64),
            (ElementType::F16, ElementType::F64),
            (ElementType::F32, ElementType::F64),
        ] {
            assert_eq!(Python.scalar_type(declared), passed);
        }
    }
}
