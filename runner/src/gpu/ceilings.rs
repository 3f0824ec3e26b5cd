//! Measures how fast the GPU copies and computes, in the same way as `bench` times a submission.

use std::slice;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{DriverError, result};

use super::driver::{self, PtxKernel};
use super::memory;
use super::sampler::DeviceSampler;
use crate::spec::DeviceProperties;
use crate::timing::{Ceilings, SampleSummary};

const ARITHMETIC_TEMPLATE: &str = include_str!("../../glue/arithmetic.ptx");

/// Each rate is the median of so many samples.
const SAMPLES: usize = 15;

/// A copy is so many times L2's size, so that the writes left there at its end count for little.
const COPY_SIZE_IN_CACHES: u64 = 20;
const MIN_COPY_BYTES: u64 = 16 << 20;
/// The most that one copy between the host and the device moves.
const MAX_TRANSFER_BYTES: usize = 128 << 20;

/// The independent chains of multiply-adds in each thread. `glue/arithmetic.ptx` has registers for
/// this many.
const CHAINS: usize = 8;
/// The multiply-adds of each chain in one round of the kernel's loop.
const STEPS_PER_ROUND: usize = 32;
const FLOPS_PER_MULTIPLY_ADD: usize = 2;
const THREADS_PER_BLOCK: u32 = 256;
const FLOAT32_ROUNDS: u32 = 1024;
/// There are fewer of these, since most GPUs are far slower at double precision.
const FLOAT64_ROUNDS: u32 = 256;

/// Claims the GPU and measures it. An error is the reason for the runner.
pub fn measure() -> Result<Ceilings, String> {
    driver::claim(0)?;
    measure_claimed_gpu().map_err(driver::explain)
}

fn measure_claimed_gpu() -> Result<Ceilings, DriverError> {
    let bench = CeilingBench::new()?;
    Ok(Ceilings {
        memory: bench.copy_rate()?,
        to_device: Some(bench.upload_rate()?),
        to_host: Some(bench.download_rate()?),
        float32: Some(bench.arithmetic_rate("f32", FLOAT32_ROUNDS)?),
        float64: Some(bench.arithmetic_rate("f64", FLOAT64_ROUNDS)?),
    })
}

/// The buffers for the measurements. They last as long as the process.
struct CeilingBench {
    device: DeviceProperties,
    sampler: DeviceSampler,
    /// `copy_bytes` of zeros on the device.
    source: CUdeviceptr,
    /// `copy_bytes` on the device.
    target: CUdeviceptr,
    copy_bytes: usize,
    /// `transfer_bytes` of pinned memory on the host.
    pinned: *mut u8,
    /// This is at most `copy_bytes`.
    transfer_bytes: usize,
}

impl CeilingBench {
    fn new() -> Result<Self, DriverError> {
        let device = driver::properties()?;
        let sampler = DeviceSampler::new(Vec::new())?;

        let wanted_bytes = (COPY_SIZE_IN_CACHES * device.l2_bytes).max(MIN_COPY_BYTES) as usize;
        let copy_bytes = wanted_bytes.min(driver::free_memory()? / 4);
        let transfer_bytes = copy_bytes.min(MAX_TRANSFER_BYTES);

        let source = memory::allocate(copy_bytes)?;
        let target = memory::allocate(copy_bytes)?;
        // SAFETY: each buffer is zeroed over the size that it was allocated with.
        let pinned = unsafe {
            let pinned = result::malloc_host(transfer_bytes, 0)?.cast::<u8>();
            result::memset_d8_sync(source, 0, copy_bytes)?;
            pinned.write_bytes(0, transfer_bytes);
            pinned
        };
        Ok(Self {
            device,
            sampler,
            source,
            target,
            copy_bytes,
            pinned,
            transfer_bytes,
        })
    }

    /// The bytes that a copy within the device reads and writes in a second.
    fn copy_rate(&self) -> Result<f64, DriverError> {
        self.rate(2.0 * self.copy_bytes as f64, || {
            // SAFETY: both buffers have this size.
            unsafe { result::memcpy_dtod_sync(self.target, self.source, self.copy_bytes) }
        })
    }

