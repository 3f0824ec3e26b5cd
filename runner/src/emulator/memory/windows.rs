//! Where each address space lies among generic addresses. Linux maps nothing of the host's this low.

use std::ops::Range;

use crate::emulator::ptx::Space;

pub const SHARED: u64 = 0x1000_0000_0000;
pub const LOCAL: u64 = 0x1100_0000_0000;
pub const PARAMETERS: u64 = 0x1200_0000_0000;
pub const FUNCTIONS: u64 = 0x1300_0000_0000;
pub const ALLOCATIONS: Range<u64> = 0x2000_0000_0000..0x5000_0000_0000;
const SIZE: u64 = 1 << 40;

pub const FRAME_ALIGNMENT: usize = 256;
/// Each shared variable lies in the middle of a stretch of its own, so an overrun never reaches the next.
const SHARED_STRETCH: u64 = 1 << 20;

/// Global and constant addresses are generic ones already.
pub fn of(space: Option<Space>) -> u64 {
    match space {
        Some(Space::Shared) => SHARED,
        Some(Space::Local) => LOCAL,
        Some(Space::Parameter) => PARAMETERS,
        _ => 0,
    }
}

/// An address a little before a window counts as in it.
#[inline(always)]
pub fn containing(address: u64) -> u64 {
    let window = address.wrapping_add(SIZE / 2) & !(SIZE - 1);
    if (SHARED..=PARAMETERS).contains(&window) { window } else { 0 }
}

/// Variable 0 is the one whose size the launch gives.
pub fn shared_address(variable: usize) -> u64 {
    variable as u64 * SHARED_STRETCH + SHARED_STRETCH / 2
}

pub fn shared_variable(address: u64) -> usize {
    (address.wrapping_sub(SHARED) / SHARED_STRETCH) as usize
}
