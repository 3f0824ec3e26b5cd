//! The command lines of g++ and nvcc.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::messages;
use super::toolkit::{Toolkit, ask};
use crate::error::{Error, IoContext, Result};
use crate::machine::process::{self, Finished};
use crate::machine::{capacity, folders};

pub const TIME_LIMIT: Duration = Duration::from_secs(300);

/// The last two make a shared library's code as fast as a program's, and as self-contained: a
/// global named `err` or `time` is not bound to the C library's.
const HOST_FLAGS: [&str; 3] = ["-fopenmp", "-fPIC", "-fno-semantic-interposition"];
const LINKER_FLAGS: [&str; 2] = ["-Bsymbolic", "--no-undefined"];
/// Plain PTX with its source lines, and the lines of the host's calls, the last of a function too.
const EMULATOR_FLAGS: [&str; 4] =
    ["--no-compress", "-lineinfo", "-cudart=none", "-Xcompiler=-g1,-fno-optimize-sibling-calls"];
/// These change what the compilers make without appearing on a command line.
const VARIABLES: [&str; 6] =
    ["CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

pub fn host_version() -> Result<String> {
    match ask(Path::new("g++"), "--version") {
        Ok(banner) => Ok(banner.lines().next().unwrap_or_default().into()),
        Err(reason) => Err(Error::machine(
            format!("cannot run g++: {reason}"),
            "install it, for example with `sudo apt install g++`",
        )),
    }
}

pub struct Compiler<'a> {
    /// `None` for g++.
    pub toolkit: Option<&'a Toolkit>,
    /// The versions, for people.
    pub description: String,
    /// It links the stand-in, not the toolkit's libraries.
    pub emulates: bool,
    flags: Vec<String>,
    /// What the flags leave unsaid about the target.
    target: String,
}

impl<'a> Compiler<'a> {
    pub fn gxx(version: &str, extra_flags: &[String]) -> Self {
        let flags = ["-std=c++17", "-O3", "-march=native"].iter().chain(&HOST_FLAGS).map(ToString::to_string);
        Self {
            toolkit: None,
            description: version.into(),
            emulates: false,
            flags: flags.chain(extra_flags.iter().cloned()).collect(),
            target: native_target(),
        }
    }

    pub fn nvcc(toolkit: &'a Toolkit, host_version: &str, architecture: u32, extra_flags: &[String]) -> Self {
        let flags = [
            "-std=c++17".into(),
            "-O3".into(),
            format!("-arch=sm_{architecture}"),
            format!("-Xcompiler={}", HOST_FLAGS.join(",")),
        ];
        let target = if extra_flags.iter().any(|flag| flag.contains("native")) {
            native_target()
        } else {
            env::consts::ARCH.into()
        };
        let description = format!("nvcc {} for sm_{architecture}, {host_version}", toolkit.release);
        Self { toolkit: Some(toolkit), description, emulates: false, flags: [&flags, extra_flags].concat(), target }
    }

    pub fn for_emulator(mut self) -> Self {
        self.flags.extend(EMULATOR_FLAGS.map(String::from));
        Self { emulates: true, ..self }
    }

    /// Stands for everything but the sources that decides what this compiler makes.
    pub fn key(&self) -> String {
        let variables = VARIABLES.map(|name| env::var(name).unwrap_or_default());
        let location = self.toolkit.map(|toolkit| toolkit.nvcc.display().to_string()).unwrap_or_default();
        let parts = [&self.description, &self.target, &location].into_iter().chain(&self.flags).chain(&variables);
        folders::key(&parts.map(String::as_str).chain(LINKER_FLAGS).map(str::as_bytes).collect::<Vec<_>>())
    }

    /// Paths are relative to `folder`, so messages and objects hold none of this machine's.
    pub fn compile(&self, folder: &Path, source: &str, object: &str, dependencies: &str) -> Result<Finished> {
        // The folder is searched last, so that a student's `time.h` does not replace the system's.
        let own_folder = if self.toolkit.is_some() { "-Xcompiler=-idirafter." } else { "-idirafter." };
        self.run(folder, |command| command.args([own_folder, "-MMD", "-MF", dependencies, "-c", source, "-o", object]))
    }

    pub fn link(&self, folder: &Path, objects: &[String], libraries: &[String], library: &str) -> Result<Finished> {
        self.run(folder, |command| {
            if let Some(toolkit) = self.toolkit {
                command.arg("-L").arg(&toolkit.libraries);
            }
            command
                .args(LINKER_FLAGS.iter().flat_map(|flag| ["-Xlinker", flag]))
                .args(["-shared", "-o", library])
                .args(objects)
                .args(libraries)
        })
    }

    fn run(&self, folder: &Path, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<Finished> {
        let program = self.toolkit.map_or(Path::new("g++"), |toolkit| &toolkit.nvcc);
        let mut command = Command::new(program);
        // The flags go last, where the linker heeds a `-l` among them.
        arguments(&mut command).args(&self.flags).current_dir(folder).env("TMPDIR", "..");
        let finished = process::run(command, TIME_LIMIT).or_cannot(format_args!("run {}", program.display()))?;
        if !finished.succeeded() {
            capacity::require_disk_space(folder)?;
            require_not_starved(&finished)?;
        }
        Ok(finished)
    }
}

/// Lines that start with a space or hold a line number quote the submission, and are not believed.
fn require_not_starved(finished: &Finished) -> Result<()> {
    const SIGNS: [&str; 7] = [
        "memory exhausted",
        "out of memory",
        "Cannot allocate memory",
        "Memory allocation failure",
        "failed to map segment",
        "Killed",
        "died due to signal 9",
    ];
    let mut own_words =
        finished.log.lines().filter(|line| !line.starts_with(' ') && messages::location(line).is_none());
    let said = own_words.find(|line| SIGNS.iter().any(|sign| line.contains(sign)));
    let killed = finished.status.is_some_and(|status| status.signal() == Some(libc::SIGKILL));
    match said.or(killed.then_some("it was killed")) {
        Some(reason) => Err(Error::machine(
            format!("the compiler ran out of memory: {reason}"),
            "close other programs, then try again",
        )),
        None => Ok(()),
    }
}

fn native_target() -> String {
    format!("{} {}", capacity::processor(), capacity::instruction_sets())
}
