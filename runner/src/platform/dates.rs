//! Reads a time as a platform writes it. This is pure.

use jiff::civil::{Date, Time};

use crate::ledger::PlatformTime;

/// The months, as Moodle writes them in a date in some of its languages.
const MONTHS: [&str; 12] = [
    "january jan januar jänner janvier enero gennaio janeiro januari января",
    "february feb februar février febrero febbraio fevereiro februari февраля",
    "march mar märz mars marzo março maart марта",
    "april apr avril abril aprile апреля",
    "may mai mayo maggio maio mei мая",
    "june jun juni juin junio giugno junho июня",
    "july jul juli juillet julio luglio julho июля",
    "august aug août agosto augustus августа",
    "september sep septembre septiembre settembre setembro сентября",
    "october oct oktober octobre octubre ottobre outubro октября",
    "november nov novembre noviembre novembro ноября",
    "december dec dezember décembre diciembre dicembre dezembro декабря",
];

/// The time that `text` gives, with its day. One such as `01/03/2027 12:00` could be two, and is
/// none.
pub fn parse(text: &str) -> Option<PlatformTime> {
    let text = text.trim();
    // Ruby puts a space before the offset.
    let joined = match text.rsplit_once(' ') {
        Some((start, "Z" | "UTC")) => format!("{start}Z"),
        Some((start, offset)) if offset.starts_with(['+', '-']) => format!("{start}{offset}"),
        _ => text.into(),
    };
    if let Ok(instant) = joined.parse() {
        return Some(PlatformTime::Instant(instant));
    }
    if text.contains(':')
        && let Ok(clock) = text.parse()
    {
        return Some(PlatformTime::Local(clock));
    }
    parse_words(&text.to_lowercase())
}

/// Reads a time such as `monday, 1 march 2027, 11:59 pm`.
fn parse_words(text: &str) -> Option<PlatformTime> {
    let is_separator = |character: char| !character.is_alphanumeric() && character != ':';
    let words: Vec<&str> = text.split(is_separator).collect();
    let clock = words.iter().position(|word| word.contains(':'))?;
    let (date, time) = words.split_at(clock);

    let numbers: Vec<i16> = date
        .iter()
        .filter_map(|word| word.trim_end_matches(char::is_alphabetic).parse().ok())
        .collect();
    // The day of the week comes first, and its short name may be a month's.
    let month = date.iter().rev().find_map(|word| month(word));
    let (year, month, day) = match (month, &numbers[..]) {
        (Some(month), &[day, year]) => (year, month, day),
        (None, &[year, month, day]) if year > 31 => (year, month, day),
        (None, &[day, month, year]) if text.contains('.') => (year, month, day),
        _ => return None,
    };
    if year < 1970 {
        return None;
    }
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(PlatformTime::Local(date.to_datetime(time_of_day(time)?)))
}

fn month(word: &str) -> Option<i16> {
    let has_word = |names: &&str| names.split(' ').any(|name| name == word);
    Some(MONTHS.iter().position(has_word)? as i16 + 1)
}

/// Reads `23:59`, or `11:59` and `pm`. Any other word after it could name a time zone.
fn time_of_day(words: &[&str]) -> Option<Time> {
    let numbers: Result<Vec<i8>, _> = words[0].split(':').map(str::parse).collect();
    let (hour, minute, second) = match numbers.ok()?[..] {
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match words[1..].concat().as_str() {
        "" | "uhr" => hour,
        "am" => hour % 12,
        "pm" => hour % 12 + 12,
        _ => return None,
    };
    Time::new(hour, minute, second, 0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_each_platform_writes_it_or_not_at_all() {
        for (text, expected) in [
            ("2027-03-01T23:59:00Z", "2027-03-01T23:59:00Z"),
            ("2027-03-01 15:59:00 -0800", "2027-03-01T23:59:00Z"),
            ("2027-03-01 23:59:00.000000000 Z", "2027-03-01T23:59:00Z"),
            ("2027-03-01 23:59", "2027-03-01T23:59:00"),
            ("Monday, 1 March 2027, 11:59 PM", "2027-03-01T23:59:00"),
            ("Monday, March 1, 2027, 12:05 AM", "2027-03-01T00:05:00"),
            ("Montag, 1. März 2027, 23:59", "2027-03-01T23:59:00"),
            ("martes, 6 de abril de 2027, 09:00", "2027-04-06T09:00:00"),
            ("понедельник, 1 марта 2027, 23:59", "2027-03-01T23:59:00"),
            ("2027年 03月 1日(月曜日) 23:59", "2027-03-01T23:59:00"),
            ("01.03.2027 23:59", "2027-03-01T23:59:00"),
            ("01/03/2027 23:59", ""),
            ("1 March 2027, 11:59 PM PST", ""),
            ("2027-03-01", ""),
            ("-", ""),
        ] {
            let parsed = match parse(text) {
                Some(PlatformTime::Instant(instant)) => instant.to_string(),
                Some(PlatformTime::Local(clock)) => clock.to_string(),
                None => String::new(),
            };
            assert_eq!(parsed, expected, "{text}");
        }
    }
}
