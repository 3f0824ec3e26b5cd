//! How one case launches an entry point that is a kernel.

use serde::{Deserialize, Serialize};

use super::sizes::CaseSizes;
use crate::card::{MAX_BLOCK, MAX_GRID};
use crate::document::{Document, SpannedError};
use crate::spec::keys;
use crate::spec::located::Located;
use crate::spec::quantity::Quantities;

const MAX_THREADS_PER_BLOCK: u32 = 1024;

/// The launch of a `__global__` entry point in one case.
#[derive(Clone, Debug)]
pub struct KernelLaunch {
    pub geometry: LaunchGeometry,
    /// The launch in CUDA's syntax, as in `<<<1, 256>>>`. It is the same on every GPU.
    pub shown: String,
}

/// The numbers of a launch. The C++ glue reads this struct, so its layout is C's.
#[repr(C)]
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct LaunchGeometry {
    /// The number of blocks along x, y and z.
    pub grid: [u32; 3],
    /// The number of a block's threads along x, y and z.
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory of each block.
    pub shared_bytes: u32,
}

impl KernelLaunch {
    /// Works out the launch that is `stated` in `document`, at these sizes.
    pub(super) fn evaluate(
        stated: &keys::Launch,
        sizes: &mut CaseSizes,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        let grid = LaunchExtents::evaluate(&stated.grid, MAX_GRID, sizes, document)?;
        let block = LaunchExtents::evaluate(&stated.block, MAX_BLOCK, sizes, document)?;
        if block.values.iter().product::<u32>() > MAX_THREADS_PER_BLOCK {
            let message = format!("a block has at most {MAX_THREADS_PER_BLOCK} threads");
            return Err(stated.block.error(message));
        }

        let mut geometry = LaunchGeometry {
            grid: grid.values,
            block: block.values,
            shared_bytes: 0,
        };
        let mut arguments = vec![grid.shown, block.shown];
        if let Some(shared) = &stated.shared {
            let bytes = sizes.evaluate(&shared.parse(document)?)?;
            if bytes.value > u32::MAX.into() {
                return Err(shared.error("no GPU has this much"));
            }
            geometry.shared_bytes = bytes.value as u32;
            arguments.push(bytes.shown);
        }

        let shown = format!("<<<{}>>>", arguments.join(", "));
        Ok(Self { geometry, shown })
    }
}

/// The extents of a grid or a block.
struct LaunchExtents {
    /// Those that the spec leaves out are 1.
    values: [u32; 3],
    /// Those that the spec states, as in `256` or `(16, 16)`.
    shown: String,
}

impl LaunchExtents {
    fn evaluate(
        stated: &Located<Quantities>,
        limits: [u64; 3],
        sizes: &mut CaseSizes,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        let quantities = stated.parse(document)?;
        if quantities.len() > limits.len() {
            return Err(stated.error("a grid or a block has at most three extents"));
        }

        let mut values = [1; 3];
        let mut texts = Vec::new();
        for (axis, quantity) in quantities.iter().enumerate() {
            let extent = sizes.evaluate(quantity)?;
            let limit = limits[axis];
            let out_of_range =
                || quantity.error(format!("this is {}, not from 1 to {limit}", extent.value));
            if extent.value == 0 {
                let help = "CUDA refuses an empty launch: write `max(1, ...)`";
                return Err(out_of_range().help(help));
            }
            if extent.value > limit {
                return Err(out_of_range());
            }
            values[axis] = extent.value as u32;
            texts.push(extent.shown);
        }

        let shown = match texts.as_slice() {
            [only] => only.clone(),
            several => format!("({})", several.join(", ")),
        };
        Ok(Self { values, shown })
    }
}
