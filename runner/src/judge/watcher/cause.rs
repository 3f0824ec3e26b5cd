//! Decides which of all that went wrong in a watched call is the cause.
//!
//! An error of the GPU comes first. After it comes a refusal that nobody read, since wrong values
//! or a crash follow from the work that was never done.

use super::libraries::{is_library_work, is_of_library};
use super::status::{ALREADY_REGISTERED, error_text, has_succeeded, is_fatal};
use crate::emulator::{LaunchShape, launch_refusal, source_name};
use crate::lines::Place;
use crate::outcome::faults::Fault;
use crate::outcome::faults::emulator::EmulatorFault;
use crate::outcome::faults::judge::{JudgeFault, JudgeRemark, RefusedCall};
use crate::outcome::faults::process::ProcessFault;
use crate::outcome::{Finding, Kind, Verdict};
use crate::worker::{ApiCall, ObservedLaunch};

/// How the names start of the calls whose failure leaves work undone. Libraries try other calls on
/// purpose, and get by when they fail.
const WORK: [&str; 4] = ["cudaMemcpy", "cudaMemset", "cudaMalloc", "cudaHostAlloc"];

/// The most other CUDA calls with an error that are listed beside a cause.
const MOST_FAILED_CALLS: usize = 3;

/// What the watcher saw during one call of the submission.
pub struct WatchedCall<'a> {
    /// Each launch, and each other CUDA call that failed, in order.
    pub api_calls: &'a [ApiCall],
    /// Whether an earlier call at these sizes was right.
    pub follows_right_call: bool,
    /// Finds the line of the submission that made a CUDA call.
    pub place_of: &'a dyn Fn(&ApiCall) -> Option<Place>,
}

impl WatchedCall<'_> {
    /// For a call that was right, the work that CUDA refused in it nonetheless.
    pub fn harmless_refusal(&self) -> Option<Finding> {
        let refused = self.refused_work()?;
        if is_empty_launch(refused) {
            return None;
        }
        Some(self.refusal_finding(refused))
    }

    /// All the work that CUDA refused, each with whether it was a launch of some threads.
    pub fn refusals(&self) -> impl Iterator<Item = (Finding, bool)> {
        let refused = self.failed_calls().filter(|call| is_work(call));
        refused.map(|call| {
            let is_lost_launch = call.launch.is_some() && !is_empty_launch(call);
            (self.refusal_finding(call), is_lost_launch)
        })
    }

    /// The first error after which no CUDA call works, at the call that returned it.
    pub fn device_error(&self) -> Option<Finding> {
        let fatal = self.api_calls.iter().find(|call| is_fatal(call))?;
        let fault = ProcessFault::DeviceError {
            code: fatal.status,
            text: error_text(fatal),
        };
        Some(Finding::of(fault).at((self.place_of)(fatal)))
    }

    /// The cause of `failure`, which is what the runner found by itself.
    pub fn cause_of(&self, failure: Finding) -> Finding {
        let mut cause = self.find_cause(failure);
        let others = self.failed_calls();
        // A call with no trace was a library's own business.
        let others = others.filter(|call| !is_work(call) && !call.trace.is_empty());
        for call in others.take(MOST_FAILED_CALLS) {
            cause = cause.with_remark(JudgeRemark::WatchedCallFailed {
                function: call.function.clone(),
                error: error_text(call),
            });
        }
        cause
    }

    fn find_cause(&self, failure: Finding) -> Finding {
        let lost_work = self.lost_work(&failure);
        let mut cause = failure;
        if may_be_consequence(&cause) {
            if let Some(error) = self.device_error() {
                // The call that returned the error is not where the kernel went wrong.
                cause = error.at(None);
            } else if let Some(lost_work) = lost_work {
                return followed_by(lost_work, cause);
            }
        }
        match lost_work {
            Some(lost) => cause.with_remark(JudgeRemark::PrecededByRefusal(Box::new(lost))),
            None => cause,
        }
    }

    /// Work that was refused, or that went to the wrong memory.
    fn lost_work(&self, failure: &Finding) -> Option<Finding> {
        if let Some(refused) = self.refused_work() {
            return Some(self.refusal_finding(refused));
        }
        if !self.follows_right_call || failure.kind() != Kind::WrongValues {
            return None;
        }
        // Pinning outlasts `free`, so a new vector at an old address is copied to and from the old
        // pages.
        let mut calls = self.api_calls.iter();
        let pinned_twice = calls.rfind(|call| call.status == ALREADY_REGISTERED)?;
        Some(Finding::of(JudgeFault::StillPinned).at((self.place_of)(pinned_twice)))
    }

    /// The calls that failed before any fatal error, after which all calls fail.
    fn failed_calls(&self) -> impl Iterator<Item = &ApiCall> {
        self.api_calls
            .iter()
            .filter(|call| !has_succeeded(call))
            .take_while(|call| !is_fatal(call))
    }

    /// The first refusal that lost work, or else the first refused launch of no threads.
    fn refused_work(&self) -> Option<&ApiCall> {
        self.failed_calls()
            .filter(|call| is_work(call))
            .min_by_key(|call| is_empty_launch(call))
    }

    fn refusal_finding(&self, call: &ApiCall) -> Finding {
        Finding::of(refusal_fault(call)).at((self.place_of)(call))
    }
}

