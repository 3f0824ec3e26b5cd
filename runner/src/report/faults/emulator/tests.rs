//! Holds the words of a sample of every fault, and holds `is_alike` to those words.

use std::fmt::Write;

use super::faults::{failed_call, words};
use crate::lines::Place;
use crate::outcome::faults::emulator::*;

fn place(line: u32) -> Option<Place> {
    let file = "solution.cu".to_owned();
    Some(Place { file, line })
}

fn thread() -> KernelThread {
    let id = ThreadId {
        thread: Coordinates::X(7),
        block: Coordinates::Xy(1, 2),
    };
    let kernel = "scale".to_owned();
    KernelThread { kernel, id }
}

fn other_thread() -> ThreadId {
    ThreadId {
        thread: Coordinates::Xyz(3, 4, 5),
        block: Coordinates::X(0),
    }
}

fn memcpy() -> Accessor {
    let function = "cudaMemcpy".to_owned();
    Accessor::Call { function }
}

fn array() -> MemoryName {
    let name = "x".to_owned();
    MemoryName::Variable { name }
}

fn bad_accesses() -> Vec<EmulatorFault> {
    let outside = |memory, is_before_start, overrun| BadAddress::Outside {
        memory,
        is_before_start,
        overrun,
    };
    let element = |index| Overrun::Element {
        size: 4,
        count: 10,
        index,
    };
    let dynamic = MemoryName::DynamicShared {
        name: "tile".into(),
        bytes: 40,
    };
    let dynamic_element = Overrun::DynamicSharedElement {
        size: 4,
        count: 10,
        index: 12,
    };
    let bytes = Overrun::Bytes {
        allocated: 40,
        length: 160,
        offset: 0,
    };
    let allocated = MemoryName::Allocated {
        function: "cudaMalloc".into(),
        place: place(3),
    };
    let freed = BadAddress::Freed {
        memory: MemoryName::Pinned { place: None },
        freed_at: place(9),
    };
    let by_thread = |address| EmulatorFault::BadAccess {
        accessor: Accessor::Thread(thread()),
        operation: MemoryOperation::Read,
        address,
    };
    let by_copy = |address| EmulatorFault::BadAccess {
        accessor: memcpy(),
        operation: MemoryOperation::Write,
        address,
    };
    vec![
        by_thread(outside(MemoryName::Local, false, element(10))),
        by_thread(outside(MemoryName::Parameters, true, element(-1))),
        by_thread(outside(MemoryName::ReservedShared, true, element(-1))),
        by_thread(outside(MemoryName::GridBarrier, false, element(10))),
        by_thread(outside(dynamic, false, dynamic_element)),
        by_copy(outside(allocated, false, bytes)),
        by_copy(freed),
        by_thread(outside(
            MemoryName::Tensor { place: place(2) },
            false,
            element(10),
        )),
        by_thread(BadAddress::Null),
        by_thread(BadAddress::OnHost),
        by_thread(BadAddress::Nowhere),
    ]
}

