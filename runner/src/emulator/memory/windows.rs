//! The layout of generic addresses.
//!
//! A generic address can point into any state space. Shared memory, local memory and a kernel's
//! parameters each appear in a *window* of their own. No part may overlap the host's memory.

use std::ops::Range;
use std::sync::LazyLock;

use procfs::FromRead;
use procfs::process::MemoryMaps;

use crate::emulator::ptx::StateSpace;

/// No processor gives a program addresses this high, and the windows above it need no real pages.
const ABOVE_THE_HOST: u64 = 1 << 56;
const WINDOW_SIZE: u64 = 1 << 40;

/// Global and constant addresses are generic as they stand, so their window starts at 0.
pub const GLOBAL: u64 = 0;
/// The start of the window onto the running block's shared memory.
pub const SHARED: u64 = ABOVE_THE_HOST + WINDOW_SIZE;
/// The start of the window onto the running thread's stack.
pub const LOCAL: u64 = SHARED + WINDOW_SIZE;
/// The start of the window onto the running kernel's parameters.
pub const PARAMETERS: u64 = LOCAL + WINDOW_SIZE;
/// Pointers to device functions start here.
pub const FUNCTIONS: u64 = PARAMETERS + WINDOW_SIZE;

/// The addresses that allocations get.
///
/// Pinned and managed memory are real pages, so these lie among the host's addresses. Which of
/// those are free depends on the processor, the kernel and the stack's limit. The range is not
/// reserved with `mmap`, which `ulimit -v` would refuse.
pub static ALLOCATIONS: LazyLock<Range<u64>> = LazyLock::new(|| {
    let maps =
        MemoryMaps::from_file("/proc/self/maps").expect("a worker can read its own memory map");
    middle_of_widest_gap(maps.iter().map(|map| map.address.0..map.address.1))
});

/// Each shared variable lies in the middle of a stretch of this size, so that an overrun never
/// reaches the next.
const SHARED_STRETCH: u64 = 1 << 20;
/// The number of the shared variable whose size the launch gives. The static ones follow it.
pub const DYNAMIC_SHARED_VARIABLE: usize = 0;

/// The addresses that are furthest from `mappings`, which are in order. The heap, the stack and new
/// mappings all grow from the ends of a gap.
fn middle_of_widest_gap(mappings: impl Iterator<Item = Range<u64>>) -> Range<u64> {
    /// Every usual layout has room for this, so that allocations lie equally far apart in each.
    const MOST_BYTES: u64 = 1 << 45;

    let mut widest = 0..0;
    let mut previous_end = 0;
    for mapping in mappings.take_while(|mapping| mapping.start < ABOVE_THE_HOST) {
        if mapping.start - previous_end > widest.end - widest.start {
            widest = previous_end..mapping.start;
        }
        previous_end = mapping.end;
    }
    let width = widest.end - widest.start;
    let bytes = MOST_BYTES.min(width / 8 * 7);
    let start = (widest.start + (width - bytes) / 2).next_multiple_of(1 << 30);
    start..start + bytes
}

/// The window of a state space. An instruction that names none has generic addresses already.
pub fn of(space: Option<StateSpace>) -> u64 {
    match space {
        Some(StateSpace::Shared) => SHARED,
        Some(StateSpace::Local) => LOCAL,
        Some(StateSpace::Parameter) => PARAMETERS,
        _ => GLOBAL,
    }
}

/// The window that a generic address is in. An address a little before a window counts as in it.
#[inline(always)]
pub fn containing(address: u64) -> u64 {
    let window = address.wrapping_add(WINDOW_SIZE / 2) & !(WINDOW_SIZE - 1);
    if (SHARED..=PARAMETERS).contains(&window) {
        window
    } else {
        GLOBAL
    }
}

/// The address, within shared memory, of the shared variable with this number.
pub fn shared_address(variable: usize) -> u64 {
    variable as u64 * SHARED_STRETCH + SHARED_STRETCH / 2
}

/// The number of the shared variable that a generic address is in, or has strayed from.
#[inline(always)]
pub fn shared_variable(address: u64) -> usize {
    (address.wrapping_sub(SHARED) / SHARED_STRETCH) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_keep_clear_of_the_host_in_each_layout() {
        let layouts: [&[u64]; 5] = [
            // x86-64: as usual, under `setarch -L`, and with an unlimited stack.
            &[
                0x5555_0000_0000,
                0x7f00_0000_0000,
                0x7ffc_0000_0000,
                0xffff_ffff_0000_0000,
            ],
            &[0x2aaa_0000_0000, 0x5555_0000_0000, 0x7ffc_0000_0000],
            &[0x1000_0000_0000, 0x5555_0000_0000, 0x7ffc_0000_0000],
            // arm64: with an unlimited stack, and with 39 bits of address.
            &[0x4000_0000_0000, 0xaaaa_0000_0000, 0xffff_0000_0000],
            &[0x55_0000_0000, 0x7f_0000_0000],
        ];
        for starts in layouts {
            let mappings = starts.iter().map(|&start| start..start + (1 << 20));
            let allocations = middle_of_widest_gap(mappings);
            let bytes = allocations.end - allocations.start;
            assert!(
                bytes > 256 << 30 && allocations.end < 1 << 48,
                "{allocations:x?}"
            );
            let with_room_to_grow = allocations.start - bytes / 16..allocations.end + bytes / 16;
            assert!(
                !starts.iter().any(|start| with_room_to_grow.contains(start)),
                "{allocations:x?}"
            );
        }
    }
}
