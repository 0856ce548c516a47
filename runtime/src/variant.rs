//! Tells whether a launch's arguments are as a kernel's variant assumes.

use ferry_abi::call::MapFlags;
use ferry_abi::manifest::{Kernel, Passing, Variant};

use crate::construct::{Construct, Item};
use crate::launch::value_of;
use crate::mapping::{Origin, Table};

/// `translations` has one address for each of the construct's items.
pub fn suits(kernel: &Kernel, construct: &Construct, translations: &[u64], table: &Table) -> bool {
    let Some(Variant { written, only_read, aligned, .. }) = &kernel.variant else { return false };
    let items = construct.items.iter().zip(translations);
    let arguments: Vec<_> = items.filter(|(item, _)| item.has(MapFlags::ARGUMENT)).collect();
    if arguments.len() != kernel.arguments.len() {
        return false;
    }
    let is_aligned = |&index: &usize| {
        let (item, &translation) = arguments[index];
        let address = if kernel.arguments[index] == Passing::Value { value_of(item) } else { translation };
        address % Variant::ALIGNMENT == 0
    };
    let storage = |indices: &[usize]| -> Option<Vec<u64>> {
        indices.iter().map(|&index| own_storage(arguments[index].0, table)).collect()
    };
    let Some((mut written, only_read)) = storage(written).zip(storage(only_read)) else { return false };
    written.sort_unstable();
    written.is_sorted_by(|a, b| a < b)
        && only_read.iter().all(|storage| written.binary_search(storage).is_err())
        && aligned.iter().all(is_aligned)
}

/// The device address of the mapping that an item was translated by, unless that storage has another name:
/// a `declare target` variable has, and so may whatever the program has associated with a pointer.
fn own_storage(item: &Item, table: &Table) -> Option<u64> {
    let mapping = match item.is_mapped() {
        true => table.overlapping(&item.range).next(),
        false => table.matching(item.range.start),
    };
    mapping.filter(|mapping| matches!(mapping.origin, Origin::Clause { .. })).map(|mapping| mapping.device)
}
