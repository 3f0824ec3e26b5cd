//! Tells of the launches and calls that CUDA refuses, and tracks whether the program got by.

use super::abi::{CudaError, LaunchRequest};
use crate::emulator::notice::{LocatedFault, Notice};
use crate::emulator::reporter::{Reporter, Topic};
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{CaptureMistake, EmulatorFault, RefusalReason};

/// What was refused in one call. A dry run is judged by this, since it has no result.
#[derive(Default)]
pub struct RefusalLog {
    has_accepted_launch: bool,
    has_refused_empty_launch: bool,
    /// A launch was refused, and the program has not since read the error and launched again.
    has_unanswered_launch: bool,
    has_refused_allocation: bool,
    /// A copy or the like was refused, or a kernel was handed what a refused allocation gave.
    has_lost_work: bool,
}

impl RefusalLog {
    /// Whether the program seems to have done without all that was refused.
    pub fn has_recovered(&self) -> bool {
        let launched_only_nothing = self.has_refused_empty_launch && !self.has_accepted_launch;
        !self.has_unanswered_launch && !self.has_lost_work && !launched_only_nothing
    }

    /// Notes a launch that was accepted.
    pub fn accept_launch(&mut self, request: &LaunchRequest, has_null_argument: bool) {
        self.has_accepted_launch = true;
        if !request.has_unread_error {
            self.has_unanswered_launch = false;
        }
        if self.has_refused_allocation && has_null_argument {
            self.has_lost_work = true;
        }
    }

    /// Notes and tells that a launch of `kernel` is refused, and returns the error for it.
    pub fn refuse_launch(
        &mut self,
        reporter: &mut Reporter,
        request: &LaunchRequest,
        kernel: &str,
        reason: RefusalReason,
        trace: &HostTrace,
    ) -> CudaError {
        let is_empty = request.shape.is_empty();
        // A size of 0 may be a result that a dry run never computed.
        if is_empty && reporter.is_misled() {
            return error_for(reason);
        }
        if is_empty {
            self.has_refused_empty_launch = true;
        } else {
            self.has_unanswered_launch = true;
        }
        let kernel = kernel.to_owned();
        let fault = EmulatorFault::LaunchRefused { kernel, reason };
        tell(reporter, fault, trace, is_empty);
        error_for(reason)
    }

    /// Notes and tells that a call of `function` is refused, and returns the error for it.
    pub fn refuse_call(
        &mut self,
        reporter: &mut Reporter,
        function: &str,
        reason: RefusalReason,
        trace: &HostTrace,
    ) -> CudaError {
        if reporter.is_misled() {
            return error_for(reason);
        }
        match reason {
            RefusalReason::OutOfMemory { .. } => self.has_refused_allocation = true,
            _ => self.has_lost_work = true,
        }
        let function = function.to_owned();
        let fault = EmulatorFault::CallRefused { function, reason };
        tell(reporter, fault, trace, false);
        error_for(reason)
    }
}

fn tell(reporter: &mut Reporter, fault: EmulatorFault, trace: &HostTrace, is_empty: bool) {
    if reporter.is_new(Topic::Refusal { trace, is_empty }) {
        let place = trace.place();
        let fault = LocatedFault { fault, place };
        reporter.send(Notice::Refused { fault, is_empty });
    }
}

/// The error that CUDA 12 gives for a refusal. The shim adapts it to later releases.
fn error_for(reason: RefusalReason) -> CudaError {
    match reason {
        RefusalReason::EmptyLaunch(_)
        | RefusalReason::AxisTooLong { .. }
        | RefusalReason::TooManyThreads {
            is_launch_bound: false,
            ..
        } => CudaError::InvalidConfiguration,
        RefusalReason::TooManyRegisters { .. } | RefusalReason::ArgumentBytes { .. } => {
            CudaError::LaunchOutOfResources
        }
        RefusalReason::OtherArchitecture { .. } => CudaError::NoKernelImageForDevice,
        RefusalReason::CooperativeGridTooLarge { .. } => CudaError::CooperativeLaunchTooLarge,
        RefusalReason::NoSuchStream => CudaError::InvalidResourceHandle,
        RefusalReason::OutOfMemory { .. } => CudaError::MemoryAllocation,
        RefusalReason::Capture(mistake) => error_in_capture(mistake),
        _ => CudaError::InvalidValue,
    }
}

fn error_in_capture(mistake: CaptureMistake) -> CudaError {
    match mistake {
        CaptureMistake::OfDefaultStream | CaptureMistake::Waits | CaptureMistake::BlockingCall => {
            CudaError::StreamCaptureUnsupported
        }
        CaptureMistake::BegunTwice | CaptureMistake::NotBegun => CudaError::IllegalState,
        CaptureMistake::UsesDefaultStream => CudaError::StreamCaptureImplicit,
        CaptureMistake::WaitsForCapturedEvent => CudaError::CapturedEvent,
        CaptureMistake::WaitsOutside => CudaError::StreamCaptureIsolation,
        CaptureMistake::Merges => CudaError::StreamCaptureMerge,
        CaptureMistake::Invalidated => CudaError::StreamCaptureInvalidated,
        CaptureMistake::EndedInOtherStream => CudaError::StreamCaptureUnmatched,
        CaptureMistake::EndedOnOtherThread => CudaError::StreamCaptureWrongThread,
        CaptureMistake::Unjoined => CudaError::StreamCaptureUnjoined,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emulator::geometry::LaunchShape;
    use crate::emulator::launch_limits::{KernelAttributes, launch_refusal};

    #[test]
    fn a_bad_grid_or_block_has_an_error_of_its_own_and_too_much_shared_memory_does_not() {
        let kernel = KernelAttributes::from([16, 1024, 0, 49152, 0]);
        let table = [
            ([1, 1, 1], [1025, 1, 1], 0, CudaError::InvalidConfiguration),
            ([0, 1, 1], [32, 1, 1], 0, CudaError::InvalidConfiguration),
            (
                [1, 65536, 1],
                [32, 1, 1],
                0,
                CudaError::InvalidConfiguration,
            ),
            ([1, 1, 1], [32, 1, 1], 49153, CudaError::InvalidValue),
        ];
        for (grid, block, shared_bytes, expected) in table {
            let shape = LaunchShape {
                grid,
                block,
                shared_bytes,
            };
            let reason = launch_refusal(&shape, Some(&kernel)).unwrap();
            assert_eq!(error_for(reason), expected, "{shape:?}");
        }
    }
}
