//! Times submissions in turns, a round each, so that the machine's drift falls on all alike.

use super::examination::Examination;
use super::{Grader, Scope};
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::machine::folders;
use crate::outcome::Outcome;
use crate::spec::Task;
use crate::timing::Interval;
use crate::worker::{Launch, Relay};

/// A GPU with room for so many copies of a call's arrays has room for three workers, even ones that free nothing.
const COPIES_FOR_A_RELAY: u64 = 16;
const BYTES_OF_A_CONTEXT: u64 = 256 << 20;

/// A time that competes for a position in a group.
pub type Rival<'a> = (&'a str, Interval);

pub enum Step<'a> {
    /// The seconds of one more round's calls.
    Timed(&'a [f64]),
    Done(Box<Outcome>),
}

impl Grader<'_> {
    /// `recorded` are the times that stand from earlier. `tell` gets each step with its place in `all`, and the outcomes in order.
    pub(super) fn take_turns(
        &self,
        task: &Task,
        all: &mut [Examination],
        recorded: &[Rival],
        scope: &Scope,
        mut tell: impl FnMut(usize, Step) -> Result<()>,
    ) -> Result<()> {
        let (mut relay, mut concluded) = (Relay::new(self.has_room_for_relay(task, all)), 0);
        // Rounds that an interrupted run left count, but one must be made here for the rules to be judged.
        all.iter_mut().for_each(|each| each.rounds.truncate(scope.rounds.least.saturating_sub(1)));
        let mut conclude = |all: &mut [Examination], tell: &mut dyn FnMut(usize, Step) -> Result<()>, is_last: bool| {
            while let Some(each) = all.get_mut(concluded).filter(|each| is_last || !may_go_on(each, scope)) {
                tell(concluded, Step::Done(Box::new(self.conclude(task, each, scope)?)))?;
                concluded += 1;
            }
            Result::<()>::Ok(())
        };
        for number in 1.. {
            conclude(all, &mut tell, false)?;
            let turns = self.turns(all, recorded, scope, number);
            if turns.is_empty() {
                break;
            }
            (self.observer)(Event::Phase { task: &task.name, phase: Phase::Round(number), steps: turns.len() });
            for (turn, &at) in turns.iter().enumerate() {
                let next = turns.get(turn + 1).map(|&next| &all[next]);
                let next = next.and_then(|next| Some(next.judge.launch_for_round(next.passing()?)));
                if let Some(calls) = self.take_turn(&mut all[at], scope, &mut relay, next.as_ref())? {
                    tell(at, Step::Timed(calls))?;
                }
                conclude(all, &mut tell, false)?;
                (self.observer)(Event::StepDone);
            }
        }
        conclude(all, &mut tell, true)
    }

    /// Who takes part in the pass with this number, and in which order.
    fn turns(&self, all: &[Examination], recorded: &[Rival], scope: &Scope, number: usize) -> Vec<usize> {
        let going_on = || (0..all.len()).filter(|&at| may_go_on(&all[at], scope));
        let count = |at: &usize| all[*at].rounds.len();
        let mut turns: Vec<_> = match going_on().map(|at| count(&at)).min() {
            Some(fewest) if fewest < scope.rounds.least => going_on().filter(|at| count(at) == fewest).collect(),
            _ => {
                let rival = |each: &'_ Examination| each.passing().and(Interval::of(&each.samples()));
                let rivals = all.iter().map(|each| each.group.zip(rival(each)));
                let rivals = Vec::from_iter(rivals.chain(recorded.iter().copied().map(Some)));
                going_on().filter(|&at| is_too_close(at, &rivals)).collect()
            }
        };
        // Nobody always follows the same neighbour. The first pass keeps the order in which outcomes are told.
        if number > 1 {
            turns.sort_by_cached_key(|at| folders::key(&[format!("{} {number} {at}", self.seed).as_bytes()]));
        }
        turns
    }

    /// Returns the seconds of the round's calls, if it had any that were right.
    fn take_turn<'e>(
        &self,
        each: &'e mut Examination,
        scope: &Scope,
        relay: &mut Relay,
        next: Option<&Launch>,
    ) -> Result<Option<&'e [f64]>> {
        let Ok(program) = &each.prepared.program else { return Ok(None) };
        let ran = if program.launch.emulator.is_some() {
            each.judge.dry_run(program).map(|()| Vec::new())
        } else {
            (self.observer)(Event::Working(program.who, "at the benchmark size"));
            each.judge.round(program, scope.calls_in_a_round, relay, next)
        };
        match ran {
            Ok(calls) => each.rounds.push(calls),
            Err(halt) => return each.fail(halt).map(|()| None),
        }
        Ok(each.rounds.last().map(Vec::as_slice).filter(|calls| !calls.is_empty()))
    }

    fn has_room_for_relay(&self, task: &Task, all: &[Examination]) -> bool {
        let largest = all.iter().filter_map(|each| each.passing()?.launch.gpu_bytes).max().unwrap_or(0) as u64;
        self.gpu_memory_for(task).is_none_or(|memory| memory >= COPIES_FOR_A_RELAY * (largest + BYTES_OF_A_CONTEXT))
    }
}

fn may_go_on(each: &Examination, scope: &Scope) -> bool {
    let most = if each.group.is_some() { scope.rounds.most } else { scope.rounds.least };
    each.passing().is_some() && each.rounds.len() < most
}

fn is_too_close(at: usize, rivals: &[Option<Rival>]) -> bool {
    let others = rivals.iter().enumerate().filter(|(other, _)| *other != at).filter_map(|(_, rival)| *rival);
    rivals[at].is_some_and(|(group, own)| others.into_iter().any(|it| it.0 == group && own.is_too_close_to(it.1)))
}
