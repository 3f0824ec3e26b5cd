//! The table of functions that the C++ shim calls.
//!
//! Each returns a `cudaError_t`, and gives any result through its last parameters. A parameter
//! called `function` is the name of the function of CUDA's that the program called.

use std::ffi::c_char;

use super::abi::{
    CopyRequest, CudaError, DeviceVariable, LaunchRequest, PitchedSpan, ShimFeature, ShimRefusal,
    Slices, StaticText,
};
use super::driver_entries::*;
use super::graph_entries::*;
use super::graphs::{CaptureMode, CaptureStatus, NodeKind, UpdateResult};
use super::libraries::abi::{BlasRequest, FftRequest, RandomRequest};
use super::state::EmulatedRuntime;
use super::stream_entries::*;
use super::stream_memory::{allocate_on_stream, free_on_stream};
use super::submit::{error_code, respond, respond_with, submit, submit_as, submit_launch};
use super::work::ApiCaller;
use crate::card::Card;
use crate::emulator::fatbin::Fatbin;
use crate::emulator::launch_limits::KernelAttributes;
use crate::emulator::memory::AllocationKind;
use crate::emulator::notice::Notice;
use crate::emulator::races::StreamOptions;
use crate::emulator::reporter::Topic;
use crate::emulator::textures::Texture;
use crate::emulator::trace::{HostTrace, remember_library};
use crate::outcome::faults::emulator::{
    EmulatorFault, FailedCall, Feature, LibraryRefusal, RefusalReason,
};

/// The environment variable that holds the table's address. The submission's constructors call CUDA
/// as it is loaded, before the address could be handed over in any other way.
pub const TABLE_VARIABLE: &str = "RUNNER_EMULATOR";

/// Declares the table and fills it, so that each entry is the function of its name.
macro_rules! function_table {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// The shim knows it as `RunnerFunctionTable`.
        #[repr(C)]
        struct FunctionTable {
            $($name: unsafe extern "C" fn($($parameter),*) -> i32,)*
        }

        static TABLE: FunctionTable = FunctionTable { $($name,)* };

        /// The name and the parameters of each entry, in order.
        #[cfg(test)]
        pub const SIGNATURES: &[(&str, &[&str])] =
            &[$((stringify!($name), &[$(stringify!($parameter)),*]),)*];
    };
}

function_table! {
    describe_card(&mut Card, &mut u64);
    reset(StaticText);
    count_resets(&mut u64);
    report_error(StaticText, StaticText);
    refuse(StaticText, ShimRefusal);
    refuse_library_call(StaticText, LibraryRefusal);
    fail_dead_handle(StaticText);
    lacks_function(StaticText);
    lacks_attribute(i32);
    lacks_feature(ShimFeature);
    lacks_option(StaticText);
    lacks_value(StaticText, i32);

    add_module(*const u8, *const *const u8, u64, &mut u64);
    add_symbol(u64, u64, StaticText);
    find_variable(u64, &mut DeviceVariable);
    kernel_attributes(u64, &mut KernelAttributes);
    limit_shared_memory(u64, u64);
    occupancy(u64, u64, u64, &mut u64);
    launch(&LaunchRequest);

    load_module(StaticText, *const u8, &mut u64);
    find_symbol(u64, *const c_char, &mut u64);
    allocation_around(u64, &mut DeviceVariable);
    launch_packed(&LaunchRequest, u64);

    allocate(StaticText, AllocationKind, u64, &mut u64);
    register_memory(StaticText, u64, u64);
    release(StaticText, AllocationKind, u64);
    allocate_on_stream(StaticText, u64, u64, &mut u64);
    free_on_stream(StaticText, u64, u64);
    allocation_kind(u64, &mut AllocationKind);
    copy(StaticText, &CopyRequest, u64);
    copy_slices(StaticText, &CopyRequest, &Slices, u64);
    fill_elements(StaticText, &PitchedSpan, u64, u64, u64);
    fill(StaticText, &PitchedSpan, u8, bool, u64);

    blas(StaticText, &BlasRequest, u64);
    fft(StaticText, &FftRequest, u64);
    random(StaticText, &RandomRequest, u64);

    create_stream(&StreamOptions, &mut u64);
    describe_stream(u64, &mut StreamOptions);
    destroy_stream(u64);
    wait_for_stream(u64);
    wait_for_all();
    call_host(StaticText, u64, u64, u64);
    create_event(bool, &mut u64);
    destroy_event(u64);
    record_event(u64, u64, bool);
    wait_for_event(u64);
    stream_waits_for_event(u64, u64, bool);
    step_of_event(u64, &mut u64);

    begin_capture(u64, CaptureMode);
    end_capture(u64, &mut u64);
    capture_status(u64, &mut CaptureStatus);
    exchange_capture_mode(&mut CaptureMode);
    create_graph(&mut u64);
    clone_graph(u64, &mut u64);
    destroy_graph(u64);
    add_node(u64, &mut u64);
    set_node(u64, u64);
    destroy_node(u64);
    set_edge(u64, u64, u64, bool);
    record_child(u64);
    node_at(u64, u64, &mut u64);
    dependency_at(u64, u64, &mut u64);
    describe_node(u64, &mut NodeKind, &mut u64);
    launch_of_node(u64, &mut LaunchRequest);
    find_in_clone(u64, u64, &mut u64);
    instantiate(u64, &mut u64);
    update_executable(u64, u64, &mut UpdateResult);
    enable_node(u64, u64, bool);
    destroy_executable(u64);
    launch_graph(StaticText, u64, u64);

    create_texture(&Texture, &mut u64);
    destroy_texture(u64);
}

