//! The words for why CUDA refuses a launch or a call.

use super::libraries;
use crate::card::REGISTERS_PER_SM;
use crate::outcome::faults::emulator::{Axis, CaptureMistake, CopySide, LaunchUnit, RefusalReason};
use crate::report::faults::words::Words;

/// The help for arguments whose bytes are not those of the kernel's parameters.
pub const MATCH_ARGUMENTS: &str = "pass one argument for each parameter, and give each number its \
                                   C type, as in `np.int32(n)` and `np.float32(x)`";

/// The words for a refusal: `message` says what was refused, and a note says why.
pub fn refusal(message: String, reason: RefusalReason) -> Words {
    Words::new(message).note(why(reason)).help(help(reason))
}

fn why(reason: RefusalReason) -> String {
    match reason {
        RefusalReason::EmptyLaunch(LaunchUnit::Threads) => {
            "it asks for no threads in a block".to_owned()
        }
        RefusalReason::EmptyLaunch(LaunchUnit::Blocks) => "it asks for no blocks".to_owned(),
        RefusalReason::TooManyThreads {
            asked,
            limit,
            is_launch_bound,
        } => {
            let what = if is_launch_bound {
                "threads in a block of a kernel with `__launch_bounds__`"
            } else {
                "threads in a block"
            };
            over_limit(asked, what, limit)
        }
        RefusalReason::AxisTooLong {
            unit,
            axis,
            asked,
            limit,
            ..
        } => {
            let what = format!("{} along {}", unit_name(unit), axis_name(axis));
            over_limit(asked, &what, limit)
        }
        RefusalReason::TooManyRegisters { threads, registers } => format!(
            "its {threads} threads take {registers} registers each, \
             and a block has {REGISTERS_PER_SM}"
        ),
        RefusalReason::TooMuchSharedMemory { asked, limit } => {
            over_limit(asked, "bytes of shared memory", limit)
        }
        RefusalReason::TooMuchLocalMemory { asked, limit } => {
            over_limit(asked, "bytes of local variables for each thread", limit)
        }
        RefusalReason::CooperativeGridTooLarge { blocks, resident } => {
            format!("its {blocks} blocks must all run at once, and the card holds {resident}")
        }
        RefusalReason::NoSuchStream => "its stream does not exist".to_owned(),
        RefusalReason::ArgumentBytes { given, wanted } => {
            format!("its arguments take {given} bytes, and the kernel's parameters take {wanted}")
        }
        RefusalReason::OtherArchitecture { built_for, card } => {
            format!("the code was compiled for sm_{built_for}, and the card is an sm_{card}")
        }
        RefusalReason::OutOfMemory { asked, free } => {
            format!("it asks for {asked} bytes, and {free} are free")
        }
        RefusalReason::NullPointer(side) => format!("its {} is a null pointer", side_name(side)),
        RefusalReason::WrongDirection(side) => format!(
            "its direction says that the {} is on the device, but it is on the host",
            side_name(side)
        ),
        RefusalReason::FillOnHost => "its pointer is to no memory of CUDA's".to_owned(),
        RefusalReason::PitchBelowWidth => "a pitch is less than the width".to_owned(),
        RefusalReason::NoSuchSymbol => "its symbol is no variable on the device".to_owned(),
        RefusalReason::PastEndOfSymbol => "it goes past the end of the variable".to_owned(),
        RefusalReason::TexelFormat => "CUDA has no texels with its channels".to_owned(),
        RefusalReason::ArrayExtent => "one of its sides is empty, or too long".to_owned(),
        RefusalReason::PastEndOfArray => "it goes past an edge of the array".to_owned(),
        RefusalReason::TextureMemory => {
            "its memory is null, or it or its pitch is not aligned".to_owned()
        }
        RefusalReason::TextureSampling => {
            "its filter or its read mode does not suit its texels".to_owned()
        }
        RefusalReason::SurfaceWithoutArray => "its resource is no CUDA array".to_owned(),
        RefusalReason::Capture(mistake) => capture_mistake(mistake).to_owned(),
        RefusalReason::Library(refusal) => libraries::why(refusal).to_owned(),
    }
}

