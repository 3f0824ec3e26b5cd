//! Holds `glue/emulator/interface.h` to the Rust side of the interface.
//!
//! Rust's own layouts and values are written out as `static_assert`s, which g++ then checks against
//! the header. The macros here fail to compile if they are not given every field or variant.

use std::any::type_name;
use std::io::Write;
use std::mem::offset_of;
use std::process::{Command, Output, Stdio};

use super::abi::*;
use super::graphs::{CaptureMode, CaptureStatus, NodeKind, UpdateResult};
use super::libraries::abi::*;
use super::submit::RECORDING_STREAM;
use super::table::{SIGNATURES, TABLE_VARIABLE};
use crate::card::{Card, MAX_BLOCK, MAX_GRID, REGISTERS_PER_SM, RESERVED_SHARED_BYTES, WARP_SIZE};
use crate::emulator::geometry::LaunchShape;
use crate::emulator::launch_limits::KernelAttributes;
use crate::emulator::memory::AllocationKind;
use crate::emulator::races::StreamOptions;
use crate::emulator::textures::{AddressMode, ChannelKind, Texture};
use crate::outcome::faults::emulator::LibraryRefusal;

const HEADER: &str = include_str!("../../../glue/emulator/interface.h");
const HELPERS: &str = include_str!("conformance.h");

/// The C++ type for a Rust type that is written like this.
fn cpp_type(rust: &str) -> String {
    if let Some(target) = rust.strip_prefix("&mut ") {
        return format!("{}*", cpp_type(target));
    }
    if let Some(target) = rust.strip_prefix('&').or(rust.strip_prefix("*const ")) {
        return format!("{} const*", cpp_type(target));
    }
    if let Some((element, length)) = rust.trim_matches(['[', ']']).split_once("; ") {
        return format!("{}[{length}]", cpp_type(element));
    }
    match rust.rsplit("::").next().unwrap() {
        "bool" => "bool".into(),
        "c_char" => "char".into(),
        "u8" => "uint8_t".into(),
        "i32" => "int".into(),
        "i64" => "int64_t".into(),
        "u64" => "uint64_t".into(),
        "f64" => "double".into(),
        "f32" => "float".into(),
        "StaticText" => "const char*".into(),
        own => format!("Runner{own}"),
    }
}

fn field_type<Struct, Field>(_accessor: fn(&Struct) -> &Field) -> String {
    cpp_type(type_name::<Field>())
}

/// C++ that compiles only if the header agrees with Rust.
#[derive(Default)]
struct Assertions(String);

impl Assertions {
    fn require(&mut self, condition: String) {
        self.0 += &format!("static_assert({condition});\n");
    }

    fn size(&mut self, name: &str, bytes: usize) {
        self.require(format!("sizeof(Runner{name}) == {bytes}"));
    }

    fn field(&mut self, name: &str, field: &str, offset: usize, ty: &str) {
        self.require(format!("offsetof(Runner{name}, {field}) == {offset}"));
        let declared = format!("decltype(Runner{name}::{field})");
        self.require(format!("std::is_same_v<AsRust<{declared}>, {ty}>"));
    }

    /// A structured binding must name every field, so this finds one that hides in the padding.
    fn no_other_field(&mut self, name: &str, fields: &[&str]) {
        let fields = fields.join(", ");
        self.0 += &format!("void check(Runner{name} whole) {{ auto [{fields}] = whole; }}\n");
    }

    /// A switch must have a case for every variant.
    fn no_other_variant(&mut self, name: &str, variants: &[&str]) {
        self.0 += &format!("void check(Runner{name} value) {{ switch (value) {{\n");
        for variant in variants {
            self.0 += &format!("case Runner{name}::{variant}:;\n");
        }
        self.0 += "} }\n";
    }
}

macro_rules! check_structs {
    ($assertions:ident; $($name:ident { $($field:ident),* })*) => {$(
        let _is_exhaustive = |$name { $($field: _),* }: $name| ();
        let name = stringify!($name);
        $assertions.size(name, size_of::<$name>());
        $assertions.no_other_field(name, &[$(stringify!($field)),*]);
        $(
            let ty = field_type(|value: &$name| &value.$field);
            $assertions.field(name, stringify!($field), offset_of!($name, $field), &ty);
        )*
    )*};
}

