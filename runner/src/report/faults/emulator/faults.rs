//! The words for each [`EmulatorFault`].

use super::names::{accessor_name, at, memory_name, thread_name, verb, work_name};
use super::refusals::{MATCH_ARGUMENTS, refusal};
use crate::card::WARP_SIZE;
use crate::outcome::faults::emulator::{
    Accessor, BadAddress, DataRace, EmulatorFault, FailedCall, Feature, KernelThread,
    MemoryOperation, Overrun, RacePattern, RaceScope, SyncPoint, UninitialisedUse, ValueOrigin,
    WaitingThread,
};
use crate::report::faults::words::Words;

/// What a fault that the emulator found says to its reader.
pub fn words(fault: &EmulatorFault) -> Words {
    match fault {
        EmulatorFault::BadAccess {
            accessor,
            operation,
            address,
        } => bad_access(accessor, *operation, address),
        EmulatorFault::Misaligned {
            accessor,
            operation,
            memory,
            offset,
            alignment,
        } => {
            let object = format!("{} at a misaligned address", memory_name(memory));
            access(accessor, *operation, &object)
                .note(format!(
                    "it starts at byte {offset}, and must start at a multiple of {alignment}"
                ))
                .help(alignment_help(accessor))
        }
        EmulatorFault::DoubleFree {
            function,
            memory,
            freed_at,
        } => Words::new(format!(
            "{function} frees {}, which was freed{}",
            memory_name(memory),
            at(freed_at)
        ))
        .help("free it once: the second call only returns an error"),
        EmulatorFault::DeadHandle { function } => Words::new(format!(
            "{function} uses a handle that was destroyed, or never created"
        ))
        .help(
            "destroy a handle once, after its last use in any call; cudaDeviceReset destroys all",
        ),
        EmulatorFault::DeadTexture { thread } => kernel_does(
            thread,
            "uses a texture or surface object that was destroyed, or never created",
        )
        .help("check what the call that creates it returns, and destroy it after its last use"),
        EmulatorFault::OutsideSurface {
            thread,
            operation,
            position: [x, y, z],
            size: [width, height, depth],
        } => kernel_does(
            thread,
            &format!(
                "{} outside a surface, or between its elements",
                verb(*operation)
            ),
        )
        .note(format!(
            "it is at ({x}, {y}, {z}), and the surface's size is ({width}, {height}, {depth})"
        ))
        .help("a surface's x counts bytes: multiply it by the element's size, and guard the edges"),
        EmulatorFault::HostDereference {
            operation,
            memory,
            offset,
        } => {
            let object = format!("{}, which is on the device", memory_name(memory));
            access(&Accessor::Host, *operation, &object)
                .note(format!("this is its byte {offset}"))
                .help("only kernels can follow a device pointer: copy the values with cudaMemcpy")
        }
        EmulatorFault::HostFree { memory } => Words::new(format!(
            "host code reads just before {}, as `free` and `delete` do",
            memory_name(memory)
        ))
        .help("release it with cudaFree, or with cudaFreeHost if it is pinned"),

        EmulatorFault::DataRace(race) => data_race(race),
        EmulatorFault::UnfinishedWork {
            accessor,
            operation,
            memory,
            work,
            work_place,
        } => {
            let object = format!(
                "{} while {}{} may still be using it",
                memory_name(memory),
                work_name(work),
                at(work_place)
            );
            access(accessor, *operation, &object)
                .note(
                    "launches and asynchronous copies return at once, \
                     and only those in one stream keep their order",
                )
                .help(
                    "wait first, with cudaStreamSynchronize, cudaStreamWaitEvent \
                     or cudaDeviceSynchronize",
                )
        }
        EmulatorFault::CopyNotAwaited { thread, memory } => {
            let memory = memory_name(memory);
            let predicate = format!("reads {memory} before an asynchronous copy has arrived there");
            kernel_does(thread, &predicate).help(
                "have the thread that copies wait first, with `__pipeline_wait_prior` or \
                 `cp.async.wait_group`: `__syncthreads()` does not wait for such a copy",
            )
        }
        EmulatorFault::UsedBeforeAllocation { work, memory } => Words::new(format!(
            "{} uses {}, which may not be allocated yet",
            work_name(work),
            memory_name(memory)
        ))
        .note("such memory exists only once the stream that allocates it has come that far")
        .help("use it in that stream, or wait for an event that is recorded there after the call"),
        EmulatorFault::DivergentSync {
            thread,
            point,
            elsewhere,
        } => divergent_sync(thread, *point, elsewhere.as_ref()),
        EmulatorFault::ExitBeforeBarrier { thread, exited } => {
            never_reached(thread, SyncPoint::Barrier)
                .note(format!(
                    "{} has already exited, so the others go on without it",
                    thread_name(exited)
                ))
                .help(
                    "keep spare threads until the last `__syncthreads()`, \
                     and guard their loads and stores instead",
                )
        }

        EmulatorFault::UsesUninitialised {
            thread,
            usage,
            origin,
        } => {
            let action = match usage {
                UninitialisedUse::Branch => "takes a branch",
                UninitialisedUse::Address => "uses an address",
            };
            let predicate = format!("{action} that depends on an uninitialised value");
            with_origin(kernel_does(thread, &predicate), origin)
        }
        EmulatorFault::UninitialisedResult { origin } => with_origin(
            Words::new("the result depends on an uninitialised value"),
            origin,
        ),
        EmulatorFault::UnwrittenResult {
            memory,
            unwritten_bytes,
            copied_bytes,
            first_offset,
            ..
        } => Words::new(format!(
            "the result holds bytes of {} that nothing wrote",
            memory_name(memory)
        ))
        .note(format!(
            "{unwritten_bytes} of the {copied_bytes} bytes that this line copies \
             were never written; the first is byte {first_offset}"
        ))
        .help(
            "see that every element is written: \
             check the grid's size, each loop's bounds and each early return",
        ),
        EmulatorFault::UnclearedManagedMemory { memory } => Words::new(format!(
            "the result is right only if {} starts as zeros",
            memory_name(memory)
        ))
        .help("write it before reading it: cudaMallocManaged does not promise to clear memory"),

        EmulatorFault::BadJump { thread } => {
            kernel_does(thread, "jumps to an address that is no code").help(
                "a function pointer or a virtual call must get its address on the device, \
                 not from the host",
            )
        }
        EmulatorFault::StackOverflow { thread, depth } => {
            kernel_does(thread, &format!("overflows its stack, {depth} calls deep")).help(
                "see that the recursion ends, or turn it into a loop: a thread's stack is small",
            )
        }
        EmulatorFault::FailedAssertion { thread, condition } => {
            let message = format!("an assertion in `{}` failed: {condition}", thread.kernel);
            in_thread(thread, message).help("find why it does not hold at these sizes")
        }
        EmulatorFault::Trap { thread } => kernel_does(thread, "ran into a trap")
            .help("find which check on this line fails; `grid.sync()` needs a cooperative launch"),

        EmulatorFault::ShuffleTooFar { kernel, distance } => Words::new(format!(
            "`{kernel}` shuffles by {distance} lanes, and a warp has {WARP_SIZE}"
        ))
        .help(
            "a shuffle never leaves its warp: start from 16, \
             and combine the warps' results through shared memory",
        ),
        EmulatorFault::ShuffleFromAbsentLane { thread, absent } => {
            let predicate = format!("shuffles from lane {absent}, which takes no part");
            kernel_does(thread, &predicate)
                .note("CUDA leaves that value undefined, and GPUs give 0")
                .help(
                    "if the value is used, keep all 32 threads of a warp until the shuffle, \
                     and give the spare ones a neutral value",
                )
        }
        EmulatorFault::ShortArguments { kernel, given, wanted } => Words::new(format!(
            "the launch of `{kernel}` passes {given} bytes of arguments, and its parameters take {wanted}"
        ))
        .help(MATCH_ARGUMENTS),
        EmulatorFault::AliasedSharedArrays {
            kernel,
            first,
            second,
        } => Words::new(format!(
            "`{first}` and `{second}` in `{kernel}` are the same memory: \
             every `extern __shared__` array starts at one address"
        ))
        .help(
            "declare one array, ask for room for both in the launch, \
             and point the second past the first",
        ),

        EmulatorFault::EndlessBlock { thread, steps } => {
            let kernel = &thread.kernel;
            let message = format!("one block of `{kernel}` was still running after {steps} steps");
            in_thread(thread, message)
                .help("look for a loop that never ends, or a wait that nothing answers")
        }
        EmulatorFault::EndlessLoop { thread } => kernel_does(thread, "never ends")
            .note("it goes round this loop for ever, since nothing changes what it reads")
            .help("look for a condition that stays true, or a lock or a flag that nobody releases"),
        EmulatorFault::Deadlock {
            thread,
            blocks,
            resident,
        } => kernel_does(thread, "waits for ever for blocks that cannot start")
            .note(format!(
                "the launch has {blocks} blocks, and the {resident} that the card holds all wait"
            ))
            .help(
                "end the kernel here and launch a second one, or launch no more blocks than \
                 cudaOccupancyMaxActiveBlocksPerMultiprocessor allows",
            ),
        EmulatorFault::EndlessHostLoop {
            launches_and_copies,
        } => Words::new(format!(
            "host code was still going after {launches_and_copies} launches and copies"
        ))
        .help("look for a loop around this line that never ends"),

        EmulatorFault::LaunchRefused { kernel, reason } => refusal(
            format!("the launch of `{kernel}` was refused, so it never ran"),
            *reason,
        ),
        EmulatorFault::CallRefused { function, reason } => refusal(
            format!("{function} was refused, so it did nothing"),
            *reason,
        ),

        EmulatorFault::CallFailed { function, error } => {
            Words::new(format!("{function} returned {error}"))
                .help("check its arguments, and what it returns")
        }
        EmulatorFault::OutputLost { kernel } => {
            Words::new(format!("what `{kernel}` printed never appears"))
                .note("a kernel's text comes out only once the host has waited for the kernel")
                .help("call cudaDeviceSynchronize before the program ends")
        }
        EmulatorFault::Unsupported(feature) => {
            Words::new(format!("the emulator lacks {}", feature_name(feature)))
                .help("check it on a machine with an NVIDIA GPU, or write that part another way")
        }
        EmulatorFault::Panicked { message } => Words::new(format!(
            "the emulator failed: {}",
            message.replace('\n', " ")
        ))
        .help("check it on a GPU, and report this with the source"),
    }
}