fn help(reason: RefusalReason) -> &'static str {
    match reason {
        RefusalReason::EmptyLaunch(_) => {
            "round up when dividing, as in `(n + 255) / 256`, \
             and launch nothing when there is nothing to do"
        }
        RefusalReason::TooManyThreads { .. } => {
            "use smaller blocks, and more of them: in `<<<blocks, threads>>>` the blocks come first"
        }
        RefusalReason::AxisTooLong {
            exceeds_any_array: true,
            ..
        } => {
            "the grid has far more threads than any array has elements: \
             size each side by the rows or the columns, not by their product"
        }
        RefusalReason::AxisTooLong { .. } => {
            "put the long dimension along x, or have each thread loop over several elements"
        }
        RefusalReason::TooManyRegisters { .. } => {
            "use smaller blocks, or have the compiler fit them with `__launch_bounds__`"
        }
        RefusalReason::TooMuchSharedMemory { .. } => {
            "keep less in shared memory, or raise the limit with cudaFuncSetAttribute"
        }
        RefusalReason::TooMuchLocalMemory { .. } => "keep large arrays in memory from cudaMalloc",
        RefusalReason::CooperativeGridTooLarge { .. } => {
            "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor"
        }
        RefusalReason::NoSuchStream => "create the stream before, and destroy it after",
        RefusalReason::ArgumentBytes { .. } => MATCH_ARGUMENTS,
        RefusalReason::OtherArchitecture { .. } => {
            "name no `arch`, so that the code is compiled for the card at hand"
        }
        RefusalReason::OutOfMemory { .. } => {
            "allocate less, free what is no longer used, \
             and compute sizes in `size_t`, since an `int` overflows"
        }
        RefusalReason::NullPointer(_) => "see that the pointer was set",
        RefusalReason::WrongDirection(_) => {
            "the destination comes first, and the direction must match both pointers"
        }
        RefusalReason::FillOnHost => {
            "pass a pointer from cudaMalloc; the host's own memory takes memset"
        }
        RefusalReason::PitchBelowWidth => "give both pitches and the width in bytes",
        RefusalReason::NoSuchSymbol => "pass the variable itself, with no `&`",
        RefusalReason::PastEndOfSymbol => "enlarge the variable, or copy less",
        RefusalReason::TexelFormat => "use 1, 2 or 4 channels of one size, such as a float4",
        RefusalReason::ArrayExtent => "give an array's sides in texels, and not in bytes",
        RefusalReason::PastEndOfArray => {
            "cudaMemcpy3D counts an array's width in texels, and the other copies count bytes"
        }
        RefusalReason::TextureMemory => {
            "pass the pointer and the pitch that cudaMalloc or cudaMallocPitch gave"
        }
        RefusalReason::TextureSampling => {
            "filter only what is read as floats, and normalise only 8-bit and 16-bit integers"
        }
        RefusalReason::SurfaceWithoutArray => "allocate the memory with cudaMallocArray",
        RefusalReason::Capture(_) => {
            "capture a stream of your own, give it only asynchronous work, \
             and allocate and wait outside the capture"
        }
        RefusalReason::Library(refusal) => libraries::help(refusal),
    }
}

fn capture_mistake(mistake: CaptureMistake) -> &'static str {
    match mistake {
        CaptureMistake::OfDefaultStream => "the default stream cannot be captured",
        CaptureMistake::BegunTwice => "its stream is already being captured",
        CaptureMistake::Waits => "it waits for a stream that is being captured",
        CaptureMistake::BlockingCall => "it is not allowed while a stream is being captured",
        CaptureMistake::UsesDefaultStream => {
            "it uses the default stream, which would wait for one that is being captured"
        }
        CaptureMistake::WaitsForCapturedEvent => "its event was recorded in a capture",
        CaptureMistake::WaitsOutside => "its event was recorded outside the stream's capture",
        CaptureMistake::Merges => "its event was recorded in another capture",
        CaptureMistake::Invalidated => "an earlier error has spoilt the stream's capture",
        CaptureMistake::NotBegun => "its stream is not being captured",
        CaptureMistake::EndedInOtherStream => "the capture began in another stream",
        CaptureMistake::EndedOnOtherThread => "the capture began on another thread",
        CaptureMistake::Unjoined => {
            "the first stream has not waited for the work of one that joined it"
        }
    }
}

fn over_limit(asked: u64, what: &str, limit: u64) -> String {
    format!("it asks for {asked} {what}, and the limit is {limit}")
}

fn unit_name(unit: LaunchUnit) -> &'static str {
    match unit {
        LaunchUnit::Threads => "threads",
        LaunchUnit::Blocks => "blocks",
    }
}

fn axis_name(axis: Axis) -> &'static str {
    match axis {
        Axis::X => "x",
        Axis::Y => "y",
        Axis::Z => "z",
    }
}

fn side_name(side: CopySide) -> &'static str {
    match side {
        CopySide::Destination => "destination",
        CopySide::Source => "source",
    }
}
