//! `runner collect`, and the way back through `runner report --format gradebook`.

mod downloads;
mod gradebook;
mod odd_uploads;
mod repositories;
mod setup;
mod times;