/// The note about a call that returned an error, for the finding that it may explain.
pub fn failed_call(call: &FailedCall) -> String {
    format!(
        "{}{} returned {}",
        call.function,
        at(&call.place),
        call.error
    )
}

/// A message whose first note says which thread it is about.
fn in_thread(thread: &KernelThread, message: String) -> Words {
    Words::new(message).note(format!("in {}", thread_name(&thread.id)))
}

/// A message whose subject is the thread's kernel.
fn kernel_does(thread: &KernelThread, predicate: &str) -> Words {
    in_thread(thread, format!("`{}` {predicate}", thread.kernel))
}

/// A message that says who reads or writes `object`.
fn access(accessor: &Accessor, operation: MemoryOperation, object: &str) -> Words {
    let message = format!("{} {} {object}", accessor_name(accessor), verb(operation));
    match accessor {
        Accessor::Thread(thread) => in_thread(thread, message),
        Accessor::Call { .. } | Accessor::Host => Words::new(message),
    }
}

fn alignment_help(accessor: &Accessor) -> &'static str {
    match accessor {
        Accessor::Thread(_) => {
            "an access such as a float4 needs an address that is a multiple of its size: \
             take odd rows and tails one by one"
        }
        Accessor::Call { .. } | Accessor::Host => {
            "where several arrays share an allocation, round the start of each up"
        }
    }
}

