//! The code that a submission registers, and its launches.

use std::collections::HashMap;
use std::sync::Arc;

use super::refusals::{Refusal, check_launch};
use super::{Code, Runtime, Status};
use crate::card::Card;
use crate::emulator::execute::{self, Launch};
use crate::emulator::fatbin::Fatbin;
use crate::emulator::findings;
use crate::emulator::memory::region::{INITIALISED, Name};
use crate::emulator::memory::{Home, windows};
use crate::emulator::program::{self, Program};
use crate::emulator::ptx::{self, Operand, Space};
use crate::emulator::sites::readable;
use crate::emulator::trace::Trace;
use crate::outcome::{Finding, Kind};

struct Module {
    syntax: ptx::Module<'static>,
    registers: HashMap<&'static str, u64>,
    /// Of its functions, and its variables in global and constant memory.
    addresses: HashMap<&'static str, u64>,
}

struct Kernel {
    name: String,
    program: Program,
    /// From `__launch_bounds__`.
    max_threads: Option<u64>,
    registers: u64,
}

#[derive(Default)]
pub struct Kernels {
    modules: Vec<Module>,
    /// By the address that stands for it on the host: a module, and a name in it.
    symbols: HashMap<usize, (usize, String)>,
    linked: HashMap<usize, Arc<Kernel>>,
    /// Where `cudaFuncSetAttribute` has set one.
    shared_limits: HashMap<usize, u64>,
}

/// glue/emulator/interface.h mirrors this and the next.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Request {
    pub function: usize,
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub shared_bytes: u64,
    pub stream: u64,
    pub arguments: *const *const u8,
    pub is_cooperative: bool,
    pub has_unread_error: bool,
}

#[repr(C)]
pub struct Attributes {
    pub registers: u64,
    pub max_threads: u64,
    pub static_shared_bytes: u64,
    pub max_dynamic_shared_bytes: u64,
    pub local_bytes: u64,
}

impl Runtime {
    pub(super) fn add_module(&mut self, fatbin: Fatbin<'static>) -> usize {
        let no_ptx = || "a way to run this build, whose flags leave it no plain PTX".to_owned();
        let unreadable = |word| format!("this form of the PTX directive `{word}`");
        let syntax = fatbin
            .ptx
            .ok_or_else(no_ptx)
            .and_then(|text| ptx::parse(text).map_err(unreadable));
        let syntax = syntax.unwrap_or_else(|what| self.device.fault(findings::lacking(&what)));
        let first = windows::FUNCTIONS + ((self.kernels.modules.len() as u64) << 32);
        let mut addresses: HashMap<_, _> = syntax
            .functions
            .iter()
            .map(|function| function.name)
            .zip((first..).step_by(16))
            .collect();
        let variables = || {
            syntax
                .variables
                .iter()
                .filter(|each| matches!(each.space, Space::Global | Space::Constant))
        };
        let memory = &mut self.device.memory;
        for variable in variables() {
            let (home, bytes) = (
                if variable.managed {
                    Home::Managed
                } else {
                    Home::Fixed
                },
                variable.bytes.max(1),
            );
            let region = memory.allocate(
                home,
                bytes as u64,
                Name::Given(format!("`{}`", readable(variable.name))),
            );
            addresses.extend(region.map(|region| (variable.name, region.start)));
        }
        for variable in variables() {
            let Some(allocation) = addresses
                .get(variable.name)
                .and_then(|&start| memory.containing(start))
            else {
                continue;
            };
            let (region, size) = (&mut allocation.region, variable.element.bytes());
            region.mark(0, variable.bytes, INITIALISED);
            for (offset, value) in (0..variable.bytes).step_by(size).zip(&variable.initial) {
                let bits = match *value {
                    Operand::Name(name, offset) => addresses
                        .get(name)
                        .map(|address| address.wrapping_add_signed(offset)),
                    _ => value.literal(variable.element),
                };
                region.write(offset, size, bits.unwrap_or_default(), INITIALISED);
            }
        }
        self.kernels.modules.push(Module {
            syntax,
            registers: fatbin.registers,
            addresses,
        });
        self.kernels.modules.len() - 1
    }

    pub(super) fn add_symbol(&mut self, module: usize, on_host: usize, name: String) {
        self.kernels.symbols.insert(on_host, (module, name));
    }

    /// A variable's address and size.
    pub(super) fn variable(&mut self, on_host: usize) -> Result<[u64; 2], Code> {
        let symbol = self.kernels.symbols.get(&on_host);
        let address = symbol
            .and_then(|(module, name)| self.kernels.modules[*module].addresses.get(name.as_str()));
        let region = &address
            .and_then(|&address| self.device.memory.containing(address))
            .ok_or(Code::InvalidSymbol)?
            .region;
        Ok([region.start, region.data.len() as u64])
    }

    fn kernel(&mut self, on_host: usize) -> Result<Arc<Kernel>, Code> {
        if let Some(kernel) = self.kernels.linked.get(&on_host) {
            return Ok(kernel.clone());
        }
        let (module, name) = self
            .kernels
            .symbols
            .get(&on_host)
            .ok_or(Code::InvalidHandle)?;
        let Module {
            syntax,
            registers,
            addresses,
        } = &self.kernels.modules[*module];
        let function = syntax
            .functions
            .iter()
            .find(|each| each.name == name)
            .unwrap_or_else(|| {
                self.device.fault(findings::lacking(&format!(
                    "the code of `{}`, which the PTX does not hold",
                    readable(name)
                )))
            });
        let kernel = Arc::new(Kernel {
            name: readable(name),
            program: program::link(syntax, addresses, function, &mut self.device.sites),
            max_threads: function.max_threads,
            registers: registers.get(function.name).copied().unwrap_or(32),
        });
        self.kernels.linked.insert(on_host, kernel.clone());
        Ok(kernel)
    }

