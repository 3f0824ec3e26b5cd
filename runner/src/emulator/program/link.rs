//! Gives each name in a kernel its meaning: a register, an address or a place in the code.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::specials::SPECIALS;
use super::{FIRST_CONSTANT, Instruction, Operation, Program, Routine, Slot, ZERO, order};
use crate::card::RESERVED_SHARED_BYTES;
use crate::emulator::WARP;
use crate::emulator::arithmetic::{Apply, Flow, all_lanes};
use crate::emulator::memory::races::Touch;
use crate::emulator::memory::windows;
use crate::emulator::ptx::{Function, Module, Operand, Space, Statement, Type, Variable};
use crate::emulator::sites::{Locator, SiteId, Sites, readable};

#[derive(Clone)]
pub(super) enum Symbol {
    Register(Slot, Type),
    /// Registers that are told apart by a number after this name.
    Family(Type),
    InFrame(Range<usize>),
    /// An address in the variable's own space.
    Fixed(u64),
    /// A number that `Linker::labels` turns into a place.
    Label(usize),
    Labels(Vec<usize>),
}

pub(super) struct Linker<'a> {
    module: &'a Module<'a>,
    /// Of the module's functions, and its variables in global and constant memory.
    addresses: &'a HashMap<&'a str, u64>,
    pub program: Program,
    /// One for each routine, decoded or not yet.
    functions: Vec<&'a Function<'a>>,
    pub routine: usize,
    /// The module's comes first.
    scopes: Vec<HashMap<&'a str, Symbol>>,
    constants: HashMap<u64, Slot>,
    labels: Vec<usize>,
    pub carry: Slot,
    pub site: SiteId,
    /// The site is no library's.
    pub is_own: bool,
    pub guard: Option<(Slot, bool)>,
}

pub fn link(
    module: &Module,
    addresses: &HashMap<&str, u64>,
    kernel: &Function,
    sites: &mut Sites,
) -> Program {
    let mut linker = Linker {
        module,
        addresses,
        program: Program {
            is_read: vec![false; SPECIALS.len()],
            ..Program::default()
        },
        functions: Vec::new(),
        routine: 0,
        scopes: vec![
            (SPECIALS
                .iter()
                .zip(0..)
                .map(|((name, _), at)| (*name, Symbol::Register(at, Type::U32))))
            .collect(),
        ],
        constants: HashMap::new(),
        labels: Vec::new(),
        carry: 0,
        site: SiteId::default(),
        is_own: true,
        guard: None,
    };
    linker.constant(0);
    linker.routine_for(kernel);
    while let Some(function) = linker.functions.get(linker.routine) {
        linker.function(function, Locator::new(&module.files, sites));
        linker.routine += 1;
    }
    let Linker {
        mut program,
        labels,
        ..
    } = linker;
    for instruction in &mut program.code {
        match &mut instruction.operation {
            Operation::Branch(target) => *target = labels[*target],
            Operation::Switch { targets, .. } => targets
                .iter_mut()
                .for_each(|target| *target = labels[*target]),
            _ => {}
        }
    }
    order::rank(
        &mut program.code,
        program.routines.iter().map(|routine| routine.start),
    );
    Program {
        heeds_signals: heeds_signals(&program.code),
        ..program
    }
}

fn heeds_signals(code: &[Instruction]) -> bool {
    let mut signals = HashSet::<Slot>::new();
    code.iter().any(|instruction| {
        match &instruction.operation {
            Operation::Load { at, to } if at.touch == Touch::VolatileRead => signals.extend(to),
            Operation::Compute { to, from, .. }
                if from.iter().any(|slot| signals.contains(slot)) =>
            {
                signals.extend([to])
            }
            Operation::Branch(_) => {
                return instruction
                    .guard
                    .is_some_and(|(slot, _)| signals.contains(&slot));
            }
            _ => {}
        }
        false
    })
}

fn place_after(end: &mut usize, variable: &Variable) -> Range<usize> {
    let start = end.next_multiple_of(variable.alignment);
    *end = start + variable.bytes;
    start..*end
}

