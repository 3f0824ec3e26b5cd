//! Device memory for a call's arrays, its staging copy on the host, and the flush of the L2 cache.

use std::collections::HashMap;
use std::ops::Range;

use cudarc::driver::sys::{self, CUdeviceptr, CUipcMem_flags, CUipcMemHandle, CUresult};
use cudarc::driver::{DriverError, result};

use super::driver;
use crate::array::{Array, ElementType};

/// The driver packs smaller allocations into one block, and shares a block as a whole.
const BLOCK_BYTES: usize = 2 << 20;

/// Allocates device memory that is held until the process ends.
pub(super) fn allocate(bytes: usize) -> Result<CUdeviceptr, DriverError> {
    // SAFETY: the memory is uninitialised, but only the driver ever reads or writes it.
    unsafe { result::malloc_sync(bytes) }
}

/// Device memory, and a staging copy of it on the host that the runner reads and writes.
pub struct StagedMemory {
    address: CUdeviceptr,
    staging: Array,
    /// The arrays that have an allocation of their own, by their offsets in the staging copy.
    separate_arrays: HashMap<usize, CUdeviceptr>,
    flush: L2Flush,
}

impl StagedMemory {
    /// Allocates at least `bytes` on the device and on the host, until the process ends.
    pub fn allocate(bytes: usize) -> Result<Self, DriverError> {
        let bytes = bytes.next_multiple_of(BLOCK_BYTES);
        let address = allocate(bytes)?;
        let flush = L2Flush::new()?;
        Ok(Self {
            address,
            staging: Array::zeroed(ElementType::U8, bytes),
            separate_arrays: HashMap::new(),
            flush,
        })
    }

    /// The address of the memory on the device.
    pub fn device_address(&self) -> CUdeviceptr {
        self.address
    }

    /// The size of the memory.
    pub(super) fn bytes(&self) -> usize {
        self.staging.bytes().len()
    }

    pub(super) fn l2_flush(&self) -> &L2Flush {
        &self.flush
    }

    /// A part of the staging copy.
    pub(super) fn staged_mut(&mut self, span: Range<usize>) -> &mut [u8] {
        &mut self.staging.bytes_mut()[span]
    }

    /// The address of the staging copy, for the runner to write to.
    pub fn staging_address(&mut self) -> usize {
        self.staging.bytes_mut().as_mut_ptr() as usize
    }

    /// The handle for [`open_shared`]. It is `None` where the driver cannot share memory between
    /// processes, and the runner then logs its fallback.
    pub fn ipc_handle(&self) -> Option<Vec<u8>> {
        let mut handle = CUipcMemHandle { reserved: [0; _] };
        // SAFETY: `handle` outlives the call that writes it.
        let status = unsafe { sys::cuIpcGetMemHandle(&raw mut handle, self.address) };
        if status != CUresult::CUDA_SUCCESS {
            return None;
        }
        Some(bytemuck::cast_slice(&handle.reserved).to_vec())
    }

    /// Gives the array at `span` of the staging copy an allocation of its own, and returns that. A
    /// tool that knows only allocations then sees where the array ends.
    pub fn separate(&mut self, span: Range<usize>) -> Result<CUdeviceptr, DriverError> {
        let address = allocate(span.len().max(1))?;
        self.separate_arrays.insert(span.start, address);
        Ok(address)
    }

    /// Copies these parts of the staging copy to the device. Afterwards none of them is in the L2
    /// cache, and the device is idle.
    pub fn upload(&self, spans: &[Range<usize>]) -> Result<(), DriverError> {
        for span in spans {
            let source = &self.staging.bytes()[span.clone()];
            // SAFETY: each part of the staging copy has a counterpart of its size on the device.
            unsafe { result::memcpy_htod_sync(self.address_of(span), source) }?;
        }
        self.flush.enqueue()?;
        result::ctx::synchronize()
    }

    /// Copies these parts of the staging copy to other memory of the same size, at `twin`.
    pub fn upload_to(&self, twin: CUdeviceptr, spans: &[Range<usize>]) -> Result<(), DriverError> {
        for span in spans {
            let source = &self.staging.bytes()[span.clone()];
            // SAFETY: the driver checks the device's addresses.
            unsafe { result::memcpy_htod_sync(twin + span.start as u64, source) }?;
        }
        Ok(())
    }

    /// Copies these parts from the device to the staging copy.
    pub fn download(&mut self, spans: &[Range<usize>]) -> Result<(), DriverError> {
        for span in spans {
            let source = self.address_of(span);
            let target = &mut self.staging.bytes_mut()[span.clone()];
            // SAFETY: each part of the staging copy has a counterpart of its size on the device.
            unsafe { result::memcpy_dtoh_sync(target, source) }?;
        }
        Ok(())
    }

    /// The device address of a part of the staging copy.
    fn address_of(&self, span: &Range<usize>) -> CUdeviceptr {
        match self.separate_arrays.get(&span.start) {
            Some(&address) => address,
            None => self.address + span.start as u64,
        }
    }
}

/// Opens another process's [`StagedMemory`] by its IPC handle, and returns its device address here.
pub fn open_shared(handle: &[u8]) -> Result<CUdeviceptr, DriverError> {
    let reserved = bytemuck::try_pod_read_unaligned(handle)
        .map_err(|_wrong_length| DriverError(CUresult::CUDA_ERROR_INVALID_HANDLE))?;
    let handle = CUipcMemHandle { reserved };
    let flags = CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;

    let mut address = 0;
    // SAFETY: `address` outlives the call that writes it, and the driver checks the handle.
    unsafe { sys::cuIpcOpenMemHandle_v2(&raw mut address, handle, flags) }.result()?;
    Ok(address)
}

/// Empties the L2 cache, by writing over memory of twice its size.
pub(super) struct L2Flush {
    pub address: CUdeviceptr,
    pub bytes: usize,
}

impl L2Flush {
    pub fn new() -> Result<Self, DriverError> {
        let l2_bytes = driver::properties()?.l2_bytes.max(1) as usize;
        let bytes = (2 * l2_bytes).next_multiple_of(BLOCK_BYTES);
        let address = allocate(bytes)?;
        Ok(Self { address, bytes })
    }

    /// Puts the flush on the default stream, and does not wait for it.
    pub fn enqueue(&self) -> Result<(), DriverError> {
        reset_persisting_l2();
        // SAFETY: the memory is this flush's own.
        unsafe { result::memset_d8_sync(self.address, 0, self.bytes) }
    }
}

/// Unmarks the data that a kernel has marked as persisting in L2, which would outlast a flush.
pub fn reset_persisting_l2() {
    // The status does not matter: older GPUs refuse the call, and have no persisting data.
    // SAFETY: the function takes no arguments.
    let _ = unsafe { sys::cuCtxResetPersistingL2Cache() };
}
