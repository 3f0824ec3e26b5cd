//! The command lines of g++ and nvcc.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::cuda::{CudaRuntime, CudaSetup};
use super::error::BuildError;
use super::supervision;
use crate::build::confinement::{self, Confinement, HOST_COMPILERS};
use crate::build::diagnosis::standard_headers::HeaderSet;
use crate::build::tool_output::tool_output;
use crate::build::toolkit::Toolkit;
use crate::build::toolkit::libraries::{self, CudaLibrary};
use crate::error::{Error, IoContext, Result};
use crate::machine::process::FinishedProcess;
use crate::machine::{capacity, folders};
use crate::{hash, sandbox};

const GXX: &str = "g++";

/// The flags that both g++ and nvcc get.
const LANGUAGE_FLAGS: [&str; 2] = ["-std=c++17", "-O3"];

/// The flags for host code, which nvcc passes on.
const HOST_FLAGS: [&str; 5] = [
    "-fopenmp",
    // Otherwise a plain `char` is unsigned on arm64, and one source would give two answers.
    "-fsigned-char",
    // This gives a crash its line, and changes no code.
    "-g1",
    // These make a shared library's code as fast as a program's, and as self-contained: a global
    // named `err` or `time` is not bound to the C library's.
    "-fPIC",
    "-fno-semantic-interposition",
];

/// The warnings of g++ that can explain a wrong answer.
const WARNINGS: [&str; 4] = [
    "uninitialized",
    "maybe-uninitialized",
    "unused-variable",
    "unused-but-set-variable",
];

/// `-zlazy` binds each function at its first call, which shows the runner which ones were called.
const LINKER_FLAGS: [&str; 3] = ["-Bsymbolic", "--no-undefined", "-zlazy"];

/// The emulator needs plain PTX with its source lines. Its shim leaves nothing to be taken from the
/// static runtime, but with no runtime at all nvcc would not link device code.
const EMULATOR_FLAGS: [&str; 3] = ["--no-compress", "-lineinfo", "-cudart=static"];

/// What an object for a GPU needs in order to serve the emulator too. None changes the GPU's code.
/// Two threads compile the two architectures side by side.
const TWIN_FLAGS: [&str; 3] = ["--no-compress", "-lineinfo", "--threads=2"];

/// The options of nvcc that choose the GPUs to build for.
const ARCHITECTURE_OPTIONS: [&str; 6] = [
    "-arch",
    "--gpu-architecture",
    "-code",
    "--gpu-code",
    "-gencode",
    "--generate-code",
];

const ADDRESS_SANITIZER_FLAGS: [&str; 2] = ["-fsanitize=address", "-O1"];

/// The variables that change what the compilers make, without appearing on a command line.
const COMPILER_VARIABLES: [&str; 6] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "NVCC_CCBIN",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
];

/// WSL2 tells the loader of this folder, and not the linker.
const WSL_DRIVER_FOLDER: &str = "/usr/lib/wsl/lib";

/// The first line of `g++ --version`.
pub fn host_version() -> Result<String> {
    let banner = tool_output(Path::new(GXX), "--version").map_err(|reason| {
        Error::machine(
            format!("cannot run g++: {reason}"),
            "install it, for example with `sudo apt install g++`",
        )
    })?;
    Ok(banner.lines().next().unwrap_or_default().into())
}

/// Those of nvcc's `flags` that choose the GPUs to build for.
pub fn architecture_flags<'f>(flags: impl IntoIterator<Item = &'f String>) -> Vec<String> {
    let mut chosen = Vec::new();
    let mut is_value = false;
    for flag in flags {
        let option = flag.split_once('=').map_or(flag.as_str(), |(name, _)| name);
        if is_value || ARCHITECTURE_OPTIONS.contains(&option) {
            chosen.push(flag.clone());
        }
        is_value = ARCHITECTURE_OPTIONS.contains(&flag.as_str());
    }
    chosen
}

/// g++ or nvcc, with the flags and the confinement of one submission's build.
#[derive(Clone)]
pub struct Compiler<'a> {
    /// The compiler's version and its target, for people.
    pub description: String,
    /// What the compiler may read, its own files among them, and how long it may run.
    pub confinement: Confinement,
    /// The toolkit and its target if the compiler is nvcc, and `None` if it is g++.
    pub(super) cuda: Option<CudaSetup<'a>>,
    flags: Vec<String>,
    /// The files and folders that the course's flags and nvcc's variables name.
    paths_in_flags: Vec<PathBuf>,
    /// The processor that host code is built for, which the flags leave unsaid.
    host_target: String,
}

