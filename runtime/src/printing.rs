//! Tells of device output that went wrong, which CUDA does not.

mod mailbox;

use std::sync::Mutex;

use ferry_abi::manifest::{Kernel, Services};
use ferry_abi::printing::{TALLY, Tally};

use self::mailbox::Messages;
use crate::backend::{Backend, Module};
use crate::error::{Error, Result};
use crate::{lock, process};

/// Watches the output of one loaded program.
pub struct Printing {
    /// The address of its [`Tally`]. A library from an earlier release has none.
    tally: Option<u64>,
    /// As it was after the last launch.
    seen: Mutex<Tally>,
    messages: Option<Messages>,
}

impl Printing {
    /// `None` if it does not print.
    pub fn of(
        module: &dyn Module,
        backend: &'static dyn Backend,
        services: Services,
    ) -> Result<Option<Self>> {
        let tally = services.has_tally.then(|| module.variable_address(TALLY)).transpose()?;
        let messages = services.has_mailbox.then(|| Messages::open(module, backend)).transpose()?;
        Ok((services.prints || services.has_mailbox).then(|| Self {
            tally,
            seen: Mutex::default(),
            messages,
        }))
    }

    /// Follows any launch, even one that has failed.
    pub fn deliver_messages(&self) -> Result<()> {
        self.messages.iter().try_for_each(Messages::deliver)
    }

    /// Follows a launch of `kernel`.
    pub fn review(&self, backend: &dyn Backend, kernel: &Kernel) -> Result<()> {
        let Some(address) = self.tally else { return Ok(()) };
        let (mut seen, mut now) = (lock(&self.seen), Tally::default());
        // SAFETY: `now` lives until the wait, and any bytes make a tally.
        unsafe { backend.read((&raw mut now).cast(), address, size_of::<Tally>())? };
        backend.wait()?;
        let before = std::mem::replace(&mut *seen, now);
        let Kernel { name, file, line, .. } = kernel;
        let bytes = now.bytes.wrapping_sub(before.bytes);
        if let Some(room) = backend.printf_bytes().filter(|room| bytes > *room) {
            process::to_stderr(&format!(
                "{file}:{line}: warning: the earliest output of kernel {name} may be lost\n  \
                 note: the GPU keeps {room} bytes for `printf` in one launch\n  \
                 help: set FERRY_PRINTF_BUFFER={}M\n",
                bytes.div_ceil(1 << 20)
            ));
        }
        if now.misprints == before.misprints {
            return Ok(());
        }
        Err(Error::new(format!(
            "kernel {name} gave `printf` a conversion that CUDA lacks, such as `%zu` or `%.*f`"
        ))
        .at(file, *line)
        .help("write the format as a literal in the call, so that ferry can rewrite it"))
    }
}
