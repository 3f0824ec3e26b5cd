//! Device memory for a call's arrays, and the copy of it that the runner reads and writes.

use cudarc::driver::sys::{self, CUdeviceptr, CUipcMem_flags};
use cudarc::driver::{DriverError, result};

use crate::array::{Array, Element};

pub struct Holding {
    pub address: CUdeviceptr,
    pub staging: Array,
    flush: CUdeviceptr,
    flush_bytes: usize,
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
    unsafe { sys::cuIpcOpenMemHandle_v2(&raw mut address, sys::CUipcMemHandle { reserved }, flags) }.result()?;
    Ok(address)
}

impl Holding {
    /// The memory is held until the process ends.
    pub fn new(bytes: usize) -> Result<Self, DriverError> {
        let flush_bytes = 2 * super::driver::properties()?.l2_bytes.max(1) as usize;
        // SAFETY: only the driver reads and writes what these return.
        let (address, flush) = unsafe { (result::malloc_sync(bytes)?, result::malloc_sync(flush_bytes)?) };
        Ok(Self { address, staging: Array::zeroed(Element::U8, bytes), flush, flush_bytes })
    }

    /// `None` where the driver cannot share memory between processes.
    pub fn handle(&self) -> Option<Vec<u8>> {
        let mut handle = sys::CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: `handle` outlives the call.
        unsafe { sys::cuIpcGetMemHandle(&raw mut handle, self.address) }.result().ok()?;
        Some(bytemuck::cast_slice(&handle.reserved).to_vec())
    }

    /// Afterwards none of the arrays is in L2, which has been written over twice.
    pub fn upload(&self, bytes: usize) -> Result<(), DriverError> {
        forget_persisting();
        // SAFETY: the device's copy is as long as `staging`, and `flush` has `flush_bytes`.
        unsafe {
            result::memcpy_htod_sync(self.address, &self.staging.bytes()[..bytes])?;
            result::memset_d8_sync(self.flush, 0, self.flush_bytes)?;
        }
        result::ctx::synchronize()
    }

    pub fn download(&mut self, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the device's copy is as long as `staging`.
        unsafe { result::memcpy_dtoh_sync(&mut self.staging.bytes_mut()[..bytes], self.address) }
    }
}
