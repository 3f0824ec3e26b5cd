//! Decodes a kernel, once, into operations on numbered registers that are quick to interpret.
//!
//! `operation` and `collectives` define what comes out. `link` walks the kernel and the functions
//! that it calls, `linker` and `symbols` hold the state of that walk, and the `decode` files turn
//! each instruction into operations. A decoder gives `None` for a form that it does not know, and
//! the instruction then becomes [`Operation::Unsupported`].

mod collectives;
mod decode;
mod decode_collective;
mod decode_matrix;
mod decode_memory;
mod kernel;
mod link;
mod linker;
mod operands;
mod operation;
mod order;
mod specials;
mod symbols;

pub use collectives::{
    Barrier, BarrierVote, CollectiveKind, Fragment, FragmentRole, FragmentTransfer,
    MatrixMultiplyAdd, MatrixOperation, ShuffleMode, VoteMode, WarpCollective,
};
pub use kernel::{KernelProgram, Routine};
pub use link::link;
pub use operands::{AddressOperand, FIRST_CONSTANT, RegisterId};
pub use operation::{
    AtomicOperation, Callee, Compute, DeviceCall, DriverFunction, Instruction, Operation,
};
pub use specials::{LaunchConstants, SPECIAL_REGISTERS, SpecialScope};
