//! Puts a student's receipts in the order in which their uploads were handed in. This is pure.
//!
//! Canvas and Gradescope let a student go back to an earlier upload. It keeps its id or its time,
//! so only the dates of the downloads show that it has replaced a later one.

use jiff::SignedDuration;
use jiff::tz::Offset;

use super::receipt::Receipt;

/// A download is dated as it is written, so two that are this close may have been made together.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);

/// The `receipts` in order of arrival, where local clocks are `offset` ahead of UTC.
///
/// An upload that the student went back to comes twice: at its own time, and again just after the
/// one that it replaced.
pub fn in_order(mut receipts: Vec<&Receipt>, offset: Offset) -> Vec<Receipt> {
    sort(&mut receipts, offset);

    let mut ordered: Vec<Receipt> = Vec::new();
    for receipt in receipts {
        let mut receipt = receipt.clone();
        // Canvas gives a new time to a file that is handed in again.
        if receipt.attachment.is_none()
            && let Some(time) = receipt.known_time()
            && let Some(replaced) = ordered.last().and_then(Receipt::known_time)
            && time.at(offset) < replaced.at(offset)
        {
            let place = ordered.partition_point(|it| it.latest_time(offset) <= time.at(offset));
            ordered.insert(place, receipt.clone());
            receipt.stated_time = Some(replaced);
        }
        ordered.push(receipt);
    }
    ordered
}

/// Sorts by the downloads where they show an order, and else by the uploads' own ids and times.
fn sort(receipts: &mut [&Receipt], offset: Offset) {
    let own_order = |receipt: &&Receipt| (receipt.attachment, receipt.latest_time(offset));
    let downloaded = |receipt: &&Receipt| Some(receipt.downloaded?.at(offset));
    if !receipts.iter().all(|receipt| receipt.downloaded.is_some()) {
        receipts.sort_by_key(own_order);
        return;
    }

    receipts.sort_by_key(downloaded);
    let may_overlap = |one: &&Receipt, next: &&Receipt| {
        let dates = downloaded(one).zip(downloaded(next));
        dates.is_some_and(|(one, next)| next.duration_since(one) <= OVERLAP)
    };
    for together in receipts.chunk_by_mut(may_overlap) {
        together.sort_by_key(own_order);
    }
}
