//! The shim, which a build for the emulator links in place of the toolkit's libraries.

use super::compiler::Compiler;
use super::error::BuildError;
use super::own_code::build_own_object;
use crate::build::cache::{BuildCache, CachedFile};
use crate::build::glue::TranslationUnit;
use crate::build::sources::{Sources, included_files};
use crate::build::symbols::Symbols;
use crate::build::text_file::TextFile;
use crate::build::toolkit::libraries::{self, CudaLibrary};
use crate::outcome::Halt;

/// A file of `glue/emulator/`, under the name by which the others include it.
macro_rules! shim_file {
    ($name:literal) => {
        TextFile::new(
            concat!("runner_", $name),
            include_str!(concat!("../../../glue/emulator/", $name)),
        )
    };
}

/// The shim for CUDA's runtime API.
fn runtime_unit() -> TranslationUnit {
    TranslationUnit {
        source: shim_file!("runtime.cpp"),
        headers: vec![
            interface_header(),
            shim_file!("errors.h"),
            shim_file!("card.h"),
            shim_file!("kernels.h"),
            shim_file!("memory.h"),
            shim_file!("streams.h"),
            shim_file!("arrays.h"),
            shim_file!("pools.h"),
            shim_file!("graphs.h"),
            shim_file!("textures.h"),
        ],
    }
}

/// The shim for CUDA's driver API, which includes that for the runtime.
pub fn driver_unit() -> TranslationUnit {
    let mut headers = vec![
        shim_file!("driver_contexts.h"),
        shim_file!("driver_memory.h"),
        shim_file!("driver_modules.h"),
        shim_file!("driver_streams.h"),
        shim_file!("driver_lookup.h"),
    ];
    headers.extend(runtime_unit().files().cloned());
    let source = shim_file!("driver.cpp");
    TranslationUnit { source, headers }
}

/// The shim for each library that has one, with the library's name as `-l` takes it.
fn library_units() -> [(&'static str, TranslationUnit); 4] {
    let unit = |source, own_headers: &[TextFile]| {
        let mut headers = vec![interface_header(), shim_file!("library.h")];
        headers.extend_from_slice(own_headers);
        TranslationUnit { source, headers }
    };
    let blas_headers = [
        shim_file!("blas_types.h"),
        shim_file!("blas_handles.h"),
        shim_file!("blas_matrices.h"),
        shim_file!("blas_vectors.h"),
    ];
    let light_headers = [shim_file!("blas_types.h")];
    [
        ("cublas", unit(shim_file!("blas.cpp"), &blas_headers)),
        ("cublasLt", unit(shim_file!("blas_lt.cpp"), &light_headers)),
        ("cufft", unit(shim_file!("fft.cpp"), &[])),
        ("curand", unit(shim_file!("random.cpp"), &[])),
    ]
}

/// The header that a source finds in place of the toolkit's of the same name, which it includes.
pub fn curand_header() -> TextFile {
    let text = include_str!("../../../glue/emulator/curand_kernel.h");
    TextFile::new("curand_kernel.h", text)
}

/// A stub for each of `functions`, which reports that the emulator lacks it.
pub fn stubs_unit(functions: &[&str]) -> TranslationUnit {
    let interface = interface_header();
    let mut text = format!("#include \"{}\"\n", interface.name);
    for function in functions {
        text += &format!("RUNNER_LACKS({function})\n");
    }
    TranslationUnit {
        source: TextFile::new("runner_lacking.cpp", text),
        headers: vec![interface],
    }
}

fn interface_header() -> TextFile {
    shim_file!("interface.h")
}

/// All of the shim's files, which are part of the key of every library that links it.
pub fn all_files() -> Vec<TextFile> {
    let mut files = vec![curand_header()];
    files.extend(runtime_unit().files().cloned());
    for (_, unit) in library_units() {
        files.extend(unit.files().cloned());
    }
    files
}

/// Builds the object that every emulated library links, or takes it from the cache.
pub fn runtime_object(compiler: &Compiler, cache: &BuildCache) -> Result<CachedFile, BuildError> {
    build_own_object(&runtime_unit(), compiler, cache)
}

/// Builds the shims of the libraries whose headers `sources` include, which its link will likely
/// need. One that may have to be downloaded is left until then.
pub fn build_libraries_ahead(sources: &Sources, compiler: &Compiler, cache: &BuildCache) {
    let headers = sources.with_staff_files().flat_map(included_files);
    let included = Vec::from_iter(headers.filter_map(|name| libraries::with_header(&name)));
    for (name, unit) in library_units() {
        let Some(library) = included.iter().find(|library| library.name == name) else {
            continue;
        };
        if let Err(error) = build_if_at_hand(library, &unit, compiler, cache) {
            // The error comes again to a link that needs the shim.
            tracing::debug!("cannot build the shim of {name} ahead: {error:?}");
        }
    }
}

fn build_if_at_hand(
    library: &CudaLibrary,
    unit: &TranslationUnit,
    compiler: &Compiler,
    cache: &BuildCache,
) -> Result<(), BuildError> {
    if let Some(cuda) = &compiler.cuda
        && cuda.has_at_hand(library)?
    {
        build_own_object(unit, compiler, cache)?;
    }
    Ok(())
}

/// The objects that define every function of the toolkit that `source` calls. The first is
/// `runtime`, which comes from [`runtime_object`].
pub fn objects_for(
    source: &Symbols,
    runtime: CachedFile,
    compiler: &Compiler,
    cache: &BuildCache,
) -> Result<Vec<CachedFile>, Halt> {
    let mut undefined: Vec<_> = source.toolkit_functions().collect();
    let mut objects = vec![runtime];
    for (name, unit) in library_units() {
        let Some(library) = source.libraries().find(|library| library.name == name) else {
            continue;
        };
        // The shim needs the library's header, even if the source declares its functions itself.
        if let Some(cuda) = &compiler.cuda {
            cuda.ensure_library(library)?;
        }
        objects.push(build_own_object(&unit, compiler, cache)?);
    }

    for object in &objects {
        let symbols = Symbols::read(&object.path)?;
        undefined.retain(|name| !symbols.defines(name));
    }
    if !undefined.is_empty() {
        tracing::debug!("the emulator has only stubs for {}", undefined.join(", "));
        objects.push(build_own_object(&stubs_unit(&undefined), compiler, cache)?);
    }
    Ok(objects)
}
