//! Builds a CUDA submission for a GPU and for the emulator, and compiles it only once.
//!
//! Most of nvcc's time goes to the host code, which is the same for both. So one object holds the
//! device code for both architectures, and is linked twice. The emulator thus runs the very PTX
//! that it would get on a machine with no GPU.
//!
//! This only saves time. If anything fails, each library is built by itself, and that build tells
//! of any error.

use std::thread;

use super::compiler::Compiler;
use super::library::{BuiltLibrary, LibraryBuild, joined};
use super::objects::Objects;
use super::shim;
use crate::build::sources::{Sources, included_files};
use crate::hash;
use crate::outcome::Halt;

/// Two libraries that were linked from the same objects.
pub struct TwinLibraries {
    /// The one that runs on the GPU.
    pub for_gpu: BuiltLibrary,
    /// The one that runs on the emulator.
    pub for_emulator: BuiltLibrary,
}

/// Why two libraries cannot share their objects.
enum Obstacle {
    /// The course's flags choose the architectures.
    ArchitectureFlags,
    /// The source includes a header that the emulator has its own version of.
    ShimHeader,
    /// The source has an error, or it has one for one of the architectures.
    NotCompiled,
    /// The device code has a link of its own.
    DeviceLink,
    /// Another step failed.
    Failed(Halt),
}

impl<E: Into<Halt>> From<E> for Obstacle {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Builds `sources` for both compilers at once, or takes both libraries from the cache. Returns
/// `None` if they must be built one by one.
pub fn build_twins(
    sources: &Sources,
    for_gpu: &Compiler,
    for_emulator: &Compiler,
) -> Option<TwinLibraries> {
    let reason = match try_to_build(sources, for_gpu, for_emulator) {
        Ok(twins) => return Some(twins),
        Err(Obstacle::ArchitectureFlags) => "the flags choose the architectures".into(),
        Err(Obstacle::ShimHeader) => "the emulator has its own curand_kernel.h".into(),
        Err(Obstacle::NotCompiled) => "it does not compile for both at once".into(),
        Err(Obstacle::DeviceLink) => "its device code must be linked".into(),
        Err(Obstacle::Failed(Halt::Found(finding))) => format!("{:?}", finding.fault),
        Err(Obstacle::Failed(Halt::Abort(error))) => error.message,
    };
    let name = &sources.name_on_disk;
    tracing::debug!("{name} is compiled apart for the GPU and for the emulator: {reason}");
    None
}

fn try_to_build(
    sources: &Sources,
    for_gpu: &Compiler,
    for_emulator: &Compiler,
) -> Result<TwinLibraries, Obstacle> {
    let shim_header = shim::curand_header().name;
    let mut included = sources.with_staff_files().flat_map(included_files);
    if included.any(|name| name == shim_header) {
        return Err(Obstacle::ShimHeader);
    }
    let for_both = for_gpu.also_for(for_emulator);
    let for_both = for_both.ok_or(Obstacle::ArchitectureFlags)?;
    let both = LibraryBuild::new(sources, &for_both)?;
    let gpu = LibraryBuild::new(sources, for_gpu)?;
    let emulator = LibraryBuild::new(sources, for_emulator)?;

    let key_of = |twin: &LibraryBuild| hash::of(&[both.key().as_bytes(), twin.key().as_bytes()]);
    let gpu_key = key_of(&gpu);
    let emulator_key = key_of(&emulator);
    if let Some(for_gpu) = gpu.find_in_cache(&gpu_key)
        && let Some(for_emulator) = emulator.find_in_cache(&emulator_key)
    {
        return Ok(TwinLibraries {
            for_gpu,
            for_emulator,
        });
    }

    both.ensure_libraries()?;
    let shared_key = both.shared_key();
    let (compiled, [gpu_glue, emulator_glue]) = thread::scope(|scope| {
        let glue = [&gpu, &emulator].map(|twin| scope.spawn(|| twin.build_glue()));
        let asking = scope.spawn(|| both.learn_search_path());
        let compiled = both.units(&shared_key).compile_all();
        (joined(asking).and(compiled), glue.map(joined))
    });
    let compiled = compiled?;
    if compiled.iter().any(|unit| unit.failure().is_some()) {
        return Err(Obstacle::NotCompiled);
    }

    let objects = Objects::of(&compiled)?;
    if objects.symbols(|_| true).needs_device_link() {
        return Err(Obstacle::DeviceLink);
    }
    Ok(TwinLibraries {
        for_gpu: gpu.link_into_cache(&objects, gpu_glue?, &gpu_key)?,
        for_emulator: emulator.link_into_cache(&objects, emulator_glue?, &emulator_key)?,
    })
}
