//! What a call is given, what it should return, and why a wrong answer is wrong.
//!
//! Nothing here starts a process or knows where an answer was computed. The staff's programs are
//! reached through a [`ProgramRunner`]. Three parts stand apart:
//!
//! | Part | The one way in | The kinds that there are |
//! |---|---|---|
//! | Where inputs come from | [`InputMaker`] | A distribution, a file, a formula, a generator |
//! | Where expected values come from | [`expected_outputs`] | A formula, a program |
//! | How an answer is judged | [`check_answer`] | By element, by norm, in any order, by a checker |
//!
//! [`CallData`] joins the first two for one call. If an answer is wrong, `diagnosis` looks for the
//! mistake behind it.

mod any_order;
mod call_data;
mod check;
mod checker;
mod compare;
pub mod diagnosis;
mod difference;
mod element;
mod example;
mod expected;
mod fault;
mod inputs;
mod norm;
mod poison;
mod program_call;
mod program_faults;
mod programs;
mod reference;
mod reference_program;
mod repeats;
mod returned;
mod shortcuts;
mod small_case;
#[cfg(test)]
pub mod testing;

pub use any_order::WrongMembers;
pub use call_data::{CallData, Problem};
pub use check::{
    CheckError, ReturnedOutput, check_answer, check_one_output, is_compared_by_element,
};
pub use example::worked_example;
pub use expected::Expected;
pub use fault::{
    AnswerFault, BrokenBound, ImpossibleLength, LaunchSize, LengthHint, WrongLength, WrongOutput,
};
pub use inputs::{DRAW_ALIGNMENT, InputMaker, InputSource};
pub use poison::poison;
pub use program_call::Assurance;
pub use program_faults::error_in;
pub use programs::{
    NoPrograms, ProgramReply, ProgramRequest, ProgramRunner, ProgramSlot, Purpose, SlotContent,
    StaffError,
};
pub use reference::expected_outputs;
pub use repeats::{Novelty, novelty};
pub use returned::{Fillers, Prefix, ReturnedArray};
pub use shortcuts::{PassingShortcut, Shortcut, passing_shortcuts};
pub use small_case::{
    ElementContent, MOST_SHOWN_ELEMENTS, ReturnedElement, ShownInput, ShownOutput, SmallCase,
};
