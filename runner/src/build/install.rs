//! Installs NVIDIA's wheels of the CUDA toolkit into the user's cache.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::machine::process::ProcessGroup;

pub const VERSION: &str = "13.0.2";
const COMPONENTS: &str = "nvcc,cudart,cccl,cublas,curand,crt,nvvm,nvtx,profiler,cupti";
const NVCC: &str = "nvidia/cu13/bin/nvcc";

pub fn toolkits() -> Result<PathBuf> {
    Ok(folders::cache()?.join("toolkits"))
}

/// Where nvcc is once installed.
pub fn nvcc() -> Result<PathBuf> {
    Ok(toolkits()?.join(VERSION).join(NVCC))
}

/// The folder appears whole or not at all, so an interrupted install is never used.
pub fn install(observer: Observer) -> Result<PathBuf> {
    let toolkits = toolkits()?;
    let (target, partial) = (toolkits.join(VERSION), toolkits.join("partial"));
    fs::create_dir_all(&toolkits).or_cannot_write(&toolkits)?;
    let _lock = Lock::at(&toolkits.join("install.lock"), "another runner is installing the CUDA toolkit", observer)?;
    if target.join(NVCC).is_file() {
        return nvcc();
    }
    observer(Event::InstallingToolkit { version: VERSION, into: &target });
    for left_over in [&partial, &target].into_iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(left_over).or_cannot_write(left_over)?;
    }
    let downloads = folders::scratch_in(&partial)?;
    let unpacked = partial.join("unpacked");

    let mut pip = Command::new("python3");
    // With -I, a `pip.py` in the course's folder is not taken for pip.
    pip.args([
        "-I",
        "-m",
        "pip",
        "install",
        "--only-binary=:all:",
        "--no-input",
        "--no-compile",
        "--no-cache-dir",
        "--progress-bar=off",
        "--target",
    ]);
    pip.arg(&unpacked).arg(format!("cuda-toolkit[{COMPONENTS}]=={VERSION}"));
    pip.stdin(Stdio::null()).env("TMPDIR", downloads.path()).env("PIP_USER", "0").env("PIP_REQUIRE_VIRTUALENV", "0");
    let failed = |reason: &str| {
        let help = "it needs python3 with pip, a connection and 2 GB of disk; or put a CUDA toolkit's nvcc on PATH";
        Error::machine(format!("pip could not install the CUDA toolkit: {reason}"), help)
    };
    let mut pip = ProcessGroup::spawn(pip).map_err(|error| failed(&format!("python3: {error}")))?;
    let last_line = |log: String| {
        log.lines()
            .map(str::trim)
            .rfind(|line| !line.is_empty() && !line.starts_with("[notice]"))
            .unwrap_or_default()
            .to_owned()
    };
    while !pip.ends_within(Duration::from_millis(200)) {
        observer(Event::InstallProgress(&last_line(pip.log())));
    }
    let installed = match pip.finish() {
        Ok(status) if status.success() && unpacked.join(NVCC).is_file() => {
            fs::rename(&unpacked, &target).or_cannot_write(&target)
        }
        _ => Err(failed(&last_line(pip.log()))),
    };
    let _ = fs::remove_dir_all(&partial);
    installed?;
    observer(Event::InstalledToolkit);
    nvcc()
}
