//! The functions of the table that only the driver's shim calls.

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::slice;

use super::abi::{CudaError, CudaResult, DeviceVariable, LaunchRequest, StaticText};
use super::state::{EmulatedRuntime, with_runtime};
use super::submit::{error_code, respond_with, submit_launch};
use super::work::ApiCaller;
use crate::emulator::module_image::ModuleImage;
use crate::emulator::notice::{LocatedFault, Notice};
use crate::emulator::reporter::Topic;
use crate::outcome::faults::emulator::{EmulatorFault, RefusalReason};

/// # Safety
/// `image` must point to a whole module.
pub unsafe extern "C" fn load_module(
    function: StaticText,
    image: *const u8,
    module: &mut u64,
) -> i32 {
    let caller = ApiCaller::capture(function);
    respond_with(module, |runtime| {
        let card = runtime.device.settings.card.architecture;
        // SAFETY: the caller's promise.
        let image = unsafe { ModuleImage::copy_from(image, card) };
        let image = image.ok_or(CudaError::InvalidKernelImage)?;
        if let Some(built_for) = image.target.misfit_on(card) {
            let reason = RefusalReason::OtherArchitecture { built_for, card };
            return Err(runtime.refuse_call(&caller, reason));
        }
        Ok(runtime.registry.add_binary(image.code, &mut runtime.device) as u64)
    })
}

/// Gives the handle of a module's kernel or variable.
///
/// # Safety
/// `name` must be a C string.
pub unsafe extern "C" fn find_symbol(module: u64, name: *const c_char, handle: &mut u64) -> i32 {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    respond_with(handle, |runtime| {
        let found = runtime.registry.handle_of(module as usize, &name);
        found.ok_or(CudaError::SymbolNotFound)
    })
}

pub extern "C" fn allocation_around(address: u64, allocation: &mut DeviceVariable) -> i32 {
    respond_with(allocation, |runtime| {
        let found = runtime.device.memory.find(address);
        let region = &found.ok_or(CudaError::SymbolNotFound)?.region;
        Ok(DeviceVariable {
            address: region.start,
            bytes: region.size() as u64,
        })
    })
}

/// Launches a kernel whose arguments lie in one buffer.
///
/// # Safety
/// `request.arguments` must be the address of `bytes` bytes.
pub unsafe extern "C" fn launch_packed(request: &LaunchRequest, bytes: u64) -> i32 {
    let caller = ApiCaller::named("cuLaunchKernel");
    let parameters = with_runtime(|runtime| runtime.fit_arguments(request, bytes, &caller));
    error_code(parameters.and_then(|parameters| {
        // An H100 has zeros for what the buffer leaves out.
        let mut buffer = vec![0u8; parameters.last().map_or(0, |last| last.end)];
        if bytes > 0 {
            // SAFETY: the caller's promise.
            let given =
                unsafe { slice::from_raw_parts(request.arguments as *const u8, bytes as usize) };
            buffer[..given.len()].copy_from_slice(given);
        }
        let addresses = Vec::from_iter(parameters.into_iter().map(|it| buffer[it].as_ptr()));
        let unpacked = LaunchRequest {
            arguments: addresses.as_ptr() as u64,
            ..*request
        };
        // SAFETY: each address is that of an argument in the buffer.
        unsafe { submit_launch(&unpacked, caller) }
    }))
}

impl EmulatedRuntime {
    /// Where each of a kernel's parameters lies, if a buffer of `given` bytes is not too long for
    /// them. One that is too short is suspect.
    fn fit_arguments(
        &mut self,
        request: &LaunchRequest,
        given: u64,
        caller: &ApiCaller,
    ) -> CudaResult<Vec<Range<usize>>> {
        let kernel = self.registry.kernel(request.kernel, &mut self.device)?;
        let reporter = &mut self.device.reporter;
        let parameters = kernel.program.kernel().parameters.clone();
        let wanted = parameters.last().map_or(0, |last| last.end as u64);
        let trace = &caller.trace;

        if given > wanted {
            let reason = RefusalReason::ArgumentBytes { given, wanted };
            return Err(self.refusals.refuse_launch(
                reporter,
                request,
                &kernel.name,
                reason,
                trace,
            ));
        }
        if given < wanted && reporter.is_new(Topic::ShortArguments(trace)) {
            let kernel = kernel.name.clone();
            let fault = EmulatorFault::ShortArguments {
                kernel,
                given,
                wanted,
            };
            let place = trace.place();
            reporter.send(Notice::Suspect(LocatedFault { fault, place }));
        }
        Ok(parameters)
    }
}
