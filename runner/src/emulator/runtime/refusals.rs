//! Launches and calls that CUDA would refuse, and whether the program got by without them.

use super::copies::Caller;
use super::kernels::{Attributes, Request};
use super::{Code, Runtime};
use crate::card::{Card, MAX_BLOCK, MAX_GRID, MAX_LOCAL_BYTES, REGISTERS_PER_SM};
use crate::emulator::Notice;
use crate::emulator::trace::Trace;
use crate::outcome::{Finding, Kind};

pub struct Refusal {
    pub code: Code,
    pub reason: String,
    pub help: &'static str,
}

impl Refusal {
    pub fn invalid(reason: impl Into<String>, help: &'static str) -> Self {
        Self {
            code: Code::InvalidValue,
            reason: reason.into(),
            help,
        }
    }

    pub fn no_stream() -> Self {
        let help = "create the stream before, and destroy it after";
        Self {
            code: Code::InvalidHandle,
            reason: "its stream does not exist".into(),
            help,
        }
    }
}

/// What a dry run goes by, since it has no result to judge.
#[derive(Default)]
pub struct Refusals {
    any_accepted: bool,
    any_empty: bool,
    /// A launch was refused, and the program has not since read the error and launched again.
    any_unanswered: bool,
    any_allocation: bool,
    /// A copy or the like was refused, or a kernel was handed what a refused allocation gave.
    any_work_lost: bool,
}

impl Refusals {
    pub fn recovered(&self) -> bool {
        !self.any_unanswered && !self.any_work_lost && (self.any_accepted || !self.any_empty)
    }

    pub fn accept_launch(&mut self, request: &Request, has_null_argument: bool) {
        self.any_accepted = true;
        self.any_unanswered &= request.has_unread_error;
        self.any_work_lost |= self.any_allocation && has_null_argument;
    }
}

impl Runtime {
    pub(super) fn refuse_launch(
        &mut self,
        request: &Request,
        name: &str,
        refusal: Refusal,
        trace: Trace,
    ) -> Code {
        let (is_empty, so_far) = (
            request.grid.contains(&0) || request.block.contains(&0),
            &mut self.refusals,
        );
        if is_empty && self.device.is_misled {
            return refusal.code;
        }
        *(if is_empty {
            &mut so_far.any_empty
        } else {
            &mut so_far.any_unanswered
        }) = true;
        self.tell_refused(
            format!("the launch of `{name}` was refused, so it never ran"),
            refusal,
            trace,
            is_empty,
        )
    }

    pub(super) fn refuse_call(&mut self, caller: &Caller, refusal: Refusal) -> Code {
        if self.device.is_misled {
            return refusal.code;
        }
        let so_far = &mut self.refusals;
        *(if refusal.code == Code::OutOfMemory {
            &mut so_far.any_allocation
        } else {
            &mut so_far.any_work_lost
        }) = true;
        self.tell_refused(
            format!("{} was refused, so it did nothing", caller.name),
            refusal,
            caller.trace,
            false,
        )
    }

    fn tell_refused(
        &mut self,
        message: String,
        refusal: Refusal,
        trace: Trace,
        is_empty: bool,
    ) -> Code {
        if self.device.is_news(("refused", trace, is_empty)) {
            let finding = Finding::new(Kind::LaunchRefused, message)
                .note(refusal.reason)
                .help(refusal.help);
            self.device.tell(Notice::Refused {
                fault: finding.at(trace.place()).into(),
                is_empty,
            });
        }
        refusal.code
    }
}

const USE_LESS: &str =
    "use smaller blocks, and more of them: in `<<<blocks, threads>>>` the blocks come first";

fn within(asked: u64, what: &str, limit: u64, help: &'static str) -> Result<(), Refusal> {
    if asked > limit {
        return Err(Refusal::invalid(
            format!("it asks for {asked} {what}, and the limit is {limit}"),
            help,
        ));
    }
    Ok(())
}

fn threads_in_a_block(request: &Request) -> u64 {
    request.block.into_iter().fold(1, u64::saturating_mul)
}

/// What the card refuses whatever the kernel is.
fn check_geometry(request: &Request, card: &Card) -> Result<(), Refusal> {
    const MORE_THAN_ANY_ARRAY: u64 = 1 << 35;
    let threads = threads_in_a_block(request);
    if request.grid.contains(&0) || threads == 0 {
        let help = "round up when dividing, as in `(n + 255) / 256`, and launch nothing when there is nothing to do";
        return Err(Refusal::invalid(
            format!(
                "it asks for no {}",
                if threads == 0 {
                    "threads in a block"
                } else {
                    "blocks"
                }
            ),
            help,
        ));
    }
    within(
        threads,
        "threads in a block",
        card.max_threads_per_block,
        USE_LESS,
    )?;
    for (what, extents, limits) in [
        ("threads", request.block, MAX_BLOCK),
        ("blocks", request.grid, MAX_GRID),
    ] {
        for (axis, name) in ["x", "y", "z"].iter().enumerate() {
            let help = if request.grid.into_iter().fold(threads, u64::saturating_mul)
                > MORE_THAN_ANY_ARRAY
            {
                "the grid has far more threads than any array has elements: size each side by the rows or the columns, not by their product"
            } else {
                "put the long dimension along x, or have each thread loop over several elements"
            };
            within(
                extents[axis],
                &format!("{what} along {name}"),
                limits[axis],
                help,
            )?;
        }
    }
    Ok(())
}