    pub(super) fn attributes(&mut self, function: usize) -> Result<Attributes, Code> {
        let (kernel, card) = (self.kernel(function)?, &self.device.settings.card);
        let (static_shared_bytes, set) = (
            kernel.program.static_shared_bytes,
            self.kernels.shared_limits.get(&function),
        );
        let by_registers = Card::threads_with_registers(kernel.registers);
        Ok(Attributes {
            registers: kernel.registers,
            max_threads: kernel
                .max_threads
                .unwrap_or(u64::MAX)
                .min(card.max_threads_per_block)
                .min(by_registers),
            static_shared_bytes,
            max_dynamic_shared_bytes: set
                .copied()
                .unwrap_or(card.max_shared_bytes.saturating_sub(static_shared_bytes)),
            local_bytes: kernel.program.routines[0].frame_bytes as u64,
        })
    }

    pub(super) fn limit_shared_memory(&mut self, function: usize, bytes: u64) -> Status {
        if bytes.saturating_add(self.attributes(function)?.static_shared_bytes)
            > self.device.settings.card.max_shared_bytes_optin
        {
            return Err(Code::InvalidValue);
        }
        self.kernels.shared_limits.insert(function, bytes);
        Ok(())
    }

    /// The blocks that one multiprocessor holds.
    pub(super) fn occupancy(
        &mut self,
        function: usize,
        threads: u64,
        shared_bytes: u64,
    ) -> Result<u64, Code> {
        let (attributes, card) = (self.attributes(function)?, self.device.settings.card);
        let fits = threads <= card.max_threads_per_block
            && shared_bytes <= attributes.max_dynamic_shared_bytes;
        Ok(if fits {
            card.resident_blocks(
                threads,
                attributes.registers,
                attributes.static_shared_bytes + shared_bytes,
            )
        } else {
            0
        })
    }

    /// # Safety
    /// `request.arguments` points to the address of each of the kernel's arguments.
    pub(super) unsafe fn launch(&mut self, request: &Request, trace: Trace) -> Status {
        let (kernel, attributes) = (
            self.kernel(request.function)?,
            self.attributes(request.function)?,
        );
        let (threads, card) = (
            request.block.into_iter().fold(1, u64::saturating_mul),
            self.device.settings.card,
        );
        let resident_blocks =
            card.sm_count * self.occupancy(request.function, threads, request.shared_bytes)?;
        let stream = self.device.streams.resolve(request.stream);
        let accepted = check_launch(
            request,
            &attributes,
            kernel.max_threads,
            &card,
            resident_blocks,
        )
        .and_then(|()| stream.ok_or_else(Refusal::no_stream));
        let stream = accepted
            .map_err(|refusal| self.refuse_launch(request, &kernel.name, refusal, trace))?;
        let (mut parameters, mut has_null_argument) = (Vec::new(), false);
        for (at, range) in kernel.program.routines[0].parameters.iter().enumerate() {
            // SAFETY: the caller's promise. The PTX gives each argument's size.
            let argument =
                unsafe { std::slice::from_raw_parts(*request.arguments.add(at), range.len()) };
            has_null_argument |= argument == [0; 8];
            parameters.resize(range.start, 0);
            parameters.extend(argument);
        }
        self.refusals.accept_launch(request, has_null_argument);
        self.used.kernel = true;
        self.used.shared_memory |= attributes.static_shared_bytes > 0 || request.shared_bytes > 0;
        if self.device.settings.is_dry {
            if self.device.memory.shows_results(
                parameters
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(u64::from_le_bytes),
            ) {
                self.device.mislead();
            }
            return Ok(());
        }
        if let [first, second, ..] = &kernel.program.dynamic_shared_names[..] {
            let message = format!(
                "`{first}` and `{second}` in `{}` are the same memory: every `extern __shared__` array starts at one address",
                kernel.name
            );
            let help = "declare one array, ask for room for both in the launch, and point the second past the first";
            self.device.suspect(("aliases", request.function), || {
                Finding::new(Kind::WrongValues, message)
                    .help(help)
                    .at(trace.place())
            });
        }
        let counter = request.is_cooperative.then(|| {
            self.device
                .memory
                .allocate(Home::Fixed, 8, Name::Given("the grid's barrier".into()))
        });
        let grid_barrier = counter.flatten().map_or(0, |counter| {
            counter.mark(0, 8, INITIALISED);
            counter.start
        });
        let (
            Request {
                grid,
                block,
                shared_bytes,
                ..
            },
            Kernel { program, name, .. },
        ) = (*request, &*kernel);
        let (horizon, sm_count) = (
            self.device
                .start_work(stream, format!("the launch of `{name}`"), trace),
            card.sm_count,
        );
        let launch = Launch {
            program,
            name,
            trace,
            grid,
            block,
            shared_bytes,
            parameters,
            sm_count,
            resident_blocks,
            grid_barrier,
            horizon,
        };
        execute::run(&mut self.device, &launch);
        Ok(())
    }
}
