//! The words for faults that kernels, copies and host code have in common.

use super::memory::region::Name;
use super::memory::streams::Work;
use super::trace::Trace;
use crate::outcome::{Finding, Kind};

/// Why an address is not one to use.
pub enum Stray {
    Outside { name: Name, offset: i64, bytes: u64 },
    Freed(Name, Box<Trace>),
    Null,
    OnHost,
    Nowhere,
}

/// How much an access touches.
pub enum Extent {
    /// A thread's, of this size.
    Element(u64),
    /// The same, in shared memory whose size the launch gave.
    DynamicElement(u64),
    Bytes(u64),
}

/// `action` is a subject and a verb.
pub fn stray(action: &str, extent: Extent, stray: Stray) -> Finding {
    let finding = |rest: String| Finding::new(Kind::OutOfBounds, format!("{action} {rest}"));
    match stray {
        Stray::Outside { name, offset, bytes } => {
            let side = if offset < 0 { "before the start" } else { "past the end" };
            let note = match extent {
                Extent::Element(size) | Extent::DynamicElement(size) => {
                    let (count, index) = (bytes / size, offset / size as i64);
                    format!("as an array of {size}-byte elements it has {count}, and this is element {index}")
                }
                Extent::Bytes(length) => format!("it has {bytes} bytes, and these are {length} from byte {offset} on"),
            };
            let help = match extent {
                Extent::Element(_) => {
                    "compare each index with the size before using it: a grid usually has more threads than there are elements"
                }
                Extent::DynamicElement(_) => {
                    "compare the index with the launch's third argument, which counts bytes, not elements"
                }
                Extent::Bytes(_) => "compare the size with the allocation's: both count bytes, not elements",
            };
            finding(format!("{side} of {name}")).note(note).help(help)
        }
        Stray::Freed(name, trace) => finding(format!("{name}, which was freed{}", trace.at()))
            .help("free it only after its last use; a pointer that is kept between calls must be allocated again"),
        Stray::Null => {
            finding("through a null pointer".into()).help("see that the pointer was set, and what cudaMalloc returned")
        }
        Stray::OnHost => finding("the host's memory, which the device cannot reach".into())
            .help("allocate with cudaMalloc, copy the values there, and pass that pointer"),
        Stray::Nowhere => finding("at an address that is near no allocation".into())
            .help("look for a pointer that was never set, or an index that is negative or overflowed"),
    }
}

/// `action` is a subject, a verb and an object.
pub fn unfinished(action: &str, other: &Work) -> Finding {
    let message = format!(
        "{action} while {}{} may still be using it",
        other.what,
        other.trace.at()
    );
    Finding::new(Kind::Race, message)
        .note("launches and asynchronous copies return at once, and only those in one stream keep their order")
        .help("wait first, with cudaStreamSynchronize, cudaStreamWaitEvent or cudaDeviceSynchronize")
}

pub fn lacking(what: &str) -> Finding {
    Finding::new(Kind::Unsupported, format!("the emulator lacks {what}"))
        .help("check it on a machine with an NVIDIA GPU, or write that part another way")
}
