//! Where a task's outcomes go: into the course's ledger, or on other hardware into one in the cache.

use jiff::Timestamp;

use super::inventory::Inventory;
use super::{DeviceChoice, Grader};
use crate::course::Entrant;
use crate::error::Result;
use crate::hash;
use crate::ledger::{self, Hardware, Ledger, Record, TaskLedger};
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::spec::Task;

pub enum Provisional {
    Emulated,
    /// That of the recorded times.
    OtherHardware(Hardware),
}

/// One task's part of a ledger, locked.
pub struct Book {
    pub ledger: Ledger,
    pub contents: TaskLedger,
    pub hardware: Hardware,
    _lock: Option<Lock>,
}

pub struct Destination {
    pub book: Book,
    pub provisional: Option<Provisional>,
    /// The course's, if this is the grading machine without its GPU. Arrivals must still be kept there.
    arrivals: Option<Book>,
}

impl Grader<'_> {
    pub(super) fn destination(&self, task: &Task, retimes: bool) -> Result<Destination> {
        let (ledger, here, card) = (
            Ledger::in_results(&self.course.results()),
            self.hardware(task),
            self.card_for(task),
        );
        let may_record = card.is_none() || ledger.has(&task.name);
        let mut own = self.open_book(task, ledger, here.clone(), may_record)?;
        let standard = ledger::latest_passed(&own.contents.histories, &self.course.spec_hash(task));
        let recorded = standard.map(|record| record.hardware.clone());
        let has_no_gpu =
            here.gpu.is_none() || (card.is_some() && self.device == DeviceChoice::Auto);
        let lost_its_gpu = recorded.clone().filter(|recorded| {
            has_no_gpu
                && here
                    == Hardware {
                        gpu: here.gpu.clone(),
                        ..recorded.clone()
                    }
        });
        let keeps_arrivals = card.is_some() && lost_its_gpu.is_some();
        own.hardware = lost_its_gpu.unwrap_or(own.hardware);
        let (hardware, provisional) =
            match recorded.filter(|recorded| *recorded != own.hardware && !retimes) {
                _ if card.is_some() => (here, Provisional::Emulated),
                Some(other) => (own.hardware.clone(), Provisional::OtherHardware(other)),
                None => {
                    return Ok(Destination {
                        book: own,
                        provisional: None,
                        arrivals: None,
                    });
                }
            };
        let machine = format!("{hardware} {card:?} {}", env!("CARGO_PKG_VERSION"));
        let key = hash::of(&[
            self.course.root.as_os_str().as_encoded_bytes(),
            machine.as_bytes(),
        ]);
        let cached = Ledger::in_results(
            &folders::cache()?
                .join(format!("provisional-{}", ledger::FORMAT))
                .join(key),
        );
        let book = self.open_book(task, cached, hardware, true)?;
        Ok(Destination {
            book,
            provisional: Some(provisional),
            arrivals: keeps_arrivals.then_some(own),
        })
    }

    fn open_book(
        &self,
        task: &Task,
        ledger: Ledger,
        hardware: Hardware,
        may_record: bool,
    ) -> Result<Book> {
        let lock = may_record
            .then(|| ledger.work().lock_task(&task.name, self.observer))
            .transpose()?;
        Ok(Book {
            contents: ledger.open(self.course, task)?,
            ledger,
            hardware,
            _lock: lock,
        })
    }
}

impl Destination {
    /// The course's own ledger, if the order of arrival goes into it.
    pub fn book_of_arrivals(&self) -> Option<&Book> {
        if self.provisional.is_none() {
            Some(&self.book)
        } else {
            self.arrivals.as_ref()
        }
    }

    pub fn note_arrivals(&mut self, inventory: &Inventory, now: Timestamp) -> Result<()> {
        for book in self.arrivals.iter_mut().chain([&mut self.book]) {
            inventory.update(&book.ledger, &mut book.contents, now)?;
        }
        Ok(())
    }
}

impl Book {
    /// One record tells that the machine failed some sources, however often it does.
    pub fn add(&mut self, task: &Task, entrant: &Entrant, record: Record) -> Result<()> {
        let records = &mut self
            .contents
            .histories
            .entry(entrant.clone())
            .or_default()
            .records;
        let last = records
            .iter()
            .rfind(|last| last.source_hash == record.source_hash);
        if record.is_checked() || last.is_none_or(Record::is_checked) {
            self.ledger.append(&task.name, entrant, &record)?;
            records.push(record);
        }
        Ok(())
    }
}
