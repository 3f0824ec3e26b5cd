//! Sorts the notices of one emulated call by what they mean for its verdict.

use crate::emulator::{CallSummary, LocatedFault, Notice};
use crate::outcome::faults::Fault;
use crate::outcome::faults::emulator::{EmulatorFault, FailedCall};
use crate::outcome::faults::judge::JudgeRemark;
use crate::outcome::{Finding, Kind};

/// Whether a case's size could explain that a call used up the emulator's budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseSize {
    /// It could not, so code that seems endless is.
    Small,
    /// It could, so code that seems endless may only be slow.
    Large,
}

/// What the emulator told during one call.
#[derive(Default)]
pub struct CallNotices {
    /// The fault that ended the process.
    pub fault: Option<Finding>,
    /// The first refusal that lost work, or else the first of any kind.
    pub refusal: Option<RefusedWork>,
    /// The first piece of code that hardly does what its author meant.
    pub suspect: Option<LocatedFault>,
    /// Of the tainted values that reached the host, the fault that [tells most](Escape).
    pub escaped: Option<Finding>,
    /// The races and overruns that are not known to do harm.
    pub suffered: Vec<Finding>,
    /// The last hazard whose effect the emulator cannot follow.
    pub doubt: Option<LocatedFault>,
    pub failed_calls: Vec<FailedCall>,
    /// Mistakes that do not fail the call.
    pub warnings: Vec<Finding>,
    /// The emulator sends one when the call returns.
    pub summaries: Vec<CallSummary>,
    pub is_over_budget: bool,
    /// Whether the host has been handed a result that a sample did not compute.
    pub is_misled: bool,
    /// Whether the program seems to have done without all that was refused.
    pub has_recovered: bool,
}

/// A launch or a call that CUDA refused.
pub struct RefusedWork {
    pub finding: Finding,
    /// Whether it was a launch of no threads, which loses no work.
    pub is_empty: bool,
}

/// What tainted the values that reached the host, from what tells the student least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    /// Nothing wrote them.
    Unwritten,
    /// They were computed from bytes that nothing wrote.
    Uninitialised,
    /// A race or an overrun.
    Hazard,
    /// A copy that nobody waited for, whose late arrival makes races too.
    CopyNotAwaited,
}

impl Escape {
    /// The kind of `escape`.
    pub fn of(escape: &Finding) -> Self {
        match &escape.fault {
            Fault::Emulator(EmulatorFault::UnwrittenResult { .. }) => Self::Unwritten,
            Fault::Emulator(EmulatorFault::CopyNotAwaited { .. }) => Self::CopyNotAwaited,
            _ if escape.kind() == Kind::Uninitialised => Self::Uninitialised,
            _ => Self::Hazard,
        }
    }
}

/// Among equals, the first hazard is the cause of the rest, and the last copy holds the answer.
fn tells_more(new: &Finding, old: &Finding) -> bool {
    let (new, old) = (Escape::of(new), Escape::of(old));
    new > old || (new == old && new < Escape::Hazard)
}

impl CallNotices {
    /// Sorts the notices of a call in a case of this size.
    pub fn of(notices: Vec<Notice>, size: CaseSize) -> Self {
        let mut sorted = Self::default();
        for notice in notices {
            sorted.add(notice, size);
        }
        sorted
    }

    fn add(&mut self, notice: Notice, size: CaseSize) {
        match notice {
            Notice::Fault(fault) => self.fault = Some(fault.into_finding()),
            Notice::OverBudget(endless) => {
                self.is_over_budget = true;
                if let Some(endless) = endless {
                    self.add_endless(endless.into_finding(), size);
                }
            }
            // Only a whole program is told of with the last two.
            Notice::Busy | Notice::Progress(_) | Notice::Shown(_) => {}
            Notice::Misled => self.is_misled = true,
            Notice::Warning(fault) => self.warnings.push(fault.into_finding()),
            Notice::Suspect(fault) => {
                self.suspect.get_or_insert(fault);
            }
            Notice::Refused { fault, is_empty } => self.add_refusal(RefusedWork {
                finding: fault.into_finding(),
                is_empty,
            }),
            Notice::Escaped(fault) => {
                let new = fault.into_finding();
                if self
                    .escaped
                    .as_ref()
                    .is_none_or(|old| tells_more(&new, old))
                {
                    self.escaped = Some(new);
                }
            }
            Notice::Suffered(fault) => self.suffered.push(fault.into_finding()),
            Notice::Doubt(fault) => self.doubt = Some(fault),
            Notice::Failed(call) => self.failed_calls.push(call),
            Notice::Finished(summary) => {
                self.has_recovered = summary.recovered;
                self.summaries.push(summary);
            }
        }
    }

    fn add_endless(&mut self, endless: Finding, size: CaseSize) {
        match size {
            CaseSize::Small => self.fault = Some(endless),
            CaseSize::Large => {
                let warning = endless.with_remark(JudgeRemark::MayOnlyBeSlow);
                self.warnings.push(warning);
            }
        }
    }

    fn add_refusal(&mut self, new: RefusedWork) {
        let matters_more = match &self.refusal {
            Some(old) => old.is_empty && !new.is_empty,
            None => true,
        };
        if matters_more {
            self.refusal = Some(new);
        }
    }
}