fn races() -> Vec<EmulatorFault> {
    let race = |scope, change: fn(&mut DataRace)| {
        let mut race = DataRace {
            thread: thread(),
            operation: MemoryOperation::Write,
            earlier_thread: other_thread(),
            earlier_operation: MemoryOperation::AtomicUpdate,
            earlier_place: place(5),
            memory: MemoryName::Shared {
                name: "tile".into(),
            },
            element: 2,
            scope,
            are_atomics: false,
            are_plain_stores: false,
            is_on_one_line: false,
            changes_nothing: false,
        };
        change(&mut race);
        EmulatorFault::DataRace(Box::new(race))
    };
    let unfinished = |accessor, work| EmulatorFault::UnfinishedWork {
        accessor,
        operation: MemoryOperation::Read,
        memory: array(),
        work,
        work_place: place(8),
    };
    let launch = WorkName::Launch {
        kernel: "scale".into(),
    };
    let copy = WorkName::Call {
        function: "cudaMemcpyAsync".into(),
    };
    let divergent = |point, elsewhere| EmulatorFault::DivergentSync {
        thread: thread(),
        point,
        elsewhere,
    };
    let waiting = WaitingThread {
        id: other_thread(),
        place: place(6),
    };
    vec![
        race(RaceScope::Lanes, |_| {}),
        race(RaceScope::Lanes, |race| race.is_on_one_line = true),
        race(RaceScope::Lanes, |race| race.changes_nothing = true),
        race(RaceScope::Warps, |race| race.are_plain_stores = true),
        race(RaceScope::Warps, |race| race.is_on_one_line = true),
        race(RaceScope::Blocks, |_| {}),
        race(RaceScope::Blocks, |race| race.is_on_one_line = true),
        race(RaceScope::Blocks, |race| race.are_plain_stores = true),
        race(RaceScope::Blocks, |race| race.changes_nothing = true),
        unfinished(Accessor::Host, launch),
        unfinished(Accessor::Thread(thread()), copy),
        divergent(SyncPoint::Barrier, Some(waiting)),
        divergent(SyncPoint::WarpSync, None),
        divergent(SyncPoint::Wmma, None),
        EmulatorFault::CopyNotAwaited {
            thread: thread(),
            memory: array(),
        },
        EmulatorFault::ExitBeforeBarrier {
            thread: thread(),
            exited: other_thread(),
        },
    ]
}

fn uninitialised_values() -> Vec<EmulatorFault> {
    let unwritten = |reader| ValueOrigin::UnwrittenMemory {
        reader,
        place: place(4),
        memory: MemoryName::KernelMalloc {
            kernel: "scale".into(),
        },
        offset: 16,
    };
    let uses = |usage, origin| EmulatorFault::UsesUninitialised {
        thread: thread(),
        usage,
        origin: Box::new(origin),
    };
    let result = |origin| EmulatorFault::UninitialisedResult {
        origin: Box::new(origin),
    };
    vec![
        uses(UninitialisedUse::Branch, ValueOrigin::UnsetVariable),
        uses(
            UninitialisedUse::Address,
            unwritten(Accessor::Thread(thread())),
        ),
        result(unwritten(memcpy())),
        EmulatorFault::UnclearedManagedMemory { memory: array() },
        EmulatorFault::ShuffleFromAbsentLane {
            thread: thread(),
            absent: 23,
        },
        EmulatorFault::UnwrittenResult {
            memory: array(),
            unwritten_bytes: 8,
            copied_bytes: 40,
            is_by_addresses: false,
            first_offset: 32,
        },
    ]
}

