//! The kernels and variables that a submission registers as it is loaded.

use std::collections::HashMap;

use super::abi::{CudaError, CudaResult, DeviceVariable};
use crate::card::Card;
use crate::emulator::children::ChildKernel;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::fatbin::Fatbin;
use crate::emulator::geometry::LaunchShape;
use crate::emulator::launch_limits::KernelAttributes;
use crate::emulator::memory::{AllocationKind, Allocations, INITIALISED, StoredValue, windows};
use crate::emulator::program::{
    KernelProgram, PlacedFunction, PlacedModule, StorePointers, all_functions, function_at, link,
    share_definitions,
};
use crate::emulator::ptx::{self, Linkage, PtxModule, PtxOperand, PtxVariable, StateSpace};
use crate::emulator::symbols::source_name;
use crate::outcome::KernelUsage;
use crate::outcome::faults::emulator::{EmulatorFault, Feature, MemoryName};

/// A kernel whose machine code cannot be read counts as taking this many registers in each thread.
const GUESSED_REGISTERS: u64 = 32;
/// How far apart the pointers to two modules' first functions are.
const MODULE_SPACING: u64 = 1 << 32;

/// The addresses of a module's functions, and of its variables in global and constant memory.
type SymbolAddresses = HashMap<&'static str, u64>;

/// The device code of one source file, or of all that were compiled separately and then linked.
struct LoadedBinary {
    modules: Vec<PlacedModule<'static>>,
    register_counts: HashMap<&'static str, u64>,
}

impl LoadedBinary {
    /// The address of a kernel or a variable, by its mangled name.
    fn address_of(&self, name: &str) -> Option<u64> {
        let mut modules = self.modules.iter();
        modules.find_map(|module| module.addresses.get(name).copied())
    }
}

/// A kernel or a variable, by its mangled name in a binary.
struct RegisteredSymbol {
    binary: usize,
    name: &'static str,
}

/// All device code of the submission. Host code names a kernel or a variable by a *handle*, which
/// is the address of its counterpart on the host, or of its name.
#[derive(Default)]
pub struct KernelRegistry {
    binaries: Vec<LoadedBinary>,
    symbols: HashMap<u64, RegisteredSymbol>,
    /// The kernels that have been decoded so far, by the pointers that device code has to them.
    kernels: HashMap<u64, LoadedKernel>,
}

impl KernelRegistry {
    /// Parses a binary's PTX, gives its variables their memory, and returns its number.
    pub fn add_binary(&mut self, fatbin: Fatbin<'static>, device: &mut EmulatedDevice) -> usize {
        let parsed = match parse_modules(&fatbin) {
            Ok(parsed) => parsed,
            Err(feature) => device
                .reporter
                .fail(EmulatorFault::Unsupported(feature), None),
        };
        let earlier: usize = self.binaries.iter().map(|each| each.modules.len()).sum();
        let mut modules = Vec::new();
        for (number, ptx) in (earlier as u64..).zip(parsed) {
            let mut module = PlacedModule::new(ptx, windows::FUNCTIONS + number * MODULE_SPACING);
            for variable in global_variables(&module.ptx) {
                if let Some(address) = allocate_variable(variable, &mut device.memory) {
                    module.addresses.insert(variable.name, address);
                }
            }
            modules.push(module);
        }

        // All get their addresses first, since one's first value may point to another.
        share_definitions(&mut modules);
        for module in &modules {
            for variable in global_variables(&module.ptx) {
                initialise_variable(variable, &module.addresses, &mut device.memory);
            }
        }

        self.binaries.push(LoadedBinary {
            modules,
            register_counts: fatbin.register_counts,
        });
        self.binaries.len() - 1
    }

    /// Gives each variable its first value again. A `__managed__` one keeps its own.
    pub fn reset(&mut self, memory: &mut Allocations) {
        for module in self.binaries.iter().flat_map(|binary| &binary.modules) {
            for variable in global_variables(&module.ptx).filter(|each| !each.is_managed) {
                let start = module.addresses.get(variable.name);
                if let Some(region) = start.and_then(|&start| memory.region_mut(start)) {
                    region.data.fill(0);
                }
                initialise_variable(variable, &module.addresses, memory);
            }
        }
    }

    /// Notes that `handle` stands for the kernel or variable `name` of a binary.
    pub fn add_symbol(&mut self, handle: u64, binary: usize, name: &'static str) {
        let symbol = RegisteredSymbol { binary, name };
        self.symbols.insert(handle, symbol);
    }

