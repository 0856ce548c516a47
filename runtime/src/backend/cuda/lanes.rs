//! Queues that belong to no thread, and the events that order them.

use std::cell::Cell;

use super::Gpu;
use super::event::Event;
use crate::error::Result;
use crate::lock;
use crate::process::this_thread;

/// Whose a queue is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Thread(libc::pthread_t),
    Lane(usize),
}

thread_local! {
    static LANE: Cell<Option<usize>> = const { Cell::new(None) };
}

impl Owner {
    /// Of the queue that the calling thread uses.
    pub fn current() -> Self {
        LANE.get().map_or_else(|| Self::Thread(this_thread()), Self::Lane)
    }
}

/// A point in a queue. Unlike a mark, it stays there.
pub struct Signal {
    gpu: &'static Gpu,
    event: Event,
}

impl Drop for Signal {
    fn drop(&mut self) {
        lock(&self.gpu.spare_events).push(self.event);
    }
}

impl Gpu {
    /// Lets a lane stand for the calling thread's queue. No other thread may use that lane meanwhile.
    pub fn on_lane<T>(&self, lane: usize, work: impl FnOnce() -> T) -> T {
        let outer = LANE.replace(Some(lane));
        let result = work();
        LANE.set(outer);
        result
    }

    /// The point after the queue's work so far.
    pub fn signal(&'static self) -> Result<Signal> {
        let (stream, mut spare) = (self.queue()?.stream()?, lock(&self.spare_events).pop());
        Ok(Signal { gpu: self, event: Event::record(&mut spare, stream)? })
    }

    /// Holds the queue's later work back until that point. The host does not wait.
    pub fn follow(&self, signal: &Signal) -> Result<()> {
        let stream = self.queue()?.stream()?;
        Ok(signal.event.hold_back(stream)?)
    }

    pub fn wait_for_all(&self, signals: &[&Signal]) -> Result<()> {
        if let [only] = signals {
            self.make_current()?;
            return Ok(only.event.wait()?);
        }
        signals.iter().try_for_each(|signal| self.follow(signal))?;
        Ok(self.queue()?.wait()?)
    }

    /// Stands for a wait, once all of the queue's work is known to be complete.
    pub fn deliver(&self) -> Result<()> {
        self.queue()?.deliver();
        Ok(())
    }
}
