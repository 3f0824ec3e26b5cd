//! Turns the reports of one OpenCL call into findings, and sorts those by what they can mean.

use super::kernel_lines::{locate, program_quoted};
use crate::lines::Place;
use crate::outcome::Finding;
use crate::outcome::faults::opencl::{
    Hazard, HazardKind, KernelAccess, OclgrindLimit, OpenClFault, RefusedCall,
};
use crate::worker::{JournalEntry, KernelPosition, OclgrindReport, OpenClReports, ReportedAccess};

/// The most errors of a compiler's that a finding quotes.
const MOST_ERRORS: usize = 3;

/// A source with one of these words may be right, though Oclgrind's compiler refuses it.
const NVIDIA_WORDS: [&str; 6] = ["asm", "__asm", "__asm__", "__nv", "cl_nv", "cl_khr_fp16"];

/// Oclgrind's compiler says one of these where code leaves out an address space. NVIDIA's compiler
/// is more lenient with that than OpenCL C 1.2 is.
const ADDRESS_SPACE_ERRORS: [&str; 3] = [
    "changes address space",
    "must reside in",
    "non-overlapping address spaces",
];

/// Programs call these to find out what devices there are, and expect some calls to fail.
const DEVICE_QUERIES: [&str; 2] = ["clGetDeviceIDs", "clCreateContextFromType"];

/// The functions that wait for the device, and so return the error of an earlier kernel.
const WAITING_FUNCTIONS: [&str; 4] = [
    "clFinish",
    "clWaitForEvents",
    "clEnqueueReadBuffer",
    "clEnqueueMapBuffer",
];

/// What NVIDIA's driver returns once a kernel has made an illegal access: `CL_OUT_OF_RESOURCES`,
/// `CL_INVALID_COMMAND_QUEUE`, or a code of its own.
const STOPPED_KERNEL_CODES: [i32; 3] = [-5, -36, -9999];

/// What a hazard means for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// It fails the call. Oclgrind runs one work-item after another and drops a stray access, so a
    /// right answer there proves nothing.
    Fails,
    /// Right code may have it, so it matters only if the call fails.
    MayExplain,
    /// NVIDIA's GPUs take no notice of it.
    Harmless,
}

/// What the shim and Oclgrind told during one call. Each is the first of its sort.
#[derive(Default)]
pub struct OpenClEvidence {
    /// What kept Oclgrind from running the program.
    pub beyond_oclgrind: Option<Finding>,
    /// A program that did not build, or a call that returned an error.
    pub refusal: Option<Finding>,
    /// A hazard that fails the call.
    pub fault: Option<Finding>,
    /// A hazard that may explain a failure, and is otherwise a warning.
    pub suspect: Option<Finding>,
    /// A hazard that is only ever a warning.
    pub harmless: Option<Finding>,
    /// Whether the process has launched a kernel so far.
    pub has_launched: bool,
}

/// Makes findings at the lines of one submission.
struct FindingMaker<'a> {
    reports: &'a OpenClReports,
    is_on_oclgrind: bool,
    place_of: &'a dyn Fn(&[usize]) -> Option<Place>,
}

impl OpenClEvidence {
    /// Sorts `reports`. `place_of` gives a trace its line.
    pub fn of(
        reports: &OpenClReports,
        is_on_oclgrind: bool,
        place_of: &dyn Fn(&[usize]) -> Option<Place>,
    ) -> Self {
        let maker = FindingMaker {
            reports,
            is_on_oclgrind,
            place_of,
        };
        let mut evidence = Self {
            refusal: reports
                .journal
                .iter()
                .find_map(|entry| maker.refusal(entry)),
            has_launched: reports.has_launched,
            ..Self::default()
        };
        if is_on_oclgrind {
            let limit = oclgrind_limit(reports);
            evidence.beyond_oclgrind = limit.map(|it| Finding::of(OpenClFault::BeyondOclgrind(it)));
            evidence.fault = maker.hazard(Weight::Fails);
            evidence.suspect = maker.hazard(Weight::MayExplain);
            evidence.harmless = maker.hazard(Weight::Harmless);
        }
        evidence
    }
}