fn refusals() -> Vec<EmulatorFault> {
    let threads = |is_launch_bound| RefusalReason::TooManyThreads {
        asked: 2048,
        limit: 1024,
        is_launch_bound,
    };
    let too_long = |unit, axis, exceeds_any_array| RefusalReason::AxisTooLong {
        unit,
        axis,
        asked: 70000,
        limit: 65535,
        exceeds_any_array,
    };
    let of_launches = [
        RefusalReason::EmptyLaunch(LaunchUnit::Threads),
        RefusalReason::EmptyLaunch(LaunchUnit::Blocks),
        threads(false),
        threads(true),
        too_long(LaunchUnit::Blocks, Axis::X, true),
        too_long(LaunchUnit::Blocks, Axis::Y, false),
        too_long(LaunchUnit::Threads, Axis::Z, false),
        RefusalReason::TooManyRegisters {
            threads: 1024,
            registers: 128,
        },
        RefusalReason::TooMuchSharedMemory { asked: 2, limit: 1 },
        RefusalReason::TooMuchLocalMemory { asked: 2, limit: 1 },
        RefusalReason::CooperativeGridTooLarge {
            blocks: 500,
            resident: 216,
        },
        RefusalReason::NoSuchStream,
        RefusalReason::ArgumentBytes {
            given: 16,
            wanted: 12,
        },
    ];
    let of_calls = [
        RefusalReason::OtherArchitecture {
            built_for: 86,
            card: 90,
        },
        RefusalReason::NoSuchStream,
        RefusalReason::OutOfMemory { asked: 2, free: 1 },
        RefusalReason::NullPointer(CopySide::Destination),
        RefusalReason::WrongDirection(CopySide::Source),
        RefusalReason::FillOnHost,
        RefusalReason::PitchBelowWidth,
        RefusalReason::NoSuchSymbol,
        RefusalReason::TexelFormat,
        RefusalReason::ArrayExtent,
        RefusalReason::PastEndOfArray,
        RefusalReason::TextureMemory,
        RefusalReason::TextureSampling,
        RefusalReason::SurfaceWithoutArray,
        RefusalReason::Capture(CaptureMistake::BlockingCall),
        RefusalReason::Capture(CaptureMistake::Unjoined),
        RefusalReason::PastEndOfSymbol,
        RefusalReason::Library(LibraryRefusal::NullHandle),
        RefusalReason::Library(LibraryRefusal::NullScalar),
        RefusalReason::Library(LibraryRefusal::NegativeSize),
        RefusalReason::Library(LibraryRefusal::LdaTooSmall),
        RefusalReason::Library(LibraryRefusal::LdbTooSmall),
        RefusalReason::Library(LibraryRefusal::LdcTooSmall),
        RefusalReason::Library(LibraryRefusal::RearrangesInPlace),
        RefusalReason::Library(LibraryRefusal::UnsupportedTypes),
        RefusalReason::Library(LibraryRefusal::NoSuchPlan),
    ];
    let mut faults = Vec::new();
    for reason in of_launches {
        let kernel = "scale".to_owned();
        faults.push(EmulatorFault::LaunchRefused { kernel, reason });
    }
    for reason in of_calls {
        let function = "cudaCall".to_owned();
        faults.push(EmulatorFault::CallRefused { function, reason });
    }
    faults
}

fn unsupported_features() -> Vec<EmulatorFault> {
    let instruction = |unknown_operand| Feature::Instruction {
        opcode: "mov.u32".into(),
        unknown_operand,
    };
    let features = [
        Feature::BuildWithoutPtx,
        Feature::Directive {
            name: ".entry".into(),
        },
        Feature::Statement {
            first_word: ".reg".into(),
        },
        instruction(None),
        instruction(Some("%clusterid.x".into())),
        Feature::DeviceFunction { name: "f".into() },
        Feature::KernelCode {
            kernel: "scale".into(),
        },
        Feature::HostFunction {
            name: "cudaGraphCreate".into(),
        },
        Feature::DeviceAttribute { number: 99 },
        Feature::TexelFormat,
        Feature::ArrayKind,
        Feature::PartOfVolume,
        Feature::WaitingForHost,
        Feature::WaitingForOtherStream,
        Feature::PackedArguments,
        Feature::PoolOutsideDevice,
        Feature::ResetWithArrays,
        Feature::PendingLaunches { limit: 2048 },
        Feature::FillInKernel,
        Feature::Clusters,
        Feature::TensorMemoryAccelerator,
        Feature::WarpgroupMultiplication,
        Feature::BlasElementType,
        Feature::PackagePart {
            description: "`torch.cuda.graph`".into(),
        },
        Feature::LibraryOption {
            name: "CURAND_RNG_PSEUDO_MT19937".into(),
        },
        Feature::LibraryValue {
            enumeration: "cublasLtOrder_t".into(),
            value: 2,
        },
    ];
    features.map(EmulatorFault::Unsupported).into()
}

