//! Reads the records that compiled code passes, whichever release compiled it. [`ferry_abi::call`] has the rule.

use std::mem::{MaybeUninit, offset_of};

use ferry_abi::call::{
    FIRST_ITEM_BYTES, FIRST_LAUNCH_BYTES, FIRST_REQUEST_BYTES, Launch, MapFlags, MapItem, Request, SCATTERED,
};

use crate::construct::{DirectiveSite, Item};
use crate::error::{Error, Result};
use crate::libgomp::DependenceList;

/// A request in this release's form. Its items stay where the caller has them.
pub struct Received {
    pub site: DirectiveSite,
    pub device: i64,
    pub is_deferred: bool,
    dependences: *const usize,
    items: *mut u8,
    item_count: usize,
    item_bytes: usize,
    launch_bytes: usize,
}

/// A request that has its own items and firstprivate values, and so outlives the call.
pub struct Kept {
    request: Received,
    launch: Option<Launch>,
    _items: Vec<MapItem>,
    _values: Vec<Vec<u8>>,
}

// SAFETY: it points to what it owns, to constants, and to memory that the program has handed to the construct.
unsafe impl Send for Kept {}

impl Kept {
    pub fn parts(&self) -> (&Received, Option<&Launch>) {
        (&self.request, self.launch.as_ref())
    }
}

/// Points a firstprivate item at a copy of its bytes, which is as aligned as its type can be.
///
/// # Safety
/// The bytes must be readable.
unsafe fn copy_value(item: &mut MapItem) -> Vec<u8> {
    /// What `_Alignas` can ask of a variable that is smaller.
    const PAGE: usize = 4096;
    let bytes = item.bytes as usize;
    let alignment = (1 << (item.begin as usize).trailing_zeros()).min(bytes.next_power_of_two().max(PAGE));
    let mut buffer = Vec::<u8>::with_capacity(bytes + alignment);
    let copy = buffer.as_mut_ptr().wrapping_add(buffer.as_ptr().align_offset(alignment));
    // SAFETY: the caller's promise, and the buffer has that room.
    unsafe { copy.copy_from_nonoverlapping(item.begin, bytes) };
    (item.base, item.begin) = (copy, copy);
    buffer
}

/// A record of which the caller has `bytes`. The fields beyond those are zero.
///
/// # Safety
/// The bytes must be readable, and hold at least the record's fields of format 1.
unsafe fn widened<T>(start: *const u8, bytes: usize) -> T {
    let mut record = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller's promise, and zero is valid for every later field.
    unsafe {
        start.copy_to_nonoverlapping(record.as_mut_ptr().cast(), bytes.min(size_of::<T>()));
        record.assume_init()
    }
}

/// As [`widened`], but fails if the record sets a field that this release does not know.
///
/// # Safety
/// As for [`widened`].
unsafe fn read<T>(start: *const u8, bytes: usize) -> Result<T> {
    // SAFETY: the caller's promise.
    let (record, all) = unsafe { (widened(start, bytes), std::slice::from_raw_parts(start, bytes)) };
    if all.iter().skip(size_of::<T>()).all(|byte| *byte == 0) {
        return Ok(record);
    }
    Err(Error::new(
        "this construct was compiled by a later ferry, and asks for something that this runtime lacks",
    )
    .help("link the program with that ferry"))
}

fn size_or(given: u64, in_format_1: usize) -> usize {
    if given == 0 { in_format_1 } else { given as usize }
}

impl Received {
    /// # Safety
    /// The request must be as the ABI describes it, for as long as the result lives.
    pub unsafe fn new(start: *const Request) -> Result<Self> {
        let start = start.cast::<u8>();
        // SAFETY: the caller's promise.
        let first: Request = unsafe { widened(start, FIRST_REQUEST_BYTES) };
        let bytes = size_or(first.request_bytes.into(), FIRST_REQUEST_BYTES);
        // SAFETY: the caller's promise.
        let request: Request =
            unsafe { read(start, bytes).map_err(|error| error.in_construct(DirectiveSite::of(&first)))? };
        Ok(Self {
            // SAFETY: the caller's promise.
            site: unsafe { DirectiveSite::of(&request) },
            device: request.device,
            is_deferred: request.is_deferred != 0,
            dependences: request.dependences,
            items: request.items.cast(),
            item_count: request.item_count as usize,
            item_bytes: size_or(request.item_bytes, FIRST_ITEM_BYTES),
            launch_bytes: size_or(request.launch_bytes, FIRST_LAUNCH_BYTES),
        })
    }

    /// # Safety
    /// It must be the launch that came with this request.
    pub unsafe fn launch(&self, launch: *const Launch) -> Result<Launch> {
        // SAFETY: the caller's promise.
        unsafe { read(launch.cast(), self.launch_bytes) }
    }

    fn addresses(&self, start: *mut u8, count: usize) -> impl Iterator<Item = *mut u8> + use<> {
        let stride = self.item_bytes;
        (0..count).map(move |index| start.wrapping_add(index * stride))
    }

