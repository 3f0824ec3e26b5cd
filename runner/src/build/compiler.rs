//! The command lines of g++ and nvcc.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::install::{self, Installer};
use super::libraries::{self, Library};
use super::supervision;
use super::toolkit::{Toolkit, WSL_DRIVER_FOLDER, ask};
use crate::error::{Error, IoContext, Result};
use crate::gpu::CudaVersion;
use crate::hash;
use crate::machine::capacity;
use crate::machine::process::FinishedProcess;
use crate::sandbox::{self, Sandbox};

/// `-g1` gives a crash its line, and changes no code. The last two make a shared library's code as fast as a
/// program's, and as self-contained: a global named `err` or `time` is not bound to the C library's.
const HOST_FLAGS: [&str; 4] = ["-fopenmp", "-g1", "-fPIC", "-fno-semantic-interposition"];
/// Warnings that can explain a wrong answer. A course's `-Werror` did not ask for them.
const DOUBTS: [&str; 4] = [
    "uninitialized",
    "maybe-uninitialized",
    "unused-variable",
    "unused-but-set-variable",
];
/// Binding at the first call shows which functions were called.
const LINKER_FLAGS: [&str; 3] = ["-Bsymbolic", "--no-undefined", "-zlazy"];
/// Plain PTX with its source lines.
const EMULATOR_FLAGS: [&str; 3] = ["--no-compress", "-lineinfo", "-cudart=none"];
/// These change what the compilers make without appearing on a command line.
const VARIABLES: [&str; 6] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "NVCC_CCBIN",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
];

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
    /// The files and folders that the course's flags and nvcc's variables name.
    pub(super) paths_in_flags: Vec<PathBuf>,
    /// Only for the pinned toolkit.
    installer: Option<Installer<'a>>,
    /// The GPU's driver, if it is older than the toolkit. It then runs the toolkit's machine code, and not its PTX.
    older_driver: Option<CudaVersion>,
    /// What the flags leave unsaid about the target.
    target: String,
    pub bounds: Confinement,
}

/// What a compiler may read and take.
#[derive(Clone)]
pub struct Confinement {
    pub sandbox: Sandbox,
    pub time_limit: Duration,
}

impl Confinement {
    /// It can read the compilers, and the folders that `flags` name.
    pub fn with_toolchain(self, toolkit: Option<&Toolkit>, flags: &[String]) -> Self {
        let chosen = ["NVCC_CCBIN", "CC", "CXX"]
            .into_iter()
            .filter_map(env::var_os);
        let hosts = ["g++", "gcc"]
            .map(OsString::from)
            .into_iter()
            .chain(chosen)
            .flat_map(sandbox::installations_of);
        let toolkits = toolkit
            .map(|toolkit| sandbox::installation(&toolkit.root))
            .into_iter()
            .flatten();
        let files = hosts
            .chain(toolkits)
            .chain(install::toolkits())
            .chain(paths_in(flags));
        Self {
            sandbox: self.sandbox.reading(files),
            ..self
        }
    }
}

/// With those in the flags that nvcc takes from its variables.
fn paths_in(flags: &[String]) -> Vec<PathBuf> {
    let variables = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"]
        .into_iter()
        .flat_map(env::var);
    let added: Vec<_> = variables
        .flat_map(|flags| shlex::split(&flags))
        .flatten()
        .collect();
    flags
        .iter()
        .chain(&added)
        .flat_map(|flag| flag.split(','))
        .filter_map(path_in)
        .collect()
}

/// As in `-I/a`, `--include-path=/a` or `/a`.
fn path_in(flag: &str) -> Option<PathBuf> {
    const OPTIONS: [&str; 11] = [
        "",
        "@",
        "-I",
        "-L",
        "-B",
        "-T",
        "-isystem",
        "-iquote",
        "-idirafter",
        "-include",
        "-imacros",
    ];
    let (option, path) = flag.split_at(flag.find('/')?);
    let is_option = OPTIONS.contains(&option) || option.ends_with('=');
    (is_option && !option.starts_with("-D")).then(|| path.into())
}