impl FindingMaker<'_> {
    fn refusal(&self, entry: &JournalEntry) -> Option<Finding> {
        match entry {
            JournalEntry::BuildFailed { source, log, trace } => {
                Some(self.build_failure(source, log, trace))
            }
            JournalEntry::Refused { call, trace } => {
                let fault = self.fault_of_call(call)?;
                Some(Finding::of(fault).at((self.place_of)(trace)))
            }
            _ => None,
        }
    }

    fn fault_of_call(&self, call: &RefusedCall) -> Option<OpenClFault> {
        let function = call.function.as_str();
        let has_launched = self.reports.has_launched;
        if has_launched && DEVICE_QUERIES.contains(&function) {
            return None;
        }
        let is_kernels_error =
            WAITING_FUNCTIONS.contains(&function) && STOPPED_KERNEL_CODES.contains(&call.code);
        if has_launched && is_kernels_error && !self.is_on_oclgrind {
            return Some(OpenClFault::KernelStopped(call.clone()));
        }
        Some(OpenClFault::Refused(call.clone()))
    }

    /// The finding stands at the kernel's line if that can be found, and else at the call.
    fn build_failure(&self, source: &str, log: &str, trace: &[usize]) -> Finding {
        let errors = compiler_errors(log);
        let position = errors.first().and_then(|error| error.position.as_ref());
        let in_kernel = position.and_then(|position| locate(position, source, &self.reports.files));

        let messages = errors.iter().take(MOST_ERRORS);
        let errors = messages.map(|error| error.message.to_owned()).collect();
        let place = in_kernel.or_else(|| (self.place_of)(trace));
        Finding::of(OpenClFault::KernelDoesNotBuild { errors }).at(place)
    }

    /// The most telling hazard of this weight. An uninitialised value often follows from another.
    fn hazard(&self, wanted: Weight) -> Option<Finding> {
        let mut candidates = Vec::new();
        for report in &self.reports.oclgrind {
            if let OclgrindReport::Hazard {
                kind,
                kernel,
                accesses,
            } = report
                && weight(*kind, accesses) == Some(wanted)
            {
                candidates.push((*kind, kernel, accesses));
            }
        }
        if self.reports.has_untracked_write {
            candidates.retain(|(kind, ..)| !is_uninitialised(*kind));
        }
        let first = candidates
            .iter()
            .min_by_key(|(kind, ..)| is_uninitialised(*kind));
        let &(kind, kernel, accesses) = first?;

        let accesses: Vec<_> = accesses.iter().map(|it| self.located(it)).collect();
        let place = accesses.first().and_then(|access| access.place.clone());
        let hazard = Hazard {
            kind,
            kernel: kernel.clone(),
            accesses,
        };
        Some(Finding::of(OpenClFault::Hazard(Box::new(hazard))).at(place))
    }

    fn located(&self, access: &ReportedAccess) -> KernelAccess {
        let position = access.position.as_ref();
        let place = position.and_then(|position| {
            let program = program_quoted(position, &self.reports.programs);
            locate(position, program.unwrap_or_default(), &self.reports.files)
        });
        KernelAccess {
            work_item: access.work_item.clone(),
            place,
            text: position.map(|position| position.text.clone()),
        }
    }
}

/// It is `None` for a report that right code is known to cause, and that explains nothing.
fn weight(kind: HazardKind, accesses: &[ReportedAccess]) -> Option<Weight> {
    let has_atomic = accesses.iter().any(|access| access.is_atomic);
    let has_volatile = accesses.iter().any(|access| access.is_volatile);
    match kind {
        HazardKind::Overrun { .. } | HazardKind::Misaligned => Some(Weight::Fails),
        HazardKind::AgainstBufferFlags { .. } => Some(Weight::Harmless),
        HazardKind::Race {
            are_both_writes: true,
            ..
        } if !has_volatile => Some(Weight::Fails),
        // A loop around `atomic_cmpxchg` first reads the place plainly.
        HazardKind::Race { .. } if has_atomic => None,
        // Oclgrind reports a read beside a write even if the write changes nothing that matters,
        // as when a search marks what it has visited.
        _ => Some(Weight::MayExplain),
    }
}

fn is_uninitialised(kind: HazardKind) -> bool {
    matches!(
        kind,
        HazardKind::StoresUninitialised(_)
            | HazardKind::UninitialisedAddress
            | HazardKind::UninitialisedBranch
    )
}

fn oclgrind_limit(reports: &OpenClReports) -> Option<OclgrindLimit> {
    for report in &reports.oclgrind {
        if let OclgrindReport::Fatal { reason } = report {
            let reason = reason.clone();
            return Some(OclgrindLimit::Fatal { reason });
        }
    }
    let mut loading = None;
    for entry in &reports.journal {
        match entry {
            JournalEntry::NoSharedVirtualMemory {} => {
                return Some(OclgrindLimit::SharedVirtualMemory);
            }
            JournalEntry::BuildFailed { source, log, .. } => {
                if let Some(error) = error_that_nvidia_may_not_give(source, log) {
                    return Some(OclgrindLimit::Compiler { error });
                }
            }
            JournalEntry::LoadingKernel { .. } if loading.is_some() => break,
            JournalEntry::LoadingKernel { kernel } => loading = Some(kernel.clone()),
            JournalEntry::KernelLoaded {} => loading = None,
            _ => {}
        }
    }
    loading.map(|name| OclgrindLimit::Kernel { name })
}

