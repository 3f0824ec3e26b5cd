//! Where each address space lies among generic addresses. None may overlap the host's memory.

use std::ops::Range;
use std::sync::LazyLock;

use procfs::FromRead;
use procfs::process::MemoryMaps;

use crate::emulator::ptx::Space;

/// No processor gives a program addresses this high, and the host never needs pages in the windows above it.
const ABOVE_THE_HOST: u64 = 1 << 56;
const SIZE: u64 = 1 << 40;

pub const SHARED: u64 = ABOVE_THE_HOST + SIZE;
pub const LOCAL: u64 = SHARED + SIZE;
pub const PARAMETERS: u64 = LOCAL + SIZE;
pub const FUNCTIONS: u64 = PARAMETERS + SIZE;

/// Pinned and managed memory are real pages, so allocations lie among the host's addresses. Which of those are
/// free depends on the processor, the kernel and the stack's limit.
///
/// The range is not reserved with `mmap`, which `ulimit -v` would refuse.
pub static ALLOCATIONS: LazyLock<Range<u64>> = LazyLock::new(|| {
    let maps =
        MemoryMaps::from_file("/proc/self/maps").expect("a worker can read its own memory map");
    far_from(maps.iter().map(|map| map.address.0..map.address.1))
});

pub const FRAME_ALIGNMENT: usize = 256;
/// Each shared variable lies in the middle of a stretch of its own, so an overrun never reaches the next.
const SHARED_STRETCH: u64 = 1 << 20;

/// The middle of the widest gap between `mappings`, which are in order. The heap, the stack and new mappings all
/// grow from a gap's ends.
fn far_from(mappings: impl Iterator<Item = Range<u64>>) -> Range<u64> {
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
    if (SHARED..=PARAMETERS).contains(&window) {
        window
    } else {
        0
    }
}

/// Variable 0 is the one whose size the launch gives.
pub fn shared_address(variable: usize) -> u64 {
    variable as u64 * SHARED_STRETCH + SHARED_STRETCH / 2
}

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
            let allocations = far_from(starts.iter().map(|&start| start..start + (1 << 20)));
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