/// The files that run as g++ and as gcc, which is the name that nvcc calls.
fn host_programs() -> Vec<PathBuf> {
    let folders = sandbox::listed_in("PATH");
    let find = |name| {
        folders
            .iter()
            .map(|folder| folder.join(name))
            .find(|program| program.is_file())
    };
    ["g++", "gcc"].into_iter().filter_map(find).collect()
}

impl<'a> Compiler<'a> {
    pub fn gxx(version: &str, extra_flags: &[String], bounds: Confinement) -> Self {
        let warnings = DOUBTS
            .iter()
            .flat_map(|name| [format!("-W{name}"), format!("-Wno-error={name}")]);
        let flags = ["-std=c++17", "-O3", "-march=native"]
            .iter()
            .chain(&HOST_FLAGS)
            .map(ToString::to_string)
            .chain(warnings);
        Self {
            toolkit: None,
            description: version.into(),
            emulates: false,
            flags: flags.chain(extra_flags.iter().cloned()).collect(),
            paths_in_flags: paths_in(extra_flags),
            installer: None,
            older_driver: None,
            target: native_target(),
            bounds: bounds.with_toolchain(None, extra_flags),
        }
    }

    pub fn nvcc(
        toolkit: &'a Toolkit,
        installer: Installer<'a>,
        host_version: &str,
        architecture: u32,
        extra_flags: &[String],
        bounds: Confinement,
    ) -> Self {
        let flags = [
            "-std=c++17".into(),
            "-O3".into(),
            format!("-arch=sm_{architecture}"),
            // A launch keeps its line when it is the last call of a function.
            format!(
                "-Xcompiler={},-fno-optimize-sibling-calls",
                HOST_FLAGS.join(",")
            ),
        ];
        let target = if extra_flags.iter().any(|flag| flag.contains("native")) {
            native_target()
        } else {
            env::consts::ARCH.into()
        };
        let description = format!(
            "nvcc {} for sm_{architecture}, {host_version}",
            toolkit.release
        );
        Self {
            toolkit: Some(toolkit),
            description,
            emulates: false,
            flags: [&flags, extra_flags].concat(),
            paths_in_flags: paths_in(extra_flags),
            installer: toolkit.is_pinned.then_some(installer),
            older_driver: None,
            target,
            bounds: bounds.with_toolchain(Some(toolkit), extra_flags),
        }
    }

    pub fn for_driver(self, driver: CudaVersion) -> Self {
        let is_older = self.toolkit.is_some_and(|toolkit| driver < toolkit.version);
        Self {
            older_driver: is_older.then_some(driver),
            ..self
        }
    }

    pub fn for_emulator(mut self) -> Self {
        self.flags.extend(EMULATOR_FLAGS.map(String::from));
        Self {
            emulates: true,
            ..self
        }
    }

    /// With AddressSanitizer's library, which a process must load before any other.
    pub fn checking_addresses(mut self) -> Result<(Self, PathBuf)> {
        let named = ask(Path::new("g++"), "-print-file-name=libasan.so").unwrap_or_default();
        let runtime = Path::new(named.trim())
            .canonicalize()
            .or_cannot("find g++'s libasan.so")?;
        self.flags
            .extend(["-fsanitize=address", "-O1"].map(String::from));
        Ok((self, runtime))
    }

