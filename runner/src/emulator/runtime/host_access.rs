//! Catches host code that touches the device's memory, or memory that pending work still uses.
//!
//! Device memory has no pages at its addresses, and pinned or managed pages are closed while work
//! on them is pending. Either access therefore raises SIGSEGV, whose handler is here.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::state::lock_runtime;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::memory::{AccessExtent, Region, StrayAddress, windows};
use crate::emulator::races::{AccessKind, RaceDetector};
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{Accessor, EmulatorFault};

/// The handler that was there before, which gets every signal that is not the emulator's business.
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// Installs the handler of SIGSEGV.
pub fn catch_host_accesses() {
    // SAFETY: the struct holds only numbers and pointers, for which zero is a value.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    let mut earlier = action;
    action.sa_sigaction = on_segmentation_fault as *const () as usize;
    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
    // SAFETY: the handler has the type that SA_SIGINFO asks for.
    unsafe { libc::sigaction(libc::SIGSEGV, &raw const action, &raw mut earlier) };
    EARLIER_HANDLER.get_or_init(|| earlier);
}

/// This may lock and allocate, unlike most handlers: neither the emulator nor the allocator touches
/// the addresses that it acts on, so it has interrupted neither.
///
/// # Safety
/// Only the kernel may call it, as a handler with SA_SIGINFO.
unsafe extern "C" fn on_segmentation_fault(
    signal: c_int,
    information: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    // SAFETY: the kernel fills both in.
    let information = unsafe { &*information };
    // SAFETY: as above.
    let kind = access_kind(unsafe { &*context.cast() });
    // SAFETY: every SIGSEGV has this field.
    let address = unsafe { information.si_addr() } as u64;

    if windows::ALLOCATIONS.contains(&address) {
        let trace = HostTrace::capture_in_signal_handler();
        if let Some(runtime) = lock_runtime().as_ref() {
            let device = &runtime.device;
            if let Some(fault) = check_host_access(device, address, kind) {
                device.reporter.fail(fault, trace.place());
            }
            return;
        }
    }

    // SAFETY: the earlier handler is put back as it was.
    unsafe { libc::sigaction(signal, EARLIER_HANDLER.wait(), std::ptr::null_mut()) };
    // A fault comes again by itself, but a signal that was sent does not.
    let was_sent = information.si_code <= 0;
    if was_sent {
        // SAFETY: this only passes the signal on to that handler.
        unsafe { libc::raise(signal) };
    }
}

#[cfg(target_arch = "x86_64")]
fn access_kind(context: &libc::ucontext_t) -> AccessKind {
    /// The bit of a page fault's error code that is set for a write.
    const WRITE_BIT: i64 = 2;
    if context.uc_mcontext.gregs[libc::REG_ERR as usize] & WRITE_BIT == 0 {
        AccessKind::Read
    } else {
        AccessKind::Write
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn access_kind(_: &libc::ucontext_t) -> AccessKind {
    AccessKind::Read
}

/// The fault in an access by host code. If there is none, its page is opened so that it can go on.
fn check_host_access(
    device: &EmulatedDevice,
    address: u64,
    kind: AccessKind,
) -> Option<EmulatorFault> {
    let Some(allocation) = device.memory.find(address) else {
        return Some(stray_fault(device.memory.explain_stray(address), kind));
    };
    let region = &allocation.region;
    let offset = region.offset_of(address);
    if !allocation.kind.is_mapped() {
        return Some(EmulatorFault::HostDereference {
            operation: kind.operation(),
            memory: region.name.resolve(),
            offset: offset as u64,
        });
    }
    let race = race_with_pending_work(device, region, offset, kind);
    if race.is_none() {
        region.data.open_page(offset);
    }
    race
}

fn race_with_pending_work(
    device: &EmulatedDevice,
    region: &Region,
    offset: usize,
    kind: AccessKind,
) -> Option<EmulatorFault> {
    let detector = RaceDetector {
        history: &device.history,
        streams: &device.streams,
    };
    let work = detector.check_host(region.shadow.as_ref()?, offset, kind)?;
    Some(work.race_fault(Accessor::Host, kind.operation(), region.name.resolve()))
}

fn stray_fault(stray: StrayAddress, kind: AccessKind) -> EmulatorFault {
    match stray {
        // The C library's `free` looks there for its record of the block.
        StrayAddress::Outside {
            name,
            offset: -16 | -8,
            ..
        } if kind == AccessKind::Read => EmulatorFault::HostFree {
            memory: name.resolve(),
        },
        stray => EmulatorFault::BadAccess {
            accessor: Accessor::Host,
            operation: kind.operation(),
            address: stray.resolve(AccessExtent::Bytes(1)),
        },
    }
}
