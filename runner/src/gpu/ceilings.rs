//! Measures how fast the GPU copies and computes, in the way that it times a submission.

use cudarc::driver::{DriverError, result};

use super::driver::{self, Kernel};
use super::sampler::Sampler;
use crate::timing::{Ceilings, Summary};

const SAMPLES: usize = 15;
/// A copy is so many times L2's size, so that the writes left there at its end count for little.
const COPY_IN_CACHES: u64 = 20;
const LEAST_COPY_BYTES: u64 = 16 << 20;
const BUS_BYTES: usize = 128 << 20;
const CHAINS: usize = 8;
const STEPS_IN_A_ROUND: usize = 32;
const THREADS: u32 = 256;

fn rate(
    sampler: &Sampler,
    amount: f64,
    work: impl Fn() -> Result<(), DriverError>,
) -> Result<f64, DriverError> {
    let sample = |_| {
        sampler
            .time(&work)
            .and_then(|(seconds, done)| done.map(|()| seconds))
    };
    let seconds = (0..SAMPLES).map(sample).collect::<Result<Vec<_>, _>>()?;
    Ok(Summary::of(&seconds).map_or(0.0, |summary| amount / summary.median))
}

fn multiply_adds(element: &str) -> String {
    let each_chain = |line: &str| {
        String::from_iter((0..CHAINS).map(|chain| line.replace('#', &chain.to_string())))
    };
    let step = each_chain("fma.rn.RUNNER_TYPE %chain#, %chain#, %factor, %factor;");
    (include_str!("../../glue/arithmetic.ptx")
        .replace("RUNNER_ROUND", &step.repeat(STEPS_IN_A_ROUND)))
    .replace(
        "RUNNER_LOADS",
        &each_chain("ld.RUNNER_TYPE %chain#, [%address + 8 * #];"),
    )
    .replace(
        "RUNNER_STORES",
        &each_chain("st.RUNNER_TYPE [%address + 8 * #], %chain#;"),
    )
    .replace("RUNNER_TYPE", element)
}

fn on_claimed_gpu() -> Result<Ceilings, DriverError> {
    let (device, sampler, stream) = (
        driver::properties()?,
        Sampler::new(Vec::new())?,
        result::stream::null(),
    );
    let bytes = (COPY_IN_CACHES * device.l2_bytes).max(LEAST_COPY_BYTES) as usize;
    let bytes = bytes.min(result::mem_get_info()?.0 / 4);
    let on_bus = bytes.min(BUS_BYTES);
    // SAFETY: each copy stays within these, which last as long as the process. The kernel takes an address and a count.
    unsafe {
        let (from, to, pinned) = (
            result::malloc_sync(bytes)?,
            result::malloc_sync(bytes)?,
            result::malloc_host(on_bus, 0)?,
        );
        result::memset_d8_sync(from, 0, bytes)?;
        pinned.write_bytes(0, on_bus);
        let pinned = || std::slice::from_raw_parts_mut(pinned.cast::<u8>(), on_bus);
        let arithmetic = |element: &str, rounds: u32| {
            let kernel = Kernel::load(&multiply_adds(element))?;
            let blocks =
                (device.sm_count * device.max_threads_per_sm).div_ceil(THREADS.into()) as u32;
            let flops = f64::from(blocks * THREADS)
                * f64::from(rounds)
                * (2 * CHAINS * STEPS_IN_A_ROUND) as f64;
            let arguments = [
                (&raw const from).cast_mut().cast(),
                (&raw const rounds).cast_mut().cast(),
            ];
            rate(&sampler, flops, || {
                kernel.launch(blocks, THREADS, &mut { arguments })
            })
        };
        Ok(Ceilings {
            memory: rate(&sampler, 2.0 * bytes as f64, || {
                result::memcpy_dtod_sync(to, from, bytes)
            })?,
            to_device: Some(rate(&sampler, on_bus as f64, || {
                result::memcpy_htod_async(to, pinned(), stream)
            })?),
            to_host: Some(rate(&sampler, on_bus as f64, || {
                result::memcpy_dtoh_async(pinned(), from, stream)
            })?),
            float32: Some(arithmetic("f32", 1024)?),
            // Most GPUs are far slower at this.
            float64: Some(arithmetic("f64", 256)?),
        })
    }
}

pub fn measure() -> Result<Ceilings, String> {
    driver::claim(0)?;
    on_claimed_gpu().map_err(driver::explain)
}
