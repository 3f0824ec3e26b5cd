//! Times submissions in turns, a round each, so that the machine's drift falls on all alike.

use super::examination::Examination;
use super::{Grader, Scope};
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::hash;
use crate::outcome::Outcome;
use crate::spec::Task;
use crate::timing::Interval;
use crate::worker::{Launch, Relay, room_to_share};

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
        let (mut relay, mut concluded) = (Relay::default(), 0);
        let mut conclude = |all: &mut [Examination],
                            tell: &mut dyn FnMut(usize, Step) -> Result<()>,
                            is_last: bool| {
            while let Some(each) = all
                .get_mut(concluded)
                .filter(|each| is_last || !may_go_on(each, scope))
            {
                tell(
                    concluded,
                    Step::Done(Box::new(self.conclude(task, each, scope)?)),
                )?;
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
            (self.observer)(Event::Phase {
                task: &task.name,
                phase: Phase::Turns(number),
                steps: turns.len(),
            });
            for (turn, &at) in turns.iter().enumerate() {
                let next = turns.get(turn + 1).map(|&next| &all[next]);
                let next = next.and_then(|next| Some(next.judge.launch_for_round(next.passing()?)));
                let next = next.filter(|next| self.may_start_ahead(task, next));
                if let Some(calls) =
                    self.take_turn(&mut all[at], scope, &mut relay, next.as_ref())?
                {
                    tell(at, Step::Timed(calls))?;
                }
                conclude(all, &mut tell, false)?;
                (self.observer)(Event::StepDone);
            }
        }
        conclude(all, &mut tell, true)
    }

    /// Who takes part in the pass with this number, and in which order.
    fn turns(
        &self,
        all: &[Examination],
        recorded: &[Rival],
        scope: &Scope,
        number: usize,
    ) -> Vec<usize> {
        let going_on = || (0..all.len()).filter(|&at| may_go_on(&all[at], scope));
        let count = |at: &usize| all[*at].rounds.len();
        // Rounds that an interrupted run left count, but the rules are judged by one that is made here.
        let owed =
            || going_on().filter(|at| count(at) < scope.rounds.least || !all[*at].has_had_turn);
        let mut turns: Vec<_> = match owed().map(|at| count(&at)).min() {
            Some(fewest) => owed().filter(|at| count(at) == fewest).collect(),
            None => {
                let rival =
                    |each: &'_ Examination| each.passing().and(Interval::of(&each.samples()));
                let rivals = all.iter().map(|each| each.group.zip(rival(each)));
                let rivals = Vec::from_iter(rivals.chain(recorded.iter().copied().map(Some)));
                going_on().filter(|&at| is_too_close(at, &rivals)).collect()
            }
        };
        // Nobody always follows the same neighbour. The first pass keeps the order in which outcomes are told.
        if number > 1 {
            turns.sort_by_cached_key(|at| {
                hash::of(&[format!("{} {number} {at}", self.seed).as_bytes()])
            });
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
        let Ok(program) = &each.prepared.program else {
            return Ok(None);
        };
        let ran = if program.launch.emulator.is_some() {
            each.judge.dry_run(program).map(|()| Vec::new())
        } else {
            (self.observer)(Event::Working(program.who, "at the benchmark size"));
            each.judge
                .round(program, scope.calls_in_a_round, relay, next)
        };
        each.has_had_turn = true;
        each.group
            .take_if(|_| ran.is_ok() && each.judge.has_broken_rule(program, scope.shown));
        match ran {
            Ok(calls) => each.rounds.push(calls),
            Err(halt) => return each.fail(halt).map(|()| None),
        }
        Ok(each
            .rounds
            .last()
            .map(Vec::as_slice)
            .filter(|calls| !calls.is_empty()))
    }

    /// A dry run starts a worker of its own, and a small GPU has no memory for one that only waits.
    fn may_start_ahead(&self, task: &Task, launch: &Launch) -> bool {
        let memories = self.gpu_memory_for(task).zip(room_to_share(launch));
        launch.emulator.is_none() && memories.is_none_or(|(memory, needed)| memory >= needed)
    }
}

fn may_go_on(each: &Examination, scope: &Scope) -> bool {
    each.passing().is_some() && each.rounds.len() < each.most_rounds(scope)
}

fn is_too_close(at: usize, rivals: &[Option<Rival>]) -> bool {
    let others = rivals
        .iter()
        .enumerate()
        .filter(|(other, _)| *other != at)
        .filter_map(|(_, rival)| *rival);
    rivals[at].is_some_and(|(group, own)| {
        others
            .into_iter()
            .any(|it| it.0 == group && own.is_too_close_to(it.1))
    })
}
