//! Where a task's outcomes go: into the course's ledger, or on other hardware into one in the cache.

use super::attempts::Attempt;
use super::{DeviceChoice, Grader};
use crate::error::Result;
use crate::hash;
use crate::ledger::{self, Hardware, Histories, Ledger, Record};
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Kind, Outcome, Verdict};
use crate::spec::Task;

pub enum Provisional {
    Emulated,
    /// That of the recorded times.
    OtherHardware(Hardware),
}

/// One task's part of a ledger, locked.
pub struct Book {
    pub ledger: Ledger,
    pub histories: Histories,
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
        let (ledger, here, card) =
            (Ledger::in_results(&self.course.results()), self.hardware(task), self.card_for(task));
        let may_record = card.is_none() || ledger.has(&task.name);
        let mut own = self.open_book(task, ledger, here.clone(), may_record)?;
        let recorded = ledger::latest_passed(&own.histories).map(|record| record.hardware.clone());
        let has_no_gpu = here.gpu.is_none() || (card.is_some() && self.device == DeviceChoice::Auto);
        let lost_its_gpu = recorded
            .clone()
            .filter(|recorded| has_no_gpu && here == Hardware { gpu: here.gpu.clone(), ..recorded.clone() });
        let keeps_arrivals = card.is_some() && lost_its_gpu.is_some();
        own.hardware = lost_its_gpu.unwrap_or(own.hardware);
        let (hardware, provisional) = match recorded.filter(|recorded| *recorded != own.hardware && !retimes) {
            _ if card.is_some() => (here, Provisional::Emulated),
            Some(other) => (own.hardware.clone(), Provisional::OtherHardware(other)),
            None => return Ok(Destination { book: own, provisional: None, arrivals: None }),
        };
        let machine = format!("{hardware} {card:?} {}", env!("CARGO_PKG_VERSION"));
        let key = hash::of(&[self.course.root.as_os_str().as_encoded_bytes(), machine.as_bytes()]);
        let cached = Ledger::in_results(&folders::cache()?.join(format!("provisional-{}", ledger::FORMAT)).join(key));
        let book = self.open_book(task, cached, hardware, true)?;
        Ok(Destination { book, provisional: Some(provisional), arrivals: keeps_arrivals.then_some(own) })
    }

    fn open_book(&self, task: &Task, ledger: Ledger, hardware: Hardware, may_record: bool) -> Result<Book> {
        let lock = may_record.then(|| ledger.lock(&task.name, self.observer)).transpose()?;
        Ok(Book { histories: ledger.histories(&task.name, &self.course.roster)?, ledger, hardware, _lock: lock })
    }
}

impl Destination {
    pub fn record(&mut self, task: &Task, attempt: &Attempt, record: Record) -> Result<()> {
        if let Some(own) = &mut self.arrivals
            && own.last_before(attempt).is_none_or(|last| last.source_hash != record.source_hash)
        {
            let outcome = awaiting_gpu(record.outcome.seed);
            own.add(task, attempt, Record { hardware: own.hardware.clone(), outcome, ..record.clone() })?;
        }
        self.book.add(task, attempt, record)
    }
}

impl Book {
    pub fn last_before(&self, attempt: &Attempt) -> Option<&Record> {
        attempt.predecessor(self.histories.get(&attempt.submission.entrant)?)
    }

    /// One record holds a place in the order of arrival, however often the machine fails it after that.
    fn add(&mut self, task: &Task, attempt: &Attempt, record: Record) -> Result<()> {
        let holds_place = |last: &Record| !last.is_checked() && last.source_hash == record.source_hash;
        if record.is_checked() || !self.last_before(attempt).is_some_and(holds_place) {
            self.ledger.append(&task.name, &attempt.submission.entrant, &record)?;
            self.histories.entry(attempt.submission.entrant.clone()).or_default().push(record);
        }
        Ok(())
    }
}

/// What the ledger holds in place of an emulated outcome.
fn awaiting_gpu(seed: u64) -> Outcome {
    let finding = Finding::new(Kind::Unsupported, "it arrived while the grading machine had no GPU")
        .help("grade again with the GPU");
    Outcome { findings: vec![finding], ..Outcome::bare(Verdict::NotChecked, seed) }
}
