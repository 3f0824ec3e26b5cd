//! What an emulated build links in place of the toolkit's libraries.

use super::cache::{Cache, Cached};
use super::symbols::Symbols;
use super::{Compiler, build_glue};
use crate::emulator;
use crate::error::Result;
use crate::outcome::Halt;

macro_rules! source {
    ($name:literal) => {
        (
            concat!("runner_", $name),
            include_str!(concat!("../../glue/emulator/", $name)),
        )
    };
}

const INTERFACE: (&str, &str) = source!("interface.h");
/// The first of each is the one to compile.
const RUNTIME: [(&str, &str); 7] = [
    source!("runtime.cpp"),
    INTERFACE,
    source!("errors.h"),
    source!("card.h"),
    source!("kernels.h"),
    source!("memory.h"),
    source!("streams.h"),
];
const BLAS: [(&str, &str); 2] = [source!("blas.cpp"), INTERFACE];

fn compile(cache: &Cache, compiler: &Compiler, files: &[(&str, &str)]) -> Result<Cached> {
    build_glue(
        cache,
        compiler,
        &Vec::from_iter(files.iter().map(|&(name, text)| (name.into(), text.into()))),
    )
}

/// Stands for all of its sources.
pub fn texts() -> impl Iterator<Item = &'static [u8]> {
    RUNTIME.iter().chain(&BLAS).map(|(_, text)| text.as_bytes())
}

pub fn runtime(cache: &Cache, compiler: &Compiler) -> Result<Cached> {
    compile(cache, compiler, &RUNTIME)
}

/// The objects that define each function of the toolkit's that `source` uses.
pub fn objects(cache: &Cache, compiler: &Compiler, source: &Symbols) -> Result<Vec<Cached>, Halt> {
    if source.needs_device_link() {
        return Err(emulator::lacking("separate compilation, which `-rdc` asks for").into());
    }
    let mut objects = vec![runtime(cache, compiler)?];
    if source
        .toolkit_functions()
        .any(|name| name.starts_with("cublas"))
    {
        objects.push(compile(cache, compiler, &BLAS)?);
    }
    let present = objects
        .iter()
        .map(|object| Symbols::read(&object.path))
        .collect::<Result<Vec<_>>>()?;
    let lacking = source
        .toolkit_functions()
        .filter(|name| !present.iter().any(|object| object.defines(name)));
    let stubs: String = lacking
        .map(|name| format!("RUNNER_LACKS({name})\n"))
        .collect();
    if !stubs.is_empty() {
        let text = format!("#include \"{}\"\n{stubs}", INTERFACE.0);
        objects.push(compile(
            cache,
            compiler,
            &[("runner_lacking.cpp", &text), INTERFACE],
        )?);
    }
    Ok(objects)
}