    /// The bytes that go from pinned memory to the device in a second.
    fn upload_rate(&self) -> Result<f64, DriverError> {
        self.rate(self.transfer_bytes as f64, || {
            // SAFETY: the pinned buffer has this size, is never freed, and fits into the target.
            unsafe {
                let pinned = slice::from_raw_parts(self.pinned, self.transfer_bytes);
                result::memcpy_htod_async(self.target, pinned, result::stream::null())
            }
        })
    }

    /// The bytes that go from the device to pinned memory in a second.
    fn download_rate(&self) -> Result<f64, DriverError> {
        self.rate(self.transfer_bytes as f64, || {
            // SAFETY: the pinned buffer has this size, is never freed, and the source fills it.
            unsafe {
                let pinned = slice::from_raw_parts_mut(self.pinned, self.transfer_bytes);
                result::memcpy_dtoh_async(pinned, self.source, result::stream::null())
            }
        })
    }

    /// The floating-point operations of `ptx_type` in a second, with every multiprocessor full.
    fn arithmetic_rate(&self, ptx_type: &str, rounds: u32) -> Result<f64, DriverError> {
        let kernel = PtxKernel::load(&multiply_add_kernel(ptx_type))?;
        let resident_threads = self.device.sm_count * self.device.max_threads_per_sm;
        let blocks = resident_threads.div_ceil(THREADS_PER_BLOCK.into()) as u32;

        let threads = f64::from(blocks * THREADS_PER_BLOCK);
        let flops_per_round = (FLOPS_PER_MULTIPLY_ADD * CHAINS * STEPS_PER_ROUND) as f64;
        self.rate(threads * f64::from(rounds) * flops_per_round, || {
            let mut arguments = [
                (&raw const self.source).cast_mut().cast(),
                (&raw const rounds).cast_mut().cast(),
            ];
            // SAFETY: the kernel takes the address of a few elements, and a number of rounds.
            unsafe { kernel.launch(blocks, THREADS_PER_BLOCK, &mut arguments) }
        })
    }

    /// `amount` divided by the median seconds of `work`.
    fn rate(
        &self,
        amount: f64,
        work: impl Fn() -> Result<(), DriverError>,
    ) -> Result<f64, DriverError> {
        let mut samples = Vec::new();
        for _ in 0..SAMPLES {
            let timed = self.sampler.time(&work)?;
            timed.result?;
            samples.push(timed.seconds);
        }
        Ok(SampleSummary::of(&samples).map_or(0.0, |summary| amount / summary.median))
    }
}

/// The PTX of a kernel that does nothing but fused multiply-adds of `ptx_type`.
fn multiply_add_kernel(ptx_type: &str) -> String {
    let loads = for_each_chain("ld.RUNNER_TYPE %chain#, [%address + 8 * #];");
    let step = for_each_chain("fma.rn.RUNNER_TYPE %chain#, %chain#, %factor, %factor;");
    let stores = for_each_chain("st.RUNNER_TYPE [%address + 8 * #], %chain#;");
    ARITHMETIC_TEMPLATE
        .replace("RUNNER_LOADS", &loads)
        .replace("RUNNER_ROUND", &step.repeat(STEPS_PER_ROUND))
        .replace("RUNNER_STORES", &stores)
        .replace("RUNNER_TYPE", ptx_type)
}

/// `instruction` once for each chain, with the chain's number in place of `#`.
fn for_each_chain(instruction: &str) -> String {
    (0..CHAINS)
        .map(|chain| instruction.replace('#', &chain.to_string()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_does_the_multiply_adds_that_are_counted() {
        let ptx = multiply_add_kernel("f64");
        assert_eq!(ptx.matches("fma.rn.f64").count(), CHAINS * STEPS_PER_ROUND);
        assert!(ptx.contains(&format!(".reg .f64 %factor, %chain<{CHAINS}>;")));
        assert!(!ptx.contains("RUNNER_"));
    }
}
