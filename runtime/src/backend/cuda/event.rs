//! A point in a stream, for which any host thread can wait.

use std::ptr::null_mut;

use cust::sys::{self, CUevent_flags};

use super::driver::{Answer, Checked};

/// The driver's handle. It is never destroyed.
#[derive(Clone, Copy)]
pub struct Event(pub usize);

/// Every method needs the context to be current.
impl Event {
    /// Puts the event after the stream's work so far. It is made at its first use.
    pub fn record(event: &mut Option<Self>, stream: sys::CUstream) -> Answer<Self> {
        let event = *event.insert(event.map_or_else(Self::new, Ok)?);
        // SAFETY: both handles are of the current context.
        unsafe { sys::cuEventRecord(event.0 as sys::CUevent, stream) }.checked().map(|()| event)
    }

    fn new() -> Answer<Self> {
        let mut handle = null_mut();
        // SAFETY: `handle` is writable.
        unsafe { sys::cuEventCreate(&mut handle, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32) }
            .checked()?;
        Ok(Self(handle as usize))
    }

    /// Makes the stream's later work wait for the event as it is now.
    pub fn hold_back(self, stream: sys::CUstream) -> Answer {
        // SAFETY: both handles are of the current context.
        unsafe { sys::cuStreamWaitEvent(stream, self.0 as sys::CUevent, 0) }.checked()
    }

    pub fn wait(self) -> Answer {
        // SAFETY: the handle is of the current context.
        unsafe { sys::cuEventSynchronize(self.0 as sys::CUevent) }.checked()
    }
}