    /// A new handle for the kernel or variable `name` of a binary, if the binary has that.
    pub fn handle_of(&mut self, binary: usize, name: &str) -> Option<u64> {
        self.binaries.get(binary)?.address_of(name)?;
        let name: &'static str = name.to_owned().leak();
        let handle = name.as_ptr() as u64;
        self.add_symbol(handle, binary, name);
        Some(handle)
    }

    /// The variable that a handle stands for.
    pub fn variable(&self, handle: u64, memory: &Allocations) -> Option<DeviceVariable> {
        let symbol = self.symbols.get(&handle)?;
        let address = self.binaries[symbol.binary].address_of(symbol.name)?;
        let region = &memory.find(address)?.region;
        Some(DeviceVariable {
            address: region.start,
            bytes: region.size() as u64,
        })
    }

    /// The kernel that a handle stands for. It is decoded when it is first asked for.
    pub fn kernel(
        &mut self,
        handle: u64,
        device: &mut EmulatedDevice,
    ) -> CudaResult<&mut LoadedKernel> {
        let symbol = self.symbols.get(&handle);
        let symbol = symbol.ok_or(CudaError::InvalidResourceHandle)?;
        let binary = &self.binaries[symbol.binary];
        let address = binary.address_of(symbol.name);
        let Some(function) = address.and_then(|at| function_at(&binary.modules, at)) else {
            let kernel = source_name(symbol.name);
            let fault = EmulatorFault::Unsupported(Feature::KernelCode { kernel });
            device.reporter.fail(fault, None);
        };
        let entry = self.kernels.entry(function.address);
        Ok(entry.or_insert_with(|| LoadedKernel::decode(binary, function, device)))
    }

    /// Tells the device of all kernels that the one with this handle could launch, if it may.
    pub fn offer_children(&mut self, handle: u64, device: &mut EmulatedDevice) -> CudaResult {
        if !self.kernel(handle, device)?.program.uses_device_runtime {
            return Ok(());
        }
        let binary = &self.binaries[self.symbols[&handle].binary];
        for function in all_functions(&binary.modules).filter(|function| function.ptx.is_kernel) {
            let entry = self.kernels.entry(function.address);
            let kernel = entry.or_insert_with(|| LoadedKernel::decode(binary, function, device));
            let last_parameter = kernel.program.kernel().parameters.last();
            let child = ChildKernel {
                name: kernel.name.clone(),
                attributes: kernel.attributes(&device.settings.card),
                launch_bound: kernel.launch_bound,
                parameter_bytes: last_parameter.map_or(0, |bytes| bytes.end),
            };
            device.children.kernels.insert(function.address, child);
        }
        Ok(())
    }

    /// The kernel that a pointer of device code leads to, if [`Self::offer_children`] offered it.
    pub fn kernel_at(&self, pointer: u64) -> CudaResult<&LoadedKernel> {
        let kernel = self.kernels.get(&pointer);
        kernel.ok_or(CudaError::InvalidResourceHandle)
    }
}

fn parse_modules(fatbin: &Fatbin<'static>) -> Result<Vec<PtxModule<'static>>, Feature> {
    if fatbin.ptx.is_empty() {
        return Err(Feature::BuildWithoutPtx);
    }
    let parsed = fatbin.ptx.iter().map(|text| ptx::parse(text));
    parsed
        .collect::<Result<_, _>>()
        .map_err(|directive| Feature::Directive {
            name: directive.to_owned(),
        })
}

/// The variables that the module defines, and that all blocks share.
fn global_variables<'m>(
    module: &'m PtxModule<'static>,
) -> impl Iterator<Item = &'m PtxVariable<'static>> {
    let variables = module.variables.iter();
    variables
        .filter(|variable| matches!(variable.space, StateSpace::Global | StateSpace::Constant))
        .filter(|variable| module.linkages.get(variable.name) != Some(&Linkage::External))
}

fn allocate_variable(variable: &PtxVariable, memory: &mut Allocations) -> Option<u64> {
    let kind = if variable.is_managed {
        AllocationKind::Managed
    } else {
        AllocationKind::Static
    };
    let name = source_name(variable.name);
    let size = variable.bytes.max(1) as u64;
    let region = memory.allocate(kind, size, MemoryName::Variable { name }.into())?;
    Some(region.start)
}

