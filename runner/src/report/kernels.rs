//! What kernels take of a multiprocessor: registers, spills, shared memory and occupancy.

use super::{numbers, terminal};
use crate::card::Resource;
use crate::outcome::KernelUsage;

const HEADER: [&str; 7] = [
    "Kernel",
    "Block",
    "Registers",
    "Spilled",
    "Shared",
    "Occupancy",
    "Limited by",
];

const SPILLS_HELP: &str = "help: a spilled register lives in slow local memory: keep fewer values \
                           at once, or loosen `__launch_bounds__`\n";

/// A table with a row for each kernel, under the name that it comes with.
pub fn table<'k>(kernels: impl IntoIterator<Item = (String, &'k KernelUsage)>) -> String {
    let kernels = Vec::from_iter(kernels);
    let rows = kernels.iter().map(|(name, usage)| row(name, usage));
    let mut text = "Kernels: a block's threads, each thread's registers, and how full they make a \
                    multiprocessor\n"
        .to_owned();
    text += &terminal::table(HEADER, 1, rows);
    if kernels
        .iter()
        .any(|(_, usage)| usage.spilled_bytes > Some(0))
    {
        text += SPILLS_HELP;
    }
    text
}

fn row(name: &str, usage: &KernelUsage) -> [String; 7] {
    let bytes = |count: u64| format!("{count} B");
    let occupancy = usage.occupancy;
    let limit = match occupancy.limited_by {
        _ if occupancy.share >= 1.0 => numbers::NO_VALUE,
        Resource::Threads => "block size",
        Resource::Blocks => "small blocks",
        Resource::Registers => "registers",
        Resource::SharedMemory => "shared memory",
    };
    [
        name.into(),
        usage.threads.to_string(),
        usage.registers.to_string(),
        usage.spilled_bytes.map_or(numbers::NO_VALUE.into(), bytes),
        bytes(usage.shared_bytes),
        format!("{:.0}%", 100.0 * occupancy.share),
        limit.into(),
    ]
}
