//! The share of its score that late work earns.

use jiff::SignedDuration;
use toml::Spanned;

use crate::array::Number;
use crate::document::{Document, SpannedError};
use crate::formula::{Expr, ScalarFormula, Sizes, parse_expression};
use crate::spec::rounded_points;

const HOURS_IN_A_DAY: f64 = 24.0;
const SECONDS_IN_AN_HOUR: f64 = 3600.0;
/// A formula is tried at each hour of this many days.
const DAYS_TRIED: i64 = 30;

const EXAMPLE: &str = "write it as in `late = \"max(0, 1 - 0.1 * ceil(days))\"`, or `late = 0.5`";

/// The formula of `scoring.late`, which may name `days` and `hours`.
#[derive(Clone, Debug)]
pub struct LateShare(ScalarFormula<2>);

/// How late an attempt is, and what it therefore earns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lateness {
    /// The days, with their fraction, from the student's own deadline to the attempt.
    pub days: f64,
    /// The share of its score that the attempt earns, from 0 to 1.
    pub share: f64,
}

impl Lateness {
    /// The lateness of work that came `delay` after its deadline, where late work earns `share`.
    pub fn of(delay: SignedDuration, share: Option<&LateShare>) -> Self {
        Self {
            days: hours(delay) / HOURS_IN_A_DAY,
            share: share.map_or(0.0, |share| share.after(delay).min(1.0)),
        }
    }
}

impl LateShare {
    /// Reads the share that is `written` in `document`.
    pub(super) fn parse(
        written: &Spanned<toml::Value>,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        let span = written.span();
        let error = |message: &str| SpannedError::new(span.clone(), message).help(EXAMPLE);
        let constant = |share: f64| Expr::number(Number::Float(share), span.clone());
        let (expr, text) = match written.get_ref() {
            toml::Value::String(text) => {
                let expr = parse_expression(text, &document.locator(text, span.clone()))?;
                (expr, text.clone())
            }
            toml::Value::Float(share) => (constant(*share), share.to_string()),
            toml::Value::Integer(share) => (constant(*share as f64), share.to_string()),
            _ => return Err(error("this must be a number, or a formula in quotes")),
        };
        let formula = ScalarFormula::new(expr, &text, &Sizes::new(), ["days", "hours"])?;
        let share = Self(formula);

        let mut earlier = share.after(SignedDuration::from_secs(1));
        if earlier > 1.0 {
            return Err(error("a share is at most 1, and this gives more"));
        }
        for hour in 1..=DAYS_TRIED * 24 {
            let later = share.after(SignedDuration::from_hours(hour));
            if later > earlier {
                let message = format!("this pays more for being later: {later} after {hour} h");
                return Err(error(&message));
            }
            earlier = later;
        }
        Ok(share)
    }

    /// The share as `course.toml` wrote it.
    pub fn text(&self) -> &str {
        self.0.text()
    }

    /// The formula's value, or 0 where that is negative or no number.
    fn after(&self, delay: SignedDuration) -> f64 {
        let hours = hours(delay);
        rounded_points(self.0.value([hours / HOURS_IN_A_DAY, hours]).max(0.0))
    }
}

fn hours(delay: SignedDuration) -> f64 {
    delay.as_secs_f64() / SECONDS_IN_AN_HOUR
}

#[cfg(test)]
impl LateShare {
    /// The share that `late = VALUE` gives, or the message of its error.
    pub fn of_toml(value: &str) -> Result<Self, String> {
        let document = Document::new("course.toml", &format!("scoring.late = {value}"));
        let settings: super::settings::Settings = document.parse().unwrap();
        Self::parse(&settings.scoring.late.unwrap(), &document).map_err(|error| error.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400;

    #[test]
    fn a_share_follows_its_formula_to_the_second_and_stays_from_0_to_1() {
        let by_day = "'1 - 0.1 * ceil(days)'";
        for (late, seconds, share) in [
            (by_day, 1, 0.9),
            (by_day, DAY, 0.9),
            (by_day, DAY + 1, 0.8),
            (by_day, 3 * DAY, 0.7),
            (by_day, 40 * DAY, 0.0),
            ("'hours <= 2 ? 1 : 0.5'", 7200, 1.0),
            ("'hours <= 2 ? 1 : 0.5'", 7201, 0.5),
            ("0.5", 400 * DAY, 0.5),
            ("1", DAY, 1.0),
        ] {
            let formula = LateShare::of_toml(late).unwrap();
            let lateness = Lateness::of(SignedDuration::from_secs(seconds), Some(&formula));
            assert_eq!(lateness.share, share, "{late} {seconds}");
        }
    }

    #[test]
    fn what_is_no_share_is_refused() {
        let errors = ["50", "'0.1 * ceil(days)'", "'1 - day'", "true"]
            .map(|late| LateShare::of_toml(late).unwrap_err());
        insta::assert_snapshot!(errors.join("\n"), @r"
        a share is at most 1, and this gives more
        this pays more for being later: 0.2 after 25 h
        unknown name `day`
        this must be a number, or a formula in quotes
        ");
    }
}