impl<'a> Linker<'a> {
    fn function(&mut self, function: &'a Function<'a>, mut locator: Locator) {
        let (start, first_register) = (self.program.code.len(), self.register());
        self.current().registers.start = first_register;
        self.carry = self.register();
        self.open(&function.body);
        let mut parameter_bytes = 0;
        for parameter in &function.parameters {
            let range = if self.routine == 0 {
                let range = place_after(&mut parameter_bytes, parameter);
                self.define(parameter.name, Symbol::Fixed(range.start as u64));
                range
            } else {
                self.put_in_frame(parameter)
            };
            self.current().parameters.push(range);
        }
        function
            .results
            .iter()
            .for_each(|result| self.current().result = self.put_in_frame(result));
        for (at, statement) in function.body.iter().enumerate() {
            match statement {
                Statement::Open => self.open(&function.body[at + 1..]),
                Statement::Close => drop(self.scopes.pop()),
                Statement::Declare(variable) => self.declare(variable),
                Statement::Label(name) => self.label(name, function.body.get(at + 1)),
                Statement::Targets(_) => {}
                &Statement::Location { at, inlined_at } => {
                    (self.site, self.is_own) = locator.site(at, inlined_at)
                }
                Statement::Instruction {
                    guard,
                    opcode,
                    operands,
                } => self.instruction(guard.as_ref(), opcode, operands),
                Statement::Unreadable(word) => {
                    self.emit(Operation::Lacking(format!("this form of `{word}`")))
                }
            }
        }
        self.emit(Operation::Return);
        self.scopes.truncate(1);
        let end = self.program.is_read.len();
        let routine = self.current();
        (routine.start, routine.registers.end) = (start, end);
    }

    fn current(&mut self) -> &mut Routine {
        &mut self.program.routines[self.routine]
    }

    pub fn frame(&mut self) -> Slot {
        self.current().registers.start
    }