/// The first error of Oclgrind's compiler, if it is about an option, an address space, or a
/// source that uses NVIDIA's extensions.
fn error_that_nvidia_may_not_give(source: &str, log: &str) -> Option<String> {
    let error = compiler_errors(log).into_iter().next()?;
    let is_nvidias = |word: &str| {
        let is_family = |family: &&str| word.starts_with(&format!("{family}_"));
        NVIDIA_WORDS.contains(&word) || NVIDIA_WORDS.iter().any(is_family)
    };
    let mut words = source.split(|it: char| !it.is_alphanumeric() && it != '_');
    let is_said = |words: &&str| error.message.contains(words);
    let is_about_option = error.position.is_none();
    if is_about_option || ADDRESS_SPACE_ERRORS.iter().any(is_said) || words.any(is_nvidias) {
        return Some(error.message.to_owned());
    }
    None
}

/// One error in the log of an OpenCL compiler.
struct CompilerError<'l> {
    message: &'l str,
    position: Option<KernelPosition>,
}

/// Reads Clang's `FILE:LINE:COLUMN: error: MESSAGE`, and ptxas's `ptxas fatal   : MESSAGE`.
fn compiler_errors(log: &str) -> Vec<CompilerError<'_>> {
    let mut errors = Vec::new();
    for line in log.lines() {
        if let Some((before, message)) = line.split_once("error: ") {
            let position = position_in(before);
            errors.push(CompilerError { message, position });
        } else if line.starts_with("ptxas error") || line.starts_with("ptxas fatal") {
            let message = line.split_once(": ").map_or(line, |(_, message)| message);
            let position = None;
            errors.push(CompilerError { message, position });
        }
    }
    errors
}

fn position_in(prefix: &str) -> Option<KernelPosition> {
    let mut parts = prefix.split(':');
    Some(KernelPosition {
        file: parts.next()?.to_owned(),
        line: parts.next()?.parse().ok()?,
        column: parts.next()?.parse().ok()?,
        text: String::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::Kind;
    use crate::outcome::faults::Fault;
    use crate::worker::parse_oclgrind_log;

    const RECORDED: &str = include_str!("../../worker/opencl/recorded.txt");

    fn evidence(reports: &OpenClReports, is_on_oclgrind: bool) -> OpenClEvidence {
        OpenClEvidence::of(reports, is_on_oclgrind, &|_| None)
    }

    fn with_journal(journal: Vec<JournalEntry>, has_launched: bool) -> OpenClReports {
        OpenClReports {
            journal,
            has_launched,
            ..OpenClReports::default()
        }
    }

    #[test]
    fn only_what_right_code_never_does_fails_a_call_by_itself() {
        let mut weights = Vec::new();
        for report in parse_oclgrind_log(RECORDED) {
            if let OclgrindReport::Hazard {
                kind,
                kernel,
                accesses,
            } = report
            {
                weights.push(format!("{kernel}: {:?}", weight(kind, &accesses)));
            }
        }
        insta::assert_snapshot!(weights.join("\n"), @r"
        past_end: Some(Fails)
        before_start: Some(Fails)
        plain_sum: Some(Fails)
        no_barrier: Some(MayExplain)
        atomic_sum: None
        accumulates: Some(MayExplain)
        branches: Some(MayExplain)
        returns_early: Some(MayExplain)
        misaligned: Some(Fails)
        ");
    }

    #[test]
    fn an_error_means_what_its_function_and_an_earlier_launch_make_of_it() {
        for (function, code, has_launched, kind) in [
            ("clGetDeviceIDs", -1, false, Some(Kind::LaunchRefused)),
            ("clGetDeviceIDs", -1, true, None),
            ("clFinish", -36, false, Some(Kind::LaunchRefused)),
            ("clFinish", -36, true, Some(Kind::OutOfBounds)),
            ("clEnqueueReadBuffer", -30, true, Some(Kind::LaunchRefused)),
        ] {
            let call = RefusedCall {
                function: function.into(),
                code,
                launch: None,
            };
            let trace = Vec::new();
            let reports = with_journal(vec![JournalEntry::Refused { call, trace }], has_launched);
            let refusal = evidence(&reports, false).refusal;
            assert_eq!(refusal.map(|it| it.kind()), kind, "{function} {code}");
        }
    }

    #[test]
    fn a_build_failure_is_beyond_oclgrind_only_where_nvidia_may_differ() {
        let in_source = "input.cl:1:5: error: no good\n    ^\n";
        for (source, log, is_beyond) in [
            ("float plasma;", in_source, false),
            ("asm(\"trap;\");", in_source, true),
            ("x = __nv_expf(x);", in_source, true),
            ("float x;", "error: no good\n", true),
        ] {
            let failure = JournalEntry::BuildFailed {
                source: source.into(),
                log: log.into(),
                trace: Vec::new(),
            };
            let evidence = evidence(&with_journal(vec![failure], false), true);
            assert_eq!(evidence.beyond_oclgrind.is_some(), is_beyond, "{source}");
            let errors = vec!["no good".into()];
            let expected = Fault::from(OpenClFault::KernelDoesNotBuild { errors });
            assert_eq!(evidence.refusal.unwrap().fault, expected);
        }
    }
}
