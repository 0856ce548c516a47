//! The entry points of [`ferry_abi::task_reduction`].

use std::ops::Range;
use std::sync::Mutex;

use crate::lock;

struct Offer {
    named: Range<usize>,
    destination: usize,
}

/// Oldest first.
static OFFERS: Mutex<Vec<Offer>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
pub extern "C" fn __ferry_offer_to_tasks(named: usize, bytes: usize, destination: usize) {
    lock(&OFFERS).push(Offer { named: named..named.saturating_add(bytes), destination });
}

#[unsafe(no_mangle)]
pub extern "C" fn __ferry_withdraw_offer(named: usize) {
    let mut offers = lock(&OFFERS);
    if let Some(at) = offers.iter().rposition(|it| it.named.start == named) {
        offers.remove(at);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __ferry_task_destination(named: usize) -> usize {
    let offers = lock(&OFFERS);
    let offer = offers.iter().rfind(|it| it.named.contains(&named));
    offer.map_or(named, |it| it.destination + (named - it.named.start))
}
