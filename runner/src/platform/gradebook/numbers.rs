//! Reads and writes marks with a decimal point or a decimal comma. This is pure.

use crate::platform::export::looks_numeric;

/// How many digits follow a separator of thousands.
const GROUP_DIGITS: usize = 3;

/// The sign between the whole part of `text` and its decimals, if it surely has one.
pub fn decimal_sign(text: &str) -> Option<char> {
    let at = text.rfind(['.', ','])?;
    let sign = text[at..].chars().next()?;
    let (whole, decimals) = text.rsplit_once(sign)?;
    let has_other_sign = whole.contains(['.', ',']);
    let could_be_thousands = decimals.len() == GROUP_DIGITS && !has_other_sign;
    if !looks_numeric(text) || could_be_thousands || whole.contains(sign) {
        return None;
    }
    Some(sign)
}

/// The number that `text` is, unless it could be two, as `1,000` could.
pub fn parse(text: &str) -> Option<f64> {
    if !looks_numeric(text) {
        return None;
    }
    let (whole, decimals) = match decimal_sign(text) {
        Some(sign) => text.rsplit_once(sign)?,
        None if text.contains(['.', ',']) => return None,
        None => (text, ""),
    };
    let digits: String = whole.chars().filter(char::is_ascii_digit).collect();
    format!("0{digits}.{decimals}0").parse().ok()
}

/// `mark` with the two decimals that the platforms keep.
pub fn format(mark: f64, decimal_sign: char) -> String {
    format!("{mark:.2}").replace('.', &decimal_sign.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_in_either_style_unless_it_could_be_two() {
        for (text, number) in [
            ("5", Some(5.0)),
            ("7.50", Some(7.5)),
            ("7,5", Some(7.5)),
            ("100.00000", Some(100.0)),
            ("1,000.00", Some(1000.0)),
            ("1.000,00", Some(1000.0)),
            ("1\u{a0}000,00", Some(1000.0)),
            ("1,000", None),
            ("1.2.3", None),
            ("(read only)", None),
        ] {
            assert_eq!(parse(text), number, "{text}");
        }
        assert_eq!(format(2.0 / 3.0, ','), "0,67");
    }
}
