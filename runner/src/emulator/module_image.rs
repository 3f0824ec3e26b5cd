//! Reads what a program hands to the driver as a module.
//!
//! Python's packages hand it machine code, which the emulator cannot run. So the glue's
//! `host.py` puts the PTX in front: a heading with the architecture and the length of the machine code, then
//! the PTX, a zero byte, and the machine code itself.

use std::ffi::CStr;

use super::fatbin::{Fatbin, register_counts};

const HEADING: &str = "// runner module";
/// This stands between the PTX of files that were linked.
const SEPARATOR: &str = "// runner module continues";
const FAT_BINARY_MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const ELF_MAGIC: [u8; 4] = *b"\x7fELF";

/// A module's code, which lives as long as the process.
pub struct ModuleImage {
    pub code: Fatbin<'static>,
    pub target: Target,
}

/// The GPUs that a module was compiled for. An architecture is such as 86 for `sm_86`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// It is machine code, which also runs on later GPUs of the same generation.
    MachineCode(u64),
    /// It is PTX, which runs on every later GPU.
    Ptx(u64),
    /// It may hold code for several.
    Any,
}

impl Target {
    /// The architecture that the module was compiled for, if a card of this one cannot run it.
    pub fn misfit_on(self, card: u64) -> Option<u64> {
        match self {
            Self::MachineCode(built) if built > card || built / 10 != card / 10 => Some(built),
            Self::Ptx(built) if built > card => Some(built),
            _ => None,
        }
    }
}

impl ModuleImage {
    /// Copies the module at `image`. Returns `None` if that is in no format of CUDA's.
    ///
    /// # Safety
    /// `image` must point to a whole module, as `cuModuleLoadData` asks.
    pub unsafe fn copy_from(image: *const u8, card: u64) -> Option<Self> {
        // SAFETY: text ends with a zero byte, and each binary format has one in its header.
        let start = unsafe { CStr::from_ptr(image.cast()) }.to_bytes();
        let target = Target::Any;
        if start.starts_with(&ELF_MAGIC) {
            let code = Fatbin::default();
            return Some(Self { code, target });
        }
        if start.starts_with(&FAT_BINARY_MAGIC) {
            // SAFETY: it is a fat binary, and so is its copy, which is never freed.
            let code =
                unsafe { Fatbin::at(Fatbin::bytes_at(image).to_vec().leak().as_ptr(), card) };
            return Some(Self { code, target });
        }

        let ptx: &'static str = String::from_utf8_lossy(start).into_owned().leak();
        let mut code = Fatbin {
            ptx: ptx.split(SEPARATOR).collect(),
            ..Fatbin::default()
        };
        let Some((architecture, length)) = heading_of(ptx) else {
            let target = Target::Ptx(target_of(ptx)?);
            return Some(Self { code, target });
        };
        // SAFETY: the heading says that so many bytes follow the text.
        let machine_code =
            unsafe { std::slice::from_raw_parts(image.add(start.len() + 1), length) };
        let machine_code = machine_code.to_vec().leak();
        code.register_counts = if machine_code.starts_with(&FAT_BINARY_MAGIC) {
            // SAFETY: it is a whole fat binary, and is never freed.
            unsafe { Fatbin::at(machine_code.as_ptr(), architecture) }.register_counts
        } else {
            register_counts(machine_code).unwrap_or_default()
        };
        let target = Target::MachineCode(architecture);
        Some(Self { code, target })
    }
}

/// The architecture and the length of the machine code, if `text` starts with the heading.
fn heading_of(text: &str) -> Option<(u64, usize)> {
    let mut numbers = text.strip_prefix(HEADING)?.split_whitespace();
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// The 90 in a line such as `.target sm_90a, debug`.
fn target_of(ptx: &str) -> Option<u64> {
    let (_, directive) = ptx.split_once(".target")?;
    let name = directive.trim_start().strip_prefix("sm_")?;
    let digits = name.split(|it: char| !it.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target_of_image(image: &[u8]) -> Option<Target> {
        // SAFETY: each image of the tests is whole.
        let module = unsafe { ModuleImage::copy_from(image.as_ptr(), 80) };
        module.map(|module| module.target)
    }

    #[test]
    fn each_form_of_a_module_says_what_it_was_compiled_for() {
        let table: [(&[u8], _); 4] = [
            (b".version 8.0\n.target sm_90a\n\0", Some(Target::Ptx(90))),
            (
                b"// runner module 86 2\n.target sm_80\n\0ab",
                Some(Target::MachineCode(86)),
            ),
            (b"\x7fELF\0", Some(Target::Any)),
            (b"__global__ void f() {}\0", None),
        ];
        for (image, expected) in table {
            assert_eq!(target_of_image(image), expected);
        }
    }

    #[test]
    fn machine_code_runs_only_within_its_generation_and_ptx_on_every_later_card() {
        let table = [
            (Target::MachineCode(80), 86, None),
            (Target::MachineCode(86), 80, Some(86)),
            (Target::MachineCode(86), 90, Some(86)),
            (Target::Ptx(75), 90, None),
            (Target::Ptx(90), 86, Some(90)),
        ];
        for (target, card, expected) in table {
            assert_eq!(target.misfit_on(card), expected, "{target:?} on {card}");
        }
    }
}