/// Tells the shim where the table is.
///
/// # Safety
/// The process must have one thread.
pub unsafe fn publish_table() {
    let address = &raw const TABLE as usize;
    // SAFETY: no other thread can be reading the environment.
    unsafe { std::env::set_var(TABLE_VARIABLE, address.to_string()) };
}

/// Ends the process for a fault of the host code that made this call.
#[inline(always)]
fn fail(fault: EmulatorFault) -> i32 {
    let trace = HostTrace::capture();
    respond(|runtime| runtime.device.reporter.fail(fault, trace.place()))
}

// The card, and what the shim has to tell.

extern "C" fn describe_card(card: &mut Card, free_bytes: &mut u64) -> i32 {
    respond_with(card, |runtime| {
        *free_bytes = runtime.device.memory.free_bytes();
        Ok(runtime.device.settings.card)
    })
}

extern "C" fn reset(function: StaticText) -> i32 {
    let caller = ApiCaller::capture(function);
    respond(|runtime| {
        runtime.reset(&caller);
        Ok(())
    })
}

extern "C" fn count_resets(count: &mut u64) -> i32 {
    respond_with(count, |runtime| Ok(runtime.resets))
}

extern "C" fn report_error(function: StaticText, error: StaticText) -> i32 {
    let trace = HostTrace::capture();
    respond(|runtime| {
        let reporter = &mut runtime.device.reporter;
        if reporter.is_new(Topic::FailedCall(&trace)) {
            reporter.send(Notice::Failed(FailedCall {
                function: function.function_name().to_owned(),
                place: trace.place(),
                error: error.get().to_owned(),
            }));
        }
        Ok(())
    })
}

extern "C" fn refuse(function: StaticText, refusal: ShimRefusal) -> i32 {
    let caller = ApiCaller::capture(function);
    respond(|runtime| Err(runtime.refuse_call(&caller, refusal.into())))
}

extern "C" fn refuse_library_call(function: StaticText, refusal: LibraryRefusal) -> i32 {
    let caller = ApiCaller::capture(function);
    respond(|runtime| Err(runtime.refuse_call(&caller, RefusalReason::Library(refusal))))
}

extern "C" fn fail_dead_handle(function: StaticText) -> i32 {
    let function = function.function_name().to_owned();
    fail(EmulatorFault::DeadHandle { function })
}

extern "C" fn lacks_function(name: StaticText) -> i32 {
    let name = name.function_name().to_owned();
    fail(EmulatorFault::Unsupported(Feature::HostFunction { name }))
}

extern "C" fn lacks_attribute(number: i32) -> i32 {
    fail(EmulatorFault::Unsupported(Feature::DeviceAttribute {
        number,
    }))
}