impl<'a> Compiler<'a> {
    /// g++, for this machine's processor. `version` is what [`host_version`] gave.
    pub fn gxx(version: &str, extra_flags: &[String], confinement: Confinement) -> Self {
        let mut flags = Vec::from(LANGUAGE_FLAGS.map(String::from));
        flags.push("-march=native".into());
        flags.extend(HOST_FLAGS.map(String::from));
        for warning in WARNINGS {
            flags.push(format!("-W{warning}"));
            // A course's `-Werror` did not ask for this warning.
            flags.push(format!("-Wno-error={warning}"));
        }
        flags.extend_from_slice(extra_flags);

        Self {
            description: version.into(),
            confinement: confinement.with_compilers(None, extra_flags),
            cuda: None,
            flags,
            paths_in_flags: confinement::paths_in_flags(extra_flags),
            host_target: native_target(),
        }
    }

    /// nvcc, over the g++ of `host_version`.
    pub fn nvcc(
        cuda: CudaSetup<'a>,
        host_version: &str,
        extra_flags: &[String],
        confinement: Confinement,
    ) -> Self {
        let architecture = format!("sm_{}", cuda.architecture);
        let host_flags = HOST_FLAGS.join(",");

        let mut flags = Vec::from(LANGUAGE_FLAGS.map(String::from));
        flags.push(format!("-arch={architecture}"));
        // With no sibling calls, a launch keeps its line when it is the last call of a function.
        flags.push(format!(
            "-Xcompiler={host_flags},-fno-optimize-sibling-calls"
        ));
        // nvcc's own front ends take no notice of the host compiler's `-fsigned-char`.
        if cfg!(target_arch = "aarch64") {
            flags.push("-Xcudafe=--signed_chars".into());
        }
        flags.extend_from_slice(extra_flags);
        if cuda.runtime == CudaRuntime::Emulator {
            flags.extend(EMULATOR_FLAGS.map(String::from));
        }

        let host_target = if extra_flags.iter().any(|flag| flag.contains("native")) {
            native_target()
        } else {
            env::consts::ARCH.into()
        };
        let release = &cuda.toolkit.release;
        Self {
            description: format!("nvcc {release} for {architecture}, {host_version}"),
            confinement: confinement.with_compilers(Some(cuda.toolkit), extra_flags),
            cuda: Some(cuda),
            flags,
            paths_in_flags: confinement::paths_in_flags(extra_flags),
            host_target,
        }
    }

    /// The same compiler, which adds AddressSanitizer's checks.
    pub fn with_address_sanitizer(mut self) -> Self {
        self.flags.extend(ADDRESS_SANITIZER_FLAGS.map(String::from));
        self
    }

    /// The same compiler, whose objects also hold the device code that `emulated` would make.
    /// There is none if the course's flags choose the architectures.
    pub(super) fn also_for(&self, emulated: &Self) -> Option<Self> {
        let own_architecture = self.cuda?.architecture;
        let architecture = emulated.cuda?.architecture;
        // The runner's own `-arch` is always there.
        if architecture_flags(&self.flags).len() > 1 {
            return None;
        }
        let mut both = self.clone();
        both.flags.extend(TWIN_FLAGS.map(String::from));
        if architecture != own_architecture {
            let ptx = format!("compute_{architecture}");
            let flag = format!("-gencode=arch={ptx},code=[sm_{architecture},{ptx}]");
            both.flags.push(flag);
        }
        Some(both)
    }

    /// The real path of AddressSanitizer's own library.
    pub fn address_sanitizer_runtime() -> Result<PathBuf> {
        // The empty path gives the error of a file that does not exist.
        let path = Self::host_library("libasan.so").unwrap_or_default();
        path.canonicalize().or_cannot("find g++'s libasan.so")
    }

    /// The path of the library `file`, if it lies where g++ has the linker search.
    pub fn host_library(file: &str) -> Option<PathBuf> {
        match tool_output(Path::new(GXX), &format!("-print-file-name={file}")) {
            // Of a file that it does not find, g++ prints the bare name.
            Ok(printed) => Some(PathBuf::from(printed.trim())).filter(|path| path.is_absolute()),
            Err(reason) => {
                tracing::debug!("g++ does not say where {file} is: {reason}");
                None
            }
        }
    }

