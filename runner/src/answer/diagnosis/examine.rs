//! Gathers all that a closer look at a wrong output can tell.

use super::causes::{self, Cause};
use super::compared::ComparedOutput;
use super::evidence::Evidence;
use super::input_clue::InputClue;
use super::location::{FaultyState, Location};
use super::map::Map;
use super::symptom::Symptom;
use crate::array::Array;

/// What a closer look at a wrong output found.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// The mistake that explains the wrong values, if one does.
    pub cause: Option<Cause>,
    /// A mistake that fits the wrong values, though luck could explain that.
    pub doubtful_cause: Option<Cause>,
    /// What the faulty elements have in common.
    pub state: FaultyState,
    /// Where the faulty elements lie, if they make a pattern that is not itself the cause.
    pub location: Option<Location>,
    /// Which values of an input go with the wrong elements, if that tells anything.
    pub input_clue: Option<InputClue>,
    /// A picture of the faulty elements, if the output is a matrix.
    pub map: Option<Map>,
}

impl Diagnosis {
    /// Examines `answer`, a copy of the wrong output.
    pub(in crate::answer) fn of(
        compared: ComparedOutput,
        answer: Array,
        symptom: &Symptom,
    ) -> Self {
        let evidence = Evidence::gather(compared, answer, symptom);
        let search = causes::search(&evidence, symptom.kind());
        let location = match search.convincing {
            Some(Cause::Location { .. }) => None,
            _ => evidence.location.clone(),
        };
        Self {
            cause: search.convincing,
            doubtful_cause: search.doubtful,
            state: evidence.state,
            location,
            input_clue: InputClue::find(&evidence, symptom.kind()),
            map: Map::draw(evidence.is_faulty(), evidence.array),
        }
    }
}
