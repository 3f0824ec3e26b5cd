//! Special registers, which take the first slots.

use crate::emulator::execute::Launch;
use crate::emulator::{WARP, coordinates};

type Value = fn(&Launch, u64) -> u64;

/// The first `OF_A_THREAD` follow from a thread's number in its block, and the rest from the block's.
pub const SPECIALS: [(&str, Value); 25] = [
    ("%tid.x", |launch, thread| {
        coordinates(thread, launch.block)[0]
    }),
    ("%tid.y", |launch, thread| {
        coordinates(thread, launch.block)[1]
    }),
    ("%tid.z", |launch, thread| {
        coordinates(thread, launch.block)[2]
    }),
    ("%laneid", |_, thread| thread % WARP as u64),
    ("%warpid", |_, thread| thread / WARP as u64),
    ("%lanemask_eq", |_, thread| own_bit(thread)),
    ("%lanemask_lt", |_, thread| own_bit(thread) - 1),
    ("%lanemask_le", |_, thread| 2 * own_bit(thread) - 1),
    ("%lanemask_ge", |_, thread| !(own_bit(thread) - 1)),
    ("%lanemask_gt", |_, thread| !(2 * own_bit(thread) - 1)),
    ("%ntid.x", |launch, _| launch.block[0]),
    ("%ntid.y", |launch, _| launch.block[1]),
    ("%ntid.z", |launch, _| launch.block[2]),
    ("%nctaid.x", |launch, _| launch.grid[0]),
    ("%nctaid.y", |launch, _| launch.grid[1]),
    ("%nctaid.z", |launch, _| launch.grid[2]),
    ("%nsmid", |launch, _| launch.sm_count),
    ("%dynamic_smem_size", |launch, _| launch.shared_bytes),
    ("%envreg1", |launch, _| launch.grid_barrier >> 32),
    ("%envreg2", |launch, _| launch.grid_barrier),
    ("WARP_SZ", |_, _| WARP as u64),
    ("%ctaid.x", |launch, block| {
        coordinates(block, launch.grid)[0]
    }),
    ("%ctaid.y", |launch, block| {
        coordinates(block, launch.grid)[1]
    }),
    ("%ctaid.z", |launch, block| {
        coordinates(block, launch.grid)[2]
    }),
    ("%smid", |launch, block| block % launch.sm_count),
];
pub const OF_A_THREAD: usize = 21;

fn own_bit(thread: u64) -> u64 {
    1 << (thread % WARP as u64)
}