/// Writes a variable's first values. What its initialiser leaves out is zero.
fn initialise_variable(
    variable: &PtxVariable,
    addresses: &SymbolAddresses,
    memory: &mut Allocations,
) {
    let start = addresses.get(variable.name);
    let Some(region) = start.and_then(|&start| memory.region_mut(start)) else {
        return;
    };
    region.mark(0, variable.bytes, INITIALISED);
    let size = variable.element.bytes();
    for (offset, value) in (0..variable.bytes).step_by(size).zip(&variable.initial) {
        let bits = match *value {
            PtxOperand::Name(name, offset) => {
                let address = addresses.get(name);
                address.map(|address| address.wrapping_add_signed(offset))
            }
            _ => value.literal(variable.element),
        };
        region.write(offset, size, StoredValue::initialised(bits.unwrap_or(0)));
    }
}

/// A kernel that is ready to be launched.
pub struct LoadedKernel {
    /// Its name, as its source has it.
    pub name: String,
    symbol: String,
    pub program: KernelProgram,
    /// What its stores go through, if that can be told from a launch's parameters.
    pub store_pointers: Option<StorePointers>,
    /// The most threads that `__launch_bounds__` allows in a block.
    pub launch_bound: Option<u64>,
    /// The registers that each thread takes on a GPU.
    registers: u64,
    /// The most dynamic shared memory that it may have, if `cudaFuncSetAttribute` has set that.
    dynamic_shared_limit: Option<u64>,
}

impl LoadedKernel {
    fn decode(
        binary: &LoadedBinary,
        function: PlacedFunction,
        device: &mut EmulatedDevice,
    ) -> Self {
        let registers = binary.register_counts.get(function.ptx.name);
        let program = link(&binary.modules, function, &mut device.sites);
        Self {
            name: source_name(function.ptx.name),
            symbol: function.ptx.name.into(),
            store_pointers: StorePointers::of(&program),
            program,
            launch_bound: function.ptx.launch_bound,
            registers: registers.copied().unwrap_or(GUESSED_REGISTERS),
            dynamic_shared_limit: None,
        }
    }

    /// What `cudaFuncGetAttributes` says about it on this card.
    pub fn attributes(&self, card: &Card) -> KernelAttributes {
        let static_shared_bytes = self.program.static_shared_bytes;
        let default_limit = card.max_shared_bytes.saturating_sub(static_shared_bytes);
        let max_threads = Card::threads_with_registers(self.registers)
            .min(card.max_threads_per_block)
            .min(self.launch_bound.unwrap_or(u64::MAX));
        KernelAttributes {
            registers: self.registers,
            max_threads,
            static_shared_bytes,
            max_dynamic_shared_bytes: self.dynamic_shared_limit.unwrap_or(default_limit),
            local_bytes: self.program.kernel().frame_bytes as u64,
        }
    }

    /// Sets the most dynamic shared memory that it may have, if the card has that much.
    pub fn limit_shared_memory(&mut self, bytes: u64, card: &Card) -> CudaResult {
        if bytes.saturating_add(self.program.static_shared_bytes) > card.max_shared_bytes_optin {
            return Err(CudaError::InvalidValue);
        }
        self.dynamic_shared_limit = Some(bytes);
        Ok(())
    }

    /// What it takes of a multiprocessor of `card`, in a launch of this shape.
    pub fn usage(&self, shape: &LaunchShape, card: &Card) -> KernelUsage {
        let threads = shape.threads_per_block();
        let shared_bytes = self.program.static_shared_bytes + shape.shared_bytes;
        KernelUsage {
            kernel: self.name.clone(),
            symbol: self.symbol.clone(),
            registers: self.registers,
            spilled_bytes: None,
            shared_bytes,
            threads,
            occupancy: card.occupancy(threads, self.registers, shared_bytes),
        }
    }

    /// How many of its blocks one multiprocessor holds, with this much dynamic shared memory each.
    pub fn occupancy(&self, threads: u64, shared_bytes: u64, card: &Card) -> u64 {
        let attributes = self.attributes(card);
        if threads > card.max_threads_per_block
            || shared_bytes > attributes.max_dynamic_shared_bytes
        {
            return 0;
        }
        let all_shared_bytes = attributes.static_shared_bytes + shared_bytes;
        card.resident_blocks(threads, self.registers, all_shared_bytes)
    }
}