/// `bound` is from `__launch_bounds__`.
pub fn check_launch(
    request: &Request,
    kernel: &Attributes,
    bound: Option<u64>,
    card: &Card,
    resident_blocks: u64,
) -> Result<(), Refusal> {
    check_geometry(request, card).map_err(|refusal| Refusal {
        code: Code::InvalidConfiguration,
        ..refusal
    })?;
    let threads = threads_in_a_block(request);
    within(
        threads,
        "threads in a block of a kernel with `__launch_bounds__`",
        bound.unwrap_or(threads),
        USE_LESS,
    )?;
    if threads > kernel.max_threads {
        return Err(Refusal {
            code: Code::OutOfResources,
            reason: format!(
                "its {threads} threads take {} registers each, and a block has {REGISTERS_PER_SM}",
                kernel.registers
            ),
            help: "use smaller blocks, or have the compiler fit them with `__launch_bounds__`",
        });
    }
    let [asked, limit] = [request.shared_bytes, kernel.max_dynamic_shared_bytes]
        .map(|bytes| bytes.saturating_add(kernel.static_shared_bytes));
    within(
        asked,
        "bytes of shared memory",
        limit,
        "keep less in shared memory, or raise the limit with cudaFuncSetAttribute",
    )?;
    within(
        kernel.local_bytes,
        "bytes of local variables for each thread",
        MAX_LOCAL_BYTES,
        "keep large arrays in memory from cudaMalloc",
    )?;
    let blocks = request.grid.iter().product::<u64>();
    if request.is_cooperative && blocks > resident_blocks {
        return Err(Refusal {
            code: Code::CooperativeLaunchTooLarge,
            reason: format!(
                "its {blocks} blocks must all run at once, and the card holds {resident_blocks}"
            ),
            help: "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor",
        });
    }
    Ok(())
}

/// The reason and the remedy, for a launch that a real GPU refused. `kernel` is in the order of `Attributes`.
/// It is unknown where the runtime refused without asking the driver, as CUDA 12's does for a bad grid or block.
pub fn why_refused(
    grid: [u64; 3],
    block: [u64; 3],
    shared_bytes: u64,
    kernel: Option<[u64; 5]>,
) -> Option<(String, &'static str)> {
    let request = plain_request(grid, block, shared_bytes);
    let checked = match kernel {
        Some(
            [
                registers,
                max_threads,
                static_shared_bytes,
                max_dynamic_shared_bytes,
                local_bytes,
            ],
        ) => {
            let kernel = Attributes {
                registers,
                max_threads,
                static_shared_bytes,
                max_dynamic_shared_bytes,
                local_bytes,
            };
            let bound = (max_threads < Card::threads_with_registers(registers.min(255)))
                .then_some(max_threads);
            check_launch(&request, &kernel, bound, &Card::default(), 0)
        }
        None => check_geometry(&request, &Card::default()),
    };
    checked.err().map(|refusal| (refusal.reason, refusal.help))
}

fn plain_request(grid: [u64; 3], block: [u64; 3], shared_bytes: u64) -> Request {
    let arguments = std::ptr::null();
    Request {
        function: 0,
        grid,
        block,
        shared_bytes,
        stream: 0,
        arguments,
        is_cooperative: false,
        has_unread_error: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_grid_or_block_has_the_code_of_cuda_12_and_too_much_shared_memory_does_not() {
        let kernel = Attributes {
            registers: 16,
            max_threads: 1024,
            static_shared_bytes: 0,
            max_dynamic_shared_bytes: 49152,
            local_bytes: 0,
        };
        let code = |grid, block, shared_bytes| {
            let request = plain_request(grid, block, shared_bytes);
            check_launch(&request, &kernel, None, &Card::default(), 0)
                .err()
                .map(|refusal| refusal.code as i32)
        };
        assert_eq!(code([1, 1, 1], [1025, 1, 1], 0), Some(9));
        assert_eq!(code([0, 1, 1], [32, 1, 1], 0), Some(9));
        assert_eq!(code([1, 65536, 1], [32, 1, 1], 0), Some(9));
        assert_eq!(code([1, 1, 1], [32, 1, 1], 49153), Some(1));
    }

    #[test]
    fn an_oversized_block_is_explained_without_the_kernels_attributes() {
        let (reason, _) = why_refused([1, 1, 1], [64, 32, 1], 0, None).unwrap();
        assert_eq!(
            reason,
            "it asks for 2048 threads in a block, and the limit is 1024"
        );
        assert_eq!(why_refused([1, 1, 1], [32, 32, 1], 0, None), None);
    }
}
