//! The points that a Rank and a position earn.

/// What first place earns in one task. Each later place earns one point less.
#[derive(Clone, Copy, Debug, Default)]
pub struct Points {
    /// The points for Rank 1: the first pass to arrive.
    pub rank: u32,
    /// The points for position 1: the fastest pass.
    pub position: u32,
    /// The factor by which the task's points are multiplied.
    pub weight: f64,
}

impl Points {
    /// What this Rank earns, before the weight.
    pub fn for_rank(self, rank: Option<u32>) -> f64 {
        earned(self.rank, rank).into()
    }

    /// What this position earns, before the weight.
    pub fn for_position(self, position: Option<u32>) -> f64 {
        earned(self.position, position).into()
    }
}

/// Any place earns at least 1, unless the course has turned these points off by setting them to 0.
fn earned(for_first_place: u32, place: Option<u32>) -> u32 {
    let Some(place) = place else {
        return 0;
    };
    if for_first_place == 0 {
        return 0;
    }
    let places_behind = place.saturating_sub(1);
    for_first_place.saturating_sub(places_behind).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_earns_one_less_down_to_one() {
        for (for_first_place, place, points) in [
            (32, Some(1), 32),
            (32, Some(2), 31),
            (32, Some(32), 1),
            (32, Some(500), 1),
            (32, None, 0),
            (0, Some(1), 0),
        ] {
            assert_eq!(earned(for_first_place, place), points, "{place:?}");
        }
    }
}
