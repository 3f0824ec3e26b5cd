//! The code that a submission registers, and its launches.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Code, Runtime, Status};
use crate::emulator::card::{Card, MAX_BLOCK, MAX_GRID, REGISTERS};
use crate::emulator::execute::{self, Launch};
use crate::emulator::fatbin::Fatbin;
use crate::emulator::memory::region::{INITIALISED, Name};
use crate::emulator::memory::{Home, windows};
use crate::emulator::program::{self, Program};
use crate::emulator::ptx::{self, Operand, Space};
use crate::emulator::sites::readable;
use crate::emulator::trace::Trace;
use crate::emulator::{Notice, WARP, findings};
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
    pub launches: Launches,
}

/// In this call.
#[derive(Default)]
pub struct Launches {
    any_accepted: bool,
    any_empty: bool,
    /// One was refused, and the program has not since read the error and launched again.
    any_unanswered: bool,
}

impl Launches {
    pub fn recovered(&self) -> bool {
        !self.any_unanswered && (self.any_accepted || !self.any_empty)
    }
}

/// glue/emulator/interface.h mirrors this and the next.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Request {
    function: usize,
    grid: [u64; 3],
    block: [u64; 3],
    shared_bytes: u64,
    stream: u64,
    arguments: *const *const u8,
    is_cooperative: bool,
    has_unread_error: bool,
}

#[repr(C)]
pub struct Attributes {
    registers: u64,
    max_threads: u64,
    static_shared_bytes: u64,
    max_dynamic_shared_bytes: u64,
    local_bytes: u64,
}

