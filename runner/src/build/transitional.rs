//! TRANSITIONAL: the old names of the build's interface.

use super::python::Script;
use super::toolkit::{Installer, Toolkit};
use crate::error::Result;
use crate::events::Observer;
use crate::lines::Place;

impl Toolkit {
    pub fn find_or_install(offline: bool, observer: Observer) -> Result<Self> {
        Self::ensure(Installer { offline, observer })
    }
}

impl Script {
    pub fn read_log(&self, log: &str) -> (String, Option<Place>) {
        let log = self.parse_log(log);
        (log.text, log.crash_place)
    }
}
