//! The Python packages that a course promises and the runner can install: what `doctor` says of
//! them, and installing them ahead of any submission.

use std::collections::BTreeSet;

use crate::backend::DeviceChoice;
use crate::build::{self, Installer, Toolkit, TorchBuild};
use crate::course::Course;
use crate::error::Result;
use crate::gpu::{self, Probed};
use crate::report::numbers;
use crate::spec::{Language, Task};

/// The promised packages that the runner installs when a submission to one of `tasks` needs them.
pub(super) fn installable(course: &Course, tasks: &[Task]) -> BTreeSet<String> {
    let python = course.python();
    let mut entries = tasks.iter().flat_map(|task| &task.entries);
    let takes_python = entries.any(|entry| entry.language == Language::Python);
    if python.is_named || !takes_python {
        return BTreeSet::new();
    }
    let promised = python.packages.into_iter();
    promised.filter(|name| build::can_install(name)).collect()
}

/// Installs all that a Python submission to one of `tasks` could need on `device`, so that it can
/// be checked with no connection.
pub fn install_promised_packages(
    course: &Course,
    tasks: &[Task],
    device: DeviceChoice,
    installer: Installer,
    toolkit: &Toolkit,
) -> Result<()> {
    let packages = installable(course, tasks);
    // Outside a course, nobody has promised gigabytes of packages.
    if packages.is_empty() || !course.exists {
        return Ok(());
    }
    // A machine with a GPU uses the emulator too.
    build::ensure_interpreter(&packages, TorchBuild::Cpu, installer, toolkit)?;
    if may_use_gpu(course, device) {
        build::ensure_interpreter(&packages, TorchBuild::Cuda, installer, toolkit)?;
    }
    Ok(())
}

fn may_use_gpu(course: &Course, device: DeviceChoice) -> bool {
    match device {
        // A cluster's login node has no GPU, and fills the cache for nodes that have one.
        DeviceChoice::Gpu => true,
        DeviceChoice::Emulator => false,
        DeviceChoice::Auto if course.is_emulated() => false,
        DeviceChoice::Auto => match gpu::probe() {
            Ok(probed) => matches!(probed, Probed::Gpu(_)),
            Err(error) => {
                tracing::debug!("installing for a GPU that does not work now: {error}");
                true
            }
        },
    }
}

/// What the runner's own Python has of some packages.
pub(super) struct Availability {
    installed: Vec<String>,
    missing: Vec<String>,
    /// How much installing the missing ones downloads.
    bytes: u64,
}

impl Availability {
    pub(super) fn of(packages: &BTreeSet<String>, torch: TorchBuild) -> Result<Self> {
        let mut installed = Vec::new();
        let mut missing = Vec::new();
        for package in packages {
            let alone = BTreeSet::from([package.clone()]);
            match build::installed_interpreter(&alone, torch)? {
                Some(_) => installed.push(package.clone()),
                None => missing.push(package.clone()),
            }
        }
        let bytes = build::bytes_to_download(&missing.iter().cloned().collect(), torch)?;
        Ok(Self {
            installed,
            missing,
            bytes,
        })
    }

    /// Says which packages are there, and which would be downloaded.
    pub(super) fn describe(&self) -> String {
        let mut clauses = Vec::new();
        if !self.installed.is_empty() {
            clauses.push(format!("has installed {}", self.installed.join(", ")));
        }
        if !self.missing.is_empty() {
            clauses.push(format!(
                "installs {} when a submission needs one ({} for all)",
                self.missing.join(", "),
                numbers::bytes(self.bytes)
            ));
        }
        format!("the runner {}", clauses.join(", and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(installed: &[&str], missing: &[&str]) -> String {
        let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let availability = Availability {
            installed: names(installed),
            missing: names(missing),
            bytes: 62_000_000,
        };
        availability.describe()
    }

    #[test]
    fn only_what_is_missing_has_a_size() {
        assert_eq!(
            described(&["numba", "numpy"], &[]),
            "the runner has installed numba, numpy"
        );
        assert_eq!(
            described(&["numpy"], &["pycuda"]),
            "the runner has installed numpy, and installs pycuda when a submission needs one \
             (62 MB for all)"
        );
    }
}
