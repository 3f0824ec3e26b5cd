//! What `course.toml` says about people: their aliases and logins, deadlines and overrides.

mod from_settings;
mod lookup;
mod namesakes;
mod overrides;

pub use lookup::Roster;
pub use overrides::Override;