extern "C" fn lacks_feature(feature: ShimFeature) -> i32 {
    fail(EmulatorFault::Unsupported(feature.into()))
}

extern "C" fn lacks_option(name: StaticText) -> i32 {
    let name = name.get().to_owned();
    fail(EmulatorFault::Unsupported(Feature::LibraryOption { name }))
}

extern "C" fn lacks_value(enumeration: StaticText, value: i32) -> i32 {
    let enumeration = enumeration.get().to_owned();
    let feature = Feature::LibraryValue { enumeration, value };
    fail(EmulatorFault::Unsupported(feature))
}

// Kernels and variables.

/// # Safety
/// `image` must be a fat binary in the submission's library, and so must each of the `part_count`
/// at `parts`, from which it was linked.
unsafe extern "C" fn add_module(
    image: *const u8,
    parts: *const *const u8,
    part_count: u64,
    module: &mut u64,
) -> i32 {
    remember_library(image as usize);
    respond_with(module, |runtime| {
        let architecture = runtime.device.settings.card.architecture;
        // SAFETY: the caller's promise, and that library is never unloaded.
        let mut fatbin = unsafe { Fatbin::at(image, architecture) };
        // A linked binary has only machine code, and its parts keep the PTX.
        for index in 0..part_count as usize {
            // SAFETY: as above.
            let part = unsafe { Fatbin::at(*parts.add(index), architecture) };
            fatbin.ptx.extend(part.ptx);
        }
        Ok(runtime.registry.add_binary(fatbin, &mut runtime.device) as u64)
    })
}

extern "C" fn add_symbol(module: u64, handle: u64, name: StaticText) -> i32 {
    respond(|runtime| {
        let registry = &mut runtime.registry;
        registry.add_symbol(handle, module as usize, name.get());
        Ok(())
    })
}

extern "C" fn find_variable(handle: u64, variable: &mut DeviceVariable) -> i32 {
    respond_with(variable, |runtime| {
        let found = runtime.registry.variable(handle, &runtime.device.memory);
        found.ok_or(CudaError::InvalidSymbol)
    })
}

extern "C" fn kernel_attributes(kernel: u64, attributes: &mut KernelAttributes) -> i32 {
    respond_with(attributes, |runtime| {
        let kernel = runtime.registry.kernel(kernel, &mut runtime.device)?;
        Ok(kernel.attributes(&runtime.device.settings.card))
    })
}

extern "C" fn limit_shared_memory(kernel: u64, bytes: u64) -> i32 {
    respond(|runtime| {
        let kernel = runtime.registry.kernel(kernel, &mut runtime.device)?;
        kernel.limit_shared_memory(bytes, &runtime.device.settings.card)
    })
}

extern "C" fn occupancy(kernel: u64, threads: u64, shared_bytes: u64, blocks: &mut u64) -> i32 {
    respond_with(blocks, |runtime| {
        let kernel = runtime.registry.kernel(kernel, &mut runtime.device)?;
        Ok(kernel.occupancy(threads, shared_bytes, &runtime.device.settings.card))
    })
}

/// # Safety
/// As for [`EmulatedRuntime::launch`].
unsafe extern "C" fn launch(request: &LaunchRequest) -> i32 {
    let caller = ApiCaller::named("cudaLaunchKernel");
    // SAFETY: the shim passes on the arguments that nvcc's code gave it.
    error_code(unsafe { submit_launch(request, caller) })
}

// Memory.

extern "C" fn allocate(
    function: StaticText,
    kind: AllocationKind,
    bytes: u64,
    address: &mut u64,
) -> i32 {
    let caller = ApiCaller::capture(function);
    respond_with(address, |runtime| {
        runtime.allow_blocking_call(&caller)?;
        runtime.allocate(kind, bytes, &caller)
    })
}

/// # Safety
/// As for [`EmulatedRuntime::register_memory`].
unsafe extern "C" fn register_memory(function: StaticText, address: u64, bytes: u64) -> i32 {
    let caller = ApiCaller::capture(function);
    respond(|runtime| {
        runtime.allow_blocking_call(&caller)?;
        // SAFETY: cudaHostRegister asks the same of the program.
        unsafe { runtime.register_memory(address, bytes, &caller) }
    })
}

