//! Delivers what kernels write to `stderr`, and obeys their calls of `exit`. [`Mailbox`] gives the layout.

use std::ffi::{CString, c_int};
use std::mem::offset_of;
use std::sync::Mutex;

use ferry_abi::printing::{MAILBOX, Mailbox};

use crate::backend::{Alignment, Backend, Module};
use crate::error::Result;
use crate::{lock, process};

const RING: u64 = size_of::<Mailbox>() as u64;

pub struct Messages {
    backend: &'static dyn Backend,
    address: u64,
    is_on_host: bool,
    /// The messages whose loss has been reported. It is held while the ring is read.
    lost: Mutex<u64>,
}

impl Messages {
    pub fn open(module: &dyn Module, backend: &'static dyn Backend) -> Result<Self> {
        let bytes = RING + Mailbox::RING_BYTES;
        let on_host = backend.lasting_memory(bytes as usize)?;
        let address =
            on_host.map_or_else(|| backend.allocate_for(bytes, Alignment::DEFAULT, &"`stderr`"), Ok)?;
        let messages = Self { backend, address, is_on_host: on_host.is_some(), lost: Mutex::new(0) };
        messages.write(0, &vec![0; bytes as usize])?;
        for (offset, stream) in
            [offset_of!(Mailbox, stdout), offset_of!(Mailbox, stderr)].into_iter().zip(process::streams())
        {
            messages.write(offset as u64, &(stream as u64).to_le_bytes())?;
        }
        let pointer = address.to_le_bytes();
        // SAFETY: `pointer` lives until the wait.
        unsafe { backend.write(module.variable_address(MAILBOX)?, pointer.as_ptr(), pointer.len())? };
        backend.wait().map(|()| messages)
    }

    /// Follows a launch, even one that has failed. It does not return if a kernel has called `exit`.
    pub fn deliver(&self) -> Result<()> {
        let (mut reported, field) = (lock(&self.lost), |offset| self.word(offset as u64));
        let mut at: u64 = field(offset_of!(Mailbox, delivered))?;
        // A message of another kernel may be unfinished. That kernel's launch delivers the rest.
        while let bytes @ 8..=Mailbox::RING_BYTES = self.word(RING + at % Mailbox::RING_BYTES)? {
            let (start, mut message) = (at % Mailbox::RING_BYTES, Vec::new());
            let before_the_end = bytes.min(Mailbox::RING_BYTES - start);
            for (offset, bytes) in [(start, before_the_end), (0, bytes - before_the_end)] {
                message.extend(self.read(RING + offset, bytes as usize)?);
                self.write(RING + offset, &vec![0; bytes as usize])?;
            }
            print(&message[8..]);
            at += bytes;
            self.write(offset_of!(Mailbox, delivered) as u64, &at.to_le_bytes())?;
        }
        let lost = field(offset_of!(Mailbox, lost))?;
        if lost > *reported {
            let (count, room) = (lost - std::mem::replace(&mut *reported, lost), Mailbox::RING_BYTES);
            process::to_stderr(&format!(
                "ferry: warning: {count} messages to stderr are lost, since a launch has room for {room} bytes\n"
            ));
        }
        match field(offset_of!(Mailbox, exit))? {
            0 => Ok(()),
            status => process::exit_from_kernel(status as c_int - 1),
        }
    }

    fn word(&self, offset: u64) -> Result<u64> {
        Ok(number(&mut &self.read(offset, 8)?[..]) as u64)
    }

    fn read(&self, offset: u64, count: usize) -> Result<Vec<u8>> {
        let (mut bytes, address) = (vec![0; count], self.address + offset);
        // SAFETY: the bytes lie in the mailbox, and `bytes` lives until the wait.
        unsafe {
            if self.is_on_host {
                bytes.as_mut_ptr().copy_from_nonoverlapping(address as *const u8, count);
            } else if count > 0 {
                self.backend.read(bytes.as_mut_ptr(), address, count).and_then(|()| self.backend.wait())?;
            }
        }
        Ok(bytes)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let address = self.address + offset;
        // SAFETY: as in `read`.
        unsafe {
            if self.is_on_host {
                bytes.as_ptr().copy_to_nonoverlapping(address as *mut u8, bytes.len());
            } else if !bytes.is_empty() {
                self.backend
                    .write(address, bytes.as_ptr(), bytes.len())
                    .and_then(|()| self.backend.wait())?;
            }
        }
        Ok(())
    }
}

/// Takes a string from the start of a message.
fn text(rest: &mut &[u8]) -> CString {
    let length = rest.iter().position(|byte| *byte == 0).unwrap_or(rest.len());
    let text = CString::new(&rest[..length]).expect("it ends before the first zero");
    *rest = rest.get(length + 1..).unwrap_or_default();
    text
}

fn number(rest: &mut &[u8]) -> i64 {
    let Some((bytes, after)) = rest.split_first_chunk() else { return 0 };
    *rest = after;
    i64::from_le_bytes(*bytes)
}

/// Gives the C library one conversion at a time, with the text before it.
fn print(mut rest: &[u8]) {
    let (format, [_, stream]) = (text(&mut rest), process::streams());
    let (mut format, mut piece) = (format.as_bytes().iter().copied().peekable(), Vec::new());
    let finish = |piece: &mut Vec<u8>| CString::new(std::mem::take(piece)).expect("the format has no zero");
    while let Some(byte) = format.next() {
        piece.push(byte);
        if byte != b'%' {
            continue;
        }
        let start = piece.len();
        while let Some(byte) = format.next_if(|it| b"-+ #'0123456789.*hlLjzt".contains(it)) {
            match (byte == b'*').then(|| number(&mut rest) as c_int) {
                // C11 7.21.6.1: a negative precision counts as none.
                Some(..0) if piece.ends_with(b".") => _ = piece.pop(),
                Some(count) => piece.extend(count.to_string().bytes()),
                None => piece.push(byte),
            }
        }
        let has = |modifier| piece[start..].contains(&modifier);
        let (is_wide, is_long_double, conversion) = (has(b'l'), has(b'L'), format.next());
        piece.extend(conversion);
        // SAFETY: each piece has one conversion, and gets an argument of its kind.
        unsafe {
            match conversion {
                Some(b'%') => libc::fprintf(stream, finish(&mut piece).as_ptr()),
                Some(b's') if !is_wide => {
                    libc::fprintf(stream, finish(&mut piece).as_ptr(), text(&mut rest).as_ptr())
                }
                Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' | b'p') => {
                    libc::fprintf(stream, finish(&mut piece).as_ptr(), number(&mut rest))
                }
                Some(b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G') if !is_long_double => {
                    libc::fprintf(
                        stream,
                        finish(&mut piece).as_ptr(),
                        f64::from_bits(number(&mut rest) as u64),
                    )
                }
                // The device lacks it, so the rest of the format appears as it is written.
                _ => break,
            }
        };
    }
    piece.extend(format);
    // SAFETY: the piece is a C string.
    unsafe { libc::fputs(finish(&mut piece).as_ptr(), stream) };
}