fn bad_access(accessor: &Accessor, operation: MemoryOperation, address: &BadAddress) -> Words {
    let access_to = |object: &str| access(accessor, operation, object);
    match address {
        BadAddress::Outside {
            memory,
            is_before_start,
            overrun,
        } => {
            let side = if *is_before_start {
                "before the start"
            } else {
                "past the end"
            };
            access_to(&format!("{side} of {}", memory_name(memory)))
                .note(overrun_note(*overrun))
                .help(overrun_help(*overrun))
        }
        BadAddress::Freed { memory, freed_at } => {
            let object = format!("{}, which was freed{}", memory_name(memory), at(freed_at));
            access_to(&object).help(
                "free it only after its last use; \
                 a pointer that is kept between calls must be allocated again",
            )
        }
        BadAddress::Null => access_to("through a null pointer")
            .help("see that the pointer was set, and what cudaMalloc returned"),
        BadAddress::OnHost => access_to("the host's memory, which the device cannot reach")
            .help("allocate with cudaMalloc, copy the values there, and pass that pointer"),
        BadAddress::Nowhere => access_to("at an address that is near no allocation").help(
            "look for a pointer that was never set, or an index that is negative or overflowed",
        ),
    }
}

fn overrun_note(overrun: Overrun) -> String {
    match overrun {
        Overrun::Element { size, count, index }
        | Overrun::DynamicSharedElement { size, count, index } => {
            format!(
                "as an array of {size}-byte elements it has {count}, and this is element {index}"
            )
        }
        Overrun::Bytes {
            allocated,
            length,
            offset,
        } => format!("it has {allocated} bytes, and these are {length} from byte {offset} on"),
    }
}