macro_rules! check_enums {
    ($assertions:ident; $($name:ident { $($variant:ident),* })*) => {$(
        let _is_exhaustive = |($($name::$variant)|*): $name| ();
        let name = stringify!($name);
        $assertions.size(name, size_of::<$name>());
        $assertions.no_other_variant(name, &[$(stringify!($variant)),*]);
        $(
            let value = $name::$variant as i32;
            $assertions.require(format!("int(Runner{name}::{}) == {value}", stringify!($variant)));
        )*
    )*};
}

fn add_types(assertions: &mut Assertions) {
    check_structs! { assertions;
        Card {
            architecture, sm_count, max_threads_per_sm, max_blocks_per_sm, max_threads_per_block,
            max_shared_bytes, max_shared_bytes_optin, l2_bytes, memory_bytes, steps
        }
        KernelAttributes {
            registers, max_threads, static_shared_bytes, max_dynamic_shared_bytes, local_bytes
        }
        DeviceVariable { address, bytes }
        LaunchShape { grid, block, shared_bytes }
        LaunchRequest {
            kernel, shape, stream, arguments, pending_launch_limit, is_cooperative, has_unread_error
        }
        PitchedSpan { address, width, rows, pitch }
        CopyRequest { destination, source, claims_to_device, claims_from_device, is_async }
        Slices { count, destination_pitch, source_pitch }
        StreamOptions { priority, is_non_blocking }
        Texture {
            address, size, row_pitch, channels, channel_bytes, channel_kind, address_modes, border,
            is_linear_memory, filters, has_normalised_coordinates, reads_normalised
        }
        StridedMatrix {
            address, rows, columns, row_step, column_step, batch_step, element, is_indirect
        }
        BlasScalar { value, address, element, is_on_device }
        BlasRequest {
            result, left, right, addend, bias, auxiliary, alpha, beta, batches, operation,
            activation, precision
        }
        FftArray { address, steps, batch_step, is_complex }
        FftRequest { input, output, sizes, batches, element, is_inverse }
        RandomRequest {
            result, seed, position, draw_counts, mean, deviation, generator, distribution
        }
    }
    check_enums! { assertions;
            AllocationKind { Device, Pinned, Managed, Registered, Static }
            CaptureMode { Global, ThreadLocal, Relaxed }
            CaptureStatus { None, Active, Invalidated }
            UpdateResult { Updated, TopologyChanged, NodeKindChanged }
            ChannelKind { Signed, Unsigned, Float }
            AddressMode { Wrap, Clamp, Mirror, Border }
            NodeKind {
                Kernel, Copy, Fill, Host, Child, Empty, WaitForEvent, RecordEvent, Allocate, Free
            }
            NumberType { Half, BrainFloat, TensorFloat, Single, Double, Integer }
            BlasOperation { Multiply, Add, Swap, Sum, AbsoluteSum, Norm, IndexOfMax, IndexOfMin }
            Activation { None, Relu, Gelu, GeluGradient }
            RandomGenerator { Xorwow, Philox }
            Distribution { Bits, Uniform, Normal, LogNormal }
            LibraryRefusal {
                NullHandle, NullScalar, NullPointer, UnknownConstant, NegativeSize, EmptyWork,
                Misaligned, ZeroIncrement, LdaTooSmall, LdbTooSmall, LdcTooSmall, BadCopy,
                RearrangesInPlace, UnsupportedTypes, UnsupportedOrder, ShapesDiffer, LayoutTooTight,
                AttributeSize, NoSuchAlgorithm, EpilogueArrays, NoSuchPlan, PlanMadeTwice, BadRank,
                BadEmbedding, NoWorkArea, OddCount, NeedsQuasirandom
            }
            ShimFeature {
                TexelFormat, ArrayKind, PartOfVolume, PackedArguments, PoolOutsideDevice,
                Clusters, BlasElementType, EmptyFft
            }
            ShimRefusal {
                TexelFormat, ArrayExtent, PastEndOfArray, TextureMemory, TextureSampling,
                SurfaceWithoutArray, PitchBelowWidth, NoSuchSymbol, PastEndOfSymbol
            }
            CudaError {
                InvalidValue, MemoryAllocation, InvalidConfiguration, InvalidSymbol,
                InvalidKernelImage,
    NoKernelImageForDevice,
    InvalidResourceHandle,
    SymbolNotFound, LaunchOutOfResources, HostMemoryAlreadyRegistered,
                HostMemoryNotRegistered, CooperativeLaunchTooLarge, IllegalState,
                StreamCaptureUnsupported, StreamCaptureInvalidated, StreamCaptureMerge,
                StreamCaptureUnmatched, StreamCaptureUnjoined, StreamCaptureIsolation,
                StreamCaptureImplicit, CapturedEvent, StreamCaptureWrongThread
            }
        }
}