/// A code, the reason, and what to do.
type Refusal = (Code, String, &'static str);

impl Runtime {
    pub(super) fn add_module(&mut self, fatbin: Fatbin<'static>) -> usize {
        let no_ptx = || "a way to run this build, whose flags leave it no plain PTX".to_owned();
        let unreadable = |word| format!("this form of the PTX directive `{word}`");
        let syntax = fatbin.ptx.ok_or_else(no_ptx).and_then(|text| ptx::parse(text).map_err(unreadable));
        let syntax = syntax.unwrap_or_else(|what| self.device.fault(findings::lacking(&what)));
        let first = windows::FUNCTIONS + ((self.kernels.modules.len() as u64) << 32);
        let mut addresses: HashMap<_, _> =
            syntax.functions.iter().map(|function| function.name).zip((first..).step_by(16)).collect();
        let variables = || syntax.variables.iter().filter(|each| matches!(each.space, Space::Global | Space::Constant));
        let memory = &mut self.device.memory;
        for variable in variables() {
            let (home, bytes) = (if variable.managed { Home::Managed } else { Home::Fixed }, variable.bytes.max(1));
            let region = memory.allocate(home, bytes as u64, Name::Given(format!("`{}`", readable(variable.name))));
            addresses.extend(region.map(|region| (variable.name, region.start)));
        }
        for variable in variables() {
            let Some(allocation) = addresses.get(variable.name).and_then(|&start| memory.containing(start)) else {
                continue;
            };
            let (region, size) = (&mut allocation.region, variable.element.bytes());
            region.mark(0, variable.bytes, INITIALISED);
            for (offset, value) in (0..variable.bytes).step_by(size).zip(&variable.initial) {
                let bits = match *value {
                    Operand::Name(name, offset) => {
                        addresses.get(name).map(|address| address.wrapping_add_signed(offset))
                    }
                    _ => value.literal(variable.element),
                };
                region.write(offset, size, bits.unwrap_or_default(), INITIALISED);
            }
        }
        self.kernels.modules.push(Module { syntax, registers: fatbin.registers, addresses });
        self.kernels.modules.len() - 1
    }

    pub(super) fn add_symbol(&mut self, module: usize, on_host: usize, name: String) {
        self.kernels.symbols.insert(on_host, (module, name));
    }

    /// A variable's address and size.
    pub(super) fn variable(&mut self, on_host: usize) -> Result<[u64; 2], Code> {
        let symbol = self.kernels.symbols.get(&on_host);
        let address = symbol.and_then(|(module, name)| self.kernels.modules[*module].addresses.get(name.as_str()));
        let region =
            &address.and_then(|&address| self.device.memory.containing(address)).ok_or(Code::InvalidSymbol)?.region;
        Ok([region.start, region.data.len() as u64])
    }

    fn kernel(&mut self, on_host: usize) -> Result<Arc<Kernel>, Code> {
        if let Some(kernel) = self.kernels.linked.get(&on_host) {
            return Ok(kernel.clone());
        }
        let (module, name) = self.kernels.symbols.get(&on_host).ok_or(Code::InvalidHandle)?;
        let Module { syntax, registers, addresses } = &self.kernels.modules[*module];
        let function = syntax.functions.iter().find(|each| each.name == name).unwrap_or_else(|| {
            self.device
                .fault(findings::lacking(&format!("the code of `{}`, which the PTX does not hold", readable(name))))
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
        let (static_shared_bytes, set) =
            (kernel.program.static_shared_bytes, self.kernels.shared_limits.get(&function));
        let by_registers = Card::warps_with(kernel.registers) * WARP as u64;
        Ok(Attributes {
            registers: kernel.registers,
            max_threads: kernel.max_threads.unwrap_or(u64::MAX).min(card.max_threads_per_block).min(by_registers),
            static_shared_bytes,
            max_dynamic_shared_bytes: set.copied().unwrap_or(card.max_shared_bytes.saturating_sub(static_shared_bytes)),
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
    pub(super) fn occupancy(&mut self, function: usize, threads: u64, shared_bytes: u64) -> Result<u64, Code> {
        let (attributes, card) = (self.attributes(function)?, self.device.settings.card);
        let fits = threads <= card.max_threads_per_block && shared_bytes <= attributes.max_dynamic_shared_bytes;
        Ok(if fits {
            card.resident_blocks(threads, attributes.registers, attributes.static_shared_bytes + shared_bytes)
        } else {
            0
        })
    }

    /// # Safety
    /// `request.arguments` points to the address of each of the kernel's arguments.
    pub(super) unsafe fn launch(&mut self, request: &Request, trace: Trace) -> Status {
        let (kernel, attributes) = (self.kernel(request.function)?, self.attributes(request.function)?);
        let (threads, card) = (request.block.into_iter().fold(1, u64::saturating_mul), self.device.settings.card);
        let resident_blocks = card.sm_count * self.occupancy(request.function, threads, request.shared_bytes)?;
        let stream = self.device.streams.resolve(request.stream);
        let accepted = check(request, &kernel, &attributes, &card, resident_blocks).and_then(|()| {
            stream.ok_or((
                Code::InvalidHandle,
                "its stream does not exist".into(),
                "create the stream before, and destroy it after",
            ))
        });
        let stream = accepted.map_err(|refusal| self.refuse(request, &kernel.name, refusal, trace))?;
        self.kernels.launches.any_accepted = true;
        self.kernels.launches.any_unanswered &= request.has_unread_error;
        if self.device.settings.is_dry {
            return Ok(());
        }
        let mut parameters = Vec::new();
        for (at, range) in kernel.program.routines[0].parameters.iter().enumerate() {
            parameters.resize(range.start, 0);
            // SAFETY: the caller's promise. The PTX gives each argument's size.
            parameters.extend(unsafe { std::slice::from_raw_parts(*request.arguments.add(at), range.len()) });
        }
        let counter = request
            .is_cooperative
            .then(|| self.device.memory.allocate(Home::Fixed, 8, Name::Given("the grid's barrier".into())));
        let grid_barrier = counter.flatten().map_or(0, |counter| {
            counter.mark(0, 8, INITIALISED);
            counter.start
        });
        let (Request { grid, block, shared_bytes, .. }, Kernel { program, name, .. }) = (*request, &*kernel);
        let (horizon, sm_count) =
            (self.device.start_work(stream, format!("the launch of `{name}`"), trace), card.sm_count);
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

    fn refuse(&mut self, request: &Request, name: &str, (code, reason, help): Refusal, trace: Trace) -> Code {
        let is_empty = request.grid.contains(&0) || request.block.contains(&0);
        if is_empty && self.device.is_misled {
            return code;
        }
        let launches = &mut self.kernels.launches;
        *(if is_empty { &mut launches.any_empty } else { &mut launches.any_unanswered }) = true;
        if self.device.is_news(("refused", trace, is_empty)) {
            let message = format!("the launch of `{name}` was refused, so it never ran");
            let finding =
                findings::at(trace.place(), Finding::new(Kind::LaunchRefused, message).note(reason).help(help));
            self.device.tell(Notice::Refused { finding, is_empty });
        }
        code
    }
}

fn check(
    request: &Request,
    kernel: &Kernel,
    attributes: &Attributes,
    card: &Card,
    resident_blocks: u64,
) -> Result<(), Refusal> {
    const USE_LESS: &str = "use smaller blocks, and more of them: in `<<<blocks, threads>>>` the blocks come first";
    let threads = request.block.into_iter().fold(1, u64::saturating_mul);
    let invalid = |reason: String, help| Err((Code::InvalidValue, reason, help));
    if request.grid.contains(&0) || threads == 0 {
        let help = "round up when dividing, as in `(n + 255) / 256`, and launch nothing when there is nothing to do";
        return invalid(format!("it asks for no {}", if threads == 0 { "threads in a block" } else { "blocks" }), help);
    }
    if threads > card.max_threads_per_block {
        return invalid(
            format!("it asks for {threads} threads in a block, and the limit is {}", card.max_threads_per_block),
            USE_LESS,
        );
    }
    for (what, extents, limits) in [("threads", request.block, MAX_BLOCK), ("blocks", request.grid, MAX_GRID)] {
        if let Some(axis) = (0..3).find(|&axis| extents[axis] > limits[axis]) {
            let reason = format!(
                "it asks for {} {what} along {}, and the limit is {}",
                extents[axis],
                ["x", "y", "z"][axis],
                limits[axis]
            );
            return invalid(reason, "put the long dimension along x, or have each thread loop over several elements");
        }
    }
    if let Some(bound) = kernel.max_threads.filter(|&bound| threads > bound) {
        return invalid(
            format!("it asks for {threads} threads in a block, and its `__launch_bounds__` allow {bound}"),
            USE_LESS,
        );
    }
    if threads > attributes.max_threads {
        let reason =
            format!("its {threads} threads take {} registers each, and a block has {REGISTERS}", kernel.registers);
        return Err((
            Code::OutOfResources,
            reason,
            "use smaller blocks, or have the compiler fit them with `__launch_bounds__`",
        ));
    }
    if request.shared_bytes > attributes.max_dynamic_shared_bytes {
        let [asked, limit] = [request.shared_bytes, attributes.max_dynamic_shared_bytes]
            .map(|bytes| bytes.saturating_add(attributes.static_shared_bytes));
        let help = "keep less in shared memory, or raise the limit with cudaFuncSetAttribute";
        return invalid(format!("it asks for {asked} bytes of shared memory, and the limit is {limit}"), help);
    }
    let blocks = request.grid.iter().product::<u64>();
    if request.is_cooperative && blocks > resident_blocks {
        let reason = format!("its {blocks} blocks must all run at once, and the card holds {resident_blocks}");
        return Err((
            Code::CooperativeLaunchTooLarge,
            reason,
            "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor",
        ));
    }
    Ok(())
}
