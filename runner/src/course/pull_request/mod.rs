//! What a pull request changes, and whether its author may change that.
//!
//! A pull request is judged by the course as its base branch has it, so that nothing in the change
//! can alter how it is judged. `checkout` makes that copy, `paths` sorts the changed files,
//! `ownership` and `cautions` hold the rules, and `inspection` joins them.

mod cautions;
mod checkout;
mod inspection;
mod ownership;
mod paths;

pub use checkout::PullRequest;
pub use inspection::Inspection;
pub use paths::ChangedSubmission;