    /// Without those of its list.
    pub fn own_items(&self) -> impl Iterator<Item = MapItem> {
        // SAFETY: the promise made to `new`.
        self.addresses(self.items, self.item_count).map(|item| unsafe { widened(item, self.item_bytes) })
    }

    /// Whether a request to enter or exit is that of `target data`.
    pub fn is_region(&self) -> bool {
        self.own_items().any(|item| item.flags.contains(MapFlags::STRUCTURED))
    }

    /// Its own items, and then those of its list in the place of that, which is last.
    fn raw_items(&self) -> Result<Vec<MapItem>> {
        // SAFETY: the promise made to `new`.
        let item_at = |address: *mut u8| unsafe { read::<MapItem>(address, self.item_bytes) };
        let mut raw = Vec::with_capacity(self.item_count);
        for address in self.addresses(self.items, self.item_count) {
            let item = item_at(address)?;
            if !item.flags.contains(MapFlags::LIST) {
                raw.push(item);
                continue;
            }
            for address in self.addresses(item.begin, item.bytes as usize) {
                let listed = item_at(address)?;
                raw.push(MapItem { flags: listed.flags | item.flags & MapFlags::STRUCTURED, ..listed });
            }
        }
        Ok(raw)
    }

    pub fn all_items(&self) -> Result<Vec<Item>> {
        let raw = self.raw_items()?;
        // SAFETY: the promise made to `new`.
        let checked = |raw| unsafe { Item::new(raw) };
        // A holder's size comes from its parts, so a part that is wrong says more.
        raw.iter().find(|item| item.bytes == SCATTERED).map(checked).transpose()?;
        let mut items = Vec::<Item>::with_capacity(raw.len());
        for raw in &raw {
            match items.last_mut() {
                Some(last) if raw.flags.contains(MapFlags::AXIS) => {
                    last.repeat(raw.bytes, raw.begin as i64)?
                }
                last => {
                    let item = checked(raw)?;
                    if !last.is_some_and(|last| last.join(&item)) {
                        items.push(item);
                    }
                }
            }
        }
        Ok(items)
    }

    pub fn dependences(&self) -> DependenceList<'_> {
        // SAFETY: the promise made to `new`.
        unsafe { DependenceList::new(self.dependences) }
    }

    /// The copy is for `device`, and has no dependences.
    pub fn keep(&self, device: i64, launch: Option<Launch>) -> Result<Kept> {
        let mut items = self.raw_items()?;
        let private = items.iter_mut().filter(|it| it.flags.contains(MapFlags::FIRSTPRIVATE) && it.bytes > 0);
        // SAFETY: the promise made to `new`.
        let values = private.map(|item| unsafe { copy_value(item) }).collect();
        let request = Self {
            device,
            dependences: std::ptr::null(),
            items: items.as_mut_ptr().cast(),
            item_count: items.len(),
            item_bytes: size_of::<MapItem>(),
            ..*self
        };
        Ok(Kept { request, launch, _items: items, _values: values })
    }

    /// Gives each `USE_DEVICE` item its translation.
    ///
    /// # Safety
    /// The items must be writable.
    pub unsafe fn hand_back(&self, translations: &[u64]) {
        let items = self.addresses(self.items, self.item_count).zip(self.own_items());
        for ((address, item), translation) in items.zip(translations) {
            if item.flags.contains(MapFlags::USE_DEVICE) {
                // SAFETY: the caller's promise.
                unsafe { address.add(offset_of!(MapItem, base)).cast::<u64>().write(*translation) };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A request at line 7 for two items, from a release whose records have so many words.
    fn received(request_words: usize, item_words: usize, unknown: u64) -> Result<(DirectiveSite, Vec<Item>)> {
        let item = |bytes| {
            [64, 64, bytes, 0, MapFlags::TO.bits(), c"v".as_ptr() as u64, unknown][..item_words].to_vec()
        };
        let items = [item(4), item(8)].concat();
        let size = if request_words == 5 { 0 } else { 8 * request_words as u64 };
        let (file, start) = (c"a.c".as_ptr() as u64, items.as_ptr() as u64);
        let words = [file, size << 32 | 7, 0, start, 2, 8 * item_words as u64, 40, 3, 9, 0, 0, unknown];
        let words = words[..request_words].to_vec();
        // SAFETY: the words make such records.
        let request = unsafe { Received::new(words.as_ptr().cast())? };
        Ok((request.site, request.all_items()?))
    }

    #[test]
    fn records_of_every_release_are_read() {
        for (request_words, item_words, number) in [(5, 6, 0), (9, 6, 9), (12, 7, 9)] {
            let (site, items) = received(request_words, item_words, 0).unwrap();
            assert_eq!((site.line, site.id.number), (7, number));
            assert_eq!(items.iter().map(Item::bytes).collect::<Vec<_>>(), [4, 8]);
        }
    }

    #[test]
    fn a_field_that_is_not_known_must_be_zero() {
        for (request_words, item_words) in [(12, 6), (9, 7)] {
            let error = received(request_words, item_words, 1).err().unwrap();
            assert!(error.message().contains("a later ferry"));
        }
    }
}
