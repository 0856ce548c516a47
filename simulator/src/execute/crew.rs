//! The host threads that help a launch's own thread.
//!
//! They live inside a C program, which rules out a common pool. One that starts under `dlopen` cannot run until that returns,
//! so nobody waits for a helper that has not begun. And a helper that stayed would keep the process alive after `pthread_exit`
//! in `main`, so each ends when it has been idle for a while.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError, RwLock};
use std::time::Duration;

use crate::memory::lock;

const THREADS_VARIABLE: &str = "FERRY_SIM_THREADS";
const LONGEST_IDLE: Duration = Duration::from_millis(100);

/// A helper holds it for reading while it works. The work is gone once its owner has done.
type Offer = Arc<RwLock<Option<&'static (dyn Fn() + Sync)>>>;

struct Crew {
    offers: VecDeque<Offer>,
    helpers: usize,
    idle: usize,
}

static CREW: Mutex<Crew> = Mutex::new(Crew { offers: VecDeque::new(), helpers: 0, idle: 0 });
static OFFERED: Condvar = Condvar::new();

/// How many threads can work at once. A forked child has only the one that forked.
pub fn size() -> usize {
    static FIRST: LazyLock<(u32, usize)> = LazyLock::new(|| {
        let asked = std::env::var(THREADS_VARIABLE).ok().and_then(|count| count.parse().ok());
        (std::process::id(), asked.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get))
    });
    if FIRST.0 == std::process::id() { FIRST.1 } else { 1 }
}

/// Runs `work` on this thread, and on up to so many others that become free before it has done here.
pub fn with_helpers(count: usize, work: &(dyn Fn() + Sync)) {
    // SAFETY: `Withdrawal` takes the reference back before this function ends, and waits for those that use it.
    let lasting = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
    let offer = Withdrawal(Arc::new(RwLock::new(Some(lasting))));
    let mut crew = lock(&CREW);
    crew.offers.extend(std::iter::repeat_n(offer.0.clone(), count));
    for _ in 0..crew.offers.len().saturating_sub(crew.idle).min(size() - 1 - crew.helpers) {
        crew.helpers += usize::from(std::thread::Builder::new().spawn(help).is_ok());
    }
    drop(crew);
    (0..count).for_each(|_| OFFERED.notify_one());
    work();
}

struct Withdrawal(Offer);

impl Drop for Withdrawal {
    fn drop(&mut self) {
        lock(&CREW).offers.retain(|offer| !Arc::ptr_eq(offer, &self.0));
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

fn help() {
    loop {
        let mut crew = lock(&CREW);
        crew.idle += 1;
        let waited = OFFERED.wait_timeout_while(crew, LONGEST_IDLE, |crew| crew.offers.is_empty());
        let (mut crew, _) = waited.unwrap_or_else(PoisonError::into_inner);
        crew.idle -= 1;
        let Some(offer) = crew.offers.pop_front() else { return crew.helpers -= 1 };
        drop(crew);
        let work = offer.read().unwrap_or_else(PoisonError::into_inner);
        // A team that was lost here would leave the launch with a wrong result.
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work.map(|work| work()))).is_err() {
            std::process::abort();
        }
    }
}
