//! The range and the precision of points.

/// The most points that one table or one formula may give.
pub(super) const MAX_POINTS: f64 = 1e6;

/// Points are kept to a millionth, which is below any mark and above the error of their arithmetic.
const STEPS_IN_A_POINT: f64 = 1e6;

/// `points` without the error of floating-point arithmetic, so that 24.999999999999996 is 25.
pub fn rounded_points(points: f64) -> f64 {
    // Adding 0 turns the -0.0 of an empty sum into 0.
    (points * STEPS_IN_A_POINT).round() / STEPS_IN_A_POINT + 0.0
}