fn other_faults() -> Vec<EmulatorFault> {
    vec![
        EmulatorFault::Misaligned {
            accessor: Accessor::Thread(thread()),
            operation: MemoryOperation::Read,
            memory: array(),
            offset: 4,
            alignment: 16,
        },
        EmulatorFault::DoubleFree {
            function: "cudaFree".into(),
            memory: array(),
            freed_at: place(9),
        },
        EmulatorFault::DeadHandle {
            function: "cublasSgemm".into(),
        },
        EmulatorFault::DeadTexture { thread: thread() },
        EmulatorFault::OutsideSurface {
            thread: thread(),
            operation: MemoryOperation::Write,
            position: [16, 0, 0],
            size: [16, 4, 1],
        },
        EmulatorFault::UsedBeforeAllocation {
            work: WorkName::Launch {
                kernel: "scale".into(),
            },
            memory: array(),
        },
        EmulatorFault::HostDereference {
            operation: MemoryOperation::Write,
            memory: array(),
            offset: 8,
        },
        EmulatorFault::HostFree { memory: array() },
        EmulatorFault::BadJump { thread: thread() },
        EmulatorFault::StackOverflow {
            thread: thread(),
            depth: 1025,
        },
        EmulatorFault::FailedAssertion {
            thread: thread(),
            condition: "i < n".into(),
        },
        EmulatorFault::Trap { thread: thread() },
        EmulatorFault::ShuffleTooFar {
            kernel: "scale".into(),
            distance: 32,
        },
        EmulatorFault::AliasedSharedArrays {
            kernel: "scale".into(),
            first: "a".into(),
            second: "b".into(),
        },
        EmulatorFault::ShortArguments {
            kernel: "scale".into(),
            given: 8,
            wanted: 12,
        },
        EmulatorFault::EndlessBlock {
            thread: thread(),
            steps: 30_000_001,
        },
        EmulatorFault::EndlessLoop { thread: thread() },
        EmulatorFault::CallFailed {
            function: "cudaFree".into(),
            error: "cudaErrorInvalidValue".into(),
        },
        EmulatorFault::OutputLost {
            kernel: "scale".into(),
        },
        EmulatorFault::EndlessHostLoop {
            launches_and_copies: 29_000,
        },
        EmulatorFault::Panicked {
            message: "panicked at here:\nwhy".into(),
        },
    ]
}

fn samples() -> Vec<EmulatorFault> {
    [
        bad_accesses(),
        races(),
        uninitialised_values(),
        refusals(),
        unsupported_features(),
        other_faults(),
    ]
    .concat()
}

#[test]
fn every_fault_has_its_words() {
    let mut text = String::new();
    for fault in samples() {
        let words = words(&fault);
        writeln!(text, "{:?}: {}", fault.kind(), words.message).unwrap();
        for note in words.notes {
            writeln!(text, "  note: {note}").unwrap();
        }
        writeln!(text, "  help: {}", words.help.unwrap()).unwrap();
    }
    insta::assert_snapshot!(text);
}

#[test]
fn faults_are_alike_exactly_if_they_have_one_kind_and_one_fix() {
    let samples = samples();
    for one in &samples {
        for other in &samples {
            let have_one_fix = one.kind() == other.kind() && words(one).help == words(other).help;
            assert_eq!(one.is_alike(other), have_one_fix, "{one:?}\n{other:?}");
        }
    }
}

#[test]
fn a_failed_call_names_its_line_and_its_error() {
    let call = FailedCall {
        function: "cudaFree".into(),
        place: place(9),
        error: "cudaErrorInvalidValue".into(),
    };
    assert_eq!(
        failed_call(&call),
        "cudaFree at solution.cu:9 returned cudaErrorInvalidValue"
    );
}

#[test]
fn renaming_a_file_reaches_every_line_that_a_fault_mentions() {
    for mut fault in samples() {
        let expected = format!("{:?}", words(&fault)).replace("solution.cu", "mine.cu");
        fault.rename_file("solution.cu", "mine.cu");
        assert_eq!(format!("{:?}", words(&fault)), expected);
    }
}
