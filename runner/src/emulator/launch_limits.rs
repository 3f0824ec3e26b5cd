//! Which launches a card refuses. The rules also explain the refusals of a real GPU.

use serde::{Deserialize, Serialize};

use super::geometry::LaunchShape;
use crate::card::{Card, MAX_BLOCK, MAX_GRID, MAX_LOCAL_BYTES};
use crate::outcome::faults::emulator::{Axis, LaunchUnit, RefusalReason};

/// A grid with more threads than this was sized by mistake, since no array is as large.
const MORE_THAN_ANY_ARRAY: u64 = 1 << 35;
const MAX_REGISTERS_PER_THREAD: u64 = 255;

/// What a kernel needs and what it may be launched with, as `cudaFuncGetAttributes` tells it.
///
/// The C++ shim reads it as `RunnerKernelAttributes`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct KernelAttributes {
    /// The registers of each thread.
    pub registers: u64,
    /// The most threads that a block of this kernel may have.
    pub max_threads: u64,
    pub static_shared_bytes: u64,
    pub max_dynamic_shared_bytes: u64,
    /// The local variables of each thread.
    pub local_bytes: u64,
}

/// Takes the numbers in the order of the fields.
impl From<[u64; 5]> for KernelAttributes {
    fn from(numbers: [u64; 5]) -> Self {
        Self {
            registers: numbers[0],
            max_threads: numbers[1],
            static_shared_bytes: numbers[2],
            max_dynamic_shared_bytes: numbers[3],
            local_bytes: numbers[4],
        }
    }
}

/// Why a real GPU refused a launch, if its shape and its kernel's attributes explain that.
///
/// The attributes are unknown where the runtime refused without asking the driver, as CUDA 12's
/// does for a bad grid or block.
pub fn launch_refusal(
    shape: &LaunchShape,
    kernel: Option<&KernelAttributes>,
) -> Option<RefusalReason> {
    if let Err(reason) = check_geometry(shape, &Card::default()) {
        return Some(reason);
    }
    let kernel = kernel?;
    // A limit that the registers do not explain comes from `__launch_bounds__`.
    let registers = kernel.registers.min(MAX_REGISTERS_PER_THREAD);
    let launch_bound = if kernel.max_threads < Card::threads_with_registers(registers) {
        Some(kernel.max_threads)
    } else {
        None
    };
    check_resources(shape, kernel, launch_bound).err()
}

/// Checks what the card refuses whatever the kernel is.
pub fn check_geometry(shape: &LaunchShape, card: &Card) -> Result<(), RefusalReason> {
    let threads = shape.threads_per_block();
    if threads == 0 {
        return Err(RefusalReason::EmptyLaunch(LaunchUnit::Threads));
    }
    if shape.blocks() == 0 {
        return Err(RefusalReason::EmptyLaunch(LaunchUnit::Blocks));
    }
    if threads > card.max_threads_per_block {
        return Err(RefusalReason::TooManyThreads {
            asked: threads,
            limit: card.max_threads_per_block,
            is_launch_bound: false,
        });
    }
    check_axes(shape, LaunchUnit::Threads)?;
    check_axes(shape, LaunchUnit::Blocks)
}

fn check_axes(shape: &LaunchShape, unit: LaunchUnit) -> Result<(), RefusalReason> {
    let (extents, limits) = match unit {
        LaunchUnit::Threads => (shape.block, MAX_BLOCK),
        LaunchUnit::Blocks => (shape.grid, MAX_GRID),
    };
    for (index, axis) in [Axis::X, Axis::Y, Axis::Z].into_iter().enumerate() {
        if extents[index] > limits[index] {
            let all_threads = shape.blocks().saturating_mul(shape.threads_per_block());
            return Err(RefusalReason::AxisTooLong {
                unit,
                axis,
                asked: extents[index],
                limit: limits[index],
                exceeds_any_array: all_threads > MORE_THAN_ANY_ARRAY,
            });
        }
    }
    Ok(())
}

/// Checks that a block of this kernel fits. `launch_bound` is from `__launch_bounds__`.
pub fn check_resources(
    shape: &LaunchShape,
    kernel: &KernelAttributes,
    launch_bound: Option<u64>,
) -> Result<(), RefusalReason> {
    let threads = shape.threads_per_block();
    if let Some(limit) = launch_bound
        && threads > limit
    {
        return Err(RefusalReason::TooManyThreads {
            asked: threads,
            limit,
            is_launch_bound: true,
        });
    }
    if threads > kernel.max_threads {
        let registers = kernel.registers;
        return Err(RefusalReason::TooManyRegisters { threads, registers });
    }
    let with_static = |dynamic: u64| dynamic.saturating_add(kernel.static_shared_bytes);
    let asked = with_static(shape.shared_bytes);
    let limit = with_static(kernel.max_dynamic_shared_bytes);
    if asked > limit {
        return Err(RefusalReason::TooMuchSharedMemory { asked, limit });
    }
    if kernel.local_bytes > MAX_LOCAL_BYTES {
        return Err(RefusalReason::TooMuchLocalMemory {
            asked: kernel.local_bytes,
            limit: MAX_LOCAL_BYTES,
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_block_of(block: [u64; 3]) -> LaunchShape {
        LaunchShape {
            grid: [1, 1, 1],
            block,
            shared_bytes: 0,
        }
    }

    #[test]
    fn an_oversized_block_is_explained_without_the_kernels_attributes() {
        let too_many = RefusalReason::TooManyThreads {
            asked: 2048,
            limit: 1024,
            is_launch_bound: false,
        };
        let oversized = one_block_of([64, 32, 1]);
        assert_eq!(launch_refusal(&oversized, None), Some(too_many));
        assert_eq!(launch_refusal(&one_block_of([32, 32, 1]), None), None);
    }

    #[test]
    fn a_limit_that_the_registers_do_not_explain_is_a_launch_bound() {
        let refusal = |registers| {
            let kernel = KernelAttributes::from([registers, 512, 0, 49152, 0]);
            launch_refusal(&one_block_of([1024, 1, 1]), Some(&kernel))
        };
        let by_registers = RefusalReason::TooManyRegisters {
            threads: 1024,
            registers: 128,
        };
        let by_bound = RefusalReason::TooManyThreads {
            asked: 1024,
            limit: 512,
            is_launch_bound: true,
        };
        assert_eq!(refusal(128), Some(by_registers));
        assert_eq!(refusal(32), Some(by_bound));
    }
}
