//! `runner check` and `runner pr`: judges submissions, and records nothing.

use super::context::Context;
use super::pipeline::{Candidate, Scope};
use crate::build::Origin;
use crate::error::Result;
use crate::ledger::{Board, ClassTimes, Detail, Ledger, Scorecard, StoredOutcome};
use crate::outcome::Transcript;
use crate::report::stored::store_outcome;
use crate::spec::{ComparedTime, Rubric, Task};

/// A submission's files, and whose they are.
pub struct NamedOrigin {
    /// The name under which progress is reported.
    pub name: String,
    /// The student's group, if it is known.
    pub group: Option<String>,
    /// Where the files are.
    pub origin: Origin,
}

/// How a submission fared, and what it would earn.
pub struct Checked {
    pub outcome: StoredOutcome,
    pub scorecard: Scorecard,
    pub transcript: Transcript,
}

/// Judges one submission.
pub fn check(
    context: &Context,
    task: &Task,
    submission: &NamedOrigin,
    scope: &Scope,
) -> Result<Checked> {
    Ok(check_all(context, task, std::slice::from_ref(submission), scope)?.remove(0))
}

/// Judges `submissions` side by side. The results are in the same order.
pub fn check_all(
    context: &Context,
    task: &Task,
    submissions: &[NamedOrigin],
    scope: &Scope,
) -> Result<Vec<Checked>> {
    let candidates: Vec<_> = submissions
        .iter()
        .map(|named| Candidate::read(context.course, task, &named.name, &named.origin))
        .collect();
    let judged = context.pipeline(task, scope).run(&candidates)?;
    let outcomes: Vec<StoredOutcome> = judged.iter().map(store_outcome).collect();
    let transcripts = judged.into_iter().map(|outcome| outcome.transcript);

    let rubric = context.course.scoring(task).rubric;
    let is_timed = |it: &StoredOutcome| it.seconds.is_some() || !it.benchmarks.is_empty();
    let mut recorded = None;
    let mut times = ClassTimes::default();
    if rubric.formulas().next().is_some() && outcomes.iter().any(is_timed) {
        recorded = board_of_this_hardware(context, task)?;
        times = recorded
            .as_ref()
            .map(|it| it.times.clone())
            .unwrap_or_default();
        time_missing_baselines(context, task, &rubric, &mut times)?;
    }

    let mut checked = Vec::new();
    for ((submission, outcome), transcript) in submissions.iter().zip(outcomes).zip(transcripts) {
        // A group's best time is known only on the hardware that measured it.
        let group = recorded.as_ref().and_then(|board| {
            let named = submission.group.as_deref();
            named.or_else(|| only_group(board))
        });
        let scorecard = Scorecard::new(&rubric, &outcome, &times.for_group(group, &rubric));
        checked.push(Checked {
            outcome,
            scorecard,
            transcript,
        });
    }
    Ok(checked)
}

/// The task's leaderboard, if this machine's times can be compared with those on it.
fn board_of_this_hardware<'t>(context: &Context, task: &'t Task) -> Result<Option<Board<'t>>> {
    let course = context.course;
    let contents = Ledger::in_results(&course.results()).open(course, task)?;
    let board = Board::new(course, task, contents, Detail::Marks)?;
    if board.hardware != Some(context.hardware(task)) || !board.has_present_times {
        tracing::debug!("`{}` has no recorded times from this hardware", task.name);
        return Ok(None);
    }
    Ok(Some(board))
}

fn only_group<'b>(board: &'b Board) -> Option<&'b str> {
    let mut groups = board.rows.iter().filter_map(|row| row.entrant.group());
    let first = groups.next()?;
    groups.all(|group| group == first).then_some(first)
}

/// Times each baseline that `rubric` compares with, if `times` lacks it and its source is here.
fn time_missing_baselines(
    context: &Context,
    task: &Task,
    rubric: &Rubric,
    times: &mut ClassTimes,
) -> Result<()> {
    let course = context.course;
    for time in ComparedTime::BASELINES {
        if rubric.compares_with(time)
            && !times.has(time)
            && let Some(baseline) = course.baseline(task, time)?
        {
            let name = baseline.entrant.name();
            let candidate = Candidate::read(course, task, &name, &baseline.origin);
            let scope = Scope::timing(task);
            let outcome = context.pipeline(task, &scope).run_one(candidate)?;
            tracing::debug!(
                "{name} is timed for comparison: {}",
                outcome.verdict.label()
            );
            times.add(&baseline.entrant, &store_outcome(&outcome), rubric);
        }
    }
    Ok(())
}
