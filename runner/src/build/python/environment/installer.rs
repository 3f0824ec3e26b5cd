//! Finds the environment for a set of packages, and adds to it the parts that it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::layout::{self, Environment};
use super::pins::{PYTHON, Part, RATTLER_BYTES, Source};
use super::plan::{Plan, TorchBuild};
use super::setup::Setup;
use super::{conda, pycuda, wheels};
use crate::build::toolkit::{Installer, Toolkit, pip};
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::folders;
use crate::machine::lock::Lock;

const COMPILE_SCRIPT: &str = include_str!("../../../../glue/python/runner_bytecode.py");

/// With this file in its prefix, Python ignores the packages in the user's home folder, which would
/// come before the pinned ones.
const ISOLATION_FILE: &str = "pyvenv.cfg";
const ISOLATION: &str = "include-system-site-packages = false\n";

/// The interpreter of the runner's environment, if that has all `packages` already. This starts no
/// program.
pub fn installed_interpreter(
    packages: &BTreeSet<String>,
    torch: TorchBuild,
) -> Result<Option<PathBuf>> {
    let request = Request::new(packages, torch)?;
    if !request.missing_parts()?.is_empty() {
        return Ok(None);
    }
    Ok(Some(request.environment.interpreter()))
}

/// How much [`ensure_interpreter`] would download now.
pub fn bytes_to_download(packages: &BTreeSet<String>, torch: TorchBuild) -> Result<u64> {
    let missing = Request::new(packages, torch)?.missing_parts()?;
    Ok(download_size(&missing))
}

/// The interpreter of the runner's environment, into which whatever it lacks of `packages` is
/// installed first. PyCUDA is compiled with the headers of `toolkit`.
pub fn ensure_interpreter(
    packages: &BTreeSet<String>,
    torch: TorchBuild,
    installer: Installer,
    toolkit: &Toolkit,
) -> Result<PathBuf> {
    // Without these, a whole class would wait for the same connection to time out, one by one.
    static FAILURES: Mutex<Failures> = Mutex::new(BTreeMap::new());

    let request = Request::new(packages, torch)?;
    let missing = request.missing_parts()?;
    if missing.is_empty() {
        return Ok(request.environment.interpreter());
    }
    if installer.offline {
        let title = request.plan.title(&missing);
        return Err(Error::machine(
            format!("it needs {title}, and --offline forbids installing that"),
            "run once without --offline, or name a Python that has it with `python.interpreter` \
             in course.toml",
        ));
    }

    let mut failures = FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
    request.install(toolkit, &mut failures, installer.observer)?;
    Ok(request.environment.interpreter())
}

/// Why parts could not be installed in this run, by their names.
type Failures = BTreeMap<&'static str, Error>;

/// A set of packages, and the environment that is to hold them.
struct Request {
    plan: Plan,
    environment: Environment,
}

impl Request {
    fn new(packages: &BTreeSet<String>, torch: TorchBuild) -> Result<Self> {
        let plan = Plan::new(packages, torch)?;
        let environment = Environment::of(plan.torch)?;
        Ok(Self { plan, environment })
    }

    fn missing_parts(&self) -> Result<Vec<&'static Part>> {
        let installed = self.environment.installed_parts()?;
        Ok(self.plan.missing_parts(&installed))
    }

    fn install(
        &self,
        toolkit: &Toolkit,
        failures: &mut Failures,
        observer: Observer,
    ) -> Result<()> {
        // Another runner may have installed them while this one waited for the lock.
        let _lock = lock(observer)?;
        let missing = self.missing_parts()?;
        if missing.is_empty() {
            return Ok(());
        }
        let title = self.plan.title(&missing);
        if let Some(failure) = missing.iter().find_map(|part| failures.get(part.name)) {
            tracing::debug!("not trying again to install {title}, which failed in this run");
            return Err(failure.clone());
        }

        let bytes = download_size(&missing);
        observer(Event::InstallingLibrary {
            title: &title,
            bytes,
            into: &self.environment.folder,
        });
        let mut setup = Setup::start(&self.environment, &title, bytes, observer)?;
        for part in missing {
            if let Err(failure) = install_part(part, toolkit, &mut setup) {
                failures.insert(part.name, failure.clone());
                return Err(failure);
            }
        }
        drop(setup);
        observer(Event::Installed(&title));
        Ok(())
    }
}

/// What an interrupted install has left of the part is overwritten.
fn install_part(part: &Part, toolkit: &Toolkit, setup: &mut Setup) -> Result<()> {
    let environment = setup.environment;
    tracing::debug!("installing the part `{}` of Python", part.name);
    if part == &PYTHON {
        // No worker can have been started from an environment that lacks this part.
        environment.mark_absent()?;
        pip::remove_folder(&environment.folder)?;
        let isolation_file = environment.folder.join(ISOLATION_FILE);
        folders::write_atomically(&isolation_file, ISOLATION.as_bytes())?;
    }

    match part.source {
        Source::CondaForge => conda::install(part, setup)?,
        Source::Wheels => wheels::install(part, setup)?,
        Source::PyCudaSources => pycuda::install(part, toolkit, setup)?,
    }
    compile_bytecode(setup)?;
    environment.mark_installed(part)
}

/// Workers cannot write bytecode, and each would spend seconds on compiling what it imports.
fn compile_bytecode(setup: &mut Setup) -> Result<()> {
    let mut python = setup.script(&setup.environment.interpreter(), COMPILE_SCRIPT);
    python.arg(setup.environment.modules());
    let help = setup.help("room in the cache");
    setup.run("Python", python, 0, &help)
}

fn download_size(parts: &[&Part]) -> u64 {
    let mut bytes = parts.iter().map(|part| part.bytes).sum();
    if parts.iter().any(|part| part.source == Source::CondaForge) {
        bytes += RATTLER_BYTES;
    }
    bytes
}

fn lock(observer: Observer) -> Result<Lock> {
    let folder = layout::environments_folder()?;
    fs::create_dir_all(&folder).or_cannot_write(&folder)?;
    let reason = "another runner is installing Python packages";
    Lock::at(&folder.join("install.lock"), reason, observer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::python::environment::pins::{CPU_TORCH, TRITON};

    #[test]
    fn the_size_counts_rattler_once_and_only_where_it_is_used() {
        assert_eq!(download_size(&[]), 0);
        assert_eq!(download_size(&[&TRITON]), TRITON.bytes);
        assert_eq!(
            download_size(&[&PYTHON, &CPU_TORCH]),
            PYTHON.bytes + CPU_TORCH.bytes + RATTLER_BYTES
        );
    }
}
