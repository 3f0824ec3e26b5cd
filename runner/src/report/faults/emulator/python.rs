//! The help for a fault in a Python file, where CUDA's own names would mean little.

use crate::outcome::faults::emulator::{
    BadAddress, EmulatorFault, Overrun, RacePattern, RefusalReason,
};

/// What to do about `fault` in Python, if that differs from what to do in CUDA C++.
pub fn help(fault: &EmulatorFault) -> Option<&'static str> {
    Some(match fault {
        EmulatorFault::BadAccess { address, .. } => return help_for_address(address),
        EmulatorFault::DataRace(race) => return help_for_race(race.pattern()),
        EmulatorFault::UnfinishedWork { .. } => {
            "wait first: call `synchronize()` on that stream, or have this stream wait for it"
        }
        EmulatorFault::LaunchRefused {
            reason: RefusalReason::TooManyThreads { .. },
            ..
        } => "use smaller blocks, and more of them",
        _ => return None,
    })
}

fn help_for_address(address: &BadAddress) -> Option<&'static str> {
    Some(match address {
        BadAddress::Outside {
            overrun: Overrun::Element { .. },
            ..
        } => {
            "compare each index with the size before using it, which in Triton is a `mask`: \
             a grid usually covers more elements than there are"
        }
        BadAddress::Outside {
            overrun: Overrun::DynamicSharedElement { .. },
            ..
        } => "compare the index with the launch's shared memory, which counts bytes, not elements",
        BadAddress::Freed { .. } => {
            "keep the array in a variable for as long as its address is used: \
             Python frees it with the last reference"
        }
        BadAddress::OnHost => "copy the array to the device, and pass that copy",
        _ => return None,
    })
}

fn help_for_race(pattern: RacePattern) -> Option<&'static str> {
    Some(match pattern {
        RacePattern::OverlappingBlocks => {
            "both store to one element, so check the index: each block, or program in Triton, \
             needs a range of its own"
        }
        RacePattern::UnorderedBlocks => {
            "blocks run in any order: use an atomic, such as atomicAdd, `cuda.atomic.add` or \
             `tl.atomic_add`, or a second kernel"
        }
        RacePattern::MissingBarrier { .. } => {
            "put a barrier between the two accesses: `__syncthreads()`, or `cuda.syncthreads()` in \
             Numba, or `tl.debug_barrier()` in Triton"
        }
        _ => return None,
    })
}
