//! Leads the calls of a CUDA runtime that is linked into a module to the emulator's runtime.
//!
//! NVIDIA's runtime works only on NVIDIA's driver, and a module that links it statically exports
//! none of its functions. But CuPy's keeps its table of symbols, so each function can be made to
//! start with a jump.

use std::error::Error;
use std::ffi::c_void;
use std::fs;
use std::mem::ManuallyDrop;
use std::path::Path;

use libloading::os::unix::Library;
use object::{Object, ObjectSymbol, SymbolKind};
use rustix::mm::{MprotectFlags, mprotect};

/// The compiler aligns functions to this, so a shorter one has padding after it.
const JUMP_BYTES: usize = 16;

/// Redirects each function of the runtime in the loaded `module` to its namesake in `driver`.
pub fn redirect(module: &Path, driver: &Path) -> Result<(), Box<dyn Error>> {
    if !cfg!(target_arch = "x86_64") {
        return Err("that is done only on x86-64".into());
    }
    let bytes = fs::read(module)?;
    let file = object::File::parse(bytes.as_slice())?;
    // SAFETY: both are loaded already, so none of their code runs.
    let (module, driver) = unsafe { (Library::new(module)?, Library::new(driver)?) };
    let module = ManuallyDrop::new(module);
    let driver = ManuallyDrop::new(driver);

    let mut exports = file
        .dynamic_symbols()
        .filter(|symbol| symbol.is_definition());
    let export = exports.next().ok_or("it exports nothing")?;
    let base = address_in(&module, export.name()?)? - export.address() as usize;

    let mut has_runtime = false;
    for symbol in file.symbols() {
        let name = symbol.name()?;
        if symbol.kind() != SymbolKind::Text || !symbol.is_definition() || !is_of_runtime(name) {
            continue;
        }
        // Only the toolkit's public functions have a namesake, and no others are called.
        let Ok(target) = address_in(&driver, name) else {
            continue;
        };
        // SAFETY: this is the start of a function, which no thread is in during an import.
        unsafe { write_jump(base + symbol.address() as usize, target)? };
        has_runtime = true;
    }
    if !has_runtime {
        return Err("it has no table of symbols".into());
    }
    Ok(())
}

fn is_of_runtime(name: &str) -> bool {
    let rest = name.strip_prefix("cuda");
    rest.is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

fn address_in(library: &Library, name: &str) -> Result<usize, libloading::Error> {
    // SAFETY: the symbol is taken only as an address.
    let symbol = unsafe { library.get::<*const c_void>(name)? };
    Ok(symbol.into_raw() as usize)
}

/// # Safety
/// `function` must be the start of a function of at least [`JUMP_BYTES`], in which no thread is.
unsafe fn write_jump(function: usize, target: usize) -> rustix::io::Result<()> {
    // This is `jmp [rip]`, which takes its target from the bytes after it.
    let mut code = vec![0xff, 0x25, 0, 0, 0, 0];
    code.extend(target.to_le_bytes());

    let first_page = function - function % rustix::param::page_size();
    let length = function + JUMP_BYTES - first_page;
    let runnable = MprotectFlags::READ | MprotectFlags::EXEC;
    // SAFETY: the caller's promise, and the pages are this process's own copy of the module's code.
    unsafe {
        mprotect(
            first_page as *mut _,
            length,
            runnable | MprotectFlags::WRITE,
        )?;
        (function as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
        mprotect(first_page as *mut _, length, runnable)
    }
}
