//! Compiles a program of the staff's with rustc.
//!
//! The staff's file is the crate's root, so its lines, attributes and modules are as it has them.
//! One line at its end adds the glue as a module.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use super::glue;
use super::layout::ProgramLayout;
use crate::array::ElementType;
use crate::build::cache::{BuildCache, BuildInputs, BuiltFile};
use crate::build::compile::supervise;
use crate::build::confinement::Confinement;
use crate::build::text_file::write_file;
use crate::build::tool_output::tool_output;
use crate::build::tools::Tools;
use crate::error::{Error, Result};
use crate::lines::SOURCE_FOLDER;
use crate::machine::process::FinishedProcess;
use crate::sandbox;
use crate::spec::StaffProgram;

const FLAGS: [&str; 9] = [
    "--edition=2021",
    "--crate-type=cdylib",
    "--crate-name=program",
    "-Copt-level=3",
    "-Cpanic=abort",
    "-Cstrip=debuginfo",
    "-Clinker=gcc",
    "-Awarnings",
    "-Dunsafe_code",
];

const GLUE_FILE: &str = "runner_glue.rs";
const GLUE_MODULE: &str = "\n#[allow(unsafe_code)] mod runner_glue;\n";
const LIBRARY: &str = "../library.so";

const INSTALL_HELP: &str = "this task has code of the staff's in Rust: install Rust with rustup, \
    or name a rustc in the variable RUSTC";

/// The path of the program's library, or else the compiler's run that refused it.
///
/// The key leaves rustc's version out, so a cached library needs no rustc: safe Rust means the same
/// to all of them. The version of g++ stands for the C library that it is linked against.
pub fn build(
    program: &StaffProgram,
    generic: ElementType,
    tools: &Tools,
    confinement: Confinement,
) -> Result<Result<PathBuf, FinishedProcess>> {
    let layout = ProgramLayout::of(program);
    let glue = glue::rust(program, generic);
    let mut decisive = vec![env::consts::ARCH, tools.host_version()?, &glue];
    decisive.extend(FLAGS);
    decisive.extend(program.flags.iter().map(String::as_str));
    let key = layout.key(&decisive);

    let cache = BuildCache::open()?;
    if let Some(library) = cache.get(&key, &program.source.path) {
        return Ok(Ok(library.path));
    }

    let began = SystemTime::now();
    let scratch = cache.scratch()?;
    let folder = scratch.path().join(SOURCE_FOLDER);
    let source = folder.join(layout.source());
    layout.write_into(&folder)?;
    write_file(&source.with_file_name(GLUE_FILE), glue.as_bytes())?;
    let root = [&program.source.bytes, GLUE_MODULE.as_bytes()].concat();
    write_file(&source, &root)?;

    let rustc = Rustc::find(confinement)?;
    let finished = rustc.compile(&folder, &layout.source(), &program.flags)?;
    if !finished.succeeded() {
        rustc.require_working(&folder)?;
        return Ok(Err(finished));
    }
    let built = BuiltFile {
        path: folder.join(LIBRARY),
        inputs: BuildInputs::default(),
        metadata: String::new(),
        began,
    };
    Ok(Ok(cache.put(&key, built)?.path))
}

/// The compiler itself. rustup's launcher would need the home folder, which the sandbox hides.
struct Rustc {
    executable: PathBuf,
    confinement: Confinement,
}

impl Rustc {
    fn find(confinement: Confinement) -> Result<Self> {
        let launcher = env::var_os("RUSTC").unwrap_or("rustc".into());
        let sysroot = tool_output(Path::new(&launcher), "--print=sysroot").map_err(|reason| {
            Error::machine(format!("cannot run rustc: {reason}"), INSTALL_HELP)
        })?;
        // rustup may say what it is installing first.
        let sysroot = Path::new(sysroot.lines().last().unwrap_or_default());

        let mut confinement = confinement.with_compilers(None, &[]);
        let sandbox = confinement.sandbox.for_compiling();
        confinement.sandbox = sandbox.reading(sandbox::installation(sysroot));
        Ok(Self {
            executable: sysroot.join("bin/rustc"),
            confinement,
        })
    }

    fn compile(&self, folder: &Path, source: &str, flags: &[String]) -> Result<FinishedProcess> {
        let mut command = Command::new(&self.executable);
        command.args(FLAGS).args(flags);
        command.args(["-o", LIBRARY, source]).current_dir(folder);

        let scratch = folder.parent().unwrap_or(folder);
        let job = self.confinement.sandbox.confine(&command, scratch);
        Ok(supervise(job, self.confinement.time_limit, folder)?)
    }

    /// A compiler that cannot build the glue alone says nothing of the program.
    fn require_working(&self, folder: &Path) -> Result<()> {
        const TRIAL: &str = "runner_trial.rs";
        write_file(&folder.join(TRIAL), GLUE_MODULE.as_bytes())?;
        write_file(&folder.join(GLUE_FILE), glue::rust_trial().as_bytes())?;
        let finished = self.compile(folder, TRIAL, &[])?;
        if finished.succeeded() {
            return Ok(());
        }
        let reason = finished.log.lines().next().unwrap_or_default();
        let message = format!("rustc fails on the runner's own code: {reason}");
        Err(Error::machine(message, INSTALL_HELP))
    }
}
