//! What `course.toml` says about people: their aliases and logins, deadlines and overrides.

mod from_settings;
mod lookup;
mod namesakes;
mod overrides;
mod public_key;

pub use lookup::{KeyHolder, Roster};
pub use overrides::Override;
