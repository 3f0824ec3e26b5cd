//! The command lines of g++ and nvcc.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::toolkit::{Toolkit, ask};
use super::{install, messages};
use crate::error::{Error, IoContext, Result};
use crate::hash;
use crate::machine::capacity;
use crate::machine::process::{self, Finished};
use crate::sandbox::{self, Sandbox, confine};

/// `-g1` gives a crash its line, and changes no code. The last two make a shared library's code as fast as a
/// program's, and as self-contained: a global named `err` or `time` is not bound to the C library's.
const HOST_FLAGS: [&str; 4] = ["-fopenmp", "-g1", "-fPIC", "-fno-semantic-interposition"];
/// Warnings that can explain a wrong answer. A course's `-Werror` did not ask for them.
const DOUBTS: [&str; 4] = ["uninitialized", "maybe-uninitialized", "unused-variable", "unused-but-set-variable"];
/// Binding at the first call shows which functions were called.
const LINKER_FLAGS: [&str; 3] = ["-Bsymbolic", "--no-undefined", "-zlazy"];
/// Plain PTX with its source lines.
const EMULATOR_FLAGS: [&str; 3] = ["--no-compress", "-lineinfo", "-cudart=none"];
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
    pub bounds: Bounds,
}

/// What a compiler may read and take.
#[derive(Clone)]
pub struct Bounds {
    pub sandbox: Sandbox,
    pub time_limit: Duration,
}

impl Bounds {
    /// It can read the compilers, and the folders that `flags` name.
    pub fn with_toolchain(self, toolkit: Option<&Toolkit>, flags: &[String]) -> Self {
        let chosen = ["NVCC_CCBIN", "CC", "CXX"].into_iter().filter_map(env::var_os);
        let hosts = ["g++", "gcc"].map(OsString::from).into_iter().chain(chosen).flat_map(sandbox::installations_of);
        let toolkits = toolkit.map(|toolkit| sandbox::installation(&toolkit.root)).into_iter().flatten();
        let added = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].into_iter().flat_map(env::var);
        let added: Vec<_> = added.flat_map(|flags| shlex::split(&flags)).flatten().collect();
        let named = flags.iter().chain(&added).flat_map(|flag| flag.split(',')).filter_map(path_in);
        let files = hosts.chain(toolkits).chain(install::toolkits()).chain(named);
        Self { sandbox: self.sandbox.reading(files), ..self }
    }
}

/// As in `-I/a`, `--include-path=/a` or `/a`.
fn path_in(flag: &str) -> Option<PathBuf> {
    let (option, path) = flag.split_at(flag.find('/')?);
    let is_option = ["", "-I", "-L", "-B", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"]
        .contains(&option)
        || option.ends_with('=');
    (is_option && !option.starts_with("-D")).then(|| path.into())
}

impl<'a> Compiler<'a> {
    pub fn gxx(version: &str, extra_flags: &[String], bounds: Bounds) -> Self {
        let warnings = DOUBTS.iter().flat_map(|name| [format!("-W{name}"), format!("-Wno-error={name}")]);
        let flags =
            ["-std=c++17", "-O3", "-march=native"].iter().chain(&HOST_FLAGS).map(ToString::to_string).chain(warnings);
        Self {
            toolkit: None,
            description: version.into(),
            emulates: false,
            flags: flags.chain(extra_flags.iter().cloned()).collect(),
            target: native_target(),
            bounds: bounds.with_toolchain(None, extra_flags),
        }
    }

    pub fn nvcc(
        toolkit: &'a Toolkit,
        host_version: &str,
        architecture: u32,
        extra_flags: &[String],
        bounds: Bounds,
    ) -> Self {
        let flags = [
            "-std=c++17".into(),
            "-O3".into(),
            format!("-arch=sm_{architecture}"),
            // A launch keeps its line when it is the last call of a function.
            format!("-Xcompiler={},-fno-optimize-sibling-calls", HOST_FLAGS.join(",")),
        ];
        let target = if extra_flags.iter().any(|flag| flag.contains("native")) {
            native_target()
        } else {
            env::consts::ARCH.into()
        };
        let description = format!("nvcc {} for sm_{architecture}, {host_version}", toolkit.release);
        let (flags, bounds) = ([&flags, extra_flags].concat(), bounds.with_toolchain(Some(toolkit), extra_flags));
        Self { toolkit: Some(toolkit), description, emulates: false, flags, target, bounds }
    }

    pub fn for_emulator(mut self) -> Self {
        self.flags.extend(EMULATOR_FLAGS.map(String::from));
        Self { emulates: true, ..self }
    }

    /// With AddressSanitizer's library, which a process must load before any other.
    pub fn checking_addresses(mut self) -> Result<(Self, PathBuf)> {
        let named = ask(Path::new("g++"), "-print-file-name=libasan.so").unwrap_or_default();
        let runtime = Path::new(named.trim()).canonicalize().or_cannot("find g++'s libasan.so")?;
        self.flags.extend(["-fsanitize=address", "-O1"].map(String::from));
        Ok((self, runtime))
    }

    /// Stands for everything but the sources that decides what this compiler makes.
    pub fn key(&self) -> String {
        let variables = VARIABLES.map(|name| env::var(name).unwrap_or_default());
        let location = self.toolkit.map(|toolkit| toolkit.nvcc.display().to_string()).unwrap_or_default();
        // Outside the sandbox, a build may have taken in files that it must not see.
        let confined = self.bounds.sandbox.is_whole().to_string();
        let parts =
            [&self.description, &self.target, &location, &confined].into_iter().chain(&self.flags).chain(&variables);
        hash::of(&parts.map(String::as_str).chain(LINKER_FLAGS).map(str::as_bytes).collect::<Vec<_>>())
    }

    /// Paths are relative to `folder`, so messages and objects hold none of this machine's.
    pub fn compile(&self, folder: &Path, source: &str, object: &str, dependencies: &str) -> Result<Finished> {
        // The folder is searched last, so that a student's `time.h` does not replace the system's.
        let own_folder = if self.toolkit.is_some() { "-Xcompiler=-idirafter." } else { "-idirafter." };
        self.run(folder, |command| command.args([own_folder, "-MMD", "-MF", dependencies, "-c", source, "-o", object]))
    }

    pub fn link(&self, folder: &Path, objects: &[String], arguments: &[String], library: &str) -> Result<Finished> {
        self.run(folder, |command| {
            if let Some(toolkit) = self.toolkit {
                command.arg("-L").arg(&toolkit.libraries);
            }
            command
                .args(LINKER_FLAGS.iter().flat_map(|flag| ["-Xlinker", flag]))
                .args(["-shared", "-o", library])
                .args(objects)
                .args(arguments)
                .arg("-ldl")
        })
    }

    fn run(&self, folder: &Path, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<Finished> {
        let program = self.toolkit.map_or(Path::new("g++"), |toolkit| &toolkit.nvcc);
        let mut command = Command::new(program);
        // The flags go last, where the linker heeds a `-l` among them.
        arguments(&mut command).args(&self.flags).current_dir(folder).env("TMPDIR", "..");
        let job = self.bounds.sandbox.clone().for_compiling().confine(&command, folder.parent().unwrap_or(folder));
        let finished =
            process::run(job, self.bounds.time_limit).or_cannot(format_args!("run {}", program.display()))?;
        if finished.status.is_some_and(|status| status.code() == Some(confine::FAILED)) {
            return Err(Error::machine(
                finished.log.trim(),
                "root has no special rights in the sandbox, so the cache and the compiler must not lie in another user's closed folder",
            ));
        }
        if !finished.succeeded() && finished.excess.is_none() {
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
