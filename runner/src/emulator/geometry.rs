//! The shape of a launch, and the coordinates of its threads and blocks.

/// What a launch asks for between `<<<` and `>>>`, but for its stream.
///
/// The C++ shim writes it as `RunnerLaunchShape`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchShape {
    /// The blocks along x, y and z.
    pub grid: [u64; 3],
    /// The threads of a block along x, y and z.
    pub block: [u64; 3],
    /// The dynamic shared memory of each block.
    pub shared_bytes: u64,
}

impl LaunchShape {
    /// The number of threads in each block.
    pub fn threads_per_block(&self) -> u64 {
        self.block.into_iter().fold(1, u64::saturating_mul)
    }

    /// The number of blocks in the grid.
    pub fn blocks(&self) -> u64 {
        self.grid.into_iter().fold(1, u64::saturating_mul)
    }

    /// Whether the launch has no thread at all.
    pub fn is_empty(&self) -> bool {
        self.grid.contains(&0) || self.block.contains(&0)
    }
}

/// The x, y and z of the thread or block with this number, in a block or grid of these extents.
pub fn coordinates(number: u64, extents: [u64; 3]) -> [u64; 3] {
    let [width, height, _] = extents;
    let row = number / width;
    [number % width, row % height, row / height]
}
