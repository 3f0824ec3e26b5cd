//! Catches host code that touches the device's memory, or memory that pending work still uses.
//!
//! Device memory has no pages at its addresses, and `host_watch` closes pages while work on them is
//! pending. Either access therefore raises SIGSEGV, whose handler is here. That holds as well for
//! an access that the shim or the emulator makes for the host, such as writing a call's result.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::host_watch::{closings, conflicting_work};
use super::signal_context::access_kind;
use super::state::{EmulatedRuntime, interrupted_runtime, with_records};
use crate::emulator::device::EmulatedDevice;
use crate::emulator::memory::{AccessExtent, StrayAddress, windows};
use crate::emulator::races::AccessKind;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{Accessor, EmulatorFault};

/// The `si_code` of a fault on a page that exists, but is closed.
const SEGV_ACCERR: c_int = 2;

thread_local! {
    /// The address of this thread's last fault on no watched page, and the closings until then.
    static LAST_UNEXPLAINED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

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

/// This may lock and allocate, unlike most handlers: the allocator touches none of the addresses
/// that it acts on, and an interrupted emulator is not locked again.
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

    let may_be_watched = information.si_code == SEGV_ACCERR && closings() > 0;
    if may_be_watched || windows::ALLOCATIONS.contains(&address) {
        let trace = HostTrace::capture_in_signal_handler();
        if let Some(runtime) = interrupted_runtime() {
            // SAFETY: this thread holds the lock, and the interrupted code never goes on: either
            // this ends the process, or the earlier handler does.
            let device = unsafe { &(*runtime).device };
            fail_if_forbidden(device, address, kind, &trace);
        } else if with_records(|runtime| runtime.admit_host_access(address, kind, &trace)) {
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

impl EmulatedRuntime {
    /// Checks an access by host code that has faulted. Returns whether to try it again.
    fn admit_host_access(&mut self, address: u64, kind: AccessKind, trace: &HostTrace) -> bool {
        fail_if_forbidden(&self.device, address, kind, trace);
        if !self.watch.covers(address) {
            // Another thread may have opened the page while this one waited for the lock.
            let attempt = (address, closings());
            return LAST_UNEXPLAINED.replace(attempt) != attempt;
        }

        let device = &mut self.device;
        // All memory is open while another thread is in a call, so this one may have seen a flag.
        device.streams.receive_signals_of_other_threads();
        if let Some(fault) = race_with_pending_work(device, address, kind) {
            device.reporter.hazard(fault, trace.place());
        }
        // The page is about to be open, and the host may then poll any flag in it.
        if let Some(allocation) = device.memory.find(address) {
            let latest_access = allocation.region.latest_access();
            device.streams.receive_signals(latest_access);
        }
        self.watch.admit(address, kind)
    }
}

/// Ends the process if `address` is among CUDA's, and is not for the host to use.
fn fail_if_forbidden(device: &EmulatedDevice, address: u64, kind: AccessKind, trace: &HostTrace) {
    if !windows::ALLOCATIONS.contains(&address) {
        return;
    }
    let fault = match device.memory.find(address) {
        None => stray_fault(device.memory.explain_stray(address), kind),
        Some(allocation) if allocation.kind.is_mapped() => return,
        Some(allocation) => EmulatorFault::HostDereference {
            operation: kind.operation(),
            memory: allocation.region.name.resolve(),
            offset: allocation.region.offset_of(address) as u64,
        },
    };
    device.reporter.fail(fault, trace.place());
}

fn race_with_pending_work(
    device: &EmulatedDevice,
    address: u64,
    kind: AccessKind,
) -> Option<EmulatorFault> {
    let region = &device.memory.find(address)?.region;
    let work = conflicting_work(device, region, address, kind)?;
    // Whether the host's access is atomic does not show. It is taken to be where the word is a
    // flag, which a kernel that may signal has only used with volatile or atomic accesses.
    if device.streams.may_signal(work) {
        let as_atomic = if kind.is_load() {
            AccessKind::AtomicRead
        } else {
            AccessKind::AtomicWrite
        };
        conflicting_work(device, region, address, as_atomic)?;
    }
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
