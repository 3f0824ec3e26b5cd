//! The table of functions that glue/emulator/ calls. `RunnerEmulator` in its interface.h mirrors it.
//!
//! The binary exports no CUDA symbol, which would take the place of the real libraries on a GPU.

use std::ffi::{CStr, c_char};

use super::copies::{Caller, Copy, Span};
use super::kernels::{self, Attributes};
use super::refusals::Refusal;
use super::{Code, Runtime, Status, blas, with};
use crate::card::Card;
use crate::emulator::fatbin::{self, Fatbin};
use crate::emulator::memory::Home;
use crate::emulator::trace::{self, Trace};
use crate::emulator::{Notice, findings};
use crate::outcome::faults::emulator::FailedCall;
use crate::outcome::{Finding, Kind};

/// Holds the table's address. The submission's constructors call CUDA before it could be handed over.
const VARIABLE: &str = "RUNNER_EMULATOR";

/// A string literal of the stand-in's or of nvcc's, unless the process ends with this call.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Text(*const c_char);

impl Text {
    fn get(self) -> &'static str {
        // SAFETY: the library that holds it is never unloaded.
        unsafe { CStr::from_ptr(self.0) }
            .to_str()
            .unwrap_or_default()
    }

    fn on(self, stream: u64) -> Caller {
        Caller {
            name: self.get().trim_end_matches("_v2"),
            stream,
            trace: Trace::here(),
        }
    }
}

/// Each function gets the runtime, and returns a `cudaError_t`.
macro_rules! table {
    ($runtime:ident; $(fn $name:ident($($parameter:ident: $type:ty),*) $body:block)*) => {
        #[repr(C)]
        struct Table {
            $($name: extern "C" fn($($type),*) -> i32,)*
        }

        static TABLE: Table = Table {
            $($name: {
                extern "C" fn function($($parameter: $type),*) -> i32 {
                    with(|$runtime: &mut Runtime| -> Status { $body }).map_or_else(|code| code as i32, |()| 0)
                }
                function
            },)*
        };
    };
}

fn give<T>(place: &mut T, value: T) -> Status {
    *place = value;
    Ok(())
}

fn stream_of(runtime: &Runtime, handle: u64) -> Result<u64, Code> {
    runtime
        .device
        .streams
        .resolve(handle)
        .ok_or(Code::InvalidHandle)
}