    /// The CUDA toolkit, if the compiler is nvcc.
    pub fn toolkit(&self) -> Option<&'a Toolkit> {
        Some(self.cuda?.toolkit)
    }

    /// Whether the build is for the emulator, and so links its shim.
    pub(super) fn links_shim(&self) -> bool {
        self.cuda
            .is_some_and(|cuda| cuda.runtime == CudaRuntime::Emulator)
    }

    /// The standard headers that this compiler has.
    pub(super) fn standard_headers(&self) -> HeaderSet {
        match self.cuda {
            Some(_) => HeaderSet::HostAndCuda,
            None => HeaderSet::Host,
        }
    }

    /// The toolkit's libraries that a flag such as `-lcufft` asks for.
    pub(super) fn libraries_in_flags(&self) -> impl Iterator<Item = &'static CudaLibrary> {
        self.flags
            .iter()
            .filter_map(|flag| libraries::linked_by(flag))
    }

    /// Whether `file` is one that the course's flags name, or lies in a folder that they name.
    pub(super) fn is_named_in_flags(&self, file: &Path) -> bool {
        self.paths_in_flags
            .iter()
            .any(|path| file.starts_with(path))
    }

    /// The programs, files and folders that every build may use, whatever its source includes.
    pub(super) fn named_paths(&self) -> Vec<PathBuf> {
        let on_path = sandbox::listed_in("PATH");
        let mut paths = Vec::new();
        for name in HOST_COMPILERS {
            paths.extend(folders::first_file_named(name, &on_path));
        }
        paths.extend_from_slice(&self.paths_in_flags);
        paths.extend(sandbox::listed_in("LIBRARY_PATH"));
        // The linker searches this folder without being told.
        paths.push("/usr/local/lib".into());
        if let Some(toolkit) = self.toolkit() {
            paths.push(toolkit.nvcc.clone());
            paths.push(toolkit.libraries.clone());
        }
        paths
    }

    /// A hash of all that decides what this compiler makes, but for the contents of files.
    pub(in crate::build) fn key(&self) -> String {
        // Outside the sandbox, a build may have taken in files that it must not see.
        let is_confined = self.confinement.sandbox.is_complete().to_string();
        let older_driver = format!("{:?}", self.cuda.and_then(|cuda| cuda.older_driver()));
        let variables = COMPILER_VARIABLES.map(|name| env::var_os(name).unwrap_or_default());
        let paths = self.named_paths();

        let mut parts = vec![
            self.description.as_bytes(),
            self.host_target.as_bytes(),
            is_confined.as_bytes(),
            older_driver.as_bytes(),
        ];
        parts.extend(self.flags.iter().map(String::as_bytes));
        parts.extend(variables.iter().map(|value| value.as_encoded_bytes()));
        parts.extend(LINKER_FLAGS.map(str::as_bytes));
        parts.extend(paths.iter().map(|path| path.as_os_str().as_encoded_bytes()));
        hash::of(&parts)
    }

    /// The command that compiles `source` into `object`, and lists its headers in `make_rule`.
    pub(super) fn compile_command(&self, source: &str, object: &str, make_rule: &str) -> Command {
        let mut command = self.command();
        // The source's folder is searched last, so that a student's `time.h` does not replace the
        // system's.
        command.arg(self.for_host_compiler("-idirafter."));
        command.args(["-MD", "-MF", make_rule]);
        command.args(["-c", source, "-o", object]);
        command
    }

    /// A command that compiles `source`, and prints the folders that the compiler searches.
    pub(super) fn verbose_command(&self, source: &str, object: &str) -> Command {
        let mut command = self.command();
        command.arg(self.for_host_compiler("-v"));
        command.args(["-c", source, "-o", object]);
        command
    }

    /// The command that links `objects` into the shared `library`, with further `arguments`.
    pub(super) fn link_command(
        &self,
        objects: &[String],
        arguments: &[String],
        library: &str,
    ) -> Command {
        let mut command = self.command();
        if let Some(toolkit) = self.toolkit() {
            command.arg("-L").arg(&toolkit.libraries);
            command.arg("-L").arg(WSL_DRIVER_FOLDER);
        }
        for flag in LINKER_FLAGS {
            command.args(["-Xlinker", flag]);
        }
        command.args(["-shared", "-o", library]);
        command.args(objects).args(arguments).arg("-ldl");
        command
    }

    /// Runs one of this compiler's commands in the folder `sources`. It can write there, and in the
    /// folder above.
    pub(super) fn run(
        &self,
        mut command: Command,
        sources: &Path,
    ) -> Result<FinishedProcess, BuildError> {
        // The flags go last, where the linker heeds a `-l` among them.
        command.args(&self.flags);
        command.current_dir(sources).env("TMPDIR", "..");

        let scratch = sources.parent().unwrap_or(sources);
        let sandbox = self.confinement.sandbox.clone().for_compiling();
        let job = sandbox.confine(&command, scratch);
        supervision::run(job, self.confinement.time_limit, sources)
    }

    fn command(&self) -> Command {
        match self.toolkit() {
            Some(toolkit) => Command::new(&toolkit.nvcc),
            None => Command::new(GXX),
        }
    }

    /// `flag` as this compiler must be given it, for g++ to get it.
    pub(super) fn for_host_compiler(&self, flag: &str) -> String {
        match self.cuda {
            Some(_) => format!("-Xcompiler={flag}"),
            None => flag.into(),
        }
    }
}

/// What `-march=native` stands for on this machine.
fn native_target() -> String {
    format!("{} {}", capacity::processor(), capacity::instruction_sets())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_that_choose_gpus_are_found_with_their_values() {
        for (flags, expected) in [
            ("-O3 -arch=sm_90 -DN=4", "-arch=sm_90"),
            ("-arch sm_90 -O3", "-arch sm_90"),
            ("-gencode arch=a,code=b -lcublas", "-gencode arch=a,code=b"),
            ("-O3 --use_fast_math", ""),
        ] {
            let flags: Vec<String> = flags.split(' ').map(String::from).collect();
            assert_eq!(architecture_flags(&flags).join(" "), expected);
        }
    }
}