    pub(super) fn libraries_in_flags(&self) -> impl Iterator<Item = &'static Library> {
        self.flags
            .iter()
            .filter_map(|flag| libraries::linked_by(flag))
    }

    pub(super) fn can_install(&self, library: &Library) -> bool {
        self.installer.is_some() && !library.wheels.is_empty()
    }

    /// The machine's own toolkit is left as it is.
    pub(super) fn install(&self, library: &Library) -> Result<()> {
        self.installer
            .map_or(Ok(()), |installer| installer.add_library(library))
    }

    /// The linker's arguments for code that has NVRTC make PTX, which the driver must then be able to compile.
    pub(super) fn nvrtc_for_driver(&self) -> Result<Vec<String>> {
        let Some((driver, toolkit)) = self.older_driver.zip(self.toolkit) else {
            return Ok(Vec::new());
        };
        let Some(installer) = self.installer else {
            return Err(Error::machine(
                format!(
                    "it has NVRTC make PTX of CUDA {}, and the driver compiles only that of {driver}",
                    toolkit.version
                ),
                format!("update the driver, or set CUDA_HOME to CUDA Toolkit {driver}"),
            ));
        };
        // Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, and holds for the libraries that NVRTC loads.
        let path = format!("-rpath={}", installer.add_oldest_nvrtc()?.display());
        Ok(["-Xlinker", "--disable-new-dtags", "-Xlinker", &path]
            .map(String::from)
            .into())
    }

    /// Stands for all that decides what this compiler makes, but for the contents of files.
    pub fn key(&self) -> String {
        let variables = VARIABLES.map(|name| env::var(name).unwrap_or_default());
        // Outside the sandbox, a build may have taken in files that it must not see.
        let confined = self.bounds.sandbox.is_complete().to_string();
        let paths = self.named_paths();
        let driver = format!("{:?}", self.older_driver);
        let texts = [&self.description, &self.target, &confined, &driver]
            .into_iter()
            .chain(&self.flags)
            .chain(&variables);
        let mut parts: Vec<_> = texts.map(String::as_bytes).collect();
        parts.extend(LINKER_FLAGS.map(str::as_bytes));
        parts.extend(paths.iter().map(|path| path.as_os_str().as_encoded_bytes()));
        hash::of(&parts)
    }

    /// The programs, files and folders that every build may use, whatever its source includes.
    pub(super) fn named_paths(&self) -> Vec<PathBuf> {
        let mut paths = [
            host_programs(),
            self.paths_in_flags.clone(),
            sandbox::listed_in("LIBRARY_PATH"),
        ]
        .concat();
        // The linker searches it without being told.
        paths.push("/usr/local/lib".into());
        if let Some(toolkit) = self.toolkit {
            paths.extend([toolkit.nvcc.clone(), toolkit.libraries.clone()]);
        }
        paths
    }

    /// Paths are relative to `folder`, so messages and objects hold none of this machine's.
    pub fn compile(
        &self,
        folder: &Path,
        source: &str,
        object: &str,
        dependencies: &str,
    ) -> Result<FinishedProcess> {
        // The folder is searched last, so that a student's `time.h` does not replace the system's.
        let own_folder = self.for_host("-idirafter.");
        self.run(folder, |command| {
            command.args([
                &own_folder,
                "-MD",
                "-MF",
                dependencies,
                "-c",
                source,
                "-o",
                object,
            ])
        })
    }

    /// The log then lists the folders that the compiler searches.
    pub(super) fn compile_verbosely(
        &self,
        folder: &Path,
        source: &str,
        object: &str,
    ) -> Result<FinishedProcess> {
        self.run(folder, |command| {
            command.args([&self.for_host("-v"), "-c", source, "-o", object])
        })
    }

    fn for_host(&self, flag: &str) -> String {
        if self.toolkit.is_some() {
            format!("-Xcompiler={flag}")
        } else {
            flag.into()
        }
    }

    pub fn link(
        &self,
        folder: &Path,
        objects: &[String],
        arguments: &[String],
        library: &str,
    ) -> Result<FinishedProcess> {
        self.run(folder, |command| {
            if let Some(toolkit) = self.toolkit {
                command
                    .arg("-L")
                    .arg(&toolkit.libraries)
                    .args(["-L", WSL_DRIVER_FOLDER]);
            }
            command
                .args(LINKER_FLAGS.iter().flat_map(|flag| ["-Xlinker", flag]))
                .args(["-shared", "-o", library])
                .args(objects)
                .args(arguments)
                .arg("-ldl")
        })
    }

    fn run(
        &self,
        folder: &Path,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<FinishedProcess> {
        let program = self
            .toolkit
            .map_or(Path::new("g++"), |toolkit| &toolkit.nvcc);
        let mut command = Command::new(program);
        // The flags go last, where the linker heeds a `-l` among them.
        arguments(&mut command)
            .args(&self.flags)
            .current_dir(folder)
            .env("TMPDIR", "..");
        let job = self
            .bounds
            .sandbox
            .clone()
            .for_compiling()
            .confine(&command, folder.parent().unwrap_or(folder));
        supervision::run(job, self.bounds.time_limit, folder)
    }
}

fn native_target() -> String {
    format!("{} {}", capacity::processor(), capacity::instruction_sets())
}