fn overrun_help(overrun: Overrun) -> &'static str {
    match overrun {
        Overrun::Element { .. } => {
            "compare each index with the size before using it: \
             a grid usually has more threads than there are elements"
        }
        Overrun::DynamicSharedElement { .. } => {
            "compare the index with the launch's third argument, which counts bytes, not elements"
        }
        Overrun::Bytes { .. } => {
            "compare the size with the allocation's: both count bytes, not elements"
        }
    }
}

fn data_race(race: &DataRace) -> Words {
    let who = match race.scope {
        RaceScope::Lanes => "two threads of one warp",
        RaceScope::Warps => "two warps",
        RaceScope::Blocks => "two blocks",
    };
    let kernel = &race.thread.kernel;
    let memory = memory_name(&race.memory);
    let own_access = format!("it {} element {} here", verb(race.operation), race.element);
    let earlier_access = format!(
        "{} {} it{}, and nothing says which comes first",
        thread_name(&race.earlier_thread),
        verb(race.earlier_operation),
        at(&race.earlier_place)
    );
    let message = format!("{who} of `{kernel}` race on {memory}");
    let mut words = in_thread(&race.thread, message)
        .note(own_access)
        .note(earlier_access);
    if race.changes_nothing {
        words = words.note("the write left the value as it was, so it did no harm this time");
    }
    words.help(race_help(race.pattern()))
}

fn race_help(pattern: RacePattern) -> String {
    let fix = match pattern {
        RacePattern::RedundantStore => {
            "have one thread write it, or use an atomic such as atomicExch"
        }
        RacePattern::OverlappingBlocks => {
            "both store to one element, so check the index: \
             each block needs its own range, as in `blockIdx.x * width + i`"
        }
        RacePattern::UnorderedBlocks => {
            "blocks run in any order: use an atomic such as atomicAdd, or a second kernel; \
             to hand data over by a flag, put `__threadfence()` between the data and the flag"
        }
        RacePattern::BlockScopedAtomics => {
            "an atomic such as atomicAdd_block holds only within its block: use plain atomicAdd"
        }
        RacePattern::MissingBarrier { .. } => {
            "put `__syncthreads()` between the two accesses, or give each thread a place of its own"
        }
        RacePattern::MissingWarpSync { .. } => {
            "put `__syncwarp()` between the two accesses, \
             since a warp's threads need not run in step"
        }
    };
    match pattern {
        RacePattern::MissingBarrier { is_on_one_line }
        | RacePattern::MissingWarpSync { is_on_one_line }
            if is_on_one_line =>
        {
            format!(
                "if several threads update one element, use an atomic such as atomicAdd; \
                 otherwise {fix}"
            )
        }
        _ => fix.to_owned(),
    }
}

fn never_reached(thread: &KernelThread, point: SyncPoint) -> Words {
    let (group, instruction) = match point {
        SyncPoint::Barrier => ("block", "barrier"),
        SyncPoint::WarpSync => ("warp", "`_sync` call"),
        SyncPoint::Wmma => ("warp", "tensor core instruction"),
    };
    let kernel = &thread.kernel;
    let message = format!("part of a {group} of `{kernel}` never reaches this {instruction}");
    in_thread(thread, message)
}

fn divergent_sync(
    thread: &KernelThread,
    point: SyncPoint,
    elsewhere: Option<&WaitingThread>,
) -> Words {
    let mut words = never_reached(thread, point);
    if let Some(WaitingThread { id, place }) = elsewhere {
        words = words.note(format!("{} waits{} instead", thread_name(id), at(place)));
    }
    words.help(match point {
        SyncPoint::Barrier => {
            "all of a block must come to the same `__syncthreads()`: \
             move it out of the branch, or loop equally often"
        }
        SyncPoint::WarpSync => {
            "every thread that the mask names must make the call: \
             move it out of the branch, or narrow the mask"
        }
        SyncPoint::Wmma => "all 32 threads of a warp must make it together",
    })
}

