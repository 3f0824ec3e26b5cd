//! Catches host code that touches the device's memory, or shared pages that pending work still uses.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::{RUNTIME, Runtime};
use crate::emulator::findings::{self, Extent, Stray};
use crate::emulator::memory::bytes::{self, Permission};
use crate::emulator::memory::races::Touch;
use crate::emulator::memory::streams::Side;
use crate::emulator::memory::windows;
use crate::emulator::trace::Trace;
use crate::outcome::{Finding, Kind};

static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

pub fn catch_stray_accesses() {
    // SAFETY: the handler has the type that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (
            on_fault as *const () as usize,
            libc::SA_SIGINFO | libc::SA_ONSTACK,
        );
        let mut earlier = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, &raw const action, &raw mut earlier);
        EARLIER_HANDLER.get_or_init(|| earlier);
    }
}

/// It may lock and allocate: neither the emulator nor the allocator touches the addresses that it acts on.
extern "C" fn on_fault(signal: c_int, information: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel fills both in.
    let (address, touch) = unsafe { ((*information).si_addr() as u64, touch_of(&*context.cast())) };
    if windows::ALLOCATIONS.contains(&address) {
        // After this function and the kernel's trampoline comes the very instruction, not a return address.
        let mut trace = Trace::here();
        trace.0[2] += 1;
        if let Ok(Some(runtime)) = RUNTIME.lock().as_deref_mut() {
            return runtime.host_touches(address, touch, trace);
        }
    }
    // SAFETY: the handler is put back as it was. A fault comes again by itself; a signal that was sent does not.
    unsafe {
        libc::sigaction(signal, EARLIER_HANDLER.wait(), std::ptr::null_mut());
        if (*information).si_code <= 0 {
            libc::raise(signal);
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn touch_of(context: &libc::ucontext_t) -> Touch {
    if context.uc_mcontext.gregs[libc::REG_ERR as usize] & 2 == 0 {
        Touch::Read
    } else {
        Touch::Write
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn touch_of(_: &libc::ucontext_t) -> Touch {
    Touch::Read
}

impl Runtime {
    pub(super) fn open_to_host(&mut self) {
        self.closed
            .drain(..)
            .for_each(|(start, bytes)| bytes::permit(start, bytes, Permission::Open));
    }

    pub(super) fn close_to_host(&mut self) {
        let Some(horizon) = self.device.streams.horizon(Side::Host) else {
            return self.device.wait_for_all();
        };
        let mapped = self
            .device
            .memory
            .allocations
            .values()
            .filter(|each| each.home.is_mapped())
            .map(|each| &each.region);
        for region in mapped.filter(|region| {
            region
                .shadow
                .as_ref()
                .is_some_and(|shadow| shadow.latest >= horizon)
        }) {
            bytes::permit(region.start, region.data.len(), Permission::Closed);
            self.closed.push((region.start, region.data.len()));
        }
    }

    /// Returns if the access may go on.
    fn host_touches(&mut self, address: u64, touch: Touch, trace: Trace) {
        let (device, action) = (&mut self.device, format!("host code {}", touch.verb()));
        let finding = match device.memory.containing(address) {
            Some(allocation) if allocation.home.is_mapped() => {
                let region = &allocation.region;
                let mut earlier = region
                    .shadow
                    .iter()
                    .flat_map(|shadow| shadow.remembered((address - region.start) as usize));
                match earlier.find_map(|earlier| {
                    device
                        .history
                        .race_with_other_work(earlier, touch, &device.streams, Side::Host)
                }) {
                    Some(work) => findings::unfinished(&format!("{action} {}", region.name), work),
                    None => return bytes::permit(address, 1, Permission::Open),
                }
            }
            Some(allocation) => {
                let region = &allocation.region;
                Finding::new(
                    Kind::HostDereference,
                    format!("{action} {}, which is on the device", region.name),
                )
                .note(format!("this is its byte {}", address - region.start))
                .help("only kernels can follow a device pointer: copy the values with cudaMemcpy")
            }
            None => match device.memory.stray(address) {
                // The C library looks there for its record of the block.
                Stray::Outside {
                    name,
                    offset: -16 | -8,
                    ..
                } if touch == Touch::Read => Finding::new(
                    Kind::HostDereference,
                    format!("{action} just before {name}, as `free` and `delete` do"),
                )
                .help("release it with cudaFree, or with cudaFreeHost if it is pinned"),
                stray => findings::stray(&action, Extent::Bytes(1), stray),
            },
        };
        device.fault(finding.at(trace.place()))
    }
}