    /// A label is known in the whole of its scope.
    fn open(&mut self, rest: &'a [Statement<'a>]) {
        self.scopes.push(HashMap::new());
        let mut depth = 0;
        for statement in rest {
            match (statement, depth) {
                (Statement::Open, _) => depth += 1,
                (Statement::Close, 0) => break,
                (Statement::Close, _) => depth -= 1,
                (Statement::Label(name), 0) => {
                    let label = self.new_label();
                    self.define(name, Symbol::Label(label));
                }
                _ => {}
            }
        }
    }

    fn label(&mut self, name: &'a str, next: Option<&Statement<'a>>) {
        if let Some(Statement::Targets(targets)) = next {
            let labels = targets
                .iter()
                .map(|target| self.target(target))
                .collect::<Option<_>>();
            self.define(name, Symbol::Labels(labels.unwrap_or_default()));
        } else if let Some(Symbol::Label(label)) = self.symbol(name) {
            self.place_label(label);
        }
    }

    pub fn new_label(&mut self) -> usize {
        self.labels.push(self.program.code.len());
        self.labels.len() - 1
    }

    pub fn place_label(&mut self, label: usize) {
        self.labels[label] = self.program.code.len();
    }

    pub fn target(&mut self, operand: &Operand<'a>) -> Option<usize> {
        if let Symbol::Label(label) = self.named(operand)? {
            Some(label)
        } else {
            None
        }
    }

    fn define(&mut self, name: &'a str, symbol: Symbol) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name, symbol);
        }
    }

    fn declare(&mut self, variable: &Variable<'a>) {
        let symbol = match variable.space {
            Space::Register if variable.numbered => Symbol::Family(variable.element),
            Space::Register => Symbol::Register(self.register(), variable.element),
            Space::Local | Space::Parameter => Symbol::InFrame(self.put_in_frame(variable)),
            Space::Shared => self.put_in_shared(variable),
            Space::Global | Space::Constant => return,
        };
        self.define(variable.name, symbol);
    }

    fn put_in_frame(&mut self, variable: &Variable<'a>) -> Range<usize> {
        let range = place_after(&mut self.current().frame_bytes, variable);
        self.define(variable.name, Symbol::InFrame(range.clone()));
        range
    }

    fn put_in_shared(&mut self, variable: &Variable) -> Symbol {
        let (program, name) = (&mut self.program, readable(variable.name));
        if variable.bytes == 0 {
            if !program.dynamic_shared_names.contains(&name) {
                program.dynamic_shared_names.push(name);
            }
            return Symbol::Fixed(windows::shared_address(0));
        }
        program.static_shared_bytes =
            place_after(&mut (program.static_shared_bytes as usize), variable).end as u64;
        program.shared.push((name, variable.bytes));
        Symbol::Fixed(windows::shared_address(program.shared.len()))
    }

    pub fn symbol(&mut self, name: &'a str) -> Option<Symbol> {
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        for depth in (0..self.scopes.len()).rev() {
            let symbol = match (self.scopes[depth].get(name), self.scopes[depth].get(family)) {
                (Some(symbol), _) => return Some(symbol.clone()),
                (None, Some(&Symbol::Family(element))) => {
                    Symbol::Register(self.register(), element)
                }
                _ => continue,
            };
            self.scopes[depth].insert(name, symbol.clone());
            return Some(symbol);
        }
        // Cooperative groups keep their tiles' barriers there.
        if name == "%reserved_smem_offset_1" {
            self.program
                .shared
                .push(("the driver's part".into(), RESERVED_SHARED_BYTES as usize));
            self.scopes[0].insert(
                name,
                Symbol::Fixed(windows::shared_address(self.program.shared.len())),
            );
            return self.symbol(name);
        }
        self.addresses
            .get(name)
            .map(|&address| Symbol::Fixed(address))
            .or_else(|| {
                let variable = self
                    .module
                    .variables
                    .iter()
                    .find(|each| each.name == name && each.space == Space::Shared)?;
                let symbol = self.put_in_shared(variable);
                self.scopes[0].insert(name, symbol.clone());
                Some(symbol)
            })
    }

    pub fn named(&mut self, operand: &Operand<'a>) -> Option<Symbol> {
        if let &Operand::Name(name, 0) = operand {
            self.symbol(name)
        } else {
            None
        }
    }

    pub fn routine_named(&mut self, name: &str) -> Option<usize> {
        let function = self
            .module
            .functions
            .iter()
            .find(|function| function.name == name)?;
        Some(self.routine_for(function))
    }

    /// A pointer could lead to any of them.
    pub fn add_all_functions(&mut self) {
        for function in self.module.functions.iter().filter(|each| !each.is_kernel) {
            self.routine_for(function);
        }
    }

    fn routine_for(&mut self, function: &'a Function<'a>) -> usize {
        self.functions
            .iter()
            .position(|known| known.name == function.name)
            .unwrap_or_else(|| {
                let address = self
                    .addresses
                    .get(function.name)
                    .copied()
                    .unwrap_or_default();
                self.program.routines.push(Routine {
                    address,
                    ..Routine::default()
                });
                self.functions.push(function);
                self.functions.len() - 1
            })
    }

    pub fn register(&mut self) -> Slot {
        self.program.is_read.push(false);
        self.program.is_read.len() - 1
    }

    pub fn constant(&mut self, bits: u64) -> Slot {
        *self.constants.entry(bits).or_insert_with(|| {
            self.program.constants.push([bits; WARP]);
            FIRST_CONSTANT + self.program.constants.len() - 1
        })
    }

    pub fn source(&mut self, operand: &Operand<'a>, wanted: Type) -> Option<Slot> {
        let (name, offset) = match *operand {
            Operand::Name(name, offset) => (name, offset as u64),
            Operand::Not(name) => {
                let plain = self.source(&Operand::Name(name, 0), wanted)?;
                return Some(self.derive(plain, all_lanes(|a, _, _| !a)));
            }
            _ => return operand.literal(wanted).map(|bits| self.constant(bits)),
        };
        match self.symbol(name)? {
            Symbol::Register(slot, _) if offset == 0 => {
                self.program.is_read[slot] = true;
                Some(slot)
            }
            Symbol::Fixed(address) => Some(self.constant(address.wrapping_add(offset))),
            Symbol::InFrame(range) => {
                let (frame, offset) = (self.frame(), offset.wrapping_add(range.start as u64));
                Some(self.derive(frame, all_lanes(move |a, _, _| a.wrapping_add(offset))))
            }
            _ => None,
        }
    }

    pub fn destination(&mut self, operand: &Operand<'a>) -> Option<Slot> {
        match self.named(operand) {
            Some(Symbol::Register(slot, _)) if slot >= SPECIALS.len() => Some(slot),
            _ => (*operand == Operand::Name("_", 0)).then(|| self.register()),
        }
    }

    pub fn sources(&mut self, operand: &Operand<'a>, wanted: Type) -> Option<Vec<Slot>> {
        operand
            .items()
            .iter()
            .map(|item| self.source(item, wanted))
            .collect()
    }

    pub fn destinations(&mut self, operand: &Operand<'a>) -> Option<Vec<Slot>> {
        operand
            .items()
            .iter()
            .map(|item| self.destination(item))
            .collect()
    }

    pub fn emit(&mut self, operation: Operation) {
        self.program.code.push(Instruction {
            operation,
            guard: self.guard,
            site: self.site,
            rank: 0,
        });
    }

    pub fn compute(&mut self, to: Slot, from: &[Slot], flow: Flow, apply: Apply) {
        let from = std::array::from_fn(|at| from.get(at).copied().unwrap_or(ZERO));
        self.emit(Operation::Compute {
            to,
            from,
            flow,
            apply,
        });
    }

    /// A new register, computed from one other.
    pub fn derive(&mut self, from: Slot, apply: Apply) -> Slot {
        let to = self.register();
        self.compute(to, &[from], Flow::Any, apply);
        to
    }
}