/// Adds where an uninitialised value came from, and the fix for that.
fn with_origin(words: Words, origin: &ValueOrigin) -> Words {
    let thread_of_kernel =
        |thread: &KernelThread| format!("{} of `{}`", thread_name(&thread.id), thread.kernel);
    match origin {
        ValueOrigin::UnsetVariable => words
            .note("it comes from a variable that was never set")
            .help("give each variable a first value"),
        ValueOrigin::UnwrittenMemory {
            reader,
            place,
            memory,
            offset,
        } => {
            let reader = match reader {
                Accessor::Thread(thread) => thread_of_kernel(thread),
                other => accessor_name(other),
            };
            let note = format!(
                "it was read{} by {reader}, from byte {offset} of {}, which nothing had written",
                at(place),
                memory_name(memory)
            );
            words.note(note).help(
                "write it before reading it: neither cudaMalloc nor `__shared__` clears memory",
            )
        }
    }
}

fn feature_name(feature: &Feature) -> String {
    const TENSOR_MEMORY_ACCELERATOR: &str = "Hopper's Tensor Memory Accelerator (TMA)";
    match feature {
        Feature::BuildWithoutPtx => {
            "a way to run this build, whose flags leave it no plain PTX".to_owned()
        }
        Feature::Directive { name } => format!("this form of the PTX directive `{name}`"),
        Feature::Statement { first_word } => format!("this form of `{first_word}`"),
        Feature::Instruction {
            opcode,
            unknown_operand,
        } => match unknown_operand {
            Some(operand) => format!("the instruction `{opcode}` with `{operand}`"),
            None => format!("the instruction `{opcode}`"),
        },
        Feature::DeviceFunction { name } => format!("the device function `{name}`"),
        Feature::KernelCode { kernel } => {
            format!("the code of `{kernel}`, which the PTX does not hold")
        }
        Feature::HostFunction { name } if name.starts_with("cuTensorMap") => {
            format!("{TENSOR_MEMORY_ACCELERATOR}, which `{name}` prepares")
        }
        Feature::HostFunction { name } => format!("the function `{name}`"),
        Feature::DeviceAttribute { number } => {
            format!("device attribute {number} of `cudaDeviceGetAttribute`")
        }
        Feature::TexelFormat => "compressed, planar and sRGB textures, and views".to_owned(),
        Feature::ArrayKind => "cubemaps, mipmaps and sparse arrays".to_owned(),
        Feature::PartOfVolume => "this way to copy or fill part of a volume".to_owned(),
        Feature::WaitingForHost => "a way to run a kernel that waits for the host".to_owned(),
        Feature::WaitingForOtherStream => {
            "a way to run a kernel that waits for what only a later stream could write".to_owned()
        }
        Feature::PackedArguments => "a kernel node's arguments in `extra`".to_owned(),
        Feature::PoolOutsideDevice => "memory pools on the host".to_owned(),
        Feature::ResetWithArrays => {
            "`cudaDeviceReset` while the task's arrays are on the device".to_owned()
        }
        Feature::PendingLaunches { limit } => format!(
            "a way to tell which launches a GPU refuses when one grid makes more than {limit}, \
             which is its `cudaLimitDevRuntimePendingLaunchCount`"
        ),
        Feature::FillInKernel => {
            "`cudaMemsetAsync` in a kernel with a value other than 0".to_owned()
        }
        Feature::Clusters => "thread block clusters".to_owned(),
        Feature::TensorMemoryAccelerator => TENSOR_MEMORY_ACCELERATOR.to_owned(),
        Feature::WarpgroupMultiplication => {
            "Hopper's matrix multiplication by a group of four warps (`wgmma`)".to_owned()
        }
        Feature::BlasElementType => "cuBLAS on integer, complex and 8-bit types".to_owned(),
        Feature::EmptyFft => "a plan of cuFFT's that has a size of 0".to_owned(),
        Feature::PackagePart { description } => description.clone(),
        Feature::LibraryOption { name } => format!("`{name}`"),
        Feature::LibraryValue { enumeration, value } => {
            format!("the value {value} of `{enumeration}`")
        }
    }
}
