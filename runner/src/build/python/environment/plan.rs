//! Decides which environment serves a set of packages, and which parts it needs for them.

use std::collections::BTreeSet;

use super::pins::{
    CPU_TORCH, CUDA_BINDINGS, CUDA_TORCH, CUPY, CURAND, NUMBA, NVRTC, PARTS, PYCUDA,
    PYCUDA_DEPENDENCIES, PYTHON, Part, TRITON,
};
use crate::error::{Error, Result};

/// Which of PyTorch's two builds is wanted, if PyTorch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TorchBuild {
    /// For a run that uses no real GPU.
    Cpu,
    /// For a run on a GPU.
    Cuda,
}

/// A package that the runner can install.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Package {
    NumPy,
    PyCuda,
    Numba,
    CuPy,
    Torch,
    Triton,
}

impl Package {
    pub const ALL: [Self; 6] = [
        Self::NumPy,
        Self::PyCuda,
        Self::Numba,
        Self::CuPy,
        Self::Torch,
        Self::Triton,
    ];

    fn imported_as(name: &str) -> Option<Self> {
        match name {
            "numpy" => Some(Self::NumPy),
            "pycuda" => Some(Self::PyCuda),
            "numba" => Some(Self::Numba),
            "cupy" => Some(Self::CuPy),
            "torch" => Some(Self::Torch),
            "triton" => Some(Self::Triton),
            _ => None,
        }
    }

    /// The package's name as its makers write it.
    pub fn title(self) -> &'static str {
        match self {
            Self::NumPy => "NumPy",
            Self::PyCuda => "PyCUDA",
            Self::Numba => "Numba",
            Self::CuPy => "CuPy",
            Self::Torch => "PyTorch",
            Self::Triton => "Triton",
        }
    }

    /// The parts that the package needs in an environment for `torch`, besides other packages'.
    pub fn parts(self, torch: TorchBuild) -> Vec<&'static Part> {
        match (self, torch) {
            (Self::NumPy, _) => vec![&PYTHON],
            (Self::PyCuda, _) => vec![&CURAND, &PYCUDA_DEPENDENCIES, &PYCUDA],
            (Self::Numba, _) => vec![&NVRTC, &CUDA_BINDINGS, &NUMBA],
            (Self::CuPy, _) => vec![&NVRTC, &CUPY],
            (Self::Torch, TorchBuild::Cpu) => vec![&CPU_TORCH],
            (Self::Torch, TorchBuild::Cuda) => {
                vec![&NVRTC, &CUDA_BINDINGS, &CURAND, &TRITON, &CUDA_TORCH]
            }
            (Self::Triton, _) => vec![&TRITON],
        }
    }
}

/// Whether the runner can install the package with this import name.
pub fn can_install(package: &str) -> bool {
    Package::imported_as(package).is_some()
}

/// What serves one set of packages.
pub struct Plan {
    /// The build whose environment is used. The two cannot share one, since both are `torch`.
    pub torch: TorchBuild,
    packages: BTreeSet<Package>,
}

impl Plan {
    /// The plan for the packages with these import `names`.
    pub fn new(names: &BTreeSet<String>, torch: TorchBuild) -> Result<Self> {
        let mut packages = BTreeSet::from([Package::NumPy]);
        for name in names {
            packages.insert(Package::imported_as(name).ok_or_else(|| cannot_install(name))?);
        }
        // Triton asks PyTorch for its device and its stream.
        if packages.contains(&Package::Triton) {
            packages.insert(Package::Torch);
        }

        // Code that has no use for PyTorch runs in the same environment on every device.
        let torch = if packages.contains(&Package::Torch) {
            torch
        } else {
            TorchBuild::Cpu
        };
        Ok(Self { torch, packages })
    }

    /// The parts that are needed and not yet installed, in the order in which to install them.
    pub fn missing_parts(&self, installed: &[&Part]) -> Vec<&'static Part> {
        let needed: Vec<_> = self
            .packages
            .iter()
            .flat_map(|package| package.parts(self.torch))
            .collect();
        let is_missing = |part: &&Part| needed.contains(part) && !installed.contains(part);
        PARTS.into_iter().filter(is_missing).collect()
    }

    /// What messages call the `missing` parts, as in "Python with NumPy and Numba".
    pub fn title(&self, missing: &[&Part]) -> String {
        let mut titles = Vec::new();
        for package in &self.packages {
            let parts = package.parts(self.torch);
            if parts.iter().any(|part| missing.contains(part)) {
                titles.push(package.title());
            }
        }
        match titles.split_last() {
            None => "Python".into(),
            Some((only, [])) => format!("Python with {only}"),
            Some((last, others)) => format!("Python with {} and {last}", others.join(", ")),
        }
    }
}

fn cannot_install(name: &str) -> Error {
    Error::machine(
        format!("the runner cannot install the Python package `{name}`"),
        "install it into a Python of your own, and name that with `python.interpreter` in \
         course.toml",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(names: &[&str], torch: TorchBuild) -> Plan {
        let names = names.iter().map(|name| name.to_string()).collect();
        Plan::new(&names, torch).unwrap()
    }

    fn missing(plan: &Plan, installed: &[&Part]) -> Vec<&'static str> {
        let parts = plan.missing_parts(installed);
        parts.iter().map(|part| part.name).collect()
    }

    #[test]
    fn only_what_is_needed_and_missing_is_installed() {
        assert_eq!(missing(&plan(&[], TorchBuild::Cpu), &[]), ["python"]);

        let cupy = plan(&["cupy"], TorchBuild::Cpu);
        assert_eq!(missing(&cupy, &[]), ["python", "nvrtc", "cupy"]);
        assert_eq!(missing(&cupy, &[&PYTHON, &NVRTC, &NUMBA]), ["cupy"]);
        assert!(missing(&cupy, &[&PYTHON, &NVRTC, &CUPY]).is_empty());
    }

    #[test]
    fn triton_brings_the_build_of_torch_that_is_asked_for() {
        let on_cpu = plan(&["triton"], TorchBuild::Cpu);
        assert_eq!(missing(&on_cpu, &[&PYTHON]), ["cpu-torch", "triton"]);

        let on_gpu = missing(&plan(&["triton"], TorchBuild::Cuda), &[]);
        assert!(on_gpu.contains(&"cuda-torch"));
        assert!(!on_gpu.contains(&"cpu-torch"));
    }

    #[test]
    fn only_torch_needs_a_second_environment_for_a_gpu() {
        let without_torch = plan(&["pycuda", "numba"], TorchBuild::Cuda);
        assert_eq!(without_torch.torch, TorchBuild::Cpu);
        let with_torch = plan(&["pycuda", "torch"], TorchBuild::Cuda);
        assert_eq!(with_torch.torch, TorchBuild::Cuda);
    }

    #[test]
    fn the_title_names_the_packages_that_are_missing() {
        let plan = plan(&["numba", "pycuda"], TorchBuild::Cpu);
        let all = plan.missing_parts(&[]);
        assert_eq!(plan.title(&all), "Python with NumPy, PyCUDA and Numba");
        assert_eq!(plan.title(&[&PYCUDA]), "Python with PyCUDA");
    }

    #[test]
    fn an_unknown_package_is_refused_by_name() {
        assert!(can_install("torch"));
        assert!(!can_install("scipy"));
        let refused = Plan::new(&BTreeSet::from(["scipy".into()]), TorchBuild::Cpu);
        assert!(refused.is_err_and(|error| error.message.contains("`scipy`")));
    }
}