table! {
    runtime;

    fn card(card: &mut Card, free_bytes: &mut u64) {
        *free_bytes = runtime.device.memory.free;
        give(card, runtime.device.settings.card)
    }
    fn failed(function: Text, error: Text) {
        let trace = Trace::here();
        if runtime.device.is_news(("failed", trace)) {
            runtime.device.tell(Notice::Failed(FailedCall { function: function.get().into(), place: trace.place(), error: error.get().into() }));
        }
        Ok(())
    }
    fn lacks(what: Text) {
        runtime.device.fault(findings::lacking(what.get()).at(Trace::here().place()))
    }

    fn refuse(function: Text, reason: Text, help: Text) {
        Err(runtime.refuse_call(&function.on(0), Refusal::invalid(reason.get(), help.get())))
    }
    fn uses_dead_handle(function: Text) {
        let caller = function.on(0);
        let finding = Finding::new(Kind::OutOfBounds, format!("{} uses a handle that was destroyed, or never created", caller.name));
        runtime.device.fault(finding.help("destroy a handle once, after its last use in any call").at(caller.trace.place()))
    }

    fn add_module(image: *const u8, module: &mut usize) {
        trace::find_library(image.cast());
        // SAFETY: nvcc's header gives the length of what follows it, in a library that is never unloaded.
        let entries = unsafe {
            let length = fatbin::length(std::slice::from_raw_parts(image, fatbin::HEADER_BYTES));
            std::slice::from_raw_parts(image.add(fatbin::HEADER_BYTES), length)
        };
        give(module, runtime.add_module(Fatbin::read(entries)))
    }
    fn add_symbol(module: usize, on_host: usize, name: Text) {
        runtime.add_symbol(module, on_host, name.get().into());
        Ok(())
    }
    fn variable(on_host: usize, address_and_size: &mut [u64; 2]) { give(address_and_size, runtime.variable(on_host)?) }
    fn attributes(function: usize, attributes: &mut Attributes) { give(attributes, runtime.attributes(function)?) }
    fn limit_shared_memory(function: usize, bytes: u64) { runtime.limit_shared_memory(function, bytes) }
    fn occupancy(function: usize, threads: u64, shared_bytes: u64, blocks: &mut u64) {
        give(blocks, runtime.occupancy(function, threads, shared_bytes)?)
    }
    fn launch(request: &kernels::Request) {
        // SAFETY: the stand-in passes on the arguments that nvcc's code gave it.
        unsafe { runtime.launch(request, Trace::here()) }
    }

    fn allocate(function: Text, home: Home, bytes: u64, address: &mut u64) {
        give(address, runtime.allocate(home, bytes, function.on(0))?)
    }
    fn pin(function: Text, address: u64, bytes: u64) {
        // SAFETY: cudaHostRegister asks the same of the program.
        unsafe { runtime.register(address, bytes, function.on(0)) }
    }
    fn release(function: Text, home: Home, address: u64) { runtime.release(home, address, function.on(0)) }
    fn home(address: u64, home: &mut Home) { give(home, runtime.device.memory.containing(address).ok_or(Code::InvalidValue)?.home) }
    fn copy(function: Text, copy: &Copy, stream: u64) {
        // SAFETY: cudaMemcpy asks the same of the program.
        unsafe { runtime.copy(copy, &function.on(stream)) }
    }
    fn fill(function: Text, span: &Span, value: u8, is_async: bool, stream: u64) {
        runtime.fill(*span, value, is_async, &function.on(stream))
    }
    fn blas(function: Text, request: &blas::Request, stream: u64) { runtime.blas(request, &function.on(stream)) }

    fn create_stream(is_independent: bool, stream: &mut u64) { give(stream, runtime.device.streams.create(is_independent)) }
    fn destroy_stream(stream: u64) {
        let stream = Some(stream_of(runtime, stream)?).filter(|&stream| stream != 0).ok_or(Code::InvalidHandle)?;
        runtime.device.streams.destroy(stream);
        Ok(())
    }
    fn wait_for_stream(stream: u64) { stream_of(runtime, stream).map(|stream| runtime.device.streams.wait_for(stream)) }
    fn wait_for_all() {
        runtime.device.wait_for_all();
        Ok(())
    }
    fn create_event(is_timed: bool, event: &mut u64) { give(event, runtime.device.streams.create_event(is_timed)) }
    fn destroy_event(event: u64) { runtime.device.streams.events.remove(&event).map(drop).ok_or(Code::InvalidHandle) }
    fn record_event(event: u64, stream: u64) {
        let stream = stream_of(runtime, stream)?;
        runtime.device.streams.record(event, stream, runtime.device.steps).ok_or(Code::InvalidHandle)
    }
    fn wait_for_event(event: u64, stream: Option<&u64>) {
        let stream = stream.map(|&stream| stream_of(runtime, stream)).transpose()?;
        runtime.device.streams.wait_for_event(stream, event).ok_or(Code::InvalidHandle)
    }
    fn steps_at_event(event: u64, steps: &mut u64) {
        let marker = runtime.device.streams.events.get(&event).filter(|marker| marker.is_timed);
        give(steps, marker.and_then(|marker| marker.steps).ok_or(Code::InvalidHandle)?)
    }
}

pub fn publish() {
    // SAFETY: `start` is called while the process has one thread.
    unsafe { std::env::set_var(VARIABLE, (&raw const TABLE as usize).to_string()) };
}
