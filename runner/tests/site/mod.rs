//! The web site, the students' feedback, and what a course keeps private.

mod browser;
mod feedback;
mod folder;
mod pages;
mod privacy;
mod setup;