/// Whether `failure` could follow from something that went wrong on the GPU.
fn may_be_consequence(failure: &Finding) -> bool {
    let kind = failure.kind();
    matches!(kind, Kind::Crash | Kind::Exit) || kind.verdict() == Verdict::TestFailed
}

/// The cause takes over the line of its consequence if it has none of its own.
fn followed_by(mut cause: Finding, consequence: Finding) -> Finding {
    if cause.file.is_none() {
        cause.file.clone_from(&consequence.file);
        cause.line = consequence.line;
    }
    cause.with_remark(JudgeRemark::FollowedBy(Box::new(consequence)))
}

fn is_work(call: &ApiCall) -> bool {
    let is_runtime_work = WORK.iter().any(|name| call.function.starts_with(name));
    call.launch.is_some() || is_runtime_work || is_library_work(call)
}

fn is_empty_launch(call: &ApiCall) -> bool {
    let launch = call.launch.as_ref();
    launch.is_some_and(|launch| shape_of(launch).is_empty())
}

fn shape_of(launch: &ObservedLaunch) -> LaunchShape {
    LaunchShape {
        grid: launch.grid,
        block: launch.block,
        shared_bytes: launch.shared_bytes,
    }
}

/// The emulator knows CUDA's limits, so it can say why a GPU refused a launch.
fn refusal_fault(call: &ApiCall) -> Fault {
    let refused = match &call.launch {
        Some(launch) => {
            let kernel = source_name(&launch.kernel);
            if let Some(reason) = launch_refusal(&shape_of(launch), launch.attributes.as_ref()) {
                return EmulatorFault::LaunchRefused { kernel, reason }.into();
            }
            RefusedCall::Launch { kernel }
        }
        None if is_of_library(call) => RefusedCall::Library {
            name: call.function.clone(),
        },
        None => RefusedCall::Function {
            name: call.function.clone(),
        },
    };
    let fault = JudgeFault::RefusedByGpu {
        call: refused,
        code: call.status,
        error: error_text(call),
    };
    fault.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::wrapped;
    use crate::judge::testing::{all_zeros, api_call, crash, launch, line, timeout, told};

    const INVALID_VALUE: i32 = 1;
    const INVALID_CONFIGURATION: i32 = 9;
    const ILLEGAL_ADDRESS: i32 = 700;

    fn watched(api_calls: &[ApiCall], follows_right_call: bool) -> WatchedCall<'_> {
        WatchedCall {
            api_calls,
            follows_right_call,
            place_of: &|call| line(*call.trace.first()? as u32),
        }
    }

    fn huge_block() -> ApiCall {
        launch(INVALID_CONFIGURATION, 1, 2048)
    }

    fn empty_launch() -> ApiCall {
        launch(INVALID_CONFIGURATION, 0, 32)
    }

    fn bad_copy() -> ApiCall {
        api_call("cudaMemcpyAsync", INVALID_VALUE)
    }

    fn bad_query() -> ApiCall {
        api_call("cudaStreamQuery", INVALID_VALUE)
    }

    fn illegal_address() -> ApiCall {
        api_call("cudaDeviceSynchronize", ILLEGAL_ADDRESS)
    }

    #[test]
    fn a_right_call_is_warned_only_of_work_that_was_lost() {
        for (calls, is_warned) in [
            (vec![launch(0, 1, 32)], false),
            (vec![empty_launch()], false),
            (vec![bad_query()], false),
            (vec![bad_copy()], true),
            (vec![api_call("cufftExecC2C", 1)], true),
            (vec![api_call("cufftDestroy", 1)], false),
            (vec![empty_launch(), huge_block()], true),
        ] {
            let warning = watched(&calls, false).harmless_refusal();
            assert_eq!(warning.is_some(), is_warned, "{calls:?}");
        }
    }

    #[test]
    fn the_kind_of_the_cause() {
        let pinned_twice = || api_call("cudaHostRegister", ALREADY_REGISTERED);
        for (calls, follows_right_call, failure, kind) in [
            (vec![], false, all_zeros(), Kind::WrongValues),
            (vec![bad_query()], false, all_zeros(), Kind::WrongValues),
            (vec![huge_block()], false, all_zeros(), Kind::LaunchRefused),
            (vec![empty_launch()], false, crash(), Kind::LaunchRefused),
            (vec![huge_block()], false, timeout(), Kind::Timeout),
            (
                vec![illegal_address()],
                false,
                all_zeros(),
                Kind::OutOfBounds,
            ),
            (vec![illegal_address()], false, timeout(), Kind::Timeout),
            (
                vec![bad_copy(), illegal_address()],
                false,
                crash(),
                Kind::OutOfBounds,
            ),
            (vec![pinned_twice()], false, all_zeros(), Kind::WrongValues),
            (vec![pinned_twice()], true, all_zeros(), Kind::StaleOutput),
            (vec![pinned_twice()], true, crash(), Kind::Crash),
        ] {
            let cause = watched(&calls, follows_right_call).cause_of(failure);
            assert_eq!(cause.kind(), kind, "{calls:?}");
        }
    }

    #[test]
    fn what_is_not_the_cause_is_told_beside_it() {
        let mut text = String::new();
        for calls in [
            vec![empty_launch(), huge_block()],
            vec![launch(98, 1, 32)],
            vec![bad_copy(), bad_query()],
            vec![bad_copy(), illegal_address(), bad_query()],
            vec![api_call("cublasGemmEx", 15)],
            vec![api_call("curandGenerate", 999)],
        ] {
            text += &(told(&watched(&calls, false).cause_of(all_zeros())) + "\n");
        }
        insta::assert_snapshot!(wrapped(&text), @r"
        line 7: the launch of `twice` was refused, so it never ran | it asks for 2048 threads in
              a block, and the limit is 1024 | afterwards `y` is all zeros: no computed value
              reached it
        line 7: the launch of `twice` was refused, so it never ran | CUDA reported: invalid
              device function (error 98) | afterwards `y` is all zeros: no computed value
              reached it
        line 7: cudaMemcpyAsync was refused, so it did nothing | CUDA reported: error 1 (error
              1) | afterwards `y` is all zeros: no computed value reached it | cudaStreamQuery
              failed: error 1
        the GPU reported: error 700 (CUDA error 700) | before that, cudaMemcpyAsync was refused,
              so it did nothing: CUDA reported: error 1 (error 1)
        line 7: cublasGemmEx was refused, so it did nothing | it returned
              CUBLAS_STATUS_NOT_SUPPORTED (error 15) | afterwards `y` is all zeros: no computed
              value reached it
        line 7: curandGenerate was refused, so it did nothing | it returned an error of the
              library (error 999) | afterwards `y` is all zeros: no computed value reached it
        ");
    }
}