fn add_table(assertions: &mut Assertions) {
    let pointer_bytes = size_of::<fn()>();
    assertions.size("FunctionTable", SIGNATURES.len() * pointer_bytes);
    for (index, (name, parameters)) in SIGNATURES.iter().enumerate() {
        let parameters = Vec::from_iter(parameters.iter().map(|parameter| cpp_type(parameter)));
        let ty = format!("int (*)({})", parameters.join(", "));
        assertions.field("FunctionTable", name, index * pointer_bytes, &ty);
    }
}

fn add_constants(assertions: &mut Assertions) {
    assertions.require(format!(
        "std::string_view(kRunnerTableVariable) == {TABLE_VARIABLE:?}"
    ));
    assertions.require(format!("kRunnerRecordingStream == {RECORDING_STREAM}"));
    assertions.require(format!("kRunnerWarpSize == {WARP_SIZE}"));
    assertions.require(format!("kRunnerRegistersPerSm == {REGISTERS_PER_SM}"));
    assertions.require(format!(
        "kRunnerReservedSharedBytes == {RESERVED_SHARED_BYTES}"
    ));
    assertions.require(format!(
        "kRunnerXorwowSubsequences == {XORWOW_SUBSEQUENCES}"
    ));
    assertions.require(format!(
        "kRunnerPhiloxSubsequences == {PHILOX_SUBSEQUENCES}"
    ));
    assertions.require(format!(
        "kRunnerValuesInPhiloxTurn == {VALUES_IN_PHILOX_TURN}"
    ));
    for axis in 0..3 {
        assertions.require(format!("kRunnerMaxBlock[{axis}] == {}", MAX_BLOCK[axis]));
        assertions.require(format!("kRunnerMaxGrid[{axis}] == {}", MAX_GRID[axis]));
    }
}

/// Has g++ check `header` against Rust.
fn compare_with_rust(header: &str) -> Output {
    let mut assertions = Assertions::default();
    add_types(&mut assertions);
    add_table(&mut assertions);
    add_constants(&mut assertions);

    let mut compiler = Command::new("g++")
        .args([
            "-std=c++17",
            "-fsyntax-only",
            "-Werror=switch",
            "-xc++",
            "-",
        ])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let source = [header, HELPERS, &assertions.0].concat();
    let mut input = compiler.stdin.take().unwrap();
    input.write_all(source.as_bytes()).unwrap();
    drop(input);
    compiler.wait_with_output().unwrap()
}

#[test]
fn the_shims_header_agrees_with_rust() {
    let output = compare_with_rust(HEADER);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
}

#[test]
fn each_kind_of_mismatch_is_found() {
    let changes = [
        ("bool is_async;", "bool is_async, is_new;"),
        ("uint64_t sm_count;", "int64_t sm_count;"),
        ("Scalar alpha, beta;", "Scalar beta, alpha;"),
        ("Pinned, Managed", "Managed, Pinned"),
        ("Single, Double", "Single, Double, Quadruple"),
        ("InvalidSymbol = 13", "InvalidSymbol = 14"),
        ("(*lacks_attribute)(int", "(*lacks_attribute)(uint64_t"),
        (
            "int (*wait_for_all)();",
            "int (*wait_for_all)(), (*another)();",
        ),
        ("kRunnerWarpSize = 32", "kRunnerWarpSize = 64"),
    ];
    for (old, new) in changes {
        assert!(HEADER.contains(old), "{old}");
        let output = compare_with_rust(&HEADER.replace(old, new));
        assert!(!output.status.success(), "{new}");
    }
}
