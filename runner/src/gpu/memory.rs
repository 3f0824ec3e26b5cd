//! Device memory for a call's arrays, and the copy of it that the runner reads and writes.

use std::collections::HashMap;
use std::ops::Range;

use cudarc::driver::sys::{self, CUdeviceptr, CUipcMem_flags};
use cudarc::driver::{DriverError, result};

use crate::array::{Array, Element};

pub struct Holding {
    pub address: CUdeviceptr,
    pub staging: Array,
    /// Arrays with an allocation of their own, by where they start in `staging`.
    apart: HashMap<usize, CUdeviceptr>,
    flush: Flush,
}

/// Memory of twice L2's size.
pub struct Flush {
    address: CUdeviceptr,
    bytes: usize,
}

impl Flush {
    pub fn new() -> Result<Self, DriverError> {
        let bytes = 2 * super::driver::properties()?.l2_bytes.max(1) as usize;
        // SAFETY: only the driver writes what this returns.
        Ok(Self {
            address: unsafe { result::malloc_sync(bytes) }?,
            bytes,
        })
    }

    /// Writes over L2, on the default stream. It does not wait.
    pub fn start(&self) -> Result<(), DriverError> {
        forget_persisting();
        // SAFETY: the memory is its own.
        unsafe { result::memset_d8_sync(self.address, 0, self.bytes) }
    }
}

/// Data marked as persisting would outlast a flush. Older GPUs refuse this, and have nothing to forget.
pub fn forget_persisting() {
    // SAFETY: it takes no arguments.
    let _ = unsafe { sys::cuCtxResetPersistingL2Cache() };
}

/// The address, in this process, of another's `Holding`.
pub fn open_shared(handle: &[u8]) -> Result<CUdeviceptr, DriverError> {
    let reserved = bytemuck::try_pod_read_unaligned(handle);
    let reserved = reserved.map_err(|_| DriverError(sys::CUresult::CUDA_ERROR_INVALID_HANDLE))?;
    let (mut address, flags) = (0, CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32);
    // SAFETY: `address` outlives the call, and the driver checks the handle.
    unsafe {
        sys::cuIpcOpenMemHandle_v2(&raw mut address, sys::CUipcMemHandle { reserved }, flags)
    }
    .result()?;
    Ok(address)
}

impl Holding {
    /// The memory is held until the process ends.
    pub fn new(bytes: usize) -> Result<Self, DriverError> {
        // SAFETY: only the driver reads and writes what this returns.
        let (address, flush) = (unsafe { result::malloc_sync(bytes) }?, Flush::new()?);
        Ok(Self {
            address,
            staging: Array::zeroed(Element::U8, bytes),
            apart: HashMap::new(),
            flush,
        })
    }

    /// `None` where the driver cannot share memory between processes.
    pub fn handle(&self) -> Option<Vec<u8>> {
        let mut handle = sys::CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: `handle` outlives the call.
        unsafe { sys::cuIpcGetMemHandle(&raw mut handle, self.address) }
            .result()
            .ok()?;
        Some(bytemuck::cast_slice(&handle.reserved).to_vec())
    }

    /// A tool that knows only allocations then sees where each array ends.
    pub fn set_apart(&mut self, array: Range<usize>) -> Result<CUdeviceptr, DriverError> {
        // SAFETY: only the driver reads and writes what this returns.
        let address = unsafe { result::malloc_sync(array.len().max(1)) }?;
        self.apart.insert(array.start, address);
        Ok(address)
    }

    fn on_device(&self, span: &Range<usize>) -> CUdeviceptr {
        self.apart
            .get(&span.start)
            .copied()
            .unwrap_or(self.address + span.start as u64)
    }

    /// Afterwards none of the arrays is in L2, which has been written over twice.
    pub fn upload(&self, spans: &[Range<usize>]) -> Result<(), DriverError> {
        for span in spans {
            // SAFETY: the device's copy is as long as `staging`.
            unsafe {
                result::memcpy_htod_sync(self.on_device(span), &self.staging.bytes()[span.clone()])
            }?;
        }
        self.flush.start()?;
        result::ctx::synchronize()
    }

    pub fn download(&mut self, spans: &[Range<usize>]) -> Result<(), DriverError> {
        spans.iter().try_for_each(|span| {
            let source = self.on_device(span);
            // SAFETY: the device's copy is as long as `staging`.
            unsafe { result::memcpy_dtoh_sync(&mut self.staging.bytes_mut()[span.clone()], source) }
        })
    }
}