/// Frees memory once all work is over.
extern "C" fn release(function: StaticText, kind: AllocationKind, address: u64) -> i32 {
    let caller = ApiCaller::capture(function);
    respond(|runtime| {
        runtime.allow_blocking_call(&caller)?;
        if address == 0 {
            return Ok(());
        }
        runtime.device.wait_for_all();
        runtime.release(kind, address, &caller)
    })
}

extern "C" fn allocation_kind(address: u64, kind: &mut AllocationKind) -> i32 {
    respond_with(kind, |runtime| match runtime.device.memory.find(address) {
        Some(allocation) => Ok(allocation.kind),
        None => Err(CudaError::InvalidValue),
    })
}

/// # Safety
/// As for [`EmulatedRuntime::copy`], whenever the copy runs.
unsafe extern "C" fn copy(function: StaticText, request: &CopyRequest, stream: u64) -> i32 {
    let one_slice = Slices {
        count: 1,
        destination_pitch: 0,
        source_pitch: 0,
    };
    // SAFETY: the caller's promise.
    unsafe { copy_slices(function, request, &one_slice, stream) }
}

/// # Safety
/// As for [`EmulatedRuntime::copy_slices`], whenever the copy runs.
unsafe extern "C" fn copy_slices(
    function: StaticText,
    &first: &CopyRequest,
    &slices: &Slices,
    stream: u64,
) -> i32 {
    let caller = ApiCaller::capture(function);
    let copy = move |runtime: &mut EmulatedRuntime, stream, caller: &ApiCaller| {
        let first = CopyRequest {
            destination: runtime.aliases.translate_span(first.destination),
            source: runtime.aliases.translate_span(first.source),
            ..first
        };
        // SAFETY: cudaMemcpy asks the same of the program.
        unsafe { runtime.copy_slices(&first, slices, stream, caller) }
    };
    error_code(submit_as(NodeKind::Copy, caller, stream, copy))
}

extern "C" fn fill_elements(
    function: StaticText,
    &span: &PitchedSpan,
    value: u64,
    element_bytes: u64,
    stream: u64,
) -> i32 {
    let caller = ApiCaller::capture(function);
    let fill = move |runtime: &mut EmulatedRuntime, stream, caller: &ApiCaller| {
        let element = &value.to_le_bytes()[..element_bytes as usize];
        runtime.fill_with_element(span, element, stream, caller)
    };
    error_code(submit_as(NodeKind::Fill, caller, stream, fill))
}

extern "C" fn fill(
    function: StaticText,
    &span: &PitchedSpan,
    value: u8,
    is_async: bool,
    stream: u64,
) -> i32 {
    let caller = ApiCaller::capture(function);
    let fill = move |runtime: &mut EmulatedRuntime, stream, caller: &ApiCaller| {
        let span = runtime.aliases.translate_span(span);
        runtime.fill(span, value, is_async, stream, caller)
    };
    error_code(submit_as(NodeKind::Fill, caller, stream, fill))
}

// Libraries.

extern "C" fn blas(function: StaticText, &request: &BlasRequest, stream: u64) -> i32 {
    submit(function, stream, move |runtime, stream, caller| {
        runtime.blas(&request, stream, caller)
    })
}

extern "C" fn fft(function: StaticText, &request: &FftRequest, stream: u64) -> i32 {
    submit(function, stream, move |runtime, stream, caller| {
        runtime.fft(&request, stream, caller)
    })
}

extern "C" fn random(function: StaticText, &request: &RandomRequest, stream: u64) -> i32 {
    submit(function, stream, move |runtime, stream, caller| {
        runtime.random(&request, stream, caller)
    })
}

// Textures and surfaces.

extern "C" fn create_texture(texture: &Texture, handle: &mut u64) -> i32 {
    respond_with(handle, |runtime| Ok(runtime.device.textures.add(*texture)))
}

extern "C" fn destroy_texture(handle: u64) -> i32 {
    respond(|runtime| {
        runtime.device.textures.remove(handle);
        Ok(())
    })
}
